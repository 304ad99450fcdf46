//! What rowplan asks of a host's store. Reading and writing are apart, so the types show that planning cannot write.

mod blocking;
mod query;
mod write;

use std::future::ready;

pub use blocking::{Blocking, run_blocking};
pub use query::{Comparison, Condition, Lock, Lookup, Query, Sink, Sort};
pub use write::{Action, Edit, Stored, Write};

use crate::{Entity, Schema, StoreError, StoreResult};

/// A store that can be planned against and exported from. Only [`scan`](Self::scan) must be written.
pub trait ReadStore {
    /// Gives the sink every record that the query asks for. [`Query::answer`] does this for records in memory.
    fn scan(&mut self, query: &Query<'_>, sink: &mut Sink<'_>) -> StoreResult;

    /// Gives the sink the query's records that have one of the keys. It may give others too, but none twice.
    fn lookup(&mut self, query: &Query<'_>, _keys: &Lookup<'_>, sink: &mut Sink<'_>) -> StoreResult {
        self.scan(query, sink)
    }

    /// Roughly how many records the entity has, found without reading them all. `None` means always scan.
    fn estimate(&mut self, _entity: &Entity) -> StoreResult<Option<u64>> {
        Ok(None)
    }

    /// Whether the store answers [`Query::as_of`] for this entity.
    fn keeps_history(&self, _entity: &Entity) -> bool {
        false
    }
}

/// A store that plans can be applied to.
pub trait WriteStore: ReadStore {
    /// Begins a write that will be kept or undone as a whole.
    fn begin(&mut self) -> StoreResult;

    /// Makes the edits, and gives `stored` one record for each create or update. If the store refuses an edit, the
    /// error should say which, with [`StoreError::at`].
    fn write(&mut self, write: &Write<'_>, stored: &mut Stored) -> StoreResult;

    /// Keeps all that was written since [`begin`](Self::begin).
    fn commit(&mut self) -> StoreResult;

    /// Undoes all that was written since [`begin`](Self::begin), if that has not been committed.
    fn rollback(&mut self) -> StoreResult;

    /// Makes a place for the records of a new entity of the schema, as part of the write.
    fn create_entity(&mut self, _schema: &Schema, _entity: &Entity) -> StoreResult {
        Err(cannot("create entities"))
    }

    /// The entries of a plan in the journal, in order. Only keyless changes and chunks need a journal.
    fn read_journal(&mut self, _plan: &str) -> StoreResult<Vec<String>> {
        Err(cannot(JOURNAL))
    }

    /// Adds an entry to the journal as part of the write. It must fail if the plan has one at that position.
    fn write_journal(&mut self, _plan: &str, _position: u32, _entry: &str) -> StoreResult {
        Err(cannot(JOURNAL))
    }
}

/// [`ReadStore`] for async code. Write the methods as `async fn`.
pub trait AsyncReadStore {
    /// See [`ReadStore::scan`].
    fn scan(&mut self, query: &Query<'_>, sink: &mut Sink<'_>) -> impl Future<Output = StoreResult> + Send;

    /// See [`ReadStore::lookup`].
    fn lookup(
        &mut self,
        query: &Query<'_>,
        _keys: &Lookup<'_>,
        sink: &mut Sink<'_>,
    ) -> impl Future<Output = StoreResult> + Send {
        self.scan(query, sink)
    }

    /// See [`ReadStore::estimate`].
    fn estimate(&mut self, _entity: &Entity) -> impl Future<Output = StoreResult<Option<u64>>> + Send {
        ready(Ok(None))
    }

    /// See [`ReadStore::keeps_history`].
    fn keeps_history(&self, _entity: &Entity) -> bool {
        false
    }
}

/// [`WriteStore`] for async code.
pub trait AsyncWriteStore: AsyncReadStore {
    /// See [`WriteStore::begin`].
    fn begin(&mut self) -> impl Future<Output = StoreResult> + Send;

    /// See [`WriteStore::write`].
    fn write(&mut self, write: &Write<'_>, stored: &mut Stored) -> impl Future<Output = StoreResult> + Send;

    /// See [`WriteStore::commit`].
    fn commit(&mut self) -> impl Future<Output = StoreResult> + Send;

    /// See [`WriteStore::rollback`].
    fn rollback(&mut self) -> impl Future<Output = StoreResult> + Send;

    /// Rolls back without waiting, because the apply's future was dropped or has panicked. The rollback must take
    /// effect before whatever the connection does next.
    fn abandon(&mut self);

    /// See [`WriteStore::create_entity`].
    fn create_entity(&mut self, _schema: &Schema, _entity: &Entity) -> impl Future<Output = StoreResult> + Send {
        ready(Err(cannot("create entities")))
    }

    /// See [`WriteStore::read_journal`].
    fn read_journal(&mut self, _plan: &str) -> impl Future<Output = StoreResult<Vec<String>>> + Send {
        ready(Err(cannot(JOURNAL)))
    }

    /// See [`WriteStore::write_journal`].
    fn write_journal(&mut self, _plan: &str, _position: u32, _entry: &str) -> impl Future<Output = StoreResult> + Send {
        ready(Err(cannot(JOURNAL)))
    }
}

const JOURNAL: &str = "keep a journal, which chunks and records without a key need";

fn cannot(what: &str) -> StoreError {
    StoreError::new(format!("this store cannot {what}"))
}
