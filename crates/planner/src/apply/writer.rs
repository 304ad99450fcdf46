//! Hands changes to the store in batches, and notes what it makes of them.

use std::collections::BTreeMap;

use rowplan_model::{
    Action, AsyncWriteStore, Batch, Code, EntityId, Error, FieldId, Packed, Problem, Result, Row, StoreError, Stored,
    Write,
};

use super::{Overlay, sort};
use crate::Plan;
use crate::changes::{Changes, address, address_fields};
use crate::check::Check;
use crate::order::Schedule;

/// The most edits in one write.
const BATCH: usize = 32_768;
/// The bytes past which a write is cut short.
const BATCH_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    /// Clears references that stand in a cycle of deletes.
    Release,
    Main,
    /// Sets the fields that were written as null.
    Finish,
}

/// What the edits of one write have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Kind {
    action: Action,
    entity: EntityId,
    /// The position of the key that finds, or orders, the records.
    key: Option<usize>,
}

pub(super) struct Writer<'a> {
    plan: &'a Plan,
    changes: &'a Changes,
    check: &'a Check<'a>,
    schedule: &'a Schedule,
    stored: Overlay,
    /// The fields that have been cleared, as they now are.
    cleared: Overlay,
    /// Whether some values are not written as they stand in the plan.
    adjusts: bool,
}

impl<'a> Writer<'a> {
    pub fn new(plan: &'a Plan, changes: &'a Changes, check: &'a Check<'a>, schedule: &'a Schedule) -> Self {
        Self {
            plan,
            changes,
            check,
            schedule,
            stored: Overlay::default(),
            cleared: Overlay::default(),
            adjusts: !check.edges.is_empty() || !check.spellings.is_empty(),
        }
    }

    pub async fn write<S: AsyncWriteStore>(mut self, store: &mut S, live: &[u32]) -> Result<Overlay> {
        let highest = self.highest_ids(live);
        let listed = |list: &BTreeMap<u32, _>| list.keys().copied().collect::<Vec<_>>();
        let (released, deferred) = (listed(&self.schedule.released), listed(&self.schedule.deferred));
        for (phase, members) in [(Phase::Release, &released[..]), (Phase::Main, live), (Phase::Finish, &deferred[..])] {
            for (kind, members) in self.rounds(phase, members) {
                let entity = &self.plan.schema[kind.entity];
                let address = if kind.action == Action::Create { Vec::new() } else { address_fields(entity, kind.key) };
                let mut rest = &members[..];
                while !rest.is_empty() {
                    let (keys, values) = self.gather(phase, &address, rest)?;
                    let (batch, mut stored) = (&rest[..values.len()], Stored::default());
                    let write = Write {
                        entity,
                        action: kind.action,
                        address: &address,
                        keys: &keys,
                        values: &values,
                        highest_id: highest[kind.entity],
                    };
                    store.write(&write, &mut stored).await.map_err(|error| self.refusal(error, batch))?;
                    self.note(phase, kind, batch, &values, &stored.0)?;
                    rest = &rest[batch.len()..];
                }
            }
        }
        let count = live.iter().filter(|&&index| self.is_idle(index)).count() as u64;
        self.plan.progress.update(|counters| {
            (counters.processed, counters.imported) = (counters.processed + count, counters.imported + count)
        })?;
        Ok(self.stored)
    }

    /// Whether a change is only there to own changes to links.
    fn is_idle(&self, index: u32) -> bool {
        self.changes.heads[index as usize].action == Action::Update
            && self.changes.after.row(index as usize).all(Packed::is_absent)
    }

    /// For each entity, the highest generated id that the plan gives or frees. A new record must get neither.
    fn highest_ids(&self, live: &[u32]) -> Vec<Option<i64>> {
        let schema = &self.plan.schema;
        let generated: Vec<_> = schema
            .entities()
            .iter()
            .map(|entity| {
                entity.keys.iter().flat_map(|key| &key.fields).find(|&&field| entity.fields[field].generated.is_some())
            })
            .collect();
        let mut highest = vec![None; generated.len()];
        for index in live.iter().map(|&index| index as usize) {
            let head = &self.changes.heads[index];
            if let Some(field) = generated[head.entity].filter(|_| head.action != Action::Update) {
                let value = self.changes.after.row(index).get(field.index()).or(self
                    .changes
                    .before
                    .row(index)
                    .get(field.index()));
                highest[head.entity] = highest[head.entity].max(value.value().as_integer());
            }
        }
        highest
    }

    /// The record as the store has it when the phase begins.
    fn found<'r>(&'r self, phase: Phase, index: u32, scratch: &'r mut Batch) -> Row<'r> {
        let (position, before) = (index as usize, self.check.before(index));
        if phase != Phase::Finish && self.cleared.row(position).is_empty() {
            return before;
        }
        let written = if phase == Phase::Finish { self.changes.after.row(position) } else { Row::default() };
        let mut rows = [self.cleared.row(position), self.stored.row(position), written, before];
        scratch.truncate(0);
        let fields = &self.plan.schema[self.changes.heads[position].entity].fields;
        scratch.push_values(fields.iter().map(|_| {
            rows.iter_mut().fold(Packed::ABSENT, |value, row| value.or(row.next().unwrap_or(Packed::ABSENT)))
        }));
        scratch.row(0)
    }

    /// The phase's changes in writing order, in runs of one kind.
    fn rounds(&self, phase: Phase, members: &[u32]) -> Vec<(Kind, Vec<u32>)> {
        let (mut groups, mut scratch) = (BTreeMap::<_, Vec<u32>>::new(), Batch::new());
        for &index in members.iter().filter(|&&index| !self.is_idle(index)) {
            let head = &self.changes.heads[index as usize];
            let (action, level) =
                if phase == Phase::Main { (head.action, self.schedule.level(index)) } else { (Action::Update, 0) };
            let entity = &self.plan.schema[head.entity];
            // Records that get their first key from the store are written in the file's order, after those that bring one.
            let key = match action {
                Action::Create => {
                    Some(usize::from(address(entity, &self.changes.after.row(index as usize)) != Some(0)))
                }
                _ => address(entity, &self.found(phase, index, &mut scratch)),
            };
            groups.entry((level, Kind { action, entity: head.entity, key })).or_default().push(index);
        }
        let mut rounds = Vec::<(Kind, Vec<u32>)>::new();
        for ((_, kind), mut members) in groups {
            let rows = |index: u32| {
                if kind.action == Action::Create {
                    self.changes.after.row(index as usize)
                } else {
                    self.check.before(index)
                }
            };
            if let Some(key) =
                kind.key.filter(|&key| phase == Phase::Main && (kind.action != Action::Create || key == 0))
            {
                sort::by_key(&mut members, &self.plan.schema[kind.entity].keys[key].fields, rows);
            }
            // A store may make a write's updates at once, so those that free keys for each other stay apart.
            match rounds.last_mut().filter(|last| last.0 == kind && kind.action != Action::Update) {
                Some(last) => last.1.extend(members),
                None => rounds.push((kind, members)),
            }
        }
        rounds
    }

    /// The keys and values of as many of the changes as go into the next write.
    fn gather(&self, phase: Phase, address: &[FieldId], members: &[u32]) -> Result<(Batch, Batch)> {
        let members = &members[..members.len().min(BATCH)];
        let rows: Vec<_> = members.iter().map(|&index| self.changes.after.row(index as usize)).collect();
        let size = rows.iter().map(|row| row.bytes().len()).sum::<usize>().min(BATCH_BYTES);
        let (mut keys, mut values, mut scratch) =
            (Batch::with_capacity(members.len(), 0), Batch::with_capacity(members.len(), size), Batch::new());
        let nulls = if phase == Phase::Release { &self.schedule.released } else { &self.schedule.deferred };
        for (&index, after) in members.iter().zip(rows) {
            if values.size() > BATCH_BYTES {
                break;
            }
            if !self.adjusts {
                values.push_row(after);
            } else {
                let (entity, mut after, mut before) =
                    (&self.plan.schema[self.changes.heads[index as usize].entity], after, self.check.before(index));
                for field in entity.field_ids() {
                    let (new, old) = (after.next().unwrap_or(Packed::ABSENT), before.next().unwrap_or(Packed::ABSENT));
                    let is_cleared = self.cleared.row(index as usize).get(field.index()).is_null();
                    let value = match (phase, nulls.get(&index).is_some_and(|fields| fields.contains(&field))) {
                        (Phase::Release | Phase::Main, true) => Packed::NULL,
                        (Phase::Finish, true) => new.or(old),
                        (Phase::Main, false)
                            if is_cleared && self.changes.heads[index as usize].action == Action::Update =>
                        {
                            new.or(old)
                        }
                        (Phase::Main, false) => new,
                        _ => Packed::ABSENT,
                    };
                    let spelled = self.check.spellings.get(&(index, field)).filter(|_| !value.is_missing());
                    values.push_packed(spelled.map_or_else(|| self.settle(value), |spelled| spelled.row(0).get(0)));
                }
                if values.open_row().any(|value| value.pending().is_some()) {
                    values.truncate(values.len());
                    break;
                }
                values.end_row();
            }
            if address.is_empty() {
                keys.end_row();
            } else {
                let found = self.found(phase, index, &mut scratch);
                keys.push_values(address.iter().map(|field| found.get(field.index())));
            }
        }
        if values.is_empty() {
            return Err(
                StoreError::new("it did not give back a value that it generated, and that a reference needs").into()
            );
        }
        Ok((keys, values))
    }

    /// A pending value as the store has made it, or as its own change gave it.
    fn settle<'v>(&'v self, mut value: Packed<'v>) -> Packed<'v> {
        for _ in 0..8 {
            value = self.stored.settle(self.changes, value);
            let Some((pending, index)) =
                value.pending().and_then(|pending| Some((pending, self.changes.position(pending.change)?)))
            else {
                break;
            };
            value = self.changes.after.row(index).get(pending.field.index()).or(value);
        }
        value
    }

    fn refusal(&self, error: StoreError, batch: &[u32]) -> Error {
        let Some(&index) = error.edit().and_then(|edit| batch.get(edit)) else { return error.into() };
        let head = &self.changes.heads[index as usize];
        let name = self
            .plan
            .change(head.id)
            .filter(|_| head.row == 0)
            .map(|change| format!(" (for {} \"{}\")", change.entity().name, change.name()));
        let problem = Problem::because(
            Code::StoreRefused,
            format!("{}{}", error.to_string().trim_end_matches('.'), name.unwrap_or_default()),
        );
        problem.at(&self.plan.origin(head.table), Some(head.row).filter(|&row| row > 0)).into()
    }

    fn note(&mut self, phase: Phase, kind: Kind, batch: &[u32], written: &Batch, stored: &Batch) -> Result<()> {
        if kind.action != Action::Delete && stored.len() != batch.len() {
            return Err(StoreError::new(format!(
                "it gave back {} records for a write of {}",
                stored.len(),
                batch.len()
            ))
            .into());
        }
        let (mut row, is_as_planned) =
            (Batch::new(), kind.action == Action::Delete || (!self.adjusts && stored.size() == 0));
        for (edit, index) in
            batch.iter().map(|&index| index as usize).enumerate().take(if is_as_planned { 0 } else { batch.len() })
        {
            let (mut stored, mut before) = (stored.row(edit), self.check.before(index as u32));
            if phase == Phase::Release {
                self.cleared.set(index, written.row(edit));
            } else if self.adjusts || !stored.is_empty() {
                let mut earlier = self.stored.row(index);
                row.truncate(0);
                for (written, planned) in written.row(edit).zip(self.changes.after.row(index)) {
                    let [stored, earlier, before] =
                        [&mut stored, &mut earlier, &mut before].map(|row| row.next().unwrap_or(Packed::ABSENT));
                    let value = stored.or(written).or(earlier);
                    row.push_packed(if value == planned.or(before) { Packed::ABSENT } else { value });
                }
                if !row.open_row().all(Packed::is_absent) || !self.stored.row(index).is_empty() {
                    self.stored.set(index, row.open_row());
                }
                if !self.cleared.row(index).is_empty() {
                    self.cleared.set(index, Row::default());
                }
            }
        }
        let count = if phase == Phase::Main { batch.len() as u64 } else { 0 };
        self.plan.progress.update(|counters| {
            (counters.processed, counters.imported) = (counters.processed + count, counters.imported + count)
        })
    }
}
