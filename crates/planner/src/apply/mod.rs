//! Writes a plan: it checks again under the store's locks, then writes in order, all or nothing.

mod journal;
mod sort;
mod writer;

use std::sync::Arc;

use rowplan_model::{Action, AsyncWriteStore, Batch, Code, Error, Packed, Problem, Result, Row, Stage};

use crate::changes::{Changes, Status, address};
use crate::check::Check;
use crate::order::{Edge, Schedule, Tie};
use crate::source::Source;
use crate::{Plan, Receipt};
use writer::Writer;

/// For each change, the values that the store holds and that differ from those planned. The rest are absent.
#[derive(Clone, Debug, Default)]
pub(crate) struct Overlay {
    rows: Batch,
    /// One more than each change's position in `rows`, or 0.
    places: Vec<u32>,
}

impl Overlay {
    pub fn row(&self, index: usize) -> Row<'_> {
        self.places
            .get(index)
            .and_then(|place| place.checked_sub(1))
            .map_or_else(Row::default, |place| self.rows.row(place as usize))
    }

    pub fn set(&mut self, index: usize, values: Row<'_>) {
        self.places.resize(self.places.len().max(index + 1), 0);
        self.rows.push_row(values);
        self.places[index] = self.rows.len() as u32;
    }

    /// The value, or what the store has made of it if it is pending. It stays pending until that is known.
    pub fn settle<'a>(&'a self, changes: &Changes, value: Packed<'a>) -> Packed<'a> {
        let made = value
            .pending()
            .and_then(|pending| Some(self.row(changes.position(pending.change)?).get(pending.field.index())));
        made.map_or(value, |made| made.or(value))
    }
}

/// A write that has begun. Dropping it rolls the write back.
struct Open<'a, S: AsyncWriteStore>(&'a mut S, bool);

impl<S: AsyncWriteStore> Drop for Open<'_, S> {
    fn drop(&mut self) {
        if self.1 {
            self.0.abandon();
        }
    }
}

/// The state of one apply.
struct Run<'a> {
    plan: &'a Plan,
    stored: Overlay,
    /// The number of entries in the journal, if one is kept.
    journal: Option<u32>,
    is_started: bool,
}

pub(crate) async fn apply<S: AsyncWriteStore>(plan: &Plan, store: &mut S) -> Result<Receipt> {
    if !plan.can_apply() {
        return Err(plan.problems.clone().into());
    }
    let mut live: Vec<_> =
        (0..plan.changes.len() as u32).filter(|&index| plan.statuses[index as usize] == Status::Planned).collect();
    if !plan.is_own || !plan.guard.policy.vetoes.is_empty() {
        let mut check = Check::new(plan, &plan.changes, &live, false);
        check.vet();
        check.refuse(false)?;
    }
    plan.progress.start(Stage::Applying, live.len())?;
    plan.progress.update(|counters| counters.errors = plan.problems.failed_rows().len() as u64)?;
    let mut run = Run { plan, stored: Overlay::default(), journal: None, is_started: false };
    let mut statuses = plan.statuses.clone();
    if plan.chunk.is_some() || needs_journal(plan, &live) {
        let entries = store.read_journal(&plan.id).await?;
        journal::resume(plan, &entries, &mut statuses, &mut run.stored)?;
        (run.journal, run.is_started) = (Some(entries.len() as u32), !entries.is_empty());
        let count = live.len();
        live.retain(|&index| statuses[index as usize] == Status::Planned);
        plan.progress.update(|counters| counters.processed = (count - live.len()) as u64)?;
    }
    let chunks = chunks(plan, live);
    for (position, chunk) in chunks.iter().enumerate() {
        if !plan.is_empty() {
            run.transact(store, chunk, position + 1 == chunks.len()).await?;
        }
        chunk.iter().for_each(|&index| statuses[index as usize] = Status::Applied);
    }
    Ok(Receipt(Plan { statuses, stored: Arc::new(run.stored), ..plan.clone() }))
}

/// Whether keys could not show that some change has been made.
fn needs_journal(plan: &Plan, live: &[u32]) -> bool {
    live.iter().any(|&index| {
        let (head, changes) = (&plan.changes.heads[index as usize], &plan.changes);
        let record = if head.action == Action::Create { &changes.after } else { &changes.before };
        address(&plan.schema[head.entity], &record.row(index as usize)).is_none()
    })
}

/// The changes in groups, none of which needs a later one. Each group is sorted.
fn chunks(plan: &Plan, mut live: Vec<u32>) -> Vec<Vec<u32>> {
    let Some(size) = plan.chunk.filter(|&size| size < live.len()) else { return vec![live] };
    let is_live = |index: u32| live.binary_search(&index).is_ok();
    let edges: Vec<_> = plan
        .needs
        .iter()
        .filter(|pair| is_live(pair.0) && is_live(pair.1))
        .map(|&(first, then)| Edge { first, then, tie: Tie::Fixed })
        .collect();
    let schedule = Schedule::new(&plan.schema, &plan.changes, &edges);
    live.retain(|index| schedule.stuck.binary_search(index).is_err());
    live.sort_by_key(|&index| schedule.level(index));
    let mut chunks: Vec<_> = live.chunks(size).map(<[_]>::to_vec).collect();
    // A cycle cannot be split, so cycles and what waits for them go together at the end.
    chunks.extend((!schedule.stuck.is_empty()).then_some(schedule.stuck));
    chunks.iter_mut().for_each(|chunk| chunk.sort_unstable());
    chunks
}

impl Run<'_> {
    async fn transact<S: AsyncWriteStore>(&mut self, store: &mut S, chunk: &[u32], is_last: bool) -> Result<()> {
        let mut open = Open(store, true);
        let mut outcome = open.0.begin().await.map_err(Error::from);
        if outcome.is_ok() {
            outcome = self.write(open.0, chunk, is_last).await;
        }
        if outcome.is_ok() {
            outcome = open.0.commit().await.map_err(Error::from);
        }
        // If the rollback fails too, the first error is the one to tell, and the drop tries once more.
        open.1 = outcome.is_err() && open.0.rollback().await.is_err();
        if let (Err(Error::Store(_)), Some(entries)) = (&outcome, self.journal)
            && open.0.read_journal(&self.plan.id).await.is_ok_and(|now| now.len() > entries as usize)
        {
            return Err(Problem::new(Code::AlreadyApplied).into());
        }
        (self.journal, self.is_started) = (self.journal.map(|entries| entries + 1), true);
        outcome
    }

    async fn write<S: AsyncWriteStore>(&mut self, store: &mut S, chunk: &[u32], is_last: bool) -> Result<()> {
        let plan = self.plan;
        for position in 0..if self.is_started { 0 } else { plan.new_entities.len() } {
            store.create_entity(&plan.schema, &plan.schema[plan.new_entities[position]]).await?;
        }
        let part = (self.is_started || !is_last).then(|| self.part(chunk));
        let (changes, live) = part.as_ref().map_or((&*plan.changes, chunk), |(changes, live)| (changes, live));
        let mut check = Check::new(plan, changes, live, true);
        let mut source = Source::new(store, &plan.schema, &plan.progress);
        check.staleness(&mut source).await?;
        check.refuse(true)?;
        if !self.is_started {
            check.targets_unchanged(&mut source).await?;
        }
        let schedule = check.integrity(&mut source, &[]).await?;
        check.refuse(true)?;
        let stored = Writer::new(plan, changes, &check, &schedule).write(store, live).await?;
        if part.is_none() {
            self.stored = stored;
        } else {
            chunk.iter().enumerate().for_each(|(position, &index)| {
                self.note(index as usize, changes.after.row(position), stored.row(position))
            });
        }
        if let Some(position) = self.journal {
            store.write_journal(&plan.id, position, &journal::entry(plan, chunk, &self.stored, is_last)).await?;
        }
        plan.progress.update(|_| ())
    }

    /// One chunk as changes of its own, with the values that earlier chunks have made filled in.
    fn part(&self, chunk: &[u32]) -> (Changes, Vec<u32>) {
        let (all, mut part) = (&self.plan.changes, Changes::default());
        for index in chunk.iter().map(|&index| index as usize) {
            part.heads.push(all.heads[index]);
            part.before.push_row(all.before.row(index));
            part.after.push_values(all.after.row(index).map(|value| self.stored.settle(all, value)));
        }
        (part, (0..chunk.len() as u32).collect())
    }

    fn note(&mut self, index: usize, written: Row<'_>, mut stored: Row<'_>) {
        let mut row = Batch::new();
        let differs = written
            .zip(self.plan.changes.after.row(index))
            .map(|(written, planned)| if written == planned { Packed::ABSENT } else { written });
        row.push_values(differs.map(|written| stored.next().unwrap_or(Packed::ABSENT).or(written)));
        if !row.row(0).all(Packed::is_absent) {
            self.stored.set(index, row.row(0));
        }
    }
}
