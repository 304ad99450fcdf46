//! The narrowest type that holds every cell of a column without loss.

use rowplan_formats::{Cell, Kind, Table};
use rowplan_model::{Batch, Code, Decimal, Field, Padded, Problems, Rules, Type, Value, iso};

use crate::MapOptions;
use crate::frame::{Frame, Verdict};
use crate::value::CellReader;

const KINDS: [Type; 7] =
    [Type::Boolean, Type::Integer, Type::Decimal, Type::Date, Type::DateTime, Type::Timestamp, Type::Uuid];

/// What is known of one column so far.
struct Guess {
    readers: Vec<(CellReader, Doubts)>,
    is_empty: bool,
    /// The fewest and the most digits after a decimal mark, in the cells that have one.
    places: (usize, usize),
    has_trailing_zero: bool,
    /// Whether a decimal or grouping mark has been seen.
    has_marks: bool,
    scale: usize,
    whole: usize,
    has_clear_boolean: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Doubts {
    None,
    Some,
}

/// A field for each column of the frame, without a name. Where any doubt is left, it is text.
pub(crate) fn infer(table: &Table, frame: &Frame, options: &MapOptions) -> Vec<Field> {
    let start = |header: &String| Guess {
        readers: KINDS
            .map(|kind| (CellReader::new(Field::new("", kind), None, header, Some(table), options), Doubts::None))
            .into(),
        is_empty: true,
        places: (usize::MAX, 0),
        has_trailing_zero: false,
        has_marks: false,
        scale: 0,
        whole: 0,
        has_clear_boolean: false,
    };
    let mut guesses: Vec<_> = frame.headers.iter().map(start).collect();
    let mut scratch = Batch::new();
    // A second pass tries the cells that were in doubt under the conventions that the first has found.
    for _ in 0..2 {
        let (mut reader, mut problems) = (table.rows(), Problems::keeping(1));
        while let Some(row) = reader.advance() {
            if frame.judge(&row, &table.origin, &mut problems) == Verdict::Data {
                let open = guesses
                    .iter_mut()
                    .zip(row.iter())
                    .filter(|(guess, cell)| !guess.readers.is_empty() && !cell.is_blank());
                open.for_each(|(guess, cell)| guess.see(cell, &mut scratch));
            }
        }
        let mut again = false;
        for (reader, doubts) in guesses.iter_mut().flat_map(|guess| &mut guess.readers) {
            if reader.settle() {
                (again, *doubts) = (true, Doubts::None);
            }
        }
        if !again {
            break;
        }
    }
    guesses.into_iter().map(Guess::field).collect()
}

impl Guess {
    fn see(&mut self, cell: Cell<'_>, scratch: &mut Batch) {
        let mut readers = std::mem::take(&mut self.readers);
        readers.retain_mut(|(reader, doubts)| {
            scratch.truncate(0);
            if !resembles(&reader.field.kind, cell) {
                return false;
            }
            match reader
                .read((Padded::new(cell.text.as_bytes(), cell.text.len()), cell.kind), || cell, scratch)
                .map_err(|flaw| flaw.0)
            {
                Ok(()) if reader.field.kind == Type::Decimal => {
                    self.see_decimal(cell, scratch.open_row().get(0).value())
                }
                Ok(()) => {}
                Err(Code::AmbiguousDate | Code::AmbiguousNumber) => *doubts = Doubts::Some,
                Err(_) => return false,
            }
            true
        });
        (self.readers, self.is_empty) = (readers, false);
        self.has_clear_boolean |= !cell.text.trim().eq_ignore_ascii_case("no");
    }

    fn see_decimal(&mut self, cell: Cell<'_>, value: Value<'_>) {
        let Value::Decimal(number) = value else { return };
        let (whole, fraction) = number.parts();
        (self.whole, self.scale) = (self.whole.max(whole.len()), self.scale.max(fraction.len()));
        if cell.kind == Kind::Text {
            let places = cell.text.bytes().filter(u8::is_ascii_digit).count().saturating_sub(whole.len().max(1));
            if places > 0 {
                self.places = (self.places.0.min(places), self.places.1.max(places));
            }
            self.has_marks |= cell.text.contains(['.', ',']);
            self.has_trailing_zero |= places > fraction.len();
        }
    }

    fn field(self) -> Field {
        // In a column of 1.1 and 1.10, or of 25-digit codes, the digits are a name and not an amount.
        let is_amount = !(self.has_trailing_zero && self.places.0 != self.places.1)
            && self.whole + self.scale <= 38
            && (self.scale > 0 || self.has_marks);
        let holds = |kind: &Type| match kind {
            Type::Decimal => is_amount,
            Type::Boolean => self.has_clear_boolean,
            _ => !self.is_empty,
        };
        let mut kinds =
            self.readers.iter().filter(|(_, doubts)| *doubts == Doubts::None).map(|(reader, _)| &reader.field.kind);
        match kinds.find(|kind| holds(kind)) {
            Some(Type::Decimal) => {
                let scale = self.scale.max(self.places.1).min(38 - self.whole);
                Field::new("", Type::Decimal)
                    .rules(Rules::new().scale(scale as u32).precision(if self.whole + scale <= 15 { 15 } else { 38 }))
            }
            kind => Field::new("", kind.cloned().unwrap_or_default()),
        }
    }
}

/// Whether a cell is so plainly of a type that nothing is lost by taking it as one: `007` and `+41` stay text.
fn resembles(kind: &Type, cell: Cell<'_>) -> bool {
    let text = cell.text.trim();
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let is_number = matches!(cell.kind, Kind::Number | Kind::Float | Kind::Percent);
    let has_offset = || iso::date_time(text.as_bytes()).is_some_and(|(_, offset)| offset.is_some());
    let is_date = || {
        !is_number
            && text.len() >= 8
            && text.starts_with(char::is_alphanumeric)
            && text.matches(|letter: char| letter.is_ascii_digit()).count() >= 5
            && text.matches(['-', '/', '.', ' ']).count() >= 2
    };
    // Databases keep six places of a second.
    let is_too_fine =
        || text.rsplit_once('.').is_some_and(|(_, end)| end.bytes().take_while(u8::is_ascii_digit).count() > 6);
    match kind {
        Type::DateTime | Type::Timestamp if is_too_fine() => false,
        Type::Boolean => {
            cell.kind != Kind::String
                && ["true", "false", "yes", "no"].iter().any(|word| word.eq_ignore_ascii_case(text))
        }
        Type::Integer => {
            cell.kind != Kind::String
                && Decimal::shortest_prefix(text.as_bytes()) == Some(text.len())
                && !text.contains('.')
        }
        Type::Decimal if cell.kind == Kind::Text => {
            let is_padded = unsigned.starts_with('0') && unsigned.as_bytes().get(1).is_some_and(u8::is_ascii_digit);
            !is_padded
                && unsigned.starts_with(|letter: char| letter.is_ascii_digit())
                && unsigned.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b','))
        }
        Type::Decimal => is_number,
        Type::Date | Type::DateTime => is_date() && !has_offset(),
        Type::Timestamp => has_offset(),
        _ => text.len() == 36 && !text.contains(|letter: char| letter.is_ascii_uppercase()),
    }
}
