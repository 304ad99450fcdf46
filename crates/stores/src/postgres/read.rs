//! Scans and lookups.

use std::collections::BTreeMap;

use rowplan_model::{Batch, Case, Field, Lock, Lookup, Packed, Query, Row, Sink, StoreResult, Type};

use super::catalogue::{Column, Table, type_name};
use super::decode::{self, CopyRows};
use super::{Executor, PostgresStore, encode};
use crate::sql::{Select, Syntax, list, quote};

/// A column in the type that [`decode::push`] reads its field's values from.
pub(super) fn select_term(field: &Field, column: &Column) -> String {
    let name = format!("t.{}", quote(&column.name));
    match &field.kind {
        // An array of several dimensions, or with bounds of its own, is no list and stays as its text.
        Type::List(_) if column.is_array => format!(
            "CASE WHEN array_ndims({name}) > 1 OR array_lower({name}, 1) <> 1 THEN {name}::text ELSE to_json({name})::text END"
        ),
        // The type's own output is what its input reads back, which a cast to text need not be.
        Type::Text if column.kind().is_none() => {
            format!("CASE WHEN num_nonnulls({name}) = 1 THEN format('%s', {name}) END")
        }
        Type::List(_) | Type::Json => format!("{name}::text"),
        Type::Float if column.item == "float4" => name,
        kind => format!("{name}::{}", type_name(kind)),
    }
}

pub(super) fn select_list<'f>(table: &Table, fields: impl IntoIterator<Item = &'f Field>) -> StoreResult<String> {
    Ok(fields
        .into_iter()
        .map(|field| Ok(select_term(field, table.column(field)?)))
        .collect::<StoreResult<Vec<_>>>()?
        .join(", "))
}

impl Table {
    /// The two sides of a comparison of a field with some text, in a form that can use an index and cannot fail on a
    /// value that the column could not hold.
    pub(super) fn sides(&self, field: &Field, case: Case, text: &str) -> (String, String) {
        let name = format!("t.{}", quote(&field.column));
        let Ok(column) = self.column(field) else { return (name, text.to_owned()) };
        match column.kind() {
            Some(Type::Text) if column.item == "citext" && case != Case::Exact => (name, column.value_of(text)),
            _ if case != Case::Exact && field.kind.is_text() => {
                (format!("lower({name}::text)"), format!("lower({text})"))
            }
            Some(Type::Integer) if field.kind == Type::Integer => (name, format!("{text}::int8")),
            Some(Type::Json) => (format!("{name}::jsonb"), format!("{text}::jsonb")),
            Some(kind) if kind == field.kind || !field.kind.is_text() || kind == Type::Text => {
                (name, column.value_of(text))
            }
            _ => (select_term(&Field::new("", Type::Text), column), text.to_owned()),
        }
    }

    /// As [`sides`](Self::sides), but in the server's own order for the types that pass through and have one.
    fn ordered(&self, field: &Field, text: &str) -> (String, String) {
        const ORDERED: [&str; 6] = ["interval", "inet", "cidr", "macaddr", "timetz", "oid"];
        match self.column(field) {
            Ok(column) if ORDERED.contains(&column.item.as_str()) => {
                (format!("t.{}", quote(&field.column)), column.value_of(text))
            }
            _ => self.sides(field, Case::Exact, text),
        }
    }
}

impl Syntax for Table {
    fn column(&self, field: &Field) -> String {
        self.ordered(field, "").0
    }

    fn parameter(&self, field: &Field, number: usize) -> String {
        self.ordered(field, &format!("${number}::text")).1
    }
}

/// The statements that find the records with some keys, with their parameters: one for each pattern of nulls.
fn lookups(
    table: &Table,
    query: &Query<'_>,
    lookup: &Lookup<'_>,
    columns: &str,
    earlier: &[String],
) -> Vec<(String, Vec<String>)> {
    let mut groups = BTreeMap::<Vec<bool>, Vec<&[u8]>>::new();
    // No text in PostgreSQL holds a NUL, and sending one is an error.
    for key in
        lookup.keys.rows().filter(|key| !key.clone().any(|part| part.text().is_some_and(|text| text.contains(&0))))
    {
        groups.entry(key.clone().map(Packed::is_null).collect()).or_default().push(key.bytes());
    }
    let field = |part: usize| &query.entity.fields[lookup.parts[part].0];
    let is_exact = |&part: &usize| {
        let is_plain =
            |column: &Column| ["text", "varchar", "int2", "int4", "int8", "uuid"].contains(&column.item.as_str());
        lookup.parts[part].1 == Case::Exact && table.column(field(part)).is_ok_and(is_plain)
    };
    let statement = |(nulls, mut keys): (Vec<bool>, Vec<&[u8]>)| {
        keys.sort_unstable();
        keys.dedup();
        let (blank, filled): (Vec<_>, Vec<_>) = (0..nulls.len()).partition(|&part| nulls[part]);
        let mut tests: Vec<_> =
            blank.into_iter().map(|part| format!("t.{} IS NULL", quote(&field(part).column))).collect();
        let (mut select, mut parameters) = (Select::new(query, table), earlier.to_vec());
        parameters
            .extend(filled.iter().map(|&part| encode::array(keys.iter().map(|key| Row::from_bytes(key).get(part)))));
        let sides: Vec<_> =
            filled.iter().map(|&part| table.sides(field(part), lookup.parts[part].1, &format!("k.p{part}"))).collect();
        let (ours, theirs) = (list(&sides, ", ", |side| side.0.clone()), list(&sides, ", ", |side| side.1.clone()));
        let arrays = list(earlier.len() + 1..=parameters.len(), ", ", encode::array_parameter);
        let source = format!("unnest({arrays}) AS k ({})", list(&filled, ", ", |part| format!("p{part}")));
        // A join keeps the keys in order, which is kinder to the index. It will do where no two can find one record.
        if !filled.is_empty() && filled.iter().all(is_exact) {
            select.from = format!("{source}, {}", select.from);
            tests.push(format!("({ours}) = ({theirs})"));
        } else if !filled.is_empty() {
            tests.push(format!("({ours}) IN (SELECT {theirs} FROM {source})"));
        }
        (select.sql(columns, Some(tests.join(" AND "))), parameters)
    };
    groups.into_iter().map(statement).collect()
}

impl<E: Executor> PostgresStore<E> {
    pub(super) async fn read(
        &mut self,
        query: &Query<'_>,
        lookup: Option<&Lookup<'_>>,
        sink: &mut Sink<'_>,
    ) -> StoreResult {
        let table = self.table(query.entity, Select::table(query)).await?;
        let select = Select::new(query, &*table);
        let columns = select_list(&table, query.fields.iter().map(|&field| &query.entity.fields[field]))?;
        let kinds: Vec<_> = query.fields.iter().map(|&field| &query.entity.fields[field].kind).collect();
        let parameters: Vec<_> = select
            .parameters
            .iter()
            .map(|(_, value)| {
                String::from_utf8_lossy(encode::text(Batch::of([value]).row(0).get(0), &mut Vec::new())).into_owned()
            })
            .collect();
        // Under row-level security a lock also asks for the right to update, which a record that is only referred to may lack.
        let lock = match query.lock.filter(|_| table.can_lock) {
            Some(Lock::Exclusive) => " FOR UPDATE OF t",
            Some(Lock::Shared) if !table.has_policies => " FOR SHARE OF t",
            _ => "",
        };
        let statements = match lookup {
            Some(lookup) => lookups(&table, query, lookup, &columns, &parameters),
            None if parameters.is_empty() && lock.is_empty() => {
                let (sql, mut rows) =
                    (format!("COPY ({}) TO STDOUT (FORMAT binary)", select.sql(&columns, None)), CopyRows::default());
                return self.executor.copy_out(&sql, &mut |piece| rows.feed(piece, &kinds, sink)).await;
            }
            // `COPY` takes no parameters.
            None => vec![(select.sql(&columns, None), parameters)],
        };
        let mut receive = |row: &[Option<&[u8]>]| {
            kinds.iter().zip(row).try_for_each(|(kind, bytes)| decode::push(kind, *bytes, sink))?;
            sink.end_record()
        };
        for (sql, parameters) in statements {
            self.executor.query(&(sql + lock), &parameters, &mut receive).await?;
        }
        Ok(())
    }
}
