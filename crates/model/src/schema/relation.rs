use crate::{EntityId, FieldId};

/// Points from a record to one other, through fields that hold the other's key.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reference {
    /// Its name in header paths.
    pub name: String,
    /// Its name for people.
    pub label: Option<String>,
    /// Other headers that mean it.
    pub aliases: Vec<String>,
    /// The name of the entity that it points at.
    pub to: String,
    /// The names of the fields that hold the target's key.
    pub names: Vec<String>,
    /// The names of the target's fields that they hold; none means its first key.
    pub target_names: Vec<String>,
    /// Whether a field that the schema makes for it is required.
    pub required: bool,
    /// Whether a row that names a missing target creates it.
    pub creates: bool,
    /// Pairs of a field or reference of the target, and the sibling here that supplies it.
    pub within: Vec<(String, String)>,
    /// The entity that it points at, once it is in a schema.
    pub target: EntityId,
    /// The fields that hold the target's key, once it is in a schema.
    pub fields: Vec<FieldId>,
    /// The target's fields that they hold, once it is in a schema.
    pub target_fields: Vec<FieldId>,
    /// [`within`](Self::within) as pairs of the target's field and the field here.
    pub supplied: Vec<(FieldId, FieldId)>,
}

impl Reference {
    /// A reference to the entity `to`. Unless [`by`](Self::by) says otherwise, `team` to an entity whose first key is
    /// `id` is held in the field `team_id`, which is added if the entity lacks it.
    pub fn new(name: impl Into<String>, to: impl Into<String>) -> Self {
        Self { name: name.into(), to: to.into(), ..Self::default() }
    }

    /// Says that `field` holds the target's `target_field`. Call it once for each part of a composite key.
    pub fn by(mut self, field: impl Into<String>, target_field: impl Into<String>) -> Self {
        self.names.push(field.into());
        self.target_names.push(target_field.into());
        self
    }

    /// Says that `field` holds the target's first key.
    pub fn held_in(self, field: impl Into<String>) -> Self {
        Self { names: vec![field.into()], ..self }
    }

    /// Gives it a name for people.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// Adds another header that means it.
    pub fn alias(mut self, alias: impl Into<String>) -> Self {
        self.aliases.push(alias.into());
        self
    }

    /// Forbids a record without a target.
    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    /// Lets a row create the target that it names.
    pub fn creates_target(self) -> Self {
        Self { creates: true, ..self }
    }

    /// Looks the target up among those whose `target_part` is this record's `sibling`: a table within `fromSystem`.
    pub fn within(mut self, target_part: impl Into<String>, sibling: impl Into<String>) -> Self {
        self.within.push((target_part.into(), sibling.into()));
        self
    }
}

/// Points from a record to many others, through a join entity with a reference to each side.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Link {
    /// Its name in header paths.
    pub name: String,
    /// Its name for people.
    pub label: Option<String>,
    /// Other headers that mean it.
    pub aliases: Vec<String>,
    /// The name of the entity that it points at.
    pub to: String,
    /// The names of the join entity, its reference to this side and its reference to the target.
    pub through: Option<[String; 3]>,
    /// Whether the other side owns the list. Such a link is not exported by default, and blocks a deletion.
    pub inverse: bool,
    /// The join entity, once it is in a schema.
    pub join: EntityId,
    /// The position of the join entity's reference to this side, once it is in a schema.
    pub owner: usize,
    /// The position of its reference to the target, once it is in a schema.
    pub item: usize,
}

impl Link {
    /// A link to the entity `to`. Unless [`through`](Self::through) says otherwise, `tags` in `post` is held in the
    /// entity `post_tags`, which is added to the schema.
    pub fn new(name: impl Into<String>, to: impl Into<String>) -> Self {
        Self { name: name.into(), to: to.into(), ..Self::default() }
    }

    /// Names the join entity, its reference to this side and its reference to the target.
    pub fn through(self, join: &str, owner: &str, item: &str) -> Self {
        Self { through: Some([join, owner, item].map(Into::into)), ..self }
    }

    /// Gives it a name for people.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// Adds another header that means it.
    pub fn alias(mut self, alias: impl Into<String>) -> Self {
        self.aliases.push(alias.into());
        self
    }
}
