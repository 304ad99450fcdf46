//! How much a piece of text looks like one whole cell.

/// What a piece of text looks like.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// From 0 to 1. It falls with each sign that the text is several cells, or part of one.
    pub wholeness: f64,
    /// Whether it is a number, a date, a time or an address, which text split at the wrong mark seldom is.
    pub is_value: bool,
}

impl Shape {
    pub const QUOTED: Self = Self { wholeness: 1.0, is_value: false };

    pub fn of(cell: &str) -> Self {
        let bytes = cell.trim_matches(' ').as_bytes();
        if is_value(bytes) {
            return Self { wholeness: 1.0, is_value: true };
        }
        // The start says enough of a long text.
        let head = &bytes[..bytes.len().min(200)];
        let (mut wholeness, mut depth, mut quotes) = (1.0_f64, 0, 0);
        for (at, &byte) in head.iter().enumerate() {
            let in_prose = || bytes.get(at + 1) == Some(&b' ');
            wholeness = wholeness.min(match byte {
                b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => continue,
                b'\t' | 0x01 | 0x1F => 0.2,
                b';' => {
                    if in_prose() {
                        0.6
                    } else {
                        0.45
                    }
                }
                b',' => {
                    if in_prose() {
                        0.85
                    } else {
                        0.6
                    }
                }
                b'|' => 0.7,
                b' ' if in_prose() => 0.75,
                b'^' | b'~' => 0.8,
                _ => 1.0,
            });
            depth += i32::from(matches!(byte, b'(' | b'[' | b'{')) - i32::from(matches!(byte, b')' | b']' | b'}'));
            quotes += u32::from(byte == b'"');
        }
        let quote_at_edge = bytes.first() == Some(&b'"') || (bytes.last() == Some(&b'"') && quotes > 0);
        if head.len() == bytes.len() && (depth != 0 || (quote_at_edge && quotes % 2 == 1)) {
            wholeness *= 0.6;
        }
        Self { wholeness, is_value: false }
    }
}

fn is_value(bytes: &[u8]) -> bool {
    let has = |marks: &[u8]| bytes.iter().any(|byte| marks.contains(byte));
    if bytes.starts_with(b"http://") || bytes.starts_with(b"https://") {
        return !has(b" \t,;|\"");
    }
    let is_numeric = |byte: &u8| byte.is_ascii_digit() || !byte.is_ascii() || b".,+-/:%$eETZ ".contains(byte);
    if !bytes.iter().all(is_numeric) || !bytes.iter().any(u8::is_ascii_digit) {
        return false;
    }
    // Spaces part a date from its time, a currency from its amount, or thousands.
    let mut words = bytes.split(|&byte| byte == b' ').skip(1);
    let digits = |word: &[u8]| word.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let spaces_fit =
        words.all(|word| word.contains(&b':') || (digits(word) == 3 && !word.contains(&b'.')) || !bytes.is_ascii());
    // One comma is a decimal mark or parts thousands; more than one can only part thousands.
    let mut groups = bytes.split(|&byte| byte == b',').skip(1);
    let commas_fit = groups.clone().all(|group| digits(group) == 3)
        || (groups.next().is_some_and(|group| digits(group) > 0 && !group.contains(&b'.'))
            && groups.next().is_none()
            && !has(b"/:"));
    spaces_fit && commas_fit
}
