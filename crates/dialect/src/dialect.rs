use serde::Serialize;

/// How a quote is written inside a quoted cell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Escape {
    /// Twice, as RFC 4180 has it.
    #[default]
    Double,
    /// After a backslash, which also escapes itself, the delimiter and a line end.
    Backslash,
}

/// What ends a row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LineEnd {
    /// Any of the three, even mixed.
    #[default]
    Any,
    /// A line feed alone.
    Lf,
    /// A carriage return and a line feed together.
    Crlf,
    /// A carriage return alone.
    Cr,
}

/// How a text is split into rows and cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Dialect {
    /// What stands between cells.
    pub delimiter: char,
    /// What stands around a cell that holds a delimiter or a line end. It is ASCII.
    pub quote: Option<char>,
    /// How a quote is written inside quotes.
    pub escape: Escape,
    /// What ends a row.
    pub line_end: LineEnd,
    /// For columns aligned with spaces, the fewest spaces that part two cells. With 0, every delimiter does.
    pub gap: u8,
}

impl Dialect {
    /// RFC 4180 with this delimiter.
    pub fn new(delimiter: char) -> Self {
        Self { delimiter, quote: Some('"'), escape: Escape::Double, line_end: LineEnd::Any, gap: 0 }
    }
}

/// The parts of a dialect that are set by hand. The rest is sniffed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DialectHints {
    /// The delimiter.
    pub delimiter: Option<char>,
    /// The quote; `Some(None)` means that nothing quotes.
    pub quote: Option<Option<char>>,
    /// The escape.
    pub escape: Option<Escape>,
    /// The line end.
    pub line_end: Option<LineEnd>,
}
