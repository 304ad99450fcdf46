//! Records as files that import again without a change.

mod encoder;
mod layout;
mod related;
mod request;
mod run;
mod template;

use std::io::Write;
use std::path::Path;

use jiff::Timestamp;
use rowplan_formats::Format;
use rowplan_mapping::DecimalMark;
use rowplan_model::{
    AsyncReadStore, Blocking, Comparison, Problem, Progress, ReadStore, Result, Schema, Value, View, run_blocking,
};
use rowplan_planner::{Guard, Policy};
use serde::Serialize;

use crate::AtomicFile;
use crate::import::{setters, strings};

/// How columns are named.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Headers {
    /// `people.hired`, which tells an import the entity.
    #[default]
    Paths,
    /// `hired`
    Names,
    /// `Start date`, or the name where there is no label.
    Labels,
    /// `hired__Date`
    Typed,
}

/// What an export wrote.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// The number of records.
    pub records: u64,
    /// If the limit was reached, the cursor to give to [`Export::after`] for the next page.
    pub next: Option<String>,
}

/// Writes an entity's records as CSV, JSON or XLSX. Memory does not grow with their number.
///
/// ```
/// use rowplan::{Export, Format, Import, MemoryStore, Schema};
///
/// let schema = Schema::parse("{version: 1, entities: {item: {fields: {code: {type: text}}, keys: [[code]]}}}")?;
/// let mut store = MemoryStore::new();
/// Import::new(&schema).bytes("new.csv", "code\nB2\nA1\n")?.plan(&mut store)?.apply(&mut store)?;
///
/// let mut file = Vec::new();
/// Export::new(&schema, "item").format(Format::Jsonl).write(&mut store, &mut file)?;
/// assert_eq!(file, b"{\"item.code\":\"A1\"}\n{\"item.code\":\"B2\"}\n");
/// # Ok::<(), rowplan::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Export {
    schema: Schema,
    entities: Vec<String>,
    guard: Guard,
    /// The columns, conditions and order that are given as text.
    choice: View,
    view: Option<String>,
    filter: Vec<(String, Comparison, Value<'static>)>,
    offset: u64,
    limit: Option<u64>,
    after: Option<String>,
    as_of: Option<Timestamp>,
    headers: Headers,
    is_for_editing: bool,
    is_template: bool,
    format: Option<Format>,
    delimiter: Option<char>,
    quote: char,
    decimal_mark: DecimalMark,
    encoding: String,
    threads: bool,
    progress: Progress,
}

impl Export {
    /// An export of every record of an entity that is not deleted, in the order of its first key.
    pub fn new(schema: &Schema, entity: impl Into<String>) -> Self {
        Self {
            schema: schema.clone(),
            entities: vec![entity.into()],
            guard: Guard::default(),
            choice: View::default(),
            view: None,
            filter: Vec::new(),
            offset: 0,
            limit: None,
            after: None,
            as_of: None,
            headers: Headers::Paths,
            is_for_editing: false,
            is_template: false,
            format: None,
            delimiter: None,
            quote: '"',
            decimal_mark: DecimalMark::Point,
            encoding: "utf-8".into(),
            threads: true,
            progress: Progress::new(),
        }
    }

    setters! { this;
        /// Adds an entity, as another sheet of a workbook.
        and(entity: impl Into<String>) { this.entities.push(entity.into()) }
        /// Fences the export: only records with this value are read.
        scope(field: impl Into<String>, value: impl Into<Value<'static>>) { this.guard.scope.push((field.into(), value.into())) }
        /// Keeps hidden fields out of the export, and closed ones out of a template.
        policy(policy: Policy) { this.guard.policy = policy }
        /// Chooses the columns, as header paths.
        columns(paths: impl IntoIterator<Item = impl Into<String>>) { this.choice.columns = strings(paths) }
        /// Keeps the records whose field compares so with a value.
        filter(field: impl Into<String>, comparison: Comparison, value: impl Into<Value<'static>>) { this.filter.push((field.into(), comparison, value.into())) }
        /// Keeps the records that meet a condition as a person types it: `level>=3`, `name!=Bo`, or `phone=` for null.
        filter_text(condition: impl Into<String>) { this.choice.filter.push(condition.into()) }
        /// Sorts by these fields, each with `-` in front for descending order.
        sort(fields: impl IntoIterator<Item = impl Into<String>>) { this.choice.order = strings(fields) }
        /// Takes columns, filter and order from one of the entity's views. Other settings add to it or replace its own.
        view(name: impl Into<String>) { this.view = Some(name.into()) }
        /// Passes over the first records.
        offset(count: u64) { this.offset = count }
        /// Writes at most so many records.
        limit(count: u64) { this.limit = Some(count) }
        /// Goes on after an earlier page, from its [`Exported::next`]. Writes in between move no record across the gap.
        after(cursor: impl Into<String>) { this.after = Some(cursor.into()) }
        /// Exports the records as they were at an instant. A store without their history refuses.
        as_of(instant: Timestamp) { this.as_of = Some(instant) }
        /// Sets how columns are named.
        headers(headers: Headers) { this.headers = headers }
        /// Adds a `_STAMP` column, so that on import an untouched cell never reverts a newer stored value.
        for_editing(stamps: bool) { this.is_for_editing = stamps }
        /// Writes no records, only the writable columns. In XLSX they get notes, formats and drop-down lists.
        template() { this.is_template = true }
        /// Sets the format. The default is the file's extension, else CSV.
        format(format: Format) { this.format = Some(format) }
        /// Sets the delimiter of CSV.
        delimiter(delimiter: char) { this.delimiter = Some(delimiter) }
        /// Sets the quote of CSV.
        quote(quote: char) { this.quote = quote }
        /// Sets the decimal mark of CSV.
        decimal_mark(mark: DecimalMark) { this.decimal_mark = mark }
        /// Writes CSV as spreadsheets expect it where the decimal mark is a comma: `1,5;2,5`.
        semicolon_locale() { (this.delimiter, this.decimal_mark) = (Some(';'), DecimalMark::Comma) }
        /// Sets the encoding of CSV. The default is UTF-8 with the mark that Excel needs.
        encoding(name: impl Into<String>) { this.encoding = name.into() }
        /// With `false`, no thread is started. By default one formats records while the store is read.
        threads(allowed: bool) { this.threads = allowed }
        /// Reports to this handle, which can also cancel the export.
        progress(progress: &Progress) { this.progress = progress.clone() }
    }

    /// Writes the export.
    ///
    /// # Errors
    /// If a setting names nothing, the format cannot hold a value, or the store or the writer fails.
    pub fn write(&self, store: &mut (impl ReadStore + ?Sized), out: impl Write + Send) -> Result<Exported> {
        run_blocking(self.write_async(&mut Blocking(store), out))
    }

    /// [`write`](Self::write) for an async store.
    ///
    /// # Errors
    /// As [`write`](Self::write).
    pub async fn write_async(&self, store: &mut impl AsyncReadStore, mut out: impl Write + Send) -> Result<Exported> {
        use tracing::Instrument;
        run::run(self, store, &mut out).instrument(tracing::info_span!("export", entities = self.entities.len())).await
    }

    /// Writes the export as a file, which appears whole or not at all.
    ///
    /// # Errors
    /// As [`write`](Self::write), and if the format is not set and the extension names none.
    pub fn file(&self, store: &mut (impl ReadStore + ?Sized), path: impl AsRef<Path>) -> Result<Exported> {
        run_blocking(self.file_async(&mut Blocking(store), path.as_ref()))
    }

    /// [`file`](Self::file) for an async store.
    ///
    /// # Errors
    /// As [`file`](Self::file).
    pub async fn file_async(&self, store: &mut impl AsyncReadStore, path: impl AsRef<Path>) -> Result<Exported> {
        let (extension, mut own) =
            (path.as_ref().extension().unwrap_or_default().to_string_lossy().to_lowercase(), self.clone());
        let unknown = || {
            Problem::option("file name", "it must end in .csv, .tsv, .json, .jsonl or .xlsx, unless the format is set")
        };
        own.format = Some(self.format.or(Format::from_extension(&extension)).ok_or_else(unknown)?);
        own.delimiter = self.delimiter.or((extension == "tsv").then_some('\t'));
        let mut file = AtomicFile::create(path)?;
        let exported = own.write_async(store, &mut file).await?;
        file.keep()?;
        Ok(exported)
    }
}
