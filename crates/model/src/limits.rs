use crate::{Code, Problem, Result};

/// The most that one input may hold. The defaults are far above real files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes in a file: 2 GiB. Text of 4 GiB or more is never read.
    pub input_bytes: usize,
    /// Bytes in a workbook once it is inflated, with merged and repeated cells counted each time: 512 MiB. A sheet's
    /// markup counts towards `input_bytes` instead, unless it inflates more than 32 times.
    pub inflated_bytes: usize,
    /// Columns in a table: 16,384, as in a sheet.
    pub columns: usize,
    /// Bytes in a cell: 16 MiB.
    pub cell_bytes: usize,
    /// References in one header path: 16.
    pub path_depth: usize,
    /// Levels of nesting in JSON: 64.
    pub json_depth: usize,
    /// Problems that are kept with their details: 1,000. All are counted.
    pub problems: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            input_bytes: 2 << 30,
            inflated_bytes: 512 << 20,
            columns: 16_384,
            cell_bytes: 16 << 20,
            path_depth: 16,
            json_depth: 64,
            problems: 1000,
        }
    }
}

impl Limits {
    /// Refuses `found` if it is past `limit`. `what` names the limit in the message.
    pub fn check(what: &str, found: usize, limit: usize) -> Result<()> {
        if found > limit { Err(Self::exceeded(what, limit).into()) } else { Ok(()) }
    }

    /// The problem that names a limit.
    pub fn exceeded(what: &str, limit: usize) -> Problem {
        Problem::new(Code::LimitExceeded).with("what", what).with("limit", limit)
    }
}
