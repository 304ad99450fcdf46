//! Compares each row with its record.

use rowplan_model::{Action, Batch, Code, FieldId, Packed, Problems, Result, RowState};

use super::compare::is_rounded;
use super::group::{Group, Sheet};
use super::links::LinkChange;
use super::matches::{By, Found, Matches};
use super::settled::{AHEAD, settled};
use super::{Draft, FIRST_EXTRA, row};
use crate::changes::{Changes, Head, Reason, describe};
use crate::{Fence, Mode, PlanOptions, Stamper};

#[derive(Default)]
pub(super) struct Tally {
    pub unchanged: u64,
    /// Newer stored values that an untouched cell did not revert.
    pub kept: u64,
}

/// Compares the rows of one group.
pub(super) struct Differ<'a> {
    pub group: &'a Group,
    pub matches: &'a Matches,
    pub fences: &'a [Fence],
    pub options: &'a PlanOptions,
    pub changes: &'a mut Changes,
    pub extras: &'a mut Changes,
    pub problems: &'a mut Problems,
    pub tally: &'a mut Tally,
    defaults: &'a Batch,
    /// Two rows: what deletion sets each field to, and what reviving does.
    pub marks: &'a Batch,
    pub stamper: Stamper,
    /// The current row's change, its table, and whether it has an error.
    pub head: Head,
    pub sheet: &'a Sheet,
    pub has_failed: bool,
    pub links: Vec<LinkChange>,
    /// The current row's pointers that count as absent.
    pub outdated: Vec<usize>,
    /// The first row whose key cannot be read.
    pub unkeyed: Option<(&'a Sheet, u32)>,
    pub created: usize,
}

impl Draft<'_> {
    pub(super) fn diff(&mut self, problems: &mut Problems) -> Result<(Changes, Tally)> {
        let (mut changes, mut tally) = (Changes::default(), Tally::default());
        self.groups.sort_by_key(|group| group.first_id);
        self.groups
            .iter()
            .flat_map(|group| &group.sheets)
            .for_each(|sheet| problems.merge(sheet.rows.problems.clone()));
        let creates: usize = self
            .groups
            .iter()
            .flat_map(|group| &group.matches)
            .map(|matches| matches.found.iter().filter(|found| **found == Found::Nothing).count())
            .sum();
        let bytes: usize = self
            .groups
            .iter()
            .flat_map(|group| &group.sheets)
            .map(|sheet| {
                sheet.rows.values.size()
                    + sheet.rows.numbers.len() * (4 + sheet.positions.len() - sheet.columns.fields.len())
            })
            .sum();
        changes.after = Batch::with_capacity(creates, bytes / self.rows.max(1) * creates);
        for group in &self.groups {
            let Some(matches) = &group.matches else { continue };
            let (defaults, marks) = (row::defaults(group.entity()), super::prune::marks(group.entity()));
            let mut differ = Differ {
                group,
                matches,
                fences: self.fences,
                options: self.options,
                changes: &mut changes,
                extras: &mut self.extras,
                problems,
                tally: &mut tally,
                defaults: &defaults,
                marks: &marks,
                stamper: Stamper::new(group.entity()),
                head: Head::new(0, group.entity, Action::Create, Reason::Row),
                sheet: &group.sheets[0],
                has_failed: false,
                links: Vec::new(),
                outdated: Vec::new(),
                unkeyed: None,
                created: 0,
            };
            differ.rows()?;
            differ.prune();
        }
        changes.append(&self.extras);
        Ok((changes, tally))
    }
}

impl<'a> Differ<'a> {
    fn rows(&mut self) -> Result<()> {
        let (group, mut cells, mut record) = (self.group, Vec::new(), Vec::new());
        let rivals = self.rivals();
        for sheet in &group.sheets {
            self.sheet = sheet;
            let settled = settled(group, sheet, self.matches, self.options);
            for (row, position) in (sheet.start..sheet.start + sheet.rows.count()).enumerate() {
                if row % 65_536 == 65_535 {
                    self.options.progress.update(|counters| counters.processed += 65_536)?;
                }
                if row % AHEAD == 0 {
                    self.prefetch(row, &settled);
                }
                let (found, rival) =
                    (self.matches.found[position], if rivals.is_empty() { None } else { rivals.get(&position) });
                if rival.is_none() && settled[row] {
                    self.tally.unchanged += 1;
                    continue;
                }
                let key = if let By::Identity(index) = self.matches.by[position] {
                    group.identities[usize::from(index)].key
                } else {
                    None
                };
                let id = group.first_id.unwrap_or(0) + position as u32;
                self.head = Head {
                    row: sheet.rows.numbers[row],
                    table: sheet.columns.origin.table,
                    key,
                    ..Head::new(id, group.entity, Action::Update, Reason::Row)
                };
                self.has_failed = sheet.rows.states[row] == RowState::Failed;
                self.links.clear();
                group.cells(sheet, row, &mut cells);
                self.set_aside_outdated(row, position, &mut cells);
                self.check_pointers(row, position, &cells);
                match (found, rival) {
                    (_, Some(&other)) => self.report(Code::DuplicateRow, None, |differ, problem| {
                        problem.with("other", differ.place(other)).with("key", differ.key(position, &cells))
                    }),
                    (Found::Twin(first), _) => self.report(Code::RepeatedRow, None, |differ, problem| {
                        problem.with("other", differ.place(first as usize))
                    }),
                    (Found::Several, _) => self.report_key(Code::AmbiguousMatch, position, &cells),
                    _ if group.record(position, &mut record) => self.matched(row, position, &mut cells, &record),
                    _ => self.unmatched(row, position, &mut cells),
                }
            }
        }
        Ok(())
    }

    /// Fetches the next rows that differ, and their records, which lie in the store's order.
    fn prefetch(&self, from: usize, settled: &[bool]) {
        let (sheet, matches) = (self.sheet, self.matches);
        let (mut rows, mut records) = (Vec::new(), Vec::new());
        for row in (from..settled.len().min(from + AHEAD)).filter(|&row| !settled[row]) {
            if let Found::Whole(record) | Found::Rest(record) = matches.found[sheet.start + row] {
                rows.push(row);
                records.push(record as usize);
            }
        }
        sheet.rows.values.prefetch(rows.into_iter());
        matches.records.prefetch(records.into_iter());
    }

    fn unmatched(&mut self, row: usize, position: usize, cells: &mut [Packed<'a>]) {
        let (entity, sheet, by) = (self.group.entity(), self.sheet, self.matches.by[position]);
        for field in
            cells.iter().enumerate().filter(|(_, cell)| is_rounded(**cell)).map(|(field, _)| FieldId::new(field))
        {
            let is_matched_by = self.key_fields(position).contains(&field);
            if is_matched_by || entity.keys.iter().any(|key| key.fields.contains(&field)) {
                self.report(Code::SpreadsheetDamage, Some(field), |_, problem| {
                    problem.with("value", cells[field].value())
                });
                self.unkeyed = self.unkeyed.or(is_matched_by.then_some((sheet, self.head.row)));
            }
        }
        let needs_record = sheet.rows.states[row] == RowState::Delete || self.options.mode == Mode::Update;
        if needs_record && by == By::Nothing {
            let fields = sheet.identities.first().map_or_else(Vec::new, |&index| self.group.identities[index].fields());
            let field = fields.into_iter().find(|&field| !self.group.fence.supplies(field));
            return self.report(Code::MissingValue, field, |_, problem| {
                problem.with("field", field.map_or("The key", |field| &entity.fields[field].name))
            });
        }
        match sheet.rows.states[row] {
            RowState::Delete if !self.has_failed => {
                self.tally.unchanged += 1;
                return self.report_key(Code::NothingToDelete, position, cells);
            }
            _ if needs_record && (self.has_failed || by == By::Unreadable) => return,
            _ if needs_record => return self.report_key(Code::NotFound, position, cells),
            _ if by == By::Unreadable && self.has_failed => return,
            _ => {}
        }
        if self.options.mode == Mode::Merge && self.stamp(row, position, cells).is_some() {
            // The record may only have been renamed, and a prune must then not take it.
            self.unkeyed.get_or_insert((sheet, self.head.row));
            return self.report_key(Code::DeletedSinceExport, position, cells);
        }
        if !entity.soft_delete.is_empty() {
            cells
                .iter_mut()
                .zip(self.marks.row(1))
                .filter(|(cell, _)| cell.is_blank())
                .for_each(|(cell, live)| *cell = live.or(*cell));
        }
        let mut refused = None;
        let given = self.has_store_made_key().then(|| cells.to_vec());
        row::fill_for_create(entity, cells, self.defaults, sheet.columns.exact_nulls, |field| refused = Some(field));
        if let Some((field, given)) = refused.zip(given) {
            self.report(Code::GeneratedValue, Some(field), |_, problem| {
                problem.with("key", describe(entity, &[field], |field| given[field]))
            });
        }
        if self.has_failed {
            // The row has no change to check later, and all its problems are due in this one pass.
            for field in entity.field_ids().filter(|&field| entity.fields[field].required && cells[field].is_null()) {
                self.report(Code::MissingValue, Some(field), |_, problem| {
                    problem.with("field", &entity.fields[field].name)
                });
            }
            return;
        }
        if !entity.links.is_empty() {
            self.diff_links(sheet, row, cells, true, None);
        }
        self.created += 1;
        self.push(Head { action: Action::Create, ..self.head }, &[], cells);
    }

    fn has_store_made_key(&self) -> bool {
        self.sheet.columns.fields.iter().any(|(field, _)| self.group.entity().fields[*field].generated.is_some())
    }

    fn matched(&mut self, row: usize, position: usize, cells: &mut [Packed<'a>], record: &[Packed<'a>]) {
        let (group, entity, sheet) = (self.group, self.group.entity(), self.sheet);
        let is_deleted = self.is_deleted(record);
        if self.options.mode == Mode::Insert && !is_deleted {
            return self.report_key(Code::AlreadyExists, position, cells);
        }
        let stamp = self.stamp(row, position, record);
        let base = stamp.as_deref().filter(|_| !self.options.resets());
        if self.has_failed {
            return;
        }
        if sheet.rows.states[row] == RowState::Delete {
            if is_deleted {
                self.tally.unchanged += 1;
                return self.report_key(Code::NothingToDelete, position, cells);
            }
            if base.is_some_and(|base| {
                record.iter().zip(base).any(|(value, base)| base.is_some_and(|base| base != Stamper::of_value(*value)))
            }) {
                return self.report_key(Code::ChangedSinceExport, position, cells);
            }
            self.check_rekey(position, cells, record, stamp.is_some());
            if !self.has_failed {
                self.delete(self.head, record);
            }
            return;
        }
        if is_deleted
            && base.is_some()
            && entity
                .soft_delete
                .iter()
                .all(|mark| cells[mark.field].is_blank() || cells[mark.field].plain() != record[mark.field].plain())
        {
            return self.report_key(Code::DeletedSinceExport, position, cells);
        }
        self.check_rekey(position, cells, record, stamp.is_some());
        let doubted = base.filter(|base| self.may_be_another(base, record)).map(|_| cells.to_vec());
        let mut is_changed = false;
        for (field, default) in entity.field_ids().zip(self.defaults.row(0)) {
            let is_reset = self.options.resets()
                && !sheet.fills(field)
                && !group.fence.closed[field]
                && !entity.fields[field].needs_value();
            let (cell, stored) = (if is_reset { cells[field].or(default) } else { cells[field] }, record[field]);
            let is_written =
                row::is_written(group, position, field, cell, stored) && self.accepts(field, cell, stored, base);
            (cells[field], is_changed) =
                (if is_written { cell.plain() } else { Packed::ABSENT }, is_changed || is_written);
        }
        for mark in
            entity.soft_delete.iter().filter(|_| is_deleted && sheet.positions[entity.soft_delete[0].field].is_none())
        {
            (cells[mark.field], is_changed) = (self.marks.row(1).get(mark.field.index()), true);
        }
        if !entity.links.is_empty() {
            self.diff_links(sheet, row, record, false, base);
        }
        if let Some(given) = doubted.filter(|_| !self.has_failed && (is_changed || !self.links.is_empty())) {
            self.check_rekey(position, &given, record, false);
        }
        if !self.has_failed && (is_changed || !self.links.is_empty()) {
            self.push(self.head, record, cells);
        } else {
            self.tally.unchanged += u64::from(!self.has_failed);
        }
    }

    pub fn is_deleted(&self, record: &[Packed<'_>]) -> bool {
        self.group.entity().soft_delete.first().is_some_and(|mark| !mark.is_live(&record[mark.field].value()))
    }

    /// Adds a change, and the changes to its links.
    pub fn push(&mut self, head: Head, before: &[Packed<'_>], after: &[Packed<'_>]) {
        if head.reason == Reason::Row { &mut *self.changes } else { &mut *self.extras }.push(head, before, after);
        for LinkChange { link, action, values } in self.links.drain(..) {
            let own = Head::new(
                FIRST_EXTRA + self.extras.len() as u32,
                self.group.entity().links[link].join,
                action,
                Reason::Link,
            );
            let values: Vec<_> = values.row(0).collect();
            let (before, after) =
                if action == Action::Delete { (&values[..], &[][..]) } else { (&[][..], &values[..]) };
            self.extras.push(Head { owner: Some(head.id), row: head.row, table: head.table, ..own }, before, after);
        }
    }
}
