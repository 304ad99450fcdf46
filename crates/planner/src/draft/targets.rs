//! The records that a plan's references point at, kept so that it can name them and tell if they have changed.

use std::sync::Arc;

use rowplan_model::{
    Action, AsyncReadStore, Batch, Case, Columns, EntityId, FieldId, KeySet, Packed, Reference, Relation, Result,
};

use super::questions::exact_key;
use crate::Plan;
use crate::changes::{Changes, Head, Reason};
use crate::source::{Request, Source};

/// A target that a change newly points at has the reason `Target`. One that is only shown has `Row`.
pub(super) async fn read<S: AsyncReadStore>(
    source: &mut Source<'_, S>,
    plan: &Plan,
    tables: &[Arc<Columns>],
) -> Result<Changes> {
    let (schema, mut targets) = (source.schema, Changes::default());
    for (holder, reference, mut fields) in wanted(plan, tables) {
        let entity = &schema[reference.target];
        let (keys, new) = keys(plan, holder, reference);
        let expected = fields.clone();
        fields.extend(entity.natural_key().iter().flat_map(|key| &key.fields));
        fields.sort();
        fields.dedup();
        let (parts, mut key): (Vec<_>, _) =
            (reference.target_fields.iter().map(|&field| (field, Case::Exact)).collect(), Vec::new());
        let mut receive = |records: Batch| {
            let mut record = vec![Packed::ABSENT; entity.fields.len()];
            for values in records.rows() {
                fields.iter().zip(values).for_each(|(&field, value)| record[field] = value);
                if let Some(index) = keys.find(exact_key(&reference.target_fields, &record, &mut key)) {
                    let head = Head::new(
                        targets.len() as u32,
                        reference.target,
                        Action::Update,
                        if index < new { Reason::Target } else { Reason::Row },
                    );
                    let after: Vec<_> = entity
                        .field_ids()
                        .map(|field| if expected.contains(&field) { record[field] } else { Packed::ABSENT })
                        .collect();
                    targets.push(head, &record, &after);
                }
            }
            Ok(())
        };
        source
            .find(
                &Request::new(reference.target, fields.clone(), &plan.fences[reference.target].filter),
                &parts,
                keys.keys(),
                &mut receive,
            )
            .await?;
    }
    Ok(targets)
}

/// Each reference that columns fill, with its entity and the target's fields that they name it by.
fn wanted<'a>(plan: &'a Plan, tables: &[Arc<Columns>]) -> Vec<(EntityId, &'a Reference, Vec<FieldId>)> {
    let mut wanted = Vec::<(EntityId, &Reference, Vec<FieldId>)>::new();
    for (columns, pointer) in
        tables.iter().flat_map(|columns| columns.pointers.iter().map(move |pointer| (columns, pointer)))
    {
        let reference = plan.schema.follow(columns.entity, pointer.relation);
        let holder = if let Relation::Many(link) = pointer.relation {
            plan.schema[columns.entity].links[link].join
        } else {
            columns.entity
        };
        let direct = pointer.columns.iter().filter(|(path, _)| path.references.is_empty()).map(|(path, _)| path.field);
        if !wanted.iter().any(|(_, own, _)| std::ptr::eq(*own, reference)) {
            wanted.push((holder, reference, reference.target_fields.iter().copied().chain(direct).collect()));
        }
    }
    wanted
}

/// The keys that changes point at, new ones first, and how many are new.
fn keys(plan: &Plan, holder: EntityId, reference: &Reference) -> (KeySet, usize) {
    let (changes, mut keys, mut new, mut key) = (&plan.changes, KeySet::default(), 0, Vec::new());
    for is_new in [true, false] {
        for index in (0..changes.len()).filter(|&index| changes.heads[index].entity == holder) {
            let (before, after) = (changes.before.row(index), changes.after.row(index));
            let is_touched = changes.heads[index].reason == Reason::Link
                || reference.fields.iter().any(|field| !after.get(field.index()).is_absent());
            if !is_touched || if is_new { after.is_empty() } else { before.is_empty() } {
                continue;
            }
            key.clear();
            let value = |field: &FieldId| {
                if is_new { after.get(field.index()).or(before.get(field.index())) } else { before.get(field.index()) }
            };
            if reference
                .fields
                .iter()
                .map(value)
                .inspect(|part| key.extend(part.plain().bytes()))
                .all(|part| !part.is_missing() && part.pending().is_none())
            {
                keys.insert(&key);
            }
        }
        new = if is_new { keys.len() } else { new };
    }
    (keys, new)
}
