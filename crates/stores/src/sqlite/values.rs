//! Values as SQLite holds them. One that is held in an unusual form keeps that form, so that undo can restore it.

use rowplan_model::{Batch, Decimal, Field, Packed, Type, Value, iso};
use rusqlite::Statement;
use rusqlite::types::ValueRef;

pub(super) fn as_stored(stored: ValueRef<'_>) -> Value<'_> {
    match stored {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(text) => std::str::from_utf8(text).map_or(Value::Bytes(text.into()), Value::from),
        ValueRef::Blob(bytes) => Value::Bytes(bytes.into()),
    }
}

#[inline(always)]
pub(super) fn push(field: &Field, stored: ValueRef<'_>, out: &mut Batch) {
    if let (Type::Text | Type::Enum(_), ValueRef::Text(text)) = (&field.kind, stored) {
        return out.push_text(text);
    }
    push_other(field, stored, out);
}

#[inline(never)]
fn push_other(field: &Field, stored: ValueRef<'_>, out: &mut Batch) {
    match (stored, &field.kind) {
        (ValueRef::Real(number), Type::Float) => out.push(&Value::Float(number)),
        (ValueRef::Null, _) => out.push_packed(Packed::NULL),
        (ValueRef::Integer(number), Type::Integer) => out.push_integer(number),
        (ValueRef::Integer(number @ (0 | 1)), Type::Boolean) => out.push_boolean(number == 1),
        (ValueRef::Integer(number), Type::Decimal) => out.push_scaled(number, 0),
        (ValueRef::Real(number), Type::Decimal) if let Some((units, scale)) = scaled(number, field) => {
            out.push_scaled(units, scale)
        }
        (ValueRef::Text(text), Type::Date) if let Some(date) = iso::date(text) => out.push_date(date),
        _ => push_converted(&field.kind, stored, out),
    }
}

/// The float as a count of its field's smallest places, if it is the float of such a count.
#[inline]
fn scaled(number: f64, field: &Field) -> Option<(i64, usize)> {
    let scale = field.rules.scale.unwrap_or(6) as usize;
    let factor = *[1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9].get(scale)?;
    let units = (number * factor + 0.5_f64.copysign(number)) as i64;
    (units.unsigned_abs() < 10_u64.pow(15) && units as f64 / factor == number).then_some((units, scale))
}

#[inline(never)]
fn push_converted(kind: &Type, stored: ValueRef<'_>, out: &mut Batch) {
    let stored = as_stored(stored);
    let value = match (&stored, kind) {
        (Value::Bytes(_), Type::Bytes) => return out.push(&stored),
        (Value::Float(number), Type::Decimal) => Decimal::from_float(*number).map(Value::Decimal),
        (Value::Bytes(bytes), Type::Uuid) => uuid::Uuid::from_slice(bytes).ok().map(Value::Uuid),
        (Value::Bytes(_), _) => None,
        (Value::Text(text), Type::Date) => iso::date_time(text.as_bytes())
            .map(|(civil, _)| civil)
            .filter(|civil| *civil == civil.date().into())
            .map(|civil| civil.date().into()),
        (Value::Text(text), _) => kind.parse(text),
        _ => kind.convert(&stored),
    };
    match value {
        Some(value)
            if stored
                .as_str()
                .is_some_and(|text| !kind.is_number() && *kind != Type::Boolean && value.is_written_as(text)) =>
        {
            out.push(&value)
        }
        Some(Value::Decimal(number)) if number.as_str().parse().is_ok_and(|float: f64| stored == float.into()) => {
            out.push(&number.into())
        }
        Some(value) => out.push_spelled(&value, std::slice::from_ref(&stored)),
        None => out.push(&stored),
    }
}

/// Binds a value in the form that it was stored in, else in the usual one. `exact` keeps a decimal as text.
#[inline]
pub(super) fn bind(
    statement: &mut Statement<'_>,
    number: usize,
    value: Packed<'_>,
    exact: bool,
) -> rusqlite::Result<()> {
    let mut bind = |value: ValueRef<'_>| statement.raw_bind_parameter(number, value);
    if let Some(text) = value.text() {
        return bind(ValueRef::Text(text));
    }
    match value.spellings().next().unwrap_or(value).value() {
        Value::Null => bind(ValueRef::Null),
        Value::Boolean(value) => bind(ValueRef::Integer(value.into())),
        Value::Integer(number) => bind(ValueRef::Integer(number)),
        Value::Float(number) => bind(if number.is_nan() { ValueRef::Text(b"NaN") } else { ValueRef::Real(number) }),
        Value::Decimal(number) if exact => bind(ValueRef::Text(number.as_str().as_bytes())),
        Value::Decimal(number) => bind(
            number
                .as_str()
                .parse()
                .map_or_else(|_| ValueRef::Real(number.as_str().parse().unwrap_or_default()), ValueRef::Integer),
        ),
        Value::Date(date) if let Some(text) = iso::date_text(date) => bind(ValueRef::Text(&text)),
        Value::Bytes(bytes) => bind(ValueRef::Blob(&bytes)),
        other => bind(ValueRef::Text(other.to_string().as_bytes())),
    }
}
