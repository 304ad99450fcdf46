//! Plans and receipts as files: JSON Lines of a header, the changes, the targets, and an end that checks them.

mod load;
pub(crate) mod values;

use std::io::{self, BufWriter, Write};

use indexmap::IndexMap;
pub(crate) use load::load;
use rowplan_model::{Action, Entity, Origin, Packed, Problems, Result, Row, Schema, SchemaFile};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::changes::{ChangeId, Changes, Reason, Status, address};
use crate::{Guard, Plan};

pub(crate) const PLAN: &str = "plan";
pub(crate) const RECEIPT: &str = "receipt";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
    id: String,
    entities: IndexMap<String, Shape>,
    /// A schema file for the entities that the plan creates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    creates: Option<Box<serde_json::value::RawValue>>,
    scope: IndexMap<String, Option<String>>,
    tables: Vec<Origin>,
    unchanged: u64,
    kept: u64,
    undo: bool,
    skip_errors: bool,
    problems: Problems,
}

/// What must still hold of an entity: each field's type, in order, and its keys.
#[derive(Serialize, Deserialize)]
struct Shape {
    fields: IndexMap<String, String>,
    keys: Vec<Vec<String>>,
}

impl Shape {
    fn of(entity: &Entity) -> Self {
        let fields = entity.fields.iter().map(|field| (field.name.clone(), field.kind.to_string())).collect();
        Self { fields, keys: entity.keys.iter().map(|key| key.names.clone()).collect() }
    }
}

/// A change's line, but for its records.
#[derive(Serialize)]
struct Line<'a> {
    id: ChangeId,
    entity: &'a str,
    action: Action,
    reason: Reason,
    status: Status,
    table: u16,
    row: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<ChangeId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    soft: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    needed_by: Vec<ChangeId>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    target: bool,
}

#[derive(Serialize, Deserialize, PartialEq, Eq)]
struct End {
    lines: u64,
    checksum: String,
}

impl End {
    fn of(lines: u64, sum: &Xxh3) -> Self {
        Self { lines, checksum: format!("{:016x}", sum.digest()) }
    }
}

impl Plan {
    /// Writes the plan as a file, which another process can apply without the input.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn save(&self, out: impl io::Write) -> Result<()> {
        save(self, PLAN, out)
    }

    /// Reads a saved plan, which is held to `guard` when it is applied.
    #[doc(hidden)]
    pub fn load(input: impl io::Read, schema: &Schema, guard: &Guard, may_create_entities: bool) -> Result<Self> {
        load(input, PLAN, schema, guard, may_create_entities)
    }
}

pub(crate) fn save(plan: &Plan, kind: &str, out: impl io::Write) -> Result<()> {
    let mut is_used = vec![false; plan.schema.entities().len()];
    plan.changes.heads.iter().chain(&plan.targets.heads).for_each(|head| is_used[head.entity] = true);
    let creates = Some(SchemaFile::of(plan.new_entities())).filter(|_| kind == PLAN && !plan.new_entities.is_empty());
    let header = Header {
        format: format!("rowplan-{kind}"),
        version: VERSION,
        id: plan.id.clone(),
        entities: plan
            .schema
            .ids()
            .filter(|&id| is_used[id])
            .map(|id| (plan.schema[id].name.clone(), Shape::of(&plan.schema[id])))
            .collect(),
        creates: creates.map(|file| serde_json::value::to_raw_value(&file)).transpose().map_err(io::Error::from)?,
        scope: plan
            .guard
            .scope
            .iter()
            .map(|(name, value)| (name.clone(), (!value.is_null()).then(|| value.to_string())))
            .collect(),
        tables: plan.origins.clone(),
        unchanged: plan.unchanged,
        kept: plan.kept,
        undo: plan.is_undo,
        skip_errors: plan.skips_errors,
        problems: plan.problems.clone(),
    };
    let (mut out, mut sum, mut lines) = (BufWriter::with_capacity(1 << 16, out), Xxh3::new(), 0);
    let mut line = serde_json::to_vec(&header).map_err(io::Error::from)?;
    let all = (0..plan.changes.len())
        .map(|index| (&*plan.changes, index, false))
        .chain((0..plan.targets.len()).map(|index| (&*plan.targets, index, true)));
    for next in all.map(Some).chain([None]) {
        line.push(b'\n');
        sum.update(&line);
        out.write_all(&line)?;
        line.clear();
        lines += 1;
        next.map_or(Ok(()), |(changes, index, is_target)| write_change(plan, changes, index, is_target, &mut line))?;
    }
    serde_json::to_writer(&mut out, &End::of(lines, &sum)).map_err(io::Error::from)?;
    out.write_all(b"\n")?;
    Ok(out.flush()?)
}

fn write_change(plan: &Plan, changes: &Changes, index: usize, is_target: bool, out: &mut Vec<u8>) -> io::Result<()> {
    let (head, before, after) = (&changes.heads[index], changes.before.row(index), changes.after.row(index));
    let entity = &plan.schema[head.entity];
    let needed_by = crate::plan::after(&plan.needs, index as u32)
        .filter(|_| !is_target)
        .map(|then| changes.heads[then as usize].id)
        .collect();
    let status = if is_target { Status::Planned } else { plan.statuses[index] };
    let crate::changes::Head { id, owner, row, table, action, is_soft_delete: soft, reason, key, .. } = *head;
    serde_json::to_writer(
        &mut *out,
        &Line {
            id,
            entity: &entity.name,
            action,
            reason,
            status,
            table,
            row,
            key,
            owner,
            soft,
            needed_by,
            target: is_target,
        },
    )?;
    out.pop();
    // Of an updated record, only what finds it and what changes is kept.
    let is_whole = head.shown_action() == Action::Delete || is_target || address(entity, &before).is_none();
    let mut set = after.clone();
    let kept = entity.field_ids().zip(before.clone()).map(|(field, value)| {
        let is_set = set.next().is_some_and(|value| !value.is_absent());
        if is_whole || is_set || entity.keys.iter().any(|key| key.fields.contains(&field)) {
            value
        } else {
            Packed::ABSENT
        }
    });
    if !before.is_empty() {
        out.extend_from_slice(b",\"before\":");
        values::write_record(entity, kept, out);
    }
    for (name, record) in
        [(",\"after\":", after), (",\"stored\":", if is_target { Row::default() } else { plan.stored.row(index) })]
    {
        if !record.is_empty() {
            out.extend_from_slice(name.as_bytes());
            values::write_record(entity, record, out);
        }
    }
    out.push(b'}');
    Ok(())
}
