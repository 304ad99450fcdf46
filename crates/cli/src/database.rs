//! Opens the database that a command works on, and runs the command on it.

use std::path::Path;

use rowplan::store::{AsyncWriteStore, Blocking, StoreError};
use rowplan::{PostgresStore, Result, Schema, SchemaFile, SqliteStore};
use rusqlite::{Connection, OpenFlags};

use crate::args::{Database, Job};
use crate::output::Output;
use crate::{export, import, look, postgres};

pub enum Host {
    Sqlite(Connection),
    Postgres(tokio_postgres::Client),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

impl Host {
    /// With `may_be_new`, a SQLite file that is not there counts as an empty database.
    pub async fn open(location: &str, access: Access, may_be_new: bool) -> Result<Self> {
        if location.contains("://") || location.contains("password=") {
            return Ok(Self::Postgres(postgres::connect(location, access).await?));
        }
        let flags = match (access, Path::new(location).exists()) {
            (_, false) if !may_be_new => {
                return Err(StoreError::new(format!("there is no database file {location}")).into());
            }
            (Access::Read, false) => OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_MEMORY,
            // A writer that was killed leaves a journal, and the database cannot be read until SQLite has rolled that back.
            (Access::Read, true) if Path::new(&format!("{location}-journal")).exists() => {
                OpenFlags::SQLITE_OPEN_READ_WRITE
            }
            (Access::Read, true) => OpenFlags::SQLITE_OPEN_READ_ONLY,
            (Access::Write, _) => OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE,
        };
        Ok(Self::Sqlite(
            Connection::open_with_flags(location, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX).map_err(StoreError::new)?,
        ))
    }

    async fn execute(&self, in_sqlite: &str, in_postgres: &str) -> Result<()> {
        Ok(match self {
            Self::Sqlite(connection) => connection.execute_batch(in_sqlite).map_err(StoreError::new),
            Self::Postgres(client) => client.batch_execute(in_postgres).await.map_err(postgres::failure),
        }?)
    }

    /// With room for the pages that a large plan changes, SQLite writes each of them once.
    pub async fn prepare_to_write(&self) -> Result<()> {
        self.execute("PRAGMA cache_size = -49152", "").await
    }

    /// Begins a transaction around an apply. Ending the process without a commit rolls it back.
    pub async fn begin(&self) -> Result<()> {
        self.execute("BEGIN IMMEDIATE", "BEGIN").await
    }

    pub async fn commit(&self) -> Result<()> {
        self.execute("COMMIT", "COMMIT").await
    }

    pub async fn select(&self, query: &str) -> Result<Vec<u8>> {
        match self {
            Self::Sqlite(connection) => SqliteStore::new(connection).select(query),
            Self::Postgres(client) => PostgresStore::tokio_postgres(client).select(query).await,
        }
    }
}

pub fn run(job: &Job, output: &mut Output) -> Result<()> {
    let (database, access, may_be_new) = match job {
        Job::Preview(input) | Job::Plan { input, .. } => (&input.database, Access::Read, input.planning.create_table),
        Job::Import { input, .. } => (&input.database, Access::Write, input.planning.create_table),
        Job::Apply { database, .. } => (database, Access::Write, true),
        Job::Undo { database, .. } => (database, Access::Write, false),
        Job::Export(exporting) | Job::Template(exporting) => (&exporting.database, Access::Read, false),
        Job::Schema(database) => (database, Access::Read, false),
    };
    crate::files::keep_apart(job, database)?;
    let is_new = !database.db.contains("://") && !Path::new(&database.db).exists();
    let outcome = tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let host = Host::open(&database.db, access, may_be_new).await?;
        match &host {
            Host::Sqlite(connection) => {
                let mut store = SqliteStore::new(connection);
                let schema = refined(store.schema()?, database)?;
                dispatch(job, &host, &schema, &mut Blocking(&mut store), output).await
            }
            Host::Postgres(client) => {
                let mut store = PostgresStore::tokio_postgres(client);
                let schema = refined(store.schema().await?, database)?;
                dispatch(job, &host, &schema, &mut store, output).await
            }
        }
    });
    if is_new && std::fs::metadata(&database.db).is_ok_and(|file| file.len() == 0) {
        let _ = std::fs::remove_file(&database.db);
    }
    outcome
}

fn refined(schema: Schema, database: &Database) -> Result<Schema> {
    let Some(path) = &database.schema else { return Ok(schema) };
    schema.refine(SchemaFile::parse(&look::text_of(path)?)?)
}

async fn dispatch(
    job: &Job,
    host: &Host,
    schema: &Schema,
    store: &mut impl AsyncWriteStore,
    output: &mut Output,
) -> Result<()> {
    let mut session = import::Session { host, schema, store, output, progress: rowplan::Progress::new() };
    match job {
        Job::Preview(input) => look::preview(&session.upload(input).await?, session.output),
        Job::Plan { input, review, out } => session.plan_only(input, review, out.as_deref()).await,
        Job::Import { input, review, writing } => {
            let plan = session.plan(input, review).await?;
            session.apply(plan, writing, writing.yes, None).await
        }
        Job::Apply { plan, chunk, database, review, writing } => {
            session.apply_saved(plan, database, review, writing, *chunk).await
        }
        Job::Undo { done, database, review, writing } => session.undo(done, database, review, writing).await,
        Job::Export(exporting) => export::run(exporting, false, schema, session.store, session.output).await,
        Job::Template(exporting) => export::run(exporting, true, schema, session.store, session.output).await,
        Job::Schema(_) => {
            session.output.is_taken = true;
            Ok(std::io::Write::write_all(
                &mut std::io::stdout(),
                if session.output.is_json { schema.to_json() + "\n" } else { schema.to_yaml() }.as_bytes(),
            )?)
        }
    }
}
