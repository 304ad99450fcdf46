//! The mapping file.

use std::time::Duration;

use rowplan_formats::Format;
use rowplan_model::Result;
use serde::Deserialize;

use crate::invalid;

const VERSION: u32 = 1;

/// The files that an operator uploads, and the queries that turn them into rows.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mapping {
    version: u32,
    /// The files to upload. The first is `$p0` in a query, the second `$p1`.
    pub files: Vec<FileSlot>,
    #[serde(default)]
    pub(crate) entities: Vec<EntityQuery>,
    #[serde(default)]
    pub(crate) relationships: Vec<RelationshipQuery>,
    /// What the queries may use. The host sets this; the file cannot.
    #[serde(skip)]
    pub limits: QueryLimits,
}

/// One upload that a [`Mapping`] asks for.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FileSlot {
    /// What to call it when asking for it.
    pub label: String,
    /// The formats that it may have, such as `csv`; none means any.
    #[serde(default)]
    pub types: Vec<String>,
    /// Whether it may be several files, whose rows are then read as one table.
    #[serde(default)]
    pub many: bool,
}

/// What the queries of a [`Mapping`] may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueryLimits {
    /// Bytes of memory for the tables and the work on them: 2 GiB. Nothing goes to disk.
    pub memory_bytes: usize,
    /// The time for each query: 60 seconds.
    pub time: Duration,
}

impl Default for QueryLimits {
    fn default() -> Self {
        Self { memory_bytes: 2 << 30, time: Duration::from_secs(60) }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EntityQuery {
    pub entity: Option<String>,
    pub query: String,
    /// If given, the result binds by position: id, name, then these in lexicographic order.
    pub attributes: Option<Vec<String>>,
    /// The fields that the first two columns fill, if not the natural key and `name`.
    pub id: Option<String>,
    pub name: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RelationshipQuery {
    pub entity: String,
    /// A reference or link of the entity. Without one, the entity is itself the relationship, with two references.
    pub relation: Option<String>,
    pub query: String,
    #[serde(default)]
    pub attributes: Vec<String>,
}

impl Mapping {
    /// Reads a mapping file, in YAML or JSON.
    ///
    /// # Errors
    /// If it is not one of a known version. The message gives the line.
    pub fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
        }
        let unreadable = |error: serde_saphyr::Error| invalid(error.without_snippet());
        let mapping: Self = match serde_saphyr::from_str::<Head>(text).map_err(unreadable)?.version {
            VERSION => serde_saphyr::from_str(text).map_err(unreadable)?,
            other => {
                return Err(invalid(format!("it is of version {other}, and this release reads version {VERSION}")));
            }
        };
        match mapping.files.iter().flat_map(|slot| &slot.types).find(|name| Format::from_extension(name).is_none()) {
            Some(name) => Err(invalid(format!(
                "\"{name}\" is no type of file; expected csv, json, jsonl, xlsx, xls, xlsb or ods"
            ))),
            None if mapping.entities.is_empty() && mapping.relationships.is_empty() => Err(invalid("it has no query")),
            None => Ok(mapping),
        }
    }

    /// The version of the format that it was written in.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// A mapping of one query over so many files. With `attributes` its result binds by position, else by name.
    pub fn of_query(query: impl Into<String>, files: usize, attributes: Option<Vec<String>>) -> Self {
        let files = (0..files)
            .map(|position| FileSlot { label: format!("$p{position}"), types: Vec::new(), many: false })
            .collect();
        let entities = vec![EntityQuery { entity: None, query: query.into(), attributes, id: None, name: None }];
        Self { version: VERSION, files, entities, relationships: Vec::new(), limits: QueryLimits::default() }
    }

    /// Deals files out to the definitions in order. Those to spare go to the one that takes many.
    ///
    /// # Errors
    /// If there are too few or too many, or it is unclear whose those to spare are.
    pub fn deal<T>(&self, files: Vec<T>) -> Result<Vec<Vec<T>>> {
        let takers = self.files.iter().filter(|slot| slot.many).count();
        let spare = files
            .len()
            .checked_sub(self.files.len())
            .filter(|&spare| spare == 0 || takers == 1)
            .ok_or_else(|| self.wrong_files())?;
        let mut files = files.into_iter();
        Ok(self.files.iter().map(|slot| files.by_ref().take(if slot.many { spare + 1 } else { 1 }).collect()).collect())
    }

    pub(crate) fn wrong_files(&self) -> rowplan_model::Error {
        let labels: Vec<_> = self
            .files
            .iter()
            .map(|slot| format!("{}{}", slot.label, if slot.many { " (one or more)" } else { "" }))
            .collect();
        invalid(format!("it takes these files, in this order: {}", labels.join(", ")))
    }
}
