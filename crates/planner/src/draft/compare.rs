//! Whether a cell means what is stored.

use rowplan_model::{Packed, Value, nfc};

/// `exact_nulls` tells null from empty text, as JSON does.
#[inline]
pub(crate) fn is_same(cell: Packed<'_>, stored: Packed<'_>, exact_nulls: bool) -> bool {
    cell == stored || is_same_in_meaning(cell, stored.plain(), exact_nulls)
}

fn is_same_in_meaning(cell: Packed<'_>, stored: Packed<'_>, exact_nulls: bool) -> bool {
    if cell.plain() == stored || (cell.plain().is_null() && stored.is_blank() && !exact_nulls) {
        return true;
    }
    let is_simple = |value: Packed<'_>| value.text().is_some_and(|text| text.is_ascii() && !text.contains(&b'\r'));
    if (is_simple(cell) && is_simple(stored)) || stored.decimal().is_some() {
        return false;
    }
    match (cell.value(), stored.value()) {
        (_, Value::Text(old)) => {
            let normal = |text: &str| nfc(text).replace("\r\n", "\n").replace('\r', "\n");
            let could_differ = |text: &str| !text.is_ascii() || text.contains('\r');
            let equals =
                |new: &str| new == old || ((could_differ(new) || could_differ(&old)) && normal(new) == normal(&old));
            [cell.plain()]
                .into_iter()
                .chain(cell.spellings())
                .any(|spelling| spelling.value().as_str().is_some_and(equals))
        }
        (Value::Json(new), Value::Json(old)) => Value::normal_json(&new) == Value::normal_json(&old),
        (Value::Null, Value::Json(old)) => old.trim() == "null",
        (Value::List(new), Value::List(old)) => {
            new.len() == old.len() && cell.plain().items().zip(stored.items()).all(|(new, old)| is_same(new, old, true))
        }
        _ => false,
    }
}

/// Whether a spreadsheet may have rounded the cell's digits.
#[inline]
pub(super) fn is_rounded(cell: Packed<'_>) -> bool {
    cell.is_spelled() && cell.spellings().any(|spelling| matches!(spelling.value(), Value::Float(_)))
}

pub(super) fn is_long_number(stored: Packed<'_>) -> bool {
    let text = stored.value().to_string();
    text.len() >= 12 && text.trim_start_matches(['+', '-']).bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}

pub(super) fn drops_leading_zeros(cell: Packed<'_>, stored: Packed<'_>) -> bool {
    let (Some(new @ [_, ..]), Some(old)) = (cell.plain().text(), stored.plain().text()) else { return false };
    old.strip_suffix(new).is_some_and(|zeros| zeros.iter().all(|&byte| byte == b'0'))
        && new.iter().all(u8::is_ascii_digit)
}
