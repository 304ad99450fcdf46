//! The stores that come with rowplan, and the suite that tells whether a host's own is right.
//!
//! ```
//! use rowplan_stores::{MemoryStore, conformance};
//!
//! let report = conformance::check(&mut MemoryStore::new());
//! assert!(report.passed(), "{report}");
//! ```

pub mod conformance;
mod memory;
#[cfg(feature = "postgres")]
pub mod postgres;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod sql;
#[cfg(feature = "sqlite")]
mod sqlite;

pub use memory::MemoryStore;
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteStore;
