use std::sync::{Arc, OnceLock};

use rowplan_model::{
    Action, AsyncWriteStore, Blocking, Entity, EntityId, Origin, Problems, Progress, Result, Schema, WriteStore,
    run_blocking,
};
use serde::Serialize;

use crate::apply::Overlay;
use crate::change::Lookups;
use crate::changes::{ChangeId, Changes, Reason, Status};
use crate::{Change, Fence, Guard, Receipt};

/// How many records a plan creates, updates and deletes. Changes that are left out do not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Records to create.
    pub create: u64,
    /// Records to update.
    pub update: u64,
    /// Records to delete.
    pub delete: u64,
    /// Rows that ask for nothing new.
    pub unchanged: u64,
    /// Values that changed in the store after an export for editing, and that untouched cells did not revert.
    pub kept: u64,
    /// Changes that have an error or are deselected, or depend on one that is.
    pub left_out: u64,
}

/// The exact creates, updates and deletes that a file asks for. Cloning one is cheap.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(crate) id: String,
    pub(crate) schema: Schema,
    pub(crate) guard: Guard,
    pub(crate) fences: Arc<[Fence]>,
    pub(crate) changes: Arc<Changes>,
    /// The records that changes point at. `after` holds the values that must still be found.
    pub(crate) targets: Arc<Changes>,
    /// Pairs of positions, sorted: a change, and one that cannot do without it.
    pub(crate) needs: Arc<Vec<(u32, u32)>>,
    pub(crate) statuses: Vec<Status>,
    pub(crate) origins: Vec<Origin>,
    pub(crate) problems: Problems,
    pub(crate) unchanged: u64,
    pub(crate) kept: u64,
    pub(crate) new_entities: Vec<EntityId>,
    pub(crate) progress: Progress,
    pub(crate) skips_errors: bool,
    pub(crate) is_undo: bool,
    /// Whether it was made in this process, and not read from a file.
    pub(crate) is_own: bool,
    pub(crate) chunk: Option<usize>,
    /// In a receipt, what the store made of each change.
    pub(crate) stored: Arc<Overlay>,
    pub(crate) lookups: Arc<OnceLock<Lookups>>,
}

impl Plan {
    pub(crate) fn new(
        schema: &Schema,
        guard: &Guard,
        fences: Vec<Fence>,
        changes: Changes,
        origins: Vec<Origin>,
        problems: Problems,
    ) -> Self {
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            schema: schema.clone(),
            guard: guard.clone(),
            fences: fences.into(),
            statuses: vec![Status::Planned; changes.len()],
            changes: Arc::new(changes),
            targets: Arc::default(),
            needs: Arc::default(),
            origins,
            problems,
            unchanged: 0,
            kept: 0,
            new_entities: Vec::new(),
            progress: Progress::new(),
            skips_errors: false,
            is_undo: false,
            is_own: true,
            chunk: None,
            stored: Arc::default(),
            lookups: Arc::default(),
        }
    }

    pub(crate) fn set_targets(&mut self, targets: Changes) {
        (self.targets, self.lookups) = (Arc::new(targets), Arc::default());
    }

    pub(crate) fn origin(&self, table: u16) -> Origin {
        self.origins.iter().find(|origin| origin.table == table).cloned().unwrap_or_default()
    }

    /// What tells this plan from every other, in the journal too.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The schema that it was made for, with any entity that it creates.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The entities that it adds to the store.
    pub fn new_entities(&self) -> impl Iterator<Item = &Entity> {
        self.new_entities.iter().map(|&id| &self.schema[id])
    }

    /// How much it changes.
    pub fn counts(&self) -> Counts {
        let mut counts = Counts { unchanged: self.unchanged, kept: self.kept, ..Counts::default() };
        for (head, status) in
            self.changes.heads.iter().zip(&self.statuses).filter(|(head, _)| head.reason != Reason::Link)
        {
            *match head.shown_action() {
                _ if !matches!(status, Status::Planned | Status::Applied) => &mut counts.left_out,
                Action::Create => &mut counts.create,
                Action::Update => &mut counts.update,
                Action::Delete => &mut counts.delete,
            } += 1;
        }
        counts
    }

    /// Whether applying it would write nothing.
    pub fn is_empty(&self) -> bool {
        self.new_entities.is_empty() && !self.statuses.contains(&Status::Planned)
    }

    /// What is wrong with the input.
    pub fn problems(&self) -> &Problems {
        &self.problems
    }

    /// Whether [`apply`](Self::apply) would go ahead: there is no error, or every error is being skipped.
    pub fn can_apply(&self) -> bool {
        !self.problems.has_errors() || (self.skips_errors && self.problems.can_be_skipped())
    }

    /// The changes: those of rows in their order, then the rest. A link's items are part of their record's change.
    pub fn changes(&self) -> impl Iterator<Item = Change<'_>> + Clone {
        (0..self.changes.len())
            .filter(|&index| self.changes.heads[index].reason != Reason::Link)
            .map(|index| Change::new(self, index))
    }

    /// The change with this id.
    pub fn change(&self, id: ChangeId) -> Option<Change<'_>> {
        self.changes.position(id).map(|index| Change::new(self, index))
    }

    /// Lets the plan apply without its failed rows and all that depends on them.
    pub fn skip_errors(&mut self) -> &mut Self {
        self.skips_errors = true;
        self
    }

    /// Leaves changes out, with all that depends on them.
    pub fn deselect(&mut self, ids: impl IntoIterator<Item = ChangeId>) -> &mut Self {
        for index in ids.into_iter().filter_map(|id| self.changes.position(id)) {
            if self.statuses[index] != Status::Failed {
                self.statuses[index] = Status::Deselected;
            }
        }
        self.restate();
        self
    }

    /// Takes changes back in, with all that they depend on.
    pub fn select(&mut self, ids: impl IntoIterator<Item = ChangeId>) -> &mut Self {
        let mut backwards: Vec<_> = self.ties().into_iter().map(|(first, then)| (then, first)).collect();
        backwards.sort_unstable();
        let start = ids.into_iter().filter_map(|id| self.changes.position(id)).map(|index| index as u32).collect();
        follow(&backwards, start, |_, index| {
            let status = &mut self.statuses[index];
            matches!(status, Status::Deselected | Status::Skipped).then(|| *status = Status::Planned).is_some()
        });
        self.restate();
        self
    }

    /// The needs, and the ties between a change and its links' changes, which stand or fall together.
    pub(crate) fn ties(&self) -> Vec<(u32, u32)> {
        let mut ties = self.needs.to_vec();
        for (index, head) in self.changes.heads.iter().enumerate() {
            if let Some(owner) = head.owner.and_then(|owner| self.changes.position(owner)) {
                ties.extend([(index as u32, owner as u32), (owner as u32, index as u32)]);
            }
        }
        ties.sort_unstable();
        ties
    }

    /// Works out what is skipped: whatever needs a change that is left out, and a target that nothing points at.
    pub(crate) fn restate(&mut self) {
        self.statuses
            .iter_mut()
            .filter(|status| **status == Status::Skipped)
            .for_each(|status| *status = Status::Planned);
        let ties = self.ties();
        let out = ties
            .iter()
            .filter(|(first, _)| self.statuses[*first as usize] != Status::Planned)
            .map(|(_, then)| *then)
            .collect();
        follow(&ties, out, |_, index| {
            (self.statuses[index] == Status::Planned).then(|| self.statuses[index] = Status::Skipped).is_some()
        });
        for index in
            (0..self.changes.len()).filter(|&index| self.changes.heads[index].reason == Reason::Target && !self.is_undo)
        {
            if self.statuses[index] == Status::Planned
                && !after(&ties, index as u32).any(|then| self.statuses[then as usize] == Status::Planned)
            {
                self.statuses[index] = Status::Skipped;
            }
        }
    }

    /// Has the apply report to this handle, which can also cancel it.
    pub fn progress(&mut self, progress: &Progress) -> &mut Self {
        self.progress = progress.clone();
        self
    }

    /// Has the plan applied in writes of about this many changes, each kept as it ends. After a failure or a crash,
    /// applying it again goes on where it stopped.
    pub fn in_chunks(&mut self, changes: usize) -> &mut Self {
        self.chunk = Some(changes.max(1));
        self
    }

    /// Writes the plan, all or nothing.
    ///
    /// # Errors
    /// If it has errors, is stale or has been applied, or the scope, the policy or the store refuses it.
    pub fn apply(&self, store: &mut (impl WriteStore + ?Sized)) -> Result<Receipt> {
        run_blocking(self.apply_async(&mut Blocking(store)))
    }

    /// [`apply`](Self::apply) for an async store. Dropping the future writes nothing.
    ///
    /// # Errors
    /// As [`apply`](Self::apply).
    pub async fn apply_async(&self, store: &mut impl AsyncWriteStore) -> Result<Receipt> {
        use tracing::Instrument;
        crate::apply::apply(self, store).instrument(tracing::info_span!("apply", changes = self.changes.len())).await
    }
}

/// What sorted pairs lead to from `first`.
pub(crate) fn after(pairs: &[(u32, u32)], first: u32) -> impl Iterator<Item = u32> {
    pairs[pairs.partition_point(|pair| pair.0 < first)..]
        .iter()
        .take_while(move |pair| pair.0 == first)
        .map(|pair| pair.1)
}

/// Visits `start`, and goes on along the sorted pairs wherever `visit` says so. It gets where it came from, and where it is.
pub(crate) fn follow(pairs: &[(u32, u32)], start: Vec<u32>, mut visit: impl FnMut(usize, usize) -> bool) {
    let mut open: std::collections::VecDeque<_> = start.into_iter().map(|index| (index, index)).collect();
    while let Some((from, index)) = open.pop_front() {
        if visit(from as usize, index as usize) {
            open.extend(after(pairs, index).map(|next| (index, next)));
        }
    }
}
