//! One sheet's cells as a grid.

use std::collections::BTreeMap;

use calamine::{DataRef, Dimensions};
use jiff::SignedDuration;
use jiff::civil::{DateTime, Time};
use rowplan_model::{Decimal, Limits, Result, Value, iso};

use super::WHAT;
use super::display::{Display, fill};
use crate::grid::Placed;
use crate::{Grid, Kind, serial_date};

pub(super) struct SheetBuilder<'a> {
    pub from_1904: bool,
    grid: Grid,
    /// The number of the open row; 0 before the first.
    row: u32,
    in_order: bool,
    /// The bytes that the workbook may still inflate to. A shared string counts each time that it is used.
    budget: &'a mut usize,
    limits: &'a Limits,
}

impl<'a> SheetBuilder<'a> {
    pub fn new(budget: &'a mut usize, limits: &'a Limits) -> Self {
        Self { from_1904: false, grid: Grid::default(), row: 0, in_order: true, budget, limits }
    }

    pub fn add(&mut self, (row, column): (u32, u32), value: &DataRef<'_>, display: Option<&Display>) -> Result<()> {
        if matches!(value, DataRef::Empty | DataRef::SharedString("")) {
            return Ok(());
        }
        let (number, column, start) = (row.saturating_add(1), column as usize, self.grid.text.len());
        Limits::check("columns", column + 1, self.limits.columns.min(usize::from(u16::MAX)))?;
        if number != self.row {
            self.in_order &= number > self.row;
            self.end_row()?;
            self.row = number;
        }
        let grid = &mut self.grid;
        match value {
            DataRef::SharedString(text) => grid.push(column, Kind::Text, text),
            DataRef::String(text) => grid.push(column, Kind::Text, text),
            DataRef::Int(number) => push_number(grid, column, *number as f64, display),
            DataRef::Float(number) => push_number(grid, column, *number, display),
            DataRef::Bool(value) => grid.push(column, Kind::Boolean, if *value { "true" } else { "false" }),
            DataRef::Error(error) => grid.push_display(column, Kind::Error, error),
            DataRef::DateTime(days) if days.is_duration() || (0.0..1.0).contains(&days.as_f64()) => {
                push_duration(grid, column, SignedDuration::from_millis((days.as_f64() * 86_400_000.0).round() as i64));
            }
            DataRef::DateTime(days) => match serial_date(days.as_f64(), self.from_1904) {
                Some(moment) => push_moment(grid, column, moment),
                None if (60.0..61.0).contains(&days.as_f64()) => grid.push(column, Kind::Text, "1900-02-29"),
                None => grid.push(column, Kind::Error, "########"),
            },
            DataRef::DateTimeIso(text) => match iso::date_time(text.as_bytes()) {
                Some((moment, None)) => push_moment(grid, column, moment),
                _ => grid.push(column, Kind::Moment, text),
            },
            DataRef::DurationIso(text) => match text.parse() {
                Ok(duration) => push_duration(grid, column, duration),
                Err(_) => grid.push(column, Kind::Text, text),
            },
            DataRef::Empty => {}
        }
        Limits::check("bytes in a cell", self.grid.text.len() - start, self.limits.cell_bytes)?;
        self.spend(self.grid.text.len() - start)
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        let exceeded = || Limits::exceeded(WHAT, self.limits.inflated_bytes);
        *self.budget = self.budget.checked_sub(bytes.saturating_add(size_of::<Placed>())).ok_or_else(exceeded)?;
        Ok(())
    }

    fn end_row(&mut self) -> Result<()> {
        if self.row > 0 { self.grid.end_row(self.row) } else { Ok(()) }
    }

    /// Puts the rows in order, and gives each merged cell's value to all that it covers in rows that hold something.
    pub fn finish(mut self, merges: &[Dimensions]) -> Result<Grid> {
        self.end_row()?;
        if self.in_order && merges.is_empty() {
            return Ok(self.grid);
        }
        let mut rows = BTreeMap::<u32, Vec<Placed>>::new();
        for (number, cells) in (0..).map_while(|index| self.grid.row(index)) {
            rows.entry(number.saturating_sub(1)).or_default().extend(cells);
        }
        let widest = self.grid.cells.iter().map(|cell| u32::from(cell.column)).max().unwrap_or(0);
        for &Dimensions { start: (top, left), end: (bottom, right) } in
            merges.iter().filter(|merge| merge.start.0 <= merge.end.0)
        {
            let Some(&source) =
                rows.get(&top).and_then(|cells| cells.iter().find(|cell| u32::from(cell.column) == left))
            else {
                continue;
            };
            for (_, cells) in rows.range_mut(top..=bottom) {
                let columns = left..=right.min(widest);
                self.spend(
                    columns.clone().count() * (size_of::<Placed>() + (source.span.end - source.span.start) as usize),
                )?;
                // A later cell in a column takes the place of an earlier one.
                cells.extend(columns.map(|column| Placed { column: column as u16, ..source }));
            }
        }
        let mut grid = Grid { text: self.grid.text, ..Grid::default() };
        for (row, mut cells) in rows {
            cells.reverse();
            cells.sort_by_key(|cell| cell.column);
            cells.dedup_by_key(|cell| cell.column);
            grid.cells.extend(cells);
            grid.end_row(row + 1)?;
        }
        Ok(grid)
    }
}

fn push_number(grid: &mut Grid, column: usize, number: f64, display: Option<&Display>) {
    let whole = Some(number as i64).filter(|&whole| whole as f64 == number && number.abs() < 1e15);
    match (whole, display) {
        (_, Some(Display::Percent)) if let Some(number) = Decimal::parse(&format!("{number}e2")) => {
            grid.push_display(column, Kind::Percent, format_args!("{number}%"))
        }
        (Some(whole @ 0..), Some(Display::Digits(pattern))) => grid.push(
            column,
            if pattern.bytes().all(|place| place == b'0') { Kind::Float } else { Kind::Text },
            &fill(pattern, whole as u64),
        ),
        (Some(whole), _) => grid.push(column, Kind::Float, itoa::Buffer::new().format(whole)),
        (None, _) => grid.push_display(column, Kind::Float, Value::Float(number)),
    }
}

fn push_moment(grid: &mut Grid, column: usize, moment: DateTime) {
    match moment.time() {
        Time::MIN if let Some(text) = iso::date_text(moment.date()) => {
            grid.push(column, Kind::Moment, &String::from_utf8_lossy(&text))
        }
        Time::MIN => grid.push_display(column, Kind::Moment, moment.date()),
        _ if moment.subsec_nanosecond() % 1_000_000 == 0 && moment.millisecond() != 0 => {
            grid.push_display(column, Kind::Moment, format_args!("{moment:.3}"))
        }
        _ => grid.push_display(column, Kind::Moment, moment),
    }
}

/// A length of time under a day is also a time on the clock.
fn push_duration(grid: &mut Grid, column: usize, duration: SignedDuration) {
    match Time::MIN.checked_add(duration) {
        Ok(time) => grid.push_display(column, Kind::Moment, time),
        Err(_) => {
            let (sign, seconds) = (if duration.is_negative() { "-" } else { "" }, duration.as_secs().unsigned_abs());
            grid.push_display(
                column,
                Kind::Text,
                format_args!("{sign}{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60),
            );
        }
    }
}
