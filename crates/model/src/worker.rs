use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::thread::JoinHandle;

use crate::{Batch, Result};

/// Feeds batches to some state, on a thread of its own or in the caller's, while a store is still producing them.
pub struct Worker<State, Output>(Inner<State, Output>);

enum Inner<State, Output> {
    Here(State, Feed<State, Output>, Vec<Output>),
    Away(SyncSender<Batch>, Receiver<Output>, JoinHandle<Result<State>>),
}

type Feed<State, Output> = fn(&mut State, Batch) -> Output;

impl<State: Send + 'static, Output: Send + 'static> Worker<State, Output> {
    /// Makes the state with `prepare`. With a `queue` length that happens on a new thread, and so many batches may wait.
    pub fn start(
        queue: Option<usize>,
        prepare: impl FnOnce() -> Result<State> + Send + 'static,
        feed: Feed<State, Output>,
    ) -> Result<Self> {
        let Some(queue) = queue else { return Ok(Self(Inner::Here(prepare()?, feed, Vec::new()))) };
        let ((batches, inbox), (outbox, outputs)) = (sync_channel(queue), channel());
        let thread = std::thread::Builder::new().name("rowplan".into()).spawn(move || {
            let mut state = prepare()?;
            let _ = inbox.into_iter().try_for_each(|batch| outbox.send(feed(&mut state, batch)));
            Ok(state)
        })?;
        Ok(Self(Inner::Away(batches, outputs, thread)))
    }

    /// Hands over a batch. False means that the worker has failed, and [`finish`](Self::finish) says why.
    pub fn send(&mut self, batch: Batch) -> bool {
        match &mut self.0 {
            Inner::Here(state, feed, outputs) => outputs.push(feed(state, batch)),
            Inner::Away(batches, ..) => return batches.send(batch).is_ok(),
        }
        true
    }

    /// The outputs that are ready, in order.
    pub fn outputs(&mut self) -> Vec<Output> {
        match &mut self.0 {
            Inner::Here(.., outputs) => std::mem::take(outputs),
            Inner::Away(_, outputs, _) => outputs.try_iter().collect(),
        }
    }

    /// Waits for the last batch, and returns the state with the outputs that remain.
    pub fn finish(self) -> Result<(State, Vec<Output>)> {
        match self.0 {
            Inner::Here(state, _, outputs) => Ok((state, outputs)),
            Inner::Away(batches, outputs, thread) => {
                drop(batches);
                let state = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                Ok((state, outputs.into_iter().collect()))
            }
        }
    }
}
