//! Writing cells as CSV, JSON and XLSX.

mod csv;
mod json;
mod xlsx;

pub use csv::{CsvStyle, guard, unguard};
pub use json::JsonWriter;
pub use xlsx::{Heading, WorkbookWriter};

fn refuse(reason: impl std::fmt::Display) -> rowplan_model::Error {
    rowplan_model::Problem::because(rowplan_model::Code::CannotExport, reason).into()
}
