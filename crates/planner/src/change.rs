//! One change of a plan or receipt, as people and front ends see it.

use std::collections::HashMap;

use rowplan_model::{Action, Batch, Entity, EntityId, FieldId, Origin, Packed, Record, Reference, Row, Value};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::Plan;
use crate::changes::{ChangeId, Head, Reason, Status};

/// What showing changes needs to look up, built when it is first needed.
#[derive(Debug)]
pub(crate) struct Lookups {
    /// Each owner's position with that of each change to its links, sorted.
    links: Vec<(u32, u32)>,
    /// The name of each target, by entity and key.
    names: HashMap<(EntityId, Vec<u8>), String>,
}

impl Lookups {
    fn of(plan: &Plan) -> Self {
        let owned = plan
            .changes
            .heads
            .iter()
            .enumerate()
            .filter_map(|(index, head)| Some((plan.changes.position(head.owner?)? as u32, index as u32)));
        let (mut links, mut names): (Vec<_>, _) = (owned.collect(), HashMap::new());
        links.sort_unstable();
        let mut keys: Vec<_> = plan
            .schema
            .entities()
            .iter()
            .flat_map(|entity| &entity.references)
            .map(|own| (own.target, &own.target_fields))
            .collect();
        keys.sort();
        keys.dedup();
        for (head, record) in plan.targets.heads.iter().zip(plan.targets.before.rows()) {
            let value = |field: FieldId| record.get(field.index());
            for (_, fields) in keys.iter().filter(|(target, _)| *target == head.entity) {
                names.insert((head.entity, key_bytes(fields, value)), name(plan, head.entity, None, value));
            }
        }
        Self { links, names }
    }
}

fn key_bytes<'a>(fields: &[FieldId], value: impl Fn(FieldId) -> Packed<'a>) -> Vec<u8> {
    fields.iter().flat_map(|&field| value(field).plain().bytes()).copied().collect()
}

/// What people call a record: the filled parts of its natural key, else of another, else its first value.
fn name<'a>(plan: &Plan, id: EntityId, matched: Option<u8>, value: impl Fn(FieldId) -> Packed<'a>) -> String {
    let (entity, fence) = (&plan.schema[id], &plan.fences[id]);
    let is_shown = |field: &FieldId| {
        !value(*field).is_blank()
            && value(*field).pending().is_none()
            && !fence.supplies(*field)
            && !fence.hidden[*field]
    };
    let is_id = |field: &FieldId| {
        entity.fields[*field].kind == rowplan_model::Type::Integer
            && entity.references.iter().any(|own| own.fields.contains(field))
    };
    let natural = |key: &&rowplan_model::Key| key.fields.iter().all(|&field| entity.fields[field].generated.is_none());
    let keys = matched
        .and_then(|key| entity.keys.get(usize::from(key)))
        .filter(natural)
        .into_iter()
        .chain(entity.natural_key())
        .chain(&entity.keys);
    let mut choices = keys
        .map(|key| key.fields.iter().copied().filter(is_shown).collect::<Vec<_>>())
        .filter(|fields| !fields.is_empty());
    let mut fields = choices.next().unwrap_or_else(|| entity.field_ids().filter(is_shown).take(1).collect());
    if !fields.iter().all(is_id) {
        fields.retain(|field| !is_id(field));
    }
    fields.into_iter().map(|field| value(field).value().to_string()).collect::<Vec<_>>().join(" / ")
}

/// One field, reference or link that a change sets. A reference shows its target's name, and a link the names of the
/// items that it loses and gains.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FieldChange<'a> {
    /// The name of the field, reference or link.
    pub name: &'a str,
    /// The value before; `None` in a create.
    pub before: Option<Value<'a>>,
    /// The value after; `None` in a delete.
    pub after: Option<Value<'a>>,
    /// Whether it is a link.
    pub is_link: bool,
}

/// One record's create, update or delete.
#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    plan: &'a Plan,
    index: usize,
}

impl<'a> Change<'a> {
    pub(crate) fn new(plan: &'a Plan, index: usize) -> Self {
        Self { plan, index }
    }

    fn head(&self) -> &'a Head {
        &self.plan.changes.heads[self.index]
    }

    /// Its id within the plan.
    pub fn id(&self) -> ChangeId {
        self.head().id
    }

    /// The record's entity.
    pub fn entity(&self) -> &'a Entity {
        &self.plan.schema[self.head().entity]
    }

    /// What is done. A soft deletion is a delete.
    pub fn action(&self) -> Action {
        self.head().shown_action()
    }

    /// Why it is done.
    pub fn reason(&self) -> Reason {
        self.head().reason
    }

    /// What will become, or has become, of it.
    pub fn status(&self) -> Status {
        self.plan.statuses[self.index]
    }

    /// The file and sheet that it comes from.
    pub fn origin(&self) -> Origin {
        self.plan.origin(self.head().table)
    }

    /// The number of the row that asks for it.
    pub fn row(&self) -> Option<u32> {
        Some(self.head().row).filter(|&row| row > 0)
    }

    /// What people call the record: its key's values.
    pub fn name(&self) -> String {
        name(self.plan, self.head().entity, self.head().key, |field| {
            self.before().row().get(field.index()).or(self.packed(field))
        })
    }

    /// The record as it was found. A create has no values here; a saved plan keeps an update's keys and changed fields.
    pub fn before(&self) -> Record<'a> {
        Record::new(self.entity(), self.plan.changes.before.row(self.index))
    }

    /// The values that are written.
    pub fn after(&self) -> Record<'a> {
        Record::new(self.entity(), self.plan.changes.after.row(self.index))
    }

    pub(crate) fn packed(&self, field: FieldId) -> Packed<'a> {
        self.rows().into_iter().fold(Packed::ABSENT, |value, row| value.or(row.get(field.index())))
    }

    /// The sources of the record's values, the latest first.
    fn rows(&self) -> [Row<'a>; 3] {
        [self.plan.stored.row(self.index), self.after().row(), self.before().row()]
    }

    /// A field's value once the change is made; in a receipt, as it was stored, generated values included.
    pub fn get(&self, name: &str) -> Option<Value<'a>> {
        Some(self.packed(self.entity().field_id(name)?)).filter(|value| !value.is_absent()).map(Packed::value)
    }

    /// Adds the whole record, as [`get`](Self::get) sees it, to a batch.
    pub(crate) fn push_record(&self, out: &mut Batch) {
        let mut rows = self.rows();
        out.push_values(self.entity().fields.iter().map(|_| {
            rows.iter_mut().fold(Packed::ABSENT, |value, row| value.or(row.next().unwrap_or(Packed::ABSENT)))
        }));
    }

    /// The record, as [`get`](Self::get) sees it, as a struct of the host's.
    ///
    /// # Errors
    /// If the struct does not fit, such as where it needs an id that the store has yet to make.
    pub fn read<T: serde::de::DeserializeOwned>(&self) -> rowplan_model::Result<T> {
        let ([stored, after, before], mut record) = (self.rows(), Batch::new());
        if stored.is_empty() && before.is_empty() {
            return Record::new(self.entity(), after).read();
        }
        self.push_record(&mut record);
        Record::new(self.entity(), record.row(0)).read()
    }

    /// The name of what a reference points at in one of this change's rows.
    fn target(&self, reference: &Reference, value: impl Fn(FieldId) -> Packed<'a>) -> Option<Value<'a>> {
        let plan = self.plan;
        if let Some(pending) = reference.fields.iter().find_map(|&field| value(field).pending()) {
            return Some(plan.change(pending.change).map_or(Value::Pending(pending), |creator| creator.name().into()));
        }
        let names = &plan.lookups.get_or_init(|| Lookups::of(plan)).names;
        match names.get(&(reference.target, key_bytes(&reference.fields, &value))) {
            None if reference.fields.iter().any(|&field| value(field).is_null()) => Some(Value::Null),
            name => name.cloned().map(Value::from),
        }
    }

    /// What changes, field by field. A create or a delete lists what is not blank. Hidden fields are left out.
    pub fn fields(&self) -> Vec<FieldChange<'a>> {
        let (entity, fence, action) = (self.entity(), &self.plan.fences[self.head().entity], self.head().action);
        let (mut before, mut after, mut fields) = (Vec::new(), Vec::new(), Vec::<FieldChange<'a>>::new());
        self.before().row().spread(entity.fields.len(), &mut before);
        self.after().row().spread(entity.fields.len(), &mut after);
        let sides = |old: Option<Value<'a>>, new: Option<Value<'a>>| {
            (old.filter(|_| action != Action::Create), new.filter(|_| action != Action::Delete))
        };
        for field in entity.field_ids().filter(|&field| !fence.hidden[field] && !fence.supplies(field)) {
            let is_set = if action == Action::Update {
                !after[field].is_absent()
            } else {
                !after[field].or(before[field]).is_missing()
            };
            if !is_set {
                continue;
            }
            let by_reference =
                entity.references.iter().filter(|own| own.fields.last() == Some(&field)).find_map(|reference| {
                    let (old, new) = (
                        self.target(reference, |field| before[field]),
                        self.target(reference, |field| after[field].or(before[field])),
                    );
                    let is_named =
                        (old.is_some() || action == Action::Create) && (new.is_some() || action == Action::Delete);
                    is_named.then(|| (reference.name.as_str(), sides(old, new)))
                });
            let (name, (before, after)) = by_reference.unwrap_or_else(|| {
                (&entity.fields[field].name, sides(Some(before[field].value()), Some(after[field].value())))
            });
            fields.push(FieldChange { name, before, after, is_link: false });
        }
        for (position, link) in
            entity.links.iter().enumerate().filter(|(position, _)| !fence.hidden[entity.fields.len() + position])
        {
            let (plan, reference) = (self.plan, &self.plan.schema[link.join].references[link.item]);
            let own = crate::plan::after(&plan.lookups.get_or_init(|| Lookups::of(plan)).links, self.index as u32)
                .map(|index| Self::new(plan, index as usize));
            let (mut lost, mut gained) = (Vec::new(), Vec::new());
            for join in own.filter(|join| {
                join.head().entity == link.join && entity.links[..position].iter().all(|other| other.join != link.join)
            }) {
                let value =
                    |field: FieldId| join.after().row().get(field.index()).or(join.before().row().get(field.index()));
                let item = join
                    .target(reference, value)
                    .unwrap_or_else(|| value(reference.fields[reference.fields.len() - 1]).value());
                if join.action() == Action::Delete { &mut lost } else { &mut gained }.push(item);
            }
            if !lost.is_empty() || !gained.is_empty() {
                let (before, after) = sides(Some(Value::List(lost)), Some(Value::List(gained)));
                fields.push(FieldChange { name: &link.name, before, after, is_link: true });
            }
        }
        fields
    }
}

impl Serialize for Change<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (mut map, origin) = (out.serialize_map(None)?, self.origin());
        map.serialize_entry("id", &self.id())?;
        map.serialize_entry("entity", &self.entity().name)?;
        map.serialize_entry("name", &self.name())?;
        map.serialize_entry("action", &self.action())?;
        map.serialize_entry("reason", &self.reason())?;
        map.serialize_entry("status", &self.status())?;
        map.serialize_entry("file", &origin.file)?;
        map.serialize_entry("sheet", &origin.sheet)?;
        map.serialize_entry("row", &self.row())?;
        map.serialize_entry("fields", &self.fields())?;
        map.end()
    }
}
