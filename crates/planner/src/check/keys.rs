//! No two records may end up with one key.

use rowplan_model::{Action, AsyncReadStore, Batch, Code, EntityId, Result};

use super::{Check, Way, key_of};
use crate::changes::describe;
use crate::order::{Edge, Tie};
use crate::source::{Request, Source};

/// For so many creates, asking whether the entity is empty costs less than gathering their keys.
const BULK: usize = 1000;

impl Check<'_> {
    pub(super) async fn unique_keys<S: AsyncReadStore>(
        &mut self,
        source: &mut Source<'_, S>,
        id: EntityId,
        proven: &[(EntityId, usize)],
    ) -> Result<()> {
        let (entity, live) = (&self.schema[id], &self.live[id]);
        let is_load =
            live.len() > BULK && live.iter().all(|&index| self.changes.heads[index as usize].action == Action::Create);
        // Planning has compared these keys with each other.
        if live.is_empty() || (self.locks && self.plan.is_own && is_load && source.is_empty(id).await?) {
            return Ok(());
        }
        for position in 0..entity.keys.len() {
            if proven.contains(&(id, position)) {
                continue;
            }
            let (key, parts): (_, Vec<_>) = (&entity.keys[position], entity.keys[position].parts().collect());
            let taken = self.moves(id, &parts, Way::Arriving);
            if taken.keys.is_empty() {
                continue;
            }
            let freed = self.moves(id, &parts, Way::Leaving);
            let (mut open, mut is_held, mut scratch) = (Batch::new(), vec![false; taken.keys.len()], Vec::new());
            for (number, wanted) in taken.keys.keys().rows().enumerate() {
                match freed.keys.find(wanted.bytes()) {
                    Some(freer) => self.edges.push(Edge {
                        first: freed.first[freer],
                        then: taken.first[number],
                        tie: Tie::Key(position),
                    }),
                    None if wanted.clone().all(|part| part.pending().is_none()) => {
                        open.push_row(taken.values.row(number))
                    }
                    None => {}
                }
            }
            let mut receive = |records: Batch| {
                for record in records.rows() {
                    let held = key_of(&parts, |position, _| record.get(position), &mut scratch)
                        .filter(|key| freed.keys.find(key).is_none());
                    held.and_then(|key| taken.keys.find(key)).into_iter().for_each(|number| is_held[number] = true);
                }
                Ok(())
            };
            // A key is unique across scopes, so this one read is not fenced. Nothing of it is shown.
            source.find(&Request::new(id, key.fields.clone(), &[]), &parts, &open, &mut receive).await?;
            let mut rivals = vec![None; taken.keys.len()];
            taken.members.iter().for_each(|&(index, number)| {
                rivals[number as usize] =
                    rivals[number as usize].or(Some(index).filter(|&index| index != taken.first[number as usize]))
            });
            for &(index, number) in &taken.members {
                let first = taken.first[number as usize];
                let rival = if index == first { rivals[number as usize] } else { Some(first) };
                if rival.is_some() || is_held[number as usize] {
                    let field = key
                        .fields
                        .iter()
                        .rfind(|field| !self.changes.after.row(index as usize).get(field.index()).is_absent());
                    self.fault(index, Code::KeyTaken, field.copied(), |check, problem| {
                        let other = rival
                            .filter(|_| !is_held[number as usize])
                            .map_or("another record".into(), |rival| check.place(rival, index));
                        let shown: Vec<_> =
                            key.fields.iter().copied().filter(|&field| !check.plan.fences[id].hidden[field]).collect();
                        problem
                            .with("key", describe(entity, &shown, |field| check.last(index, field)))
                            .with("other", other)
                    });
                }
            }
        }
        Ok(())
    }
}
