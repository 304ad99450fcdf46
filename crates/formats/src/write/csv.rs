use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use rowplan_dialect::encoding_named;
use rowplan_model::{Problem, Result};

use super::refuse;

/// Whether a spreadsheet could take this text for a formula, even after it has lost leading apostrophes.
#[inline]
pub fn guard(text: &[u8]) -> bool {
    matches!(text.iter().find(|&&byte| byte != b'\''), Some(b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r'))
}

/// The text without the apostrophe that an export put before it.
#[inline]
pub fn unguard(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| guard(rest.as_bytes())).unwrap_or(text)
}

/// How CSV is written. Rows are built as UTF-8, and encoded at the end.
#[derive(Clone, Debug)]
pub struct CsvStyle {
    delimiter: String,
    quote: u8,
    encoding: &'static Encoding,
    /// The bytes that make a cell need quotes: any usual delimiter too, so that no reader can mistake the dialect.
    special: [bool; 256],
}

impl CsvStyle {
    /// A style with this delimiter, quote and encoding.
    ///
    /// # Errors
    /// If the encoding is unknown, or the delimiter and quote could not be told from text.
    pub fn new(delimiter: char, quote: char, encoding: &str) -> Result<Self> {
        let is_mark = |mark: char| !mark.is_alphanumeric() && !matches!(mark, '\r' | '\n');
        if !quote.is_ascii_punctuation() || !is_mark(delimiter) || quote == delimiter {
            return Err(
                Problem::option("delimiter or quote", "they must be two different marks, and the quote ASCII").into()
            );
        }
        let (delimiter, mut special) = (delimiter.to_string(), [false; 256]);
        b"\r\n\",;\t|"
            .iter()
            .chain(&[quote as u8, delimiter.as_bytes()[0]])
            .for_each(|&byte| special[usize::from(byte)] = true);
        Ok(Self { delimiter, quote: quote as u8, encoding: encoding_named(encoding)?, special })
    }

    /// What a file starts with: a byte-order mark, without which Excel garbles accents.
    pub fn start(&self) -> Vec<u8> {
        if self.encoding.output_encoding() == UTF_8 { "\u{FEFF}".into() } else { Vec::new() }
    }

    /// Adds a cell of text, kept from being read as a formula, and a delimiter.
    #[inline]
    pub fn text(&self, out: &mut Vec<u8>, text: &[u8]) {
        if guard(text) { self.cell(out, &[b"'", text].concat()) } else { self.cell(out, text) }
    }

    /// Adds a cell as it is, and a delimiter.
    #[inline]
    pub fn cell(&self, out: &mut Vec<u8>, text: &[u8]) {
        if text.iter().fold(false, |found, &byte| found | self.special[usize::from(byte)]) {
            out.push(self.quote);
            for piece in text.split_inclusive(|&byte| byte == self.quote) {
                out.extend_from_slice(piece);
                out.extend(piece.last().filter(|&&last| last == self.quote));
            }
            out.push(self.quote);
        } else {
            out.extend_from_slice(text);
        }
        match *self.delimiter.as_bytes() {
            [byte] => out.push(byte),
            ref bytes => out.extend_from_slice(bytes),
        }
    }

    /// Makes a cell of the number that has been added to `out` since `start`. Its decimal comma needs quotes only where
    /// it could be taken for the delimiter.
    #[inline]
    pub fn end_number(&self, out: &mut Vec<u8>, start: usize, is_only_column: bool) {
        let needs_quotes =
            out[start..].iter().any(|&byte| byte == self.delimiter.as_bytes()[0] || (is_only_column && byte == b','));
        let text = out.split_off(if needs_quotes { start } else { out.len() });
        self.cell(out, &text);
    }

    /// Ends a row of at least one cell.
    #[inline]
    pub fn end_row(&self, out: &mut Vec<u8>) {
        out.truncate(out.len() - self.delimiter.len());
        out.extend_from_slice(b"\r\n");
    }

    /// Whole rows in the chosen encoding.
    ///
    /// # Errors
    /// If they hold a character that the encoding lacks.
    pub fn encode(&self, rows: Vec<u8>) -> Result<Vec<u8>> {
        let text = String::from_utf8(rows).map_err(|_| refuse("the store holds text that is not valid UTF-8"))?;
        if self.encoding == UTF_8 {
            return Ok(text.into_bytes());
        }
        if self.encoding == UTF_16LE || self.encoding == UTF_16BE {
            return Ok(text
                .encode_utf16()
                .flat_map(if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes })
                .collect());
        }
        // Some encoders map a character to a look-alike, so the test is whether the text comes back.
        let survives = |text: &str| self.encoding.decode_without_bom_handling(&self.encoding.encode(text).0).0 == text;
        if survives(&text) {
            return Ok(self.encoding.encode(&text).0.into_owned());
        }
        let lost = text.chars().find(|letter| !survives(&letter.to_string())).unwrap_or_default();
        Err(refuse(format!("{} has no \"{lost}\"; use UTF-8", self.encoding.name())))
    }
}
