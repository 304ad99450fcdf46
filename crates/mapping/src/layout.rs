//! Go's time layouts, which spell out Monday 2 January 2006, 15:04:05, at offset -07:00.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use rowplan_model::iso;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// Longer tokens come before those that they start with.
const TOKENS: [&str; 30] = [
    "January",
    "Jan",
    "Monday",
    "Mon",
    "MST",
    "2006",
    "002",
    "01",
    "02",
    "03",
    "04",
    "05",
    "06",
    "15",
    "1",
    "2",
    "3",
    "4",
    "5",
    "PM",
    "pm",
    "-07:00:00",
    "-070000",
    "-07:00",
    "-0700",
    "-07",
    "Z07:00:00",
    "Z070000",
    "Z07:00",
    "Z0700",
];

#[derive(Clone, Debug, PartialEq, Eq)]
enum Piece {
    Literal(char),
    Token(&'static str),
    /// A fraction of exactly so many digits, or an optional one of any length.
    Fraction(Option<usize>),
}

/// A way to write moments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub text: String,
    pieces: Vec<Piece>,
}

impl Layout {
    pub const RFC_3339: &str = "2006-01-02T15:04:05Z07:00";

    pub fn new(text: &str) -> Self {
        let (mut pieces, mut rest) = (Vec::new(), text);
        while let Some(first) = rest.chars().next() {
            let run = |digit: u8| rest.bytes().skip(1).take_while(|&byte| byte == digit).count();
            let digits = rest.bytes().skip(1).take_while(u8::is_ascii_digit).count();
            let is_fraction = matches!(first, '.' | ',') && digits > 0 && run(b'0').max(run(b'9')) == digits;
            let (piece, length) = match TOKENS.iter().chain(&["Z07"]).find(|token| rest.starts_with(**token)) {
                Some(token) => (Piece::Token(token), token.len()),
                None if is_fraction => (Piece::Fraction((run(b'0') > 0).then_some(digits)), digits + 1),
                None => (Piece::Literal(first), first.len_utf8()),
            };
            pieces.push(piece);
            rest = &rest[length..];
        }
        Self { text: text.to_owned(), pieces }
    }

    /// Reads the whole of `text`.
    pub fn parse(&self, text: &str) -> Option<(DateTime, Option<Offset>)> {
        let mut input = Input(text);
        let [mut year, mut month, mut day, mut hour, mut minute, mut second, mut nanosecond] = [0, 1, 1, 0, 0, 0, 0];
        let (mut ordinal, mut afternoon, mut offset) = (None, None, None);
        for (index, piece) in self.pieces.iter().enumerate() {
            let token = match *piece {
                Piece::Token(token) => token,
                Piece::Literal(letter) => {
                    input.0 = input.0.strip_prefix(letter)?;
                    continue;
                }
                Piece::Fraction(digits) => {
                    nanosecond = input.fraction(digits)?;
                    continue;
                }
            };
            match token {
                "2006" => year = input.number(4, 4)?,
                "06" => year = input.number(2, 2).map(|year| year + if year < 69 { 2000 } else { 1900 })?,
                "01" | "1" => month = input.number(token.len(), 2)?,
                "Jan" | "January" => month = input.name(&MONTHS, token == "Jan")? + 1,
                "Mon" | "Monday" => drop(input.name(&WEEKDAYS, token == "Mon")?),
                "02" | "2" => day = input.number(token.len(), 2)?,
                "002" => ordinal = Some(input.number(3, 3)?),
                "15" => hour = input.number(1, 2)?,
                "03" | "3" => hour = input.number(token.len(), 2).filter(|&hour| hour <= 12)?,
                "04" | "4" => minute = input.number(token.len(), 2)?,
                "05" | "5" => {
                    second = input.number(token.len(), 2)?;
                    if !matches!(self.pieces.get(index + 1), Some(Piece::Fraction(_))) {
                        nanosecond = input.fraction(None)?;
                    }
                }
                "PM" => afternoon = Some(["AM", "PM"].iter().position(|half| input.skip(half))? == 1),
                "pm" => afternoon = Some(["am", "pm"].iter().position(|half| input.skip(half))? == 1),
                // Other abbreviations, such as IST and CST, each name several zones.
                "MST" => offset = Some(["UTC", "GMT"].iter().any(|name| input.skip(name)).then_some(Offset::UTC)?),
                _ if token.starts_with('Z') && input.skip("Z") => offset = Some(Offset::UTC),
                _ => {
                    let (written, rest) = input.0.split_at_checked(token.len())?;
                    (offset, input.0) = (Some(iso::offset(written.as_bytes())?), rest);
                }
            }
        }
        if let Some(afternoon) = afternoon.filter(|_| hour <= 12) {
            hour = hour % 12 + if afternoon { 12 } else { 0 };
        }
        let mut date = Date::new(year as i16, month as i8, day as i8).ok().filter(|_| input.0.is_empty())?;
        if let Some(ordinal) = ordinal {
            date = date.with().day_of_year(ordinal as i16).build().ok()?;
        }
        Some((date.to_datetime(Time::new(hour as i8, minute as i8, second as i8, nanosecond).ok()?), offset))
    }
}

struct Input<'a>(&'a str);

impl Input<'_> {
    fn skip(&mut self, text: &str) -> bool {
        self.0.strip_prefix(text).map(|rest| self.0 = rest).is_some()
    }

    fn number(&mut self, least: usize, most: usize) -> Option<i32> {
        let (digits, rest) = self.0.split_at(self.0.bytes().take(most).take_while(u8::is_ascii_digit).count());
        self.0 = rest;
        digits.parse().ok().filter(|_| digits.len() >= least)
    }

    fn name(&mut self, names: &[&str], is_short: bool) -> Option<i32> {
        let spelled = names.iter().map(|name| if is_short { &name[..3] } else { name });
        let (index, name) = spelled
            .enumerate()
            .find(|(_, name)| self.0.get(..name.len()).is_some_and(|own| own.eq_ignore_ascii_case(name)))?;
        self.0 = &self.0[name.len()..];
        Some(index as i32)
    }

    fn fraction(&mut self, exactly: Option<usize>) -> Option<i32> {
        let rest = self.0.strip_prefix(['.', ',']).unwrap_or_default();
        let count = rest.bytes().take_while(u8::is_ascii_digit).count();
        if count == 0 || exactly.is_some_and(|digits| digits != count) {
            return exactly.is_none().then_some(0);
        }
        self.0 = &rest[count..];
        iso::nanoseconds(&rest.as_bytes()[..count])
    }
}
