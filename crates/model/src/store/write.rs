use serde::{Deserialize, Serialize};

use crate::{Batch, Entity, FieldId, Packed, Record, Row, Value};

/// What is done to a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// It is removed.
    Delete,
    /// Some of its fields change.
    Update,
    /// It is added.
    Create,
}

/// Edits of one kind to one entity, to be made in order.
#[derive(Clone, Copy, Debug)]
pub struct Write<'a> {
    /// The entity to write.
    pub entity: &'a Entity,
    /// What to do.
    pub action: Action,
    /// For updates and deletes, the fields that find the record: those of a key, or all where no key will do. In the
    /// second case several records may be alike, and an edit is made to one of them.
    pub address: &'a [FieldId],
    /// For each edit, a value for each field of the address.
    pub keys: &'a Batch,
    /// For each edit, a value for each field of the entity. An absent one is left as it is, or left to the store.
    pub values: &'a Batch,
    /// Integer ids that the store generates must be greater than this, because the plan uses it.
    pub highest_id: Option<i64>,
}

/// One edit in a [`Write`].
#[derive(Clone, Debug)]
pub struct Edit<'a> {
    /// Its position, for [`StoreError::at`](crate::StoreError::at).
    pub index: usize,
    /// The values to set.
    pub values: Record<'a>,
    address: &'a [FieldId],
    key: Row<'a>,
}

impl<'a> Write<'a> {
    /// The edits, in order.
    pub fn edits(&self) -> impl ExactSizeIterator<Item = Edit<'a>> + use<'a> {
        let Self { entity, address, keys, values, .. } = *self;
        let edit = move |(index, (key, values))| Edit { index, values: Record::new(entity, values), address, key };
        keys.rows().zip(values.rows()).enumerate().map(edit)
    }

    /// The key that the address is, unless it is no key.
    pub fn key(&self) -> Option<&'a crate::Key> {
        let has_null = || self.keys.rows().any(|mut key| key.any(Packed::is_null));
        self.entity.keys.iter().find(|key| key.fields == self.address && !has_null())
    }
}

impl<'a> Edit<'a> {
    /// The values that find the record to update or delete, in the order of the address.
    pub fn key(&self) -> Row<'a> {
        self.key.clone()
    }

    /// Whether this edit is for a record with these values, given in the order of the entity's fields.
    pub fn finds(&self, record: &[Value<'_>]) -> bool {
        self.address.iter().zip(self.key()).all(|(&field, part)| record[field].compare(&part.value()).is_eq())
    }

    /// Sets the edit's values in a record whose values are in the order of the entity's fields.
    pub fn set(&self, record: &mut [Value<'static>]) {
        let given = record.iter_mut().zip(self.values.row()).filter(|(_, value)| !value.is_absent());
        given.for_each(|(slot, value)| *slot = value.value().into_owned());
    }
}

/// Receives the records that a store has created or updated: one for each edit, in order.
#[derive(Debug, Default)]
pub struct Stored(pub Batch);

impl Stored {
    /// Gives a record's values as they are stored, in the order of the entity's fields.
    pub fn record<'v>(&mut self, values: impl IntoIterator<Item = &'v Value<'v>>) {
        values.into_iter().for_each(|value| self.0.push(value));
        self.0.end_row();
    }

    /// Says that the store holds exactly what the edit gave, and made no value itself.
    #[inline]
    pub fn as_written(&mut self) {
        self.0.end_row();
    }
}
