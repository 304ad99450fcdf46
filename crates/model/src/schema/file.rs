//! The schema file format, and writing a schema in it.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_saphyr::Spanned;

use crate::{Case, DefaultValue, Entity, Field, Generated, History, Schema, Type, Unit, Value, View};

pub(super) const VERSION: u32 = 1;

/// A schema as YAML or JSON. Whatever it leaves out stays as it is in the schema that it [refines](Schema::refine).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SchemaFile {
    pub(super) version: u32,
    pub(super) entities: IndexMap<String, Placed<EntityFile>>,
}

/// A part of the file, with the line that it starts on; 0 if it was not read from text.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Spanned<T>", into = "Bare<T>", bound(serialize = "T: Clone + Serialize"))]
pub(super) struct Placed<T>(pub T, pub u64);

#[derive(Serialize)]
#[serde(transparent)]
pub(super) struct Bare<T>(T);

impl<T> From<Spanned<T>> for Placed<T> {
    fn from(spanned: Spanned<T>) -> Self {
        Self(spanned.value, spanned.referenced.line())
    }
}

impl<T> From<Placed<T>> for Bare<T> {
    fn from(placed: Placed<T>) -> Self {
        Self(placed.0)
    }
}

macro_rules! sections {
    ($($name:ident { $($(#[$attribute:meta])* $member:ident: $kind:ty,)+ })+) => {$(
        #[derive(Clone, Debug, Default, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub(super) struct $name {
            $($(#[$attribute])* #[serde(skip_serializing_if = "Option::is_none")] pub $member: Option<$kind>,)+
        }
    )+};
}

sections! {
    EntityFile {
        table: String,
        namespace: String,
        label: String,
        aliases: Vec<String>,
        fields: IndexMap<String, Placed<FieldFile>>,
        keys: Vec<Vec<String>>,
        case: IndexMap<String, Case>,
        references: IndexMap<String, Placed<ReferenceFile>>,
        links: IndexMap<String, Placed<LinkFile>>,
        soft_delete: IndexMap<String, MarkFile>,
        history: History,
        views: IndexMap<String, View>,
    }
    FieldFile {
        #[serde(rename = "type")]
        kind: String,
        choices: Vec<String>,
        column: String,
        label: String,
        aliases: Vec<String>,
        required: bool,
        default: String,
        store_default: bool,
        generated: Generated,
        read_only: bool,
        keep_spaces: bool,
        unit: Unit,
        min: String,
        max: String,
        min_length: usize,
        max_length: usize,
        pattern: String,
        precision: u32,
        scale: u32,
        significant_digits: u32,
        metadata: IndexMap<String, String>,
    }
    ReferenceFile {
        to: String,
        by: IndexMap<String, String>,
        label: String,
        aliases: Vec<String>,
        required: bool,
        creates: bool,
        within: IndexMap<String, String>,
    }
    LinkFile {
        to: String,
        through: [String; 3],
        label: String,
        aliases: Vec<String>,
        inverse: bool,
    }
    MarkFile {
        deleted: String,
        live: String,
    }
}

impl SchemaFile {
    /// The names of its entities.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entities.keys().map(String::as_str)
    }

    /// Describes these entities in full. A host's functions cannot be written, and are left out.
    pub fn of<'a>(entities: impl IntoIterator<Item = &'a Entity>) -> Self {
        let described = entities.into_iter().map(|entity| (entity.name.clone(), Placed(describe_entity(entity), 0)));
        Self { version: VERSION, entities: described.collect() }
    }
}

impl Schema {
    /// The schema as a YAML schema file.
    pub fn to_yaml(&self) -> String {
        serde_saphyr::to_string(&SchemaFile::of(self.entities())).unwrap_or_default()
    }

    /// The schema as a JSON schema file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&SchemaFile::of(self.entities())).unwrap_or_default()
    }
}

fn any<T: FromIterator<Item>, Item>(items: impl IntoIterator<Item = Item>) -> Option<T> {
    let mut items = items.into_iter().peekable();
    items.peek().is_some().then(|| items.collect())
}

fn plain(value: &Value<'_>) -> Option<String> {
    (!value.is_null()).then(|| value.to_string())
}

fn describe_entity(entity: &Entity) -> EntityFile {
    let parts = entity.keys.iter().flat_map(|key| key.names.iter().cloned().zip(key.cases.iter().copied()));
    let references = entity.references.iter().map(|reference| {
        let file = ReferenceFile {
            to: Some(reference.to.clone()),
            by: any(reference.names.iter().cloned().zip(reference.target_names.clone())),
            label: reference.label.clone(),
            aliases: any(reference.aliases.clone()),
            required: None,
            creates: reference.creates.then_some(true),
            within: any(reference.within.clone()),
        };
        (reference.name.clone(), Placed(file, 0))
    });
    let links = entity.links.iter().map(|link| {
        let (to, through, label) = (Some(link.to.clone()), link.through.clone(), link.label.clone());
        let file =
            LinkFile { to, through, label, aliases: any(link.aliases.clone()), inverse: link.inverse.then_some(true) };
        (link.name.clone(), Placed(file, 0))
    });
    let marks = entity.soft_delete.iter().map(|mark| {
        (mark.name.clone(), MarkFile { deleted: mark.deleted.as_ref().and_then(plain), live: plain(&mark.live) })
    });
    EntityFile {
        table: (entity.table != entity.name).then(|| entity.table.clone()),
        namespace: entity.namespace.clone(),
        label: entity.label.clone(),
        aliases: any(entity.aliases.clone()),
        fields: any(entity.fields.iter().map(|field| (field.name.clone(), Placed(describe_field(field), 0)))),
        keys: any(entity.keys.iter().map(|key| key.names.clone())),
        case: any(parts.filter(|(_, case)| *case != Case::Exact)),
        references: any(references),
        links: any(links),
        soft_delete: any(marks),
        history: entity.history.clone(),
        views: any(entity.views.clone()),
    }
}

fn describe_field(field: &Field) -> FieldFile {
    let item = if let Type::List(item) = &field.kind { item } else { &field.kind };
    let rules = &field.rules;
    FieldFile {
        kind: Some(field.kind.to_string()),
        choices: if let Type::Enum(choices) = item { Some(choices.clone()) } else { None },
        column: (field.column != field.name).then(|| field.column.clone()),
        label: field.label.clone(),
        aliases: any(field.aliases.clone()),
        required: field.required.then_some(true),
        default: if let Some(DefaultValue::Value(value)) = &field.default { plain(value) } else { None },
        store_default: (field.default == Some(DefaultValue::Store)).then_some(true),
        generated: field.generated,
        read_only: field.read_only.then_some(true),
        keep_spaces: field.keep_spaces.then_some(true),
        unit: field.unit.clone(),
        min: rules.min.as_ref().and_then(plain),
        max: rules.max.as_ref().and_then(plain),
        min_length: rules.min_length,
        max_length: rules.max_length,
        pattern: rules.pattern.as_ref().map(ToString::to_string),
        precision: rules.precision,
        scale: rules.scale,
        significant_digits: rules.significant_digits,
        metadata: any(field.metadata.clone()),
    }
}
