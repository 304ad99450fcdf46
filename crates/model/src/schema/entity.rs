use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::field::Hook;
use crate::{Case, Comparison, Condition, Field, FieldId, Link, Record, Reference, Value};

/// Fields whose values together belong to one record at most.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Key {
    /// The names of its fields. A reference's name stands for that reference's fields.
    pub names: Vec<String>,
    /// How each field's text compares.
    pub cases: Vec<Case>,
    /// Its fields, once the entity is in a schema.
    pub fields: Vec<FieldId>,
}

impl Key {
    /// A key of these fields.
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names: Vec<_> = names.into_iter().map(Into::into).collect();
        Self { cases: vec![Case::Exact; names.len()], names, fields: Vec::new() }
    }

    /// Makes `a` and `A` the same key.
    pub fn ignore_case(self) -> Self {
        Self { cases: vec![Case::Ignore; self.names.len()], ..self }
    }

    /// Each field with the way that it compares.
    pub fn parts(&self) -> impl Iterator<Item = (FieldId, Case)> + Clone {
        self.fields.iter().copied().zip(self.cases.iter().copied())
    }
}

impl<const N: usize> From<[&str; N]> for Key {
    fn from(names: [&str; N]) -> Self {
        Self::new(names)
    }
}

/// A field that marks a record as deleted in place of its removal.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SoftDelete {
    /// The field's name.
    pub name: String,
    /// What deleting sets it to; `None` means the time of planning.
    pub deleted: Option<Value<'static>>,
    /// What reviving sets it to.
    pub live: Value<'static>,
    /// The field, once the entity is in a schema.
    pub field: FieldId,
}

impl SoftDelete {
    /// Whether a record with this value in the field is not deleted.
    pub fn is_live(&self, value: &Value<'_>) -> bool {
        self.deleted.as_ref().map_or(value.is_null(), |deleted| value.compare(deleted).is_ne())
    }
}

/// A table that holds every version of an entity's records, the current one included.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct History {
    /// Its name. It has the entity's columns and the two below.
    pub table: String,
    /// The column with the instant at which a version began.
    pub valid_from: String,
    /// The column with the instant at which it ended; null while it is current.
    pub valid_to: String,
}

/// A named choice of columns, filter and order for exports.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct View {
    /// The columns, as header paths. None means all.
    pub columns: Vec<String>,
    /// Conditions such as `active=true` or `level>=3`, all of which must hold.
    pub filter: Vec<String>,
    /// Fields to sort by, each with `-` in front for descending order.
    pub order: Vec<String>,
}

type Validator = dyn Fn(&Record<'_>) -> Result<(), String> + Send + Sync;

/// A kind of record, such as a SQL table.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Entity {
    /// Its name in headers and plans.
    pub name: String,
    /// Its name in the store.
    pub table: String,
    /// The store's namespace for it, such as a PostgreSQL schema.
    pub namespace: Option<String>,
    /// Its name for people.
    pub label: Option<String>,
    /// Other names that mean it.
    pub aliases: Vec<String>,
    /// Its fields, in order.
    pub fields: Vec<Field>,
    /// Its unique keys, in the order that rows are matched by.
    pub keys: Vec<Key>,
    /// Its references to one record.
    pub references: Vec<Reference>,
    /// Its references to many.
    pub links: Vec<Link>,
    /// The fields that deletion sets; none means that records are removed. The first tells whether one is deleted.
    pub soft_delete: Vec<SoftDelete>,
    /// Where its past versions are.
    pub history: Option<History>,
    /// Its named views.
    pub views: IndexMap<String, View>,
    #[doc(hidden)]
    pub validators: Vec<Hook<Validator>>,
}

impl Entity {
    /// An entity without fields.
    pub fn new(name: impl Into<String>) -> Self {
        let name = name.into();
        Self { table: name.clone(), name, ..Self::default() }
    }

    /// Gives it another name in the store.
    pub fn table(self, table: impl Into<String>) -> Self {
        Self { table: table.into(), ..self }
    }

    /// Gives it a name for people.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// Adds another name that means it.
    pub fn alias(mut self, alias: impl Into<String>) -> Self {
        self.aliases.push(alias.into());
        self
    }

    /// Adds a field.
    pub fn field(mut self, field: Field) -> Self {
        self.fields.push(field);
        self
    }

    /// Adds nested fields: `city` in the group `address` is `address.city`, and `address_city` in the store.
    pub fn group(mut self, name: &str, fields: impl IntoIterator<Item = Field>) -> Self {
        for mut field in fields {
            field.column = format!("{name}_{}", field.column);
            field.name = format!("{name}.{}", field.name);
            self.fields.push(field);
        }
        self
    }

    /// Adds a unique key.
    pub fn key(mut self, key: impl Into<Key>) -> Self {
        self.keys.push(key.into());
        self
    }

    /// Adds a reference to one record.
    pub fn reference(mut self, reference: Reference) -> Self {
        self.references.push(reference);
        self
    }

    /// Adds a reference to many records.
    pub fn link(mut self, link: Link) -> Self {
        self.links.push(link);
        self
    }

    /// Makes deletion set `field` to `deleted`. A row for a deleted record revives it, and sets the field to `live`.
    pub fn soft_delete(self, field: &str, deleted: impl Into<Value<'static>>, live: impl Into<Value<'static>>) -> Self {
        self.marking(field, Some(deleted.into()), live.into())
    }

    /// Makes deletion set `field` to the time of planning, and reviving clear it.
    pub fn soft_delete_at(self, field: &str) -> Self {
        self.marking(field, None, Value::Null)
    }

    fn marking(mut self, name: &str, deleted: Option<Value<'static>>, live: Value<'static>) -> Self {
        self.soft_delete.push(SoftDelete { name: name.into(), deleted, live, field: FieldId::default() });
        self
    }

    /// Names the table of its past versions.
    pub fn history(self, history: History) -> Self {
        Self { history: Some(history), ..self }
    }

    /// Adds a named view.
    pub fn view(mut self, name: impl Into<String>, view: View) -> Self {
        self.views.insert(name.into(), view);
        self
    }

    /// Checks each record that a plan creates or updates, as it will then be. The error is shown to the operator.
    pub fn validator(mut self, check: impl Fn(&Record<'_>) -> Result<(), String> + Send + Sync + 'static) -> Self {
        self.validators.push(Hook(Arc::new(check)));
        self
    }

    /// The field with exactly this name.
    pub fn field_id(&self, name: &str) -> Option<FieldId> {
        self.fields.iter().position(|field| field.name == name).map(FieldId::new)
    }

    /// Every field's id, in order.
    pub fn field_ids(&self) -> impl Iterator<Item = FieldId> + Clone + use<> {
        (0..self.fields.len()).map(FieldId::new)
    }

    /// The key that means something to people: the first without a generated field, else the first.
    pub fn natural_key(&self) -> Option<&Key> {
        let natural = |key: &&Key| key.fields.iter().all(|&field| self.fields[field].generated.is_none());
        self.keys.iter().find(natural).or(self.keys.first())
    }

    /// The condition that leaves out softly deleted records.
    pub fn live_condition(&self) -> Option<Condition> {
        let mark = self.soft_delete.first()?;
        let (comparison, value) =
            mark.deleted.clone().map_or((Comparison::Equal, Value::Null), |deleted| (Comparison::NotEqual, deleted));
        Some(Condition { field: mark.field, comparison, value })
    }

    /// The first key whose fields can never be null.
    pub fn solid_key(&self) -> Option<&Key> {
        self.keys.iter().find(|key| key.fields.iter().all(|&field| self.fields[field].required))
    }
}
