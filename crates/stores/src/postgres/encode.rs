//! Values as the text that PostgreSQL reads, in ISO forms that mean the same under any setting.

use std::io::Write;

use rowplan_model::{Packed, Value, iso};

/// The text of a value that is not null.
#[inline]
pub(super) fn text<'a>(value: Packed<'a>, scratch: &'a mut Vec<u8>) -> &'a [u8] {
    if let Some(text) = value.text().or(value.decimal()) {
        return text;
    }
    scratch.clear();
    match value.value() {
        Value::Integer(number) => scratch.extend(itoa::Buffer::new().format(number).as_bytes()),
        Value::Boolean(value) => scratch.push(if value { b't' } else { b'f' }),
        Value::Date(date) if let Some(text) = iso::date_text(date) => scratch.extend(text),
        Value::List(_) => *scratch = array(value.plain().items()).into_bytes(),
        // Writing to a vector cannot fail.
        other => drop(write!(scratch, "{other}")),
    }
    scratch
}

/// The parameter with this number as an array of text. The subquery hides its length, so that the planner goes by an
/// index where there is one, and hashes the array and not the table where there is none.
pub(super) fn array_parameter(number: usize) -> String {
    format!("(SELECT ${number}::text::text[])")
}

/// An array literal. An absent value is null in it.
pub(super) fn array<'a>(values: impl IntoIterator<Item = Packed<'a>>) -> String {
    let (mut out, mut scratch) = (b"{".to_vec(), Vec::new());
    for value in values {
        out.extend_from_slice(if out.len() > 1 { b"," } else { b"" });
        if value.is_missing() {
            out.extend_from_slice(b"NULL");
            continue;
        }
        out.push(b'"');
        escape(text(value, &mut scratch), &mut out, |byte| matches!(byte, b'"' | b'\\').then_some(byte));
        out.push(b'"');
    }
    out.push(b'}');
    String::from_utf8(out).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// Adds a line of `COPY`'s text format.
#[inline]
pub(super) fn copy_line<'a>(values: impl Iterator<Item = Packed<'a>>, scratch: &mut Vec<u8>, out: &mut Vec<u8>) {
    for value in values {
        if value.is_null() {
            out.extend_from_slice(b"\\N");
        } else {
            escape(text(value, scratch), out, |byte| {
                [(b'\\', b'\\'), (b'\n', b'n'), (b'\r', b'r'), (b'\t', b't')]
                    .iter()
                    .find(|pair| pair.0 == byte)
                    .map(|pair| pair.1)
            });
        }
        out.push(b'\t');
    }
    out.pop();
    out.push(b'\n');
}

#[inline]
fn escape(text: &[u8], out: &mut Vec<u8>, escaped: impl Fn(u8) -> Option<u8>) {
    if !text.iter().fold(false, |found, &byte| found | (byte < b'#') & (byte != b' ') | (byte == b'\\')) {
        return out.extend_from_slice(text);
    }
    for &byte in text {
        match escaped(byte) {
            Some(letter) => out.extend([b'\\', letter]),
            None => out.push(byte),
        }
    }
}
