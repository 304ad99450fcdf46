//! The values that one row gives a record.

use rowplan_model::{Batch, DefaultValue, Entity, FieldId, Generated, Packed};

use super::compare::is_same;
use super::group::Group;
use super::matches::By;

/// One row with what each field gets when a new record's cell is blank: its default, null, or absent for the store.
pub(super) fn defaults(entity: &Entity) -> Batch {
    let mut row = Batch::new();
    for field in &entity.fields {
        match &field.default {
            _ if field.is_left_to_store() => row.push_packed(Packed::ABSENT),
            Some(DefaultValue::Value(value)) => row.push(value),
            _ => row.push_packed(Packed::NULL),
        }
    }
    row.end_row();
    row
}

/// Turns a row's cells into a new record's values. `refused` hears of each value that only the store may make.
#[inline]
pub(super) fn fill_for_create<'a>(
    entity: &Entity,
    cells: &mut [Packed<'a>],
    defaults: &'a Batch,
    exact_nulls: bool,
    mut refused: impl FnMut(FieldId),
) {
    for (index, ((cell, field), default)) in cells.iter_mut().zip(&entity.fields).zip(defaults.row(0)).enumerate() {
        let value = cell.plain();
        let is_store_s = matches!(field.generated, Some(Generated::Always | Generated::Computed))
            || (field.read_only && field.generated.is_some());
        *cell = match value {
            _ if value.is_null() && exact_nulls && !field.required && field.generated.is_none() => value,
            _ if value.is_missing() => default,
            _ if is_store_s => {
                if field.generated != Some(Generated::Computed) {
                    refused(FieldId::new(index));
                }
                default
            }
            _ => value,
        };
    }
}

/// Whether a cell changes a field of the record that its row has matched.
#[inline]
pub(super) fn is_written(group: &Group, position: usize, field: FieldId, cell: Packed<'_>, stored: Packed<'_>) -> bool {
    let is_matched_by = || match group.matches.as_ref().map(|matches| matches.by[position]) {
        Some(By::Identity(index)) => group.identities[usize::from(index)].parts.iter().any(|part| part.0 == field),
        _ => false,
    };
    cell != stored
        && !cell.is_absent()
        && group.updatable[field]
        && !is_same(cell, stored, group.locate(position).0.columns.exact_nulls)
        && !is_matched_by()
}
