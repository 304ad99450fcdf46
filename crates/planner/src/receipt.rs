use std::io;

use rowplan_model::{
    Action, AsyncReadStore, Batch, Blocking, EntityId, Generated, Key, KeySet, Packed, Problems, ReadStore, Result,
    Row, Schema, run_blocking,
};

use crate::changes::{Changes, Head, Reason, Status, address};
use crate::source::Source;
use crate::{Change, Counts, Guard, Plan, saved};

/// What an apply did: each change's outcome, and the values as they were stored. Cloning one is cheap.
#[derive(Clone, Debug)]
pub struct Receipt(pub(crate) Plan);

impl Receipt {
    /// The id of the plan that was applied.
    pub fn plan_id(&self) -> &str {
        self.0.id()
    }

    /// How much was changed.
    pub fn counts(&self) -> Counts {
        self.0.counts()
    }

    /// The problems that the plan had.
    pub fn problems(&self) -> &Problems {
        self.0.problems()
    }

    /// The changes, each with its status. [`Change::get`] gives stored values, generated ones included.
    pub fn changes(&self) -> impl Iterator<Item = Change<'_>> + Clone {
        self.0.changes()
    }

    /// Writes the receipt as a file.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn save(&self, out: impl io::Write) -> Result<()> {
        saved::save(&self.0, saved::RECEIPT, out)
    }

    /// Reads a saved receipt. Its undo is held to `guard`.
    #[doc(hidden)]
    pub fn load(input: impl io::Read, schema: &Schema, guard: &Guard) -> Result<Self> {
        saved::load(input, saved::RECEIPT, schema, guard, false).map(Self)
    }

    /// Plans the inverse of what was done. A record that has been changed since is an error in that plan.
    /// An entity that the apply added to the store stays.
    ///
    /// # Errors
    /// If the store fails.
    pub fn undo(&self, store: &mut (impl ReadStore + ?Sized)) -> Result<Plan> {
        run_blocking(self.undo_async(&mut Blocking(store)))
    }

    /// [`undo`](Self::undo) for an async store.
    ///
    /// # Errors
    /// If the store fails.
    pub async fn undo_async(&self, store: &mut impl AsyncReadStore) -> Result<Plan> {
        let done = &self.0;
        let mut plan = Plan::new(
            &done.schema,
            &done.guard,
            done.fences.to_vec(),
            self.inverse(),
            done.origins.clone(),
            Problems::default(),
        );
        // The id follows from the original's, so that the journal lets a receipt be undone once.
        (plan.id, plan.is_undo, plan.is_own) = (format!("{}-undo", done.id), true, done.is_own);
        plan.set_targets(self.former_targets());
        let progress = plan.progress.clone();
        plan.judge(&mut Source::new(store, &done.schema, &progress), &[], &[]).await?;
        Ok(plan)
    }

    /// The targets, of which those that undo points at again must be unchanged, unless it is undo that restores them.
    fn former_targets(&self) -> Changes {
        let (done, mut targets, mut changed) = (&self.0, (*self.0.targets).clone(), KeySet::default());
        let identity = |id: EntityId, key: &Key, record: Row<'_>| {
            let parts = key.fields.iter().flat_map(|field| record.get(field.index()).plain().bytes()).copied();
            [id.index(), key.fields[0].index()]
                .into_iter()
                .flat_map(usize::to_be_bytes)
                .chain(parts)
                .collect::<Vec<_>>()
        };
        for (head, record) in done
            .changes
            .heads
            .iter()
            .zip(done.changes.before.rows())
            .filter(|(_, record)| !targets.heads.is_empty() && !record.is_empty())
        {
            done.schema[head.entity]
                .keys
                .iter()
                .for_each(|key| _ = changed.insert(&identity(head.entity, key, record.clone())));
        }
        for (head, record) in targets.heads.iter_mut().zip(done.targets.before.rows()) {
            let entity = &done.schema[head.entity];
            let is_changed = address(entity, &record)
                .is_some_and(|key| changed.find(&identity(head.entity, &entity.keys[key], record)).is_some());
            head.reason = if head.reason == Reason::Row && !is_changed { Reason::Target } else { Reason::Row };
        }
        targets
    }

    fn inverse(&self) -> Changes {
        let (done, mut inverse) = (&self.0, Changes::default());
        for index in (0..done.changes.len()).filter(|&index| done.statuses[index] == Status::Applied) {
            let (head, change) = (done.changes.heads[index], Change::new(done, index));
            let (before, mut record) = (done.changes.before.row(index), Batch::new());
            let action = match head.action {
                Action::Create => Action::Delete,
                Action::Update => Action::Update,
                Action::Delete => Action::Create,
            };
            inverse.heads.push(Head { action, is_soft_delete: false, ..head });
            if action == Action::Create {
                record.end_row();
            } else {
                change.push_record(&mut record);
            }
            inverse.before.push_row(record.row(0));
            let mut written = done.changes.after.row(index);
            inverse.after.push_values(before.zip(&change.entity().fields).map(|(value, field)| {
                let is_restored =
                    written.next().map_or(field.generated != Some(Generated::Computed), |written| !written.is_absent());
                if is_restored { value } else { Packed::ABSENT }
            }));
        }
        inverse
    }
}
