//! The records that a plan's references point at, kept so that it can name them and tell if they have changed.

use std::sync::Arc;

use rowplan_model::{
    Action, AsyncReadStore, Batch, Case, Columns, EntityId, FieldId, KeySet, Packed, Reference, Relation, Result,
};

use super::questions::exact_key;
use crate::Plan;
use crate::changes::{Changes, Head, Reason};
use crate::source::{Request, Source};

/// A target that a row has named has the reason `Target`. One that a change stops pointing at has `Row`: it is shown,
/// and undo relies on it.
pub(super) async fn read<S: AsyncReadStore>(
    source: &mut Source<'_, S>,
    plan: &Plan,
    tables: &[Arc<Columns>],
) -> Result<Changes> {
    let (schema, mut targets) = (source.schema, Changes::default());
    for (holder, reference, reason, expected) in wanted(plan, tables) {
        let (entity, keys, mut fields) =
            (&schema[reference.target], keys(plan, holder, reference, reason), expected.clone());
        fields.extend(entity.natural_key().iter().flat_map(|key| &key.fields));
        fields.sort();
        fields.dedup();
        let (parts, mut key): (Vec<_>, _) =
            (reference.target_fields.iter().map(|&field| (field, Case::Exact)).collect(), Vec::new());
        let mut receive = |records: Batch| {
            let (mut record, mut after) =
                (vec![Packed::ABSENT; entity.fields.len()], vec![Packed::ABSENT; entity.fields.len()]);
            for values in records.rows() {
                fields.iter().zip(values).for_each(|(&field, value)| record[field] = value);
                if keys.find(exact_key(&reference.target_fields, &record, &mut key)).is_some() {
                    expected.iter().for_each(|&field| after[field] = record[field]);
                    targets.push(
                        Head::new(targets.len() as u32, reference.target, Action::Update, reason),
                        &record,
                        &after,
                    );
                }
            }
            Ok(())
        };
        let request = Request::new(reference.target, fields.clone(), &plan.fences[reference.target].filter);
        source.find(&request, &parts, keys.keys(), &mut receive).await?;
    }
    Ok(targets)
}

/// Each reference with its entity, once for its old targets and once if columns name new ones, with the fields that
/// tell such a target.
fn wanted<'a>(plan: &'a Plan, tables: &[Arc<Columns>]) -> Vec<(EntityId, &'a Reference, Reason, Vec<FieldId>)> {
    let mut wanted = Vec::<(EntityId, &Reference, Reason, Vec<FieldId>)>::new();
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
        if !wanted.iter().any(|(_, own, ..)| std::ptr::eq(*own, reference)) {
            wanted.push((
                holder,
                reference,
                Reason::Target,
                reference.target_fields.iter().copied().chain(direct).collect(),
            ));
        }
    }
    for target in plan.schema.ids().filter(|&target| plan.fences[target].is_reachable) {
        let natural = plan.schema[target].natural_key().map_or(&[][..], |key| &key.fields);
        let others = plan.schema.referrers(target).filter(|(_, reference)| reference.target_fields != natural);
        wanted.extend(
            others.map(|(holder, reference)| {
                (holder, reference, Reason::Row, [&reference.target_fields, natural].concat())
            }),
        );
    }
    wanted
}

/// The keys that changes start or stop pointing at.
fn keys(plan: &Plan, holder: EntityId, reference: &Reference, reason: Reason) -> KeySet {
    let (changes, mut keys, mut key, is_new) = (&plan.changes, KeySet::default(), Vec::new(), reason == Reason::Target);
    for index in (0..changes.len()).filter(|&index| changes.heads[index].entity == holder) {
        let (before, after) = (changes.before.row(index), changes.after.row(index));
        let is_touched =
            || after.is_empty() || reference.fields.iter().any(|field| !after.get(field.index()).is_absent());
        if (if is_new { after.is_empty() } else { before.is_empty() }) || !is_touched() {
            continue;
        }
        key.clear();
        let value = |field: &FieldId| {
            if is_new { after.get(field.index()) } else { Packed::ABSENT }.or(before.get(field.index()))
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
    keys
}
