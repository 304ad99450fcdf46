//! The words that every part of rowplan shares: schemas, values, flat batches, problems and the store traits.
//!
//! ```
//! use rowplan_model::{Entity, Field, Schema, Type};
//!
//! let people = Entity::new("people")
//!     .field(Field::new("code", Type::Text).required())
//!     .field(Field::new("hired", Type::Date))
//!     .key(["code"]);
//! let schema = Schema::new([people])?;
//! assert_eq!(schema["people"].fields.len(), 2);
//! # Ok::<(), rowplan_model::Error>(())
//! ```

mod batch;
mod code;
mod decimal;
mod error;
pub mod iso;
mod json;
mod key_set;
mod limits;
pub mod names;
mod packed;
mod problem;
mod progress;
mod record;
mod rows;
mod schema;
mod store;
mod structs;
mod types;
mod value;
mod worker;

pub use batch::{Batch, Padded, Row};
pub use code::{Code, Severity};
pub use decimal::Decimal;
pub use error::{Error, Result, StoreError, StoreResult};
pub use key_set::{Case, KeySet, hash_key, nfc, push_key_part};
pub use limits::Limits;
pub use packed::Packed;
pub use problem::{Origin, Problem, Problems};
pub use progress::{Counters, Progress, Stage};
pub use record::Record;
pub use rows::{Columns, Input, Path, Pointer, Relation, RowState, Rows};
pub use schema::{
    Breach, DefaultValue, Entity, EntityId, Field, FieldId, Generated, History, Key, Link, Reference, Rules, Schema,
    SchemaFile, SoftDelete, Unit, View,
};
pub use store::{
    Action, AsyncReadStore, AsyncWriteStore, Blocking, Comparison, Condition, Edit, Lock, Lookup, Query, ReadStore,
    Sink, Sort, Stored, Write, WriteStore, run_blocking,
};
pub use types::Type;
pub use value::{Pending, Value};
pub use worker::Worker;
