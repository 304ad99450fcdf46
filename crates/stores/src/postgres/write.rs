//! Creates, updates and deletes, each as one statement for a whole write.

use std::ops::Range;

use rowplan_model::{Action, Batch, Packed, StoreError, StoreResult, Stored, Value, Write};

use super::catalogue::{Column, Table};
use super::read::select_list;
use super::{Executor, PostgresStore, ServerError, decode, encode};
use crate::sql::{Locator, list, not_written, quote, table_name};

/// A write, with what its statements need to know.
struct Job<'a> {
    write: &'a Write<'a>,
    table: &'a Table,
    columns: Vec<&'a Column>,
    name: String,
    /// Where no key finds the records: each one's table and position in it.
    places: Option<Batch>,
}

/// A statement over `unnest` of one array for each column.
#[derive(Default)]
struct Statement {
    parameters: Vec<String>,
}

impl Statement {
    /// Adds an array, and returns the name of its item.
    fn array<'v>(&mut self, values: impl IntoIterator<Item = Packed<'v>>) -> String {
        self.parameters.push(encode::array(values));
        format!("v.p{}", self.parameters.len())
    }

    fn source(&self) -> String {
        let numbers = 1..=self.parameters.len();
        let (arrays, names) =
            (list(numbers.clone(), ", ", encode::array_parameter), list(numbers, ", ", |number| format!("p{number}")));
        format!("unnest({arrays}) WITH ORDINALITY AS v ({names}, n)")
    }
}

impl Job<'_> {
    /// Whether the table holds exactly the values that are written, and makes none.
    fn stores_as_written(&self) -> bool {
        let is_kept = |(field, column): (&rowplan_model::Field, &&Column)| {
            column.kind().is_some_and(|kind| kind.kind() == field.kind.kind())
                && !column.is_computed
                && column.item != "bpchar"
        };
        let is_whole =
            self.write.action != Action::Create || !self.write.values.rows().flatten().any(Packed::is_absent);
        !self.table.alters_records && self.write.entity.fields.iter().zip(&self.columns).all(is_kept) && is_whole
    }

    /// Whether `COPY` will do: it gives nothing back, and row-level security refuses it.
    fn can_copy(&self) -> bool {
        self.write.action == Action::Create
            && !self.table.has_policies
            && self.stores_as_written()
            && !self.columns.iter().any(|column| column.is_money())
    }

    /// Each field that some edit sets, with the expression for its new value.
    fn assignments(&self, edits: &Range<usize>, statement: &mut Statement) -> Vec<(String, String)> {
        let mut by_field = vec![Vec::with_capacity(edits.len()); self.columns.len()];
        edits.clone().for_each(|edit| {
            by_field.iter_mut().zip(self.write.values.row(edit)).for_each(|(values, value)| values.push(value))
        });
        let set = self.columns.iter().zip(by_field).filter(|(_, values)| !values.iter().all(|value| value.is_absent()));
        let assignment = |(column, values): (&&Column, Vec<Packed<'_>>)| {
            let (name, given) = (quote(&column.name), column.value_of(&statement.array(values.iter().copied())));
            if !values.iter().any(|value| value.is_absent()) {
                return (name, given);
            }
            let otherwise = match (&column.sequence, &column.default) {
                _ if self.write.action == Action::Update => format!("t.{name}"),
                (Some(sequence), None) => format!("nextval('{}')", sequence.replace('\'', "''")),
                (_, default) => default.clone().unwrap_or_else(|| "NULL".into()),
            };
            if !values.iter().any(|value| value.is_null()) {
                return (name, format!("coalesce({given}, {otherwise})"));
            }
            let marks = Batch::of(&[Value::Null, "".into()]);
            let is_set = statement.array(values.iter().map(|value| marks.row(0).get(usize::from(!value.is_absent()))));
            (name, format!("CASE WHEN {is_set} IS NULL THEN {otherwise} ELSE {given} END"))
        };
        set.map(assignment).collect()
    }

    fn condition(&self, edits: &Range<usize>, statement: &mut Statement) -> String {
        let keys = self.places.as_ref().unwrap_or(self.write.keys);
        let mut part = |part: usize| statement.array(edits.clone().map(|edit| keys.row(edit).get(part)));
        let Some(key) = self.write.key() else {
            return format!("t.tableoid = {}::oid AND t.ctid = {}::tid", part(0), part(1));
        };
        list(key.parts().enumerate(), " AND ", |(position, (field, case))| {
            let (field, text) = (&self.write.entity.fields[field], part(position));
            // The folded form is there for the index, and the exact one in case the index allows twins.
            list(
                [case, rowplan_model::Case::Exact]
                    .into_iter()
                    .take(1 + usize::from(case != rowplan_model::Case::Exact)),
                " AND ",
                |case| {
                    let (ours, theirs) = self.table.sides(field, case, &text);
                    format!("{ours} = {theirs}")
                },
            )
        })
    }

    /// The statement for some edits. Each row of its result is a record as stored, then the edit's number from 1.
    fn statement(&self, edits: &Range<usize>) -> StoreResult<(String, Vec<String>)> {
        let (mut statement, name, record) =
            (Statement::default(), &self.name, select_list(self.table, &self.write.entity.fields)?);
        let set = self.assignments(edits, &mut statement);
        let sql = match self.write.action {
            Action::Create if set.is_empty() => format!(
                "INSERT INTO {name} AS t SELECT FROM generate_series(1, {}) RETURNING {record}, NULL::int8",
                edits.len()
            ),
            Action::Create => {
                let (columns, values) =
                    (list(&set, ", ", |pair| pair.0.clone()), list(&set, ", ", |pair| pair.1.clone()));
                format!(
                    "INSERT INTO {name} AS t ({columns}) OVERRIDING SYSTEM VALUE SELECT {values} FROM {} ORDER BY v.n RETURNING {record}, NULL::int8",
                    statement.source()
                )
            }
            Action::Update => {
                let (set, condition) = (
                    list(&set, ", ", |(column, value)| format!("{column} = {value}")),
                    self.condition(edits, &mut statement),
                );
                let record = if self.stores_as_written() { String::new() } else { record + ", " };
                format!(
                    "UPDATE {name} AS t SET {set} FROM {} WHERE {condition} RETURNING {record}v.n",
                    statement.source()
                )
            }
            Action::Delete => {
                let condition = self.condition(edits, &mut statement);
                format!("DELETE FROM {name} AS t USING {} WHERE {condition} RETURNING v.n", statement.source())
            }
        };
        Ok((sql, statement.parameters))
    }
}

/// Whether an error is about the data, and not about the connection, a lock or the statement.
fn is_refusal(error: &StoreError) -> bool {
    let is_other = |code: &str| {
        ["08", "0A", "25", "40", "42", "53", "55", "57", "58", "XX"].contains(&code.get(..2).unwrap_or_default())
            && code != "42501"
    };
    error.edit().is_some() || error.cause().downcast_ref::<ServerError>().is_some_and(|error| !is_other(&error.code))
}

impl<E: Executor> PostgresStore<E> {
    pub(super) async fn write_or_blame(&mut self, write: &Write<'_>, stored: &mut Stored) -> StoreResult {
        let table = self.table(write.entity, &write.entity.table).await?;
        let columns = write.entity.fields.iter().map(|field| table.column(field)).collect::<StoreResult<Vec<_>>>()?;
        let mut job =
            Job { write, table: &table, columns, name: table_name(write.entity, &write.entity.table), places: None };
        let locator = self.locator.take().filter(|known| known.entity == write.entity.name);
        if write.action != Action::Create && write.key().is_none() {
            job.places = Some(self.locate(&job, locator).await?);
        }
        let sequence =
            write.entity.keys.iter().flat_map(|key| &key.fields).find_map(|&field| job.columns[field].sequence.clone());
        if let Some((sequence, highest)) = sequence.zip(write.highest_id).filter(|_| write.action == Action::Create) {
            let sql = "SELECT setval($1::text::regclass, $2::text::int8) WHERE $2::text::int8 > coalesce(pg_sequence_last_value($1::text::regclass), 0)";
            self.run(sql, &[sequence, highest.to_string()]).await?;
        }
        // If the store refuses, halving the edits finds the one at fault in a few more statements.
        let (mut edits, mut size, can_copy) = (0..write.values.len(), write.values.len(), job.can_copy());
        while !edits.is_empty() {
            let (part, kept) = (edits.start..edits.end.min(edits.start + size), stored.0.len());
            self.run("SAVEPOINT rowplan_write", &[]).await?;
            match if can_copy {
                self.copy(&job, part.clone(), stored).await
            } else {
                self.execute(&job, &part, stored).await
            } {
                Ok(()) => edits.start = part.end,
                Err(error) if error.edit().is_some() || !is_refusal(&error) => return Err(error),
                Err(error) if part.len() == 1 => return Err(error.at(part.start)),
                Err(_) => {
                    self.run("ROLLBACK TO rowplan_write", &[]).await?;
                    stored.0.truncate(kept);
                    size = part.len().div_ceil(2);
                }
            }
            self.run("RELEASE rowplan_write", &[]).await?;
        }
        Ok(())
    }

    async fn locate(&mut self, job: &Job<'_>, known: Option<Locator<[String; 2]>>) -> StoreResult<Batch> {
        let (write, is_known) = (job.write, known.is_some());
        let mut locator = known.unwrap_or_else(|| Locator::new(write.entity));
        if !is_known {
            let (fields, mut address) =
                (write.address.iter().map(|&field| &write.entity.fields[field]).collect::<Vec<_>>(), Batch::new());
            let sql = format!(
                "SELECT t.tableoid::text, t.ctid::text, {} FROM {} AS t",
                select_list(job.table, fields.iter().copied())?,
                job.name
            );
            let mut receive = |row: &[Option<&[u8]>]| {
                address.truncate(0);
                fields
                    .iter()
                    .zip(&row[2..])
                    .try_for_each(|(field, bytes)| decode::push(&field.kind, *bytes, &mut address))?;
                locator.add(
                    address.open_row(),
                    [0, 1].map(|part| String::from_utf8_lossy(row[part].unwrap_or_default()).into_owned()),
                );
                Ok(())
            };
            self.executor.query(&sql, &[], &mut receive).await?;
        }
        let mut places = Batch::new();
        for edit in write.edits() {
            locator.take(edit.key(), edit.index)?.iter().for_each(|part| places.push_text(part.as_bytes()));
            places.end_row();
        }
        // Deleting leaves the other records where they are, so the next write can use their places too.
        self.locator = Some(locator).filter(|_| write.action == Action::Delete && !job.table.alters_records);
        Ok(places)
    }

    async fn copy(&mut self, job: &Job<'_>, edits: Range<usize>, stored: &mut Stored) -> StoreResult {
        let sql = format!("COPY {} ({}) FROM STDIN", job.name, list(&job.columns, ", ", |column| quote(&column.name)));
        self.executor.copy_in(&sql, &mut Lines { values: job.write.values, edits: edits.clone() }).await?;
        edits.for_each(|_| stored.as_written());
        Ok(())
    }

    async fn execute(&mut self, job: &Job<'_>, edits: &Range<usize>, stored: &mut Stored) -> StoreResult {
        let ((sql, parameters), is_delete) = (job.statement(edits)?, job.write.action == Action::Delete);
        let (mut records, mut positions) = (Batch::new(), vec![None; edits.len()]);
        let mut receive = |row: &[Option<&[u8]>]| {
            let Some((number, record)) = row.split_last() else { return Ok(()) };
            let edit = number
                .and_then(|bytes| bytes.try_into().ok())
                .map_or(records.len(), |bytes| i64::from_be_bytes(bytes) as usize - 1);
            if positions.get_mut(edit).is_none_or(|position| position.replace(records.len()).is_some()) {
                return Err(StoreError::new("more than one record has the key, although the schema calls it unique")
                    .at(edits.start + edit));
            }
            job.write
                .entity
                .fields
                .iter()
                .zip(record)
                .try_for_each(|(field, bytes)| decode::push(&field.kind, *bytes, &mut records))?;
            records.end_row();
            Ok(())
        };
        self.executor.query(&sql, &parameters, &mut receive).await?;
        for (edit, position) in edits.clone().zip(positions) {
            // The rows of an insert do not say which edit they are, so halving must find one that is missing.
            let unknown = || ServerError { code: "23000".into(), message: not_written().to_string() }.into();
            let position = position
                .ok_or_else(|| if job.write.action == Action::Create { unknown() } else { not_written().at(edit) })?;
            if !is_delete {
                stored.0.push_row(records.row(position));
            }
        }
        Ok(())
    }
}

/// The lines of a `COPY`, made a piece at a time so that the server works while the next is made.
struct Lines<'a> {
    values: &'a Batch,
    edits: Range<usize>,
}

impl Iterator for Lines<'_> {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        const PIECE: usize = 60 << 10;
        let (mut piece, mut scratch) = (Vec::with_capacity(PIECE + 4096), Vec::new());
        while piece.len() < PIECE
            && let Some(edit) = self.edits.next()
        {
            encode::copy_line(self.values.row(edit), &mut scratch, &mut piece);
        }
        Some(piece).filter(|piece| !piece.is_empty())
    }
}
