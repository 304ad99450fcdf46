//! Bytes that are known to be UTF-8.

use std::fmt;
use std::ops::Deref;

type Borrowed<'a> = &'a str;

self_cell::self_cell!(
    struct Checked {
        owner: Vec<u8>,
        #[covariant]
        dependent: Borrowed,
    }
);

/// A file's text. It is no `String`, because making one checks the bytes five times slower than `simdutf8` does.
pub struct Text(Checked);

impl Text {
    /// The text from `start` on, without the Ctrl-Z that old DOS programs end a file with. If it is not UTF-8, the bytes.
    pub(crate) fn new(bytes: Vec<u8>, start: usize) -> Result<Self, Vec<u8>> {
        Checked::try_new_or_recover(bytes, |bytes| {
            simdutf8::basic::from_utf8(&bytes[start..]).map(|text| text.trim_end_matches('\x1A'))
        })
        .map(Self)
        .map_err(|(bytes, _)| bytes)
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        self.0.borrow_dependent()
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Text({} bytes)", self.len())
    }
}
