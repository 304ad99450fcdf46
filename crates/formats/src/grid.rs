use std::fmt::{Display, Write};

use rowplan_dialect::Span;
use rowplan_model::{Limits, Result, Value};

use crate::Kind;

/// Cells that are not in delimited text. Only those that hold something take space, however far apart they are.
#[derive(Clone, Debug, Default)]
pub struct Grid {
    pub(crate) text: String,
    pub(crate) cells: Vec<Placed>,
    /// Each row's number, and the end of its cells.
    pub(crate) rows: Vec<(u32, usize)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Placed {
    pub span: Span,
    pub column: u16,
    pub kind: Kind,
}

impl Grid {
    /// Adds a cell to the open row.
    #[inline]
    pub fn push(&mut self, column: usize, kind: Kind, text: &str) {
        let start = self.text.len();
        self.text.push_str(text);
        self.place(column, kind, start);
    }

    pub(crate) fn push_display(&mut self, column: usize, kind: Kind, text: impl Display) {
        let start = self.text.len();
        let _ = write!(self.text, "{text}");
        self.place(column, kind, start);
    }

    /// Adds a program's value to the open row.
    pub fn push_value(&mut self, column: usize, value: &Value<'_>) {
        let kind = match value {
            Value::Text(text) => return self.push(column, Kind::String, text),
            Value::Null => Kind::Null,
            Value::Boolean(_) => Kind::Boolean,
            Value::Integer(_) | Value::Float(_) | Value::Decimal(_) => Kind::Number,
            Value::Date(_) | Value::Time(_) | Value::DateTime(_) | Value::Timestamp(_) => Kind::Moment,
            Value::Json(_) | Value::List(_) => Kind::Json,
            _ => Kind::String,
        };
        self.push_display(column, kind, value);
    }

    #[inline]
    fn place(&mut self, column: usize, kind: Kind, start: usize) {
        let span = Span { start: start as u32, end: self.text.len() as u32 };
        self.cells.push(Placed { span, column: column as u16, kind });
    }

    /// Finishes the open row, which has this number.
    ///
    /// # Errors
    /// If the grid has grown past 4 GiB of text.
    pub fn end_row(&mut self, number: u32) -> Result<()> {
        self.rows.push((number, self.cells.len()));
        Limits::check("bytes of text in a table", self.text.len(), u32::MAX as usize)
    }

    pub(crate) fn row(&self, index: usize) -> Option<(u32, &[Placed])> {
        let &(number, end) = self.rows.get(index)?;
        Some((number, &self.cells[index.checked_sub(1).map_or(0, |previous| self.rows[previous].1)..end]))
    }
}
