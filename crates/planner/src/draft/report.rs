//! The problems of a row that show before it is compared, and how its problems are worded.

use std::collections::HashMap;

use rowplan_model::{Code, FieldId, Packed, Problem, RowState, Severity};

use super::diff::Differ;
use super::group::Sheet;
use super::matches::{By, Found};
use super::pointer::{Answer, Resolved};
use crate::changes::describe;

impl<'a> Differ<'a> {
    /// Each row that is for the same record as another and differs from it, with that other row.
    pub fn rivals(&self) -> HashMap<usize, usize> {
        let (group, mut rivals, mut ours, mut theirs) = (self.group, HashMap::new(), Vec::new(), Vec::new());
        for (position, found) in self.matches.found.iter().enumerate() {
            let Found::Twin(first) = *found else { continue };
            let ((sheet, row), (first_sheet, first_row)) = (group.locate(position), group.locate(first as usize));
            group.cells(sheet, row, &mut ours);
            group.cells(first_sheet, first_row, &mut theirs);
            let pointers = |sheet: &'a Sheet, row| sheet.rows.pointers.iter().map(move |cells| cells.row(row));
            let is_alike = ours.iter().zip(&theirs).all(|(ours, theirs)| ours.plain() == theirs.plain())
                && pointers(sheet, row).eq(pointers(first_sheet, first_row));
            let states = [sheet.rows.states[row], first_sheet.rows.states[first_row]];
            if states[0] != RowState::Total && (!is_alike || states[0] != states[1]) {
                rivals.insert(position, first as usize);
                rivals.entry(first as usize).or_insert(position);
            }
        }
        rivals
    }

    pub fn place(&self, position: usize) -> String {
        let (sheet, row) = self.group.locate(position);
        let origin =
            if std::ptr::eq(sheet, self.sheet) { String::new() } else { format!(" of {}", sheet.columns.origin) };
        format!("row {}{origin}", sheet.rows.numbers[row])
    }

    pub fn key_fields(&self, position: usize) -> Vec<FieldId> {
        if let By::Identity(index) = self.matches.by[position] {
            self.group.identities[usize::from(index)].fields()
        } else {
            Vec::new()
        }
    }

    pub fn key(&self, position: usize, cells: &[Packed<'_>]) -> String {
        let fields = self.key_fields(position);
        if fields.is_empty() {
            "this row's key".into()
        } else {
            describe(self.group.entity(), &fields, |field| cells[field])
        }
    }

    pub fn report(&mut self, code: Code, field: Option<FieldId>, fill: impl FnOnce(&Self, Problem) -> Problem) {
        let header = field.and_then(|field| crate::check::header_of(&self.group.schema, &self.sheet.columns, field));
        let problem = self.problems.has_room(code.severity()).then(|| fill(self, Problem::new(code).in_column(header)));
        self.problems.in_row(code, &self.sheet.columns.origin, self.head.row, |blank| problem.unwrap_or(blank));
        self.has_failed |= code.severity() == Severity::Error;
    }

    pub fn report_key(&mut self, code: Code, position: usize, cells: &[Packed<'_>]) {
        self.report(code, self.key_fields(position).last().copied(), |differ, problem| {
            problem.with("key", differ.key(position, cells))
        });
    }

    /// Reports what the row's pointers fail to find, and what its cells say against the scope or a spreadsheet's rounding.
    pub fn check_pointers(&mut self, row: usize, position: usize, cells: &[Packed<'_>]) {
        let (sheet, schema) = (self.sheet, &self.group.schema);
        let is_delete = sheet.rows.states[row] == RowState::Delete;
        for (pointer, resolved) in
            sheet.resolved.iter().enumerate().filter_map(|(pointer, resolved)| Some((pointer, resolved.as_ref()?)))
        {
            if self.outdated.contains(&pointer) {
                continue;
            }
            let is_key = self.matches.by[position] == By::Unreadable;
            let entries = resolved.items.as_ref().map_or(row..row + 1, |items| items.of_row(row));
            let whole = resolved.items.as_ref().map(|items| (row, items.whole[row]));
            for (entry, answer) in entries.map(|entry| (entry, resolved.answers[entry])).chain(whole) {
                let matters = !is_delete || (is_key && matches!(answer, Answer::Ambiguous(_)));
                if let Some(code) = Resolved::code(answer).filter(|_| matters) {
                    self.report(code, None, |_, problem| {
                        resolved.describe(problem, schema, sheet, pointer, entry, answer)
                    });
                }
            }
        }
        for condition in &self.group.fence.filter {
            let cell = cells[condition.field];
            if !cell.is_unreadable() && !condition.accepts(&cell.value()) {
                let scope = format!("{} = {}", self.group.entity().fields[condition.field].name, condition.value);
                self.report(Code::OutOfScope, Some(condition.field), |_, problem| {
                    problem.with("scope", scope).with("value", cell.value())
                });
            }
        }
        if self.has_failed && self.matches.by[position] == By::Unreadable {
            self.unkeyed.get_or_insert((sheet, self.head.row));
        }
    }
}
