//! Splits text into rows and cells.
//!
//! `csv-core` runs at 1.2 times the `csv` crate's speed and passes over stray quotes in silence. `simd-csv` is fast
//! enough, but reports no faults and knows neither backslashes nor spaces before a quote. Hence this one.

use crate::marks::Marks;
use crate::{Dialect, Escape, LineEnd};

/// Where a cell's text is. Offsets past the end of the input are in the row's own buffer of unescaped text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last.
    pub end: u32,
}

impl Span {
    /// The cell's text, from the input or from the buffer that follows it.
    #[inline(always)]
    pub fn of<'a>(self, text: &'a str, unescaped: &'a str) -> &'a str {
        let (start, end) = (self.start as usize, self.end as usize);
        if end <= text.len() { &text[start..end] } else { &unescaped[start - text.len()..end - text.len()] }
    }
}

/// What is wrong with a row's quotes. The row then ends with the line that the quote opened on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A quote never closes.
    Unclosed,
    /// Text follows a closing quote on the line that it opened on.
    Stray,
    /// Text follows a closing quote on a later line, so it is unclear where the next row starts.
    StrayAcrossLines,
}

/// Reads one row at a time, reusing its buffers. The text and its longest row must together be under 4 GiB.
#[derive(Clone)]
pub struct Tokeniser<'a> {
    text: &'a str,
    dialect: Dialect,
    /// The delimiter's byte, if finding that byte is enough to end a cell. No text holds the fallback, 0xFF.
    simple_delimiter: u8,
    quote: u8,
    marks: Marks<'a>,
    position: usize,
    number: u32,
    spans: Vec<Span>,
    unescaped: String,
    quoted: usize,
    fault: Option<Fault>,
}

/// What follows a cell.
enum Boundary {
    Cell(usize),
    Row(usize),
}

impl<'a> Tokeniser<'a> {
    /// A tokeniser before the first row.
    pub fn new(text: &'a str, dialect: Dialect) -> Self {
        let delimiter = dialect.delimiter.encode_utf8(&mut [0; 4]).as_bytes()[0];
        let quote = dialect.quote.filter(char::is_ascii).map_or(0xFF, |quote| quote as u8);
        let backslash = if dialect.escape == Escape::Backslash { b'\\' } else { 0xFF };
        Self {
            text,
            dialect,
            simple_delimiter: if dialect.delimiter.is_ascii() && dialect.gap == 0 { delimiter } else { 0xFF },
            quote,
            marks: Marks::new(text.as_bytes(), [delimiter, quote, backslash, b'\n', b'\r']),
            position: 0,
            number: 0,
            spans: Vec::new(),
            unescaped: String::new(),
            quoted: 0,
            fault: None,
        }
    }

    /// Moves to the next row; false at the end. An empty line is a row of one empty cell.
    #[inline]
    pub fn advance(&mut self) -> bool {
        let bytes = self.text.as_bytes();
        if self.position >= bytes.len() {
            return false;
        }
        self.spans.clear();
        self.unescaped.clear();
        (self.number, self.quoted, self.fault) = (self.number + 1, 0, None);
        let mut start = self.position;
        if self.dialect.gap > 0 {
            start = self.past_spaces(start);
            self.marks.skip_to(start);
        }
        loop {
            let at = self.marks.next();
            let boundary = match bytes.get(at) {
                Some(&byte) if byte == self.simple_delimiter => {
                    self.spans.push(Span { start: start as u32, end: at as u32 });
                    start = at + 1;
                    continue;
                }
                Some(b'\n') if self.dialect.line_end == LineEnd::Any => {
                    self.spans.push(Span { start: start as u32, end: at as u32 });
                    self.position = at + 1;
                    return true;
                }
                _ => self.finish_cell(start, at),
            };
            let (Boundary::Cell(next) | Boundary::Row(next)) = boundary;
            self.marks.skip_to(next);
            if let Boundary::Row(_) = boundary {
                self.position = next;
                return true;
            }
            start = next;
        }
    }

    /// Ends the cell that begins at `start`, whose first mark is at `at`.
    fn finish_cell(&mut self, start: usize, mut at: usize) -> Boundary {
        let bytes = self.text.as_bytes();
        if bytes.get(at) == Some(&self.quote) && self.past_spaces(start) == at {
            match self.quoted_cell(at) {
                Ok(boundary) => return boundary,
                // After spaces, a quote that does not enclose the cell is text.
                Err(_) if at > start => self.marks.restart_at(at),
                Err(fault) => return self.give_up(start, fault),
            }
        }
        let mut escaped = false;
        loop {
            if let Some(boundary) = self.boundary(at) {
                self.push(start, at, escaped, false);
                return boundary;
            }
            if bytes[at] == b'\\' && self.dialect.escape == Escape::Backslash {
                escaped = true;
                self.marks.skip_to(at + 2);
            }
            at = self.marks.next();
        }
    }

    fn quoted_cell(&mut self, open: usize) -> Result<Boundary, Fault> {
        let (bytes, mut escaped) = (self.text.as_bytes(), false);
        loop {
            let at = self.marks.next();
            let byte = *bytes.get(at).ok_or(Fault::Unclosed)?;
            let doubled = byte == self.quote && bytes.get(at + 1) == Some(&self.quote);
            if doubled || (byte == b'\\' && self.dialect.escape == Escape::Backslash) {
                escaped = true;
                self.marks.skip_to(at + 2);
            } else if byte == self.quote {
                let boundary = match bytes.get(at + 1) {
                    Some(&next) if next == self.simple_delimiter => Some(Boundary::Cell(at + 2)),
                    _ if self.dialect.gap > 0 && self.boundary(at + 1).is_none() => None,
                    _ => self.boundary(at + 1).or_else(|| self.boundary(self.past_spaces(at + 1))),
                };
                let spans_lines = || memchr::memchr2(b'\n', b'\r', &bytes[open..at]).is_some();
                let boundary =
                    boundary.ok_or_else(|| if spans_lines() { Fault::StrayAcrossLines } else { Fault::Stray })?;
                self.push(open + 1, at, escaped, true);
                self.quoted += 1;
                return Ok(boundary);
            }
        }
    }

    fn give_up(&mut self, start: usize, fault: Fault) -> Boundary {
        let bytes = self.text.as_bytes();
        let end = memchr::memchr2(b'\n', b'\r', &bytes[start..]).map_or(bytes.len(), |offset| start + offset);
        let next = end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 };
        self.push(start, end, false, false);
        self.fault = Some(fault);
        self.marks.restart_at(next);
        Boundary::Row(next)
    }

    /// What starts at `at`, if that ends a cell.
    fn boundary(&self, at: usize) -> Option<Boundary> {
        use LineEnd::*;
        match (&self.text.as_bytes()[at..], self.dialect.line_end) {
            ([], _) => Some(Boundary::Row(at)),
            ([b'\r', b'\n', ..], Any | Crlf) => Some(Boundary::Row(at + 2)),
            ([b'\n', ..], Any | Lf) | ([b'\r', ..], Any | Cr) => Some(Boundary::Row(at + 1)),
            ([b' ', ..], _) if self.dialect.gap > 0 => {
                let next = self.past_spaces(at);
                self.boundary(next).or((next - at >= usize::from(self.dialect.gap)).then_some(Boundary::Cell(next)))
            }
            _ => self.text[at..]
                .starts_with(self.dialect.delimiter)
                .then(|| Boundary::Cell(at + self.dialect.delimiter.len_utf8())),
        }
    }

    fn past_spaces(&self, at: usize) -> usize {
        at + self.text.as_bytes()[at..].iter().take_while(|&&byte| byte == b' ').count()
    }

    fn push(&mut self, start: usize, end: usize, escaped: bool, quoted: bool) {
        if !escaped {
            return self.spans.push(Span { start: start as u32, end: end as u32 });
        }
        let (first, mut rest) = (self.text.len() + self.unescaped.len(), &self.text[start..end]);
        let backslash = if self.dialect.escape == Escape::Backslash { b'\\' } else { 0xFF };
        while let Some(at) = memchr::memchr2(if quoted { self.quote } else { 0xFF }, backslash, rest.as_bytes()) {
            let is_special = |&next: &char| {
                matches!(next, '\\' | '\n' | '\r') || next == self.dialect.delimiter || Some(next) == self.dialect.quote
            };
            let next = rest[at + 1..].chars().next().filter(is_special);
            self.unescaped.push_str(&rest[..at + usize::from(next.is_none())]);
            self.unescaped.extend(next);
            rest = &rest[at + 1 + next.map_or(0, char::len_utf8)..];
        }
        self.unescaped.push_str(rest);
        self.spans.push(Span { start: first as u32, end: (self.text.len() + self.unescaped.len()) as u32 });
    }

    /// The row's number, from 1. A cell with line breaks counts once.
    #[inline]
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The byte at which the next row starts.
    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// What is wrong with the row's quotes.
    #[inline]
    pub fn fault(&self) -> Option<Fault> {
        self.fault
    }

    /// How many of the row's cells were in quotes.
    pub fn quoted(&self) -> usize {
        self.quoted
    }

    /// Where the row's cells are, and the two texts that [`Span::of`] needs.
    #[inline]
    pub fn spans(&self) -> (&[Span], &str, &str) {
        (&self.spans, self.text, &self.unescaped)
    }

    /// The row's cells, without their quotes and escapes.
    #[inline]
    pub fn cells(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.spans.iter().map(|span| span.of(self.text, &self.unescaped))
    }
}
