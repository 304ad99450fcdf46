//! The SQLite store.

mod catalogue;
mod read;
mod values;
mod write;

use std::sync::Arc;

use catalogue::Table;
use foldhash::HashMap;
use rowplan_model::{
    Entity, Lookup, Query, ReadStore, Result, Schema, Sink, StoreError, StoreResult, Stored, Value, Write, WriteStore,
};
use rusqlite::Connection;

use crate::sql::{self, CREATE_JOURNAL, Locator};

const JOURNAL: &str = "rowplan_journal";

/// A store on a host's SQLite connection or transaction.
///
/// Inside a transaction a plan is applied under a savepoint; outside one, in a transaction of its own.
/// A column's declared type decides how it is read. Booleans are 0 and 1, dates and times ISO 8601 text, lists JSON.
pub struct SqliteStore<'c> {
    connection: &'c Connection,
    tables: HashMap<String, Arc<Table>>,
    open: Option<Open>,
    locator: Option<Locator<i64>>,
}

#[derive(Clone, Copy)]
enum Open {
    Transaction,
    Savepoint,
}

impl<'c> SqliteStore<'c> {
    /// A store on this connection. A `&Transaction` will do too.
    pub fn new(connection: &'c Connection) -> Self {
        Self { connection, tables: HashMap::default(), open: None, locator: None }
    }

    /// Reads the schema from the database: every table but the journal.
    ///
    /// # Errors
    /// If the database cannot be read.
    pub fn schema(&self) -> Result<Schema> {
        let (entities, foreign_keys) = catalogue::read(self.connection)?;
        sql::relate(entities, foreign_keys)
    }

    /// The result of a query that only reads, as a JSON array of records that can be imported like a file.
    ///
    /// # Errors
    /// If the query fails or would write.
    pub fn select(&self, query: &str) -> Result<Vec<u8>> {
        let run = || -> StoreResult<Vec<u8>> {
            let mut statement = self.connection.prepare(query)?;
            if !statement.readonly() || statement.column_count() == 0 {
                return Err(StoreError::new("the query must be one SELECT"));
            }
            let names: Vec<_> = statement.column_names().map(serde_json::to_string).collect::<Result<_, _>>()?;
            let (mut rows, mut out) = (statement.raw_query(), b"[".to_vec());
            while let Some(row) = rows.next()? {
                out.extend_from_slice(if out.len() > 1 { b",\n{" } else { b"{" });
                for (index, name) in names.iter().enumerate() {
                    out.extend([if index > 0 { "," } else { "" }, name, ":"].map(str::as_bytes).concat());
                    let value: Value<'_> = values::as_stored(row.get_ref(index)?);
                    serde_json::to_writer(&mut out, &value)?;
                }
                out.push(b'}');
            }
            out.push(b']');
            Ok(out)
        };
        Ok(run()?)
    }

    fn table(&mut self, entity: &Entity) -> StoreResult<Arc<Table>> {
        if !self.tables.contains_key(&entity.name) {
            self.tables.insert(
                entity.name.clone(),
                Arc::new(Table::read(self.connection, entity.namespace.as_deref(), &entity.table)?),
            );
        }
        Ok(self.tables[&entity.name].clone())
    }

    fn has_journal(&self) -> StoreResult<bool> {
        Ok(self.connection.table_exists(None, JOURNAL)?)
    }
}

impl ReadStore for SqliteStore<'_> {
    fn scan(&mut self, query: &Query<'_>, sink: &mut Sink<'_>) -> StoreResult {
        // Changing a function has SQLite prepare the host's statements again, and fails while one of them is running.
        let is_whole = query.filter.is_empty()
            && query.order.is_empty()
            && query.limit.is_none()
            && query.offset == 0
            && query.as_of.is_none();
        let is_worthwhile = is_whole
            && query.fields.len() <= 127
            && !self.connection.is_busy()
            && self.estimate(query.entity)? > Some(10_000);
        if is_worthwhile { read::sweep(self.connection, query, sink) } else { read::scan(self.connection, query, sink) }
    }

    fn lookup(&mut self, query: &Query<'_>, keys: &Lookup<'_>, sink: &mut Sink<'_>) -> StoreResult {
        let table = self.table(query.entity)?;
        read::lookup(self.connection, &table, query, keys, sink)
    }

    fn estimate(&mut self, entity: &Entity) -> StoreResult<Option<u64>> {
        let table = self.table(entity)?;
        read::estimate(self.connection, &table, entity).map(Some)
    }

    fn keeps_history(&self, entity: &Entity) -> bool {
        entity.history.is_some()
    }
}

impl WriteStore for SqliteStore<'_> {
    fn begin(&mut self) -> StoreResult {
        // Taking the write lock at once keeps anyone from changing a record between its check and its write.
        let (open, sql) = if self.connection.is_autocommit() {
            (Open::Transaction, "BEGIN IMMEDIATE")
        } else {
            (Open::Savepoint, "SAVEPOINT rowplan")
        };
        self.connection.execute_batch(sql)?;
        (self.open, self.locator) = (Some(open), None);
        self.tables.clear();
        Ok(())
    }

    fn write(&mut self, write: &Write<'_>, stored: &mut Stored) -> StoreResult {
        let table = self.table(write.entity)?;
        write::write(self.connection, &table, write, &mut self.locator, stored)
    }

    fn commit(&mut self) -> StoreResult {
        self.connection.execute_batch(if let Some(Open::Savepoint) = self.open {
            "RELEASE rowplan"
        } else {
            "COMMIT"
        })?;
        (self.open, self.locator) = (None, None);
        Ok(())
    }

    fn rollback(&mut self) -> StoreResult {
        // Some errors, such as a full disk, have rolled the whole transaction back already.
        match self.open.filter(|_| !self.connection.is_autocommit()) {
            Some(Open::Transaction) => self.connection.execute_batch("ROLLBACK")?,
            Some(Open::Savepoint) => self.connection.execute_batch("ROLLBACK TO rowplan; RELEASE rowplan")?,
            None => {}
        }
        (self.open, self.locator) = (None, None);
        self.tables.clear();
        Ok(())
    }

    fn create_entity(&mut self, schema: &Schema, entity: &Entity) -> StoreResult {
        let column_type = |field: &rowplan_model::Field| {
            let is_folded = entity
                .keys
                .iter()
                .flat_map(|key| key.parts())
                .any(|(id, case)| entity.fields[id].name == field.name && case != rowplan_model::Case::Exact);
            catalogue::declared_type(field, entity) + if is_folded { " COLLATE NOCASE" } else { "" }
        };
        Ok(self.connection.execute(&sql::create_table(schema, entity, column_type), []).map(drop)?)
    }

    fn read_journal(&mut self, plan: &str) -> StoreResult<Vec<String>> {
        if !self.has_journal()? {
            return Ok(Vec::new());
        }
        let mut statement =
            self.connection.prepare("SELECT entry FROM rowplan_journal WHERE plan = ? ORDER BY position")?;
        Ok(statement.query_map([plan], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    fn write_journal(&mut self, plan: &str, position: u32, entry: &str) -> StoreResult {
        if !self.has_journal()? {
            self.connection.execute_batch(CREATE_JOURNAL)?;
        }
        Ok(self
            .connection
            .execute("INSERT INTO rowplan_journal (plan, position, entry) VALUES (?, ?, ?)", (plan, position, entry))
            .map(drop)?)
    }
}
