//! Finds the bytes that matter to the tokeniser, 64 at a time.
//!
//! Cells are short, so a search that starts afresh for each one, as `memchr` does, spends its time starting.

use wide::u8x16;

const BLOCK: usize = 64;

/// The positions of five chosen bytes in a text, in order.
#[derive(Clone)]
pub(crate) struct Marks<'a> {
    bytes: &'a [u8],
    wanted: [u8x16; 5],
    block: usize,
    mask: u64,
}

impl<'a> Marks<'a> {
    pub fn new(bytes: &'a [u8], wanted: [u8; 5]) -> Self {
        let mut marks = Self { bytes, wanted: wanted.map(u8x16::splat), block: 0, mask: 0 };
        marks.mask = marks.scan();
        marks
    }

    /// The next position, or the text's length once there are no more.
    #[inline(always)]
    pub fn next(&mut self) -> usize {
        while self.mask == 0 {
            if self.block + BLOCK >= self.bytes.len() {
                return self.bytes.len();
            }
            self.block += BLOCK;
            self.mask = self.scan();
        }
        let at = self.block + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        at
    }

    /// Passes over all before `position`, which must not be behind.
    #[inline(always)]
    pub fn skip_to(&mut self, position: usize) {
        match position.checked_sub(self.block) {
            Some(offset @ ..BLOCK) => self.mask &= u64::MAX << offset,
            _ => self.restart_at(position),
        }
    }

    pub fn restart_at(&mut self, position: usize) {
        self.block = position;
        self.mask = self.scan();
    }

    #[inline(always)]
    fn scan(&self) -> u64 {
        let rest = self.bytes.get(self.block..).unwrap_or_default();
        match rest.first_chunk() {
            Some(block) => self.scan_block(block),
            None => {
                let mut block = [0; BLOCK];
                block[..rest.len()].copy_from_slice(rest);
                self.scan_block(&block) & ((1 << rest.len()) - 1)
            }
        }
    }

    #[inline(always)]
    fn scan_block(&self, block: &[u8; BLOCK]) -> u64 {
        let [a, b, c, d, e] = self.wanted;
        block.as_chunks::<16>().0.iter().enumerate().fold(0, |mask, (index, chunk)| {
            let chunk = u8x16::from_array(*chunk);
            let hits = chunk.simd_eq(a) | chunk.simd_eq(b) | chunk.simd_eq(c) | chunk.simd_eq(d) | chunk.simd_eq(e);
            mask | u64::from(hits.to_bitmask()) << (16 * index)
        })
    }
}
