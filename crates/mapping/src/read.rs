//! Reads a bound table's rows as values.

use std::collections::BTreeSet;

use rowplan_formats::{Cells, Table};
use rowplan_model::{Batch, Code, Limits, Packed, Problem, Problems, Progress, Result, RowState, Rows, Stage, Value};

use crate::Binding;
use crate::binding::Slot;
use crate::frame::Verdict;
use crate::value::{Flaw, describe};

/// The conventions of these first rows are assumed for the rest, which spares nearly every file a second reading.
const WARM_UP: usize = 256;

impl Binding {
    /// Reads every row. A cell that cannot be read fails its row, and is among the rows' problems.
    ///
    /// # Errors
    /// If the work is cancelled or a row has more columns than the limit.
    pub fn read(&self, table: &Table, progress: &Progress) -> Result<Rows> {
        let mut own = self.clone();
        progress.start(Stage::Reading, table.estimate())?;
        let mut rows = own.read_once(table, WARM_UP, progress)?;
        let is_whole = rows.numbers.len() < WARM_UP;
        if own.settle() || !is_whole {
            rows = own.read_once(table, usize::MAX, progress)?;
        }
        if !is_whole && own.settle() {
            drop(rows);
            rows = own.read_once(table, usize::MAX, progress)?;
        }
        Ok(rows)
    }

    fn settle(&mut self) -> bool {
        self.fields
            .iter_mut()
            .chain(self.pointers.iter_mut().flatten())
            .fold(false, |again, slot| again | slot.reader.settle())
    }

    fn read_once(&mut self, table: &Table, most: usize, progress: &Progress) -> Result<Rows> {
        let (count, size) =
            if most == usize::MAX { (table.estimate() + table.estimate() / 16, table.size() + 64) } else { (0, 0) };
        let mut rows = Rows {
            numbers: Vec::with_capacity(count),
            states: Vec::with_capacity(count),
            values: Batch::with_capacity(count, size),
            pointers: vec![Batch::new(); self.pointers.len()],
            stamps: Batch::new(),
            problems: self.problems.clone(),
        };
        let origin = self.columns.origin.clone();
        let has_gaps = self.frame.headers.iter().any(String::is_empty);
        let (mut reader, mut unnamed, mut flag) = (table.rows(), BTreeSet::new(), Batch::new());
        while let Some(row) = reader.advance().filter(|_| rows.numbers.len() < most) {
            let verdict = self.frame.judge(&row, &origin, &mut rows.problems);
            if verdict == Verdict::Skipped {
                continue;
            }
            if has_gaps || row.width() > self.frame.headers.len() {
                Limits::check("columns", row.width(), self.limits.columns)?;
                let is_named =
                    |column: &usize| self.frame.headers.get(*column).is_some_and(|header| !header.is_empty());
                if verdict == Verdict::Data {
                    unnamed.extend(row.filled().filter(|column| !is_named(column)));
                    if !row.filled().any(|column| is_named(&column)) {
                        continue;
                    }
                }
            }
            let state = self.read_row(&row, verdict, &mut rows, &mut flag);
            rows.states.push(state);
            rows.numbers.push(row.number);
            if rows.numbers.len().is_multiple_of(8192) {
                let errors = rows.problems.failed_rows().len() as u64;
                progress
                    .update(|counters| (counters.processed, counters.errors) = (rows.numbers.len() as u64, errors))?;
            }
        }
        for column in unnamed {
            rows.problems.push(Problem::new(Code::UnnamedColumn).with("position", column + 1).at(&origin, None));
        }
        Ok(rows)
    }

    #[inline]
    fn read_row(&mut self, row: &Cells<'_>, verdict: Verdict, rows: &mut Rows, flag: &mut Batch) -> RowState {
        let (present, mut flaws) = ((verdict != Verdict::Broken).then(|| self.frame.present(row)), Vec::new());
        read_slots(&mut self.fields, row, present, &mut rows.values, &mut flaws);
        for (slots, out) in self.pointers.iter_mut().zip(&mut rows.pointers) {
            read_slots(slots, row, present, out, &mut flaws);
        }
        let mut deletes = false;
        if let Some(slot) = &mut self.delete {
            flag.truncate(0);
            read_slots(std::slice::from_mut(slot), row, present, flag, &mut flaws);
            deletes = flag.row(0).get(0).value() == Value::Boolean(true);
        }
        if let Some(column) = self.stamp {
            rows.stamps.push_text(row.cell(column).text.trim().as_bytes());
            rows.stamps.end_row();
        }
        match verdict {
            Verdict::Broken => RowState::Failed,
            Verdict::Total => RowState::Total,
            _ if flaws.is_empty() && deletes => RowState::Delete,
            _ if flaws.is_empty() => RowState::Keep,
            _ => self.report(row, flaws, &mut rows.problems),
        }
    }

    #[inline(never)]
    fn report(&self, row: &Cells<'_>, flaws: Vec<(usize, Flaw)>, problems: &mut Problems) -> RowState {
        for (column, flaw) in flaws {
            let header = self.frame.headers[column].as_str();
            problems.in_row(flaw.0, &self.columns.origin, row.number, |problem| {
                describe(problem, *flaw, row.cell(column).text.trim()).in_column(header)
            });
        }
        RowState::Failed
    }
}

/// Adds a row of the slots' values. `present` is how many cells count, unless the row is broken.
fn read_slots(
    slots: &mut [Slot],
    row: &Cells<'_>,
    present: Option<usize>,
    out: &mut Batch,
    flaws: &mut Vec<(usize, Flaw)>,
) {
    let Some(present) = present else { return out.push_values(slots.iter().map(|_| Packed::UNREADABLE)) };
    let row = *row;
    for slot in slots {
        if slot.column >= present {
            out.push_packed(Packed::ABSENT);
        } else if let Err(flaw) = slot.reader.read(row.raw(slot.column), || row.cell(slot.column), out) {
            out.push_packed(Packed::UNREADABLE);
            flaws.push((slot.column, flaw));
        }
    }
    out.end_row();
}
