//! The PostgreSQL store. Its SQL is written once, over an [`Executor`] that each driver implements.

mod catalogue;
mod decode;
mod encode;
mod read;
#[cfg(feature = "sqlx")]
mod sqlx_driver;
#[cfg(feature = "tokio-postgres")]
mod tokio_driver;
mod write;

use std::fmt;
use std::sync::Arc;

use catalogue::Table;
use foldhash::HashMap;
use rowplan_model::{
    AsyncReadStore, AsyncWriteStore, Entity, Lookup, Query, Result, Schema, Sink, StoreResult, Stored, Write,
};
#[cfg(feature = "sqlx")]
pub use sqlx_driver::Sqlx;
#[cfg(feature = "tokio-postgres")]
pub use tokio_driver::TokioPostgres;

use crate::sql::{self, CREATE_JOURNAL, Locator};

/// Receives one row of a result: each column in PostgreSQL's binary format, or `None` for null.
pub type RowReceiver<'a> = dyn FnMut(&[Option<&[u8]>]) -> StoreResult + Send + 'a;

/// Receives the next bytes of a `COPY`.
pub type BytesReceiver<'a> = dyn FnMut(&[u8]) -> StoreResult + Send + 'a;

/// What a driver must do for [`PostgresStore`]. It reports an error of the server's as a [`ServerError`].
pub trait Executor: Send {
    /// Runs one statement whose parameters are all `text`, and hands over each row.
    fn query(
        &mut self,
        sql: &str,
        parameters: &[String],
        receive: &mut RowReceiver<'_>,
    ) -> impl Future<Output = StoreResult> + Send;

    /// Runs a `COPY … TO STDOUT`, and hands over its bytes in pieces of any size.
    fn copy_out(&mut self, sql: &str, receive: &mut BytesReceiver<'_>) -> impl Future<Output = StoreResult> + Send;

    /// Runs a `COPY … FROM STDIN` on these pieces, each of which is best sent as soon as it is made.
    fn copy_in(
        &mut self,
        sql: &str,
        pieces: &mut (dyn Iterator<Item = Vec<u8>> + Send),
    ) -> impl Future<Output = StoreResult> + Send;

    /// Begins a transaction, or a savepoint if the host is in one.
    fn begin(&mut self) -> impl Future<Output = StoreResult> + Send;

    /// Ends what [`begin`](Self::begin) began, and keeps or undoes it. If nothing has begun, it does nothing.
    fn end(&mut self, keep: bool) -> impl Future<Output = StoreResult> + Send;

    /// Queues the rollback of what has begun, if anything, to run before the connection's next statement.
    fn abandon(&mut self);
}

/// An error that the server reported. Its detail is left out, because that can quote other records.
#[derive(Clone, Debug)]
pub struct ServerError {
    /// The SQLSTATE.
    pub code: String,
    /// The primary message.
    pub message: String,
}

impl fmt::Display for ServerError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for ServerError {}

/// A store on a host's PostgreSQL connection or transaction. It needs PostgreSQL 12 or later.
///
/// Inside a transaction a plan is applied under a savepoint; outside one, in a transaction of its own.
pub struct PostgresStore<E> {
    executor: E,
    tables: HashMap<String, Arc<Table>>,
    locator: Option<Locator<[String; 2]>>,
}

impl<E: Executor> PostgresStore<E> {
    /// A store on any driver.
    pub fn new(executor: E) -> Self {
        Self { executor, tables: HashMap::default(), locator: None }
    }

    /// Reads the schema from the catalogue: every table that the user has a privilege on, but the journal. One that the
    /// search path does not reach is named `schema.table`.
    ///
    /// # Errors
    /// If the database cannot be read.
    pub async fn schema(&mut self) -> Result<Schema> {
        let (entities, foreign_keys) = catalogue::entities(self.read_tables(None).await?);
        sql::relate(entities, foreign_keys)
    }

    /// The result of a query, run read-only, as a JSON array of records that can be imported like a file.
    ///
    /// # Errors
    /// If the query fails or would write.
    pub async fn select(&mut self, query: &str) -> Result<Vec<u8>> {
        let (mut out, sql) = (
            b"[".to_vec(),
            format!("SELECT row_to_json(q)::text FROM ({}\n) AS q", query.trim().trim_end_matches(';')),
        );
        let mut receive = |row: &[Option<&[u8]>]| {
            out.extend([if out.len() > 1 { &b",\n"[..] } else { b"" }, row[0].unwrap_or_default()].concat());
            Ok(())
        };
        self.executor.begin().await?;
        let mut outcome = self.run("SET TRANSACTION READ ONLY", &[]).await;
        if outcome.is_ok() {
            outcome = self.executor.query(&sql, &[], &mut receive).await;
        }
        outcome.and(self.executor.end(false).await)?;
        out.push(b']');
        Ok(out)
    }

    async fn run(&mut self, sql: &str, parameters: &[String]) -> StoreResult {
        self.executor.query(sql, parameters, &mut |_| Ok(())).await
    }

    /// The first column of each row, which must be text.
    async fn texts(&mut self, sql: &str, parameters: &[String]) -> StoreResult<Vec<String>> {
        let mut texts = Vec::new();
        let mut receive = |row: &[Option<&[u8]>]| {
            texts.extend(row[0].map(|text| String::from_utf8_lossy(text).into_owned()));
            Ok(())
        };
        self.executor.query(sql, parameters, &mut receive).await?;
        Ok(texts)
    }

    async fn has_journal(&mut self) -> StoreResult<bool> {
        Ok(!self.texts("SELECT to_regclass('rowplan_journal')::text", &[]).await?.is_empty())
    }
}

impl<E: Executor> AsyncReadStore for PostgresStore<E> {
    async fn scan(&mut self, query: &Query<'_>, sink: &mut Sink<'_>) -> StoreResult {
        self.read(query, None, sink).await
    }

    async fn lookup(&mut self, query: &Query<'_>, keys: &Lookup<'_>, sink: &mut Sink<'_>) -> StoreResult {
        self.read(query, Some(keys), sink).await
    }

    async fn estimate(&mut self, entity: &Entity) -> StoreResult<Option<u64>> {
        // A table that has never been analysed is judged by its size.
        const SQL: &str = "SELECT coalesce(sum(CASE WHEN relpages > 0 AND reltuples > 0 THEN reltuples / relpages ELSE 60 END
            * pg_relation_size(oid) / current_setting('block_size')::int), 0)::int8::text
            FROM pg_class WHERE oid = $1::text::regclass OR oid IN (SELECT relid FROM pg_partition_tree($1::text::regclass))";
        Ok(self
            .texts(SQL, &[sql::table_name(entity, &entity.table)])
            .await?
            .first()
            .and_then(|count| count.parse().ok()))
    }

    fn keeps_history(&self, entity: &Entity) -> bool {
        entity.history.is_some()
    }
}

impl<E: Executor> AsyncWriteStore for PostgresStore<E> {
    async fn begin(&mut self) -> StoreResult {
        self.locator = None;
        self.executor.begin().await
    }

    async fn write(&mut self, write: &Write<'_>, stored: &mut Stored) -> StoreResult {
        self.write_or_blame(write, stored).await
    }

    async fn commit(&mut self) -> StoreResult {
        self.executor.end(true).await
    }

    async fn rollback(&mut self) -> StoreResult {
        self.tables.clear();
        self.executor.end(false).await
    }

    fn abandon(&mut self) {
        self.tables.clear();
        self.executor.abandon();
    }

    async fn create_entity(&mut self, schema: &Schema, entity: &Entity) -> StoreResult {
        // PostgreSQL would cut a longer name short in silence.
        if let Some(name) =
            entity.fields.iter().map(|field| &field.column).chain([&entity.table]).find(|name| name.len() > 63)
        {
            return Err(rowplan_model::StoreError::new(format!(
                "the name \"{name}\" is longer than PostgreSQL's 63 bytes"
            )));
        }
        self.run(&sql::create_table(schema, entity, catalogue::column_type), &[]).await
    }

    async fn read_journal(&mut self, plan: &str) -> StoreResult<Vec<String>> {
        if !self.has_journal().await? {
            return Ok(Vec::new());
        }
        self.texts("SELECT entry FROM rowplan_journal WHERE plan = $1::text ORDER BY position", &[plan.into()]).await
    }

    async fn write_journal(&mut self, plan: &str, position: u32, entry: &str) -> StoreResult {
        if !self.has_journal().await? {
            // Two first applies at once must not both make the table.
            self.run("SELECT pg_advisory_xact_lock(hashtext('rowplan_journal'))::text", &[]).await?;
            self.run(&CREATE_JOURNAL.replace("TABLE", "TABLE IF NOT EXISTS"), &[]).await?;
        }
        let sql = "INSERT INTO rowplan_journal (plan, position, entry) VALUES ($1::text, $2::text::int, $3::text)";
        self.run(sql, &[plan.into(), position.to_string(), entry.into()]).await
    }
}
