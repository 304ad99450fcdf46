//! Scans and lookups.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use jiff::tz::Offset;
use rowplan_model::{
    Batch, Case, Comparison, Entity, Field, FieldId, KeySet, Lookup, Packed, Query, Row, Sink, StoreResult, Type, Value,
};
use rusqlite::functions::FunctionFlags;
use rusqlite::{Connection, Statement};

use super::catalogue::Table;
use super::values;
use crate::sql::{Select, Syntax, list, quote, table_name};

struct Sqlite;

/// Times are held in several spellings, and long decimals as text.
fn comparable(field: &Field, term: String) -> String {
    match field.kind {
        Type::Timestamp | Type::DateTime | Type::Time => format!("julianday({term})"),
        Type::Decimal if field.rules.significant_digits.is_none() => format!("CAST({term} AS NUMERIC)"),
        _ => term,
    }
}

impl Syntax for Sqlite {
    fn column(&self, field: &Field) -> String {
        comparable(field, column(field))
    }

    fn parameter(&self, field: &Field, number: usize) -> String {
        comparable(field, format!("?{number}"))
    }

    fn spellings(&self, value: &Value<'static>) -> Vec<Value<'static>> {
        if matches!(value, Value::Boolean(_) | Value::Uuid(_)) { spellings(value.clone()).into() } else { Vec::new() }
    }
}

/// With the table's alias, since SQLite takes a quoted name that it does not know for text.
pub(super) fn column(field: &Field) -> String {
    format!("t.{}", quote(&field.column))
}

fn prepare<'c>(
    connection: &'c Connection,
    query: &Query<'_>,
    select: &Select,
    condition: Option<String>,
) -> StoreResult<Statement<'c>> {
    let mut statement = connection
        .prepare(&select.sql(&list(&query.fields, ", ", |&field| column(&query.entity.fields[field])), condition))?;
    for (number, (_, value)) in (1..).zip(&select.parameters) {
        values::bind(&mut statement, number, Batch::of([value]).row(0).get(0), false)?;
    }
    Ok(statement)
}

#[inline]
fn give(statement: &mut Statement<'_>, fields: &[&Field], sink: &mut Sink<'_>) -> StoreResult {
    let mut rows = statement.raw_query();
    while let Some(row) = rows.next()? {
        for (index, field) in fields.iter().enumerate() {
            values::push(field, row.get_ref_unwrap(index), sink);
        }
        sink.end_record()?;
    }
    Ok(())
}

fn fields<'q>(query: &'q Query<'_>) -> Vec<&'q Field> {
    query.fields.iter().map(|&field| &query.entity.fields[field]).collect()
}

pub(super) fn scan(connection: &Connection, query: &Query<'_>, sink: &mut Sink<'_>) -> StoreResult {
    give(&mut prepare(connection, query, &Select::new(query, &Sqlite), None)?, &fields(query), sink)
}

/// Scans a whole table from inside the statement, where a value costs half of what it costs to fetch as a column.
/// A function takes each record, and lets the statement yield only when a batch is full.
pub(super) fn sweep(connection: &Connection, query: &Query<'_>, sink: &mut Sink<'_>) -> StoreResult {
    const NAME: &str = "rowplan_sweep";
    let (shared, fields): (Arc<Mutex<Batch>>, Vec<_>) = (Arc::default(), fields(query).into_iter().cloned().collect());
    let (sql, own) = (
        Select::new(query, &Sqlite).sql("1", Some(format!("{NAME}({})", list(&fields, ", ", column)))),
        shared.clone(),
    );
    connection.create_scalar_function(
        NAME,
        -1,
        FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DIRECTONLY,
        move |record| {
            let batch = &mut *own.lock().unwrap_or_else(PoisonError::into_inner);
            fields.iter().enumerate().for_each(|(index, field)| values::push(field, record.get_raw(index), batch));
            batch.end_row();
            Ok(batch.size() >= Sink::BATCH_BYTES)
        },
    )?;
    let mut run = || -> StoreResult {
        let mut statement = connection.prepare(&sql)?;
        let (mut rows, mut is_done) = (statement.raw_query(), false);
        while !is_done {
            is_done = rows.next()?.is_none();
            sink.hand_on(&mut shared.lock().unwrap_or_else(PoisonError::into_inner))?;
        }
        Ok(())
    };
    run().and(connection.remove_function(NAME, -1).map_err(Into::into))
}

pub(super) fn estimate(connection: &Connection, table: &Table, entity: &Entity) -> StoreResult<u64> {
    const COUNTED: u64 = 1000;
    let name = table_name(entity, &entity.table);
    let number = |sql: String| connection.query_row(&sql, [], |row| row.get::<_, f64>(0)).map(|number| number as u64);
    match (number(format!("SELECT count(*) FROM (SELECT 1 FROM {name} LIMIT {COUNTED})"))?, table.rowid) {
        (count @ ..COUNTED, _) => Ok(count),
        (_, rowid) => {
            // No record takes fewer than 16 bytes, which bounds the count where the ids have gaps.
            let most = number("SELECT page_count * page_size / 16 FROM pragma_page_count, pragma_page_size".into())?;
            let span = rowid.map(|rowid| {
                number(format!("SELECT 1.0 + (SELECT max({rowid}) FROM {name}) - (SELECT min({rowid}) FROM {name})"))
            });
            Ok(span.transpose()?.unwrap_or(most / 8).min(most).max(COUNTED))
        }
    }
}

impl Table {
    /// For each part, the collation under which an index finds records by them all. `None` if no index does.
    pub(super) fn collations(
        &self,
        entity: &Entity,
        parts: &[(FieldId, Case)],
        fixed: &[FieldId],
    ) -> Option<Vec<&'static str>> {
        let is = |field: FieldId, column: &str| entity.fields[field].column.eq_ignore_ascii_case(column);
        self.indexes.iter().find_map(|index| {
            let serves = |(column, own): &&(String, Case)| {
                parts.iter().any(|&(field, case)| is(field, column) && case <= *own)
                    || fixed.iter().any(|&field| is(field, column))
            };
            let used: Vec<_> = index.terms.iter().take_while(serves).collect();
            let case_of = |field| used.iter().find(|(column, _)| is(field, column)).map(|term| term.1);
            let is_enough = parts.iter().all(|part| case_of(part.0).is_some())
                || (index.is_unique && used.len() == index.terms.len());
            let is_whole = index.predicate.as_ref().is_none_or(|predicate| {
                index.terms.len() == 1
                    && predicate.to_ascii_lowercase().trim().ends_with("is not null")
                    && index.is_unique
            });
            let collation = |&(field, case): &(FieldId, Case)| match case_of(field).unwrap_or(case) {
                Case::Exact => Some(" COLLATE BINARY"),
                Case::IgnoreAscii => Some(" COLLATE NOCASE"),
                Case::Ignore => None,
            };
            parts.iter().map(collation).collect::<Option<Vec<_>>>().filter(|_| is_enough && is_whole)
        })
    }
}

/// How the records with one part's value are found, whatever form they hold it in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Equal,
    /// Any of several spellings.
    Among,
    /// Text that starts with the day, or the minute.
    Prefix,
}

impl Form {
    fn of(field: &Field, table: &Table) -> Option<Self> {
        match field.kind {
            Type::Text | Type::Enum(_) if table.may_hold_numbers(&field.column) => Some(Self::Among),
            Type::Text | Type::Enum(_) | Type::Bytes | Type::Float => Some(Self::Equal),
            Type::Integer => Some(if table.makes_numbers(&field.column) { Self::Equal } else { Self::Among }),
            Type::Uuid | Type::Boolean => Some(Self::Among),
            Type::Decimal if table.makes_numbers(&field.column) => Some(Self::Equal),
            Type::Date | Type::DateTime | Type::Timestamp | Type::Time => Some(Self::Prefix),
            _ => None,
        }
    }
}

/// The prefixes of the texts that can hold a moment. An offset can move it into the day before or after.
fn prefixes(value: Value<'_>) -> Vec<String> {
    let day = match value {
        Value::Time(time) => return vec![time.to_string()[..5].to_owned()],
        Value::Timestamp(instant) => Offset::UTC.to_datetime(instant).date(),
        Value::DateTime(civil) => civil.date(),
        other => return vec![other.to_string()],
    };
    [day.yesterday(), Ok(day), day.tomorrow()].into_iter().flatten().map(|day| day.to_string()).collect()
}

const SPELLINGS: usize = 5;

fn spellings(value: Value<'_>) -> [Value<'_>; SPELLINGS] {
    match value {
        Value::Uuid(uuid) => [
            uuid.to_string().into(),
            uuid.to_string().to_uppercase().into(),
            uuid.simple().to_string().into(),
            uuid.simple().to_string().to_uppercase().into(),
            Value::Bytes(uuid.as_bytes().to_vec().into()),
        ],
        Value::Boolean(own) => [
            value,
            own.to_string().into(),
            own.to_string().to_uppercase().into(),
            own.to_string()[..1].to_owned().into(),
            if own { "True" } else { "False" }.into(),
        ],
        _ => {
            let [integer, float] = [Type::Integer, Type::Float].map(|kind| {
                kind.convert(&value).filter(|number| number.to_string() == value.to_string()).unwrap_or_default()
            });
            [value.to_string().into(), integer, float, value, Value::Null]
        }
    }
}

/// The distinct probes for some keys, such that no record answers two.
fn probes(keys: &Lookup<'_>, forms: &[Form], collations: &[&str]) -> KeySet {
    let (mut probes, mut partial) = (KeySet::default(), vec![Vec::new()]);
    for key in keys.keys.rows() {
        partial.truncate(1);
        partial[0].clear();
        for ((part, form), collation) in key.zip(forms).zip(collations) {
            let choices = match part.text() {
                _ if *form == Form::Prefix && !part.is_null() => {
                    Batch::of(&prefixes(part.value()).iter().map(Value::from).collect::<Vec<_>>())
                }
                Some(text) if collation.ends_with("NOCASE") => {
                    Batch::of([&String::from_utf8_lossy(text).to_ascii_lowercase().into()])
                }
                _ => {
                    partial.iter_mut().for_each(|bytes| {
                        bytes.extend_from_slice(if *form == Form::Equal { part } else { part.plain() }.bytes())
                    });
                    continue;
                }
            };
            partial = partial
                .iter()
                .flat_map(|start| choices.row(0).map(move |choice| [start, choice.bytes()].concat()))
                .collect();
        }
        partial.iter().for_each(|bytes| _ = probes.insert(bytes));
    }
    probes
}

pub(super) fn lookup(
    connection: &Connection,
    table: &Table,
    query: &Query<'_>,
    keys: &Lookup<'_>,
    sink: &mut Sink<'_>,
) -> StoreResult {
    let fixed: Vec<_> = query
        .filter
        .iter()
        .filter(|condition| condition.comparison == Comparison::Equal)
        .map(|condition| condition.field)
        .collect();
    let forms = keys.parts.iter().map(|part| Form::of(&query.entity.fields[part.0], table)).collect::<Option<Vec<_>>>();
    let Some((forms, collations)) = forms.zip(table.collations(query.entity, keys.parts, &fixed)) else {
        return scan(connection, query, sink);
    };
    let (select, fields, probes) = (Select::new(query, &Sqlite), fields(query), probes(keys, &forms, &collations));
    let mut sorted: Vec<_> = probes.keys().rows().map(|probe| probe.bytes()).collect();
    sorted.sort_unstable();
    let (mut statements, mut nulls) = (HashMap::default(), Vec::new());
    let slot = |part: usize| select.parameters.len() + 1 + part * SPELLINGS;
    for probe in sorted.into_iter().map(Row::from_bytes) {
        nulls.clear();
        nulls.extend(probe.clone().map(Packed::is_null));
        if !statements.contains_key(&nulls) {
            let test = |part: usize| {
                let (column, first) = (column(&query.entity.fields[keys.parts[part].0]) + collations[part], slot(part));
                match forms[part] {
                    _ if nulls[part] => format!("{column} IS NULL"),
                    Form::Equal => format!("{column} = ?{first}"),
                    Form::Among => {
                        format!("{column} IN ({})", list(first..first + SPELLINGS, ", ", |number| format!("?{number}")))
                    }
                    Form::Prefix => format!("{column} >= ?{first} AND {column} < ?{first} || '~'"),
                }
            };
            statements
                .insert(nulls.clone(), prepare(connection, query, &select, Some(list(0..forms.len(), " AND ", test)))?);
        }
        let Some(statement) = statements.get_mut(&nulls) else { continue };
        for (part, value) in probe.enumerate().filter(|(_, value)| !value.is_null()) {
            match forms[part] {
                Form::Among => (slot(part)..)
                    .zip(Batch::of(&spellings(value.value())).row(0))
                    .try_for_each(|(number, own)| values::bind(statement, number, own, false))?,
                _ => values::bind(statement, slot(part), value, false)?,
            }
        }
        give(statement, &fields, sink)?;
    }
    Ok(())
}
