use std::fmt;

use jiff::civil::Date;

use crate::{Packed, Value, packed};

/// Rows of values in one buffer. Push a row's values in order, then call [`end_row`](Self::end_row).
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Batch {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Batch {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty batch with room for this many rows and bytes.
    pub fn with_capacity(rows: usize, bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), ends: Vec::with_capacity(rows) }
    }

    /// A batch of one row.
    pub fn of<'a>(values: impl IntoIterator<Item = &'a Value<'a>>) -> Self {
        let mut batch = Self::new();
        values.into_iter().for_each(|value| batch.push(value));
        batch.end_row();
        batch
    }

    /// The number of finished rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there is no finished row.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The size of the values, in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// The row at `index`, which must exist.
    #[inline]
    pub fn row(&self, index: usize) -> Row<'_> {
        Row(&self.bytes[if index == 0 { 0 } else { self.ends[index - 1] }..self.ends[index]])
    }

    /// Every finished row.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (0..self.len()).map(|index| self.row(index))
    }

    /// Has the processor fetch these rows all at once, which is faster than waiting for each when it is read.
    #[inline]
    pub fn prefetch(&self, indexes: impl Iterator<Item = usize>) {
        Row::prefetch(&indexes.map(|index| self.row(index)).collect::<Vec<_>>());
    }

    /// The values pushed since the last row ended.
    pub fn open_row(&self) -> Row<'_> {
        Row(&self.bytes[self.ends.last().copied().unwrap_or(0)..])
    }

    /// Adds a value to the open row.
    #[inline]
    pub fn push(&mut self, value: &Value<'_>) {
        packed::put(&mut self.bytes, value);
    }

    /// Adds a value that is already packed.
    #[inline]
    pub fn push_packed(&mut self, value: Packed<'_>) {
        match *value.0 {
            [tag] => self.bytes.push(tag),
            _ => self.bytes.extend_from_slice(value.0),
        }
    }

    /// Adds text. Bytes that are not UTF-8 come back as [`Value::Bytes`].
    #[inline]
    pub fn push_text(&mut self, text: &[u8]) {
        packed::put_text(&mut self.bytes, text);
    }

    /// Adds text, faster than [`push_text`](Self::push_text) where it is short.
    #[inline(always)]
    pub fn push_padded(&mut self, text: Padded<'_>) {
        match text.from.first_chunk::<32>() {
            Some(block) if text.length <= block.len() => {
                self.bytes.push(text.length as u8);
                packed::put_start(&mut self.bytes, block, text.length);
            }
            _ => self.push_text(text.bytes()),
        }
    }

    /// Adds an integer.
    #[inline]
    pub fn push_integer(&mut self, number: i64) {
        packed::put_integer(&mut self.bytes, number);
    }

    /// Adds a boolean.
    #[inline]
    pub fn push_boolean(&mut self, value: bool) {
        self.bytes.push(packed::FALSE + u8::from(value));
    }

    /// Adds a date.
    #[inline]
    pub fn push_date(&mut self, date: Date) {
        packed::put_date(&mut self.bytes, date);
    }

    /// Adds a decimal that is in its shortest form, as [`Decimal::shortest_prefix`](crate::Decimal) finds it.
    #[inline]
    pub fn push_decimal(&mut self, shortest: &[u8]) {
        packed::put_sized(&mut self.bytes, packed::DECIMAL, shortest);
    }

    /// Adds the decimal that is `units` of its `scale`th place: 1250 at scale 2 is 12.5.
    #[inline]
    pub fn push_scaled(&mut self, units: i64, scale: usize) {
        packed::put_scaled(&mut self.bytes, units, scale);
    }

    /// Adds the values that remain in a row to the open one.
    #[inline]
    pub fn extend_row(&mut self, row: Row<'_>) {
        self.bytes.extend_from_slice(row.0);
    }

    /// Adds a value together with its [other spellings](Packed::spellings).
    pub fn push_spelled(&mut self, value: &Value<'_>, spellings: &[Value<'_>]) {
        let mut payload = Vec::new();
        std::iter::once(value).chain(spellings).for_each(|part| packed::put(&mut payload, part));
        packed::put_sized(&mut self.bytes, packed::SPELLED, &payload);
    }

    /// Finishes the open row.
    #[inline]
    pub fn end_row(&mut self) {
        self.ends.push(self.bytes.len());
    }

    /// Adds the rest of a row and finishes it.
    #[inline]
    pub fn push_row(&mut self, row: Row<'_>) {
        self.extend_row(row);
        self.end_row();
    }

    /// Adds these values and finishes the row.
    #[inline]
    pub fn push_values<'a>(&mut self, values: impl IntoIterator<Item = Packed<'a>>) {
        values.into_iter().for_each(|value| self.push_packed(value));
        self.end_row();
    }

    /// Keeps the first `rows` rows, and drops the open one.
    pub fn truncate(&mut self, rows: usize) {
        self.ends.truncate(rows);
        self.bytes.truncate(self.ends.last().copied().unwrap_or(0));
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries(self.rows()).finish()
    }
}

/// Some bytes with those that follow them. Copying a fixed amount, and cutting the excess, spares a branch on the length.
#[derive(Clone, Copy, Debug)]
pub struct Padded<'a> {
    from: &'a [u8],
    length: usize,
}

impl<'a> Padded<'a> {
    /// The first `length` bytes of `from`, which must have so many.
    #[inline]
    pub fn new(from: &'a [u8], length: usize) -> Self {
        Self { from, length }
    }

    /// The bytes that count.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        &self.from[..self.length]
    }
}

/// One row of a [`Batch`]: an iterator over its values.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Row<'a>(pub(crate) &'a [u8]);

impl<'a> Row<'a> {
    /// A row over bytes that came from [`bytes`](Self::bytes).
    #[inline]
    pub fn from_bytes(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// See [`Batch::prefetch`].
    #[inline]
    pub fn prefetch<'r>(rows: impl IntoIterator<Item = &'r Row<'r>>) {
        let byte = |row: &Row<'_>, at: usize| row.0.get(at).copied().unwrap_or(0);
        let touch = |row: &Row<'_>| byte(row, 0) ^ byte(row, row.0.len() / 2) ^ byte(row, row.0.len().wrapping_sub(1));
        std::hint::black_box(rows.into_iter().fold(0, |sum, row| sum ^ touch(row)));
    }

    /// The packed values that remain.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.0
    }

    /// Whether no value remains.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The value at `index`, or absent past the end. This walks the row: to read many, use [`spread`](Self::spread).
    #[inline]
    pub fn get(&self, index: usize) -> Packed<'a> {
        self.clone().nth(index).unwrap_or(Packed::ABSENT)
    }

    /// Fills `out` with the values, padded with absent ones to `width`.
    #[inline]
    pub fn spread(self, width: usize, out: &mut Vec<Packed<'a>>) {
        out.clear();
        out.extend(self);
        out.resize(width, Packed::ABSENT);
    }
}

impl<'a> Iterator for Row<'a> {
    type Item = Packed<'a>;

    #[inline]
    fn next(&mut self) -> Option<Packed<'a>> {
        let (value, rest) = Packed::split(self.0)?;
        self.0 = rest;
        Some(value)
    }
}

impl fmt::Debug for Row<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries(self.clone()).finish()
    }
}
