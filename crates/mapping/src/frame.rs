//! Which rows of a table are data, and how wide they must be.

use std::collections::HashSet;

use rowplan_formats::{Cells, Fault, Kind, RawRow, Table};
use rowplan_model::names::loose;
use rowplan_model::{Code, Origin, Problem, Problems};

use crate::total::{self, Total};
use crate::{Header, MapOptions};

/// The header of a table, and the shape of the rows below it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Frame {
    /// Each column's header, trimmed.
    pub headers: Vec<String>,
    /// The number of the last row that is not data.
    pub header_row: u32,
    /// The header row's own cells, by which a repeat of it is known.
    repeated: Vec<String>,
    /// The `initial` of each of those cells, which spares most rows a closer look.
    initials: [u64; 32],
    /// In delimited text, the fewest and the most cells of a row.
    widths: Option<(usize, usize)>,
    has_comments: bool,
    short_rows: bool,
    /// The number of a row under the header that is not data, and what it is.
    pub subheading: Option<(u32, &'static str)>,
    total: Option<Total>,
    is_records: bool,
}

/// What a row below the header is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Data,
    Skipped,
    Total,
    Broken,
}

impl Frame {
    /// The frame of a table whose names are not in a row of its own: JSON, or a file whose header is given.
    pub fn without_search(table: &Table, top: &[RawRow], options: &MapOptions) -> Option<Self> {
        let (Header::Given(given) | Header::Replaced(given)) = &options.header else {
            return table.names().map(|names| Self::new(table, names.to_vec(), None, &[], options));
        };
        let mut headers: Vec<_> = given.iter().map(|header| header.trim().to_owned()).collect();
        headers.resize(
            headers.len().max(table.names().map_or(top.first().map_or(0, |row| row.cells.len()), <[_]>::len)),
            String::new(),
        );
        let names = |(cell, header): (&String, &String)| {
            let (cell, mut parts) = (loose(cell), header.split("__"));
            cell == loose(header) || parts.any(|part| loose(part) == cell)
        };
        let is_header =
            |row: &&RawRow| matches!(options.header, Header::Replaced(_)) || row.cells.iter().zip(given).all(names);
        let header = top.first().filter(|_| table.names().is_none()).filter(is_header).map(|_| 0);
        Some(Self::new(table, headers, header, top, options))
    }

    /// The frame of a table whose header is `top[position]`, if it has one.
    pub fn new(
        table: &Table,
        headers: Vec<String>,
        position: Option<usize>,
        top: &[RawRow],
        options: &MapOptions,
    ) -> Self {
        let headers: Vec<_> = headers.iter().map(|header| header.trim().to_owned()).collect();
        let (above, below) = top.split_at(position.map_or(0, |position| position + 1));
        let header_row = above.last().map_or(below.first().map_or(0, |row| row.number - 1), |row| row.number);
        let named = headers.iter().rposition(|header| !header.is_empty()).map_or(0, |last| last + 1);
        // One extra blank cell can be a sign of shifted cells, so only a separator at the end of every row is let pass.
        let usual = below.first().map_or(0, |row| row.cells.len());
        let is_padded = |row: &RawRow| {
            row.cells.len() == usual && row.cells.iter().skip(headers.len()).all(|cell| cell.trim().is_empty())
        };
        let most =
            if below.len() > 1 && below.iter().all(is_padded) { usual.max(headers.len()) } else { headers.len() };
        let repeated = above.last().filter(|row| row.filled > 1).map(|row| row.cells.clone()).unwrap_or_default();
        let mut initials = [0; 32];
        // Files that were joined end to end keep their byte-order marks.
        let starts = repeated.first().into_iter().flat_map(|first| [first.clone(), format!("\u{FEFF}{first}")]);
        for (letter, length) in
            repeated.iter().filter(|cell| !cell.is_empty()).cloned().chain(starts).map(|cell| initial(cell.as_bytes()))
        {
            initials[letter] |= length;
        }
        Self {
            header_row,
            repeated,
            widths: table.dialect().map(|_| (named, most)),
            has_comments: above.iter().any(RawRow::is_comment),
            short_rows: options.short_rows,
            subheading: None,
            initials,
            total: total::find(table, header_row),
            is_records: table.names().is_some(),
            headers,
        }
    }

    /// Under an export's headers, a full row is a record although it is called Total.
    pub fn mark_as_export(&mut self) {
        self.total = self.total.filter(|total| !total.is_full);
    }

    /// How many of a row's cells count. Those after them are absent.
    #[inline]
    pub fn present(&self, row: &Cells<'_>) -> usize {
        if self.widths.is_some() { row.width() } else { usize::MAX }
    }

    #[inline(always)]
    pub fn judge(&self, row: &Cells<'_>, origin: &Origin, problems: &mut Problems) -> Verdict {
        let (letter, length) = initial(row.raw(0).0.bytes());
        let is_plain = self.initials[letter] & length == 0
            && self.widths.is_none_or(|(least, _)| (least..=self.headers.len()).contains(&row.width()))
            && row.number > self.subheading.map_or(self.header_row, |own| own.0)
            && row.fault.is_none()
            && self.total.is_none_or(|total| total.row != row.number)
            && !row.is_blank();
        if is_plain { Verdict::Data } else { self.judge_closely(row, origin, problems) }
    }

    #[inline(never)]
    fn judge_closely(&self, row: &Cells<'_>, origin: &Origin, problems: &mut Problems) -> Verdict {
        let (number, first) = (row.number, row.cell(0).text);
        let has_members = self.is_records && row.iter().any(|cell| cell.kind != Kind::Absent);
        if number <= self.header_row || (row.is_blank() && !has_members) {
            return Verdict::Skipped;
        }
        let is_comment = first.starts_with("# ") || (self.has_comments && (first.starts_with('#') || first == "```"));
        let is_repeat = !self.repeated.is_empty()
            && row.width() == self.repeated.len()
            && row.iter().zip(&self.repeated).all(|(cell, name)| is_name(cell.text, name));
        let total = self.total.filter(|total| total.row == number);
        let skipped = [
            (is_comment && self.widths.is_some_and(|(least, _)| row.width() < least), "a comment"),
            (is_repeat, "a repeat of the header"),
            self.subheading.map_or((false, ""), |(row, kind)| (row == number, kind)),
            (total.is_some_and(|total| total.adds_up), "a total"),
        ];
        if let Some((_, kind)) = skipped.into_iter().find(|(holds, _)| *holds) {
            problems.in_row(Code::SkippedRow, origin, number, |problem| problem.with("kind", kind));
            return if total.is_some_and(|total| total.adds_up) { Verdict::Total } else { Verdict::Skipped };
        }
        if self.is_header(row) {
            // The columns of the rows after it are in doubt, so skipping this one would not be safe.
            problems.push(Problem::new(Code::SecondHeader).with("other", self.header_row).at(origin, number));
            return Verdict::Broken;
        }
        if total.is_some() {
            problems.in_row(Code::DoubtfulTotal, origin, number, |problem| problem);
        }
        match (row.fault, self.widths) {
            (Some(Fault::Stray), _) => problems.in_row(Code::StrayQuote, origin, number, |problem| problem),
            // It is unclear where the rows after it begin, so skipping this one would not be safe.
            (Some(Fault::StrayAcrossLines), _) => problems.push(Problem::new(Code::StrayQuote).at(origin, number)),
            (Some(Fault::Unclosed), _) => problems.push(Problem::new(Code::UnclosedQuote).at(origin, number)),
            (None, Some((least, most)))
                if (row.width() < least && !self.short_rows)
                    || row.width() > most
                    || row.filled().any(|column| column >= self.headers.len()) =>
            {
                problems.in_row(Code::WrongWidth, origin, number, |problem| {
                    problem.with("found", row.width()).with("expected", least)
                });
            }
            _ => return Verdict::Data,
        }
        Verdict::Broken
    }

    /// Whether a row holds most of the header's names.
    fn is_header(&self, row: &Cells<'_>) -> bool {
        let names = self.repeated.iter().filter(|name| !name.trim().is_empty());
        if !names.clone().any(|name| is_name(row.cell(0).text, name)) {
            return false;
        }
        let cells: HashSet<_> = row.iter().map(|cell| cell.text.to_ascii_lowercase()).collect();
        let held: HashSet<_> = names.clone().map(|name| name.to_ascii_lowercase()).collect();
        cells.intersection(&held).count() > (names.count() / 2).max(1)
    }
}

fn is_name(cell: &str, name: &str) -> bool {
    cell.trim_start_matches('\u{FEFF}').eq_ignore_ascii_case(name)
}

/// A cell's first letter in any case, and a bit for its length.
#[inline(always)]
fn initial(cell: &[u8]) -> (usize, u64) {
    (cell.first().map_or(0, |byte| usize::from(byte % 32)), 1 << (cell.len() % 64))
}
