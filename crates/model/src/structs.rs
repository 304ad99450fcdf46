//! A record as serde's usual implementations expect it, with no map in between.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{Error as _, IntoDeserializer, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};
use serde_json::Error;

use crate::{Record, Type, Value, iso};

pub(crate) enum Member<'a> {
    /// The fields whose names start with this: nothing, or a group's name and a dot.
    Group(Record<'a>, &'a str),
    Field(Value<'a>, &'a Type),
}

/// Each field of a group that has a value: its name, the part of that after the group's, and the value.
fn fields<'a>(record: &Record<'a>, group: &'a str) -> impl Iterator<Item = (&'a str, &'a str, Member<'a>)> + use<'a> {
    let made = record.iter().filter(|(_, value)| !matches!(value, Value::Pending(_)));
    made.filter_map(move |(field, value)| {
        Some((&field.name[..], field.name.strip_prefix(group)?, Member::Field(value, &field.kind)))
    })
}

/// A group's own fields, and each group within it once.
fn members<'a>(record: Record<'a>, group: &'a str) -> impl Iterator<Item = (&'a str, Member<'a>)> {
    let mut seen = Vec::new();
    fields(&record, group).filter_map(move |(name, rest, field)| {
        let Some(dot) = rest.bytes().position(|byte| byte == b'.') else { return Some((rest, field)) };
        let is_new = !seen.contains(&&rest[..dot]);
        seen.extend(is_new.then_some(&rest[..dot]));
        is_new.then(|| (&rest[..dot], Member::Group(record.clone(), &name[..=group.len() + dot])))
    })
}

impl Member<'_> {
    fn is_none(&self) -> bool {
        match self {
            Self::Group(record, group) => fields(record, group).all(|(.., field)| field.is_none()),
            Self::Field(Value::Json(text), _) => text == "null",
            Self::Field(value, _) => value.is_null(),
        }
    }
}

fn document(text: &str) -> Result<serde_json::Value, Error> {
    serde_json::from_str(text)
}

impl<'de> Deserializer<'de> for Member<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let (value, kind) = match self {
            Self::Group(record, group) => return MapDeserializer::new(members(record, group)).deserialize_any(visitor),
            Self::Field(value, kind) => (value, kind),
        };
        match (value, kind) {
            (Value::Null, Type::List(_)) => SeqDeserializer::new(std::iter::empty::<u8>()).deserialize_any(visitor),
            (Value::List(items), Type::List(kind)) => {
                SeqDeserializer::new(items.into_iter().map(|item| Member::Field(item, kind))).deserialize_any(visitor)
            }
            (Value::Bytes(bytes), _) => SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor),
            (Value::Null, _) => visitor.visit_unit(),
            (Value::Boolean(value), _) => visitor.visit_bool(value),
            (Value::Integer(number), _) => visitor.visit_i64(number),
            (Value::Float(number), _) => visitor.visit_f64(number),
            (Value::Text(text), _) => visitor.visit_str(&text),
            (Value::Decimal(number), _) => visitor.visit_str(number.as_str()),
            (Value::Json(text), _) => document(&text)?.deserialize_any(visitor),
            (Value::Date(day), _) if let Some(text) = iso::date_text(day) => {
                visitor.visit_str(&String::from_utf8_lossy(&text))
            }
            (other, _) => visitor.visit_string(other.to_string()),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Self::Field(Value::Decimal(number), _) = self else { return self.deserialize_any(visitor) };
        visitor.visit_f64(number.as_str().parse().map_err(Error::custom)?)
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_f64(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.is_none() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self {
            Self::Field(Value::Text(text), _) => visitor.visit_enum((*text).into_deserializer()),
            Self::Field(Value::Json(text), _) => document(&text)?.deserialize_enum(name, variants, visitor),
            other => other.deserialize_any(visitor),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct map struct identifier
    }
}

impl IntoDeserializer<'_, Error> for Member<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
