//! Bulk import and export that operators can trust.
//!
//! A CSV, XLSX or JSON file becomes a [`Plan`]: the exact creates, updates and deletes that it asks of your store.
//! Planning writes nothing. Applying writes that plan or refuses, and its [`Receipt`] can undo it.
//!
//! ```
//! use rowplan::{Entity, Field, Import, MemoryStore, Schema, Type};
//!
//! let people = Entity::new("people")
//!     .field(Field::new("code", Type::Text).required())
//!     .field(Field::new("hired", Type::Date))
//!     .key(["code"]);
//! let (schema, mut store) = (Schema::new([people])?, MemoryStore::new());
//!
//! let plan = Import::new(&schema).bytes("upload.csv", "Code;Hired\nA1;25.04.2021\n")?.plan(&mut store)?;
//! assert_eq!(plan.counts().create, 1);
//! let receipt = plan.apply(&mut store)?;
//! receipt.undo(&mut store)?.apply(&mut store)?;
//! # Ok::<(), rowplan::Error>(())
//! ```
//!
//! Start with the [`tutorial`], then [`Import`] and [`Export`].

mod atomic;
mod export;
mod failed;
mod import;
#[cfg(feature = "query")]
mod mapped;
mod model;
mod preview;
mod sources;
mod upload;

pub use atomic::AtomicFile;
pub use export::{Export, Exported, Headers};
pub use failed::FailedRows;
pub use import::Import;
pub use model::{FieldType, Model};
pub use preview::{FilePreview, Preview, RowPreview, TablePreview};
#[cfg(feature = "derive")]
pub use rowplan_derive::Entity;
pub use rowplan_formats::{Detection, Dialect, Escape, Format, LineEnd};
pub use rowplan_mapping::{Blank, BoundColumn, DateOrder, DecimalMark};
pub use rowplan_model::{
    Action, Case, Code, Comparison, Counters, Decimal, DefaultValue, Entity, Error, Field, Generated, History, Key,
    Limits, Link, Origin, Problem, Problems, Progress, Record, Reference, Result, Rules, Schema, SchemaFile, Severity,
    Stage, Type, Unit, Value, View, names::printable,
};
pub use rowplan_planner::{
    Change, ChangeId, Counts, FieldChange, Matching, Mode, Plan, Policy, Reason, Receipt, Rendering, Status,
    render_problems,
};
#[cfg(feature = "query")]
pub use rowplan_query::{FileSlot, Mapping, QueryLimits};
pub use rowplan_stores::MemoryStore;
#[cfg(feature = "postgres")]
pub use rowplan_stores::PostgresStore;
#[cfg(feature = "sqlite")]
pub use rowplan_stores::SqliteStore;
pub use sources::RawFile;
pub use upload::Upload;

/// All that a host needs to write a store of its own.
pub mod store {
    pub use rowplan_model::{
        Action, AsyncReadStore, AsyncWriteStore, Batch, Blocking, Case, Comparison, Condition, Edit, EntityId, FieldId,
        Lock, Lookup, Packed, Query, ReadStore, Row, Sink, Sort, StoreError, StoreResult, Stored, Write, WriteStore,
    };
    pub use rowplan_stores::conformance;
    #[cfg(feature = "postgres")]
    pub use rowplan_stores::postgres;
}

#[doc = include_str!("../docs/tutorial.md")]
pub mod tutorial {}

/// Runs the manual's examples as doc tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/exporting.md")]
#[doc = include_str!("../docs/importing.md")]
#[doc = include_str!("../docs/schemas.md")]
#[doc = include_str!("../docs/stores.md")]
mod manual {}
