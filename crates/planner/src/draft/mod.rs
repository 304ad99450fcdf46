//! Turns rows into changes: it matches each entity's rows, resolves what they point at, and compares.

mod compare;
mod diff;
mod group;
mod index;
mod links;
mod matches;
mod matching;
mod merge;
mod pointer;
mod prune;
mod questions;
mod report;
mod resolve;
mod row;
mod settled;
mod suggest;
mod targets;
mod tasks;

use rowplan_model::{AsyncReadStore, Code, Input, Problem, Problems, Relation, Result, Schema, Stage};
use tracing::Instrument;

use crate::changes::{ChangeId, Changes};
use crate::source::Source;
use crate::{Fence, Guard, Plan, PlanOptions};
use group::Group;
use tasks::Task;

/// A row's change has the row's position among all rows as its id. The ids of other changes start here.
const FIRST_EXTRA: ChangeId = 1_000_000_000;

/// The state of one run of the planner.
struct Draft<'a> {
    schema: &'a Schema,
    fences: &'a [Fence],
    options: &'a PlanOptions,
    groups: Vec<Group>,
    /// The changes that no row asks for by itself.
    extras: Changes,
    /// The number of rows in the groups that have been read.
    rows: usize,
}

/// Plans the inputs against a store, and writes nothing.
///
/// # Errors
/// If the options or the guard do not suit the inputs, or the store fails. Problems with rows are in the plan.
pub async fn plan<S: AsyncReadStore>(
    store: &mut S,
    schema: &Schema,
    inputs: Vec<Input>,
    problems: Problems,
    guard: &Guard,
    options: &PlanOptions,
) -> Result<Plan> {
    let span = tracing::info_span!("plan", tables = inputs.len());
    draft(store, schema, inputs, problems, guard, options).instrument(span).await
}

async fn draft<S: AsyncReadStore>(
    store: &mut S,
    schema: &Schema,
    inputs: Vec<Input>,
    mut problems: Problems,
    guard: &Guard,
    options: &PlanOptions,
) -> Result<Plan> {
    let fences = guard.fences(schema)?;
    let columns: Vec<_> = inputs.iter().map(|input| input.columns.clone()).collect();
    let groups = Group::all(schema, inputs, &fences, options, &mut problems)?;
    let mut draft = Draft { schema, fences: &fences, options, groups, extras: Changes::default(), rows: 0 };
    draft.admit(guard, &mut problems);
    let mut problems = problems.refuse()?;
    let mut source = Source::new(store, schema, &options.progress);
    (source.missing, source.matching) = (&options.new_entities, options.matching);

    let (tasks, is_cyclic) = tasks::order(schema, &draft.groups);
    for &task in &tasks {
        match task {
            Task::Match(group) => {
                draft.match_rows(&mut source, group).instrument(tracing::debug_span!("match")).await?
            }
            Task::Resolve(at) => {
                draft.resolve(&mut source, at, !is_cyclic).instrument(tracing::debug_span!("resolve")).await?
            }
        }
    }
    // Where keys lead through each other, each round can answer what the last one left open.
    let mut open = if is_cyclic { usize::MAX } else { 0 };
    while open > 0 {
        let is_last = std::mem::replace(&mut open, draft.unanswered()) <= open || open == 0;
        for &task in &tasks {
            if let Task::Resolve(at) = task {
                draft.resolve(&mut source, at, is_last).await?;
            }
        }
        open = if is_last { 0 } else { open };
    }
    options.progress.start(Stage::Planning, draft.rows)?;
    for group in 0..draft.groups.len() {
        draft.read_links(&mut source, group).await?;
    }
    let (changes, tally) = tracing::debug_span!("diff").in_scope(|| draft.diff(&mut problems))?;
    let proven = draft.proven_keys();
    let replaces_all = options.prunes()
        && draft.groups.iter().any(|group| group.sheets.iter().all(|sheet| sheet.identities.is_empty()));
    drop(draft);

    let mut plan = Plan::new(
        schema,
        guard,
        fences,
        changes,
        columns.iter().map(|columns| columns.origin.clone()).collect(),
        problems,
    );
    (plan.unchanged, plan.kept, plan.new_entities) = (tally.unchanged, tally.kept, options.new_entities.clone());
    plan.progress = options.progress.clone();
    plan.judge(&mut source, &columns, &proven).instrument(tracing::debug_span!("check")).await?;
    if replaces_all && plan.problems.has_errors() && plan.counts().delete > 0 {
        let reason = "Without a key, no row can be skipped, because its record would be deleted with the rest. Correct the errors.";
        plan.problems.push(Problem::because(Code::Invalid, reason));
    }
    let targets = targets::read(&mut source, &plan, &columns).await?;
    plan.set_targets(targets);
    let errors = plan.problems.failed_rows().len() as u64;
    options.progress.update(|counters| (counters.processed, counters.errors) = (counters.total, errors))?;
    Ok(plan)
}

impl Draft<'_> {
    /// Refuses the tables and columns that the guard does not let in.
    fn admit(&self, guard: &Guard, problems: &mut Problems) {
        for sheet in self.groups.iter().flat_map(|group| &group.sheets) {
            let (columns, schema) = (&sheet.columns, self.schema);
            let (entity, fence) = (&schema[columns.entity], &self.fences[columns.entity]);
            let mut refuse = |problem: Problem, header: Option<&str>| {
                problems.push(problem.at(&columns.origin, None).in_column(header))
            };
            let closed = || Problem::because(Code::NotAllowed, "the column is closed to imports");
            if !fence.is_fenced {
                refuse(guard.unfenced(entity), None);
            }
            columns
                .fields
                .iter()
                .filter(|(field, _)| fence.hidden[*field])
                .for_each(|(_, header)| refuse(closed(), Some(header)));
            for pointer in &columns.pointers {
                let is_hidden = match pointer.relation {
                    Relation::One(index) => entity.references[index]
                        .fields
                        .iter()
                        .any(|&field| fence.hidden[field] && !fence.supplies(field)),
                    Relation::Many(index) => fence.hidden[entity.fields.len() + index],
                };
                for (path, header) in &pointer.columns {
                    let mut passed = vec![schema.follow(columns.entity, pointer.relation).target];
                    path.references
                        .iter()
                        .for_each(|&index| passed.push(schema[passed[passed.len() - 1]].references[index].target));
                    match passed.iter().find(|&&target| !self.fences[target].is_reachable) {
                        Some(&target) => refuse(guard.unfenced(&schema[target]), Some(header)),
                        None if is_hidden || self.fences[passed[passed.len() - 1]].hidden[path.field] => {
                            refuse(closed(), Some(header))
                        }
                        None => {}
                    }
                }
            }
        }
    }

    fn unanswered(&self) -> usize {
        let sheets = self.groups.iter().flat_map(|group| &group.sheets);
        sheets.flat_map(|sheet| sheet.resolved.iter().flatten()).map(pointer::Resolved::failures).sum()
    }

    /// The keys that matching has already shown to be free for every create.
    fn proven_keys(&self) -> Vec<(rowplan_model::EntityId, usize)> {
        let is_alone = |group: &&Group| {
            !self
                .extras
                .heads
                .iter()
                .any(|head| head.entity == group.entity && head.action == rowplan_model::Action::Create)
        };
        self.groups.iter().filter(is_alone).filter_map(|group| Some((group.entity, group.proven_key()?))).collect()
    }
}
