//! From bytes to cells: the encoding, the dialect, and the one tokeniser that the sniffer and the readers share.
//!
//! ```
//! use rowplan_dialect::{DialectHints, Tokeniser, sniff};
//!
//! let text = "code;price\nA1;1,50\n";
//! let dialect = sniff(text, &DialectHints::default(), &|_| false);
//! assert_eq!(dialect.delimiter, ';');
//! let mut rows = Tokeniser::new(text, dialect);
//! assert!(rows.advance());
//! assert_eq!(rows.cells().collect::<Vec<_>>(), ["code", "price"]);
//! ```

mod dialect;
mod encoding;
mod marks;
mod shape;
mod sniff;
mod text;
mod tokeniser;

pub use dialect::{Dialect, DialectHints, Escape, LineEnd};
pub use encoding::{Decoded, decode, encoding_named};
pub use sniff::sniff;
pub use text::Text;
pub use tokeniser::{Fault, Span, Tokeniser};
