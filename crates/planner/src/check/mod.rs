//! What a store would refuse, judged on the state that changes leave. Planning, undo and apply all run these checks.

mod keys;
mod references;
mod stale;
mod vet;

use std::collections::HashMap;
use std::sync::Arc;

use rowplan_model::{
    Action, AsyncReadStore, Batch, Case, Code, Columns, EntityId, FieldId, KeySet, Packed, Problem, Problems, Relation,
    Result, Row, Schema, push_key_part,
};

use crate::changes::{Changes, Status};
use crate::order::{Edge, Schedule};
use crate::plan::follow;
use crate::source::Source;
use crate::{Change, Plan};

/// What is wrong with one change.
pub(crate) struct Fault {
    pub index: u32,
    code: Code,
    field: Option<FieldId>,
    /// The details, for the first faults.
    problem: Option<Problem>,
}

const DETAILED: usize = 10_000;

pub(crate) struct Check<'a> {
    plan: &'a Plan,
    schema: &'a Schema,
    changes: &'a Changes,
    /// For each entity, the positions of its changes that count.
    live: Vec<Vec<u32>>,
    /// The records as they are now, where they have been read again.
    fresh: Option<Batch>,
    locks: bool,
    pub faults: Vec<Fault>,
    pub edges: Vec<Edge>,
    /// The references that must be written in the form that the store holds their target's key in.
    pub spellings: HashMap<(u32, FieldId), Batch>,
}

/// The values that some fields take on, or give up, through a set of changes.
#[derive(Default)]
struct Moves {
    keys: KeySet,
    /// Each key as it is written, to ask a store with.
    values: Batch,
    /// Each key's first change.
    first: Vec<u32>,
    /// Each change with its key's number.
    members: Vec<(u32, u32)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Arriving,
    Leaving,
}

/// The key that matches for these parts, unless one is null.
fn key_of<'k, 'v>(
    parts: &[(FieldId, Case)],
    value: impl Fn(usize, FieldId) -> Packed<'v>,
    out: &'k mut Vec<u8>,
) -> Option<&'k [u8]> {
    out.clear();
    for (position, &(field, case)) in parts.iter().enumerate() {
        push_key_part(out, Some(value(position, field)).filter(|value| !value.is_missing())?, case);
    }
    Some(out)
}

/// The header of the column that fills a field.
pub(crate) fn header_of<'c>(schema: &Schema, columns: &'c Columns, field: FieldId) -> Option<&'c str> {
    let holds = |relation| matches!(relation, Relation::One(index) if schema[columns.entity].references[index].fields.contains(&field));
    let pointer =
        || columns.pointers.iter().find(|pointer| holds(pointer.relation))?.columns.last().map(|(_, header)| header);
    columns.fields.iter().find(|(own, _)| *own == field).map(|(_, header)| header).or_else(pointer).map(String::as_str)
}

impl<'a> Check<'a> {
    pub fn new(plan: &'a Plan, changes: &'a Changes, live: &[u32], locks: bool) -> Self {
        let mut by_entity = vec![Vec::new(); plan.schema.entities().len()];
        live.iter().for_each(|&index| by_entity[changes.heads[index as usize].entity].push(index));
        Self {
            plan,
            schema: &plan.schema,
            changes,
            live: by_entity,
            fresh: None,
            locks,
            faults: Vec::new(),
            edges: Vec::new(),
            spellings: HashMap::new(),
        }
    }

    pub fn before(&self, index: u32) -> Row<'_> {
        self.fresh.as_ref().unwrap_or(&self.changes.before).row(index as usize)
    }

    /// A field's value once the change is made.
    fn last(&self, index: u32, field: FieldId) -> Packed<'_> {
        self.changes.after.row(index as usize).get(field.index()).or(self.before(index).get(field.index()))
    }

    fn fault(&mut self, index: u32, code: Code, field: Option<FieldId>, fill: impl FnOnce(&Self, Problem) -> Problem) {
        let problem = (self.faults.len() < DETAILED).then(|| fill(self, Problem::new(code)));
        self.faults.push(Fault { index, code, field, problem });
    }

    /// A change as another's message names it.
    fn place(&self, index: u32, seen_from: u32) -> String {
        place(self.plan, self.changes, index as usize, seen_from as usize)
    }

    fn moves(&self, entity: EntityId, parts: &[(FieldId, Case)], way: Way) -> Moves {
        let (mut moves, mut old, mut new) = (Moves::default(), Vec::new(), Vec::new());
        for &index in &self.live[entity] {
            let (action, before, after) =
                (self.changes.heads[index as usize].action, self.before(index), self.changes.after.row(index as usize));
            let is_touched = || parts.iter().any(|part| !after.get(part.0.index()).is_absent());
            if action == if way == Way::Arriving { Action::Delete } else { Action::Create }
                || (action == Action::Update && !is_touched())
            {
                continue;
            }
            let value = |is_new: bool, field: FieldId| {
                if is_new { after.get(field.index()) } else { Packed::ABSENT }.or(before.get(field.index()))
            };
            let old =
                if action == Action::Create { None } else { key_of(parts, |_, field| value(false, field), &mut old) };
            let new =
                if action == Action::Delete { None } else { key_of(parts, |_, field| value(true, field), &mut new) };
            let Some(key) = if way == Way::Arriving { new } else { old }.filter(|_| old != new) else { continue };
            let (number, is_new) = moves.keys.insert(key);
            if is_new {
                moves.values.push_values(parts.iter().map(|part| value(way == Way::Arriving, part.0)));
                moves.first.push(index);
            }
            moves.members.push((index, number as u32));
        }
        moves
    }

    /// Checks keys, references and validators, and puts the changes in order. `proven` keys are known to be free.
    pub async fn integrity<S: AsyncReadStore>(
        &mut self,
        source: &mut Source<'_, S>,
        proven: &[(EntityId, usize)],
    ) -> Result<Schedule> {
        self.validate();
        for id in (0..self.live.len()).map(EntityId::new).collect::<Vec<_>>() {
            self.unique_keys(source, id, proven).await?;
            for reference in 0..self.schema[id].references.len() {
                self.targets(source, id, reference).await?;
                self.referrers(source, id, reference).await?;
            }
        }
        let schedule = Schedule::new(self.schema, self.changes, &self.edges);
        for &index in &schedule.stuck {
            self.fault(index, Code::Cycle, None, |check, problem| problem.with("record", check.record(index)));
        }
        Ok(schedule)
    }

    /// The record of a change as messages name it.
    fn record(&self, index: u32) -> String {
        let head = &self.changes.heads[index as usize];
        format!(
            "{} \"{}\"",
            self.schema[head.entity].name,
            self.plan.change(head.id).map(|change| change.name()).unwrap_or_default()
        )
    }

    /// Fails with the faults, if there are any. With `as_stale`, they are reasons why the plan is stale.
    pub fn refuse(&mut self, as_stale: bool) -> Result<()> {
        let mut problems = Problems::default();
        for fault in self.faults.drain(..) {
            let (head, mut problem) =
                (&self.changes.heads[fault.index as usize], fault.problem.unwrap_or_else(|| Problem::new(fault.code)));
            if as_stale && fault.code != Code::Stale {
                let cause = problem.message.rsplit_once(". ").map_or(problem.message.as_str(), |(cause, _)| cause);
                problem = Problem::because(Code::Stale, cause.trim_end_matches('.'));
            }
            problems.push(problem.at(&self.plan.origin(head.table), Some(head.row).filter(|&row| row > 0)));
        }
        problems.refuse().map(drop)
    }
}

fn place(plan: &Plan, changes: &Changes, index: usize, seen_from: usize) -> String {
    let head = &changes.heads[index];
    match head.row {
        0 => format!(
            "{} \"{}\"",
            plan.schema[head.entity].name,
            plan.change(head.id).map(|change| change.name()).unwrap_or_default()
        ),
        row if head.table == changes.heads[seen_from].table => format!("row {row}"),
        row => format!("row {row} of {}", plan.origin(head.table)),
    }
}

impl Plan {
    /// Checks every change, and fails those that could not be applied with all that need them.
    pub(crate) async fn judge<S: AsyncReadStore>(
        &mut self,
        source: &mut Source<'_, S>,
        tables: &[Arc<Columns>],
        proven: &[(EntityId, usize)],
    ) -> Result<()> {
        let (faults, mut needs) = {
            let all: Vec<_> = (0..self.changes.len() as u32).collect();
            let mut check = Check::new(self, &self.changes, &all, false);
            check.vet();
            if self.is_undo {
                check.staleness(source).await?;
            }
            check.integrity(source, proven).await?;
            (check.faults, check.edges.iter().map(|edge| (edge.first, edge.then)).collect::<Vec<_>>())
        };
        needs.sort_unstable();
        needs.dedup();
        self.needs = Arc::new(needs);
        self.fail(faults, tables);
        self.restate();
        self.problems.sort();
        Ok(())
    }

    fn fail(&mut self, faults: Vec<Fault>, tables: &[Arc<Columns>]) {
        let (ties, mut problems) =
            (if faults.is_empty() { Vec::new() } else { self.ties() }, std::mem::take(&mut self.problems));
        let mut statuses = self.statuses.clone();
        let start = faults.iter().map(|fault| fault.index).collect();
        for Fault { index, code, field, problem } in faults {
            let head = self.changes.heads[index as usize];
            let columns =
                tables.iter().find(|columns| columns.origin.table == head.table && columns.entity == head.entity);
            let header = columns.zip(field).and_then(|(columns, field)| header_of(&self.schema, columns, field));
            let value = field
                .map(|field| Change::new(self, index as usize).packed(field))
                .filter(|value| !value.is_blank() && value.pending().is_none());
            problems.in_row(code, &self.origin(head.table), head.row, |blank| {
                let mut problem = problem.unwrap_or(blank).in_column(header);
                problem.value = value.filter(|_| header.is_some()).map(|value| value.value().to_string());
                problem
            });
        }
        follow(&ties, start, |cause, index| {
            let (head, other) = (&self.changes.heads[index], &self.changes.heads[cause]);
            let is_new = std::mem::replace(&mut statuses[index], Status::Failed) != Status::Failed;
            let is_same_row = head.owner.unwrap_or(head.id) == other.owner.unwrap_or(other.id);
            if is_new && !is_same_row {
                problems.in_row(Code::DependsOnFailed, &self.origin(head.table), head.row, |problem| {
                    problem.with("other", place(self, &self.changes, cause, index))
                });
            }
            is_new
        });
        (self.statuses, self.problems) = (statuses, problems);
    }
}
