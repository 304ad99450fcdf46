//! What the SQL stores share. Names reach SQL only through [`quote`], and values only as parameters.

mod relations;
mod select;

use foldhash::HashMap;
pub(crate) use relations::{ForeignKey, relate, unique_key};
use rowplan_model::{DefaultValue, Entity, Field, Packed, Row, Schema, StoreError, Value};
pub(crate) use select::{Select, Syntax};

pub(crate) const CREATE_JOURNAL: &str = "CREATE TABLE rowplan_journal (plan TEXT NOT NULL, position INTEGER NOT NULL, entry TEXT NOT NULL, PRIMARY KEY (plan, position))";

pub(crate) fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A table of the entity's namespace.
pub(crate) fn table_name(entity: &Entity, table: &str) -> String {
    entity.namespace.iter().map(String::as_str).chain([table]).map(quote).collect::<Vec<_>>().join(".")
}

pub(crate) fn list<T>(items: impl IntoIterator<Item = T>, between: &str, text: impl FnMut(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(between)
}

/// `CREATE TABLE` for an entity. Defaults stay in the schema, since a statement of this kind takes no parameters.
pub(crate) fn create_table(schema: &Schema, entity: &Entity, column_type: impl Fn(&Field) -> String) -> String {
    let names = |entity: &Entity, fields: &[rowplan_model::FieldId]| {
        list(fields, ", ", |&field| quote(&entity.fields[field].column))
    };
    let columns = entity.fields.iter().map(|field| {
        format!("{} {}{}", quote(&field.column), column_type(field), if field.required { " NOT NULL" } else { "" })
    });
    let keys = entity.keys.iter().enumerate().map(|(position, key)| {
        let is_primary = position == 0 && key.fields.iter().all(|&field| entity.fields[field].required);
        format!("{} ({})", if is_primary { "PRIMARY KEY" } else { "UNIQUE" }, names(entity, &key.fields))
    });
    let references = entity.references.iter().map(|reference| {
        let target = &schema[reference.target];
        format!(
            "FOREIGN KEY ({}) REFERENCES {} ({})",
            names(entity, &reference.fields),
            table_name(target, &target.table),
            names(target, &reference.target_fields)
        )
    });
    format!(
        "CREATE TABLE {} ({})",
        table_name(entity, &entity.table),
        list(columns.chain(keys).chain(references), ", ", |part| part)
    )
}

/// What a column's default expression comes to: a constant of the field's type, nothing, or the store's business.
pub(crate) fn default_of(field: &Field, expression: &str) -> Option<DefaultValue> {
    let bare = expression.trim();
    let bare = bare.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).unwrap_or(bare);
    let is_type = |cast: &str| cast.chars().all(|letter| letter.is_alphanumeric() || " _.\"".contains(letter));
    let bare = bare.rsplit_once("::").filter(|(_, cast)| is_type(cast)).map_or(bare, |(value, _)| value);
    let quoted = bare
        .strip_prefix('\'')
        .and_then(|inner| inner.strip_suffix('\''))
        .filter(|inner| !inner.replace("''", "").contains('\''));
    let text = match quoted {
        _ if bare.eq_ignore_ascii_case("null") => return None,
        Some(inner) => Some(inner.replace("''", "'")),
        None => Some(bare.to_owned()).filter(|_| field.kind.is_number() || field.kind == rowplan_model::Type::Boolean),
    };
    Some(
        text.and_then(|text| field.kind.parse(&text).map(Value::into_owned))
            .map_or(DefaultValue::Store, DefaultValue::Value),
    )
}

/// Finds records that no index can: it holds each one's address with the store's own id for it.
pub(crate) struct Locator<Id> {
    pub entity: String,
    pub ids: HashMap<Vec<u8>, Vec<Id>>,
}

impl<Id> Locator<Id> {
    pub fn new(entity: &Entity) -> Self {
        Self { entity: entity.name.clone(), ids: HashMap::default() }
    }

    fn bytes<'a>(address: impl Iterator<Item = Packed<'a>>) -> Vec<u8> {
        address.flat_map(|part| part.plain().bytes()).copied().collect()
    }

    pub fn add<'a>(&mut self, address: impl Iterator<Item = Packed<'a>>, id: Id) {
        self.ids.entry(Self::bytes(address)).or_default().push(id);
    }

    /// One of the records with this address, which is not given out again.
    pub fn take(&mut self, address: Row<'_>, edit: usize) -> Result<Id, StoreError> {
        self.ids.get_mut(&Self::bytes(address)).and_then(Vec::pop).ok_or_else(|| not_written().at(edit))
    }
}

pub(crate) fn not_written() -> StoreError {
    StoreError::new("the record is not there, or a trigger or policy kept it from being written")
}
