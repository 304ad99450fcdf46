//! The rows at the top of a table, and which of them is likely its header when no schema says.

use rowplan_dialect::Dialect;
use rowplan_model::{Limits, Result};

use crate::{Kind, Table};

/// A header is looked for among this many rows that are neither blank nor comments.
const SEARCHED: usize = 50;

/// A row near the top of a table.
#[derive(Clone, Debug)]
pub struct RawRow {
    /// Its number.
    pub number: u32,
    /// Its cells, as found.
    pub cells: Vec<String>,
    /// How many of them are not blank.
    pub filled: usize,
    /// How many of them are words, and not numbers or dates.
    pub words: usize,
}

impl RawRow {
    /// Its filled cells, with a merged one counted once.
    fn names(&self) -> usize {
        self.cells.chunk_by(|a, b| a == b).filter(|run| !run[0].trim().is_empty()).count()
    }

    /// Whether it starts as a comment does.
    pub fn is_comment(&self) -> bool {
        self.cells
            .first()
            .is_some_and(|cell| ["#", "//", "```"].iter().any(|start| cell.trim_start().starts_with(start)))
    }
}

/// The first rows that are not blank, without a `sep=` line.
///
/// # Errors
/// If one has more columns than the limit.
pub fn top_rows(table: &Table, limits: &Limits) -> Result<Vec<RawRow>> {
    let (mut reader, mut rows, mut comments) = (table.rows(), Vec::new(), 0);
    while let Some(row) = reader.advance().filter(|_| rows.len() - comments < SEARCHED && comments < 1000) {
        Limits::check("columns", row.width(), limits.columns)?;
        let declares = || {
            row.width() <= 2
                && Dialect::declared(&format!("{},", row.cell(0).text.trim_end_matches([',', ';', '|', '\t'])))
                    .is_some()
        };
        if row.is_blank() || (row.number == 1 && table.dialect().is_some() && declares()) {
            continue;
        }
        let is_word = |&column: &usize| {
            row.cell(column).kind == Kind::Text && row.cell(column).text.contains(char::is_alphabetic)
        };
        let cells = row.iter().map(|cell| cell.text.to_owned()).collect();
        rows.push(RawRow {
            number: row.number,
            cells,
            filled: row.filled().count(),
            words: row.filled().filter(is_word).count(),
        });
        comments += usize::from(rows[rows.len() - 1].is_comment());
    }
    Ok(rows)
}

/// The position of the likeliest header: the first row that nothing shows to be a comment, a title or group names.
pub fn likely_header(rows: &[RawRow]) -> usize {
    let is_header = |&index: &usize| {
        let (row, below) = (&rows[index], &rows[index + 1..]);
        let Some(next) = below.first() else { return true };
        let mut fills: Vec<_> = below.iter().filter(|row| !row.is_comment()).map(|row| row.filled).collect();
        fills.sort_unstable();
        let usual = fills.get(fills.len().saturating_sub(1) / 2).copied().unwrap_or(0);
        let has_values = |row: &RawRow| row.words < row.filled;
        let is_comment = row.is_comment() && (row.cells.len() != next.cells.len() || row.filled < usual);
        // Group names stand over a row of more names, which stands over values.
        let is_over_header = row.names() * 3 <= next.names() * 2
            && !has_values(next)
            && next.filled >= usual
            && below.iter().any(has_values);
        let is_narrow = row.filled * 2 <= usual && (row.filled <= 2 || row.cells.len() < next.cells.len());
        // A header with gaps is followed at once by values, and is not one cell at the left as a title is.
        let is_lone = row.filled == 1 && !row.cells[0].trim().is_empty();
        let has_gaps = !is_lone
            && !has_values(row)
            && has_values(next)
            && next.filled >= usual
            && row.cells.len() >= next.cells.len();
        // A bank's export starts with a few short rows, which a blank one parts from the table.
        let short = rows[index..].iter().take_while(|row| row.cells.len() < usual).count();
        let is_preamble = short > 0
            && rows
                .get(index + short)
                .is_some_and(|full| !has_values(full) && full.number > rows[index + short - 1].number + 1);
        !is_comment && !is_preamble && !is_over_header && (!is_narrow || has_gaps)
    };
    (0..rows.len()).find(is_header).unwrap_or(0)
}
