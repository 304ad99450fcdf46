//! A DuckDB that can reach nothing but its own tables.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use duckdb::arrow::array::{Array, AsArray};
use duckdb::{Config, Connection};
use rowplan_formats::{Grid, Kind};
use rowplan_model::{Error, Problem, Progress, Result};

use crate::{QueryLimits, Setting};

/// The readers that a query may call. Each gives the table that its parameter names, and takes no option.
const READERS: [&str; 7] =
    ["read_csv", "read_csv_auto", "read_json", "read_json_auto", "read_ndjson", "read_xlsx", "read_file"];

/// The table for a reader's argument. A path must not get through, because DuckDB would hand it to a reader again, for ever.
const TABLE: &str =
    "CASE WHEN regexp_full_match(file, '_p[0-9]+') THEN file ELSE '\"reading other files is disabled\"' END";

pub(crate) struct Engine<'a> {
    pub connection: Connection,
    limits: QueryLimits,
    progress: &'a Progress,
}

pub(crate) fn failed(error: duckdb::Error) -> Error {
    let text = error.to_string();
    let reason = text.split("\n\nLINE").next().unwrap_or_default().replace('\n', " ");
    let is_about_options = READERS.iter().any(|reader| reason.to_lowercase().contains(&format!("macro {reader}(")));
    Problem::option(
        "query",
        if is_about_options {
            "a reader takes a file's parameter and no option; set reading options on the import"
        } else {
            reason.trim_end_matches(['.', '!', ' '])
        },
    )
    .into()
}

pub(crate) fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The query with `_` for the `$` of each file's parameter. One beside a name or a `$` is part of something else.
fn without_parameters(query: &str) -> String {
    let is_joined = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '$');
    let is_parameter = |at: usize| {
        let rest =
            query[at + 1..].strip_prefix('p').filter(|rest| rest.starts_with(|letter: char| letter.is_ascii_digit()));
        !query[..at].ends_with(is_joined)
            && rest.is_some_and(|rest| {
                !rest.trim_start_matches(|letter: char| letter.is_ascii_digit()).starts_with(is_joined)
            })
    };
    query.char_indices().map(|(at, letter)| if letter == '$' && is_parameter(at) { '_' } else { letter }).collect()
}

impl<'a> Engine<'a> {
    pub fn new(limits: QueryLimits, setting: &Setting<'a>) -> Result<Self> {
        let (threads, progress) = (setting.threads, setting.progress);
        let memory = format!("{}B", limits.memory_bytes);
        let settings = [
            ("temp_directory", ""),
            ("autoinstall_known_extensions", "false"),
            ("autoload_known_extensions", "false"),
            ("max_memory", &memory),
        ];
        let config = settings
            .into_iter()
            .chain((!threads).then_some(("threads", "1")))
            .try_fold(Config::default(), |config, (name, value)| config.with(name, value));
        let connection = config.and_then(Connection::open_in_memory_with_flags).map_err(failed)?;
        // A build without time zones has no such setting, and counts in UTC.
        let _ = connection.execute(
            "SET TimeZone = ?",
            [setting.map.time_zone.as_ref().and_then(|zone| zone.iana_name()).unwrap_or("UTC")],
        );
        let readers =
            READERS.map(|reader| format!("CREATE MACRO {reader}(file) AS TABLE FROM query_table({TABLE});")).concat();
        connection
            .execute_batch(&format!("{readers} SET enable_external_access = false; SET lock_configuration = true"))
            .map_err(failed)?;
        Ok(Self { connection, limits, progress })
    }

    /// Runs some work, and interrupts it when its time is up or it is cancelled.
    fn watched<T>(&self, work: impl FnOnce() -> duckdb::Result<T>) -> Result<T> {
        let ((done, watch), handle, start) = (channel::<()>(), self.connection.interrupt_handle(), Instant::now());
        let (limit, progress) = (self.limits.time, self.progress);
        let outcome = std::thread::scope(|scope| {
            scope.spawn(move || {
                while watch.recv_timeout(Duration::from_millis(20)) == Err(RecvTimeoutError::Timeout) {
                    if start.elapsed() > limit || progress.update(|_| ()).is_err() {
                        handle.interrupt();
                    }
                }
            });
            let _done = done;
            work()
        });
        progress.update(|_| ())?;
        outcome.map_err(|error| {
            if start.elapsed() > limit {
                Problem::option("query", format!("it ran past its limit of {limit:?}")).into()
            } else {
                failed(error)
            }
        })
    }

    /// Runs one SELECT, keeps its result as `table`, and returns the names of its columns.
    pub fn keep(&self, query: &str, table: &str) -> Result<Vec<String>> {
        let query = query.trim().trim_end_matches(';');
        // Preparing a text runs all its statements but the last, so DuckDB's own parser first vouches that there is one.
        self.watched(|| self.connection.execute("FROM query(?) LIMIT 0", [without_parameters(query)]))?;
        self.watched(|| {
            let mut statement = self.connection.prepare(&format!("CREATE TABLE {table} AS FROM ({query}\n)"))?;
            let tables =
                (1..=statement.parameter_count()).map(|index| Ok(format!("_{}", statement.parameter_name(index)?)));
            statement.execute(duckdb::params_from_iter(tables.collect::<duckdb::Result<Vec<_>>>()?))
        })?;
        Ok(self.columns(&format!("FROM {table}"))?.into_iter().map(|(name, _)| name).collect())
    }

    fn columns(&self, select: &str) -> Result<Vec<(String, String)>> {
        let mut statement = self.connection.prepare(&format!("DESCRIBE {select}")).map_err(failed)?;
        statement.query_map([], |row| Ok((row.get(0)?, row.get(1)?))).and_then(Iterator::collect).map_err(failed)
    }

    /// The rows of one of our own statements. Where `presence` names a column for another, a false in it makes that absent.
    /// `nulls` has what a null is in each column that is wanted.
    pub fn grid(&self, select: &str, nulls: &[Kind], presence: &[usize]) -> Result<Grid> {
        let columns = self.columns(select)?;
        let term = |(position, (_, kind)): (usize, &(String, String))| {
            format!("CAST(#{} AS VARCHAR{})", position + 1, if kind.ends_with(']') { "[]" } else { "" })
        };
        let terms: Vec<_> = columns.iter().enumerate().map(term).collect();
        let mut statement =
            self.connection.prepare(&format!("SELECT {} FROM ({select})", terms.join(", "))).map_err(failed)?;
        let (kinds, mut grid, mut number) =
            (columns.iter().map(|(_, kind)| kind_of(kind)).collect::<Vec<_>>(), Grid::default(), 0);
        for batch in statement.query_arrow([]).map_err(failed)? {
            let texts: Vec<_> = batch.columns().iter().map(|column| column.as_string_opt::<i32>()).collect();
            for row in 0..batch.num_rows() {
                let is_present =
                    |column: &usize| presence.get(*column).is_none_or(|&mark| !batch.column(mark).is_null(row));
                for column in (0..nulls.len()).filter(is_present) {
                    match (texts[column], batch.column(column)) {
                        (_, array) if array.is_null(row) => grid.push(column, nulls[column], ""),
                        (Some(texts), _) if kinds[column] == Kind::Moment && has_short_year(texts.value(row)) => {
                            let reason = format!(
                                "a cast has made the date {} of one with a two-digit year; leave that as text",
                                texts.value(row)
                            );
                            return Err(Problem::option("query", reason).into());
                        }
                        (Some(texts), _) => grid.push(column, kinds[column], texts.value(row)),
                        (None, lists) => {
                            let items = lists.as_list::<i32>().value(row);
                            grid.push(
                                column,
                                Kind::Json,
                                &serde_json::Value::from_iter(items.as_string::<i32>().iter()).to_string(),
                            );
                        }
                    }
                }
                number += 1;
                grid.end_row(number)?;
            }
        }
        Ok(grid)
    }
}

/// DuckDB casts `25/03/24` to the year 25. The first day of the year 1 is a common stand-in for "never".
fn has_short_year(moment: &str) -> bool {
    moment.starts_with("00") && moment.get(4..5) == Some("-") && !moment.starts_with("0001-01-01")
}

/// Text is read as if it were typed, so that its dates and numbers are held to one convention.
fn kind_of(declared: &str) -> Kind {
    match declared {
        "BOOLEAN" => Kind::Boolean,
        "DOUBLE" | "FLOAT" => Kind::Float,
        _ if declared.starts_with("DECIMAL") || declared.ends_with("INT") || declared.ends_with("INTEGER") => {
            Kind::Number
        }
        _ if declared.starts_with("DATE") || declared.starts_with("TIME") => Kind::Moment,
        _ => Kind::Text,
    }
}
