use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::names::{printable, shortened};
use crate::{Code, Severity};

/// The table that rows came from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The table's position among those of the import, from 0.
    pub table: u16,
    /// The file's name.
    pub file: Option<Arc<str>>,
    /// The sheet's name.
    pub sheet: Option<Arc<str>>,
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, &self.sheet) {
            (Some(file), Some(sheet)) => write!(out, "{file}, sheet {sheet}"),
            (None, Some(sheet)) => write!(out, "sheet {sheet}"),
            (Some(file), None) => out.write_str(file),
            (None, None) => Ok(()),
        }
    }
}

/// Something wrong with an input, where it is, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// Whether it stops the import.
    pub severity: Severity,
    /// Its kind.
    pub code: Code,
    /// The file and sheet.
    #[serde(flatten)]
    pub origin: Origin,
    /// The row's number as a spreadsheet shows it; in JSON, the record's position from 1.
    pub row: Option<u32>,
    /// The column's header, as written.
    pub column: Option<String>,
    /// The cell or value at fault.
    pub value: Option<String>,
    /// What is wrong and what to do, in English.
    pub message: String,
    /// What fills the blanks of the code's [template](Code::template), for a host that translates it.
    pub arguments: IndexMap<String, String>,
}

/// The most characters of a value that a message quotes.
const QUOTED: usize = 120;

impl Problem {
    /// A problem of this kind, as yet without a place or arguments.
    pub fn new(code: Code) -> Self {
        let (severity, message) = (code.severity(), code.template().to_owned());
        let (origin, arguments) = Default::default();
        Self { severity, code, origin, row: None, column: None, value: None, message, arguments }
    }

    /// Fills a blank in the message.
    #[must_use]
    pub fn with(mut self, name: &str, argument: impl fmt::Display) -> Self {
        let limit = if matches!(name, "value" | "stored") { QUOTED } else { 10 * QUOTED };
        let argument = shortened(&argument.to_string(), limit).into_owned();
        if name == "value" {
            self.value = Some(argument.clone());
        }
        self.arguments.insert(name.to_owned(), argument);
        self.message = self.translate(self.code.template());
        self
    }

    /// Fills a template of the host's, in any language, with this problem's arguments.
    pub fn translate(&self, template: &str) -> String {
        let mut pieces = template.split('{');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |message, piece| {
            let (name, rest) = piece.split_once('}').unwrap_or(("", piece));
            message + self.arguments.get(name).map_or("", String::as_str) + rest
        })
    }

    /// Places the problem in a table, and in a row if one is given.
    #[must_use]
    pub fn at(self, origin: &Origin, row: impl Into<Option<u32>>) -> Self {
        Self { origin: origin.clone(), row: row.into(), ..self }
    }

    /// Places the problem in a column.
    #[must_use]
    pub fn in_column<'a>(self, header: impl Into<Option<&'a str>>) -> Self {
        Self { column: header.into().map(|header| shortened(header, 10 * QUOTED).into_owned()), ..self }
    }

    /// A refusal of something that the caller set.
    pub fn option(option: &str, reason: impl fmt::Display) -> Self {
        Self::new(Code::InvalidOption).with("option", option).with("reason", reason)
    }

    /// A problem whose message has the one blank `reason`.
    pub fn because(code: Code, reason: impl fmt::Display) -> Self {
        Self::new(code).with("reason", reason)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = Some(self.origin.to_string()).filter(|origin| !origin.is_empty());
        let column = self.column.as_ref().map(|header| format!("column \"{header}\""));
        let place: Vec<_> = [origin, self.row.map(|row| format!("row {row}")), column].into_iter().flatten().collect();
        let colon = if place.is_empty() { "" } else { ": " };
        out.write_str(&printable(&format!("{}{colon}{}", place.join(", "), self.message)))
    }
}

/// The problems of an import. All are counted; the first ones are kept, errors before warnings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problems {
    limit: usize,
    errors: Vec<Problem>,
    warnings: Vec<Problem>,
    counts: BTreeMap<Code, u64>,
    /// Table, row and cause of every error in a row.
    failed: Vec<(u16, u32, Code)>,
    /// The errors that skipping rows cannot get past.
    fatal: u64,
}

impl Default for Problems {
    fn default() -> Self {
        Self::keeping(crate::Limits::default().problems)
    }
}

impl Problems {
    /// An empty list that keeps the details of `limit` problems.
    pub fn keeping(limit: usize) -> Self {
        let (errors, warnings, counts, failed) = Default::default();
        Self { limit: limit.max(1), errors, warnings, counts, failed, fatal: 0 }
    }

    /// Adds a problem. An error added this way cannot be skipped.
    pub fn push(&mut self, problem: Problem) {
        self.fatal += u64::from(problem.severity == Severity::Error);
        *self.counts.entry(problem.code).or_default() += 1;
        self.keep(problem);
    }

    /// Adds a problem that concerns one row alone, or with row 0 one change that no row asks for.
    /// `describe` runs only if there is room for the details.
    pub fn in_row(&mut self, code: Code, origin: &Origin, row: u32, describe: impl FnOnce(Problem) -> Problem) {
        *self.counts.entry(code).or_default() += 1;
        if code.severity() == Severity::Error {
            self.failed.push((origin.table, row, code));
        }
        if self.has_room(code.severity()) {
            self.keep(describe(Problem::new(code)).at(origin, Some(row).filter(|&row| row > 0)));
        }
    }

    /// Whether the details of another problem would be kept.
    pub fn has_room(&self, severity: Severity) -> bool {
        self.errors.len() + if severity == Severity::Error { 0 } else { self.warnings.len() } < self.limit
    }

    fn keep(&mut self, problem: Problem) {
        match problem.severity {
            severity if !self.has_room(severity) => {}
            Severity::Error => self.errors.push(problem),
            Severity::Warning => self.warnings.push(problem),
        }
        self.warnings.truncate(self.limit - self.errors.len());
    }

    /// Adds all of `other`.
    pub fn merge(&mut self, other: Problems) {
        other.errors.into_iter().chain(other.warnings).for_each(|problem| self.keep(problem));
        other.counts.into_iter().for_each(|(code, count)| *self.counts.entry(code).or_default() += count);
        self.failed.extend(other.failed);
        self.fatal += other.fatal;
    }

    /// Puts the kept problems in the order of their rows.
    pub fn sort(&mut self) {
        for kept in [&mut self.errors, &mut self.warnings] {
            kept.sort_by_key(|problem| (problem.origin.table, problem.row));
        }
    }

    /// The kept problems, errors first.
    pub fn iter(&self) -> impl Iterator<Item = &Problem> {
        self.errors.iter().chain(&self.warnings)
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Problem> {
        self.errors.iter_mut().chain(&mut self.warnings)
    }

    /// The kept errors.
    pub fn errors(&self) -> impl Iterator<Item = &Problem> {
        self.errors.iter()
    }

    /// How many problems there are of each kind, kept or not.
    pub fn counts(&self) -> &BTreeMap<Code, u64> {
        &self.counts
    }

    /// How many problems have this severity, kept or not.
    pub fn count(&self, severity: Severity) -> u64 {
        self.counts.iter().filter(|(code, _)| code.severity() == severity).map(|(_, count)| count).sum()
    }

    /// Whether there is an error.
    pub fn has_errors(&self) -> bool {
        self.count(Severity::Error) > 0
    }

    /// Whether every error goes away if its row is left out.
    pub fn can_be_skipped(&self) -> bool {
        self.fatal == 0
    }

    /// The table, row number and cause of every error in a row, kept or not.
    pub fn failed_rows(&self) -> &[(u16, u32, Code)] {
        &self.failed
    }

    /// Fails with these problems if one of them is an error.
    pub fn refuse(mut self) -> crate::Result<Self> {
        self.sort();
        if self.has_errors() { Err(self.into()) } else { Ok(self) }
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        let mut problems = Self::default();
        problems.push(problem);
        problems
    }
}

/// The first error, and how many more there are.
impl fmt::Display for Problems {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.iter().next(), self.count(Severity::Error)) {
            (None, _) => out.write_str("no problems"),
            (Some(first), ..=1) => write!(out, "{first}"),
            (Some(first), errors) => write!(out, "{first} (and {} more)", errors - 1),
        }
    }
}
