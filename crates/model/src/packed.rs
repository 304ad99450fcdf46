//! The byte form of a value. Equal values have equal bytes, so that whole rows compare with one `memcmp`.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use jiff::Timestamp;
use jiff::civil::{Date, Time};

use crate::{Decimal, FieldId, Pending, Row, Value};

// A first byte below `NULL` is the length of a short text. The others are grouped by what follows them.
pub(crate) const NULL: u8 = 224;
const ABSENT: u8 = 225;
const UNREADABLE: u8 = 226;
pub(crate) const FALSE: u8 = 227;
const TRUE: u8 = 228;
const INTEGER_1: u8 = 229;
const INTEGER_4: u8 = 230;
const INTEGER_8: u8 = 231;
const FLOAT: u8 = 232;
const DATE: u8 = 233;
const TIME: u8 = 234;
const DATE_TIME: u8 = 235;
const TIMESTAMP: u8 = 236;
const UUID: u8 = 237;
const PENDING: u8 = 238;
const FIXED_SIZES: [u8; 15] = [1, 1, 1, 1, 1, 2, 5, 9, 9, 5, 8, 12, 13, 17, 7];
// These carry a length: one byte, or 255 and four more.
const LONG_TEXT: u8 = 239;
pub(crate) const DECIMAL: u8 = 240;
const JSON: u8 = 241;
const BYTES: u8 = 242;
const LIST: u8 = 243;
pub(crate) const SPELLED: u8 = 244;

/// One value inside a [`Batch`](crate::Batch), not yet decoded.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Packed<'a>(pub(crate) &'a [u8]);

impl<'a> Packed<'a> {
    /// No value.
    pub const NULL: Packed<'static> = Packed(&[NULL]);
    /// A field that is not mentioned, which is not the same as null.
    pub const ABSENT: Packed<'static> = Packed(&[ABSENT]);
    /// A cell that could not be read.
    pub const UNREADABLE: Packed<'static> = Packed(&[UNREADABLE]);

    /// Splits the first value off `bytes`.
    #[inline]
    pub(crate) fn split(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let size = match *bytes.first()? {
            length @ ..NULL => 1 + usize::from(length),
            tag @ NULL..LONG_TEXT => usize::from(FIXED_SIZES[usize::from(tag - NULL)]),
            _ if *bytes.get(1)? < 255 => 2 + usize::from(bytes[1]),
            _ => 6 + u32::from_le_bytes(*bytes.get(2..)?.first_chunk()?) as usize,
        };
        bytes.split_at_checked(size).map(|(value, rest)| (Self(value), rest))
    }

    /// The bytes of the value, tag included.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    /// Whether this is null.
    #[inline]
    pub fn is_null(self) -> bool {
        self.0[0] == NULL
    }

    /// Whether the field is not mentioned.
    #[inline]
    pub fn is_absent(self) -> bool {
        self.0[0] == ABSENT
    }

    /// Whether this is null or absent.
    #[inline]
    pub fn is_missing(self) -> bool {
        matches!(self.0[0], NULL | ABSENT)
    }

    /// Whether this is what a blank cell equals: null, absent, empty text or an empty list.
    #[inline]
    pub fn is_blank(self) -> bool {
        matches!(self.plain().0, [0 | NULL | ABSENT] | [LIST, 0])
    }

    /// Whether the cell could not be read.
    #[inline]
    pub fn is_unreadable(self) -> bool {
        self.0[0] == UNREADABLE
    }

    /// This value, or `other` if this one is absent.
    #[inline]
    pub fn or(self, other: Self) -> Self {
        if self.is_absent() { other } else { self }
    }

    /// The change that this value waits for, if it is pending.
    #[inline]
    pub fn pending(self) -> Option<Pending> {
        let &[PENDING, a, b, c, d, e, f] = self.0 else { return None };
        Some(Pending { change: u32::from_be_bytes([a, b, c, d]), field: FieldId(u16::from_be_bytes([e, f])) })
    }

    /// Whether the value has [other spellings](Self::spellings).
    #[inline]
    pub fn is_spelled(self) -> bool {
        self.0[0] == SPELLED
    }

    /// The value without its other spellings.
    #[inline]
    pub fn plain(self) -> Self {
        if self.0[0] == SPELLED { Row(self.payload()).get(0) } else { self }
    }

    /// How the value was spelled where it came from, if not in the usual way: a cell before it was trimmed, or a
    /// timestamp as SQLite holds it.
    pub fn spellings(self) -> impl Iterator<Item = Packed<'a>> {
        Row(if self.0[0] == SPELLED { self.payload() } else { &[] }).skip(1)
    }

    /// The bytes of the text, if this is text.
    #[inline]
    pub fn text(self) -> Option<&'a [u8]> {
        match self.0[0] {
            ..NULL => Some(&self.0[1..]),
            LONG_TEXT => Some(self.payload()),
            _ => None,
        }
    }

    /// The plain form of the number, if this is a decimal.
    #[inline]
    pub fn decimal(self) -> Option<&'a [u8]> {
        (self.0[0] == DECIMAL).then(|| self.payload())
    }

    /// The items, if this is a list.
    pub fn items(self) -> Row<'a> {
        Row(if self.0[0] == LIST { self.payload() } else { &[] })
    }

    /// Orders two values as [`Value::compare`] does.
    pub fn compare(self, other: Packed<'_>) -> Ordering {
        match (self.text(), other.text()) {
            (Some(ours), Some(theirs)) => ours.cmp(theirs),
            _ => self.value().compare(&other.value()),
        }
    }

    /// Decodes the value. An absent or unreadable one gives null.
    #[inline]
    pub fn value(self) -> Value<'a> {
        let (tag, body) = (self.0[0], &self.0[1..]);
        let text = || String::from_utf8_lossy(self.payload());
        match tag {
            ..NULL | LONG_TEXT => {
                let bytes = self.text().unwrap_or_default();
                std::str::from_utf8(bytes).map_or(Value::Bytes(Cow::Borrowed(bytes)), Value::from)
            }
            FALSE | TRUE => Value::Boolean(tag == TRUE),
            INTEGER_1 => Value::Integer(i64::from(body[0] as i8)),
            INTEGER_4 => Value::Integer(i64::from(i32::from_be_bytes(array(body)))),
            INTEGER_8 => Value::Integer(i64::from_be_bytes(array(body))),
            FLOAT => Value::Float(f64::from_be_bytes(array(body))),
            DATE => date(body).into(),
            TIME => time(body).into(),
            DATE_TIME => date(body).zip(time(&body[4..])).map(|(date, time)| date.to_datetime(time)).into(),
            TIMESTAMP => {
                Timestamp::new(i64::from_be_bytes(array(body)), i32::from_be_bytes(array(&body[8..]))).ok().into()
            }
            UUID => Value::Uuid(uuid::Uuid::from_bytes(array(body))),
            PENDING => self.pending().map_or(Value::Null, Value::Pending),
            DECIMAL => Value::Decimal(Decimal(text())),
            JSON => Value::Json(text()),
            BYTES => Value::Bytes(Cow::Borrowed(self.payload())),
            LIST => Value::List(self.items().map(Packed::value).collect()),
            SPELLED => self.plain().value(),
            _ => Value::Null,
        }
    }

    #[inline]
    fn payload(self) -> &'a [u8] {
        &self.0[if self.0[1] < 255 { 2 } else { 6 }..]
    }
}

impl fmt::Debug for Packed<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_absent() { out.write_str("Absent") } else { self.value().fmt(out) }
    }
}

fn array<const N: usize>(bytes: &[u8]) -> [u8; N] {
    bytes.first_chunk().copied().unwrap_or([0; N])
}

fn date(bytes: &[u8]) -> Option<Date> {
    Date::new(i16::from_be_bytes(array(bytes)), bytes[2] as i8, bytes[3] as i8).ok()
}

fn time(bytes: &[u8]) -> Option<Time> {
    Time::new(bytes[0] as i8, bytes[1] as i8, bytes[2] as i8, i32::from_be_bytes(array(&bytes[3..]))).ok()
}

#[inline(always)]
pub(crate) fn put_text(out: &mut Vec<u8>, text: &[u8]) {
    if text.len() < usize::from(NULL) {
        out.push(text.len() as u8);
        out.extend_from_slice(text);
    } else {
        put_sized(out, LONG_TEXT, text);
    }
}

#[inline]
pub(crate) fn put_sized(out: &mut Vec<u8>, tag: u8, payload: &[u8]) {
    out.extend_from_slice(&[tag, payload.len().min(255) as u8]);
    if payload.len() >= 255 {
        out.extend_from_slice(&(payload.len() as u32).to_le_bytes());
    }
    out.extend_from_slice(payload);
}

/// Adds the first `length` bytes of a block.
#[inline(always)]
pub(crate) fn put_start<const N: usize>(out: &mut Vec<u8>, block: &[u8; N], length: usize) {
    let end = out.len() + length;
    out.extend_from_slice(block);
    out.truncate(end);
}

/// The eight digits of a number under 10^8, one in each byte, the first in the lowest.
#[inline(always)]
fn digits(number: u64) -> u64 {
    let fours = (number / 10_000) | ((number % 10_000) << 32);
    let high = ((fours * 10_486) >> 20) & 0x0000_007F_0000_007F;
    let twos = high | ((fours - high * 100) << 16);
    let high = ((twos * 103) >> 10) & 0x000F_000F_000F_000F;
    high | ((twos - high * 10) << 8)
}

/// No branch depends on the digits, because a scan would mispredict it for every record.
#[inline]
pub(crate) fn put_scaled(out: &mut Vec<u8>, units: i64, scale: usize) {
    const HALF: u64 = 100_000_000;
    let size = units.unsigned_abs();
    if size >= HALF * HALF || scale >= 16 {
        return put(out, &Decimal::parse(&format!("{units}e-{scale}")).into());
    }
    let all = u128::from(digits(size / HALF)) | (u128::from(digits(size % HALF)) << 64);
    let (skipped, sign) = ((all.trailing_zeros() as usize / 8).min(15 - scale), usize::from(units < 0));
    let (whole, fraction) = (16 - scale - skipped, scale.saturating_sub(all.leading_zeros() as usize / 8));
    let (text, point) = (all | u128::from_le_bytes([b'0'; 16]), usize::from(fraction > 0));
    put_start(out, &[DECIMAL, (sign + whole + point + fraction) as u8, b'-'], 2 + sign);
    put_start(out, &(text >> (8 * skipped)).to_le_bytes(), whole);
    put_start(out, &((text >> (8 * (15 - scale))) & !0xFF | u128::from(b'.')).to_le_bytes(), point + fraction);
}

#[inline]
pub(crate) fn put_integer(out: &mut Vec<u8>, number: i64) {
    if let Ok(small) = i8::try_from(number) {
        out.extend_from_slice(&[INTEGER_1, small as u8]);
    } else if let Ok(medium) = i32::try_from(number) {
        put_fixed(out, INTEGER_4, medium.to_be_bytes());
    } else {
        put_fixed(out, INTEGER_8, number.to_be_bytes());
    }
}

#[inline]
pub(crate) fn put_date(out: &mut Vec<u8>, date: Date) {
    put_fixed(out, DATE, date_bytes(date));
}

#[inline]
fn put_fixed<const N: usize>(out: &mut Vec<u8>, tag: u8, body: [u8; N]) {
    let mut value = [tag; 17];
    value[1..=N].copy_from_slice(&body);
    out.extend_from_slice(&value[..=N]);
}

#[inline]
fn date_bytes(date: Date) -> [u8; 4] {
    let [high, low] = date.year().to_be_bytes();
    [high, low, date.month() as u8, date.day() as u8]
}

fn time_bytes(time: Time) -> [u8; 7] {
    let [a, b, c, d] = time.subsec_nanosecond().to_be_bytes();
    [time.hour() as u8, time.minute() as u8, time.second() as u8, a, b, c, d]
}

pub(crate) fn put(out: &mut Vec<u8>, value: &Value<'_>) {
    match value {
        Value::Null => out.push(NULL),
        Value::Boolean(value) => out.push(FALSE + u8::from(*value)),
        Value::Integer(number) => put_integer(out, *number),
        // Adding zero turns -0 into 0.
        Value::Float(number) => {
            put_fixed(out, FLOAT, if number.is_nan() { f64::NAN } else { number + 0.0 }.to_be_bytes())
        }
        Value::Decimal(number) => put_sized(out, DECIMAL, number.as_str().as_bytes()),
        Value::Text(text) => put_text(out, text.as_bytes()),
        Value::Date(date) => put_date(out, *date),
        Value::Time(time) => put_fixed(out, TIME, time_bytes(*time)),
        Value::DateTime(civil) => {
            put_fixed(out, DATE_TIME, date_bytes(civil.date()));
            out.extend_from_slice(&time_bytes(civil.time()));
        }
        Value::Timestamp(instant) => {
            put_fixed(out, TIMESTAMP, instant.as_second().to_be_bytes());
            out.extend_from_slice(&instant.subsec_nanosecond().to_be_bytes());
        }
        Value::Uuid(uuid) => put_fixed(out, UUID, uuid.into_bytes()),
        Value::Json(text) => put_sized(out, JSON, text.as_bytes()),
        Value::Bytes(bytes) => put_sized(out, BYTES, bytes),
        Value::List(items) => {
            let mut payload = Vec::new();
            items.iter().for_each(|item| put(&mut payload, item));
            put_sized(out, LIST, &payload);
        }
        Value::Pending(pending) => {
            put_fixed(out, PENDING, pending.change.to_be_bytes());
            out.extend_from_slice(&pending.field.0.to_be_bytes());
        }
    }
}
