//! Reads uploaded files into the engine's tables.

use std::collections::BTreeMap;

use duckdb::types::{ToSqlOutput, ValueRef};
use rowplan_formats::{Format, Table, Unguided, open};
use rowplan_mapping::{Binder, define_entity, plain_header};
use rowplan_model::names::loose;
use rowplan_model::{Code, Field, Origin, Problem, Problems, Result, Schema, Type};

use crate::engine::{Engine, failed, quote};
use crate::{FileSlot, Results, Setting, invalid};

/// Makes the view `_p{position}` of a definition's files, whose columns line up by name. Returns each column's name in
/// lower case, and whether every row has it.
pub(crate) fn load(
    engine: &Engine<'_>,
    position: usize,
    slot: &FileSlot,
    files: Vec<(String, Vec<u8>)>,
    setting: &Setting<'_>,
    results: &mut Results,
) -> Result<Vec<(String, bool)>> {
    let (mut selects, mut whole_in, count) = (Vec::new(), BTreeMap::<_, usize>::new(), files.len());
    for (number, (name, bytes)) in files.into_iter().enumerate() {
        let origin = Origin { file: Some(name.as_str().into()), ..Origin::default() };
        let opened = open(bytes, setting.read, &Unguided).map_err(|error| error.in_file(&origin))?;
        if !slot.types.is_empty()
            && !slot.types.iter().any(|own| Format::from_extension(own) == Some(opened.detection.format))
        {
            return Err(invalid(format!(
                "{} must be {}, and {name} is {}",
                slot.label,
                slot.types.join(" or "),
                opened.detection.format.name()
            )));
        }
        opened.problems.iter().for_each(|problem| results.problems.push(problem.clone().at(&origin, None)));
        results.files.push((name, opened.detection));
        let mut tables: Vec<_> = opened.tables.into_iter().filter(|table| table.estimate() > 0).collect();
        if tables.len() > 1 {
            let sheets: Vec<_> = tables.iter().filter_map(|table| table.origin.sheet.as_deref()).collect();
            return Err(Problem::new(Code::AmbiguousSheet)
                .with("sheets", sheets.join(", "))
                .with("entity", &slot.label)
                .at(&origin, None)
                .into());
        }
        let mut table = tables.pop().ok_or_else(|| Problem::new(Code::EmptyFile).at(&origin, None))?;
        // No table of the plan has this number, so these problems are never taken for those of a result's rows.
        (table.origin.file, table.origin.table) = (origin.file, u16::MAX);
        let name = format!("upload_{position}_{number}");
        let mut note =
            |column: &str, is_whole| *whole_in.entry(column.to_lowercase()).or_default() += usize::from(is_whole);
        selects.push(append(engine, &name, &table, setting, &mut results.problems, &mut note)?);
    }
    engine
        .connection
        .execute_batch(&format!("CREATE VIEW _p{position} AS {}", selects.join(" UNION ALL BY NAME ")))
        .map_err(failed)?;
    Ok(whole_in.into_iter().map(|(name, files)| (name, files == count)).collect())
}

/// Whether a column is named as a field that takes text, where `yes` must not become `true`.
fn is_for_text(name: &str, setting: &Setting<'_>) -> bool {
    let mut fields = setting
        .open
        .iter()
        .flat_map(|&id| &setting.schema[id].fields)
        .filter(|field| loose(&field.name) == loose(name))
        .peekable();
    fields.peek().is_some() && fields.all(|field| field.kind.is_text() || matches!(field.kind, Type::List(_)))
}

/// Fills a table with the plain text of each value, and returns the SELECT that gives each column its type. `note`
/// hears of each column, and whether every row has it.
fn append(
    engine: &Engine<'_>,
    name: &str,
    table: &Table,
    setting: &Setting<'_>,
    problems: &mut Problems,
    note: &mut dyn FnMut(&str, bool),
) -> Result<String> {
    let mut entity = define_entity(name, &[], table, &Schema::default(), setting.map)?;
    let (headers, _) = plain_header(table, setting.map)?;
    for field in entity.fields.iter_mut().filter(|field| field.kind != Type::Integer && headers.contains(&field.name)) {
        if is_for_text(&field.name, setting) {
            *field = Field::new(&field.name, Type::Text);
        }
    }
    let schema = Schema::new([entity])?;
    // A blank cell must reach the query as a null like any other, even where the import keeps the stored value for it.
    let mut map = setting.map.clone();
    map.blank = Default::default();
    let binding = Binder::new(&schema, schema.ids().collect(), &map).bind(table)?;
    let rows = binding.read(table, setting.progress)?;
    let count = rows.count();
    // A row that is left out would change what a join or a sum gives, so no error here can be skipped.
    problems.merge(rows.problems.refuse()?);
    let fields: Vec<_> = binding.columns.fields.iter().map(|(field, _)| &schema.entities()[0].fields[*field]).collect();
    let columns: Vec<_> = (0..fields.len()).map(|position| format!("c{position} VARCHAR")).collect();
    engine.connection.execute_batch(&format!("CREATE TABLE {name} ({})", columns.join(", "))).map_err(failed)?;
    let (mut appender, mut texts) =
        (engine.connection.appender(name).map_err(failed)?, vec![String::new(); fields.len()]);
    let mut are_whole = vec![true; fields.len()];
    for row in rows.values.rows().take(count) {
        let cells =
            row.zip(&mut texts).zip(&mut are_whole).map(|((value, text), is_whole)| match value.plain().text() {
                Some(text) => ValueRef::Text(text),
                None if value.plain().is_missing() => {
                    *is_whole &= !value.is_absent();
                    ValueRef::Null
                }
                None => {
                    *text = value.value().to_string();
                    ValueRef::Text(text.as_bytes())
                }
            });
        appender.append_row(duckdb::appender_params_from_iter(cells.map(ToSqlOutput::Borrowed))).map_err(failed)?;
    }
    appender.flush().map_err(failed)?;
    fields.iter().zip(are_whole).for_each(|(field, is_whole)| note(&field.name, is_whole));
    let term = |(position, field): (usize, &&Field)| {
        format!("CAST(c{position} AS {}) AS {}", type_of(field), quote(&field.name))
    };
    Ok(format!("SELECT {} FROM {name}", fields.iter().enumerate().map(term).collect::<Vec<_>>().join(", ")))
}

fn type_of(field: &Field) -> String {
    match (&field.kind, field.rules.scale) {
        (Type::Decimal, Some(scale)) => return format!("DECIMAL({},{scale})", field.rules.precision.unwrap_or(38)),
        (Type::Integer, _) => "BIGINT",
        (Type::Float, _) => "DOUBLE",
        (Type::Boolean, _) => "BOOLEAN",
        (Type::Date, _) => "DATE",
        (Type::DateTime, _) => "TIMESTAMP",
        (Type::Timestamp, _) => "TIMESTAMPTZ",
        _ => "VARCHAR",
    }
    .to_owned()
}
