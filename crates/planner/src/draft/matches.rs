//! What matching has found for each row of a group.

use rowplan_model::{Batch, KeySet, Packed, Row};

use super::group::Group;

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
}

/// The other fields of records are often just a few references, so each rest is kept once, while there are few.
#[derive(Default)]
pub(super) struct Rests {
    known: KeySet,
    positions: Vec<u32>,
}

impl Rests {
    const FEW: usize = 20_000;

    /// The rest's position among the kept records.
    #[inline]
    pub fn keep(&mut self, rest: &[u8], kept: &mut Batch) -> u32 {
        if self.known.len() < Self::FEW {
            match self.known.insert(rest) {
                (number, false) => return self.positions[number],
                _ => self.positions.push(kept.len() as u32),
            }
        }
        kept.push_row(Row::from_bytes(rest));
        kept.len() as u32 - 1
    }
}
