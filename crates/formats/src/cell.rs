use jiff::SignedDuration;
use jiff::civil::{DateTime, date};

/// What a file says that a cell is. Every cell of a CSV file is text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// Text as someone typed it, which may be blank.
    #[default]
    Text,
    /// Text from a program, in which spaces and emptiness are meant.
    String,
    /// A number with exactly these digits.
    Number,
    /// A workbook's number, which is a float, in its shortest form but for the leading zeros that it is shown with.
    Float,
    /// Such a number that is shown as a percentage, such as `12.5%`.
    Percent,
    /// `true` or `false`.
    Boolean,
    /// A date, a time or both, in ISO 8601.
    Moment,
    /// A spreadsheet's error, such as `#REF!`.
    Error,
    /// A JSON array or object.
    Json,
    /// A program's null.
    Null,
    /// A member that a JSON record lacks.
    Absent,
}

/// One cell, as the file has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cell<'a> {
    /// Its text, without quotes or escapes.
    pub text: &'a str,
    /// What the file says that it is.
    pub kind: Kind,
}

impl<'a> Cell<'a> {
    /// A cell of typed text.
    pub fn text(text: &'a str) -> Self {
        Self { text, kind: Kind::Text }
    }

    /// Whether there is nothing in it but spaces.
    #[inline]
    pub fn is_blank(&self) -> bool {
        !self.text.as_bytes().first().is_some_and(u8::is_ascii_graphic) && self.text.trim().is_empty()
    }
}

/// The moment that a spreadsheet shows for a count of days, to the millisecond. There is none for the 29 February
/// that spreadsheets give 1900.
pub fn serial_date(days: f64, from_1904: bool) -> Option<DateTime> {
    let epoch = match days {
        0.0..3e6 if from_1904 => date(1904, 1, 1),
        0.0..60.0 => date(1899, 12, 31),
        60.0..61.0 => return None,
        // LibreOffice counts back from here for the days before 1900.
        -7e5..3e6 if !from_1904 => date(1899, 12, 30),
        _ => return None,
    };
    DateTime::from(epoch).checked_add(SignedDuration::from_millis((days * 86_400_000.0).round() as i64)).ok()
}
