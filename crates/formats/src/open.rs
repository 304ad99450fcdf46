//! Finds what a file is from its content, and reads it into tables.

use rowplan_dialect::{Dialect, DialectHints, decode, sniff};
use rowplan_model::{Code, Limits, Problem, Problems, Result};
use serde::Serialize;

use crate::{Table, json, workbook};

/// A kind of file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Format {
    /// Delimited text, whatever the delimiter.
    Csv,
    /// A JSON array of records, or an object that wraps one.
    Json,
    /// One JSON record after another.
    Jsonl,
    /// An Excel workbook.
    Xlsx,
    /// An Excel 97 workbook.
    Xls,
    /// A binary Excel workbook.
    Xlsb,
    /// An OpenDocument spreadsheet.
    Ods,
}

impl Format {
    /// The format's usual extension.
    pub fn name(self) -> &'static str {
        ["csv", "json", "jsonl", "xlsx", "xls", "xlsb", "ods"][self as usize]
    }

    /// The format that an extension names.
    pub fn from_extension(extension: &str) -> Option<Self> {
        match extension.to_ascii_lowercase().as_str() {
            "tsv" | "txt" => Some(Self::Csv),
            "ndjson" => Some(Self::Jsonl),
            name => [Self::Csv, Self::Json, Self::Jsonl, Self::Xlsx, Self::Xls, Self::Xlsb, Self::Ods]
                .into_iter()
                .find(|format| format.name() == name),
        }
    }
}

/// What is set by hand about a file. The rest is found from its content.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The format.
    pub format: Option<Format>,
    /// The encoding's name.
    pub encoding: Option<String>,
    /// Where files usually come from, such as `pl` or `zh-TW`. It guides the guess of a legacy encoding.
    pub locale: Option<String>,
    /// The dialect.
    pub dialect: DialectHints,
    /// The sheets to read; none means all that are visible.
    pub sheets: Vec<String>,
    /// The most that the file may hold.
    pub limits: Limits,
    /// Whether to do without a second thread.
    pub one_thread: bool,
}

/// What a caller who has a schema can tell a reader.
pub trait Guide {
    /// Whether a cell is a header that the caller knows. It breaks ties between dialects.
    fn is_name(&self, cell: &str) -> bool;

    /// Whether the JSON at this dotted path is one value, and is not to be spread over columns.
    fn is_whole(&self, path: &str) -> bool;
}

/// The guide of a caller who has no schema.
#[derive(Clone, Copy, Debug)]
pub struct Unguided;

impl Guide for Unguided {
    fn is_name(&self, _: &str) -> bool {
        false
    }

    fn is_whole(&self, _: &str) -> bool {
        false
    }
}

/// What was found out about a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Detection {
    /// Its format.
    pub format: Format,
    /// The encoding of a text file.
    pub encoding: Option<&'static str>,
    /// If the encoding is a guess, a piece of the text that depends on it.
    pub sample: Option<String>,
    /// The dialect of delimited text.
    #[serde(flatten)]
    pub dialect: Option<Dialect>,
    /// A workbook's visible sheets.
    pub sheets: Vec<String>,
    /// Its hidden sheets.
    pub hidden_sheets: Vec<String>,
}

impl Detection {
    pub(crate) fn new(format: Format) -> Self {
        Self { format, encoding: None, sample: None, dialect: None, sheets: Vec::new(), hidden_sheets: Vec::new() }
    }
}

/// A file that has been opened.
#[derive(Debug)]
pub struct Opened {
    /// What it is.
    pub detection: Detection,
    /// Its tables: one, or one for each sheet that was read.
    pub tables: Vec<Table>,
    /// Warnings about it.
    pub problems: Problems,
}

const SIGNATURES: [(&[u8], &str); 8] = [
    (b"%PDF-", "it is a PDF document"),
    (b"\x89PNG", "it is a picture"),
    (b"\xFF\xD8\xFF", "it is a picture"),
    (b"\x1F\x8B", "it is compressed with gzip"),
    (b"SQLite format 3\0", "it is a SQLite database"),
    (b"{\\rtf", "it is a rich-text document"),
    (b"\xFF\xFE\0\0", "its encoding is UTF-32"),
    (b"\0\0\xFE\xFF", "its encoding is UTF-32"),
];

/// Opens a file of any format.
///
/// # Errors
/// If it is empty, is no table, is past a limit, or cannot be decoded without a guess.
pub fn open(bytes: Vec<u8>, options: &ReadOptions, guide: &dyn Guide) -> Result<Opened> {
    let limit = options.limits.input_bytes;
    Limits::check("bytes in a file", bytes.len(), limit)?;
    let is_text = |format| matches!(format, Format::Csv | Format::Json | Format::Jsonl);
    if !options.format.map_or(!workbook::is_container(&bytes), is_text) {
        return workbook::open(&bytes, options);
    }
    let no_table = |reason| Err(Problem::because(Code::NotATable, reason).into());
    if let Some((_, reason)) = SIGNATURES.iter().find(|(start, _)| bytes.starts_with(start)) {
        return no_table(*reason);
    }
    let is_binary = |byte: &&u8| matches!(byte, 2..=8 | 14..=25);
    let head = &bytes[..bytes.len().min(4096)];
    let has_mark = head.starts_with(b"\xFF\xFE") || head.starts_with(b"\xFE\xFF");
    if !has_mark && options.encoding.is_none() && head.iter().filter(is_binary).count() * 25 > head.len().max(100) {
        return no_table("it holds binary data, or its encoding must be named");
    }

    let decoded = decode(bytes, options.encoding.as_deref(), options.locale.as_deref())?;
    let text = decoded.text;
    Limits::check("bytes of text in a file", text.len(), limit.min(u32::MAX as usize / 2))?;
    let start = text.trim_start();
    if start.is_empty() {
        return Err(Problem::new(Code::EmptyFile).into());
    }
    let is_markup = |tag: &&str| start.get(..tag.len()).is_some_and(|own| own.eq_ignore_ascii_case(tag));
    if options.format.is_none() && ["<!doctype", "<html", "<?xml", "<table"].iter().any(is_markup) {
        return no_table("it is an HTML or XML document");
    }

    let mut problems = Problems::default();
    if let Some(sample) = &decoded.sample {
        problems.push(Problem::new(Code::GuessedEncoding).with("encoding", decoded.encoding).with("sample", sample));
    }
    let (format, table) = if options.format.map_or(json::is_likely(start), |format| format != Format::Csv) {
        json::read(&text, options.format == Some(Format::Jsonl), &options.limits, guide)?
    } else {
        let dialect = sniff(&text, &options.dialect, &|cell| guide.is_name(cell));
        let is_usable = |mark: char| !matches!(mark, '\n' | '\r');
        if !is_usable(dialect.delimiter)
            || dialect.quote.is_some_and(|quote| !quote.is_ascii() || !is_usable(quote) || quote == dialect.delimiter)
        {
            return Err(
                Problem::option("delimiter or quote", "they must differ, end no line, and the quote be ASCII").into()
            );
        }
        (Format::Csv, Table::delimited(text, dialect))
    };
    let (encoding, dialect) = (Some(decoded.encoding), table.dialect());
    let detection = Detection { encoding, sample: decoded.sample, dialect, ..Detection::new(format) };
    Ok(Opened { detection, tables: vec![table], problems })
}
