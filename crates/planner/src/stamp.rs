//! The `_STAMP` of an export for editing: a fingerprint of each field as it was exported.
//!
//! A stamp is `s1` and then, in URL-safe base64, six bytes for each member and three of checksum. The six are
//! 16 bits of the hash of its name and 32 bits of the hash of its value.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rowplan_model::{Entity, Packed, Relation, Row, Value, nfc};
use xxhash_rust::xxh3::xxh3_64;

const VERSION: &str = "s1";

/// Makes and reads the stamps of one entity. Its members are numbered: each field, each link, and then the cells
/// that name each reference's target and each link's.
#[derive(Clone, Debug)]
pub struct Stamper {
    tags: Vec<[u8; 2]>,
}

impl Stamper {
    /// A stamper for this entity.
    pub fn new(entity: &Entity) -> Self {
        let names = entity
            .fields
            .iter()
            .map(|field| field.name.clone())
            .chain(entity.links.iter().map(|link| format!("{}[]", link.name)))
            .chain(entity.references.iter().map(|reference| format!("{}.", reference.name)))
            .chain(entity.links.iter().map(|link| format!("{}[].", link.name)));
        Self { tags: names.map(|name| (xxh3_64(name.as_bytes()) as u16).to_be_bytes()).collect() }
    }

    /// The number of the member for a relation's cells.
    pub fn cells_member(entity: &Entity, relation: Relation) -> usize {
        let position = match relation {
            Relation::One(index) => index,
            Relation::Many(index) => entity.references.len() + index,
        };
        entity.fields.len() + entity.links.len() + position
    }

    /// The fingerprint of a relation's cells, in the order of their columns.
    pub fn of_cells<'a>(cells: impl IntoIterator<Item = Packed<'a>>) -> u32 {
        cells.into_iter().fold(0, |hash, cell| hash.rotate_left(7) ^ Self::of_value(cell))
    }

    /// The fingerprint of a value. It survives what a spreadsheet does to a cell that no one touches.
    pub fn of_value(value: Packed<'_>) -> u32 {
        if let Some(text) =
            value.text().filter(|text| text.iter().all(|byte| (b' '..=b'~').contains(byte))).or(value.decimal())
        {
            return xxh3_64(text.trim_ascii()) as u32;
        }
        let text = match value.value() {
            _ if value.is_blank() => String::new(),
            Value::Json(text) => Value::normal_json(&text),
            Value::Text(text) => nfc(text.trim()).replace("\r\n", "\n").replace('\r', "\n"),
            other => other.to_string(),
        };
        xxh3_64(text.as_bytes()) as u32
    }

    /// The fingerprint of a link, from the keys of its distinct targets in any order.
    pub fn of_link<'a>(keys: impl IntoIterator<Item = Row<'a>>) -> u32 {
        keys.into_iter().map(Self::of_cells).fold(0, u32::wrapping_add)
    }

    /// The stamp for these members, in rising order, and their fingerprints.
    pub fn stamp(&self, members: impl IntoIterator<Item = (usize, u32)>) -> String {
        let mut bytes = Vec::with_capacity(self.tags.len() * 6 + 3);
        for (member, fingerprint) in members {
            bytes.extend(self.tags[member].into_iter().chain(fingerprint.to_be_bytes()));
        }
        bytes.extend(checksum(&bytes));
        VERSION.to_owned() + &URL_SAFE_NO_PAD.encode(bytes)
    }

    /// The fingerprint of each member, where the stamp has one. `None` if the stamp is damaged.
    pub fn read(&self, stamp: &[u8]) -> Option<Vec<Option<u32>>> {
        let bytes = URL_SAFE_NO_PAD.decode(stamp.strip_prefix(VERSION.as_bytes())?).ok()?;
        let (body, _) = bytes.split_last_chunk().filter(|(body, sum)| checksum(body) == **sum)?;
        let (mut fingerprints, mut next) = (vec![None; self.tags.len()], 0);
        for &[a, b, c, d, e, f] in body.as_chunks().0 {
            // Searching on from the last match tells apart two names with one tag.
            let mut members = (next..self.tags.len()).chain(0..next);
            if let Some(member) = members.find(|&member| self.tags[member] == [a, b] && fingerprints[member].is_none())
            {
                (fingerprints[member], next) = (Some(u32::from_be_bytes([c, d, e, f])), member + 1);
            }
        }
        Some(fingerprints)
    }
}

fn checksum(bytes: &[u8]) -> [u8; 3] {
    let [.., a, b, c] = xxh3_64(bytes).to_be_bytes();
    [a, b, c]
}
