//! Changes as a plan holds them: flat, with a value for each field.

use rowplan_model::{Action, Batch, Entity, EntityId, FieldId, Packed, Row, Value, names};
use serde::{Deserialize, Serialize};

/// Names a change within its plan. Ids rise through a plan, with gaps.
pub type ChangeId = u32;

/// Why a plan holds a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// A row asks for it.
    Row,
    /// No row names the record.
    Prune,
    /// It adds or removes one item of another change's link.
    Link,
    /// It creates the target of a reference.
    Target,
}

/// What will become, or has become, of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// It will be written.
    Planned,
    /// The caller has left it out.
    Deselected,
    /// It is left out because it depends on one that is.
    Skipped,
    /// It has an error.
    Failed,
    /// It has been written.
    Applied,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Head {
    pub id: ChangeId,
    /// For a link's change, the change that it is part of.
    pub owner: Option<ChangeId>,
    /// The row's number, or 0.
    pub row: u32,
    pub table: u16,
    pub entity: EntityId,
    /// What is written. A soft deletion is an update.
    pub action: Action,
    pub is_soft_delete: bool,
    pub reason: Reason,
    /// The position of the key that the row matched by.
    pub key: Option<u8>,
}

impl Head {
    pub fn new(id: ChangeId, entity: EntityId, action: Action, reason: Reason) -> Self {
        Self { id, owner: None, row: 0, table: 0, entity, action, is_soft_delete: false, reason, key: None }
    }

    /// What the change is to the operator.
    pub fn shown_action(&self) -> Action {
        if self.is_soft_delete { Action::Delete } else { self.action }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Changes {
    pub heads: Vec<Head>,
    /// The record as it was found. Empty for a create.
    pub before: Batch,
    /// The values to write; the rest are absent. Empty for a delete.
    pub after: Batch,
}

impl Changes {
    pub fn len(&self) -> usize {
        self.heads.len()
    }

    #[inline]
    pub fn push(&mut self, head: Head, before: &[Packed<'_>], after: &[Packed<'_>]) {
        self.heads.push(head);
        self.before.push_values(before.iter().copied());
        self.after.push_values(after.iter().copied());
    }

    pub fn append(&mut self, other: &Self) {
        self.heads.extend(&other.heads);
        other.before.rows().for_each(|row| self.before.push_row(row));
        other.after.rows().for_each(|row| self.after.push_row(row));
    }

    pub fn position(&self, id: ChangeId) -> Option<usize> {
        self.heads.binary_search_by_key(&id, |head| head.id).ok()
    }
}

/// The position of the key that finds a record in a write: the first that has no null part.
pub(crate) fn address(entity: &Entity, record: &Row<'_>) -> Option<usize> {
    entity.keys.iter().position(|key| key.fields.iter().all(|field| !record.get(field.index()).is_missing()))
}

/// The fields of an address. Without a key, all fields find the record.
pub(crate) fn address_fields(entity: &Entity, key: Option<usize>) -> Vec<FieldId> {
    key.map_or_else(|| entity.field_ids().collect(), |key| entity.keys[key].fields.clone())
}

/// A value as messages show it: text in quotes.
pub(crate) fn quoted(value: &Value<'_>) -> String {
    match value {
        Value::Null => "(blank)".into(),
        Value::Text(text) => format!("\"{}\"", names::shortened(text, 120)),
        other => names::shortened(&other.to_string(), 120).into_owned(),
    }
}

/// Fields with their values, such as `code "A1"`.
pub(crate) fn describe<'a>(entity: &Entity, fields: &[FieldId], value: impl Fn(FieldId) -> Packed<'a>) -> String {
    let parts = fields.iter().map(|&field| format!("{} {}", entity.fields[field].name, quoted(&value(field).value())));
    parts.collect::<Vec<_>>().join(", ")
}
