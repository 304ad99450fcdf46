//! Runs a mapping's queries, and names the columns of their results.

use rowplan_formats::{Detection, Kind, ReadOptions, Table};
use rowplan_mapping::{Blank, MapOptions};
use rowplan_model::{Code, Entity, EntityId, Problem, Problems, Progress, Reference, Relation, Result, Schema};

use crate::engine::Engine;
use crate::mapping::{EntityQuery, RelationshipQuery};
use crate::{Mapping, invalid, load};

/// The import that a mapping is run for.
pub struct Setting<'a> {
    /// Its schema.
    pub schema: &'a Schema,
    /// The entities that are open to it.
    pub open: &'a [EntityId],
    /// How files are opened.
    pub read: &'a ReadOptions,
    /// How their cells are read.
    pub map: &'a MapOptions,
    /// Cancels the work.
    pub progress: &'a Progress,
    /// Whether the engine may use more than one thread.
    pub threads: bool,
}

/// What a mapping makes of some files.
#[derive(Debug, Default)]
pub struct Results {
    /// Each result, with its entity if the mapping names it.
    pub tables: Vec<(Option<EntityId>, Table)>,
    /// What each file is.
    pub files: Vec<(String, Detection)>,
    /// Warnings about the files.
    pub problems: Problems,
}

/// A result that is kept in the engine, with the header of each of its columns.
struct Kept {
    entity: Option<EntityId>,
    table: String,
    headers: Vec<String>,
    /// The names that the query gives them.
    names: Vec<String>,
    /// The pairs of ids that add a column to it: each one's table, the header, and whether it is a list.
    relations: Vec<(String, String, bool)>,
}

impl Setting<'_> {
    fn entity(&self, name: &str) -> Result<EntityId> {
        Some(self.schema.find(name)?)
            .filter(|id| self.open.contains(id))
            .ok_or_else(|| invalid(format!("{name} is not open to this import")))
    }

    /// The one field that people tell the entity's records by.
    fn id_of(&self, entity: &Entity) -> Result<String> {
        let mut parts = entity
            .natural_key()
            .iter()
            .flat_map(|key| &key.names)
            .filter(|name| !self.map.scope.contains(name))
            .cloned()
            .collect::<Vec<_>>();
        parts
            .pop()
            .filter(|_| parts.is_empty())
            .ok_or_else(|| invalid(format!("{} has no key of one field for an id to fill; bind by name", entity.name)))
    }

    fn pointer(&self, name: &str, reference: &Reference) -> Result<String> {
        Ok(format!("{name}.{}", self.id_of(&self.schema[reference.target])?))
    }
}

/// The leading headers, then the attributes in lexicographic order, if the result has as many columns.
fn by_position(leading: [String; 2], attributes: &[String], found: usize) -> Result<Vec<String>> {
    let mut headers: Vec<_> =
        leading.into_iter().chain(attributes.iter().filter(|name| !name.is_empty()).cloned()).collect();
    headers[2..].sort();
    let wrong = || {
        invalid(format!(
            "a query gives {found} columns, and {} are expected, in this order: {}",
            headers.len(),
            headers.join(", ")
        ))
    };
    if headers.len() == found { Ok(headers) } else { Err(wrong()) }
}

impl Mapping {
    /// Runs the queries over the files of each definition.
    #[doc(hidden)]
    pub fn run(&self, files: Vec<Vec<(String, Vec<u8>)>>, setting: &Setting<'_>) -> Result<Results> {
        if files.len() != self.files.len()
            || self.files.iter().zip(&files).any(|(slot, own)| own.is_empty() || (own.len() > 1 && !slot.many))
        {
            return Err(self.wrong_files());
        }
        let (engine, mut results, mut kept) = (Engine::new(self.limits, setting)?, Results::default(), Vec::new());
        let mut columns = Vec::new();
        for (position, (slot, files)) in self.files.iter().zip(files).enumerate() {
            columns.extend(load::load(&engine, position, slot, files, setting, &mut results)?);
        }
        let partial: Vec<_> = columns.iter().filter(|(_, is_whole)| !is_whole).map(|(name, _)| name).collect();
        partial
            .iter()
            .for_each(|name| results.problems.push(Problem::new(Code::PartialColumn).in_column(name.as_str())));
        let may_be_absent = |name: &str| {
            let name = name.to_lowercase();
            !partial.is_empty() && (partial.contains(&&name) || columns.iter().all(|(own, _)| *own != name))
        };
        for (position, query) in self.entities.iter().enumerate() {
            kept.push(query.keep(&engine, format!("entity_{position}"), setting)?);
        }
        for (position, query) in self.relationships.iter().enumerate() {
            query.keep(&engine, format!("relationship_{position}"), setting, &mut kept)?;
        }
        for own in kept {
            results.tables.push((own.entity, own.table(&engine, setting, &may_be_absent)?));
        }
        Ok(results)
    }
}

impl EntityQuery {
    fn keep(&self, engine: &Engine<'_>, table: String, setting: &Setting<'_>) -> Result<Kept> {
        let only = if let [only] = setting.open { Some(*only) } else { None };
        let (entity, mut headers) = (
            self.entity.as_ref().map(|name| setting.entity(name)).transpose()?.or(only),
            engine.keep(&self.query, &table)?,
        );
        let names = headers.clone();
        if let Some(attributes) = &self.attributes {
            let entity = &setting.schema
                [entity.ok_or_else(|| invalid("a result that binds by position needs its entity named (--entity)"))?];
            let leading = [
                self.id.clone().map_or_else(|| setting.id_of(entity), Ok)?,
                self.name.clone().unwrap_or_else(|| "name".into()),
            ];
            headers = by_position(leading, attributes, headers.len())?;
        }
        Ok(Kept { entity, table, headers, names, relations: Vec::new() })
    }
}

impl RelationshipQuery {
    fn keep(&self, engine: &Engine<'_>, table: String, setting: &Setting<'_>, kept: &mut Vec<Kept>) -> Result<()> {
        let (id, names) = (setting.entity(&self.entity)?, engine.keep(&self.query, &table)?);
        let (entity, found) = (&setting.schema[id], names.len());
        let Some(name) = &self.relation else {
            let [from, to, ..] = &entity.references[..] else {
                return Err(invalid(format!("{} has no two references; name its relation", entity.name)));
            };
            let headers = by_position(
                [setting.pointer(&from.name, from)?, setting.pointer(&to.name, to)?],
                &self.attributes,
                found,
            )?;
            kept.push(Kept { entity: Some(id), table, headers, names, relations: Vec::new() });
            return Ok(());
        };
        let one = entity.references.iter().position(|own| own.name == *name).map(Relation::One);
        let relation = one
            .or(entity.links.iter().position(|own| own.name == *name).map(Relation::Many))
            .filter(|_| self.attributes.is_empty());
        let relation = relation.ok_or_else(|| {
            invalid(format!("{} has no relation \"{name}\", or it cannot hold attributes", entity.name))
        })?;
        let headers = by_position(
            [setting.id_of(entity)?, setting.pointer(name, setting.schema.follow(id, relation))?],
            &[],
            found,
        )?;
        // Two rows for one record would clash, so the pairs become a column of the entity's own result.
        if !kept.iter().any(|own| own.entity == Some(id)) {
            let ids = format!("{table}_ids");
            engine.keep(&format!("SELECT DISTINCT #1 FROM {table}"), &ids)?;
            kept.push(Kept {
                entity: Some(id),
                table: ids,
                headers: vec![headers[0].clone()],
                names: Vec::new(),
                relations: Vec::new(),
            });
        }
        let own = kept.iter_mut().find(|own| own.entity == Some(id));
        own.into_iter().for_each(|own| {
            own.relations.push((table.clone(), headers[1].clone(), matches!(relation, Relation::Many(_))))
        });
        Ok(())
    }
}

impl Kept {
    /// The result as a table. A record that no pair mentions has that relation absent, and so keeps it.
    fn table(
        mut self,
        engine: &Engine<'_>,
        setting: &Setting<'_>,
        may_be_absent: &dyn Fn(&str) -> bool,
    ) -> Result<Table> {
        let (mut select, mut presence, width) = (format!("FROM {}", self.table), Vec::new(), self.headers.len());
        if let Some(entity) = self.entity.filter(|_| !self.relations.is_empty()).map(|id| &setting.schema[id]) {
            let name = setting.id_of(entity)?;
            let id = self
                .headers
                .iter()
                .position(|header| header.eq_ignore_ascii_case(&name))
                .ok_or_else(|| invalid(format!("the query of {} gives no {name}", entity.name)))?;
            let names: Vec<_> = (0..width).map(|column| format!("c{column}")).collect();
            let (mut terms, mut marks) = (names.clone(), vec!["true".to_owned(), "own.position".to_owned()]);
            let mut from = format!(
                "(SELECT *, rowid AS position, CAST(c{id} AS VARCHAR) AS id FROM {} AS t ({})) AS own",
                self.table,
                names.join(", ")
            );
            terms[id] = "id".into();
            presence = (0..width).map(|column| usize::from(column != id)).collect();
            for (number, (table, header, is_list)) in self.relations.into_iter().enumerate() {
                let target = if is_list { "coalesce(list(b) FILTER (b IS NOT NULL), [])" } else { "b" };
                from += &format!(
                    " FULL JOIN (SELECT CAST(a AS VARCHAR) AS id, {target} AS target, true AS mark FROM {table} AS t (a, b) GROUP BY {}) AS r{number} USING (id)",
                    if is_list { "a" } else { "a, b" }
                );
                terms.push(format!("r{number}.target"));
                presence.push(marks.len());
                marks.push(format!("r{number}.mark"));
                self.headers.push(header);
            }
            presence.iter_mut().for_each(|mark| *mark += terms.len());
            select = format!(
                "SELECT {}, {} FROM {from} ORDER BY own.position NULLS LAST, id",
                terms.join(", "),
                marks.join(", ")
            );
        }
        let null = |column: usize| {
            let is_absent = self.names.get(column).is_some_and(|name| may_be_absent(name));
            if is_absent || setting.map.blank == Blank::Keep { Kind::Absent } else { Kind::Null }
        };
        let grid = engine.grid(&select, &(0..self.headers.len()).map(null).collect::<Vec<_>>(), &presence)?;
        let mut table = Table::records(self.headers, grid);
        table.origin.file =
            Some(self.entity.map_or("query".into(), |id| format!("query for {}", setting.schema[id].name).into()));
        Ok(table)
    }
}
