//! Puts writes in the order of their keys, in which an index is filled about twice as fast.

use rowplan_model::{FieldId, Row, Value};

/// Adds bytes that sort roughly as the key does.
#[inline]
fn push_key(fields: &[FieldId], record: &Row<'_>, out: &mut Vec<u8>) {
    out.clear();
    for part in fields.iter().map(|field| record.get(field.index()).plain()) {
        match part.text() {
            Some(text) => out.extend_from_slice(text),
            None if let Value::Integer(number) = part.value() => out.extend((number as u64 ^ 1 << 63).to_be_bytes()),
            None => out.extend_from_slice(part.bytes()),
        }
        out.push(0);
    }
}

/// Sorts by twelve bytes of each key, after those that all seem to share. Only speed depends on the result.
pub(super) fn by_key<'a>(members: &mut [u32], fields: &[FieldId], record: impl Fn(u32) -> Row<'a>) {
    let (mut first, mut key) = (Vec::new(), Vec::new());
    let Some(&start) = members.first() else { return };
    push_key(fields, &record(start), &mut first);
    let shared = members.iter().step_by(members.len() / 1000 + 1).fold(first.len(), |shared, &index| {
        push_key(fields, &record(index), &mut key);
        first.iter().zip(&key).take(shared).take_while(|(a, b)| a == b).count()
    });
    let sortable = |&index: &u32| {
        push_key(fields, &record(index), &mut key);
        key.resize(shared + 16, 0);
        key.last_chunk().map_or(0, |bytes| u128::from_be_bytes(*bytes)) >> 32 << 32 | u128::from(index)
    };
    let mut sorted: Vec<_> = members.iter().map(sortable).collect();
    sorted.sort_unstable();
    members.iter_mut().zip(sorted).for_each(|(member, sorted)| *member = sorted as u32);
}
