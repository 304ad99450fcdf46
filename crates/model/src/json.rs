//! Values as JSON, with every number exact.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::{Decimal, Type, Value};

/// Numbers, booleans, lists and JSON documents are themselves; all else is its plain form in a string.
impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let verbatim = |text: &str, out: S| match serde_json::from_str::<&RawValue>(text) {
            Ok(raw) => raw.serialize(out),
            Err(_) => out.serialize_str(text),
        };
        match self {
            Self::Null => out.serialize_none(),
            Self::Boolean(value) => out.serialize_bool(*value),
            Self::Integer(value) => out.serialize_i64(*value),
            Self::Float(value) if value.is_finite() => out.serialize_f64(*value),
            Self::Decimal(value) => verbatim(value.as_str(), out),
            // A line break can only stand between tokens, and would split a line of JSON Lines.
            Self::Json(text) => verbatim(&text.replace(['\n', '\r'], " "), out),
            Self::Text(text) => out.serialize_str(text),
            Self::List(items) => out.collect_seq(items),
            other => out.collect_str(other),
        }
    }
}

pub(crate) fn to_string(value: &Value<'_>) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

pub(crate) fn list(text: &str, item: &Type) -> Option<Value<'static>> {
    let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
    let read = |raw: &str| match raw {
        "null" => Some(Value::Null),
        _ if raw.starts_with('"') && *item != Type::Json => {
            item.parse(&serde_json::from_str::<String>(raw).ok()?).map(Value::into_owned)
        }
        _ => item.parse(raw).map(Value::into_owned),
    };
    items.iter().map(|raw| read(raw.get())).collect::<Option<_>>().map(Value::List)
}

impl Value<'_> {
    /// One spelling for all JSON documents that mean the same: members sorted, no spaces, numbers at their shortest.
    pub fn normal_json(text: &str) -> String {
        let mut out = String::new();
        if normalise(text.trim(), 0, &mut out).is_some() { out } else { text.to_owned() }
    }
}

fn normalise(text: &str, depth: usize, out: &mut String) -> Option<()> {
    match text.as_bytes().first().filter(|_| depth < 128)? {
        b'{' => {
            out.push('{');
            for (name, member) in serde_json::from_str::<BTreeMap<String, &RawValue>>(text).ok()? {
                out.push_str(&serde_json::to_string(&name).ok()?);
                normalise(member.get(), depth + 1, out)?;
                out.push(',');
            }
            out.push('}');
        }
        b'[' => {
            out.push('[');
            for item in serde_json::from_str::<Vec<&RawValue>>(text).ok()? {
                normalise(item.get(), depth + 1, out)?;
                out.push(',');
            }
            out.push(']');
        }
        b'"' => out.push_str(&serde_json::to_string(&serde_json::from_str::<String>(text).ok()?).ok()?),
        _ => out.push_str(Decimal::parse(text).as_ref().map_or(text, Decimal::as_str)),
    }
    Some(())
}
