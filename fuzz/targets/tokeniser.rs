//! Any text in any dialect.
#![no_main]

use rowplan_dialect::{Dialect, Escape, LineEnd, Tokeniser};

libfuzzer_sys::fuzz_target!(|input: (char, u8, &str)| {
    let (delimiter, choice, text) = input;
    let mut dialect = Dialect::new(if choice & 64 == 0 { delimiter } else { ' ' });
    dialect.escape = [Escape::Double, Escape::Backslash][usize::from(choice & 1)];
    dialect.line_end = [LineEnd::Any, LineEnd::Lf, LineEnd::Crlf, LineEnd::Cr][usize::from(choice >> 1 & 3)];
    dialect.gap = if dialect.delimiter == ' ' { choice >> 3 & 3 } else { 0 };
    let mut rows = Tokeniser::new(text, dialect);
    while !"\r\n\"".contains(delimiter) && rows.advance() {
        assert!(rows.cells().map(str::len).sum::<usize>() <= text.len());
    }
});
