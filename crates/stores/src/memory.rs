//! A store that keeps its records in memory.

use foldhash::{HashMap, HashSet};
use rowplan_model::{
    Action, Batch, Case, Entity, FieldId, Key, Lookup, Packed, Query, ReadStore, Record, Row, Schema, Sink, StoreError,
    StoreResult, Stored, Type, Value, Write, WriteStore,
};

/// Records in memory, for tests, previews and small jobs. It enforces keys and required fields, and generates integer
/// ids and UUIDs. Each entity starts empty.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore {
    tables: HashMap<String, Table>,
    journal: Vec<(String, u32, String)>,
    /// While a write is open: the journal's length at its start, and each slot's earlier version.
    undo: Option<(usize, Vec<Undo>)>,
}

type Undo = (String, usize, Option<usize>);

#[derive(Clone, Debug, Default)]
struct Table {
    keys: Vec<Key>,
    /// Every version of every record.
    versions: Batch,
    /// Each record's current version; `None` once it is deleted.
    slots: Vec<Option<usize>>,
    live: usize,
    /// For each key, the slot of each record that has no null in it.
    indexes: Vec<HashMap<Box<[u8]>, usize>>,
    last_id: i64,
}

fn key_bytes<'a>(parts: impl Iterator<Item = (Packed<'a>, Case)>) -> Option<Box<[u8]>> {
    let mut bytes = Vec::new();
    for (value, case) in parts {
        match case {
            _ if value.is_missing() => return None,
            Case::Exact => bytes.extend_from_slice(value.plain().bytes()),
            _ => rowplan_model::push_key_part(&mut bytes, value, case),
        }
    }
    Some(bytes.into())
}

impl Table {
    fn record(&self, slot: usize) -> Option<Row<'_>> {
        self.slots[slot].map(|version| self.versions.row(version))
    }

    fn records(&self) -> impl Iterator<Item = Row<'_>> {
        self.slots.iter().flatten().map(|&version| self.versions.row(version))
    }

    fn key(&self, key: usize, version: usize) -> Option<Box<[u8]>> {
        key_bytes(self.keys[key].parts().map(|(field, case)| (self.versions.row(version).get(field.index()), case)))
    }

    fn set(&mut self, slot: usize, version: Option<usize>) -> Option<usize> {
        let old = std::mem::replace(&mut self.slots[slot], version);
        for key in 0..self.keys.len() {
            let (old, new) = (old.and_then(|old| self.key(key, old)), version.and_then(|new| self.key(key, new)));
            old.into_iter().for_each(|old| _ = self.indexes[key].remove(&old));
            self.indexes[key].extend(new.map(|new| (new, slot)));
        }
        self.live = self.live + usize::from(version.is_some()) - usize::from(old.is_some());
        old
    }

    /// Adds a version with these values over those of the slot's record.
    fn add_version(&mut self, entity: &Entity, slot: usize, values: Row<'_>) -> Result<usize, String> {
        let old = self.record(slot).map(|record| record.bytes().to_vec()).unwrap_or_default();
        let mut old = Row::from_bytes(&old);
        for (field, value) in entity.fields.iter().zip(values) {
            let value = value.plain().or(old.next().unwrap_or(Packed::ABSENT));
            match (&field.kind, field.generated.is_some() && value.is_absent()) {
                (Type::Integer, true) => self.versions.push_integer(self.last_id + 1),
                (Type::Uuid, true) => self.versions.push(&Value::Uuid(uuid::Uuid::new_v4())),
                _ => self.versions.push_packed(value.or(Packed::NULL)),
            }
            if field.generated.is_some() {
                self.last_id = value.value().as_integer().map_or(self.last_id + 1, |id| id.max(self.last_id));
            }
        }
        self.versions.end_row();
        let version = self.versions.len() - 1;
        let is_taken = |&key: &usize| {
            self.key(key, version).and_then(|bytes| self.indexes[key].get(&bytes)).is_some_and(|&holder| holder != slot)
        };
        match entity
            .fields
            .iter()
            .zip(self.versions.row(version))
            .find(|(field, value)| field.required && value.is_null())
        {
            Some((field, _)) => Err(format!("{} may not be null", field.name)),
            None => (0..self.keys.len())
                .find(is_taken)
                .map_or(Ok(version), |key| Err(format!("another record has this {}", self.keys[key].names.join(", ")))),
        }
    }

    /// Drops old versions once they outnumber the records.
    fn compact(&mut self) {
        if self.versions.len() > 2 * self.live + 1000 {
            let old = std::mem::take(self);
            *self = Self {
                indexes: vec![HashMap::default(); old.keys.len()],
                keys: old.keys.clone(),
                last_id: old.last_id,
                ..Self::default()
            };
            for (slot, record) in old.records().enumerate() {
                self.versions.push_row(record);
                self.slots.push(None);
                self.set(slot, Some(slot));
            }
        }
    }
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    /// An entity's records, in the order that they were created.
    pub fn records<'a>(&'a self, entity: &'a Entity) -> impl Iterator<Item = Record<'a>> {
        self.tables.get(&entity.name).into_iter().flat_map(Table::records).map(move |row| Record::new(entity, row))
    }
}

fn give<'a>(query: &Query<'_>, records: impl Iterator<Item = Row<'a>>, sink: &mut Sink<'_>) -> StoreResult {
    if !query.order.is_empty() || query.offset > 0 {
        return query.answer(records.map(|record| record.map(Packed::value).collect::<Vec<_>>()), sink);
    }
    let (is_whole, mut values) = (query.fields.iter().copied().eq(query.entity.field_ids()), Vec::new());
    let passes = |record: &Row<'_>| {
        query.filter.iter().all(|condition| condition.accepts(&record.get(condition.field.index()).value()))
    };
    for record in records.filter(passes).take(query.limit.map_or(usize::MAX, |limit| limit as usize)) {
        if is_whole {
            sink.extend_row(record);
        } else {
            record.spread(query.entity.fields.len(), &mut values);
            query.fields.iter().for_each(|&field| sink.push_packed(values[field]));
        }
        sink.end_record()?;
    }
    Ok(())
}

impl ReadStore for MemoryStore {
    fn scan(&mut self, query: &Query<'_>, sink: &mut Sink<'_>) -> StoreResult {
        self.tables.get(&query.entity.name).map_or(Ok(()), |table| give(query, table.records(), sink))
    }

    fn lookup(&mut self, query: &Query<'_>, keys: &Lookup<'_>, sink: &mut Sink<'_>) -> StoreResult {
        let Some(table) = self.tables.get(&query.entity.name) else { return Ok(()) };
        let index = table.keys.iter().position(|key| key.parts().eq(keys.parts.iter().copied()));
        let wanted = keys.keys.rows().map(|key| key_bytes(key.zip(keys.parts.iter().map(|part| part.1))));
        match index.zip(wanted.collect::<Option<HashSet<_>>>()) {
            Some((index, wanted)) => {
                give(query, wanted.iter().filter_map(|key| table.record(*table.indexes[index].get(key)?)), sink)
            }
            None => give(query, table.records(), sink),
        }
    }

    fn estimate(&mut self, entity: &Entity) -> StoreResult<Option<u64>> {
        Ok(Some(self.tables.get(&entity.name).map_or(0, |table| table.live as u64)))
    }
}

impl WriteStore for MemoryStore {
    fn begin(&mut self) -> StoreResult {
        self.undo = Some((self.journal.len(), Vec::new()));
        Ok(())
    }

    fn write(&mut self, write: &Write<'_>, stored: &mut Stored) -> StoreResult {
        let entity = write.entity;
        let new = || Table {
            keys: entity.keys.clone(),
            indexes: vec![HashMap::default(); entity.keys.len()],
            ..Table::default()
        };
        let table = self.tables.entry(entity.name.clone()).or_insert_with(new);
        table.last_id = table.last_id.max(write.highest_id.unwrap_or(0));
        let key = write.key().and_then(|key| table.keys.iter().position(|own| own == key));
        let address = |record: Row<'_>, fields: &[FieldId]| {
            fields.iter().flat_map(|field| record.get(field.index()).bytes()).copied().collect::<Vec<_>>()
        };
        let mut alike = HashMap::<_, Vec<_>>::default();
        for slot in (0..table.slots.len()).take_while(|_| key.is_none() && write.action != Action::Create) {
            table
                .record(slot)
                .into_iter()
                .for_each(|record| alike.entry(address(record, write.address)).or_default().push(slot));
        }
        for edit in write.edits() {
            let slot = match key {
                _ if write.action == Action::Create => {
                    table.slots.push(None);
                    Some(table.slots.len() - 1)
                }
                Some(key) => key_bytes(edit.key().zip(table.keys[key].cases.iter().copied()))
                    .and_then(|bytes| table.indexes[key].get(&bytes).copied()),
                None => alike.get_mut(edit.key().bytes()).and_then(Vec::pop),
            };
            let refuse = |reason: String| StoreError::new(reason).at(edit.index);
            let slot = slot.ok_or_else(|| refuse("the record is not there".into()))?;
            let version = (write.action != Action::Delete)
                .then(|| table.add_version(entity, slot, edit.values.row()))
                .transpose()
                .map_err(refuse)?;
            let old = table.set(slot, version);
            self.undo.iter_mut().for_each(|(_, undo)| undo.push((entity.name.clone(), slot, old)));
            table.record(slot).into_iter().for_each(|record| stored.0.push_row(record));
        }
        Ok(())
    }

    fn commit(&mut self) -> StoreResult {
        self.undo = None;
        self.tables.values_mut().for_each(Table::compact);
        Ok(())
    }

    fn rollback(&mut self) -> StoreResult {
        let Some((entries, undo)) = self.undo.take() else { return Ok(()) };
        self.journal.truncate(entries);
        for (entity, slot, version) in undo.into_iter().rev() {
            self.tables.get_mut(&entity).map(|table| table.set(slot, version));
        }
        Ok(())
    }

    fn create_entity(&mut self, _: &Schema, _: &Entity) -> StoreResult {
        Ok(())
    }

    fn read_journal(&mut self, plan: &str) -> StoreResult<Vec<String>> {
        Ok(self.journal.iter().filter(|entry| entry.0 == plan).map(|entry| entry.2.clone()).collect())
    }

    fn write_journal(&mut self, plan: &str, position: u32, entry: &str) -> StoreResult {
        if self.journal.iter().any(|entry| entry.0 == plan && entry.1 == position) {
            return Err(StoreError::new("the journal has this entry"));
        }
        self.journal.push((plan.into(), position, entry.into()));
        Ok(())
    }
}
