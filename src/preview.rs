//! What an upload holds, before any store is asked.

use rowplan_formats::Detection;
use rowplan_mapping::{BoundColumn, Target};
use rowplan_model::{Origin, Packed, Problems, Result, RowState, Rows, Severity, Value};
use serde::Serialize;

use crate::Upload;
use crate::upload::Part;

/// How an upload was read.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Preview {
    /// The data rows of all its tables.
    pub total_rows: usize,
    /// The errors in its columns and cells.
    pub total_errors: u64,
    /// What each file is.
    pub files: Vec<FilePreview>,
    /// Each table that binds.
    pub tables: Vec<TablePreview>,
    /// The problems with its files, columns and cells.
    #[serde(serialize_with = "as_list")]
    pub problems: Problems,
}

fn as_list<S: serde::Serializer>(problems: &Problems, out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(problems.iter())
}

/// One file of a [`Preview`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FilePreview {
    /// Its name.
    pub name: String,
    /// Its format, encoding and dialect.
    #[serde(flatten)]
    pub detection: Detection,
}

/// One table of a [`Preview`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TablePreview {
    /// Its file and sheet.
    #[serde(flatten)]
    pub origin: Origin,
    /// The entity that it holds.
    pub entity: String,
    /// The number of its header row, or 0.
    pub header_row: u32,
    /// Its data rows.
    pub total_rows: usize,
    /// How each column binds.
    pub columns: Vec<BoundColumn>,
    /// The paths that a column could be mapped to.
    pub paths: Vec<String>,
    /// Its first rows.
    pub rows: Vec<RowPreview>,
}

/// One row of a [`TablePreview`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RowPreview {
    /// Its number.
    pub row: u32,
    /// Each column's value; for one that is ignored or cannot be read, the text of its cell.
    pub values: Vec<Value<'static>>,
    /// The positions of the columns that cannot be read.
    pub failed: Vec<usize>,
}

impl Upload {
    /// Reads every row, and shows the first `rows` of each table as typed values.
    ///
    /// # Errors
    /// If the work is cancelled.
    pub fn preview(&self, rows: usize) -> Result<Preview> {
        let (mut problems, mut tables) = (self.problems.clone(), Vec::new());
        let fences = self.import.guard(Vec::new()).fences(&self.schema)?;
        for part in &self.parts {
            let (read, id) = (part.rows(&self.import.plan.progress)?, part.binding.columns.entity);
            let is_open = |path: &String| {
                self.schema[id]
                    .field_id(path)
                    .is_none_or(|field| !fences[id].hidden[field] && !fences[id].supplies(field))
            };
            problems.merge(read.problems.clone());
            tables.push(TablePreview {
                origin: part.table.origin.clone(),
                entity: self.schema[id].name.clone(),
                header_row: part.binding.header_row(),
                total_rows: read.count(),
                columns: part.binding.bound.clone(),
                paths: rowplan_mapping::Paths::new(&self.schema, &self.import.map)
                    .usual(id)
                    .into_iter()
                    .filter(is_open)
                    .chain(["_DELETE".into()])
                    .collect(),
                rows: first_rows(part, &read, rows),
            });
        }
        problems.sort();
        let files = self.files.iter().cloned().map(|(name, detection)| FilePreview { name, detection }).collect();
        Ok(Preview {
            total_rows: tables.iter().map(|table| table.total_rows).sum(),
            total_errors: problems.count(Severity::Error),
            files,
            tables,
            problems,
        })
    }
}

fn first_rows(part: &Part, rows: &Rows, count: usize) -> Vec<RowPreview> {
    let (mut reader, mut previews) = (part.table.rows(), Vec::new());
    while let Some(cells) = reader.advance().filter(|_| previews.len() < count.min(rows.count())) {
        let (index, mut preview) =
            (previews.len(), RowPreview { row: cells.number, values: Vec::new(), failed: Vec::new() });
        if cells.number != rows.numbers[index] {
            continue;
        }
        for (column, bound) in part.binding.bound.iter().enumerate() {
            let packed = part.value(rows, index, column);
            preview.failed.extend(packed.is_some_and(Packed::is_unreadable).then_some(column));
            preview.values.push(match packed.filter(|packed| !packed.is_unreadable()) {
                Some(packed) => packed.value().into_owned(),
                None if bound.target == Some(Target::Delete) && rows.states[index] != RowState::Failed => {
                    (rows.states[index] == RowState::Delete).into()
                }
                None => cells.cell(column).text.to_owned().into(),
            });
        }
        previews.push(preview);
    }
    previews
}
