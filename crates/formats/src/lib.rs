//! Files as rows of raw cells with their positions, and back: CSV, workbooks and JSON.
//!
//! ```
//! use rowplan_formats::{ReadOptions, Unguided, open};
//!
//! let file = open(b"code;name\nA1;Ada\n".to_vec(), &ReadOptions::default(), &Unguided)?;
//! let mut rows = file.tables[0].rows();
//! assert_eq!(rows.advance().map(|row| row.cell(1).text), Some("name"));
//! # Ok::<(), rowplan_model::Error>(())
//! ```

mod cell;
mod grid;
mod header;
mod json;
mod open;
mod table;
mod workbook;
mod write;

pub use cell::{Cell, Kind, serial_date};
pub use grid::Grid;
pub use header::{RawRow, likely_header, top_rows};
pub use open::{Detection, Format, Guide, Opened, ReadOptions, Unguided, open};
pub use rowplan_dialect::{Dialect, DialectHints, Escape, Fault, LineEnd};
pub use table::{Cells, Reader, Table};
pub use write::{CsvStyle, Heading, JsonWriter, WorkbookWriter, guard, unguard};
