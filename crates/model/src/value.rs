use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use uuid::Uuid;

use crate::{Decimal, FieldId, json};

/// What a field holds. It displays as its plain form, which [`Type::parse`](crate::Type::parse) reads back.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// No value.
    #[default]
    Null,
    /// True or false.
    Boolean(bool),
    /// A whole number.
    Integer(i64),
    /// A binary floating-point number.
    Float(f64),
    /// An exact number.
    Decimal(Decimal<'a>),
    /// Text, or the name of an enum's choice.
    Text(Cow<'a, str>),
    /// A day in the calendar.
    Date(Date),
    /// A time on the clock.
    Time(Time),
    /// A day and a time, in no zone.
    DateTime(DateTime),
    /// An instant.
    Timestamp(Timestamp),
    /// A UUID.
    Uuid(Uuid),
    /// A JSON document, as text.
    Json(Cow<'a, str>),
    /// Binary data.
    Bytes(Cow<'a, [u8]>),
    /// Values in order.
    List(Vec<Value<'a>>),
    /// In a plan only: a value that the store will generate for another change. No store ever receives one.
    Pending(Pending),
}

/// Names a field of a record that the same plan creates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pending {
    /// The id of the change that creates the record.
    pub change: u32,
    /// The field of that record.
    pub field: FieldId,
}

impl Value<'_> {
    /// A copy that borrows nothing.
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Boolean(value) => Value::Boolean(value),
            Self::Integer(value) => Value::Integer(value),
            Self::Float(value) => Value::Float(value),
            Self::Decimal(value) => Value::Decimal(value.into_owned()),
            Self::Text(value) => Value::Text(value.into_owned().into()),
            Self::Date(value) => Value::Date(value),
            Self::Time(value) => Value::Time(value),
            Self::DateTime(value) => Value::DateTime(value),
            Self::Timestamp(value) => Value::Timestamp(value),
            Self::Uuid(value) => Value::Uuid(value),
            Self::Json(value) => Value::Json(value.into_owned().into()),
            Self::Bytes(value) => Value::Bytes(value.into_owned().into()),
            Self::List(items) => Value::List(items.into_iter().map(Value::into_owned).collect()),
            Self::Pending(value) => Value::Pending(value),
        }
    }

    /// Whether this is [`Value::Null`].
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The text, if this is text.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The number, if this is an integer.
    pub fn as_integer(&self) -> Option<i64> {
        if let Self::Integer(number) = self { Some(*number) } else { None }
    }

    /// Whether this text is the value's plain form.
    pub fn is_written_as(&self, text: &str) -> bool {
        struct Rest<'t>(&'t str);
        impl fmt::Write for Rest<'_> {
            fn write_str(&mut self, piece: &str) -> fmt::Result {
                self.0.strip_prefix(piece).map(|rest| self.0 = rest).ok_or(fmt::Error)
            }
        }
        let mut rest = Rest(text);
        fmt::write(&mut rest, format_args!("{self}")).is_ok() && rest.0.is_empty()
    }

    /// Orders two values: null first, then by meaning, with text by code point.
    pub fn compare(&self, other: &Value<'_>) -> Ordering {
        match (self, other) {
            (Self::Null, _) | (_, Value::Null) => other.is_null().cmp(&self.is_null()),
            (Self::Integer(a), Value::Integer(b)) => a.cmp(b),
            (Self::Float(a), Value::Float(b)) => a.partial_cmp(b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan())),
            (Self::Decimal(a), Value::Decimal(b)) => a.cmp(b),
            (Self::Text(a), Value::Text(b)) => a.cmp(b),
            (Self::Date(a), Value::Date(b)) => a.cmp(b),
            (Self::Time(a), Value::Time(b)) => a.cmp(b),
            (Self::DateTime(a), Value::DateTime(b)) => a.cmp(b),
            (Self::Timestamp(a), Value::Timestamp(b)) => a.cmp(b),
            (Self::Uuid(a), Value::Uuid(b)) => a.cmp(b),
            _ => self.kind().cmp(other.kind()).then_with(|| self.to_string().cmp(&other.to_string())),
        }
    }

    /// The name of the value's type, as a schema file spells it.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Boolean(_) => "boolean",
            Self::Integer(_) => "integer",
            Self::Float(_) => "float",
            Self::Decimal(_) => "decimal",
            Self::Text(_) => "text",
            Self::Date(_) => "date",
            Self::Time(_) => "time",
            Self::DateTime(_) => "datetime",
            Self::Timestamp(_) => "timestamp",
            Self::Uuid(_) => "uuid",
            Self::Json(_) => "json",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "list",
            Self::Pending(_) => "pending",
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Boolean(value) => write!(out, "{value}"),
            Self::Integer(value) => write!(out, "{value}"),
            Self::Float(value) if *value != 0.0 && !(1e-5..1e16).contains(&value.abs()) => write!(out, "{value:e}"),
            Self::Float(value) => write!(out, "{value}"),
            Self::Decimal(value) => write!(out, "{value}"),
            Self::Text(text) | Self::Json(text) => out.write_str(text),
            Self::Date(value) => write!(out, "{value}"),
            Self::Time(value) => write!(out, "{value}"),
            Self::DateTime(value) => write!(out, "{value}"),
            Self::Timestamp(value) => write!(out, "{value}"),
            Self::Uuid(value) => write!(out, "{value}"),
            Self::Bytes(value) => write!(out, "\\x{}", hex::encode(value)),
            Self::List(_) => out.write_str(&json::to_string(self)),
            Self::Pending(_) => out.write_str("(new)"),
        }
    }
}

macro_rules! value_from {
    ($($variant:ident: $($source:ty),+;)+) => {$($(
        impl<'a> From<$source> for Value<'a> {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )+)+};
}

value_from! {
    Boolean: bool;
    Integer: i64, i32, u32;
    Float: f64;
    Decimal: Decimal<'a>, rust_decimal::Decimal;
    Text: &'a str, &'a String, String, Cow<'a, str>;
    Date: Date;
    Time: Time;
    DateTime: DateTime;
    Timestamp: Timestamp;
    Uuid: Uuid;
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<'a, T: Into<Value<'a>>> From<Vec<T>> for Value<'a> {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
