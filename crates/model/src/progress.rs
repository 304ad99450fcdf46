use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;

use crate::{Error, Result};

/// What is being done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stage {
    /// Nothing has started.
    #[default]
    Waiting,
    /// Cells are being read as values.
    Reading,
    /// Rows are being compared with records.
    Planning,
    /// Changes are being written.
    Applying,
    /// Records are being written to a file.
    Exporting,
}

/// How far a stage has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counters {
    /// The stage that the counts belong to.
    pub stage: Stage,
    /// The rows, records or changes dealt with so far.
    pub processed: u64,
    /// How many there are in all. While reading it is an estimate, and it is 0 where it is unknown.
    pub total: u64,
    /// The changes written so far.
    pub imported: u64,
    /// The errors found so far.
    pub errors: u64,
}

/// A handle that watches work from another thread or task, and can cancel it. Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<(Mutex<Counters>, AtomicBool)>);

impl Progress {
    /// A handle to give to an import or an export.
    pub fn new() -> Self {
        Self::default()
    }

    /// The counts at this moment.
    pub fn counters(&self) -> Counters {
        *self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Asks the work to stop with [`Error::Cancelled`]. An apply that is cancelled writes nothing.
    pub fn cancel(&self) {
        self.0.1.store(true, Ordering::Relaxed);
    }

    /// Starts a stage.
    #[doc(hidden)]
    pub fn start(&self, stage: Stage, total: usize) -> Result<()> {
        self.update(|counters| *counters = Counters { stage, total: total as u64, ..Counters::default() })
    }

    /// Changes the counts, and fails if the work has been cancelled.
    #[doc(hidden)]
    pub fn update(&self, change: impl FnOnce(&mut Counters)) -> Result<()> {
        change(&mut self.0.0.lock().unwrap_or_else(PoisonError::into_inner));
        if self.0.1.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}
