//! One cell as a date, a time, both, or an instant.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use rowplan_formats::{Cell, Kind, serial_date};
use rowplan_model::{Code, Type, Value, iso};

use super::convention::Doubt;
use super::moment::{self, Day, UNCLEAR_CENTURY};
use super::{CellReader, Flaw, flaw};

fn invalid(kind: &Type) -> Flaw {
    let (expected, example) = match kind {
        Type::Date => ("a date", "2024-12-31"),
        Type::Time => ("a time", "17:30"),
        _ => ("a date and time", "2024-12-31 17:30"),
    };
    flaw(Code::InvalidDate, [("expected", &expected), ("example", &example)])
}

impl CellReader {
    pub(super) fn moment(&mut self, kind: &Type, cell: Cell<'_>) -> Result<Value<'static>, Flaw> {
        let text = cell.text;
        let serial = || serial_date(text.replace(',', ".").parse().ok()?, self.from_1904);
        if *kind == Type::Time {
            let typed = || moment::clock(text).filter(|(_, zone)| zone.is_none()).map(|(time, _)| time);
            let fraction =
                || serial().filter(|_| cell.kind == Kind::Float && text.starts_with('0')).map(|civil| civil.time());
            return fraction().or_else(typed).map(Value::Time).ok_or_else(|| invalid(kind));
        }
        // Five digits are a spreadsheet's count of days, from 1927 to 2173. Fewer could as well be a year.
        let whole = text.split(['.', ',']).next().unwrap_or_default();
        let is_serial = whole.len() == 5
            && !whole.starts_with('0')
            && matches!(cell.kind, Kind::Float | Kind::Text)
            && whole.bytes().all(|byte| byte.is_ascii_digit());
        let (civil, zone) = match iso::date_time(text.as_bytes()) {
            Some((civil, offset)) => (civil, offset.map(Offset::to_time_zone)),
            None if is_serial => (serial().ok_or_else(|| invalid(kind))?, None),
            None => self.written_moment(kind, text)?,
        };
        self.as_type(kind, civil, zone)
    }

    fn written_moment(&mut self, kind: &Type, text: &str) -> Result<(DateTime, Option<TimeZone>), Flaw> {
        let (day, clock) = moment::split(text);
        let (time, zone) = if clock.is_empty() {
            (Time::midnight(), None)
        } else {
            moment::clock(clock).ok_or_else(|| {
                // An abbreviation such as CST names several zones, and dropping it would shift the time.
                let has_zone = clock.rsplit_once(' ').is_some_and(|(time, zone)| {
                    zone.len() > 2
                        && zone.bytes().all(|byte| byte.is_ascii_uppercase())
                        && moment::clock(time).is_some()
                });
                let unclear = [("expected", &"clear about its zone" as _), ("example", &"2024-12-31 10:00+01:00" as _)];
                if has_zone { flaw(Code::InvalidDate, unclear) } else { invalid(kind) }
            })?
        };
        let unclear =
            || flaw(Code::InvalidDate, [("expected", &"clear about its century"), ("example", &"1955-12-31")]);
        let date = match moment::day(day).ok_or_else(|| invalid(kind))? {
            Day::Certain(date) => date,
            Day::ByOrder(readings) => self.orders.choose(text, readings, false).map_err(|doubt| match doubt {
                Doubt::Invalid => invalid(kind),
                Doubt::Ambiguous(first, _) if first.year() < UNCLEAR_CENTURY + 100 => unclear(),
                Doubt::Ambiguous(first, second) => {
                    let [first, second] = [first, second].map(|date| {
                        let year = if date.year() < UNCLEAR_CENTURY + 100 {
                            date.year() - UNCLEAR_CENTURY + 2000
                        } else {
                            date.year()
                        };
                        format!("{} {year}", date.strftime("%-d %B"))
                    });
                    flaw(Code::AmbiguousDate, [("first", &first), ("second", &second)])
                }
                Doubt::Mixed(other) => flaw(Code::MixedDateOrders, [("other", &other)]),
            })?,
        };
        if date.year() < UNCLEAR_CENTURY + 100 { Err(unclear()) } else { Ok((date.to_datetime(time), zone)) }
    }

    fn as_type(&self, kind: &Type, civil: DateTime, zone: Option<TimeZone>) -> Result<Value<'static>, Flaw> {
        match kind {
            Type::Date if civil.time() == Time::midnight() => Ok(civil.date().into()),
            Type::Date => {
                Err(flaw(Code::InvalidDate, [("expected", &"a date without a time"), ("example", &civil.date())]))
            }
            Type::DateTime if zone.is_none() => Ok(civil.into()),
            Type::DateTime => Ok(self.zone.to_datetime(self.instant(civil, zone)?).into()),
            _ => self.instant(civil, zone).map(Value::Timestamp),
        }
    }

    fn instant(&self, civil: DateTime, zone: Option<TimeZone>) -> Result<Timestamp, Flaw> {
        let zone = zone.as_ref().unwrap_or(&self.zone);
        match zone.to_ambiguous_timestamp(civil) {
            unclear if unclear.is_ambiguous() => {
                Err(flaw(Code::UnclearTime, [("zone", &zone.iana_name().unwrap_or("the zone"))]))
            }
            clear => clear.unambiguous().map_err(|_| out_of_range()),
        }
    }

    /// Reads a cell as its typed header says.
    pub(super) fn declared_moment(&self, kind: &Type, cell: Cell<'_>) -> Result<Value<'static>, Flaw> {
        let Some((type_name, moments)) =
            self.typed.as_ref().and_then(|typed| Some((typed.type_name, typed.moments.as_ref()?)))
        else {
            return Err(invalid(kind));
        };
        let epoch = moments.epoch.unwrap_or(Timestamp::UNIX_EPOCH).as_nanosecond();
        let (civil, zone) = if cell.text == "0000-00-00" && type_name == "RecordTime" {
            return Ok(Value::Null);
        } else if moments.epoch.is_some() && type_name != "DateInt" {
            let count: i64 = cell
                .text
                .parse()
                .map_err(|_| flaw(Code::InvalidNumber, [("expected", &"a count since the epoch"), ("example", &60)]))?;
            let length = i128::from(count).checked_mul(moments.unit).and_then(|length| length.checked_add(epoch));
            let instant = length.and_then(|length| Timestamp::from_nanosecond(length).ok()).ok_or_else(out_of_range)?;
            (Offset::UTC.to_datetime(instant), Some(TimeZone::UTC))
        } else {
            let read = if cell.kind == Kind::Moment {
                iso::date_time(cell.text.as_bytes())
            } else {
                moments.layout.parse(cell.text)
            };
            let (civil, offset) = read.ok_or_else(|| {
                flaw(Code::InvalidDate, [("expected", &"in the header's layout"), ("example", &moments.layout.text)])
            })?;
            (civil, offset.map(Offset::to_time_zone))
        };
        if type_name == "DateInt" {
            let count = (self.instant(civil, zone)?.as_nanosecond() - epoch) / moments.unit;
            return i64::try_from(count).map(Value::Integer).map_err(|_| out_of_range());
        }
        let kept = civil.subsec_nanosecond() - civil.subsec_nanosecond() % moments.granularity as i32;
        self.as_type(kind, civil.with().subsec_nanosecond(kept).build().map_err(|_| out_of_range())?, zone)
    }
}

fn out_of_range() -> Flaw {
    flaw(Code::OutOfRange, [("bound", &"within the years 1 to 9999")])
}
