//! JSON records as a table. Nested objects become dotted columns, and numbers keep their digits.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use indexmap::IndexMap;
use rowplan_model::{Code, Error, Limits, Problem, Result};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::grid::Placed;
use crate::{Format, Grid, Guide, Kind, Table};

/// Whether text that starts like this is meant as JSON, and is no header such as `[id],[name]`.
pub(crate) fn is_likely(start: &str) -> bool {
    let mut marks = start.chars().filter(|letter| !letter.is_whitespace());
    matches!((marks.next(), marks.next()), (Some('{'), Some('"' | '}')) | (Some('['), Some('{' | '[' | ']')))
}

/// With `is_lines`, a lone object is a record whatever it holds.
pub(crate) fn read(text: &str, is_lines: bool, limits: &Limits, guide: &dyn Guide) -> Result<(Format, Table)> {
    let mut records = Records { grid: Grid::default(), columns: IndexMap::new(), next: 0, number: 0, limits, guide };
    let format = if text.trim_start().starts_with('[') {
        records.add_all(text)?;
        Format::Json
    } else {
        let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Members>().peekable();
        let first = stream.next().transpose().map_err(invalid)?.unwrap_or(Members(Vec::new()));
        let is_alone = stream.peek().is_none() && !is_lines;
        match first.wrapped(guide).filter(|_| is_alone) {
            Some(list) => records.add_all(list?)?,
            None => {
                std::iter::once(Ok(first)).chain(stream).try_for_each(|record| records.add(record.map_err(invalid)?))?
            }
        }
        if is_alone { Format::Json } else { Format::Jsonl }
    };
    Ok((format, records.finish()))
}

fn invalid(reason: impl fmt::Display) -> Error {
    Problem::because(Code::InvalidJson, reason).into()
}

/// An object's members in order, their values not yet read.
struct Members<'a>(Vec<(Name<'a>, &'a RawValue)>);

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Members(Vec::with_capacity(16)))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a record, as an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

impl<'a> Members<'a> {
    fn known(&self, guide: &dyn Guide) -> usize {
        self.0.iter().filter(|(name, _)| guide.is_name(&name.0)).count()
    }

    /// The list of records in an object such as `{"count": 2, "people": [...]}`, unless the object is itself a record.
    fn wrapped(&self, guide: &dyn Guide) -> Option<Result<&'a str>> {
        let lists = |first: char| {
            let holds =
                move |value: &str| value.strip_prefix('[').is_some_and(|items| items.trim_start().starts_with(first));
            self.0.iter().filter(move |(name, value)| holds(value.get()) && !guide.is_name(&name.0)).collect::<Vec<_>>()
        };
        let known = self.known(guide);
        let is_record = known > 0;
        match (&lists('{')[..], &lists(']')[..]) {
            ([(_, list)], _) if !is_record => Some(Ok(list.get())),
            ([(name, list)], _) => {
                let mut items = serde_json::Deserializer::from_str(&list.get()[1..]);
                match Members::deserialize(&mut items).map_or(0, |first| first.known(guide)).cmp(&known) {
                    Ordering::Less => None,
                    Ordering::Greater => Some(Ok(list.get())),
                    Ordering::Equal => Some(Err(invalid(format!(
                        "the object may be one record, or wrap those in \"{}\"; put the records in a list of their own",
                        name.0
                    )))),
                }
            }
            ([], [(_, list)]) if !is_record => Some(Ok(list.get())),
            ([(first, _), (second, _), ..], _) if !is_record => {
                Some(Err(invalid(format!("both \"{}\" and \"{}\" hold records; keep one list", first.0, second.0))))
            }
            _ => None,
        }
    }
}

struct Column {
    /// The last record that had it.
    seen_in: u32,
    has_values: bool,
    is_whole: bool,
}

struct Records<'a> {
    grid: Grid,
    columns: IndexMap<String, Column>,
    /// The column that the next member is likely in, since records mostly list theirs in one order.
    next: usize,
    number: u32,
    limits: &'a Limits,
    guide: &'a dyn Guide,
}

impl Records<'_> {
    fn add_all(&mut self, list: &str) -> Result<()> {
        struct Each<'a, 'b>(&'a mut Records<'b>);
        impl<'de> Visitor<'de> for Each<'_, '_> {
            type Value = Result<()>;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a list of records")
            }

            fn visit_seq<A: serde::de::SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
                let mut outcome = Ok(());
                while let Some(record) = items.next_element()? {
                    outcome = outcome.and_then(|()| self.0.add(record));
                }
                Ok(outcome)
            }
        }
        let mut input = serde_json::Deserializer::from_str(list);
        input.deserialize_seq(Each(self)).map_err(invalid)??;
        input.end().map_err(invalid)
    }

    fn add(&mut self, record: Members<'_>) -> Result<()> {
        (self.number, self.next) = (self.number + 1, 0);
        self.add_members(record, "", 1)?;
        self.grid.end_row(self.number)
    }

    fn add_members(&mut self, members: Members<'_>, prefix: &str, depth: usize) -> Result<()> {
        for (Name(name), value) in members.0 {
            let path = if prefix.is_empty() { name } else { Cow::Owned(format!("{prefix}.{name}")) };
            let (column, text) = (self.column(&path)?, value.get());
            let kind = match text.as_bytes()[0] {
                b'"' => Kind::String,
                b't' | b'f' => Kind::Boolean,
                b'n' => Kind::Null,
                b'[' | b'{' => Kind::Json,
                _ => Kind::Number,
            };
            match kind {
                Kind::Json => {
                    Limits::check("levels of nesting in JSON", depth + nesting(text), self.limits.json_depth)?
                }
                _ => Limits::check("bytes in a cell", text.len(), self.limits.cell_bytes)?,
            }
            match kind {
                Kind::Json if text.starts_with('{') && !self.columns[column].is_whole => {
                    self.add_members(serde_json::from_str(text).map_err(invalid)?, &path, depth + 1)?;
                    continue;
                }
                Kind::String if !text.contains('\\') => self.grid.push(column, kind, &text[1..text.len() - 1]),
                Kind::String => self.grid.push(column, kind, &serde_json::from_str::<String>(text).map_err(invalid)?),
                Kind::Null => self.grid.push(column, kind, ""),
                _ => self.grid.push(column, kind, text),
            }
            self.columns[column].has_values |= kind != Kind::Null;
        }
        Ok(())
    }

    fn column(&mut self, path: &str) -> Result<usize> {
        let expected = self.columns.get_index(self.next).is_some_and(|(name, _)| name == path).then_some(self.next);
        let index = expected.or_else(|| self.columns.get_index_of(path)).unwrap_or_else(|| {
            let column = Column { seen_in: 0, has_values: false, is_whole: self.guide.is_whole(path) };
            self.columns.insert_full(path.to_owned(), column).0
        });
        Limits::check("columns", self.columns.len(), self.limits.columns.min(usize::from(u16::MAX)))?;
        if std::mem::replace(&mut self.columns[index].seen_in, self.number) == self.number {
            return Err(invalid(format!("record {} has \"{path}\" twice", self.number)));
        }
        self.next = index + 1;
        Ok(index)
    }

    /// Drops the columns that only ever held objects or null. A null there is a null in each column inside.
    fn finish(self) -> Table {
        let Self { mut grid, columns, .. } = self;
        let mut inside = vec![Vec::new(); columns.len()];
        for (index, name) in columns.keys().enumerate() {
            let outer = name.match_indices('.').filter_map(|(dot, _)| columns.get_index_of(&name[..dot]));
            outer.for_each(|outer| inside[outer].push(index));
        }
        let is_kept = |index: usize| columns[index].has_values || inside[index].is_empty();
        let kept: Vec<_> = (0..columns.len()).filter(|&index| is_kept(index)).collect();
        if kept.len() < columns.len() {
            let (mut cells, mut start) = (Vec::with_capacity(grid.cells.len()), 0);
            for (_, end) in &mut grid.rows {
                for cell in &grid.cells[std::mem::replace(&mut start, *end)..*end] {
                    let own = [usize::from(cell.column)];
                    let reached = if is_kept(own[0]) { &own[..] } else { &inside[own[0]] };
                    let positions = reached.iter().filter_map(|column| kept.binary_search(column).ok());
                    cells.extend(positions.map(|column| Placed { column: column as u16, ..*cell }));
                }
                *end = cells.len();
            }
            grid.cells = cells;
        }
        Table::records(kept.iter().filter_map(|&index| Some(columns.get_index(index)?.0.clone())).collect(), grid)
    }
}

/// How deep the arrays and objects of valid JSON go.
fn nesting(text: &str) -> usize {
    let (mut bytes, mut in_string, mut depth, mut deepest) = (text.bytes(), false, 0, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => (depth, deepest) = (depth + 1, deepest.max(depth + 1)),
            b']' | b'}' if !in_string => depth -= 1,
            _ => {}
        }
    }
    deepest
}
