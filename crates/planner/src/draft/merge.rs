//! Whether a cell that differs may be written: against its stamp, a spreadsheet's damage, and an id from elsewhere.

use rowplan_model::{Code, FieldId, Packed};

use super::compare::{drops_leading_zeros, is_long_number, is_rounded};
use super::diff::Differ;
use crate::Stamper;
use crate::changes::describe;

impl Differ<'_> {
    /// The row's stamp, if it has one that was made for the record with its key.
    pub fn stamp(&mut self, row: usize, position: usize, values: &[Packed<'_>]) -> Option<Vec<Option<u32>>> {
        let stamps = &self.sheet.rows.stamps;
        let text =
            Some(stamps).filter(|stamps| !stamps.is_empty())?.row(row).get(0).text().filter(|text| !text.is_empty())?;
        let Some(stamp) = self.stamper.read(text) else {
            let header = self.sheet.columns.stamp.as_deref();
            self.report(Code::InvalidStamp, None, |_, problem| problem.in_column(header));
            return None;
        };
        let fields = self.key_fields(position);
        let is_stamped = |&field: &FieldId| {
            stamp[field] == Some(Stamper::of_value(values[field])) || self.group.fence.supplies(field)
        };
        (!fields.is_empty() && fields.iter().all(is_stamped)).then_some(stamp)
    }

    /// Whether a cell that differs from the stored value is to be written.
    pub fn accepts(
        &mut self,
        field: FieldId,
        cell: Packed<'_>,
        stored: Packed<'_>,
        stamp: Option<&[Option<u32>]>,
    ) -> bool {
        let entity = self.group.entity();
        let header = crate::check::header_of(&self.group.schema, &self.sheet.columns, field);
        let shown = || [cell, stored].map(|value| value.value().to_string());
        if !self.merges(
            stamp.and_then(|stamp| stamp[field]),
            || [cell, stored].map(Stamper::of_value),
            &entity.fields[field].name,
            header,
            shown,
        ) {
            return false;
        }
        if is_rounded(cell) && (is_long_number(stored) || entity.keys.iter().any(|key| key.fields.contains(&field))) {
            self.report(Code::SpreadsheetDamage, Some(field), |_, problem| problem.with("value", cell.value()));
        } else if drops_leading_zeros(cell, stored) {
            self.report(Code::LeadingZeros, Some(field), |_, problem| {
                problem.with("value", cell.value()).with("stored", stored.value())
            });
        }
        true
    }

    /// The three-way merge of one field or link. `fingerprints` and `shown` give the file's side, then the store's.
    pub fn merges(
        &mut self,
        base: Option<u32>,
        fingerprints: impl FnOnce() -> [u32; 2],
        name: &str,
        header: Option<&str>,
        shown: impl FnOnce() -> [String; 2],
    ) -> bool {
        let Some(base) = base else { return true };
        let [ours, theirs] = fingerprints();
        if theirs != base && ours == base {
            self.tally.kept += 1;
        } else if theirs != base {
            let [value, stored] = shown();
            self.report(Code::Conflict, None, |_, problem| {
                problem.with("field", name).with("value", value).with("stored", stored).in_column(header)
            });
        }
        theirs == base
    }

    /// A generated id from another database finds some record here, but one with other keys.
    pub fn check_rekey(&mut self, position: usize, cells: &[Packed<'_>], record: &[Packed<'_>], is_stamped: bool) {
        let (group, entity) = (self.group, self.group.entity());
        let Some(matched) = self.head.key.map(|key| &entity.keys[usize::from(key)]).filter(|_| entity.keys.len() > 1)
        else {
            return;
        };
        if is_stamped
            || self.options.allow_rekey
            || !matched.fields.iter().any(|&field| entity.fields[field].generated.is_some())
        {
            return;
        }
        let is_given =
            |field: &FieldId| !cells[*field].is_absent() && !record[*field].is_blank() && !group.fence.supplies(*field);
        let differs = |field: &FieldId| {
            !cells[*field].is_absent() && !super::compare::is_same(cells[*field], record[*field], false)
        };
        let mut others = entity.keys.iter().filter(|key| {
            *key != matched
                && key.fields.iter().all(|&field| !cells[field].is_absent())
                && key.fields.iter().any(is_given)
        });
        if let Some(other) = others.clone().next().filter(|_| others.all(|key| key.fields.iter().any(differs))) {
            // The row may be for the record that its other keys name, which a prune must then not take.
            self.unkeyed.get_or_insert((self.sheet, self.head.row));
            let [stored, given] = [record, cells].map(|values| describe(entity, &other.fields, |field| values[field]));
            self.report(Code::Rekey, other.fields.last().copied(), |differ, problem| {
                problem.with("key", differ.key(position, cells)).with("stored", stored).with("given", given)
            });
        }
    }
}
