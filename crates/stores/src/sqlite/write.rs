//! Creates, updates and deletes.

use foldhash::HashMap;
use rowplan_model::{Action, Batch, Case, Decimal, Field, Packed, StoreError, StoreResult, Stored, Type, Write};
use rusqlite::{Connection, ErrorCode, Statement};

use super::catalogue::Table;
use super::read::column;
use super::values;
use crate::sql::{Locator, list, not_written, quote, table_name};

/// So many records go into one `INSERT`, which then opens and seeks the table once for them all.
const TOGETHER: usize = 64;
/// The parameters that every build of SQLite allows in a statement.
const MOST_PARAMETERS: usize = 999;

struct Writer<'a> {
    connection: &'a Connection,
    table: &'a Table,
    write: &'a Write<'a>,
    name: String,
    /// For each field, whether its column turns text into numbers.
    makes_numbers: Vec<bool>,
    /// What finds a record in an update or a delete.
    condition: String,
    /// The columns that find a record again, to see what was stored.
    identity: Vec<String>,
    id_field: Option<usize>,
    /// A statement for each pattern of fields that are set.
    statements: HashMap<Vec<bool>, Statement<'a>>,
    reread: Option<Statement<'a>>,
}

pub(super) fn write(
    connection: &Connection,
    table: &Table,
    write: &Write<'_>,
    locator: &mut Option<Locator<i64>>,
    stored: &mut Stored,
) -> StoreResult {
    let (entity, name) = (write.entity, table_name(write.entity, &write.entity.table));
    let parts: Vec<_> = write.address.iter().map(|&field| (field, Case::Exact)).collect();
    let collations = write.key().and_then(|_| table.collations(entity, &parts, &[]));
    let by_rowid = table.rowid.filter(|_| collations.is_none() && write.action != Action::Create);
    let test = |(part, &field): (usize, _)| {
        format!("{}{} IS ?", column(&entity.fields[field]), collations.as_ref().map_or("", |own| own[part]))
    };
    let key_columns =
        || table.indexes.iter().take(1).flat_map(|index| &index.terms).map(|term| quote(&term.0)).collect();
    let mut writer = Writer {
        makes_numbers: entity.fields.iter().map(|field| table.makes_numbers(&field.column)).collect(),
        condition: by_rowid
            .map_or_else(|| list(write.address.iter().enumerate(), " AND ", test), |rowid| format!("{rowid} = ?")),
        identity: table.rowid.map_or_else(key_columns, |rowid| vec![rowid.into()]),
        id_field: entity
            .fields
            .iter()
            .position(|field| table.id_column.as_ref().is_some_and(|id| id.eq_ignore_ascii_case(&field.column))),
        statements: HashMap::default(),
        reread: None,
        connection,
        table,
        write,
        name,
    };
    let mut finder = match (by_rowid, locator.take()) {
        (Some(_), Some(known)) if known.entity == entity.name => Some(known),
        (rowid, _) => rowid.map(|rowid| writer.locate(rowid)).transpose()?,
    };
    let (mut next_id, mut values, mut address) = (writer.first_id()?, Vec::new(), Batch::new());
    for edit in write.edits().skip(writer.insert_together(stored)?) {
        edit.values.row().spread(entity.fields.len(), &mut values);
        address.truncate(0);
        match &mut finder {
            Some(finder) => address.push_integer(finder.take(edit.key(), edit.index)?),
            None => address.extend_row(edit.key()),
        }
        let id = next_id.take_if(|_| writer.id_field.is_some_and(|field| values[field].is_absent()));
        writer.edit(&values, id, &address, by_rowid.is_some(), stored).map_err(|error| blame(error, edit.index))?;
    }
    // Deleting leaves the other records' addresses as they are, so the next write can use them too.
    *locator = finder.filter(|_| write.action == Action::Delete && !table.alters_records);
    Ok(())
}

/// Marks an error as the edit's, unless it is the database that has failed.
fn blame(error: StoreError, edit: usize) -> StoreError {
    let code = error.cause().downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code);
    if matches!(code, None | Some(ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch | ErrorCode::TooBig)) {
        error.at(edit)
    } else {
        error
    }
}

/// Binds a field's value, unless the column would change it.
#[inline]
fn bind(
    statement: &mut Statement<'_>,
    number: usize,
    field: &Field,
    makes_numbers: bool,
    value: Packed<'_>,
) -> StoreResult {
    if let Some(text) = value.text().filter(|_| makes_numbers && field.kind.is_text()).map(String::from_utf8_lossy)
        && Decimal::parse(text.trim()).is_some_and(|own| own.as_str() != text || own.significant_digits() > 15)
    {
        return Err(StoreError::new(format!(
            "the column {} would turn \"{text}\" into a number; declare it as TEXT",
            field.column
        )));
    }
    Ok(values::bind(statement, number, value, field.kind == Type::Decimal && !makes_numbers)?)
}

impl<'a> Writer<'a> {
    fn locate(&self, rowid: &str) -> StoreResult<Locator<i64>> {
        let fields: Vec<_> = self.write.address.iter().map(|&field| &self.write.entity.fields[field]).collect();
        let mut statement = self.connection.prepare(&format!(
            "SELECT {}, {rowid} FROM {} AS t",
            list(&fields, ", ", |field| column(field)),
            self.name
        ))?;
        let (mut rows, mut locator, mut address) =
            (statement.raw_query(), Locator::new(self.write.entity), Batch::new());
        while let Some(row) = rows.next()? {
            address.truncate(0);
            fields
                .iter()
                .enumerate()
                .for_each(|(index, field)| values::push(field, row.get_ref_unwrap(index), &mut address));
            locator.add(address.open_row(), row.get(fields.len())?);
        }
        Ok(locator)
    }

    /// The id that the first new record must get, if SQLite's own choice would be one that the plan uses.
    fn first_id(&self) -> StoreResult<Option<i64>> {
        let Some((highest, field)) =
            self.write.highest_id.zip(self.id_field).filter(|_| self.write.action == Action::Create)
        else {
            return Ok(None);
        };
        let sql = format!("SELECT max({}) FROM {} AS t", column(&self.write.entity.fields[field]), self.name);
        let mut last: Option<i64> = self.connection.query_row(&sql, [], |row| row.get(0))?;
        if self.table.has_sequence {
            last = last.max(self.connection.query_row(
                "SELECT max(seq) FROM sqlite_sequence WHERE name = ?",
                [&self.write.entity.table],
                |row| row.get(0),
            )?);
        }
        last = self
            .write
            .values
            .rows()
            .map(|row| row.get(field).value().as_integer())
            .take_while(Option::is_some)
            .fold(last, Option::max);
        Ok(highest.checked_add(1).filter(|_| last < Some(highest)))
    }

    /// A rule of the table's own for conflicts is overridden. Saying so always would override those in its triggers too.
    fn conflicts(&self) -> &'static str {
        if self.table.resolves_conflicts { " OR ABORT" } else { "" }
    }

    /// Inserts the first records in groups, while each is whole and is stored as written. Returns how many.
    fn insert_together(&mut self, stored: &mut Stored) -> StoreResult<usize> {
        let (write, fields) = (self.write, &self.write.entity.fields);
        let size = TOGETHER.min(MOST_PARAMETERS / fields.len());
        if write.action != Action::Create || self.table.alters_records || size < 2 || write.values.len() < size {
            return Ok(0);
        }
        let (columns, row) =
            (list(fields, ", ", |field| quote(&field.column)), format!("({})", list(fields, ", ", |_| "?".into())));
        // With FAIL, SQLite needs no journal for the statement, and says how many records came before the one at fault.
        let mut statement = self.connection.prepare(&format!(
            "INSERT OR FAIL INTO {} ({columns}) VALUES {}",
            self.name,
            list(0..size, ", ", |_| row.clone())
        ))?;
        for start in (0..=write.values.len() - size).step_by(size) {
            let mut number = 0;
            for edit in start..start + size {
                for ((field, &makes_numbers), value) in
                    fields.iter().zip(&self.makes_numbers).zip(write.values.row(edit))
                {
                    if value.is_absent() {
                        return Ok(start);
                    }
                    number += 1;
                    bind(&mut statement, number, field, makes_numbers, value).map_err(|error| error.at(edit))?;
                }
            }
            match statement.raw_execute() {
                Ok(_) => (0..size).for_each(|_| stored.as_written()),
                Err(error) if error.sqlite_error_code() == Some(ErrorCode::ConstraintViolation) => {
                    return Ok(start + self.note_written(stored));
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(write.values.len() / size * size)
    }

    /// Counts the records that a failed statement has kept. The next is then written alone, and fails alone.
    fn note_written(&self, stored: &mut Stored) -> usize {
        (0..self.connection.changes()).map(|_| stored.as_written()).count()
    }

    fn sql(&self, is_set: &[bool], rereads: bool) -> String {
        let columns: Vec<_> = self
            .write
            .entity
            .fields
            .iter()
            .zip(is_set)
            .filter(|(_, is_set)| **is_set)
            .map(|(field, _)| quote(&field.column))
            .collect();
        let (name, condition, conflicts) = (&self.name, &self.condition, self.conflicts());
        let returning = if rereads { format!(" RETURNING {}", self.identity.join(", ")) } else { String::new() };
        match self.write.action {
            Action::Create if columns.is_empty() => format!("INSERT{conflicts} INTO {name} DEFAULT VALUES{returning}"),
            Action::Create => format!(
                "INSERT{conflicts} INTO {name} ({}) VALUES ({}){returning}",
                columns.join(", "),
                list(&columns, ", ", |_| "?".into())
            ),
            Action::Update => format!(
                "UPDATE{conflicts} {name} AS t SET {} WHERE {condition}{returning}",
                list(&columns, ", ", |column| format!("{column} = ?"))
            ),
            Action::Delete => format!("DELETE FROM {name} AS t WHERE {condition}"),
        }
    }

    fn edit(
        &mut self,
        values: &[Packed<'_>],
        id: Option<i64>,
        address: &Batch,
        by_rowid: bool,
        stored: &mut Stored,
    ) -> StoreResult {
        let (action, fields) = (self.write.action, &self.write.entity.fields);
        let is_id = |field: usize| self.id_field == Some(field) && action == Action::Create;
        let is_set: Vec<_> =
            values.iter().enumerate().map(|(field, value)| !value.is_absent() || is_id(field)).collect();
        let rereads = action != Action::Delete
            && (self.table.alters_records || (action == Action::Create && is_set.contains(&false)));
        if !self.statements.contains_key(&is_set) {
            // Wide tables can have as many patterns as records.
            if self.statements.len() > 1000 {
                self.statements.clear();
            }
            self.statements.insert(is_set.clone(), self.connection.prepare(&self.sql(&is_set, rereads))?);
        }
        let Some(statement) = self.statements.get_mut(&is_set) else { return Ok(()) };
        let mut number = 0;
        for field in (0..fields.len()).filter(|&field| is_set[field]) {
            number += 1;
            match values[field] {
                value if value.is_absent() => statement.raw_bind_parameter(number, id)?,
                value => bind(statement, number, &fields[field], self.makes_numbers[field], value)?,
            }
        }
        for (part, value) in address.open_row().enumerate() {
            values::bind(
                statement,
                number + 1 + part,
                value,
                !by_rowid && !self.makes_numbers[self.write.address[part]],
            )?;
        }
        if rereads {
            let mut rows = statement.raw_query();
            let row = rows.next()?.ok_or_else(not_written)?;
            let identity = (0..self.identity.len())
                .map(|index| row.get(index))
                .collect::<Result<Vec<rusqlite::types::Value>, _>>()?;
            rows.next()?.map_or(Ok(()), |_| Err(several()))?;
            drop(rows);
            return self.reread(identity, stored);
        }
        match statement.raw_execute()? {
            0 => return Err(not_written()),
            1 if action == Action::Delete => return Ok(()),
            1 => {}
            _ => return Err(several()),
        }
        if let Some(field) = self.id_field.filter(|&field| is_id(field) && values[field].is_absent()) {
            (0..field).for_each(|_| stored.0.push_packed(Packed::ABSENT));
            stored.0.push_integer(self.connection.last_insert_rowid());
        }
        stored.as_written();
        Ok(())
    }

    /// Reads a record again, since `RETURNING` does not see what triggers do afterwards.
    fn reread(&mut self, identity: Vec<rusqlite::types::Value>, stored: &mut Stored) -> StoreResult {
        let fields = &self.write.entity.fields;
        let statement = match &mut self.reread {
            Some(statement) => statement,
            none => {
                let condition = list(&self.identity, " AND ", |column| format!("{column} = ?"));
                none.insert(self.connection.prepare(&format!(
                    "SELECT {} FROM {} AS t WHERE {condition}",
                    list(fields, ", ", column),
                    self.name
                ))?)
            }
        };
        let mut rows = statement.query(rusqlite::params_from_iter(identity))?;
        let row = rows.next()?.ok_or_else(not_written)?;
        fields
            .iter()
            .enumerate()
            .for_each(|(index, field)| values::push(field, row.get_ref_unwrap(index), &mut stored.0));
        stored.0.end_row();
        Ok(())
    }
}

fn several() -> StoreError {
    StoreError::new("more than one record has the key, although the schema calls it unique")
}
