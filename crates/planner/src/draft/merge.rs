//! Whether a cell that differs may be written: against its stamp, a spreadsheet's damage, and an id from elsewhere.

use rowplan_model::{Code, FieldId, Packed, Relation};

use super::compare::{drops_leading_zeros, is_long_number, is_rounded};
use super::diff::Differ;
use super::pointer::Answer;
use crate::Stamper;
use crate::changes::describe;

impl<'a> Differ<'a> {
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
        self.is_for(&stamp, position, values).then_some(stamp)
    }

    fn is_for(&self, stamp: &[Option<u32>], position: usize, values: &[Packed<'_>]) -> bool {
        let fields = self.key_fields(position);
        let is_stamped = |&field: &FieldId| {
            stamp[field] == Some(Stamper::of_value(values[field])) || self.group.fence.supplies(field)
        };
        !fields.is_empty() && fields.iter().all(is_stamped)
    }

    /// Notes the pointers whose cells are as they were exported but no longer name the same records, as after a target
    /// has been renamed. They keep what is stored.
    pub fn set_aside_outdated(&mut self, row: usize, position: usize, cells: &mut [Packed<'a>]) {
        let (group, sheet, mut record) = (self.group, self.sheet, Vec::new());
        self.outdated.clear();
        if sheet.rows.stamps.is_empty() || sheet.resolved.is_empty() || self.options.resets() {
            return;
        }
        let stamp = sheet.rows.stamps.row(row).get(0).text().and_then(|text| self.stamper.read(text));
        let Some(stamp) =
            stamp.filter(|stamp| group.record(position, &mut record) && self.is_for(stamp, position, &record))
        else {
            return;
        };
        for (pointer, own) in sheet.columns.pointers.iter().enumerate() {
            let Some(resolved) = &sheet.resolved[pointer] else { continue };
            let given = Stamper::of_cells(sheet.rows.pointers[pointer].row(row));
            if stamp[Stamper::cells_member(group.entity(), own.relation)] != Some(given) {
                continue;
            }
            let mut held = sheet.held[pointer].iter().map(|&(field, _)| field);
            let is_outdated = match (own.relation, &resolved.items) {
                (Relation::Many(link), Some(items)) => {
                    let key = |entry: usize| match resolved.answers[entry] {
                        Answer::Found(key) => Some(resolved.keys.row(key as usize)),
                        _ => None,
                    };
                    let keys: Option<Vec<_>> = items.of_row(row).map(key).collect();
                    keys.map(Stamper::of_link) != stamp[group.entity().fields.len() + link]
                }
                _ => held
                    .any(|field| cells[field].is_unreadable() || stamp[field] != Some(Stamper::of_value(cells[field]))),
            };
            // A field that another column fills too is left to the usual checks.
            let is_own =
                |&(field, _): &(FieldId, bool)| sheet.positions[field].is_none() && sheet.feeds[field].len() == 1;
            if is_outdated && sheet.held[pointer].iter().all(is_own) {
                self.outdated.push(pointer);
                for &(field, _) in &sheet.held[pointer] {
                    cells[field] = group.fence.scope().get(field.index());
                }
            }
        }
    }

    /// Whether a stamp shows that the record has changed in every other key and in more, as one that reuses an id has.
    pub fn may_be_another(&self, stamp: &[Option<u32>], record: &[Packed<'_>]) -> bool {
        let entity = self.group.entity();
        let has_changed = |&field: &FieldId| stamp[field].is_some_and(|base| base != Stamper::of_value(record[field]));
        let is_in_key = |field: &FieldId| entity.keys.iter().any(|key| key.fields.contains(field));
        entity.keys.iter().filter(|key| !key.fields.iter().any(has_changed)).count() == 1
            && entity.field_ids().any(|field| !is_in_key(&field) && has_changed(&field))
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
