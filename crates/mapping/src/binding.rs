//! What each column of a table fills.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rowplan_formats::{RawRow, Table};
use rowplan_model::{
    Code, Columns, EntityId, Field, Generated, Limits, Pointer, Problem, Problems, Relation, Result, Rules, Type, names,
};
use serde::Serialize;

use crate::frame::Frame;
use crate::value::CellReader;
use crate::{Binder, Target, field_at, header_of};

/// How one column binds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BoundColumn {
    /// Its header, as written.
    pub header: String,
    /// The path that it fills; `None` if it is ignored.
    pub path: Option<String>,
    /// The type that its cells are read as.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// For an unknown column, the path that it is most likely meant as.
    pub suggestion: Option<String>,
    /// What it fills.
    #[serde(skip)]
    pub target: Option<Target>,
}

/// A column that is read.
#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub column: usize,
    pub reader: CellReader,
}

/// A table's columns, bound to an entity.
#[derive(Clone, Debug)]
pub struct Binding {
    /// What the planner needs to know.
    pub columns: Arc<Columns>,
    /// Each column, in the table's order.
    pub bound: Vec<BoundColumn>,
    /// What is wrong with the columns.
    pub problems: Problems,
    pub(crate) frame: Frame,
    pub(crate) fields: Vec<Slot>,
    pub(crate) pointers: Vec<Vec<Slot>>,
    pub(crate) delete: Option<Slot>,
    pub(crate) stamp: Option<usize>,
    pub(crate) limits: Limits,
}

/// Finding a suggestion compares a header with every field, so only so many are found.
const SUGGESTIONS: usize = 200;

impl Binding {
    pub(crate) fn new(
        binder: &Binder<'_>,
        entity: EntityId,
        table: &Table,
        frame: Frame,
        top: &[RawRow],
    ) -> Result<Self> {
        let (schema, options, origin) = (binder.schema, binder.options, &table.origin);
        let (fields, pointers) = Default::default();
        let mut columns = Columns {
            origin: origin.clone(),
            entity,
            fields,
            pointers,
            delete: None,
            stamp: None,
            exact_nulls: table.names().is_some(),
        };
        let (mut bound, mut problems) = (Vec::new(), Problems::keeping(options.limits.problems));
        let (mut fields, mut pointers, mut delete, mut stamp) = (Vec::new(), Vec::<Vec<Slot>>::new(), None, None);
        let (prefixed, usual) = (binder.is_prefixed(entity, &frame.headers), binder.paths.usual(entity));
        let mut filled_by = HashMap::new();
        for (column, header) in frame.headers.iter().enumerate() {
            let mut report = |problem: Problem| problems.push(problem.at(origin, None).in_column(header.as_str()));
            let mut entry =
                BoundColumn { header: header.clone(), path: None, kind: None, suggestion: None, target: None };
            let (target, typed) = match binder.interpret(entity, header, prefixed) {
                _ if header.is_empty() => (Some(Target::Ignored), None),
                Ok(meaning) => meaning,
                Err(error) => {
                    error.problems().iter().cloned().for_each(&mut report);
                    (Some(Target::Ignored), None)
                }
            };
            let is_read = |target: &Target| match *target {
                Target::Field(id) => {
                    let field = &schema[entity].fields[id];
                    !(field.read_only || field.generated == Some(Generated::Computed))
                        || schema[entity].keys.iter().any(|key| key.fields.contains(&id))
                }
                _ => *target != Target::Ignored,
            };
            match (&target, options.by_hand.get(header)) {
                (None, Some(path)) => {
                    report(Problem::option("mapping", format!("{} has no field \"{path}\"", schema[entity].name)))
                }
                (None, None) => {
                    entry.suggestion =
                        (column < SUGGESTIONS).then(|| binder.paths.nearest(entity, header, &usual)).flatten();
                    let suggestion = names::did_you_mean(entry.suggestion.as_deref());
                    report(
                        Problem::new(Code::UnknownColumn)
                            .with("entity", &schema[entity].name)
                            .with("suggestion", suggestion),
                    );
                }
                _ => {}
            }
            if let Some(target) = target.filter(is_read) {
                let (path, field) =
                    (header_of(schema, entity, &target, |name, _| name), field_for(binder, entity, &target));
                if let Some(other) = filled_by.insert(path.clone(), header) {
                    report(Problem::new(Code::DuplicateColumn).with("other", other).with("field", &path));
                }
                if let Some(typed) = typed.as_ref().filter(|typed| !typed.suits(&field.kind)) {
                    report(Problem::because(
                        Code::InvalidHeader,
                        format!("it declares {}, but {path} holds {}", typed.type_name, field.kind),
                    ));
                }
                (entry.path, entry.kind, entry.target) =
                    (Some(path), Some(field.kind.to_string()), Some(target.clone()));
                let mut slot = Slot { column, reader: CellReader::new(field, typed, header, Some(table), options) };
                match target {
                    Target::Field(field) => {
                        columns.fields.push((field, header.clone()));
                        fields.push(slot);
                    }
                    Target::Pointer(relation, path) => {
                        let index =
                            columns.pointers.iter().position(|pointer| pointer.relation == relation).unwrap_or_else(
                                || {
                                    columns.pointers.push(Pointer { relation, columns: Vec::new() });
                                    pointers.push(Vec::new());
                                    pointers.len() - 1
                                },
                            );
                        slot.reader.member = Some(slot.reader.field.name.clone());
                        columns.pointers[index].columns.push((path, header.clone()));
                        pointers[index].push(slot);
                    }
                    Target::Delete => (columns.delete, delete) = (Some(header.clone()), Some(slot)),
                    _ => (columns.stamp, stamp) = (Some(header.clone()), Some(column)),
                }
            }
            bound.push(entry);
        }
        let mut binding = Self {
            columns: Arc::new(columns),
            bound,
            problems,
            frame,
            fields,
            pointers,
            delete,
            stamp,
            limits: options.limits,
        };
        binding.look_around_header(top, |cell| binder.binds(entity, cell));
        if prefixed || binding.stamp.is_some() {
            binding.frame.mark_as_export();
        }
        Ok(binding)
    }

    /// The number of the row that holds the header, or 0.
    pub fn header_row(&self) -> u32 {
        self.frame.header_row
    }

    /// Reports rows above the header that look like data or another table, and finds a row of units below it.
    fn look_around_header(&mut self, top: &[RawRow], binds: impl Fn(&str) -> bool) {
        let (above, below) = top.split_at(top.partition_point(|row| row.number <= self.frame.header_row));
        if let Some((header, titles)) = above.split_last() {
            let names = |row: &RawRow| row.cells.iter().filter(|cell| binds(cell)).collect::<HashSet<_>>().len();
            let least = (names(header) / 2 + 1).max(2);
            let heads_a_table = |rows: &&[RawRow]| {
                rows.iter().all(|row| row.filled >= least && !row.is_comment()) && names(&rows[0]) >= least
            };
            if let Some(rows) = titles.windows(2).find(heads_a_table) {
                let problem = Problem::new(Code::SecondHeader).with("other", rows[0].number);
                self.problems.push(problem.at(&self.columns.origin, header.number));
            }
            for row in titles
                .iter()
                .filter(|row| row.filled >= header.filled.max(2) && row.words < row.filled && !row.is_comment())
            {
                self.problems.in_row(Code::SkippedRow, &self.columns.origin, row.number, |problem| {
                    problem.with("kind", "a title above the header")
                });
            }
        }
        let Some(row) = below.first().filter(|_| !above.is_empty()) else { return };
        let cell = |slot: &Slot| row.cells.get(slot.column).map_or("", |cell| cell.trim());
        let is_unit = |slot: &Slot| {
            let is_bracketed = cell(slot).starts_with(['(', '[']) && cell(slot).ends_with([')', ']']);
            let is_short = cell(slot).chars().count() <= 12
                && !cell(slot).trim_end_matches(['2', '3', ')', ']']).contains(|letter: char| letter.is_ascii_digit());
            let has_sign = cell(slot).contains(|letter: char| !letter.is_ascii_digit() && !"()[]".contains(letter));
            cell(slot).is_empty() || (is_short && has_sign && (is_bracketed || !slot.reader.field.kind.is_text()))
        };
        let slots = || self.fields.iter().chain(self.pointers.iter().flatten());
        let has_unit = slots().any(|slot| slot.reader.field.kind.is_number() && !cell(slot).is_empty());
        let is_rule = |cell: &String| {
            (cell.contains("--") || cell.contains("==")) && cell.chars().all(|mark| "-=+:| ".contains(mark))
        };
        if row.cells.iter().all(|cell| cell.trim().is_empty() || is_rule(cell)) {
            self.frame.subheading = Some((row.number, "a line under the header"));
        } else if has_unit && slots().all(is_unit) && below.len() > 1 {
            self.frame.subheading = Some((row.number, "a row of units"));
        }
    }
}

/// The field as whose values a column's cells are read.
fn field_for(binder: &Binder<'_>, entity: EntityId, target: &Target) -> Field {
    match target {
        Target::Field(field) => binder.schema[entity].fields[*field].clone(),
        Target::Pointer(relation, path) => {
            // A value outside the rules simply finds no record.
            let mut field = field_at(binder.schema, entity, *relation, path).clone().rules(Rules::new());
            if let Relation::Many(_) = relation {
                field.kind = Type::list(field.kind);
                (field.parser, field.normaliser) = (None, None);
            }
            field
        }
        Target::Delete => Field::new("_DELETE", Type::Boolean),
        _ => Field::new("_STAMP", Type::Text),
    }
}
