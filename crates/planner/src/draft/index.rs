//! Finds the row for each record that a store hands over.

use std::collections::HashMap;
use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rowplan_model::{Batch, Case, FieldId, KeySet, Packed, Result, Row, RowState, push_key_part};

use super::group::{Group, Identity, Sheet};

/// What a row was matched with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Found {
    Nothing,
    /// A record whose fields equal the row's, and of which nothing more is needed.
    Same,
    /// Such a record, with its other fields at this position.
    Rest(u32),
    /// The record at this position.
    Whole(u32),
    Several,
    /// What this earlier row is for.
    Twin(u32),
}

/// Which identity a row is matched by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum By {
    Identity(u8),
    /// Every key is blank.
    Nothing,
    Unreadable,
}

/// The outcome of matching a group. Records are in the order of the group's layout.
#[derive(Debug, Default)]
pub(super) struct Matches {
    pub by: Vec<By>,
    pub found: Vec<Found>,
    pub records: Batch,
    /// In a prune, the records that no row names.
    pub unnamed: Batch,
    pub scanned: usize,
}

impl Group {
    /// Spreads the record that a row has matched over `out`, by field. False if it has none, or none was kept.
    #[inline]
    pub fn record<'a>(&'a self, row: usize, out: &mut Vec<Packed<'a>>) -> bool {
        let Some(matches) = &self.matches else { return false };
        match matches.found[row] {
            Found::Rest(index) => {
                self.spread(self.sheets[0].rows.values.row(row).chain(matches.records.row(index as usize)), out)
            }
            Found::Whole(index) => self.spread(matches.records.row(index as usize), out),
            _ => return false,
        }
        true
    }

    #[inline]
    pub fn spread<'a>(&self, record: impl Iterator<Item = Packed<'a>>, out: &mut Vec<Packed<'a>>) {
        out.resize(self.layout.len(), Packed::ABSENT);
        self.layout.iter().zip(record).for_each(|(&field, value)| out[field] = value);
    }

    /// The first identity that a row fills in.
    fn identify(&self, sheet: &Sheet, row: usize, key: &mut Vec<u8>) -> (By, bool) {
        for &index in &sheet.identities {
            let parts = &self.identities[index].parts;
            let (mut is_filled, mut is_open, mut is_spelled) = (false, false, false);
            key.clear();
            for &(field, case) in parts {
                let value = self.value(sheet, row, field);
                if value.is_unreadable() {
                    return (By::Unreadable, false);
                }
                let is_own = self.fence.filter.is_empty() || !self.fence.supplies(field);
                (is_filled, is_open, is_spelled) = (
                    is_filled
                        || (is_own && !value.plain().is_missing() && (sheet.columns.exact_nulls || !value.is_blank())),
                    is_open || is_own,
                    is_spelled || value.is_spelled(),
                );
                push_key_part(key, value, case);
            }
            if is_filled || !is_open {
                return (By::Identity(index as u8), is_spelled);
            }
        }
        (By::Nothing, false)
    }

    fn has_key(&self, row: u32, identity: &Identity, key: &[u8], scratch: &mut Vec<u8>) -> bool {
        let (sheet, row) = self.locate(row as usize);
        scratch.clear();
        identity.parts.iter().for_each(|&(field, case)| push_key_part(scratch, self.value(sheet, row, field), case));
        scratch == key
    }
}

/// A part of a key as it was written, before it was trimmed.
pub(super) fn as_written(value: Packed<'_>, variant: usize) -> Packed<'_> {
    value.spellings().filter(|spelling| spelling.text().is_some()).nth(variant).unwrap_or(value.plain())
}

/// The rows that are matched by one identity.
struct Table {
    identity: Identity,
    /// Where the identity's parts are in a record.
    places: Vec<(usize, Case)>,
    /// Each row with 32 bits of its key's hash. The keys stay in the rows.
    rows: HashTable<(u32, u32)>,
    /// The keys that differ as written, with their rows. A record with such a key is that row's.
    written: (KeySet, Vec<u32>),
}

pub(super) struct Matcher {
    pub group: Group,
    matches: Matches,
    tables: Vec<Table>,
    hasher: foldhash::fast::RandomState,
    /// Each row with the first row that has its key.
    twins: Vec<(u32, u32)>,
    as_written: HashMap<u32, Found>,
    keeps_rest: bool,
    keeps_unnamed: bool,
}

impl Matcher {
    pub fn new(mut group: Group, keeps_rest: bool, keeps_unnamed: bool) -> Result<Self> {
        group.load()?;
        let place = |&(field, case): &(FieldId, Case)| {
            (group.layout.iter().position(|&own| own == field).unwrap_or_default(), case)
        };
        let table = |identity: &Identity| Table {
            identity: identity.clone(),
            places: identity.parts.iter().map(place).collect(),
            rows: HashTable::new(),
            written: Default::default(),
        };
        let tables = group.identities.iter().map(table).collect();
        let matches = Matches { found: vec![Found::Nothing; group.len()], ..Matches::default() };
        let (hasher, twins, as_written) = Default::default();
        let mut matcher = Self { group, matches, tables, hasher, twins, as_written, keeps_rest, keeps_unnamed };
        matcher.index();
        Ok(matcher)
    }

    fn index(&mut self) {
        let (group, mut key, mut scratch) = (&self.group, Vec::new(), Vec::new());
        let (mut hashes, mut counts) = (Vec::with_capacity(group.len()), vec![0; self.tables.len()]);
        for sheet in &group.sheets {
            for row in 0..sheet.rows.numbers.len() {
                let (by, is_spelled) = group.identify(sheet, row, &mut key);
                self.matches.by.push(by);
                hashes.push(self.hasher.hash_one(&key[..]) as u32);
                let By::Identity(index) = by else { continue };
                counts[usize::from(index)] += 1;
                let Table { identity, written: (keys, rows), .. } = &mut self.tables[usize::from(index)];
                for variant in (0..2).filter(|_| is_spelled) {
                    scratch.clear();
                    identity.parts.iter().for_each(|&(field, case)| {
                        push_key_part(&mut scratch, as_written(group.value(sheet, row, field), variant), case)
                    });
                    if scratch != key && keys.insert(&scratch).1 {
                        rows.push((sheet.start + row) as u32);
                    }
                }
            }
        }
        self.tables.iter_mut().zip(counts).for_each(|(table, count)| table.rows = HashTable::with_capacity(count));
        // A loop this short lets the processor wait for several rows' cache misses at once.
        for (row, (&by, &hash)) in (0..).zip(self.matches.by.iter().zip(&hashes)) {
            let By::Identity(index) = by else { continue };
            let Table { identity, rows, .. } = &mut self.tables[usize::from(index)];
            let is_same = |&(other_hash, other): &(u32, u32)| {
                other_hash == hash && {
                    let (sheet, position) = group.locate(row as usize);
                    group.identify(sheet, position, &mut key);
                    group.has_key(other, identity, &key, &mut scratch)
                }
            };
            match rows.entry(KeySet::widen(hash), is_same, |entry| KeySet::widen(entry.0)) {
                Entry::Occupied(first) => self.twins.push((row, first.get().1)),
                Entry::Vacant(slot) => drop(slot.insert((hash, row))),
            }
        }
    }

    /// Each identity that rows are matched by, with those rows.
    pub fn rows_by_identity(&self) -> impl Iterator<Item = (&Identity, impl Iterator<Item = usize>)> {
        let used = self.tables.iter().filter(|table| !table.rows.is_empty());
        used.map(|table| {
            (
                &table.identity,
                table.rows.iter().map(|entry| entry.1 as usize).chain(table.written.1.iter().map(|&row| row as usize)),
            )
        })
    }

    pub fn feed(&mut self, records: Batch) {
        self.matches.scanned += records.len();
        let mut claims = vec![None; records.len()];
        for index in 0..self.tables.len() {
            if !self.tables[index].rows.is_empty() {
                self.probe(index, &records, &mut claims);
            }
        }
        if self.keeps_unnamed {
            records
                .rows()
                .zip(claims)
                .filter(|(_, claim)| claim.is_none())
                .for_each(|(record, _)| self.matches.unnamed.push_row(record));
        }
    }

    /// Works in stages over the whole batch, so that the cache misses of one stage overlap.
    fn probe(&mut self, index: usize, records: &Batch, claims: &mut [Option<u32>]) {
        let (table, group) = (&self.tables[index], &self.group);
        let (mut keys, mut key) = (Batch::with_capacity(records.len(), records.len() * 16), Vec::new());
        for record in records.rows() {
            key.clear();
            table.places.iter().for_each(|&(place, case)| push_key_part(&mut key, record.get(place), case));
            keys.push_row(Row::from_bytes(&key));
        }
        let hashes: Vec<_> = keys.rows().map(|key| self.hasher.hash_one(key.bytes()) as u32).collect();
        let likely: Vec<_> = hashes
            .iter()
            .map(|&hash| table.rows.find(KeySet::widen(hash), |entry| entry.0 == hash).map(|entry| entry.1))
            .collect();
        let first = &group.sheets[0].rows;
        let values = |row: u32| ((row as usize) < first.values.len()).then(|| first.values.row(row as usize).bytes());
        let starts: Vec<_> = likely.iter().map(|row| row.and_then(values)).collect();
        let states: Vec<_> = likely
            .iter()
            .map(|row| row.map(|row| (first.states.get(row as usize).copied(), self.matches.found[row as usize])))
            .collect();
        std::hint::black_box(
            starts
                .iter()
                .flatten()
                .fold(0, |sum, bytes| sum ^ bytes.first().unwrap_or(&0) ^ bytes.last().unwrap_or(&0)),
        );
        let is_in_columns = table.places.iter().all(|place| place.0 < group.sheets[0].columns.fields.len())
            && group.sheets[0].held.is_empty();

        for (at, record) in records.rows().enumerate() {
            let (wanted, hash) = (keys.row(at).bytes(), hashes[at]);
            let mut rest = starts[at]
                .and_then(|start| record.bytes().strip_prefix(start))
                .filter(|_| states[at].is_some_and(|own| own.0 == Some(RowState::Keep)));
            let written = if table.written.0.is_empty() {
                None
            } else {
                table.written.0.find(wanted).map(|index| table.written.1[index])
            };
            let row = match likely[at] {
                _ if written.is_some() => written,
                Some(_) if rest.is_some() && is_in_columns => likely[at],
                Some(_) => table
                    .rows
                    .iter_hash(KeySet::widen(hash))
                    .find(|entry| entry.0 == hash && group.has_key(entry.1, &table.identity, wanted, &mut key))
                    .map(|entry| entry.1),
                None => None,
            };
            let Some(row) = row else { continue };
            rest = rest.filter(|_| likely[at] == Some(row) && written.is_none());
            let slot = if written.is_some() {
                self.as_written.entry(row).or_insert(Found::Nothing)
            } else {
                &mut self.matches.found[row as usize]
            };
            let kept = &mut self.matches.records;
            *slot = match (*slot, claims[at], rest) {
                (Found::Nothing, Some(other), _) => Found::Twin(other),
                (Found::Nothing, None, Some(_)) if !self.keeps_rest && self.twins.is_empty() => Found::Same,
                (Found::Nothing, None, Some(rest)) if table.written.0.is_empty() => {
                    kept.push_row(Row::from_bytes(rest));
                    Found::Rest(kept.len() as u32 - 1)
                }
                (Found::Nothing, None, _) => {
                    kept.push_row(record);
                    Found::Whole(kept.len() as u32 - 1)
                }
                _ => Found::Several,
            };
            claims[at] = claims[at].or(Some(row));
        }
    }

    pub fn finish(mut self) -> Group {
        let found = &mut self.matches.found;
        // A row that has found its key as written leaves the record with the trimmed key to the next such row.
        let mut leaders = HashMap::new();
        for &(row, first) in self.twins.iter().filter(|(row, _)| !self.as_written.contains_key(row)) {
            let leader =
                *leaders.entry(first).or_insert(if self.as_written.contains_key(&first) { row } else { first });
            found[row as usize] = if leader == row { found[first as usize] } else { Found::Twin(leader) };
        }
        self.as_written.into_iter().for_each(|(row, own)| found[row as usize] = own);
        Group { matches: Some(self.matches), ..self.group }
    }
}
