use std::cmp::Ordering;
use std::ops::{Deref, DerefMut};

use jiff::Timestamp;

use crate::{Batch, Case, Entity, FieldId, Result, StoreResult, Value};

/// How a field must compare with a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// The same. Null equals null.
    Equal,
    /// Not the same. Null differs from every value.
    NotEqual,
    /// Less; never true of null.
    Less,
    /// Less or the same; never true of null.
    AtMost,
    /// Greater; never true of null.
    Greater,
    /// Greater or the same; never true of null.
    AtLeast,
}

/// One condition of a filter.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    /// The field to test.
    pub field: FieldId,
    /// How it must compare.
    pub comparison: Comparison,
    /// With what.
    pub value: Value<'static>,
}

impl Condition {
    /// Whether a field with this value passes.
    pub fn accepts(&self, value: &Value<'_>) -> bool {
        let order = value.compare(&self.value);
        match self.comparison {
            Comparison::Equal => order.is_eq(),
            Comparison::NotEqual => order.is_ne(),
            _ if value.is_null() || self.value.is_null() => false,
            Comparison::Less => order.is_lt(),
            Comparison::AtMost => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::AtLeast => order.is_ge(),
        }
    }
}

/// One field of an order. Null is the least value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// Least first.
    Ascending(FieldId),
    /// Greatest first.
    Descending(FieldId),
}

impl Sort {
    /// The field to sort by.
    pub fn field(self) -> FieldId {
        let (Self::Ascending(field) | Self::Descending(field)) = self;
        field
    }

    fn compare(self, a: &Value<'_>, b: &Value<'_>) -> Ordering {
        if let Self::Ascending(_) = self { a.compare(b) } else { b.compare(a) }
    }
}

/// Why records are locked. A store in which one write at a time can begin may ignore locks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    /// The plan refers to them.
    Shared,
    /// The plan changes them.
    Exclusive,
}

/// The records and fields that a store is asked for. Only exports use an order, paging or a time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Query<'a> {
    /// The entity to read.
    pub entity: &'a Entity,
    /// The fields to give for each record, in this order.
    pub fields: Vec<FieldId>,
    /// Conditions that every record must meet.
    pub filter: Vec<Condition>,
    /// The order of the records; none means any.
    pub order: Vec<Sort>,
    /// If not empty, a value for each field of the order: only records that come after these count.
    pub after: Vec<Value<'static>>,
    /// How many records to pass over.
    pub offset: u64,
    /// The most records to give.
    pub limit: Option<u64>,
    /// Asks for the records as they were at this instant. It is set only if the store says that it keeps history.
    pub as_of: Option<Timestamp>,
    /// Asks that no one else change the records until the write that has begun ends.
    pub lock: Option<Lock>,
}

impl<'a> Query<'a> {
    /// Asks for these fields of every record.
    pub fn new(entity: &'a Entity, fields: impl IntoIterator<Item = FieldId>) -> Self {
        let (fields, filter, order, after) = (fields.into_iter().collect(), Vec::new(), Vec::new(), Vec::new());
        Self { entity, fields, filter, order, after, offset: 0, limit: None, as_of: None, lock: None }
    }

    /// Answers the whole query from all the entity's records, each given as its values in the order of the fields.
    /// This is all that a small store's scan needs.
    pub fn answer<'v, R: AsRef<[Value<'v>]>>(
        &self,
        records: impl IntoIterator<Item = R>,
        sink: &mut Sink<'_>,
    ) -> StoreResult {
        let passes = |record: &R| {
            let record = record.as_ref();
            let mut places =
                self.order.iter().zip(&self.after).map(|(sort, after)| sort.compare(&record[sort.field()], after));
            self.filter.iter().all(|condition| condition.accepts(&record[condition.field]))
                && (self.after.is_empty() || places.find(|order| order.is_ne()) == Some(Ordering::Greater))
        };
        let mut give = |records: &mut dyn Iterator<Item = R>| {
            records.skip(self.offset as usize).take(self.limit.map_or(usize::MAX, |limit| limit as usize)).try_for_each(
                |record| {
                    self.fields.iter().for_each(|&field| sink.push(&record.as_ref()[field]));
                    sink.end_record()
                },
            )
        };
        let mut records = records.into_iter().filter(passes);
        if self.order.is_empty() {
            return give(&mut records);
        }
        let mut records: Vec<R> = records.collect();
        records.sort_by(|a, b| {
            let mut orders =
                self.order.iter().map(|sort| sort.compare(&a.as_ref()[sort.field()], &b.as_ref()[sort.field()]));
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        });
        give(&mut records.into_iter())
    }
}

/// The keys that a store is asked to look up.
#[derive(Clone, Copy, Debug)]
pub struct Lookup<'a> {
    /// The fields to look in, each with the way that its text compares. Folding A to Z is enough.
    pub parts: &'a [(FieldId, Case)],
    /// One row for each key, with a value for each part. A null part asks for null.
    pub keys: &'a Batch,
}

/// Receives records from a store. Push each record's values as into a [`Batch`], then call
/// [`end_record`](Self::end_record).
pub struct Sink<'a> {
    batch: Batch,
    receive: &'a mut (dyn FnMut(Batch) -> Result<()> + Send),
}

impl<'a> Sink<'a> {
    /// The size at which a batch is handed on.
    pub const BATCH_BYTES: usize = 60 << 10;

    /// A sink that hands batches to `receive`.
    pub fn new(receive: &'a mut (dyn FnMut(Batch) -> Result<()> + Send)) -> Self {
        Self { batch: Batch::new(), receive }
    }

    /// Finishes a record.
    ///
    /// # Errors
    /// If the receiver wants no more. Return the error as it is.
    #[inline]
    pub fn end_record(&mut self) -> StoreResult {
        self.batch.end_row();
        if self.batch.size() < Self::BATCH_BYTES {
            return Ok(());
        }
        Self::send(self.receive, &mut self.batch)
    }

    /// Hands on whole records that a store has packed in a batch of its own, and leaves that batch empty.
    ///
    /// # Errors
    /// As [`end_record`](Self::end_record).
    pub fn hand_on(&mut self, records: &mut Batch) -> StoreResult {
        [&mut self.batch, records]
            .into_iter()
            .filter(|batch| !batch.is_empty())
            .try_for_each(|batch| Self::send(self.receive, batch))
    }

    fn send(receive: &mut dyn FnMut(Batch) -> Result<()>, batch: &mut Batch) -> StoreResult {
        let next = Batch::with_capacity(batch.len() + 64, Self::BATCH_BYTES + 4096);
        Ok(receive(std::mem::replace(batch, next))?)
    }

    /// Hands on the last records. Whoever made the sink calls this; a store does not.
    pub fn finish(self) -> Result<()> {
        if self.batch.is_empty() { Ok(()) } else { (self.receive)(self.batch) }
    }
}

impl Deref for Sink<'_> {
    type Target = Batch;

    #[inline]
    fn deref(&self) -> &Batch {
        &self.batch
    }
}

impl DerefMut for Sink<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Batch {
        &mut self.batch
    }
}
