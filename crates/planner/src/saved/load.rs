//! Reads a saved plan or receipt, which is input like any other.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use rowplan_model::{Action, Batch, Code, Error, Problem, Result, Schema, SchemaFile, Value};
use serde::Deserialize;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::Xxh3;

use super::values::read_record;
use super::{End, Header, Shape, VERSION};
use crate::apply::Overlay;
use crate::changes::{ChangeId, Changes, Head, Reason, Status};
use crate::{Guard, Plan};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<'a> {
    id: ChangeId,
    #[serde(borrow)]
    entity: std::borrow::Cow<'a, str>,
    action: Action,
    reason: Reason,
    status: Status,
    table: u16,
    row: u32,
    key: Option<u8>,
    owner: Option<ChangeId>,
    #[serde(default)]
    soft: bool,
    #[serde(default)]
    needed_by: Vec<ChangeId>,
    #[serde(default)]
    target: bool,
    #[serde(borrow)]
    before: Option<&'a RawValue>,
    #[serde(borrow)]
    after: Option<&'a RawValue>,
    #[serde(borrow)]
    stored: Option<&'a RawValue>,
}

/// No line of a real plan is near this long.
const LONGEST_LINE: u64 = 1 << 30;

#[derive(Default)]
struct Body {
    changes: Changes,
    targets: Changes,
    statuses: Vec<Status>,
    needs: Vec<(u32, ChangeId)>,
    stored: Overlay,
}

pub(crate) fn load(
    input: impl io::Read,
    kind: &str,
    schema: &Schema,
    guard: &Guard,
    may_create_entities: bool,
) -> Result<Plan> {
    let invalid = |reason: String| Error::from(Problem::because(Code::InvalidPlan, reason).with("kind", kind));
    let (mut input, mut line, mut sum, mut lines) =
        (BufReader::with_capacity(1 << 16, input), Vec::new(), Xxh3::new(), 0);
    let mut next = |line: &mut Vec<u8>| {
        line.clear();
        input.by_ref().take(LONGEST_LINE).read_until(b'\n', line)?;
        // A checkout or an editor may have changed the line ends.
        let is_whole = line.ends_with(b"\n");
        line.truncate(line.trim_ascii_end().len());
        line.push(b'\n');
        if is_whole || serde_json::from_slice::<End>(line).is_ok() {
            Ok(())
        } else {
            Err(invalid("it is cut short, or no such file".into()))
        }
    };
    next(&mut line)?;
    let header = read_header(&line, kind).map_err(invalid)?;
    let (schema, new_entities) = extend(schema, &header, may_create_entities).map_err(invalid)?;
    let mut body = Body::default();
    loop {
        sum.update(&line);
        lines += 1;
        next(&mut line)?;
        if line.starts_with(b"{\"lines\"") {
            break;
        }
        body.add(&line, &schema, &header).map_err(|reason| invalid(format!("line {}: {reason}", lines + 1)))?;
    }
    if serde_json::from_slice::<End>(&line).ok() != Some(End::of(lines, &sum)) {
        return Err(invalid("it has been altered since it was saved".into()));
    }
    let mut guard = guard.clone();
    for (name, value) in header.scope {
        match guard.scope.iter().find(|(own, _)| *own == name) {
            Some((_, own)) if own.to_string() != value.clone().unwrap_or_default() => {
                return Err(Problem::new(Code::OutOfScope).with("scope", guard.describe_scope()).into());
            }
            Some(_) => {}
            None => guard.scope.push((name, Value::from(value))),
        }
    }
    guard.entities.iter_mut().for_each(|open| open.extend(&new_entities));
    let needs = body
        .needs
        .iter()
        .map(|&(first, then)| Some((first, body.changes.position(then)? as u32)))
        .collect::<Option<Vec<_>>>();
    let mut needs = needs.ok_or_else(|| invalid("a change is needed by one that it lacks".into()))?;
    needs.sort_unstable();
    let mut plan = Plan::new(&schema, &guard, guard.fences(&schema)?, body.changes, header.tables, header.problems);
    (plan.id, plan.unchanged, plan.kept, plan.is_undo, plan.skips_errors) =
        (header.id, header.unchanged, header.kept, header.undo, header.skip_errors);
    (plan.needs, plan.statuses, plan.stored, plan.new_entities, plan.is_own) =
        (Arc::new(needs), body.statuses, Arc::new(body.stored), new_entities, false);
    plan.set_targets(body.targets);
    Ok(plan)
}

fn read_header(line: &[u8], kind: &str) -> Result<Header, String> {
    #[derive(Deserialize)]
    struct Start {
        format: String,
        version: u32,
    }
    match serde_json::from_slice::<Start>(line) {
        Ok(start) if start.format != format!("rowplan-{kind}") => {
            Err(format!("it is a {}", start.format.replace('-', " ")))
        }
        Ok(start) if start.version != VERSION => {
            Err(format!("it is of version {}, and this release reads version {VERSION}", start.version))
        }
        Ok(_) => serde_json::from_slice(line).map_err(|error| format!("its header is damaged: {error}")),
        Err(_) => Err(format!("it is not a {kind} that rowplan saved")),
    }
}

/// The schema with the entities that the plan creates, if it is the one that the plan was made for.
fn extend(
    schema: &Schema,
    header: &Header,
    may_create_entities: bool,
) -> Result<(Schema, Vec<rowplan_model::EntityId>), String> {
    let mut extended = schema.clone();
    if let Some(file) = &header.creates {
        let file = SchemaFile::parse(file.get()).map_err(|error| error.to_string())?;
        match file.names().find(|name| schema.id(name).is_some()) {
            _ if !may_create_entities => return Err("it creates an entity, which this import may not".into()),
            Some(name) => return Err(format!("it creates {name}, which already exists")),
            None => {}
        }
        let count = file.names().count();
        extended = schema.refine(file).map_err(|error| error.to_string())?;
        if extended.entities().len() < schema.entities().len() + count {
            return Err("it redefines an entity".into());
        }
    }
    for (name, shape) in &header.entities {
        let own = Shape::of(
            &extended[extended.id(name).ok_or_else(|| format!("it was made for another schema, which has {name}"))?],
        );
        if !own.fields.iter().eq(&shape.fields) || !own.keys.starts_with(&shape.keys) {
            return Err(format!("it was made for another schema, in which {name} has other fields or keys"));
        }
    }
    let new = extended.ids().skip(schema.entities().len()).collect();
    Ok((extended, new))
}

impl Body {
    fn add(&mut self, line: &[u8], schema: &Schema, header: &Header) -> Result<(), String> {
        let line: Line<'_> = serde_json::from_slice(line).map_err(|error| error.to_string())?;
        let id = schema
            .id(&line.entity)
            .filter(|_| header.entities.contains_key(&*line.entity))
            .ok_or("its entity is unknown")?;
        let (entity, changes) = (&schema[id], if line.target { &mut self.targets } else { &mut self.changes });
        let is_sound = line.before.is_some() == (line.action != Action::Create)
            && line.after.is_some() == (line.action != Action::Delete);
        if !is_sound
            || changes.heads.last().is_some_and(|last| last.id >= line.id)
            || (line.soft && line.action != Action::Update)
        {
            return Err("the change is malformed, or out of order".into());
        }
        if line.soft && entity.soft_delete.is_empty() {
            return Err(format!(
                "it was made for another schema, in which {} is deleted softly (--schema)",
                entity.name
            ));
        }
        let Line { owner, row, table, key, soft: is_soft_delete, .. } = line;
        changes.heads.push(Head {
            owner,
            row,
            table,
            key,
            is_soft_delete,
            ..Head::new(line.id, id, line.action, line.reason)
        });
        read_record(entity, line.before, true, &mut changes.before)?;
        read_record(entity, line.after, header.undo || line.target, &mut changes.after)?;
        let (index, mut stored) = (changes.len() - 1, Batch::new());
        let may_wait = |field| entity.references.iter().any(|reference| reference.fields.contains(&field));
        if entity
            .field_ids()
            .zip(changes.after.row(index))
            .any(|(field, value)| value.pending().is_some() && !may_wait(field))
        {
            return Err("a pending value is in a field that holds no reference".into());
        }
        if !line.target {
            self.statuses.push(line.status);
            self.needs.extend(line.needed_by.into_iter().map(|then| (index as u32, then)));
        }
        if line.stored.is_some() && !line.target {
            read_record(entity, line.stored, true, &mut stored)?;
            self.stored.set(index, stored.row(0));
        }
        Ok(())
    }
}
