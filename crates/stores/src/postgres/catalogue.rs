//! What PostgreSQL's catalogue says of its tables.

use std::sync::Arc;

use rowplan_model::{Case, DefaultValue, Entity, Field, Generated, Rules, StoreError, StoreResult, Type};
use serde::Deserialize;

use super::{Executor, PostgresStore};
use crate::sql::{self, ForeignKey, table_name};

#[derive(Deserialize)]
pub(super) struct Table {
    oid: u32,
    namespace: String,
    name: String,
    is_visible: bool,
    pub has_policies: bool,
    pub can_lock: bool,
    /// Whether triggers or rules may store a record otherwise than it was written.
    pub alters_records: bool,
    pub columns: Vec<Column>,
    indexes: Vec<Index>,
    foreign_keys: Vec<Constraint>,
}

#[derive(Deserialize)]
pub(super) struct Column {
    pub name: String,
    /// Its type without a length, since a cast to a length cuts text short where an assignment refuses it.
    cast: String,
    /// The name of its type, or of its items' type.
    pub item: String,
    pub is_array: bool,
    modifier: i32,
    not_null: bool,
    pub default: Option<String>,
    is_always: bool,
    pub is_computed: bool,
    pub sequence: Option<String>,
    choices: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Index {
    terms: Vec<String>,
    predicate: Option<String>,
}

#[derive(Deserialize)]
struct Constraint {
    target: u32,
    columns: Vec<(String, String)>,
}

impl<E: Executor> PostgresStore<E> {
    pub(super) async fn read_tables(&mut self, name: Option<String>) -> StoreResult<Vec<Arc<Table>>> {
        let texts = self.texts(include_str!("catalogue.sql"), &[name.unwrap_or_default()]).await?;
        let tables = texts
            .iter()
            .map(|text| serde_json::from_str(text).map(Arc::new))
            .collect::<Result<Vec<Arc<Table>>, _>>()?;
        let name = |table: &Table| {
            if table.is_visible {
                sql::quote(&table.name)
            } else {
                format!("{}.{}", sql::quote(&table.namespace), sql::quote(&table.name))
            }
        };
        self.tables.extend(tables.iter().map(|table| (name(table), table.clone())));
        Ok(tables)
    }

    /// One of the entity's tables, which must have a column for each of its fields.
    pub(super) async fn table(&mut self, entity: &Entity, table: &str) -> StoreResult<Arc<Table>> {
        let name = table_name(entity, table);
        if !self.tables.contains_key(&name) {
            let table = self
                .read_tables(Some(name.clone()))
                .await?
                .pop()
                .ok_or_else(|| StoreError::new(format!("there is no table {name}")))?;
            self.tables.insert(name.clone(), table);
        }
        Ok(self.tables[&name].clone())
    }
}

impl Table {
    pub fn column(&self, field: &Field) -> StoreResult<&Column> {
        let column = self.columns.iter().find(|column| column.name == field.column);
        column.ok_or_else(|| StoreError::new(format!("the table {} has no column \"{}\"", self.name, field.column)))
    }
}

impl Column {
    /// The type of its values, unless rowplan has none for it and passes them through as text.
    pub fn kind(&self) -> Option<Type> {
        let item = match self.item.as_str() {
            _ if let Some(choices) = &self.choices => Type::choices(choices),
            "text" | "varchar" | "bpchar" | "citext" => Type::Text,
            "int2" | "int4" | "int8" => Type::Integer,
            "float4" | "float8" => Type::Float,
            "numeric" => Type::Decimal,
            "money" if !self.is_array => Type::Decimal,
            "bool" => Type::Boolean,
            "date" => Type::Date,
            "time" => Type::Time,
            "timestamp" => Type::DateTime,
            "timestamptz" => Type::Timestamp,
            "uuid" => Type::Uuid,
            "json" | "jsonb" => Type::Json,
            "bytea" => Type::Bytes,
            _ => return None,
        };
        Some(if self.is_array { Type::list(item) } else { item })
    }

    /// Whether it holds `money`, whose text follows the server's locale.
    pub fn is_money(&self) -> bool {
        self.item == "money" && !self.is_array
    }

    /// Some text as a value of its type.
    pub fn value_of(&self, text: &str) -> String {
        format!("{text}{}::{}", if self.is_money() { "::numeric" } else { "" }, self.cast)
    }

    fn field(&self) -> Field {
        let (size, rules) = (u32::try_from(self.modifier - 4).ok(), Rules::new());
        let mut field =
            Field::new(&self.name, self.kind().unwrap_or_default()).rules(match (self.item.as_str(), size) {
                ("int2", _) => rules.min(i32::from(i16::MIN)).max(i32::from(i16::MAX)),
                ("int4", _) => rules.min(i32::MIN).max(i32::MAX),
                ("float4", _) => rules.precision(7),
                // A negative scale is held in eleven bits.
                ("numeric", Some(size)) => {
                    rules.precision(size >> 16).scale(Some(size & 0x7FF).filter(|&scale| scale <= 1000).unwrap_or(0))
                }
                ("money", _) => rules.scale(2),
                ("varchar" | "bpchar", Some(size)) => rules.max_length(size as usize),
                ("time" | "timestamp" | "timestamptz", _) => rules.scale(u32::try_from(self.modifier).unwrap_or(6)),
                _ => rules,
            });
        if matches!(field.kind, Type::Date | Type::DateTime | Type::Timestamp) {
            field.rules.words = &["infinity", "-infinity"];
        }
        field.required = self.not_null;
        field.default = self
            .default
            .as_ref()
            .filter(|_| !self.is_computed && self.sequence.is_none())
            .and_then(|text| sql::default_of(&field, text));
        field.generated = [
            (self.is_computed, Generated::Computed),
            (self.is_always, Generated::Always),
            (self.sequence.is_some(), Generated::ByDefault),
        ]
        .into_iter()
        .find_map(|(holds, made)| holds.then_some(made));
        field
    }
}

pub(super) fn entities(mut tables: Vec<Arc<Table>>) -> (Vec<Entity>, Vec<ForeignKey>) {
    tables.retain(|table| !table.columns.is_empty());
    let (mut entities, mut foreign_keys) = (Vec::new(), Vec::new());
    for (from, table) in tables.iter().enumerate() {
        let mut entity = Entity::new(&table.name);
        if !table.is_visible {
            (entity.name, entity.namespace) =
                (format!("{}.{}", table.namespace, table.name), Some(table.namespace.clone()));
        }
        entity.fields = table.columns.iter().map(Column::field).collect();
        let is_folded = |term: &str| {
            table
                .columns
                .iter()
                .any(|column| column.item == "citext" && (column.name == term || sql::quote(&column.name) == term))
        };
        for index in &table.indexes {
            let terms: Vec<_> = index
                .terms
                .iter()
                .map(|term| (term.clone(), if is_folded(term) { Case::Ignore } else { Case::Exact }))
                .collect();
            entity.keys.extend(sql::unique_key(&entity, &terms, index.predicate.as_deref(), Case::Ignore));
        }
        // A first key that the store fills in, such as with a random UUID, is generated.
        let made =
            entity.keys.first().filter(|key| key.names.len() == 1).and_then(|key| entity.field_id(&key.names[0]));
        if let Some(field) = made
            .map(|id| &mut entity.fields[id])
            .filter(|field| field.required && field.default == Some(DefaultValue::Store))
        {
            (field.generated, field.default) = (Some(Generated::ByDefault), None);
        }
        let key = |key: &Constraint| {
            Some(ForeignKey {
                from,
                to: tables.iter().position(|table| table.oid == key.target)?,
                columns: key.columns.clone(),
            })
        };
        foreign_keys.extend(table.foreign_keys.iter().filter_map(key));
        entities.push(entity);
    }
    (entities, foreign_keys)
}

/// The type in which values of this kind are read and compared.
pub(super) fn type_name(kind: &Type) -> String {
    match kind {
        Type::Integer => "int8",
        Type::Float => "float8",
        Type::Decimal => "numeric",
        Type::DateTime => "timestamp",
        Type::Timestamp => "timestamptz",
        Type::Json => "jsonb",
        Type::Bytes => "bytea",
        Type::List(item) => return type_name(item) + "[]",
        other => other.kind(),
    }
    .to_owned()
}

/// The type to declare a new column with.
pub(super) fn column_type(field: &Field) -> String {
    match (&field.kind, field.rules.scale) {
        (Type::Integer, _) if field.generated.is_some() => "int8 GENERATED BY DEFAULT AS IDENTITY".into(),
        (Type::Uuid, _) if field.generated.is_some() => "uuid DEFAULT gen_random_uuid()".into(),
        (Type::Decimal, Some(scale)) => format!("numeric({},{scale})", field.rules.precision.unwrap_or(38)),
        (kind, _) => type_name(kind),
    }
}
