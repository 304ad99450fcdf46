use std::fmt;
use std::str::FromStr;

use jiff::tz::Offset;
use serde::de::IgnoredAny;

use crate::{Decimal, Value, iso, json};

/// The kind of value that a field holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    /// Any text.
    #[default]
    Text,
    /// A whole number of 64 bits.
    Integer,
    /// A binary floating-point number.
    Float,
    /// An exact number. The field's [`Rules`](crate::Rules) may bound its digits.
    Decimal,
    /// True or false.
    Boolean,
    /// A day in the calendar.
    Date,
    /// A time on the clock.
    Time,
    /// A day and a time, in no zone.
    DateTime,
    /// An instant.
    Timestamp,
    /// A UUID.
    Uuid,
    /// One of these names, held as text.
    Enum(Vec<String>),
    /// A JSON document.
    Json,
    /// Binary data, which a file spells as `\x` and hexadecimal digits.
    Bytes,
    /// Values of one type, in order.
    List(Box<Type>),
}

impl Type {
    /// A list of `item`.
    pub fn list(item: Type) -> Self {
        Self::List(Box::new(item))
    }

    /// An enum with these choices.
    pub fn choices(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Enum(names.into_iter().map(Into::into).collect())
    }

    /// Whether values of this type are [`Value::Text`].
    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text | Self::Enum(_))
    }

    /// Whether this is an integer, a float or a decimal.
    pub fn is_number(&self) -> bool {
        matches!(self, Self::Integer | Self::Float | Self::Decimal)
    }

    /// Reads a value in its plain form, as a store or a program writes it. Cells that people wrote are read elsewhere.
    pub fn parse<'a>(&self, text: &'a str) -> Option<Value<'a>> {
        Some(match self {
            Self::Text | Self::Enum(_) => text.into(),
            Self::Integer => Value::Integer(text.parse().ok()?),
            Self::Float => Value::Float(text.parse().ok()?),
            Self::Decimal => Decimal::parse(text)?.into(),
            Self::Boolean => match text {
                "true" | "TRUE" | "True" | "t" | "1" => true.into(),
                "false" | "FALSE" | "False" | "f" | "0" => false.into(),
                _ => return None,
            },
            Self::Date => iso::date(text.as_bytes())?.into(),
            Self::Time => iso::time(text.as_bytes())?.into(),
            Self::DateTime => match iso::date_time(text.as_bytes())? {
                (civil, None) => civil.into(),
                (civil, Some(offset)) => Offset::UTC.to_datetime(offset.to_timestamp(civil).ok()?).into(),
            },
            Self::Timestamp => iso::timestamp(text.as_bytes())?.into(),
            Self::Uuid => Value::Uuid(text.parse().ok()?),
            Self::Json => serde_json::from_str::<IgnoredAny>(text).ok().map(|_| Value::Json(text.into()))?,
            Self::Bytes => Value::Bytes(hex::decode(text.strip_prefix("\\x")?).ok()?.into()),
            Self::List(item) => json::list(text, item)?,
        })
    }

    /// Converts a value to this type through its plain form, so that a host may give `"7"` for `7`.
    pub fn convert(&self, value: &Value<'_>) -> Option<Value<'static>> {
        if value.is_null() { Some(Value::Null) } else { self.parse(&value.to_string()).map(Value::into_owned) }
    }

    /// The name that [`Value::kind`] gives for values of this type.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Text | Self::Enum(_) => "text",
            Self::Integer => "integer",
            Self::Float => "float",
            Self::Decimal => "decimal",
            Self::Boolean => "boolean",
            Self::Date => "date",
            Self::Time => "time",
            Self::DateTime => "datetime",
            Self::Timestamp => "timestamp",
            Self::Uuid => "uuid",
            Self::Json => "json",
            Self::Bytes => "bytes",
            Self::List(_) => "list",
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::List(item) => write!(out, "list of {item}"),
            other => out.write_str(other.kind()),
        }
    }
}

impl FromStr for Type {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        use Type::*;
        let scalars = [Text, Integer, Float, Decimal, Boolean, Date, Time, DateTime, Timestamp, Uuid, Json, Bytes];
        let item = name.strip_prefix("list of ");
        match scalars.iter().find(|scalar| scalar.kind() == item.unwrap_or(name)).cloned() {
            Some(scalar) => Ok(if item.is_some() { Self::list(scalar) } else { scalar }),
            None => Err(format!(
                "unknown type \"{name}\"; expected {}, or \"list of\" one of these",
                scalars.map(|scalar| scalar.kind()).join(", ")
            )),
        }
    }
}
