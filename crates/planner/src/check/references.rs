//! No reference may end up pointing at nothing, and nothing may cascade unseen.

use std::collections::HashMap;

use rowplan_model::{
    Action, AsyncReadStore, Batch, Case, Code, EntityId, FieldId, Lock, Reference, Result, Row, Schema,
};

use super::{Check, Way, key_of};
use crate::changes::describe;
use crate::order::{Edge, Tie};
use crate::source::{Request, Source};

type Parts = Vec<(FieldId, Case)>;

/// A reference's own fields and its target's, which compare as the target's key does.
fn parts(schema: &Schema, reference: &Reference) -> (Parts, Parts) {
    let key = schema[reference.target].keys.iter().find(|key| key.fields == reference.target_fields);
    let with_cases = |fields: &[FieldId]| {
        fields
            .iter()
            .enumerate()
            .map(|(part, &field)| (field, key.map_or(Case::Exact, |key| key.cases[part])))
            .collect()
    };
    (with_cases(&reference.fields), with_cases(&reference.target_fields))
}

/// What will be there for a key that changes point at.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Stored,
    MadeBy(u32),
    Missing,
    SoftlyDeleted,
    RemovedBy(u32),
    Failed,
}

impl Check<'_> {
    /// Checks what the entity's changes newly point at through one reference.
    pub(super) async fn targets<S: AsyncReadStore>(
        &mut self,
        source: &mut Source<'_, S>,
        id: EntityId,
        position: usize,
    ) -> Result<()> {
        let reference = &self.schema[id].references[position];
        let (entity, fence, (ours, theirs)) =
            (&self.schema[reference.target], &self.plan.fences[reference.target], parts(self.schema, reference));
        let pointed = self.moves(id, &ours, Way::Arriving);
        if pointed.keys.is_empty() {
            return Ok(());
        }
        let (made, removed) =
            (self.moves(reference.target, &theirs, Way::Arriving), self.moves(reference.target, &theirs, Way::Leaving));
        let mark = entity.soft_delete.first().filter(|_| !self.plan.is_undo);
        let revived = self.revived(reference.target, &theirs);
        let (mut targets, mut open, mut scratch) = (Vec::new(), Batch::new(), Vec::new());
        for (number, key) in pointed.keys.keys().rows().enumerate() {
            let creator =
                key.clone().find_map(|part| part.pending()).map(|pending| self.changes.position(pending.change));
            let is_live =
                |index: &usize| self.live[self.changes.heads[*index].entity].binary_search(&(*index as u32)).is_ok();
            targets.push(match (made.keys.find(key.bytes()), creator) {
                (Some(maker), _) => Target::MadeBy(made.first[maker]),
                (_, Some(creator)) => {
                    creator.filter(is_live).map_or(Target::Failed, |index| Target::MadeBy(index as u32))
                }
                _ if let Some(remover) = removed.keys.find(key.bytes()) => Target::RemovedBy(removed.first[remover]),
                _ if let Some(reviver) = revived.keys.find(key.bytes()) => Target::MadeBy(revived.first[reviver]),
                _ => Target::Missing,
            });
            if targets[number] == Target::Missing && fence.is_reachable {
                open.push_row(pointed.values.row(number));
            }
        }
        let mut spelled = HashMap::new();
        let mut receive = |records: Batch| {
            for record in records.rows() {
                let number = key_of(&theirs, |position, _| record.get(position), &mut scratch)
                    .and_then(|key| pointed.keys.find(key));
                if let Some(number) =
                    number.filter(|&number| matches!(targets[number], Target::Missing | Target::SoftlyDeleted))
                {
                    if mark.is_some_and(|mark| !mark.is_live(&record.get(theirs.len()).value())) {
                        targets[number] = Target::SoftlyDeleted;
                        continue;
                    }
                    targets[number] = Target::Stored;
                    spelled.extend(
                        record
                            .clone()
                            .take(theirs.len())
                            .enumerate()
                            .filter(|(_, part)| part.is_spelled())
                            .map(|(part, value)| ((number, part), value.bytes().to_vec())),
                    );
                }
            }
            Ok(())
        };
        let mut request = Request::new(reference.target, reference.target_fields.clone(), &fence.filter);
        request.fields.extend(mark.map(|mark| mark.field));
        request.lock = self.locks.then_some(Lock::Shared);
        source.find(&request, &theirs, &open, &mut receive).await?;
        for &(index, number) in &pointed.members {
            let (field, values) = (reference.fields.last().copied(), pointed.values.row(number as usize));
            match targets[number as usize] {
                Target::Stored => {
                    for (part, &field) in reference.fields.iter().enumerate() {
                        if let Some(bytes) = spelled.get(&(number as usize, part)) {
                            self.spellings.entry((index, field)).or_default().push_row(Row::from_bytes(bytes));
                        }
                    }
                }
                Target::MadeBy(maker) if maker == index && values.clone().all(|part| part.pending().is_none()) => {}
                Target::MadeBy(maker) => {
                    self.edges.push(Edge { first: maker, then: index, tie: Tie::Target(position) })
                }
                Target::Failed => self.fault(index, Code::DependsOnFailed, field, |_, problem| {
                    problem.with("other", format!("a row of {}", entity.name))
                }),
                target => self.fault(index, Code::UnknownReference, field, |check, problem| {
                    let part = |field| {
                        values.get(reference.target_fields.iter().position(|&own| own == field).unwrap_or_default())
                    };
                    let note = match target {
                        Target::RemovedBy(remover) => format!(" It goes with {}.", check.place(remover, index)),
                        Target::SoftlyDeleted => " The one that the row names has been deleted.".into(),
                        _ => String::new(),
                    };
                    problem
                        .with("entity", &entity.name)
                        .with("key", describe(entity, &reference.target_fields, part))
                        .with("suggestion", note)
                }),
            }
        }
        Ok(())
    }

    /// The keys of the softly deleted records that changes bring back.
    fn revived(&self, id: EntityId, parts: &Parts) -> super::Moves {
        let (mut moves, mut scratch) = (super::Moves::default(), Vec::new());
        let Some(mark) = self.schema[id].soft_delete.first() else { return moves };
        for &index in self.live[id].iter().filter(|&&index| self.changes.heads[index as usize].action == Action::Update)
        {
            let is_revived = !mark.is_live(&self.before(index).get(mark.field.index()).value())
                && mark.is_live(&self.last(index, mark.field).value());
            if key_of(parts, |_, field| self.last(index, field), &mut scratch)
                .is_some_and(|key| is_revived && moves.keys.insert(key).1)
            {
                moves.first.push(index);
            }
        }
        moves
    }

    /// Checks that none of the entity's records is left pointing at a key that goes away.
    pub(super) async fn referrers<S: AsyncReadStore>(
        &mut self,
        source: &mut Source<'_, S>,
        id: EntityId,
        position: usize,
    ) -> Result<()> {
        let reference = &self.schema[id].references[position];
        let (ours, theirs) = parts(self.schema, reference);
        let removed = self.moves(reference.target, &theirs, Way::Leaving);
        if removed.keys.is_empty() {
            return Ok(());
        }
        let (leaving, mut left, mut scratch) =
            (self.moves(id, &ours, Way::Leaving), vec![0_i64; removed.keys.len()], Vec::new());
        for &(index, number) in &leaving.members {
            if let Some(number) = removed.keys.find(leaving.keys.keys().row(number as usize).bytes()) {
                left[number] -= 1;
                self.edges.extend((index != removed.first[number]).then_some(Edge {
                    first: index,
                    then: removed.first[number],
                    tie: Tie::Referrer(position),
                }));
            }
        }
        let mut receive = |records: Batch| {
            for record in records.rows() {
                let number = key_of(&ours, |position, _| record.get(position), &mut scratch)
                    .and_then(|key| removed.keys.find(key));
                number.into_iter().for_each(|number| left[number] += 1);
            }
            Ok(())
        };
        // Referrers in other scopes count too, and only their number is shown.
        source.find(&Request::new(id, reference.fields.clone(), &[]), &ours, &removed.values, &mut receive).await?;
        for (&index, &count) in removed.first.iter().zip(&left).filter(|(_, count)| **count > 0) {
            self.fault(index, Code::StillReferenced, None, |check, problem| {
                let count = if count == 1 { "1 record".to_owned() } else { format!("{count} records") };
                problem.with("record", check.record(index)).with("count", count).with("entity", &check.schema[id].name)
            });
        }
        Ok(())
    }
}
