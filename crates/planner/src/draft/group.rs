//! The tables of one entity, and how their rows are told apart.

use std::sync::{Arc, Mutex, PoisonError};

use rowplan_model::{
    Case, Code, Columns, Entity, EntityId, FieldId, Input, Packed, Problem, Problems, Relation, Result, Rows, Schema,
};

use super::links::Joined;
use super::matches::Matches;
use super::pointer::{Answer, Resolved};
use crate::fence::{fields_named, marked};
use crate::{Fence, Mode, PlanOptions};

/// Fields that rows are matched by.
#[derive(Clone, Debug)]
pub(super) struct Identity {
    pub parts: Vec<(FieldId, Case)>,
    /// The key that it is, unless the caller chose other fields.
    pub key: Option<u8>,
}

impl Identity {
    pub fn fields(&self) -> Vec<FieldId> {
        self.parts.iter().map(|part| part.0).collect()
    }
}

type Read = Box<dyn FnOnce() -> Result<Arc<Rows>> + Send>;

/// One table.
pub(super) struct Sheet {
    pub columns: Arc<Columns>,
    pub rows: Arc<Rows>,
    /// The position of its first row in the group.
    pub start: usize,
    /// The group's identities that it has the columns for.
    pub identities: Vec<usize>,
    /// What each pointer's cells point at.
    pub resolved: Vec<Option<Resolved>>,
    /// For each field, its position among the row's values.
    pub positions: Vec<Option<usize>>,
    /// For each field, the pointers that fill it, with its position in their answers.
    pub feeds: Vec<Vec<(usize, usize)>>,
    /// For each pointer, the fields that it fills, and whether a blank clears each.
    pub held: Vec<Vec<(FieldId, bool)>>,
    // The lock only makes the reader `Sync`, so that a sheet can be borrowed across an await.
    read: Mutex<Option<Read>>,
}

/// All the tables of one entity. Its rows are numbered across them.
pub(super) struct Group {
    pub schema: Schema,
    pub entity: EntityId,
    pub fence: Fence,
    pub sheets: Vec<Sheet>,
    pub identities: Vec<Identity>,
    /// The order in which records' fields are read: the first table's columns, then the rest.
    pub layout: Vec<FieldId>,
    /// For each field, then each link, whether an update may change it.
    pub updatable: Vec<bool>,
    pub estimate: usize,
    pub size: usize,
    /// The id of the first row's change, once the rows have been read.
    pub first_id: Option<u32>,
    pub matches: Option<Matches>,
    /// For each link, the join records of the records that it matters for.
    pub joined: Vec<Joined>,
}

impl Group {
    pub fn all(
        schema: &Schema,
        inputs: Vec<Input>,
        fences: &[Fence],
        options: &PlanOptions,
        problems: &mut Problems,
    ) -> Result<Vec<Self>> {
        let mut groups = Vec::<Self>::new();
        for input in inputs {
            let entity = input.columns.entity;
            if !groups.iter().any(|group| group.entity == entity) {
                groups.push(Self::new(schema, &input.columns, fences[entity].clone(), options)?);
            }
            let Some(group) = groups.iter_mut().find(|group| group.entity == entity) else { continue };
            (group.estimate, group.size) = (group.estimate + input.estimate, group.size + input.size);
            let mut sheet = Sheet::new(&schema[entity], input);
            let has = |&(field, _): &(FieldId, Case)| sheet.fills(field) || group.fence.supplies(field);
            sheet.identities =
                (0..group.identities.len()).filter(|&index| group.identities[index].parts.iter().all(has)).collect();
            let needs_key = !matches!(options.mode, Mode::Insert | Mode::Replace) || !options.key.is_empty();
            let is_bare = sheet.columns.fields.is_empty()
                && sheet.columns.pointers.is_empty()
                && sheet.columns.exact_nulls
                && group.estimate == 0;
            if sheet.identities.is_empty() && needs_key && !is_bare && !options.new_entities.contains(&entity) {
                problems.push(group.no_key().at(&sheet.columns.origin, None));
            }
            group.sheets.push(sheet);
        }
        Ok(groups)
    }

    fn new(schema: &Schema, columns: &Columns, fence: Fence, options: &PlanOptions) -> Result<Self> {
        let entity = &schema[columns.entity];
        let fold = |(field, case)| (field, if options.ignore_case { Case::Ignore } else { case });
        let keys = (0..=u8::MAX - 2)
            .zip(&entity.keys)
            .map(|(index, key)| Identity { parts: key.parts().map(fold).collect(), key: Some(index) });
        let mut identities: Vec<_> = keys.collect();
        if !options.key.is_empty() {
            let chosen =
                options.key.iter().map(|name| fields_named(entity, "key", name)).collect::<Result<Vec<_>>>()?.concat();
            let is_chosen = |identity: &Identity| {
                let fields = identity.fields();
                chosen.iter().all(|field| fields.contains(field))
                    && fields.iter().all(|&field| chosen.contains(&field) || fence.supplies(field))
            };
            let other =
                || Identity { parts: chosen.iter().map(|&field| fold((field, Case::Exact))).collect(), key: None };
            identities = vec![identities.into_iter().find(is_chosen).unwrap_or_else(other)];
        }
        let mut layout: Vec<_> = columns.fields.iter().map(|(field, _)| *field).collect();
        let mut is_placed = vec![false; entity.fields.len()];
        layout.iter().for_each(|&field| is_placed[field] = true);
        layout.extend(entity.field_ids().filter(|&field| !is_placed[field]));
        let chosen = marked(entity, "choice of fields", options.only.iter())?;
        let is_writable = |member: usize| entity.fields.get(member).is_none_or(|field| field.is_writable());
        let updatable = chosen
            .iter()
            .enumerate()
            .map(|(member, &chosen)| is_writable(member) && (chosen || options.only.is_empty()))
            .collect();
        let (sheets, joined) = Default::default();
        Ok(Self {
            schema: schema.clone(),
            entity: columns.entity,
            fence,
            sheets,
            identities,
            layout,
            updatable,
            estimate: 0,
            size: 0,
            first_id: None,
            matches: None,
            joined,
        })
    }

    fn no_key(&self) -> Problem {
        let entity = self.entity();
        let name = |identity: &Identity| {
            let open = identity.parts.iter().filter(|part| !self.fence.supplies(part.0));
            open.map(|part| entity.fields[part.0].name.as_str()).collect::<Vec<_>>().join(" and ")
        };
        let add = self.identities.iter().map(name).collect::<Vec<_>>().join(", or ");
        let add = if add.is_empty() { "Name".to_owned() } else { format!("Add {add}; or name") };
        let remedy = format!("{add} the columns to match by (--key); or add every row as new (--mode insert).");
        Problem::new(Code::NoKey).with("entity", &entity.name).with("remedy", remedy)
    }

    pub fn entity(&self) -> &Entity {
        &self.schema[self.entity]
    }

    /// Reads the rows, if that has not been done.
    pub fn load(&mut self) -> Result<()> {
        let mut start = 0;
        for sheet in &mut self.sheets {
            if let Some(read) = sheet.read.get_mut().unwrap_or_else(PoisonError::into_inner).take() {
                sheet.rows = read()?;
            }
            sheet.start = start;
            start += sheet.rows.numbers.len();
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.sheets.last().map_or(0, |sheet| sheet.start + sheet.rows.numbers.len())
    }

    /// The table of a row, and the row's position in it.
    #[inline]
    pub fn locate(&self, row: usize) -> (&Sheet, usize) {
        let sheet = &self.sheets[self.sheets.partition_point(|sheet| sheet.start <= row) - 1];
        (sheet, row - sheet.start)
    }

    /// A row's value for one field, which the scope supplies if the row does not.
    #[inline]
    pub fn value<'a>(&'a self, sheet: &'a Sheet, row: usize, field: FieldId) -> Packed<'a> {
        let mut value =
            sheet.positions[field].map_or(Packed::ABSENT, |position| sheet.rows.values.row(row).get(position));
        for &(pointer, part) in &sheet.feeds[field] {
            value = sheet.overlay(pointer, row, part, value);
        }
        if !self.fence.filter.is_empty() && value.is_blank() {
            self.fence.scope().get(field.index()).or(value)
        } else {
            value
        }
    }

    /// A row's value for each field.
    #[inline]
    pub fn cells<'a>(&'a self, sheet: &'a Sheet, row: usize, out: &mut Vec<Packed<'a>>) {
        out.clear();
        out.resize(self.layout.len(), Packed::ABSENT);
        sheet.columns.fields.iter().zip(sheet.rows.values.row(row)).for_each(|((field, _), value)| out[*field] = value);
        for (pointer, held) in sheet.held.iter().enumerate() {
            held.iter()
                .enumerate()
                .for_each(|(part, &(field, _))| out[field] = sheet.overlay(pointer, row, part, out[field]));
        }
        if !self.fence.filter.is_empty() {
            out.iter_mut()
                .zip(self.fence.scope())
                .filter(|(cell, _)| cell.is_blank())
                .for_each(|(cell, scope)| *cell = scope.or(*cell));
        }
    }

    /// The key that every create was matched by and found free, if there is one.
    pub fn proven_key(&self) -> Option<usize> {
        let first = &self.sheets[0].identities;
        let identity = &self.identities[*first.first()?];
        let is_plain = |&(field, _): &(FieldId, Case)| {
            let field_is_plain =
                self.entity().fields[field].default.is_none() && !self.entity().fields[field].read_only;
            field_is_plain && self.sheets.iter().all(|sheet| sheet.feeds[field].is_empty())
        };
        let is_unscoped = self.fence.filter.iter().all(|condition| identity.fields().contains(&condition.field));
        let holds = self.sheets.iter().all(|sheet| sheet.identities == *first)
            && identity.parts.iter().all(is_plain)
            && is_unscoped;
        // A row that is matched by a later key has a blank in this one, which is null in a create and can clash with nothing.
        identity
            .key
            .filter(|_| holds && self.sheets.iter().all(|sheet| !sheet.columns.exact_nulls || first.len() == 1))
            .map(usize::from)
    }
}

impl Sheet {
    fn new(entity: &Entity, input: Input) -> Self {
        let columns = input.columns;
        let (mut positions, mut feeds) = (vec![None; entity.fields.len()], vec![Vec::new(); entity.fields.len()]);
        columns.fields.iter().enumerate().for_each(|(position, (field, _))| positions[*field] = Some(position));
        let mut held = Vec::new();
        for (index, pointer) in columns.pointers.iter().enumerate() {
            let fields = if let Relation::One(reference) = pointer.relation {
                &entity.references[reference].fields[..]
            } else {
                &[]
            };
            fields.iter().enumerate().for_each(|(part, &field)| feeds[field].push((index, part)));
            // A required part of an optional composite reference, such as the tenant, is not the reference's to clear.
            let is_required = fields.iter().all(|&field| entity.fields[field].required);
            held.push(fields.iter().map(|&field| (field, is_required || !entity.fields[field].required)).collect());
        }
        let resolved = columns.pointers.iter().map(|_| None).collect();
        Self {
            columns,
            rows: Arc::default(),
            start: 0,
            identities: Vec::new(),
            resolved,
            positions,
            feeds,
            held,
            read: Mutex::new(Some(input.read)),
        }
    }

    pub fn fills(&self, field: FieldId) -> bool {
        self.positions[field].is_some() || !self.feeds[field].is_empty()
    }

    /// A field's value from its column or from another reference by it alone, for a pointer that fills it too.
    pub fn own_value(&self, row: usize, field: FieldId, asker: usize) -> Packed<'_> {
        let cell = self.positions[field].map_or(Packed::ABSENT, |position| self.rows.values.row(row).get(position));
        let alone =
            self.feeds[field].iter().filter(|feed| cell.is_absent() && feed.0 != asker && self.held[feed.0].len() == 1);
        alone.fold(cell, |value, &(pointer, part)| self.overlay(pointer, row, part, value))
    }

    /// A field's value once a pointer has had its say.
    #[inline]
    fn overlay<'a>(&'a self, pointer: usize, row: usize, part: usize, value: Packed<'a>) -> Packed<'a> {
        let Some(resolved) = &self.resolved[pointer] else { return value };
        match resolved.answers[row] {
            Answer::Found(key) => resolved.keys.row(key as usize).get(part),
            Answer::Blank if self.held[pointer][part].1 => value.or(Packed::NULL),
            Answer::Blank | Answer::Absent => value,
            _ => Packed::UNREADABLE,
        }
    }
}
