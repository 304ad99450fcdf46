//! Calls a store as rowplan does, and words its failures.

use rowplan_model::{
    Action, AsyncWriteStore, Batch, Entity, FieldId, Lookup, Packed, Query, Schema, Sink, StoreError, Stored, Value,
    Write,
};

pub(super) type Outcome<T = ()> = Result<T, String>;
/// Fields with their values in plain form; `None` is null.
pub(super) type Values<'a> = &'a [(&'a str, Option<&'a str>)];

pub(super) struct Probe<'a, S> {
    pub store: &'a mut S,
    pub schema: &'a Schema,
    pub item: &'a Entity,
    pub line: &'a Entity,
}

pub(super) fn failed(call: &str) -> impl Fn(StoreError) -> String {
    move |error| format!("`{call}` failed: {error}")
}

pub(super) fn expect<T: PartialEq + std::fmt::Debug>(found: T, expected: T, promise: &str) -> Outcome {
    if found == expected { Ok(()) } else { Err(format!("{promise} Expected {expected:?}, but found {found:?}.")) }
}

pub(super) fn ids(entity: &Entity, names: &[&str]) -> Vec<FieldId> {
    names.iter().filter_map(|name| entity.field_id(name)).collect()
}

/// Adds a row of the fields' values. One that is not mentioned is `otherwise`.
pub(super) fn pack(entity: &Entity, fields: &[FieldId], values: Values<'_>, otherwise: Packed<'_>, out: &mut Batch) {
    for field in fields.iter().map(|&field| &entity.fields[field]) {
        match values.iter().find(|(name, _)| *name == field.name) {
            Some((_, text)) => out.push(&text.and_then(|text| field.kind.parse(text)).unwrap_or_default()),
            None => out.push_packed(if field.generated.is_some() { Packed::ABSENT } else { otherwise }),
        }
    }
    out.end_row();
}

/// A record as text, so that a message can show it.
pub(super) fn shown<'v>(values: impl Iterator<Item = Packed<'v>>) -> String {
    let show = |value: Packed<'_>| match value.value() {
        Value::Null => "null".to_owned(),
        Value::Json(text) => Value::normal_json(&text),
        other => other.to_string(),
    };
    values.map(show).collect::<Vec<_>>().join(" ")
}

impl<S: AsyncWriteStore> Probe<'_, S> {
    pub async fn records(&mut self, query: &Query<'_>, keys: Option<&Lookup<'_>>) -> Outcome<Batch> {
        let mut all = Batch::new();
        let mut receive = |records: Batch| {
            records.rows().for_each(|record| all.push_row(record));
            Ok(())
        };
        let mut sink = Sink::new(&mut receive);
        match keys {
            Some(keys) => self.store.lookup(query, keys, &mut sink).await.map_err(failed("lookup"))?,
            None => self.store.scan(query, &mut sink).await.map_err(failed("scan"))?,
        }
        sink.finish().map_err(|error| error.to_string())?;
        Ok(all)
    }

    /// The records as text, sorted unless the query has an order.
    pub async fn texts(&mut self, query: &Query<'_>, keys: Option<&Lookup<'_>>) -> Outcome<Vec<String>> {
        let mut texts: Vec<_> = self.records(query, keys).await?.rows().map(shown).collect();
        if query.order.is_empty() {
            texts.sort();
        }
        Ok(texts)
    }

    pub async fn all(&mut self, entity: &Entity, fields: &[&str]) -> Outcome<String> {
        Ok(self.texts(&Query::new(entity, ids(entity, fields)), None).await?.join(", "))
    }

    pub async fn begin(&mut self) -> Outcome {
        self.store.begin().await.map_err(failed("begin"))
    }

    /// Makes edits, each of which is its address and its values. Returns the records as stored.
    pub async fn try_write(
        &mut self,
        entity: &Entity,
        action: Action,
        edits: &[(Values<'_>, Values<'_>)],
        highest_id: Option<i64>,
    ) -> Result<Batch, StoreError> {
        let address = ids(entity, &edits[0].0.iter().map(|(name, _)| *name).collect::<Vec<_>>());
        let (mut keys, mut values, mut stored, all) =
            (Batch::new(), Batch::new(), Stored::default(), entity.field_ids().collect::<Vec<_>>());
        for (key, set) in edits {
            pack(entity, &address, key, Packed::NULL, &mut keys);
            pack(entity, &all, set, if action == Action::Create { Packed::NULL } else { Packed::ABSENT }, &mut values);
        }
        self.store
            .write(&Write { entity, action, address: &address, keys: &keys, values: &values, highest_id }, &mut stored)
            .await?;
        Ok(stored.0)
    }

    pub async fn write(
        &mut self,
        entity: &Entity,
        action: Action,
        edits: &[(Values<'_>, Values<'_>)],
    ) -> Outcome<Batch> {
        let stored = self.try_write(entity, action, edits, Some(4)).await.map_err(failed("write"))?;
        if action != Action::Delete {
            expect(stored.len(), edits.len(), "`write` must give `stored` one record for each create or update.")?;
        }
        Ok(stored)
    }
}
