//! Reads a store by lookup or by scan, whichever costs less.

use std::collections::HashMap;

use rowplan_model::{
    AsyncReadStore, Batch, Case, Condition, EntityId, FieldId, Lock, Lookup, Progress, Query, Result, Schema, Sink,
};

use crate::Matching;

/// Looking up one key costs about as much as scanning this many records.
const LOOKUP_COST: u64 = 7;

pub(crate) type Receiver<'a> = dyn FnMut(Batch) -> Result<()> + Send + 'a;

/// What is asked of the store.
#[derive(Clone)]
pub(crate) struct Request {
    pub entity: EntityId,
    pub fields: Vec<FieldId>,
    pub filter: Vec<Condition>,
    pub lock: Option<Lock>,
    pub limit: Option<u64>,
}

impl Request {
    pub fn new(entity: EntityId, fields: impl IntoIterator<Item = FieldId>, filter: &[Condition]) -> Self {
        Self { entity, fields: fields.into_iter().collect(), filter: filter.to_vec(), lock: None, limit: None }
    }
}

pub(crate) struct Source<'a, S> {
    pub store: &'a mut S,
    pub schema: &'a Schema,
    /// The entities that the store does not have yet.
    pub missing: &'a [EntityId],
    pub matching: Matching,
    pub progress: &'a Progress,
    estimates: HashMap<EntityId, Option<u64>>,
}

impl<'a, S: AsyncReadStore> Source<'a, S> {
    pub fn new(store: &'a mut S, schema: &'a Schema, progress: &'a Progress) -> Self {
        Self { store, schema, missing: &[], matching: Matching::BySize, progress, estimates: HashMap::new() }
    }

    pub async fn estimate(&mut self, entity: EntityId) -> Result<Option<u64>> {
        if let Some(known) = self.estimates.get(&entity) {
            return Ok(*known);
        }
        let estimate =
            if self.missing.contains(&entity) { Some(0) } else { self.store.estimate(&self.schema[entity]).await? };
        self.estimates.insert(entity, estimate);
        Ok(estimate)
    }

    pub async fn prefers_lookup(&mut self, entity: EntityId, keys: usize) -> Result<bool> {
        Ok(match self.matching {
            Matching::BySize => self.estimate(entity).await?.is_some_and(|records| keys as u64 * LOOKUP_COST < records),
            matching => matching == Matching::Lookup,
        })
    }

    /// Reads the records that have the keys, or with `None` all of them.
    pub async fn read(
        &mut self,
        request: &Request,
        keys: Option<Lookup<'_>>,
        receive: &mut Receiver<'_>,
    ) -> Result<()> {
        if self.missing.contains(&request.entity) || keys.is_some_and(|keys| keys.keys.is_empty()) {
            return Ok(());
        }
        let mut query = Query::new(&self.schema[request.entity], request.fields.clone());
        (query.filter, query.lock, query.limit) = (request.filter.clone(), request.lock, request.limit);
        let progress = self.progress;
        let mut watched = |batch| progress.update(|_| ()).and_then(|()| receive(batch));
        let mut sink = Sink::new(&mut watched);
        match keys {
            Some(keys) => self.store.lookup(&query, &keys, &mut sink).await?,
            None => self.store.scan(&query, &mut sink).await?,
        }
        sink.finish()
    }

    /// Reads the records that have the keys, and perhaps others.
    pub async fn find(
        &mut self,
        request: &Request,
        parts: &[(FieldId, Case)],
        keys: &Batch,
        receive: &mut Receiver<'_>,
    ) -> Result<()> {
        // A scan would lock records that the plan has nothing to do with.
        let looks_up =
            keys.is_empty() || request.lock.is_some() || self.prefers_lookup(request.entity, keys.len()).await?;
        self.read(request, looks_up.then_some(Lookup { parts, keys }), receive).await
    }

    pub async fn is_empty(&mut self, entity: EntityId) -> Result<bool> {
        let mut is_empty = true;
        let request = Request { limit: Some(1), ..Request::new(entity, [FieldId::new(0)], &[]) };
        let mut notice = |_| {
            is_empty = false;
            Ok(())
        };
        self.read(&request, None, &mut notice).await?;
        Ok(is_empty)
    }
}
