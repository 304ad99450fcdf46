//! Reading the cells of one column as values.

mod convention;
mod list;
mod moment;
pub(crate) mod number;
mod scalar;
mod temporal;

use jiff::tz::TimeZone;
pub use list::list_cell;
use rowplan_formats::{Cell, Kind, Table, unguard};
use rowplan_model::{Batch, Breach, Code, Decimal, Field, Packed, Padded, Problem, Result, Type, Value, iso};

use crate::typed::Typed;
use crate::{Blank, MapOptions};
use convention::Convention;

/// What is wrong with a cell.
pub(crate) type Flaw = Box<Breach>;

fn flaw<const N: usize>(code: Code, arguments: [(&'static str, &dyn std::fmt::Display); N]) -> Flaw {
    Box::new((code, arguments.into_iter().map(|(name, argument)| (name, argument.to_string())).collect()))
}

/// The problem that a flaw in this cell is.
pub(crate) fn describe(problem: Problem, flaw: Breach, cell: &str) -> Problem {
    flaw.1.into_iter().fold(problem.with("value", cell), |problem, (name, argument)| problem.with(name, argument))
}

/// What a field's cells mostly are, where such a cell can be packed as it stands.
#[derive(Clone, Copy, Debug)]
enum Usual {
    Text { most_bytes: usize },
    Integer { least: i64, most: i64 },
    Decimal { most_whole: usize, most_fraction: usize, most_bytes: usize },
    Boolean,
    Date,
    Nothing,
}

impl Usual {
    fn of(field: &Field, cell_bytes: usize) -> Self {
        let rules = &field.rules;
        let has_bounds =
            rules.min.is_some() || rules.max.is_some() || rules.min_length.is_some() || rules.pattern.is_some();
        let most = |limit: Option<u32>| limit.map_or(1000, |limit| limit as usize);
        match field.kind {
            _ if field.parser.is_some() || field.normaliser.is_some() => Self::Nothing,
            Type::Integer => {
                let bound = |bound: &Option<Value<'_>>| bound.as_ref().and_then(Value::as_integer);
                Self::Integer {
                    least: bound(&rules.min).unwrap_or(i64::MIN),
                    most: bound(&rules.max).unwrap_or(i64::MAX),
                }
            }
            _ if has_bounds => Self::Nothing,
            Type::Text => Self::Text { most_bytes: rules.max_length.unwrap_or(usize::MAX).min(cell_bytes) },
            Type::Decimal => Self::Decimal {
                most_whole: most(rules.precision.map(|all| all.saturating_sub(rules.scale.unwrap_or(0)))),
                most_fraction: most(rules.scale),
                most_bytes: most(rules.significant_digits).min(15),
            },
            Type::Boolean => Self::Boolean,
            Type::Date => Self::Date,
            _ => Self::Nothing,
        }
    }
}

/// Reads the cells of one column.
#[derive(Clone, Debug)]
pub(crate) struct CellReader {
    pub field: Field,
    /// For a link's column, the member that counts if its items are objects.
    pub member: Option<String>,
    typed: Option<Typed>,
    usual: Usual,
    orders: Convention,
    marks: Convention,
    zone: TimeZone,
    blank: Packed<'static>,
    cell_bytes: usize,
    delimiter: Option<char>,
    is_sheet: bool,
    from_1904: bool,
}

impl CellReader {
    pub fn new(field: Field, typed: Option<Typed>, header: &str, table: Option<&Table>, options: &MapOptions) -> Self {
        let adds_rules = |typed: &Typed| {
            typed.is_id()
                || typed.moments.is_some()
                || typed.field.rules.min.is_some()
                || typed.field.rules.scale.is_some()
        };
        let delimiter = table.and_then(Table::dialect).map(|dialect| dialect.delimiter);
        Self {
            usual: if typed.as_ref().is_some_and(adds_rules) {
                Usual::Nothing
            } else {
                Usual::of(&field, options.limits.cell_bytes)
            },
            orders: Convention::new(
                options.date_orders.get(header).copied().or(options.date_order).map(|order| order as usize),
            ),
            marks: Convention::new(
                options.decimal_marks.get(header).copied().or(options.decimal_mark).map(|mark| mark as usize),
            ),
            zone: options.time_zone.clone().unwrap_or(TimeZone::UTC),
            blank: if options.blank == Blank::Keep { Packed::ABSENT } else { Packed::NULL },
            cell_bytes: options.limits.cell_bytes,
            is_sheet: table.is_some_and(|table| delimiter.is_none() && table.names().is_none()),
            from_1904: table.is_some_and(Table::counts_from_1904),
            member: None,
            delimiter,
            field,
            typed,
        }
    }

    /// Fixes the column's conventions from the cells read so far. True if those cells must be read again.
    pub fn settle(&mut self) -> bool {
        self.orders.settle() | self.marks.settle()
    }

    /// Adds the cell's value to `out`, or nothing if it has a flaw. Its bytes do for most cells, so its text is asked for
    /// only where they do not.
    #[inline(always)]
    pub fn read<'a>(
        &mut self,
        (padded, kind): (Padded<'_>, Kind),
        cell: impl Fn() -> Cell<'a>,
        out: &mut Batch,
    ) -> Result<(), Flaw> {
        if self.push_usual(padded, kind, &cell, out).is_some() { Ok(()) } else { self.read_any(cell(), out) }
    }

    #[inline(always)]
    fn push_usual<'a>(
        &mut self,
        padded: Padded<'_>,
        kind: Kind,
        cell: impl Fn() -> Cell<'a>,
        out: &mut Batch,
    ) -> Option<()> {
        let text = padded.bytes();
        match self.usual {
            Usual::Text { most_bytes } => {
                let (&first, &last) = (text.first()?, text.last()?);
                let is_as_meant =
                    ((first > b'9') & first.is_ascii() & last.is_ascii_graphic()) || is_as_meant(cell().text);
                if !(is_as_meant && text.len() <= most_bytes && matches!(kind, Kind::Text | Kind::String)) {
                    return None;
                }
                out.push_padded(padded);
                Some(())
            }
            Usual::Integer { least, most } => number::plain_integer(text)
                .filter(|number| (least..=most).contains(number))
                .filter(|_| kind != Kind::Float || text.len() <= 15)
                .map(|number| out.push_integer(number)),
            Usual::Decimal { most_whole, most_fraction, most_bytes } => {
                let (length, point) = Decimal::measure(text).filter(|&(length, _)| length <= most_bytes)?;
                let is_clear = point == text.len() || kind != Kind::Text;
                let fits = point <= most_whole && length.saturating_sub(point + 1) <= most_fraction;
                // With three digits after it, a point could be grouping thousands.
                (fits && (is_clear || (text.len() != point + 4 && self.marks.admits_first())))
                    .then(|| out.push_decimal(&text[..length]))
            }
            Usual::Boolean => scalar::plain_boolean(text).map(|value| out.push_boolean(value)),
            Usual::Date => iso::date(text).map(|date| out.push_date(date)),
            Usual::Nothing => None,
        }
    }

    #[inline(never)]
    fn read_any(&mut self, cell: Cell<'_>, out: &mut Batch) -> Result<(), Flaw> {
        let nothing = match cell.kind {
            Kind::Absent => Some(Packed::ABSENT),
            Kind::Null => Some(Packed::NULL),
            Kind::Text
                if cell.text.is_empty()
                    || (self.blank.is_absent() && !self.field.keep_spaces && cell.text.chars().all(is_padding)) =>
            {
                Some(self.blank)
            }
            Kind::Error if cell.text.starts_with('=') => return Err(flaw(Code::UncalculatedFormula, [])),
            Kind::Error => return Err(flaw(Code::CellError, [])),
            _ if cell.text.len() > self.cell_bytes => {
                return Err(flaw(Code::LimitExceeded, [("limit", &self.cell_bytes), ("what", &"bytes in a cell")]));
            }
            _ => None,
        };
        if let Some(nothing) = nothing {
            out.push_packed(nothing);
            return Ok(());
        }
        let is_typed = cell.kind == Kind::Text;
        let unguarded = if is_typed { unguard(cell.text) } else { cell.text };
        let mut text = if self.delimiter.is_some() { unguarded } else { cell.text };
        let is_text = self.field.kind == Type::Text && self.field.parser.is_none();
        if !is_text || (is_typed && !self.field.keep_spaces) {
            text = text.trim_matches(is_padding);
        }
        let narrowed = (!is_text && !text.is_ascii()).then(|| scalar::narrowed(&self.field.kind, text)).flatten();
        text = narrowed.as_deref().unwrap_or(text);
        let value = match text {
            _ if !self.field.kind.is_text()
                && scalar::SHEET_ERRORS.contains(&text)
                && !matches!(self.field.kind, Type::List(_)) =>
            {
                return Err(flaw(Code::CellError, []));
            }
            "" if is_typed || !(is_text || self.field.kind == Type::Json) => Value::Null,
            _ => self.checked(if self.field.kind == Type::Json && !is_typed { cell } else { Cell { text, ..cell } })?,
        };
        let mut spellings = Vec::new();
        if is_text {
            spellings.extend(
                [cell.text, unguarded].into_iter().filter(|&written| value.as_str() != Some(written)).map(Value::from),
            );
            spellings.dedup();
        }
        // A float among the spellings tells the planner that a spreadsheet may have rounded the digits.
        if is_text || self.field.kind == Type::Decimal {
            spellings.extend(scalar::rounded(Cell { text, ..cell }).map(Value::Float));
        }
        if spellings.is_empty() {
            out.push(&value)
        } else {
            out.push_spelled(&value, &spellings)
        }
        Ok(())
    }

    /// The value of a cell that is not blank, after the host's functions and the field's rules.
    fn checked<'a>(&mut self, cell: Cell<'a>) -> Result<Value<'a>, Flaw> {
        let unusable = |reason: String| flaw(Code::InvalidValue, [("reason", &reason)]);
        if self.field.rules.words.contains(&cell.text) {
            return Ok(cell.text.into());
        }
        let mut value = match self.field.parser.clone() {
            Some(parser) => parser.0(cell.text).map_err(unusable)?,
            None => {
                let kind = std::mem::take(&mut self.field.kind);
                let value = self.of_type(&kind, cell);
                self.field.kind = kind;
                value?
            }
        };
        if let Some(normaliser) = &self.field.normaliser {
            value = normaliser.0(value.into_owned());
        }
        if value.kind() != self.field.kind.kind() {
            value = self
                .field
                .kind
                .convert(&value)
                .ok_or_else(|| unusable(format!("it gives {value}, which is no {}", self.field.kind)))?;
        }
        self.typed
            .iter()
            .map(|typed| &typed.field)
            .chain([&self.field])
            .try_for_each(|field| field.rules.check(&value))?;
        Ok(value)
    }

    fn of_type<'a>(&mut self, kind: &Type, cell: Cell<'a>) -> Result<Value<'a>, Flaw> {
        let Type::List(item_kind) = kind else { return self.scalar(kind, cell) };
        let unusable = |reason: &str| flaw(Code::InvalidValue, [("reason", &reason)]);
        let items = match cell.kind {
            Kind::Text | Kind::String | Kind::Json => list::items(cell.text, self.member.as_deref()),
            kind => Some(vec![(cell.text.into(), kind)]),
        };
        let mut values = Vec::new();
        for (text, kind) in items.ok_or_else(|| unusable("write a list as a, b, \"c, d\" or as a JSON array"))? {
            match kind {
                Kind::Text if text.is_empty() && item_kind.is_text() => {}
                Kind::Text if text.is_empty() => return Err(unusable("the list has an empty item")),
                Kind::Null => values.push(Value::Null),
                _ => values.push(self.scalar(item_kind, Cell { text: &text, kind })?.into_owned()),
            }
        }
        Ok(Value::List(values))
    }
}

/// Whether text has no padding, no guarding apostrophe, and no sign of a spreadsheet's rounding.
fn is_as_meant(text: &str) -> bool {
    let has_exponent = text.as_bytes().last_chunk::<4>().is_some_and(|end| end.contains(&b'+'));
    !text.starts_with(is_padding) && !text.ends_with(is_padding) && !text.starts_with('\'') && !has_exponent
}

/// Spaces, and the invisible marks that come along when text is pasted.
fn is_padding(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\u{200B}' | '\u{FEFF}')
}

/// Reads a value that someone typed as an option, such as in a filter or a scope. Blank is null.
///
/// # Errors
/// If the text is not of the field's type.
pub fn read_plain(field: &Field, text: &str) -> Result<Value<'static>> {
    let bare = Field::new(&field.name, field.kind.clone());
    let read = || {
        CellReader::new(bare, None, "", None, &MapOptions::default())
            .checked(Cell::text(text.trim()))
            .map(Value::into_owned)
    };
    match field.kind.parse(text) {
        _ if text.is_empty() => Ok(Value::Null),
        Some(value) => Ok(value.into_owned()),
        None => {
            read().map_err(|flaw| describe(Problem::new(flaw.0), *flaw, text).in_column(field.name.as_str()).into())
        }
    }
}
