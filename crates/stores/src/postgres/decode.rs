//! PostgreSQL's binary values, which no setting of a session can change.

use std::fmt::Write;

use jiff::civil::{Date, DateTime, Time, date};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use rowplan_model::{Batch, Decimal, Packed, StoreError, StoreResult, Type, Value};

/// 2000-01-01, from which PostgreSQL counts, in microseconds since 1970.
const EPOCH: i64 = 946_684_800_000_000;

/// Adds a value of the type that [`select_term`](super::read::select_term) asked for.
#[inline]
pub(super) fn push(kind: &Type, bytes: Option<&[u8]>, out: &mut Batch) -> StoreResult {
    match (kind, bytes) {
        (_, None) => out.push_packed(Packed::NULL),
        (Type::Text | Type::Enum(_), Some(text)) => out.push_text(text),
        (Type::Integer, Some(bytes)) => out.push_integer(i64::from_be_bytes(bytes.try_into()?)),
        (Type::Boolean, Some(bytes)) => out.push_boolean(bytes == [1]),
        (Type::Decimal, Some(bytes)) => push_numeric(bytes, out)?,
        (Type::Date, Some(bytes)) if let Some(day) = day(bytes).filter(|day| day.year() > 0) => out.push_date(day),
        (kind, Some(bytes)) => out.push(&with_era(value(kind, bytes)?)),
    }
    Ok(())
}

#[inline]
fn day(bytes: &[u8]) -> Option<Date> {
    // By way of the farthest zone, because the last day of 9999 has no instant in UTC.
    let midnight = i64::from(i32::from_be_bytes(bytes.try_into().ok()?)) * 86_400 + EPOCH / 1_000_000;
    Some(Offset::MAX.to_datetime(Timestamp::from_second(midnight - i64::from(Offset::MAX.seconds())).ok()?).date())
}

/// A moment before the year 1 as the text that PostgreSQL reads back.
#[inline]
fn with_era(value: Value<'_>) -> Value<'_> {
    let civil = match value {
        Value::Date(day) if day.year() < 1 => day.into(),
        Value::DateTime(civil) if civil.year() < 1 => civil,
        Value::Timestamp(instant) if instant.as_second() < -62_135_596_800 => Offset::UTC.to_datetime(instant),
        _ => return value,
    };
    format!("{:04}-{:02}-{:02} {}Z BC", 1 - civil.year(), civil.month(), civil.day(), civil.time()).into()
}

fn value<'a>(kind: &Type, bytes: &'a [u8]) -> StoreResult<Value<'a>> {
    let beyond = |count: i64, most: i64| match count {
        _ if count == most => Ok("infinity".into()),
        _ if count == -most - 1 => Ok("-infinity".into()),
        _ => Err(StoreError::new("a date is beyond the year 9999")),
    };
    let start = DateTime::from(date(2000, 1, 1));
    Ok(match kind {
        Type::Float if bytes.len() == 4 => Value::Float(f32::from_be_bytes(bytes.try_into()?).to_string().parse()?),
        Type::Float => Value::Float(f64::from_be_bytes(bytes.try_into()?)),
        Type::Date => {
            let days = i32::from_be_bytes(bytes.try_into()?);
            day(bytes).map_or_else(|| beyond(days.into(), i32::MAX.into()), |day| Ok(day.into()))?
        }
        Type::Time | Type::DateTime | Type::Timestamp => {
            let count = i64::from_be_bytes(bytes.try_into()?);
            let length = SignedDuration::from_micros(count);
            match kind {
                Type::Time => Time::midnight().checked_add(length).map_or("24:00:00".into(), Value::Time),
                Type::DateTime => {
                    start.checked_add(length).map_or_else(|_| beyond(count, i64::MAX), |civil| Ok(civil.into()))?
                }
                _ => Timestamp::from_microsecond(count.saturating_add(EPOCH))
                    .map_or_else(|_| beyond(count, i64::MAX), |instant| Ok(instant.into()))?,
            }
        }
        Type::Uuid => Value::Uuid(uuid::Uuid::from_slice(bytes)?),
        Type::Bytes => Value::Bytes(bytes.into()),
        Type::Json => Value::Json(std::str::from_utf8(bytes)?.into()),
        _ => std::str::from_utf8(bytes).map(|text| kind.parse(text).unwrap_or(text.into()))?,
    })
}

/// A numeric is a count, a weight, a sign and a scale, and then digits in base 10,000.
#[inline]
fn push_numeric(bytes: &[u8], out: &mut Batch) -> StoreResult {
    let [_, weight, sign, _, digits @ ..] = bytes.as_chunks().0 else {
        return Err(StoreError::new("a numeric is cut short"));
    };
    let (sign, numbers) = (u16::from_be_bytes(*sign), digits.iter().map(|digit| i64::from(u16::from_be_bytes(*digit))));
    let places = digits.len() as i32 - 1 - i32::from(i16::from_be_bytes(*weight));
    match sign {
        0 | 0x4000 if digits.is_empty() => out.push_scaled(0, 0),
        0 | 0x4000 if digits.len() as i32 - places.min(0) <= 4 && places <= 4 => {
            let size =
                numbers.fold(0, |size, digit| size * 10_000 + digit) * 10_000_i64.pow(places.min(0).unsigned_abs());
            out.push_scaled(if sign == 0 { size } else { -size }, places.max(0) as usize * 4);
        }
        0 | 0x4000 => {
            let mut text = "0000".repeat((places.max(0) as usize).saturating_sub(digits.len()));
            numbers.chain((places..0).map(|_| 0)).try_for_each(|digit| write!(text, "{digit:04}"))?;
            text.insert(text.len() - places.max(0) as usize * 4, '.');
            out.push(&Decimal::parse(&format!("{}{text}", if sign == 0 { "" } else { "-" })).into());
        }
        other => out.push_text([&b"NaN"[..], b"Infinity", b"", b"-Infinity"][usize::from(other >> 12 & 3)]),
    }
    Ok(())
}

/// Splits the bytes of a binary `COPY` into rows, wherever its pieces end.
#[derive(Default)]
pub(super) struct CopyRows {
    rest: Vec<u8>,
    has_begun: bool,
}

impl CopyRows {
    /// The signature, the flags and the length of an extension, which is 0.
    const HEADER: usize = 19;

    pub fn feed(&mut self, piece: &[u8], kinds: &[&Type], sink: &mut rowplan_model::Sink<'_>) -> StoreResult {
        let mut joined = std::mem::take(&mut self.rest);
        if !joined.is_empty() {
            joined.extend_from_slice(piece);
        }
        let mut bytes = if joined.is_empty() { piece } else { &joined };
        if let Some(rest) = bytes.get(Self::HEADER..).filter(|_| !self.has_begun) {
            (bytes, self.has_begun) = (rest, true);
        }
        while self.has_begun && !bytes.is_empty() {
            let Some(rest) = Self::row(bytes, kinds, sink).transpose()? else {
                let whole = sink.len();
                sink.truncate(whole);
                break;
            };
            sink.end_record()?;
            bytes = rest;
        }
        self.rest.extend_from_slice(bytes);
        Ok(())
    }

    /// Adds one row's values and returns what follows it. `None` if the row is not all there, or is the trailer.
    #[inline]
    fn row<'a>(bytes: &'a [u8], kinds: &[&Type], out: &mut Batch) -> Option<StoreResult<&'a [u8]>> {
        let (_, mut rest) = bytes.split_first_chunk::<2>().filter(|(count, _)| **count != [0xFF; 2])?;
        for kind in kinds {
            let (length, after) = rest.split_first_chunk()?;
            let length = usize::try_from(i32::from_be_bytes(*length)).ok();
            let value;
            (value, rest) = after.split_at_checked(length.unwrap_or(0))?;
            if let Err(error) = push(kind, length.map(|_| value), out) {
                return Some(Err(error));
            }
        }
        Some(Ok(rest))
    }
}
