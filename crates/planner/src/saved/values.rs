//! Records as JSON objects that lose nothing.
//!
//! A value of its field's type is null, a boolean, an integer, or else its plain form in a string. Any other is an
//! object: `kind` and `value`, with `stored` for the form that the store had it in; or `change` and `field` if pending.

use std::borrow::Cow;

use indexmap::IndexMap;
use rowplan_model::{Batch, Entity, Field, FieldId, Packed, Pending, Value};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Other {
    Pending {
        change: u32,
        field: u16,
    },
    Value {
        kind: String,
        value: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stored: Option<(String, String)>,
    },
}

pub(crate) fn write_record<'a>(entity: &Entity, values: impl Iterator<Item = Packed<'a>>, out: &mut Vec<u8>) {
    let mut separator = b'{';
    for (field, packed) in entity.fields.iter().zip(values).filter(|(_, value)| !value.is_absent()) {
        out.push(std::mem::replace(&mut separator, b','));
        let (value, spelling) = (packed.value(), packed.spellings().next().map(Packed::value));
        // Writing to a vector cannot fail.
        let _ = serde_json::to_writer(&mut *out, &field.name);
        out.push(b':');
        let _ = match &value {
            Value::Pending(pending) => serde_json::to_writer(
                &mut *out,
                &Other::Pending { change: pending.change, field: pending.field.index() as u16 },
            ),
            _ if spelling.is_some() || !(value.is_null() || value.kind() == field.kind.kind()) => {
                let stored = spelling.map(|spelling| (spelling.kind().into(), spelling.to_string()));
                serde_json::to_writer(
                    &mut *out,
                    &Other::Value { kind: value.kind().into(), value: value.to_string(), stored },
                )
            }
            Value::Null | Value::Boolean(_) | Value::Integer(_) | Value::Text(_) => {
                serde_json::to_writer(&mut *out, &value)
            }
            _ => serde_json::to_writer(&mut *out, &format_args!("{value}")),
        };
    }
    out.extend_from_slice(if separator == b'{' { b"{}" } else { b"}" });
}

#[derive(PartialEq, Eq, Hash, Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Adds a record to `out`; with `None`, an empty row. `as_stored` lets values of other types than their fields' pass.
pub(crate) fn read_record(
    entity: &Entity,
    record: Option<&RawValue>,
    as_stored: bool,
    out: &mut Batch,
) -> Result<(), String> {
    let Some(record) = record else {
        out.end_row();
        return Ok(());
    };
    let members: IndexMap<Text<'_>, &RawValue, foldhash::fast::RandomState> =
        serde_json::from_str(record.get()).map_err(|error| error.to_string())?;
    let mut count = 0;
    for field in &entity.fields {
        let Some(raw) = members.get(&Text(field.name.as_str().into())).map(|raw| raw.get()) else {
            out.push_packed(Packed::ABSENT);
            continue;
        };
        count += 1;
        read_value(field, raw, as_stored, out).ok_or_else(|| format!("{raw} is no value for {}", field.name))?;
    }
    out.end_row();
    if count == members.len() { Ok(()) } else { Err(format!("it has a field that {} lacks", entity.name)) }
}

fn read_value(field: &Field, raw: &str, as_stored: bool, out: &mut Batch) -> Option<()> {
    let kind = &field.kind;
    let of_kind = |name: &str, text: &str| {
        if name == kind.kind() { Some(kind.clone()) } else { name.parse().ok() }?.parse(text).map(Value::into_owned)
    };
    match raw.as_bytes()[0] {
        b'n' => out.push_packed(Packed::NULL),
        b'"' => out.push(&kind.parse(&serde_json::from_str::<Text<'_>>(raw).ok()?.0)?),
        b'{' => match serde_json::from_str(raw).ok()? {
            Other::Pending { change, field } => {
                out.push(&Value::Pending(Pending { change, field: FieldId::new(field.into()) }))
            }
            Other::Value { value, .. } if field.rules.words.contains(&value.as_str()) => out.push(&value.into()),
            Other::Value { .. } if !as_stored => return None,
            Other::Value { kind, value, stored: None } => out.push(&of_kind(&kind, &value)?),
            Other::Value { kind: name, value, stored: Some(stored) } => {
                let (value, stored) = (of_kind(&name, &value)?, of_kind(&stored.0, &stored.1)?);
                // The spelling is what gets written, so it must mean the value that is checked.
                let is_number = matches!(stored, Value::Integer(_) | Value::Float(_) | Value::Bytes(_));
                (is_number || kind.convert(&stored).as_ref() == Some(&value))
                    .then(|| out.push_spelled(&value, &[stored]))?;
            }
        },
        _ => out.push(&kind.parse(raw)?),
    }
    Some(())
}
