//! The commands and their options.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rowplan::{Blank, DateOrder, DecimalMark, Escape, Format, LineEnd, Mode};

/// Turns a CSV, XLSX or JSON file into a plan of creates, updates and deletes, applies exactly that, and can undo it.
#[derive(Parser)]
#[command(
    name = "rowplan",
    version,
    after_help = "Exit status: 0 done; 1 refused, and nothing was written; 2 wrong usage."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON object, on refusals too
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Report a file's format, encoding and dialect
    Sniff(OneFile),
    /// Print a file's table as UTF-8 CSV, with the cells as found
    Read(OneFile),
    #[command(flatten)]
    OnDatabase(Box<Job>),
}

#[derive(Subcommand)]
pub enum Job {
    /// Show how a file is read: totals, how each column binds, and the first rows
    Preview(Input),
    /// Show the changes that files ask for, and write nothing
    Plan {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        review: Review,
        /// Save the plan, to apply later
        #[arg(long, value_name = "PLAN")]
        out: Option<PathBuf>,
    },
    /// Apply a saved plan
    Apply {
        /// The file that `plan --out` saved
        plan: PathBuf,
        /// Write N changes at a time, and keep each write; applying the plan again resumes
        #[arg(long, value_name = "N")]
        chunk: Option<usize>,
        #[command(flatten)]
        database: Database,
        #[command(flatten)]
        review: Review,
        #[command(flatten)]
        writing: Writing,
    },
    /// Plan, show, ask and apply
    Import {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        review: Review,
        #[command(flatten)]
        writing: Writing,
    },
    /// Plan and apply the inverse of a receipt
    Undo {
        /// The file that `--receipt` saved
        #[arg(value_name = "RECEIPT")]
        done: PathBuf,
        #[command(flatten)]
        database: Database,
        #[command(flatten)]
        review: Review,
        #[command(flatten)]
        writing: Writing,
    },
    /// Write records as CSV, TSV, JSON, JSON Lines or XLSX
    Export(Exporting),
    /// Write an empty file to fill in
    Template(Exporting),
    /// Print the schema as it was read, ready to edit
    Schema(Database),
}

#[derive(Args)]
pub struct Database {
    /// A SQLite file, or a postgres:// URL
    #[arg(long, value_name = "DB", env = "ROWPLAN_DB", hide_env_values = true)]
    pub db: String,
    /// A YAML or JSON file that refines the database's schema
    #[arg(long, value_name = "FILE")]
    pub schema: Option<PathBuf>,
    /// Read, change and point at only the records with this value
    #[arg(long, value_name = "FIELD=VALUE", value_parser = pair)]
    pub scope: Vec<(String, String)>,
    /// Start no thread for reading or writing files
    #[arg(long)]
    pub no_threads: bool,
}

#[derive(Args)]
pub struct OneFile {
    /// The file, or - for standard input
    pub file: PathBuf,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// csv, json, jsonl, xlsx, xls, xlsb or ods [default: from the content]
    #[arg(long, value_parser = format)]
    pub format: Option<Format>,
    /// One character, or tab
    #[arg(long, value_name = "C", value_parser = character)]
    pub delimiter: Option<char>,
    /// One character, or none
    #[arg(long, value_name = "C", value_parser = quote)]
    pub quote: Option<Quote>,
    /// How a quote is written inside quotes: double or backslash
    #[arg(long, value_parser = escape)]
    pub escape: Option<Escape>,
    /// What ends a row: lf, crlf or cr [default: any]
    #[arg(long, value_parser = line_end)]
    pub line_end: Option<LineEnd>,
    /// Such as utf-8 or windows-1252
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<String>,
    /// Where the file comes from, such as pl, to guide the guess of its encoding
    #[arg(long)]
    pub locale: Option<String>,
    /// A sheet to read; may be repeated
    #[arg(long, value_name = "NAME")]
    pub sheet: Vec<String>,
    /// Headers by position, which may be typed: 'a__String,b__Int'
    #[arg(long, value_delimiter = ',')]
    pub header: Vec<String>,
    /// With --header, skip the file's first row
    #[arg(long)]
    pub ignore_header: bool,
}

#[derive(Args)]
pub struct Input {
    /// The files, or - for standard input
    #[arg(value_name = "FILE", required_unless_present = "from_query")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub database: Database,
    #[command(flatten)]
    pub reading: Reading,
    /// Bind a column by hand; 'HEADER=' ignores it
    #[arg(long, value_name = "HEADER=PATH", value_parser = last_pair)]
    pub map: Vec<(String, String)>,
    /// Read cells that are missing from the end of a row as absent
    #[arg(long)]
    pub short_rows: bool,
    /// dmy, mdy or ymd
    #[arg(long, value_name = "ORDER", help_heading = "Values")]
    pub date_order: Option<DateOrder>,
    /// . or ,
    #[arg(long, value_name = "C", help_heading = "Values")]
    pub decimal_mark: Option<DecimalMark>,
    /// The zone of times without an offset [default: UTC]
    #[arg(long, value_name = "NAME", value_parser = TimeZone::get, help_heading = "Values")]
    pub time_zone: Option<TimeZone>,
    /// What a blank cell does: clear or keep
    #[arg(long, default_value = "clear", help_heading = "Values")]
    pub blank: Blank,
    #[command(flatten)]
    pub planning: Planning,
    #[command(flatten)]
    pub querying: Querying,
}

#[derive(Args)]
#[command(next_help_heading = "Planning")]
pub struct Planning {
    /// The entity to import into [default: from the headers, the sheet or the file]
    #[arg(long, value_name = "NAME")]
    pub entity: Option<String>,
    /// Match rows by these fields
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub key: Vec<String>,
    /// merge, update, overwrite, insert or replace
    #[arg(long, default_value = "merge")]
    pub mode: Mode,
    /// Match keys in any letter case
    #[arg(long)]
    pub ignore_case: bool,
    /// Update only these fields
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub only: Vec<String>,
    /// Delete the records that no row names
    #[arg(long)]
    pub prune: bool,
    /// Let a prune delete up to N records
    #[arg(long, value_name = "N")]
    pub max_delete: Option<u64>,
    /// Let a row that matches by id change all the record's other keys
    #[arg(long)]
    pub allow_rekey: bool,
    /// Create the table, from typed headers or else from the values
    #[arg(long)]
    pub create_table: bool,
    /// Write the rows that have errors to this file, with their reasons
    #[arg(long, value_name = "FILE")]
    pub failed_rows: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Queries")]
pub struct Querying {
    /// Map the files with a SELECT, in which $p0 is the first file and $p1 the second
    #[arg(long, value_name = "QUERY", conflicts_with_all = ["mapping", "from_query"])]
    pub sql: Option<String>,
    /// Bind the result by position: id, name, then these fields in lexicographic order
    #[arg(long, value_name = "A,B", value_delimiter = ',', num_args = 0..=1, requires = "sql")]
    pub positional: Option<Vec<String>>,
    /// Map the files with the queries of a mapping file
    #[arg(long, value_name = "FILE", conflicts_with = "from_query")]
    pub mapping: Option<PathBuf>,
    /// A SQLite file or postgres:// URL to read rows from
    #[arg(long, value_name = "DB", requires = "from_query", env = "ROWPLAN_FROM_DB", hide_env_values = true)]
    pub from_db: Option<String>,
    /// The SELECT that gives the rows; `preview` is its test run
    #[arg(long, value_name = "QUERY", requires = "from_db")]
    pub from_query: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Review")]
pub struct Review {
    /// List every change, and not only the first of each kind
    #[arg(long)]
    pub all: bool,
    /// Leave out the rows that have errors, and all that depends on them
    #[arg(long)]
    pub skip_errors: bool,
    /// Leave out the changes of these rows, and all that depends on them
    #[arg(long, value_name = "ROW,ROW", value_delimiter = ',')]
    pub skip_rows: Vec<u32>,
}

#[derive(Args)]
#[command(next_help_heading = "Applying")]
pub struct Writing {
    /// Write without asking
    #[arg(long, short)]
    pub yes: bool,
    /// Save what was done, for `undo`
    #[arg(long, value_name = "FILE")]
    pub receipt: Option<PathBuf>,
}

#[derive(Args)]
pub struct Exporting {
    /// The entity; several go into one workbook
    #[arg(value_name = "ENTITY", required = true)]
    pub entities: Vec<String>,
    #[command(flatten)]
    pub database: Database,
    /// The file, whose extension gives the format, or - for standard output
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    /// csv, json, jsonl or xlsx
    #[arg(long, value_parser = format)]
    pub format: Option<Format>,
    /// The columns, as header paths
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub columns: Vec<String>,
    /// A condition such as level>=3; may be repeated
    #[arg(long = "where", value_name = "FIELD=VALUE")]
    pub conditions: Vec<String>,
    /// The fields to sort by, each with - in front for descending order
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    pub sort: Vec<String>,
    /// One of the entity's views in the schema file
    #[arg(long, value_name = "NAME")]
    pub view: Option<String>,
    /// Write at most N records
    #[arg(long, value_name = "N")]
    pub limit: Option<u64>,
    /// Pass over the first N records
    #[arg(long, value_name = "N", default_value = "0")]
    pub offset: u64,
    /// Go on after the cursor that an export with --limit gave
    #[arg(long, value_name = "CURSOR")]
    pub after: Option<String>,
    /// The records as they were at an instant, such as 2024-12-31T00:00Z
    #[arg(long, value_name = "TIME")]
    pub as_of: Option<Timestamp>,
    /// How columns are named
    #[arg(long, default_value = "paths")]
    pub headers: Headers,
    /// Add a _STAMP column, so that untouched cells never revert newer values
    #[arg(long)]
    pub for_editing: bool,
    /// One character, or tab
    #[arg(long, value_name = "C", value_parser = character)]
    pub delimiter: Option<char>,
    /// One character
    #[arg(long, value_name = "C", value_parser = character)]
    pub quote: Option<char>,
    /// . or ,
    #[arg(long, value_name = "C")]
    pub decimal_mark: Option<DecimalMark>,
    /// Semicolons between cells, and decimal commas
    #[arg(long)]
    pub semicolon_locale: bool,
    /// Such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Headers {
    Paths,
    Names,
    Labels,
    Typed,
}

#[derive(Clone, Copy)]
pub struct Quote(pub Option<char>);

type Parsed<T> = Result<T, &'static str>;

fn character(text: &str) -> Parsed<char> {
    if matches!(text, "tab" | "\\t") { Ok('\t') } else { text.parse().map_err(|_| "expected one character") }
}

fn quote(text: &str) -> Parsed<Quote> {
    if matches!(text, "" | "none") { Ok(Quote(None)) } else { character(text).map(|quote| Quote(Some(quote))) }
}

fn one_of<T: Copy>(text: &str, choices: &[(&str, T)], expected: &'static str) -> Parsed<T> {
    choices.iter().find(|(name, _)| *name == text).map(|(_, choice)| *choice).ok_or(expected)
}

fn escape(text: &str) -> Parsed<Escape> {
    one_of(text, &[("double", Escape::Double), ("backslash", Escape::Backslash)], "expected double or backslash")
}

fn line_end(text: &str) -> Parsed<LineEnd> {
    one_of(
        text,
        &[("any", LineEnd::Any), ("lf", LineEnd::Lf), ("crlf", LineEnd::Crlf), ("cr", LineEnd::Cr)],
        "expected lf, crlf or cr",
    )
}

fn format(text: &str) -> Parsed<Format> {
    Format::from_extension(text).ok_or("expected csv, json, jsonl, xlsx, xls, xlsb or ods")
}

fn pair(text: &str) -> Parsed<(String, String)> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("expected NAME=VALUE")
}

fn last_pair(text: &str) -> Parsed<(String, String)> {
    text.rsplit_once('=').map(|(header, path)| (header.trim().into(), path.trim().into())).ok_or("expected HEADER=PATH")
}
