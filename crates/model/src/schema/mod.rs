//! What a store holds: entities, their fields, keys and references.

mod entity;
mod field;
mod file;
mod refine;
mod relation;
mod resolve;
mod rules;

use std::ops::{Index, IndexMut};
use std::sync::Arc;

pub use entity::{Entity, History, Key, SoftDelete, View};
pub use field::{DefaultValue, Field, Generated, Unit};
pub use file::SchemaFile;
pub use relation::{Link, Reference};
pub use rules::{Breach, Rules};

use crate::{Code, Problem, Relation, Result, names};

macro_rules! position {
    ($(#[$doc:meta] $name:ident)+) => {$(
        #[$doc]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) u16);

        impl $name {
            /// The id for this position.
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(index as u16)
            }

            /// The position, from 0.
            #[inline]
            pub fn index(self) -> usize {
                usize::from(self.0)
            }
        }

        position!($name in [T], Vec<T>);
    )+};
    ($name:ident in $($list:ty),+) => {$(
        impl<T> Index<$name> for $list {
            type Output = T;

            #[inline]
            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> IndexMut<$name> for $list {
            #[inline]
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.index()]
            }
        }
    )+};
}

position! {
    /// A field's position in its entity. It indexes any list in the order of the fields.
    FieldId
    /// An entity's position in its schema.
    EntityId
}

/// Entities whose names and references have been checked. Cloning one is cheap.
#[derive(Clone, Debug, Default)]
pub struct Schema(Arc<[Entity]>);

impl Schema {
    /// Checks the entities, and adds the fields and join entities that their references need.
    ///
    /// # Errors
    /// If a name is used twice or names nothing, or a default or bound does not suit its field.
    pub fn new(entities: impl IntoIterator<Item = Entity>) -> Result<Self> {
        let mut entities = entities.into_iter().collect();
        resolve::resolve(&mut entities).map_err(|reason| Problem::because(Code::InvalidSchema, reason))?;
        Ok(Self(entities.into()))
    }

    /// The schema with one entity changed, such as to add a validator to one that was read from a database.
    ///
    /// # Errors
    /// If there is no such entity, or the result does not pass [`Schema::new`].
    pub fn edit(&self, name: &str, change: impl FnOnce(Entity) -> Entity) -> Result<Self> {
        let (id, mut entities) = (self.find(name)?, self.0.to_vec());
        entities[id] = change(std::mem::take(&mut entities[id]));
        Self::new(entities)
    }

    /// The entities, in order.
    pub fn entities(&self) -> &[Entity] {
        &self.0
    }

    /// Every entity's id, in order.
    pub fn ids(&self) -> impl Iterator<Item = EntityId> + Clone + use<> {
        (0..self.0.len()).map(EntityId::new)
    }

    /// The entity with exactly this name.
    pub fn id(&self, name: &str) -> Option<EntityId> {
        self.0.iter().position(|entity| entity.name == name).map(EntityId::new)
    }

    /// The entity that a person means by this name, alias or label.
    ///
    /// # Errors
    /// If there is none.
    pub fn find(&self, name: &str) -> Result<EntityId> {
        self.named(name).ok_or_else(|| {
            let nearest = names::nearest(name, self.0.iter().map(|entity| entity.name.as_str()));
            Problem::new(Code::UnknownEntity).with("name", name).with("suggestion", names::did_you_mean(nearest)).into()
        })
    }

    /// As [`find`](Self::find), without the message.
    pub fn named(&self, name: &str) -> Option<EntityId> {
        self.id(name).or_else(|| {
            let wanted = names::loose(name);
            let mut found = self.ids().filter(|&id| {
                let entity = &self[id];
                [&entity.name]
                    .into_iter()
                    .chain(&entity.aliases)
                    .chain(&entity.label)
                    .any(|own| names::loose(own) == wanted)
            });
            found.next().filter(|_| found.next().is_none())
        })
    }

    /// The reference that leads to a relation's target: its own, or the join entity's.
    pub fn follow(&self, entity: EntityId, relation: Relation) -> &Reference {
        match relation {
            Relation::One(index) => &self[entity].references[index],
            Relation::Many(index) => {
                let link = &self[entity].links[index];
                &self[link.join].references[link.item]
            }
        }
    }

    /// Every reference to an entity, with the entity that it belongs to.
    pub fn referrers(&self, target: EntityId) -> impl Iterator<Item = (EntityId, &Reference)> {
        let all = self.ids().flat_map(|id| self[id].references.iter().map(move |reference| (id, reference)));
        all.filter(move |(_, reference)| reference.target == target)
    }
}

impl Index<EntityId> for Schema {
    type Output = Entity;

    #[inline]
    fn index(&self, id: EntityId) -> &Entity {
        &self.0[id.index()]
    }
}

/// Panics if there is no entity with exactly this name.
impl Index<&str> for Schema {
    type Output = Entity;

    fn index(&self, name: &str) -> &Entity {
        &self[self.id(name).unwrap_or_else(|| panic!("the schema has no entity \"{name}\""))]
    }
}
