//! How keys compare, and a set of them.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hasher};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use serde::{Deserialize, Serialize};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use crate::{Batch, Packed, Row, packed};

/// Whether letter case tells two keys apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Case {
    /// `a` and `A` differ.
    #[default]
    Exact,
    /// Only the letters A to Z are folded, as SQLite's `NOCASE` does.
    IgnoreAscii,
    /// Every letter is folded.
    Ignore,
}

/// The text in Unicode normal form C.
pub fn nfc(text: &str) -> Cow<'_, str> {
    // Everything below U+0300, whose first byte is 0xCC, is in normal form already.
    if text.bytes().all(|byte| byte < 0xCC) || is_nfc_quick(text.chars()) == IsNormalized::Yes {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(text.nfc().collect())
    }
}

/// Adds one part of a key to `out`, in a form that is equal for parts that match. A blank part matches null.
#[inline]
pub fn push_key_part(out: &mut Vec<u8>, part: Packed<'_>, case: Case) {
    match key_part(part, case) {
        Ok(bytes) => out.extend_from_slice(bytes),
        Err(text) => push_folded(out, text, case),
    }
}

/// A hash that is equal for keys that match. It copies only the parts that must be folded, into `scratch`.
#[inline(always)]
pub fn hash_key<'a>(
    hasher: &impl BuildHasher,
    parts: impl Iterator<Item = (Packed<'a>, Case)>,
    scratch: &mut Vec<u8>,
) -> u32 {
    let mut state = hasher.build_hasher();
    for (part, case) in parts {
        state.write(key_part(part, case).unwrap_or_else(|text| {
            scratch.clear();
            push_folded(scratch, text, case);
            scratch
        }));
    }
    state.finish() as u32
}

/// The part's bytes in a key, or else its text, which must be folded.
#[inline(always)]
fn key_part(part: Packed<'_>, case: Case) -> Result<&[u8], &[u8]> {
    let part = part.plain();
    match part.text() {
        _ if part.is_blank() => Ok(Packed::NULL.bytes()),
        Some(text) if case != Case::Exact || !text.is_ascii() => Err(text),
        _ => Ok(part.bytes()),
    }
}

fn push_folded(out: &mut Vec<u8>, bytes: &[u8], case: Case) {
    let text = match std::str::from_utf8(bytes) {
        Ok(text) if case == Case::Ignore && !text.is_ascii() => nfc(text).to_lowercase().replace('ς', "σ").into(),
        Ok(text) => nfc(text),
        Err(_) => return packed::put_text(out, bytes),
    };
    packed::put_text(out, text.as_bytes());
    if case != Case::Exact {
        let start = out.len() - text.len();
        out[start..].make_ascii_lowercase();
    }
}

/// Distinct packed rows, numbered in the order that they were added.
#[derive(Clone, Default)]
pub struct KeySet {
    keys: Batch,
    table: HashTable<(u32, u32)>,
    hasher: foldhash::fast::RandomState,
}

impl KeySet {
    /// The number of keys.
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// Whether there is no key.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// The keys, by number.
    pub fn keys(&self) -> &Batch {
        &self.keys
    }

    /// The number of the key, and whether it is new.
    #[inline]
    pub fn insert(&mut self, key: &[u8]) -> (usize, bool) {
        let (hash, keys) = (self.hasher.hash_one(key) as u32, &mut self.keys);
        let same = |&(other, index): &(u32, u32)| other == hash && keys.row(index as usize).bytes() == key;
        match self.table.entry(Self::widen(hash), same, |entry| Self::widen(entry.0)) {
            Entry::Occupied(entry) => (entry.get().1 as usize, false),
            Entry::Vacant(entry) => {
                entry.insert((hash, keys.len() as u32));
                keys.push_row(Row(key));
                (keys.len() - 1, true)
            }
        }
    }

    /// The number of the key, if it is in the set.
    #[inline]
    pub fn find(&self, key: &[u8]) -> Option<usize> {
        let hash = self.hasher.hash_one(key) as u32;
        let same = |&(other, index): &(u32, u32)| other == hash && self.keys.row(index as usize).bytes() == key;
        self.table.find(Self::widen(hash), same).map(|entry| entry.1 as usize)
    }

    /// Spreads a stored 32-bit hash over 64 bits, because the table reads both ends of a hash.
    #[inline]
    pub fn widen(hash: u32) -> u64 {
        u64::from(hash) << 32 | u64::from(hash)
    }
}
