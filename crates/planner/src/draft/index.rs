//! Finds the row for each record that a store hands over.

use std::collections::HashMap;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rowplan_model::{Batch, Case, FieldId, KeySet, Packed, Result, Row, RowState, hash_key, push_key_part};

use super::group::{Group, Identity, Sheet};
use super::matches::{By, Found, Matches, Rests};

impl Group {
    /// The first identity that a row fills in, whose parts it leaves in `key`, and whether one has other spellings.
    #[inline]
    fn identify<'a>(&'a self, sheet: &'a Sheet, row: usize, key: &mut Vec<(Packed<'a>, Case)>) -> (By, bool) {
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
                key.push((value, case));
            }
            if is_filled || !is_open {
                return (By::Identity(index as u8), is_spelled);
            }
        }
        (By::Nothing, false)
    }

    fn key<'k>(&self, row: u32, identity: &Identity, out: &'k mut Vec<u8>) -> &'k [u8] {
        let (sheet, row) = self.locate(row as usize);
        joined(identity.parts.iter().map(|&(field, case)| (self.value(sheet, row, field), case)), out)
    }
}

/// The bytes that are equal for keys that match.
fn joined<'k, 'v>(parts: impl Iterator<Item = (Packed<'v>, Case)>, out: &'k mut Vec<u8>) -> &'k [u8] {
    out.clear();
    parts.for_each(|(part, case)| push_key_part(out, part, case));
    out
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

impl Table {
    #[inline]
    fn parts<'a>(&self, record: Row<'a>) -> impl Iterator<Item = (Packed<'a>, Case)> {
        self.places.iter().map(move |&(place, case)| (record.get(place), case))
    }
}

/// What a scan needs to know of a row, in one byte, so that it stays in the processor's cache.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Track {
    /// It is a sound row of the first table, so a record can be compared with it whole.
    Open,
    /// It stands for [`Found::Same`] until the scan ends.
    Same,
    Other,
}

pub(super) struct Matcher {
    pub group: Group,
    matches: Matches,
    tracks: Vec<Track>,
    rests: Rests,
    tables: Vec<Table>,
    hasher: foldhash::fast::RandomState,
    /// Each row with the first row that has its key.
    twins: Vec<(u32, u32)>,
    as_written: HashMap<u32, Found>,
    /// Softly deleted records wait here, because a live one with the same key comes first.
    deleted: Batch,
    /// The rows that have a live record, once those have all been seen.
    has_live: Vec<bool>,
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
        let track = |state: &RowState| if *state == RowState::Keep { Track::Open } else { Track::Other };
        let mut tracks: Vec<_> = group.sheets[0].rows.states.iter().map(track).collect();
        tracks.resize(group.len(), Track::Other);
        let (hasher, rests, twins, as_written, deleted, has_live) = Default::default();
        let mut matcher = Self {
            group,
            matches,
            tracks,
            rests,
            tables,
            hasher,
            twins,
            as_written,
            deleted,
            has_live,
            keeps_rest,
            keeps_unnamed,
        };
        matcher.index();
        Ok(matcher)
    }

    fn index(&mut self) {
        let (group, mut parts, mut key, mut scratch) = (&self.group, Vec::new(), Vec::new(), Vec::new());
        let (mut hashes, mut counts) = (Vec::with_capacity(group.len()), vec![0; self.tables.len()]);
        self.matches.by.reserve_exact(group.len());
        for sheet in &group.sheets {
            for row in 0..sheet.rows.numbers.len() {
                let (by, is_spelled) = group.identify(sheet, row, &mut parts);
                self.matches.by.push(by);
                hashes.push(hash_key(&self.hasher, parts.iter().copied(), &mut scratch));
                let By::Identity(index) = by else { continue };
                counts[usize::from(index)] += 1;
                let (keys, rows) = &mut self.tables[usize::from(index)].written;
                for variant in (0..2).filter(|_| is_spelled) {
                    let written =
                        joined(parts.iter().map(|&(part, case)| (as_written(part, variant), case)), &mut scratch);
                    if written != joined(parts.iter().copied(), &mut key) && keys.insert(written).1 {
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
                other_hash == hash && group.key(row, identity, &mut key) == group.key(other, identity, &mut scratch)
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
        let Some(mark) = self.group.entity().soft_delete.first() else { return self.match_all(&records) };
        let (place, mut live) = (self.group.layout.iter().position(|&field| field == mark.field), Batch::new());
        for record in records.rows() {
            let is_live = place.is_none_or(|place| mark.is_live(&record.get(place).value()));
            if is_live { &mut live } else { &mut self.deleted }.push_row(record);
        }
        self.match_all(&live);
    }

    fn match_all(&mut self, records: &Batch) {
        self.matches.scanned += records.len();
        let mut claims = vec![None; records.len()];
        for index in 0..self.tables.len() {
            if !self.tables[index].rows.is_empty() {
                self.probe(index, records, &mut claims);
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
        let (mut key, mut scratch) = (Vec::new(), Vec::new());
        let hashes: Vec<_> =
            records.rows().map(|record| hash_key(&self.hasher, table.parts(record), &mut key)).collect();
        let likely: Vec<_> = hashes
            .iter()
            .map(|&hash| table.rows.find(KeySet::widen(hash), |entry| entry.0 == hash).map(|entry| entry.1))
            .collect();
        let first = &group.sheets[0].rows.values;
        let comparable = |row: u32| (self.tracks[row as usize] != Track::Other).then(|| first.row(row as usize));
        let starts: Vec<_> = likely.iter().map(|row| row.and_then(comparable)).collect();
        Row::prefetch(starts.iter().flatten());
        let is_in_columns = table.places.iter().all(|place| place.0 < group.sheets[0].columns.fields.len())
            && table.identity.parts.iter().all(|part| group.sheets[0].feeds[part.0].is_empty());
        let forgets_same = !self.keeps_rest && self.twins.is_empty();

        if !forgets_same {
            let is_unmatched = |row: &&u32| self.matches.found[**row as usize] == Found::Nothing;
            // Only to fetch the rows' slots.
            std::hint::black_box(likely.iter().flatten().filter(is_unmatched).count());
        }

        for (at, record) in records.rows().enumerate() {
            let mut rest = starts[at].as_ref().and_then(|start| record.bytes().strip_prefix(start.bytes()));
            let written = Some(&table.written)
                .filter(|(keys, _)| !keys.is_empty())
                .and_then(|(keys, rows)| Some(rows[keys.find(joined(table.parts(record.clone()), &mut key))?]));
            let row = match likely[at] {
                _ if written.is_some() => written,
                Some(_) if rest.is_some() && is_in_columns => likely[at],
                Some(_) => {
                    let (wanted, hash) = (joined(table.parts(record.clone()), &mut key), hashes[at]);
                    let mut rows = table.rows.iter_hash(KeySet::widen(hash)).filter(|entry| entry.0 == hash);
                    rows.find(|entry| group.key(entry.1, &table.identity, &mut scratch) == wanted).map(|entry| entry.1)
                }
                None => None,
            };
            let Some(row) = row.filter(|&row| self.has_live.get(row as usize) != Some(&true)) else { continue };
            rest = rest.filter(|_| likely[at] == Some(row) && written.is_none());
            let (track, claim) = (&mut self.tracks[row as usize], claims[at]);
            claims[at] = claim.or(Some(row));
            if forgets_same && *track == Track::Open && claim.is_none() && rest.is_some() {
                *track = Track::Same;
                continue;
            }
            let slot = match written {
                Some(_) => self.as_written.entry(row).or_insert(Found::Nothing),
                None if std::mem::replace(track, Track::Other) == Track::Same => {
                    self.matches.found[row as usize] = Found::Several;
                    continue;
                }
                None => &mut self.matches.found[row as usize],
            };
            let kept = &mut self.matches.records;
            *slot = match (*slot, claim, rest) {
                (Found::Nothing, Some(other), _) => Found::Twin(other),
                (Found::Nothing, None, Some(rest)) if table.written.0.is_empty() => {
                    Found::Rest(self.rests.keep(rest, kept))
                }
                (Found::Nothing, None, _) => {
                    kept.push_row(record);
                    Found::Whole(kept.len() as u32 - 1)
                }
                _ => Found::Several,
            };
        }
    }

    pub fn finish(mut self) -> Group {
        if !self.deleted.is_empty() {
            let has_live = |(row, found): (u32, &Found)| *found != Found::Nothing || self.as_written.contains_key(&row);
            self.has_live = (0..).zip(&self.matches.found).map(has_live).collect();
            let deleted = std::mem::take(&mut self.deleted);
            self.match_all(&deleted);
        }
        let found = &mut self.matches.found;
        for (found, track) in found.iter_mut().zip(self.tracks) {
            *found = if track == Track::Same { Found::Same } else { *found };
        }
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
