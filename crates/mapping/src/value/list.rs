//! Lists in one cell: comma-separated with CSV quoting, or a JSON array.

use std::borrow::Cow;
use std::collections::HashMap;

use rowplan_formats::Kind;
use rowplan_model::Value;
use rowplan_model::names::loose;
use serde_json::value::RawValue;

pub(crate) type Item<'a> = (Cow<'a, str>, Kind);

/// The items of a list. Where they are objects, `member` names the one value of each that is wanted.
pub(crate) fn items<'a>(text: &'a str, member: Option<&str>) -> Option<Vec<Item<'a>>> {
    if text.starts_with('[')
        && let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(text)
    {
        return items.into_iter().map(|item| json_item(item.get(), member)).collect();
    }
    let within = |[open, close]: [char; 2]| Some(text.strip_prefix(open)?.strip_suffix(close)?.trim());
    // PostgreSQL writes braces, and Python single quotes. Their escapes and nested lists are not read.
    let (braced, bracketed) = (within(['{', '}']), within(['[', ']']));
    let quote = if bracketed.is_some_and(|inner| inner.starts_with('\'')) { '\'' } else { '"' };
    let mut rest = braced.or(bracketed).unwrap_or(text).trim();
    if (braced.is_some() || quote == '\'') && rest.contains(['\\', '{', '[']) {
        return None;
    }
    let mut items = Vec::new();
    while !rest.is_empty() {
        let (item, after) = match rest.strip_prefix('"').or(rest.strip_prefix(quote)) {
            Some(quoted) if !rest.starts_with('"') => {
                let (item, after) = quoted.split_once(quote)?;
                ((item.into(), Kind::String), after.trim_start())
            }
            Some(quoted) => {
                let mut end = quoted.find('"')?;
                while quoted[end..].starts_with("\"\"") {
                    end += 2 + quoted[end + 2..].find('"')?;
                }
                ((quoted[..end].replace("\"\"", "\"").into(), Kind::String), quoted[end + 1..].trim_start())
            }
            None => {
                let (item, after) = rest.split_at(rest.find(',').unwrap_or(rest.len()));
                let is_null = braced.is_some() && item.trim_end() == "NULL";
                (if is_null { ("".into(), Kind::Null) } else { (item.trim_end().into(), Kind::Text) }, after)
            }
        };
        items.push(item);
        rest = if after.is_empty() { after } else { after.strip_prefix(',')?.trim_start() };
    }
    Some(items)
}

fn json_item<'a>(raw: &'a str, member: Option<&str>) -> Option<Item<'a>> {
    Some(match (raw.as_bytes().first()?, member) {
        (b'{', Some(member)) => {
            let members: HashMap<String, &RawValue> = serde_json::from_str(raw).ok()?;
            json_item(members.into_iter().find(|(name, _)| loose(name) == loose(member))?.1.get(), None)?
        }
        (b'"', _) => (serde_json::from_str::<String>(raw).ok()?.into(), Kind::String),
        (b'n', _) => ("".into(), Kind::Null),
        (b't' | b'f', _) => (raw.into(), Kind::Boolean),
        (b'[' | b'{', _) => (raw.into(), Kind::Json),
        _ => (raw.into(), Kind::Number),
    })
}

/// The cell that reads back as this list: its items with commas between if they are plain words, else a JSON array.
pub fn list_cell(items: Vec<Value<'_>>) -> String {
    let is_plain = |item: &Value<'_>| {
        item.as_str()
            .is_some_and(|text| !text.is_empty() && text.trim() == text && !text.contains([',', '"', '[', ']', '{']))
    };
    if !items.is_empty() && items.iter().all(is_plain) {
        items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", ")
    } else {
        Value::List(items).to_string()
    }
}
