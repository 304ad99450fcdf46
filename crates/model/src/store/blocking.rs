//! Runs the one async planner on a blocking store.

use std::future::ready;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use crate::{
    AsyncReadStore, AsyncWriteStore, Entity, Lookup, Query, ReadStore, Schema, Sink, StoreResult, Stored, Write,
    WriteStore,
};

/// Gives a blocking store the async traits. Each call is made at once, and its future is already finished.
#[derive(Debug)]
pub struct Blocking<'a, S: ?Sized>(pub &'a mut S);

/// Runs a future that only awaits a [`Blocking`] store, and so never waits.
pub fn run_blocking<T>(future: impl Future<Output = T>) -> T {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => unreachable!("a blocking store's futures are always ready"),
    }
}

impl<S: ReadStore + ?Sized> AsyncReadStore for Blocking<'_, S> {
    fn scan(&mut self, query: &Query<'_>, sink: &mut Sink<'_>) -> impl Future<Output = StoreResult> + Send {
        ready(self.0.scan(query, sink))
    }

    fn lookup(
        &mut self,
        query: &Query<'_>,
        keys: &Lookup<'_>,
        sink: &mut Sink<'_>,
    ) -> impl Future<Output = StoreResult> + Send {
        ready(self.0.lookup(query, keys, sink))
    }

    fn estimate(&mut self, entity: &Entity) -> impl Future<Output = StoreResult<Option<u64>>> + Send {
        ready(self.0.estimate(entity))
    }

    fn keeps_history(&self, entity: &Entity) -> bool {
        self.0.keeps_history(entity)
    }
}

impl<S: WriteStore + ?Sized> AsyncWriteStore for Blocking<'_, S> {
    fn begin(&mut self) -> impl Future<Output = StoreResult> + Send {
        ready(self.0.begin())
    }

    fn write(&mut self, write: &Write<'_>, stored: &mut Stored) -> impl Future<Output = StoreResult> + Send {
        ready(self.0.write(write, stored))
    }

    fn commit(&mut self) -> impl Future<Output = StoreResult> + Send {
        ready(self.0.commit())
    }

    fn rollback(&mut self) -> impl Future<Output = StoreResult> + Send {
        ready(self.0.rollback())
    }

    fn abandon(&mut self) {
        // There is no caller left to tell of a failure.
        let _ = self.0.rollback();
    }

    fn create_entity(&mut self, schema: &Schema, entity: &Entity) -> impl Future<Output = StoreResult> + Send {
        ready(self.0.create_entity(schema, entity))
    }

    fn read_journal(&mut self, plan: &str) -> impl Future<Output = StoreResult<Vec<String>>> + Send {
        ready(self.0.read_journal(plan))
    }

    fn write_journal(&mut self, plan: &str, position: u32, entry: &str) -> impl Future<Output = StoreResult> + Send {
        ready(self.0.write_journal(plan, position, entry))
    }
}
