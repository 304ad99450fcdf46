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

/// The position of the likeliest header: the first row that is about as full as the rows below it, and is no comment.
pub fn likely_header(rows: &[RawRow]) -> usize {
    let mut fills: Vec<_> = rows.iter().filter(|row| !row.is_comment()).map(|row| row.filled).collect();
    fills.sort_unstable();
    let usual = fills.get(fills.len() * 3 / 4).copied().unwrap_or(0);
    let is_header = |(index, row): &(usize, &RawRow)| {
        let Some(next) = rows.get(index + 1) else { return true };
        // A title, or a row of group names, has fewer names than the row of words below it, or repeats merged ones.
        let is_over_header = next.words == next.filled && row.names() * 3 <= next.names() * 2;
        // A header with gaps is followed at once by values, where a title is not.
        let has_gaps = row.filled > 1
            && row.words == row.filled
            && next.filled >= usual
            && next.words < next.filled
            && row.cells.len() >= next.cells.len();
        let is_comment = row.is_comment() && (row.cells.len() != next.cells.len() || row.filled < usual);
        let is_narrow = row.filled * 2 <= usual && usual > 1 && (row.filled <= 2 || row.cells.len() < next.cells.len());
        !is_over_header && !is_comment && (!is_narrow || has_gaps)
    };
    rows.iter().enumerate().find(is_header).map_or(0, |(index, _)| index)
}
