//! A link's list against the join records that hold it.

use rowplan_model::{
    Action, AsyncReadStore, Batch, Case, FieldId, KeySet, Packed, Pending, Relation, Result, Row, RowState, Value,
};

use super::diff::Differ;
use super::group::{Group, Sheet};
use super::pointer::Answer;
use super::questions::exact_key;
use super::{Draft, row};
use crate::Stamper;
use crate::source::{Request, Source};

/// The join records of one link, by owner.
#[derive(Default)]
pub(super) struct Joined {
    owners: KeySet,
    records: Batch,
    /// For each owner its last record, and for each record the owner's one before it.
    last: Vec<Option<u32>>,
    previous: Vec<Option<u32>>,
}

impl Joined {
    fn of(&self, owner: &[u8]) -> impl Iterator<Item = Row<'_>> + Clone + use<'_> {
        let last = self.owners.find(owner).and_then(|owner| self.last[owner]);
        std::iter::successors(last, |&record| self.previous[record as usize])
            .map(|record| self.records.row(record as usize))
    }
}

/// One join record to create or delete.
pub(super) struct LinkChange {
    pub link: usize,
    pub action: Action,
    pub values: Batch,
}

fn pointer_of(sheet: &Sheet, link: usize) -> Option<usize> {
    sheet.columns.pointers.iter().position(|pointer| pointer.relation == Relation::Many(link))
}

impl Draft<'_> {
    pub(super) async fn read_links<S: AsyncReadStore>(
        &mut self,
        source: &mut Source<'_, S>,
        index: usize,
    ) -> Result<()> {
        let entity = &self.schema[self.groups[index].entity];
        for position in 0..entity.links.len() {
            let (link, mut joined) =
                (&entity.links[position], Joined { owners: self.groups[index].owners(position), ..Joined::default() });
            let (join, mut key) = (&self.schema[link.join], Vec::new());
            let fields = &join.references[link.owner].fields;
            joined.last = vec![None; joined.owners.len()];
            let parts: Vec<_> = fields.iter().map(|&field| (field, Case::Exact)).collect();
            let mut receive = |records: Batch| {
                let mut values = Vec::new();
                for record in records.rows() {
                    record.clone().spread(join.fields.len(), &mut values);
                    if let Some(owner) = joined.owners.find(exact_key(fields, &values, &mut key)) {
                        joined.previous.push(joined.last[owner].replace(joined.records.len() as u32));
                        joined.records.push_row(record);
                    }
                }
                Ok(())
            };
            source
                .find(
                    &Request::new(link.join, join.field_ids(), &self.fences[link.join].filter),
                    &parts,
                    joined.owners.keys(),
                    &mut receive,
                )
                .await?;
            self.groups[index].joined.push(joined);
        }
        Ok(())
    }
}

impl Group {
    fn owner_fields(&self, link: usize) -> &[FieldId] {
        let link = &self.entity().links[link];
        &self.schema[link.join].references[link.owner].target_fields
    }

    /// The keys of the records whose list a row gives, or which are deleted and take their list along.
    fn owners(&self, link: usize) -> KeySet {
        let (mut owners, mut record, mut key) = (KeySet::default(), Vec::new(), Vec::new());
        let goes_along = !self.entity().links[link].inverse && self.entity().soft_delete.is_empty();
        for sheet in &self.sheets {
            let is_given = pointer_of(sheet, link).is_some();
            for (row, &state) in sheet.rows.states.iter().enumerate() {
                if (is_given || (goes_along && state == RowState::Delete))
                    && self.record(sheet.start + row, &mut record)
                {
                    owners.insert(exact_key(self.owner_fields(link), &record, &mut key));
                }
            }
        }
        for unnamed in self.matches.iter().flat_map(|matches| matches.unnamed.rows()).filter(|_| goes_along) {
            self.spread(unnamed, &mut record);
            owners.insert(exact_key(self.owner_fields(link), &record, &mut key));
        }
        owners
    }

    /// The deletes of the join records that go with a deleted record.
    pub(super) fn unlink(&self, record: &[Packed<'_>], out: &mut Vec<LinkChange>) {
        for (link, joined) in self.joined.iter().enumerate().filter(|(link, _)| !self.entity().links[*link].inverse) {
            out.extend(
                joined.of(exact_key(self.owner_fields(link), record, &mut Vec::new())).map(|join| deletion(link, join)),
            );
        }
    }
}

fn deletion(link: usize, join: Row<'_>) -> LinkChange {
    let mut values = Batch::new();
    values.push_row(join);
    LinkChange { link, action: Action::Delete, values }
}

impl Differ<'_> {
    /// Adds the changes that make each link's list what the row says. `owner` is the record as it will be.
    pub(super) fn diff_links(
        &mut self,
        sheet: &Sheet,
        row: usize,
        owner: &[Packed<'_>],
        is_new: bool,
        stamp: Option<&[Option<u32>]>,
    ) {
        let (group, entity) = (self.group, self.group.entity());
        for (position, link) in entity.links.iter().enumerate() {
            let member = entity.fields.len() + position;
            let Some(pointer) = pointer_of(sheet, position).filter(|_| is_new || group.updatable[member]) else {
                continue;
            };
            let Some((resolved, items)) =
                sheet.resolved[pointer].as_ref().and_then(|resolved| Some((resolved, resolved.items.as_ref()?)))
            else {
                continue;
            };
            if items.whole[row] == Answer::Absent || self.outdated.contains(&pointer) {
                continue;
            }
            let join = &group.schema[link.join];
            let (to_owner, to_item) = (&join.references[link.owner], &join.references[link.item]);
            let found = |entry: usize| {
                if let Answer::Found(index) = resolved.answers[entry] {
                    Some(resolved.keys.row(index as usize))
                } else {
                    None
                }
            };
            let (given, mut key) = (items.of_row(row).filter_map(found), Vec::new());
            let records =
                group.joined[position].of(exact_key(&to_owner.target_fields, owner, &mut key)).filter(|_| !is_new);
            let holds = |record: &Row<'_>, item: &Row<'_>| {
                to_item.fields.iter().map(|field| record.get(field.index()).plain()).eq(item.clone())
            };
            // Most lists are short and unchanged, and need no sets to show it.
            if items.of_row(row).len() <= 8
                && records.clone().all(|record| given.clone().any(|item| holds(&record, &item)))
                && given.clone().all(|item| records.clone().any(|record| holds(&record, &item)))
            {
                continue;
            }
            let (mut wanted, mut stored, mut values) = (KeySet::default(), KeySet::default(), Vec::new());
            given.for_each(|item| _ = wanted.insert(item.bytes()));
            let mut changes = Vec::new();
            for record in records {
                record.clone().spread(join.fields.len(), &mut values);
                stored.insert(exact_key(&to_item.fields, &values, &mut key));
                changes.extend(wanted.find(&key).is_none().then(|| deletion(position, record)));
            }
            let (defaults, mut keys) = (row::defaults(join), Batch::new());
            for &field in &to_owner.target_fields {
                if owner[field].is_absent() {
                    keys.push(&Value::Pending(Pending { change: self.head.id, field }))
                } else {
                    keys.push_packed(owner[field].plain())
                }
            }
            for item in wanted.keys().rows().filter(|item| stored.find(item.bytes()).is_none()) {
                let mut cells: Vec<_> = self.fences[link.join].scope().collect();
                to_owner
                    .fields
                    .iter()
                    .zip(keys.open_row())
                    .chain(to_item.fields.iter().zip(item))
                    .for_each(|(&field, value)| cells[field] = value);
                row::fill_for_create(join, &mut cells, &defaults, false, |_| ());
                let mut values = Batch::new();
                values.push_values(cells);
                changes.push(LinkChange { link: position, action: Action::Create, values });
            }
            let header = &sheet.columns.pointers[pointer].columns[0].1;
            let fingerprints = || [&wanted, &stored].map(|keys| Stamper::of_link(keys.keys().rows()));
            let shown = || ["another list".to_owned(), "a third".to_owned()];
            if !changes.is_empty()
                && self.merges(stamp.and_then(|stamp| stamp[member]), fingerprints, &link.name, Some(header), shown)
            {
                self.links.extend(changes);
            }
        }
    }
}
