//! The cells that come from other records, looked up for one batch at a time, and the stamps.

use std::collections::BTreeMap;

use rowplan_mapping::Target;
use rowplan_model::{
    AsyncReadStore, Batch, Case, Code, EntityId, FieldId, KeySet, Lookup, Packed, Problem, Query, Relation, Result,
    Row, Sink, Value,
};
use rowplan_planner::Stamper;

use super::layout::Layout;

/// One hop from records to those that they are tied to.
struct Step {
    /// The step that it starts from; `None` for the exported records.
    from: Option<usize>,
    ours: Vec<FieldId>,
    entity: EntityId,
    theirs: Vec<(FieldId, Case)>,
    /// The fields that are read.
    fields: Vec<FieldId>,
    keys: KeySet,
    /// The records that were found, with a value for each of the entity's fields.
    records: Batch,
    /// Each key's number with each of its records, sorted.
    members: Vec<(u32, u32)>,
}

impl Step {
    fn key<'k>(
        &self,
        fields: impl Iterator<Item = FieldId>,
        record: &Row<'_>,
        out: &'k mut Vec<u8>,
    ) -> Option<&'k [u8]> {
        out.clear();
        for (value, (_, case)) in fields.map(|field| record.get(field.index())).zip(&self.theirs) {
            match case {
                _ if value.is_missing() => return None,
                Case::Exact => out.extend_from_slice(value.plain().bytes()),
                _ => rowplan_model::push_key_part(out, value, *case),
            }
        }
        Some(out)
    }

    /// The records that one is tied to. `None` if its key has a null.
    fn of(&self, record: &Row<'_>, scratch: &mut Vec<u8>) -> Option<impl Iterator<Item = Row<'_>> + use<'_>> {
        let number = self.keys.find(self.key(self.ours.iter().copied(), record, scratch)?)? as u32;
        let members = self.members[self.members.partition_point(|member| member.0 < number)..]
            .iter()
            .take_while(move |member| member.0 == number);
        Some(members.map(|member| self.records.row(member.1 as usize)))
    }
}

pub(super) struct Related<'a> {
    layout: &'a Layout<'a>,
    steps: Vec<Step>,
    /// For each column, the steps that lead to its field.
    routes: Vec<Vec<usize>>,
    /// The fields of the exported records that are needed, and for stamps the links with their first two steps.
    pub fields: Vec<FieldId>,
    links: Vec<(usize, usize, usize)>,
    /// Each relation's member in a stamp, with its columns.
    pointers: BTreeMap<usize, Vec<usize>>,
    stamper: Stamper,
}

impl<'a> Related<'a> {
    pub fn new(layout: &'a Layout<'a>) -> Self {
        let (schema, entity) = (layout.schema, &layout.schema[layout.entity]);
        let mut related = Self {
            layout,
            steps: Vec::new(),
            routes: Vec::new(),
            fields: Vec::new(),
            links: Vec::new(),
            pointers: BTreeMap::new(),
            stamper: Stamper::new(entity),
        };
        for column in &layout.columns {
            let mut route = Vec::new();
            match &column.target {
                Target::Field(field) => related.fields.push(*field),
                Target::Pointer(relation, path) => {
                    related
                        .pointers
                        .entry(Stamper::cells_member(entity, *relation))
                        .or_default()
                        .push(related.routes.len());
                    if let Relation::Many(index) = *relation {
                        let owner = &schema[entity.links[index].join].references[entity.links[index].owner];
                        route.push(related.step(None, &owner.target_fields, entity.links[index].join, &owner.fields));
                    }
                    let mut reference = schema.follow(layout.entity, *relation);
                    for onward in path.references.iter().map(Some).chain([None]) {
                        route.push(related.step(
                            route.last().copied(),
                            &reference.fields,
                            reference.target,
                            &reference.target_fields,
                        ));
                        reference = onward.map_or(reference, |&index| &schema[reference.target].references[index]);
                    }
                    related.steps[route[route.len() - 1]].fields.push(path.field);
                    related.links.extend(if let Relation::Many(index) = *relation {
                        Some((index, route[0], route[1]))
                    } else {
                        None
                    });
                }
                _ => related
                    .fields
                    .extend(entity.field_ids().filter(|&field| !layout.fences[layout.entity].hidden[field])),
            }
            related.routes.push(route);
        }
        for fields in related.steps.iter_mut().map(|step| &mut step.fields).chain([&mut related.fields]) {
            fields.sort();
            fields.dedup();
        }
        related.links.sort_unstable();
        related.links.dedup();
        related
    }

    fn step(&mut self, from: Option<usize>, ours: &[FieldId], entity: EntityId, theirs: &[FieldId]) -> usize {
        from.map_or(&mut self.fields, |from| &mut self.steps[from].fields).extend(ours);
        let key = self.layout.schema[entity].keys.iter().find(|key| key.fields == theirs);
        let parts: Vec<_> =
            key.map_or_else(|| theirs.iter().map(|&field| (field, Case::Exact)).collect(), |key| key.parts().collect());
        let known = self
            .steps
            .iter()
            .position(|step| (step.from, &step.ours[..], step.entity, &step.theirs) == (from, ours, entity, &parts));
        known.unwrap_or_else(|| {
            let (keys, records, members) = Default::default();
            self.steps.push(Step {
                from,
                ours: ours.to_vec(),
                entity,
                theirs: parts,
                fields: theirs.to_vec(),
                keys,
                records,
                members,
            });
            self.steps.len() - 1
        })
    }

    pub fn needs_store(&self) -> bool {
        !self.steps.is_empty()
    }

    /// Adds records as the store gives them to `out`, with a value for each of the entity's fields.
    pub fn widen(&self, records: &Batch, out: &mut Batch) {
        widen(&self.fields, self.layout.schema[self.layout.entity].fields.len(), records, out);
    }

    /// Reads all that the records lead to.
    pub async fn read<S: AsyncReadStore>(&mut self, store: &mut S, records: &Batch) -> Result<()> {
        for index in 0..self.steps.len() {
            let (step, layout) = (&self.steps[index], self.layout);
            let (entity, mut keys, mut found, mut scratch) =
                (&layout.schema[step.entity], KeySet::default(), Batch::new(), Vec::new());
            for record in step.from.map_or(records, |from| &self.steps[from].records).rows() {
                step.key(step.ours.iter().copied(), &record, &mut scratch).map(|key| keys.insert(key));
            }
            let mut query = Query::new(entity, step.fields.clone());
            (query.filter, query.as_of) = (
                layout.fences[step.entity].filter.clone(),
                layout.export.as_of.filter(|_| store.keeps_history(entity)),
            );
            let (mut kept, mut members) = (Batch::new(), Vec::new());
            let mut receive = |records: Batch| {
                found.truncate(0);
                widen(&step.fields, entity.fields.len(), &records, &mut found);
                for record in found.rows() {
                    if let Some(number) = step
                        .key(step.theirs.iter().map(|part| part.0), &record, &mut scratch)
                        .and_then(|key| keys.find(key))
                    {
                        members.push((number as u32, kept.len() as u32));
                        kept.push_row(record);
                    }
                }
                Ok(())
            };
            let mut sink = Sink::new(&mut receive);
            if !keys.is_empty() {
                store.lookup(&query, &Lookup { parts: &step.theirs, keys: keys.keys() }, &mut sink).await?;
            }
            sink.finish()?;
            // A link's items come in the order of their keys, whatever the store's.
            members.sort_unstable_by(|a, b| {
                a.0.cmp(&b.0).then_with(|| kept.row(a.1 as usize).bytes().cmp(kept.row(b.1 as usize).bytes()))
            });
            let step = &mut self.steps[index];
            (step.keys, step.records, step.members) = (keys, kept, members);
        }
        Ok(())
    }

    /// The value at the end of some steps. `is_sole` says that nothing else in the file names the target.
    fn follow<'r>(
        &'r self,
        mut record: Row<'r>,
        route: &[usize],
        field: FieldId,
        is_sole: bool,
        scratch: &mut Vec<u8>,
    ) -> Result<Packed<'r>> {
        for step in route.iter().map(|&step| &self.steps[step]) {
            let Some(mut targets) = step.of(&record, scratch) else { return Ok(Packed::NULL) };
            // A blank cell in its place would clear the reference on import.
            record = targets.next().ok_or_else(|| {
                let (entity, key) = (&self.layout.schema[step.entity].name, record.get(step.ours[step.ours.len() - 1].index()).value());
                let key = if self.layout.fences[step.entity].filter.is_empty() { key } else { "out of scope".into() };
                Problem::because(Code::CannotExport, format!("a record refers to {entity} {key}, which cannot be found; mend it, or choose the columns (--columns)"))
            })?;
        }
        let value = record.get(field.index());
        if value.is_blank() && is_sole {
            let entity = &self.layout.schema[self.steps[route[route.len() - 1]].entity];
            let reason = format!(
                "a record refers to a {} whose {} is empty; fill that in, or choose the columns (--columns)",
                entity.name, entity.fields[field].name
            );
            return Err(Problem::because(Code::CannotExport, reason).into());
        }
        Ok(value)
    }

    /// A row of cells for each record.
    pub fn cells(&self, records: &Batch) -> Result<Batch> {
        let (mut cells, mut values, mut scratch) =
            (Batch::with_capacity(records.len(), records.size()), Vec::new(), Vec::new());
        let is_sole = |relation| {
            let member = Stamper::cells_member(&self.layout.schema[self.layout.entity], relation);
            self.layout.view.columns.is_empty() && self.pointers[&member].len() == 1
        };
        let are_sole: Vec<_> = self
            .layout
            .columns
            .iter()
            .map(|column| matches!(column.target, Target::Pointer(relation, _) if is_sole(relation)))
            .collect();
        for record in records.rows() {
            record.clone().spread(self.layout.schema[self.layout.entity].fields.len(), &mut values);
            for ((column, route), &is_sole) in self.layout.columns.iter().zip(&self.routes).zip(&are_sole) {
                match &column.target {
                    Target::Field(field) => cells.push_packed(values[*field]),
                    Target::Pointer(Relation::One(_), path) => {
                        cells.push_packed(self.follow(record.clone(), route, path.field, is_sole, &mut scratch)?)
                    }
                    Target::Pointer(_, path) => {
                        let joins = self.steps[route[0]].of(&record, &mut scratch).into_iter().flatten();
                        let items = joins.map(|join| {
                            self.follow(join, &route[1..], path.field, is_sole, &mut scratch).map(Packed::value)
                        });
                        cells.push(&Value::List(items.collect::<Result<_>>()?));
                    }
                    _ => cells.push_text(self.stamp(&record, &values, cells.open_row()).as_bytes()),
                }
            }
            cells.end_row();
        }
        Ok(cells)
    }

    fn stamp(&self, record: &Row<'_>, values: &[Packed<'_>], cells: Row<'_>) -> String {
        let hidden = &self.layout.fences[self.layout.entity].hidden;
        let fields = self
            .fields
            .iter()
            .filter(|&&field| !hidden[field])
            .map(|&field| (field.index(), Stamper::of_value(values[field])));
        let link = |&(link, join, item): &(usize, usize, usize)| {
            let mut keys = Batch::new();
            for join in self.steps[join].of(record, &mut Vec::new()).into_iter().flatten() {
                keys.push_values(self.steps[item].ours.iter().map(|field| join.get(field.index())));
            }
            (values.len() + link, Stamper::of_link(keys.rows()))
        };
        let named = |(member, columns): (&usize, &Vec<usize>)| {
            (*member, Stamper::of_cells(columns.iter().map(|&column| cells.get(column))))
        };
        self.stamper.stamp(fields.chain(self.links.iter().map(link)).chain(self.pointers.iter().map(named)))
    }
}

fn widen(fields: &[FieldId], width: usize, records: &Batch, out: &mut Batch) {
    let mut values = vec![Packed::ABSENT; width];
    for record in records.rows() {
        fields.iter().zip(record).for_each(|(&field, value)| values[field] = value);
        out.push_values(values.iter().copied());
    }
}
