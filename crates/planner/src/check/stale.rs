//! Whether the records are still as the plan found them.

use std::collections::BTreeMap;

use rowplan_model::{Action, AsyncReadStore, Batch, Case, Code, EntityId, FieldId, KeySet, Lock, Packed, Result, Row};

use super::Check;
use crate::changes::{Changes, Reason, address, address_fields, quoted};
use crate::source::{Request, Source};

/// Records that have been read again, and for each change the position of its own.
struct Current {
    records: Batch,
    of_change: Vec<Option<u32>>,
}

fn address_bytes<'k>(fields: &[FieldId], record: &Row<'_>, out: &'k mut Vec<u8>) -> &'k [u8] {
    out.clear();
    fields.iter().for_each(|field| out.extend_from_slice(record.get(field.index()).plain().bytes()));
    out
}

impl Check<'_> {
    /// Reads the record of each update and delete, and from then on judges by those.
    pub async fn staleness<S: AsyncReadStore>(&mut self, source: &mut Source<'_, S>) -> Result<()> {
        let changes = self.changes;
        let mut wanted = self.live.concat();
        wanted.retain(|&index| changes.heads[index as usize].action != Action::Create);
        if wanted.is_empty() {
            return Ok(());
        }
        let current = self.read(source, changes, &wanted, Lock::Exclusive).await?;
        for &index in &wanted {
            if let Some((field, reason)) = self.difference(changes, index as usize, &current) {
                self.fault(index, Code::Stale, field, |check, problem| {
                    problem.with("reason", format!("{} {reason}", check.record(index)))
                });
            }
        }
        let mut fresh = Batch::with_capacity(changes.len(), current.records.size());
        for (index, record) in current.of_change.iter().enumerate() {
            fresh.push_row(record.map_or(changes.before.row(index), |record| current.records.row(record as usize)));
        }
        self.fresh = Some(fresh);
        Ok(())
    }

    /// Fails if a record that the plan points at is not the one that its row named.
    pub async fn targets_unchanged<S: AsyncReadStore>(&self, source: &mut Source<'_, S>) -> Result<()> {
        let targets = &*self.plan.targets;
        let wanted: Vec<_> =
            (0..targets.len() as u32).filter(|&index| targets.heads[index as usize].reason == Reason::Target).collect();
        let current = self.read(source, targets, &wanted, Lock::Shared).await?;
        for index in wanted.into_iter().map(|index| index as usize) {
            if let Some((_, reason)) = self.difference(targets, index, &current) {
                let entity = &self.schema[targets.heads[index].entity];
                let fields = address_fields(entity, address(entity, &targets.before.row(index)));
                let key =
                    crate::changes::describe(entity, &fields, |field| targets.before.row(index).get(field.index()));
                return Err(rowplan_model::Problem::because(
                    Code::Stale,
                    format!("it refers to the {} with {key}, which {reason}", entity.name),
                )
                .into());
            }
        }
        Ok(())
    }

    async fn read<S: AsyncReadStore>(
        &self,
        source: &mut Source<'_, S>,
        changes: &Changes,
        wanted: &[u32],
        lock: Lock,
    ) -> Result<Current> {
        let mut current = Current { records: Batch::new(), of_change: vec![None; changes.len()] };
        for ((id, key), members) in self.by_address(changes, wanted) {
            let entity = &self.schema[id];
            let mut fields = address_fields(entity, key);
            fields.retain(|field| !changes.before.row(members[0] as usize).get(field.index()).is_absent());
            let parts: Vec<_> = fields
                .iter()
                .enumerate()
                .map(|(part, &field)| (field, key.map_or(Case::Exact, |key| entity.keys[key].cases[part])))
                .collect();
            // Records without a key can be alike, so each address has a list of changes that wait for one.
            let (mut addresses, mut values, mut waiting, mut scratch) =
                (KeySet::default(), Batch::new(), Vec::<u32>::new(), Vec::new());
            let mut next = vec![u32::MAX; members.len()];
            for (member, &index) in members.iter().enumerate() {
                let before = changes.before.row(index as usize);
                let (number, is_new) = addresses.insert(address_bytes(&fields, &before, &mut scratch));
                if is_new {
                    values.push_values(fields.iter().map(|field| before.get(field.index())));
                    waiting.push(u32::MAX);
                }
                next[member] = std::mem::replace(&mut waiting[number], member as u32);
            }
            let mut receive = |records: Batch| {
                for record in records.rows() {
                    let Some(number) = addresses.find(address_bytes(&fields, &record, &mut scratch)) else { continue };
                    // A record is one change's, but may be any number of references' target.
                    while let Some(&index) = members.get(waiting[number] as usize) {
                        (waiting[number], current.of_change[index as usize]) =
                            (next[waiting[number] as usize], Some(current.records.len() as u32));
                        if lock == Lock::Exclusive {
                            break;
                        }
                    }
                    current.records.push_row(record);
                }
                Ok(())
            };
            let request = Request {
                lock: self.locks.then_some(lock),
                ..Request::new(id, entity.field_ids(), &self.plan.fences[id].filter)
            };
            match key {
                Some(_) => source.find(&request, &parts, &values, &mut receive).await?,
                None => source.read(&request, None, &mut receive).await?,
            }
        }
        Ok(current)
    }

    fn by_address(&self, changes: &Changes, wanted: &[u32]) -> BTreeMap<(EntityId, Option<usize>), Vec<u32>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &index in wanted {
            let id = changes.heads[index as usize].entity;
            groups.entry((id, address(&self.schema[id], &changes.before.row(index as usize)))).or_default().push(index);
        }
        groups
    }

    /// How a change's record differs from what was planned on: in a field that it sets or matched by, or if deleted in any.
    fn difference(&self, changes: &Changes, index: usize, current: &Current) -> Option<(Option<FieldId>, String)> {
        let (head, entity) = (&changes.heads[index], &self.schema[changes.heads[index].entity]);
        let Some(record) = current.of_change[index] else { return Some((None, "is no longer there".into())) };
        let (mut now, mut after) = (current.records.row(record as usize), changes.after.row(index));
        if now == changes.before.row(index) {
            return None;
        }
        let matched = head.key.and_then(|key| entity.keys.get(usize::from(key)));
        for (field, then) in entity.field_ids().zip(changes.before.row(index)) {
            let (now, is_set) =
                (now.next().unwrap_or(Packed::ABSENT), after.next().is_some_and(|value| !value.is_absent()));
            let matters = is_set
                || (!then.is_absent()
                    && (head.shown_action() == Action::Delete
                        || matched.is_some_and(|key| key.fields.contains(&field))));
            if matters && now.plain() != then.plain() {
                let values =
                    format!("{} {}, not {}", entity.fields[field].name, quoted(&now.value()), quoted(&then.value()));
                return Some((
                    Some(field),
                    if self.plan.fences[head.entity].hidden[field] {
                        "has changed".into()
                    } else {
                        format!("now has {values}")
                    },
                ));
            }
        }
        None
    }
}
