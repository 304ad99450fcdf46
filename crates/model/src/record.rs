use std::fmt;

use serde::{Serialize, Serializer};

use crate::structs::Member;
use crate::{Entity, Field, Row, Value};

/// The values of one record, by field. A field can be absent, which is not the same as null.
#[derive(Clone)]
pub struct Record<'a> {
    entity: &'a Entity,
    row: Row<'a>,
}

impl<'a> Record<'a> {
    /// A view of a row that has one value for each of the entity's fields, in order.
    pub fn new(entity: &'a Entity, row: Row<'a>) -> Self {
        Self { entity, row }
    }

    /// The value of the field with this name, unless it is absent.
    pub fn get(&self, name: &str) -> Option<Value<'a>> {
        let value = self.row.get(self.entity.field_id(name)?.index());
        (!value.is_absent()).then(|| value.value())
    }

    /// The fields that are not absent, with their values.
    pub fn iter(&self) -> impl Iterator<Item = (&'a Field, Value<'a>)> + use<'a> {
        let present = self.entity.fields.iter().zip(self.row.clone()).filter(|(_, value)| !value.is_absent());
        present.map(|(field, value)| (field, value.value()))
    }

    /// The record as a struct of the host's. A group is a nested struct, which is `None` if all its fields are null.
    /// Dates and the like are strings, as are decimals unless a float is asked for.
    ///
    /// # Errors
    /// If the struct does not fit the record.
    pub fn read<T: serde::de::DeserializeOwned>(&self) -> crate::Result<T> {
        T::deserialize(Member::Group(self.clone(), "")).map_err(|error| crate::Problem::option("struct", error).into())
    }

    /// The entity that the record belongs to.
    pub fn entity(&self) -> &'a Entity {
        self.entity
    }

    /// The packed values, in the order of the entity's fields.
    pub fn row(&self) -> Row<'a> {
        self.row.clone()
    }
}

impl fmt::Debug for Record<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_map().entries(self.iter().map(|(field, value)| (&field.name, value))).finish()
    }
}

impl Serialize for Record<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.iter().map(|(field, value)| (&field.name, value)))
    }
}
