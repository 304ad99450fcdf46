//! A host's own store: a list of records for each entity. It passes the conformance suite.

use std::collections::HashMap;

use rowplan::store::{Action, Query, ReadStore, Sink, StoreError, StoreResult, Stored, Write, WriteStore, conformance};
use rowplan::{Import, Schema, Value};

/// Each record has a value for each of its entity's fields, in order.
type Tables = HashMap<String, Vec<Vec<Value<'static>>>>;

#[derive(Default)]
struct Lists {
    tables: Tables,
    backup: Option<Tables>,
    last_id: i64,
}

impl ReadStore for Lists {
    fn scan(&mut self, query: &Query<'_>, sink: &mut Sink<'_>) -> StoreResult {
        query.answer(self.tables.get(&query.entity.name).into_iter().flatten(), sink)
    }
}

impl WriteStore for Lists {
    fn begin(&mut self) -> StoreResult {
        self.backup = Some(self.tables.clone());
        Ok(())
    }

    fn write(&mut self, write: &Write<'_>, stored: &mut Stored) -> StoreResult {
        let records = self.tables.entry(write.entity.name.clone()).or_default();
        self.last_id = self.last_id.max(write.highest_id.unwrap_or(0));
        for edit in write.edits() {
            let position = if write.action == Action::Create {
                self.last_id += 1;
                let start = |field: &rowplan::Field| field.generated.map(|_| self.last_id).into();
                records.push(write.entity.fields.iter().map(start).collect());
                records.len() - 1
            } else {
                let found = records.iter().position(|record| edit.finds(record));
                found.ok_or_else(|| StoreError::new("the record is gone").at(edit.index))?
            };
            if write.action == Action::Delete {
                records.remove(position);
            } else {
                edit.set(&mut records[position]);
                stored.record(&records[position]);
            }
        }
        Ok(())
    }

    fn commit(&mut self) -> StoreResult {
        self.backup = None;
        Ok(())
    }

    fn rollback(&mut self) -> StoreResult {
        self.tables = self.backup.take().unwrap_or_else(|| std::mem::take(&mut self.tables));
        Ok(())
    }
}

fn main() -> rowplan::Result<()> {
    println!("{}\n", conformance::check(&mut Lists::default()));

    let schema = Schema::parse(
        "{version: 1, entities: {room: {fields: {number: {type: text}, beds: {type: integer}}, keys: [[number]]}}}",
    )?;
    let (import, mut store) = (Import::new(&schema), Lists::default());
    import.bytes("rooms.csv", "number,beds\n101,2\n102,1\n")?.plan(&mut store)?.apply(&mut store)?;
    println!("{}", import.bytes("rooms.csv", "number,beds\n102,3\n103,2\n")?.plan(&mut store)?);
    Ok(())
}
