//! Dates and times as people write them.

use jiff::civil::{Date, Time};
use jiff::tz::{Offset, TimeZone};
use rowplan_model::iso;

/// Month names in English, German, French, Spanish, Italian, Portuguese and Dutch. Three letters or more of one will do.
const MONTHS: [&str; 12] = [
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février fevrier febrero febbraio fevereiro februari",
    "march märz maerz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro",
];
const FILLERS: [&str; 14] = ["st", "nd", "rd", "th", "of", "de", "at", "er", "t", "年", "月", "日", "년", "월"];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The day that a cell names.
pub(crate) enum Day {
    /// It is the same in any date order.
    Certain(Date),
    /// It is one of these: day first, month first or year first.
    ByOrder([Option<Date>; 3]),
}

/// Splits a cell into its date, and the time with its zone.
pub(crate) fn split(text: &str) -> (&str, &str) {
    match text.find(':') {
        Some(colon) => text.split_at(text[..colon].trim_end_matches(|letter: char| letter.is_ascii_digit()).len()),
        None => (text, ""),
    }
}

pub(crate) fn day(text: &str) -> Option<Day> {
    let (mut numbers, mut count, mut month) = ([(0, 0); 3], 0, None);
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let ends = |letter: char| {
            letter.is_ascii_digit() != first.is_ascii_digit() || letter.is_alphabetic() != first.is_alphabetic()
        };
        let (token, after) = rest.split_at(rest.find(ends).unwrap_or(rest.len()));
        rest = after;
        if first.is_ascii_digit() {
            *numbers.get_mut(count)? = (token.parse::<i32>().ok()?, token.len());
            count += 1;
        } else if first.is_alphabetic() {
            let word = token.to_lowercase();
            let starts = |name: &str| word.chars().count() >= 3 && name.starts_with(&word);
            let mut months = (1..).zip(MONTHS).filter(|(_, names)| names.split(' ').any(starts));
            match (months.next(), months.next()) {
                (Some((number, _)), None) if month.is_none() => month = Some(number),
                _ if FILLERS.contains(&word.as_str()) || word == "일" || WEEKDAYS.into_iter().any(starts) => {}
                _ => return None,
            }
        } else if !token.chars().all(|letter| {
            matches!(letter, '/' | '-' | '.' | ',' | '\u{2013}' | '\u{200E}' | '\u{200F}') || letter.is_whitespace()
        }) {
            return None;
        }
    }
    let [a, b, c] = numbers;
    match (month, count) {
        (Some(month), 2) if a.1 == 4 => date(a, (month, 1), b).map(Day::Certain),
        (Some(month), 2) => date(b, (month, 1), a).map(Day::Certain),
        (None, 1) if a.1 == 8 && a.0 / 1_000_000 >= 19 => {
            date((a.0 / 10_000, 4), (a.0 / 100 % 100, 2), (a.0 % 100, 2)).map(Day::Certain)
        }
        (None, 3) if a.1 == 4 => date(a, b, c).map(Day::Certain),
        (None, 3) => Some(Day::ByOrder([date(c, b, a), date(c, a, b), date(a, b, c)])),
        _ => None,
    }
}

/// Marks a two-digit year that spreadsheets put in one century and other programs in the next.
pub(crate) const UNCLEAR_CENTURY: i16 = -2000;

/// Each part is its value and its count of digits.
fn date(year: (i32, usize), month: (i32, usize), day: (i32, usize)) -> Option<Date> {
    let year = match year {
        (year, 4) => year as i16,
        (year @ ..30, 2) => year as i16 + 2000,
        (year @ 69.., 2) => year as i16 + 1900,
        (year, 2) => year as i16 + UNCLEAR_CENTURY,
        _ => return None,
    };
    Date::new(year, month.0 as i8, day.0 as i8).ok().filter(|_| month.1 <= 2 && day.1 <= 2)
}

/// Reads a time on a clock of 12 or 24 hours, and the offset or zone after it.
pub(crate) fn clock(text: &str) -> Option<(Time, Option<TimeZone>)> {
    let (digits, rest) =
        text.split_at(text.find(|letter: char| !matches!(letter, '0'..='9' | ':' | '.' | ',')).unwrap_or(text.len()));
    let (whole, fraction) =
        digits.split_once(['.', ',']).map_or((digits, None), |(whole, fraction)| (whole, Some(fraction)));
    let mut parts = whole.split(':');
    let mut hour: i8 = parts.next()?.parse().ok()?;
    let mut sixtieths = || parts.next().map(|part| part.parse::<i8>().ok().filter(|_| part.len() == 2));
    let (minute, second) = (sixtieths(), sixtieths());
    let is_digits = |digits: &&str| second.is_some() && digits.bytes().all(|byte| byte.is_ascii_digit());
    let nanosecond = fraction.map_or(Some(0), |digits| iso::nanoseconds(Some(digits).filter(is_digits)?.as_bytes()))?;
    let mut rest = rest.trim_start();
    let starts = |half: &&str| rest.get(..half.len()).is_some_and(|own| own.eq_ignore_ascii_case(half));
    match ["am", "pm", "a.m.", "p.m.", "a. m.", "p. m.", "a.\u{A0}m.", "p.\u{A0}m."].into_iter().find(starts) {
        Some(half) if (1..=12).contains(&hour) => {
            (hour, rest) = (hour % 12 + if half.starts_with('p') { 12 } else { 0 }, rest[half.len()..].trim_start());
        }
        None if minute.is_some() => {}
        _ => return None,
    }
    let time = Time::new(hour, minute.unwrap_or(Some(0))?, second.unwrap_or(Some(0))?, nanosecond)
        .ok()
        .filter(|_| parts.next().is_none())?;
    Some((time, if rest.is_empty() { None } else { Some(zone(rest)?) }))
}

fn zone(text: &str) -> Option<TimeZone> {
    let written = text.split(['[', '(']).next().unwrap_or_default().trim();
    let offset = written.trim_start_matches("UTC").trim_start_matches("GMT").trim_end_matches("UTC").trim();
    match offset.as_bytes() {
        [] if !written.is_empty() => Some(TimeZone::UTC),
        &[sign, hours] => iso::offset(&[sign, b'0', hours]).map(Offset::to_time_zone),
        _ if text.contains('/') && !offset.starts_with(['+', '-', 'Z']) => {
            TimeZone::get(text.trim_matches(['[', ']'])).ok()
        }
        offset => iso::offset(offset).map(Offset::to_time_zone),
    }
}
