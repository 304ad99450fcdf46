//! SQL mappings: an administrator's queries turn uploaded files into rows for entities.
//!
//! rowplan's own readers fill DuckDB's tables, because DuckDB's would guess day and month and round long decimals.
//! A query can see those tables and nothing else.

mod engine;
mod load;
mod mapping;
mod results;

pub use mapping::{FileSlot, Mapping, QueryLimits};
pub use results::{Results, Setting};

fn invalid(reason: impl std::fmt::Display) -> rowplan_model::Error {
    rowplan_model::Problem::option("mapping", reason).into()
}
