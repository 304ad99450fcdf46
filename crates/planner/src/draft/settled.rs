//! Finds the rows that change nothing without comparing them field by field.

use rowplan_model::FieldId;

use super::group::{Group, Sheet};
use super::matches::{Found, Matches};
use crate::{Mode, PlanOptions};

/// The rows that are fetched at once.
pub(super) const AHEAD: usize = 1024;

/// For each row, whether its own columns equal its record's and it points where the record does.
pub(super) fn settled(group: &Group, sheet: &Sheet, matches: &Matches, options: &PlanOptions) -> Vec<bool> {
    let found = &matches.found[sheet.start..][..sheet.rows.count()];
    let mut settled: Vec<_> = found.iter().map(|found| *found == Found::Same).collect();
    let Some(held) = held_in_rest(group, sheet, options.mode).filter(|_| !matches.records.is_empty()) else {
        return settled;
    };
    let rest = |row: usize| if let Found::Rest(index) = found[row] { Some(index as usize) } else { None };
    let follow = |first: usize, settled: &mut [bool]| {
        for (start, settled) in (first..).step_by(AHEAD).zip(settled.chunks_mut(AHEAD)) {
            matches.records.prefetch((start..start + settled.len()).filter_map(rest));
            for (row, settled) in (start..).zip(settled) {
                if let Some(rest) = rest(row).map(|index| matches.records.row(index)) {
                    *settled =
                        held.iter().all(|&(field, position)| group.value(sheet, row, field) == rest.get(position));
                }
            }
        }
    };
    if options.threads && !held.is_empty() && settled.len() > 16 * AHEAD {
        let (first, second) = settled.split_at_mut(found.len() / 2);
        let middle = first.len();
        std::thread::scope(|scope| {
            scope.spawn(|| follow(0, first));
            follow(middle, second);
        });
    } else {
        follow(0, &mut settled);
    }
    settled
}

/// Each field that a reference fills, with its position in the rest of a record, if nothing else in that rest matters.
fn held_in_rest(group: &Group, sheet: &Sheet, mode: Mode) -> Option<Vec<(FieldId, usize)>> {
    let rest = &group.layout[group.sheets[0].columns.fields.len()..];
    let has_links = sheet.held.iter().any(Vec::is_empty);
    let is_simple = matches!(mode, Mode::Merge | Mode::Update) && group.entity().soft_delete.is_empty() && !has_links;
    let place = |&(field, _): &(FieldId, bool)| Some((field, rest.iter().position(|own| *own == field)?));
    sheet.held.iter().flatten().map(place).collect::<Option<_>>().filter(|_| is_simple)
}
