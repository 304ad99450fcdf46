use std::path::Path;
use std::sync::Arc;

use rowplan_formats::{Detection, Table, Unguided, open};
use rowplan_mapping::{Binder, Binding, Target, define_entity};
use rowplan_model::{
    AsyncReadStore, Blocking, Code, EntityId, Input, Origin, Packed, Problem, Problems, Progress, ReadStore, Result,
    Rows, Schema, run_blocking,
};
use rowplan_planner::{Mode, Plan};
use rowplan_stores::MemoryStore;
use serde::de::DeserializeOwned;

use crate::Import;

/// One or more files with their columns bound, ready to be previewed or planned.
///
/// It is `Send` and `'static`, and cloning it is cheap. Planning consumes it, so that a large file's memory is freed as
/// soon as it has been read; plan a clone to keep it.
#[derive(Clone, Debug)]
pub struct Upload {
    pub(crate) import: Import,
    /// The import's schema, with the entities that the upload defines.
    pub(crate) schema: Schema,
    pub(crate) files: Vec<(String, Detection)>,
    pub(crate) parts: Vec<Part>,
    /// The problems that belong to no table.
    pub(crate) problems: Problems,
}

#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub table: Arc<Table>,
    pub binding: Arc<Binding>,
    rows: Option<Arc<Rows>>,
}

impl Part {
    /// What one cell of the row at `index` was read as, if its column fills a field or a relation.
    pub fn value<'r>(&self, rows: &'r Rows, index: usize, column: usize) -> Option<Packed<'r>> {
        let columns = &self.binding.columns;
        match &self.binding.bound.get(column)?.target {
            Some(Target::Field(field)) => columns
                .fields
                .iter()
                .position(|own| own.0 == *field)
                .map(|position| rows.values.row(index).get(position)),
            Some(Target::Pointer(relation, path)) => {
                columns.pointers.iter().zip(&rows.pointers).find(|(own, _)| own.relation == *relation).and_then(
                    |(own, values)| Some(values.row(index).get(own.columns.iter().position(|(own, _)| own == path)?)),
                )
            }
            _ => None,
        }
    }

    pub fn rows(&self, progress: &Progress) -> Result<Arc<Rows>> {
        let read = || {
            tracing::info_span!("read", bytes = self.table.size())
                .in_scope(|| self.binding.read(&self.table, progress).map(Arc::new))
        };
        self.rows.clone().map_or_else(read, Ok)
    }
}

impl Upload {
    pub(crate) fn new(import: &Import) -> Self {
        let problems = Problems::keeping(import.read.limits.problems);
        Self { import: import.clone(), schema: import.schema.clone(), files: Vec::new(), parts: Vec::new(), problems }
    }

    /// Adds a file to the same plan.
    ///
    /// # Errors
    /// As [`Import::file`].
    pub fn and_file(self, path: impl AsRef<Path>) -> Result<Self> {
        let bytes = self.import.read_file(&path)?;
        self.and_bytes(&path.as_ref().file_name().unwrap_or_default().to_string_lossy(), bytes)
    }

    /// Adds a file that is in memory to the same plan.
    ///
    /// # Errors
    /// As [`Import::file`].
    pub fn and_bytes(mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Result<Self> {
        let (bytes, origin) = (
            bytes.into(),
            Origin { file: Some(name).filter(|name| !name.is_empty()).map(Into::into), ..Origin::default() },
        );
        let _span = tracing::info_span!("open", bytes = bytes.len()).entered();
        let new_entity = self.new_entity(name);
        let opened = match new_entity {
            Some(_) => open(bytes, &self.import.read, &Unguided),
            None => open(
                bytes,
                &self.import.read,
                &Binder::new(&self.schema, self.import.open_entities(&self.schema)?, &self.import.map),
            ),
        };
        let mut opened = opened.map_err(|error| error.in_file(&origin))?;
        opened.tables.iter_mut().for_each(|table| table.origin.file = origin.file.clone());
        opened.problems.iter().for_each(|problem| self.problems.push(problem.clone().at(&origin, None)));
        self.files.push((name.to_owned(), opened.detection));
        let mut entity = None;
        if let Some((name, table)) =
            new_entity.zip(opened.tables.iter().find(|table| table.estimate() > 0).or(opened.tables.first()))
        {
            let defined = define_entity(&name, &self.import.plan.key, table, &self.schema, &self.import.map)?;
            self.schema = Schema::new(self.schema.entities().iter().cloned().chain([defined]))?;
            entity = self.schema.id(&name);
        }
        self.and_tables(opened.tables, entity).map_err(|error| error.in_file(&origin))
    }

    /// The name of the entity that this file is to define, if it is to.
    fn new_entity(&self, file: &str) -> Option<String> {
        let stem = || Some(Path::new(file).file_stem()?.to_string_lossy().into_owned());
        self.import
            .entities
            .first()
            .cloned()
            .or_else(stem)
            .filter(|name| self.import.creates_entity && self.schema.named(name).is_none())
    }

    /// Binds the tables of one file, to `entity` if it is given.
    pub(crate) fn and_tables(mut self, tables: Vec<Table>, entity: Option<EntityId>) -> Result<Self> {
        let candidates = entity.map_or_else(|| self.import.open_entities(&self.schema), |entity| Ok(vec![entity]))?;
        let (binder, start) = (Binder::new(&self.schema, candidates, &self.import.map), self.parts.len());
        let (mut unbound, are_named) = (None, !self.import.read.sheets.is_empty());
        for mut table in tables.into_iter().filter(|table| table.origin.sheet.is_none() || table.estimate() > 0) {
            table.origin.table = u16::try_from(self.parts.len())
                .map_err(|_| rowplan_model::Limits::exceeded("tables", u16::MAX.into()))?;
            match binder.bind(&table) {
                Ok(binding) => self.parts.push(Part { table: Arc::new(table), binding: Arc::new(binding), rows: None }),
                Err(error) if error.code() == Some(Code::NoHeader) && !are_named => {
                    self.problems.push(Problem::new(Code::SkippedSheet).at(&table.origin, None));
                    unbound = unbound.or(Some(error));
                }
                Err(error) => return Err(error),
            }
        }
        let own = &self.parts[start..];
        for entity in own.iter().map(|part| part.binding.columns.entity).filter(|_| !are_named) {
            let sheets: Vec<_> = own
                .iter()
                .filter(|part| part.binding.columns.entity == entity)
                .filter_map(|part| part.table.origin.sheet.as_deref())
                .collect();
            if sheets.len() > 1 {
                return Err(Problem::new(Code::AmbiguousSheet)
                    .with("sheets", sheets.join(", "))
                    .with("entity", &self.schema[entity].name)
                    .into());
            }
        }
        if own.is_empty() { Err(unbound.unwrap_or_else(|| Problem::new(Code::EmptyFile).into())) } else { Ok(self) }
    }

    /// Reads every row now. This is the work that an async host moves off its executor; planning then only compares.
    ///
    /// # Errors
    /// If the work is cancelled. Problems with cells are reported by the preview and the plan.
    pub fn parsed(mut self) -> Result<Self> {
        for part in &mut self.parts {
            part.rows = Some(part.rows(&self.import.plan.progress)?);
        }
        Ok(self)
    }

    /// Compares the rows with a store, and writes nothing.
    ///
    /// # Errors
    /// If the columns cannot be used, or the store fails. Problems with rows are in the plan.
    pub fn plan(self, store: &mut (impl ReadStore + ?Sized)) -> Result<Plan> {
        run_blocking(self.plan_async(&mut Blocking(store)))
    }

    /// [`plan`](Self::plan) for an async store.
    ///
    /// # Errors
    /// As [`plan`](Self::plan).
    pub async fn plan_async(self, store: &mut impl AsyncReadStore) -> Result<Plan> {
        let Self { import, schema, parts, problems, .. } = self;
        let mut refusals = problems.clone();
        parts.iter().for_each(|part| refusals.merge(part.binding.problems.clone()));
        refusals.refuse()?;
        let mut options = import.plan.clone();
        options.new_entities = schema.ids().skip(import.schema.entities().len()).collect();
        let guard = import.guard(parts.iter().map(|part| part.binding.columns.entity).collect());
        let input = |part: Part| {
            let (columns, progress) = (part.binding.columns.clone(), options.progress.clone());
            let estimate = part.rows.as_ref().map_or_else(|| part.table.estimate(), |rows| rows.numbers.len());
            Input { columns, estimate, size: part.table.size(), read: Box::new(move || part.rows(&progress)) }
        };
        let inputs = parts.into_iter().map(input).collect();
        rowplan_planner::plan(store, &schema, inputs, problems, &guard, &options).await
    }

    /// The rows as the host's own structs, checked as for an empty store. No store is needed.
    ///
    /// # Errors
    /// With every problem, if there is any error.
    pub fn structs<T: DeserializeOwned>(mut self) -> Result<Vec<T>> {
        self.import.plan.mode = Mode::Insert;
        let plan = self.plan(&mut MemoryStore::new())?;
        plan.problems().clone().refuse()?;
        plan.changes().map(|change| change.read()).collect()
    }
}
