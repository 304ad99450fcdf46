//! The entries that a store keeps for a plan, in the same write as the changes that they record.

use std::collections::BTreeMap;

use rowplan_model::{Batch, Code, Problem, Result};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Overlay;
use crate::Plan;
use crate::changes::{ChangeId, Status};
use crate::saved::values;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Entry {
    version: u32,
    /// Whether the whole plan has now been applied. Such an entry needs to say no more.
    last: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    changes: Vec<ChangeId>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    stored: BTreeMap<ChangeId, Box<RawValue>>,
}

pub(super) fn entry(plan: &Plan, chunk: &[u32], stored: &Overlay, is_last: bool) -> String {
    let mut entry = Entry { version: VERSION, last: is_last, changes: Vec::new(), stored: BTreeMap::new() };
    for index in chunk.iter().map(|&index| index as usize).filter(|_| !is_last) {
        let (head, mut text) = (&plan.changes.heads[index], Vec::new());
        entry.changes.push(head.id);
        if !stored.row(index).is_empty() {
            values::write_record(&plan.schema[head.entity], stored.row(index), &mut text);
            entry.stored.extend(serde_json::from_slice(&text).ok().map(|record| (head.id, record)));
        }
    }
    serde_json::to_string(&entry).unwrap_or_default()
}

/// Marks the changes that earlier chunks have made, and recalls what the store made of them.
pub(super) fn resume(plan: &Plan, entries: &[String], statuses: &mut [Status], stored: &mut Overlay) -> Result<()> {
    let invalid = |reason: &str| Problem::because(Code::InvalidPlan, reason).with("kind", "journal");
    for text in entries {
        let entry = serde_json::from_str::<Entry>(text).ok().filter(|entry| entry.version == VERSION);
        let entry = entry.ok_or_else(|| invalid("an entry is damaged, or of a later version"))?;
        if entry.last {
            return Err(Problem::new(Code::AlreadyApplied).into());
        }
        for id in entry.changes {
            let (index, mut row) = (
                plan.changes.position(id).ok_or_else(|| invalid("it names a change that the plan lacks"))?,
                Batch::new(),
            );
            statuses[index] = Status::Applied;
            if let Some(record) = entry.stored.get(&id) {
                values::read_record(&plan.schema[plan.changes.heads[index].entity], Some(record), true, &mut row)
                    .map_err(|reason| invalid(&reason))?;
                stored.set(index, row.row(0));
            }
        }
    }
    Ok(())
}
