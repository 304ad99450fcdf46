//! Typed rows on their way from a table to the planner.

use std::sync::Arc;

use crate::{Batch, EntityId, FieldId, Origin, Problems, Result};

/// One of an entity's references or links, by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// A reference to one record.
    One(usize),
    /// A link to many.
    Many(usize),
}

/// The way from a relation's target to one of its fields: through further references, then the field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    /// The references to follow, each by its position in the entity reached so far.
    pub references: Vec<usize>,
    /// The field of the last entity.
    pub field: FieldId,
}

/// The columns that together say what a relation points at.
#[derive(Clone, Debug)]
pub struct Pointer {
    /// The relation.
    pub relation: Relation,
    /// Each column's path and header.
    pub columns: Vec<(Path, String)>,
}

/// What the columns of a table mean. This is known before its rows are read.
#[derive(Clone, Debug)]
pub struct Columns {
    /// Where the rows come from.
    pub origin: Origin,
    /// The entity that they belong to.
    pub entity: EntityId,
    /// The fields that have a column, with its header, in the order of [`Rows::values`].
    pub fields: Vec<(FieldId, String)>,
    /// The relations that have columns, in the order of [`Rows::pointers`].
    pub pointers: Vec<Pointer>,
    /// The header of the `_DELETE` column.
    pub delete: Option<String>,
    /// The header of the `_STAMP` column.
    pub stamp: Option<String>,
    /// Whether null means exactly null, as in JSON, and not a blank cell.
    pub exact_nulls: bool,
}

/// What reading made of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowState {
    /// It describes a record.
    Keep,
    /// It asks for its record to be deleted.
    Delete,
    /// It has an error.
    Failed,
    /// It is the last, and was skipped as a total. A record with its key is not pruned.
    Total,
}

/// The typed rows of one table. Every list has one entry for each row.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    /// Each row's number, as a spreadsheet shows it.
    pub numbers: Vec<u32>,
    /// Each row's state.
    pub states: Vec<RowState>,
    /// The values for [`Columns::fields`].
    pub values: Batch,
    /// The values for each of [`Columns::pointers`].
    pub pointers: Vec<Batch>,
    /// The stamps, if there is such a column.
    pub stamps: Batch,
    /// What was wrong with the table and its cells.
    pub problems: Problems,
}

impl Rows {
    /// The number of rows, without a total.
    pub fn count(&self) -> usize {
        self.states.len() - usize::from(self.states.last() == Some(&RowState::Total))
    }
}

/// A table to plan. Its rows are read on demand, so that a store can be scanned meanwhile.
pub struct Input {
    /// What its columns mean.
    pub columns: Arc<Columns>,
    /// Roughly how many rows there are.
    pub estimate: usize,
    /// Roughly how many bytes they take.
    pub size: usize,
    /// Reads the rows.
    pub read: Box<dyn FnOnce() -> Result<Arc<Rows>> + Send>,
}
