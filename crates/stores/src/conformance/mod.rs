//! Tells whether a store keeps the promises that planning, applying and exporting rest on.
//!
//! Give [`check`] an empty store for the entities of [`schema`]. If the store cannot scan them, it is asked to create
//! them. The suite commits its own writes, so use a store that can be thrown away.

mod cases;
mod probe;

use std::fmt;

use probe::Probe;
use rowplan_model::{AsyncWriteStore, Blocking, Entity, Field, Key, Schema, Type, WriteStore, run_blocking};

/// The entities that the suite uses: `conformance_item`, with a field of each type, and the keyless `conformance_line`.
pub fn schema() -> Schema {
    let kinds = [
        ("note", Type::Text),
        ("count", Type::Integer),
        ("ratio", Type::Float),
        ("flag", Type::Boolean),
        ("day", Type::Date),
        ("clock", Type::Time),
        ("local", Type::DateTime),
        ("instant", Type::Timestamp),
        ("token", Type::Uuid),
        ("document", Type::Json),
        ("data", Type::Bytes),
        ("tags", Type::list(Type::Text)),
    ];
    let item = Entity::new("conformance_item")
        .field(Field::new("id", Type::Integer).generated())
        .field(Field::new("shelf", Type::Text))
        .field(Field::new("code", Type::Text).required())
        .field(Field::decimal("price", 12, 2))
        .key(["id"])
        .key(Key::new(["shelf", "code"]));
    let item = kinds.into_iter().fold(item, |item, (name, kind)| item.field(Field::new(name, kind)));
    let line =
        Entity::new("conformance_line").field(Field::new("text", Type::Text)).field(Field::new("size", Type::Integer));
    Schema::new([item, line]).unwrap_or_default()
}

/// What the suite found. It displays as a list of what to fix.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Each broken promise, with what was seen.
    pub failures: Vec<String>,
    /// What the store chooses not to do, and what it is then not good for.
    pub omissions: Vec<String>,
}

impl Report {
    /// Whether no promise is broken.
    pub fn passed(&self) -> bool {
        self.failures.is_empty()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.passed() { "The store conforms." } else { "The store does not conform." })?;
        self.failures.iter().try_for_each(|failure| write!(out, "\n- {failure}"))?;
        self.omissions.iter().try_for_each(|omission| write!(out, "\n(Left out: {omission})"))
    }
}

/// Runs the suite on a blocking store.
pub fn check(store: &mut (impl WriteStore + ?Sized)) -> Report {
    run_blocking(check_async(&mut Blocking(store)))
}

/// Runs the suite on an async store.
pub async fn check_async(store: &mut impl AsyncWriteStore) -> Report {
    let (schema, mut report) = (schema(), Report::default());
    let mut probe = Probe { store, schema: &schema, item: &schema.entities()[0], line: &schema.entities()[1] };
    if let Err(failure) = probe.fill().await {
        report.failures.push(failure);
        return report;
    }
    macro_rules! run {
        ($($case:ident),+) => {$(
            report.failures.extend(probe.$case().await.err());
            // A case that has failed may have left its write open.
            let _ = probe.store.rollback().await;
        )+};
    }
    run!(values, fields, filters, lookups, order, rollback, stops, updates, deletes, ids, refusal, keyless);
    match probe.store.read_journal("conformance").await {
        Ok(_) => {
            run!(journal);
        }
        Err(error) => report.omissions.push(error.to_string()),
    }
    report
}
