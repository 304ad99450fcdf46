//! The ISO 8601 forms that stores and saved plans hold.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;

/// Reads exactly `YYYY-MM-DD`.
#[inline(always)]
pub fn date(text: &[u8]) -> Option<Date> {
    let &[a, b, c, d, b'-', e, f, b'-', g, h] = text else { return None };
    Date::new(i16::from(pair(a, b)?) * 100 + i16::from(pair(c, d)?), pair(e, f)?, pair(g, h)?).ok()
}

/// Writes `YYYY-MM-DD`, unless the year is negative.
#[inline]
pub fn date_text(date: Date) -> Option<[u8; 10]> {
    let digits = |number: u8| [b'0' + number / 10, b'0' + number % 10];
    let year = u16::try_from(date.year()).ok()?;
    let [[a, b], [c, d], [e, f], [g, h]] =
        [(year / 100) as u8, (year % 100) as u8, date.month() as u8, date.day() as u8].map(digits);
    Some([a, b, c, d, b'-', e, f, b'-', g, h])
}

/// Reads `HH:MM`, with optional seconds and up to nine digits of their fraction.
pub fn time(text: &[u8]) -> Option<Time> {
    clock(text).filter(|(_, rest)| rest.is_empty()).map(|(time, _)| time)
}

/// Reads a date, then optionally `T` or a space, a time and an offset.
pub fn date_time(text: &[u8]) -> Option<(DateTime, Option<Offset>)> {
    let day = date(text.get(..10)?)?;
    let (time, rest) = match &text[10..] {
        [] => return Some((day.into(), None)),
        [b'T' | b't' | b' ', rest @ ..] => clock(rest)?,
        _ => return None,
    };
    Some((day.to_datetime(time), if rest.is_empty() { None } else { Some(offset(rest)?) }))
}

/// Reads an instant. A time without an offset is in UTC.
pub fn timestamp(text: &[u8]) -> Option<Timestamp> {
    let (civil, offset) = date_time(text)?;
    offset.unwrap_or(Offset::UTC).to_timestamp(civil).ok()
}

/// Reads `Z`, or a sign with hours and optional minutes and seconds, with or without colons.
pub fn offset(text: &[u8]) -> Option<Offset> {
    let (sign, hours, minutes, seconds) = match *text {
        [b'Z' | b'z'] => return Some(Offset::UTC),
        [sign, a, b] => (sign, pair(a, b)?, 0, 0),
        [sign, a, b, c, d] | [sign, a, b, b':', c, d] => (sign, pair(a, b)?, pair(c, d)?, 0),
        [sign, a, b, c, d, e, f] | [sign, a, b, b':', c, d, b':', e, f] => {
            (sign, pair(a, b)?, pair(c, d)?, pair(e, f)?)
        }
        _ => return None,
    };
    let total = i32::from(hours) * 3600 + i32::from(minutes) * 60 + i32::from(seconds);
    match sign {
        b'+' | b'-' if minutes < 60 && seconds < 60 => {
            Offset::from_seconds(if sign == b'-' { -total } else { total }).ok()
        }
        _ => None,
    }
}

/// Reads the digits after a decimal mark as nanoseconds. Digits finer than that must be zeros.
pub fn nanoseconds(digits: &[u8]) -> Option<i32> {
    let padded = digits.iter().chain(std::iter::repeat(&b'0')).take(9);
    let is_exact = !digits.is_empty() && digits.iter().skip(9).all(|&digit| digit == b'0');
    is_exact.then(|| padded.fold(0, |total, digit| total * 10 + i32::from(digit - b'0')))
}

fn clock(text: &[u8]) -> Option<(Time, &[u8])> {
    let &[a, b, b':', c, d, ref rest @ ..] = text else { return None };
    let (second, nanosecond, rest) = match *rest {
        [b':', e, f, b'.', ref rest @ ..] => {
            let (digits, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
            (pair(e, f)?, nanoseconds(digits)?, rest)
        }
        [b':', e, f, ref rest @ ..] => (pair(e, f)?, 0, rest),
        _ => (0, 0, rest),
    };
    Some((Time::new(pair(a, b)?, pair(c, d)?, second, nanosecond).ok()?, rest))
}

#[inline]
fn pair(tens: u8, ones: u8) -> Option<i8> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| (tens * 10 + ones) as i8)
}
