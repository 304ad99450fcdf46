//! The rows that have errors, as files that re-import once they are corrected.

use std::collections::BTreeMap;

use rowplan_formats::{Cell, CsvStyle, Format, JsonWriter, Kind, unguard};
use rowplan_model::names::loose;
use rowplan_model::{Decimal, Origin, Problems, Progress, Result, Value};

use crate::Upload;
use crate::upload::Part;

/// The failed rows of one table, as a file.
///
/// The reasons are in a first column, `_ERRORS`, which an import ignores. It comes first so that a row with too few or
/// too many cells cannot shift a reason into a field.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FailedRows {
    /// The table that they come from.
    pub origin: Origin,
    /// The entity that they belong to.
    pub entity: String,
    /// CSV, or JSON Lines for records from JSON, in which absent and null differ.
    pub format: Format,
    /// How many rows there are.
    pub rows: usize,
    /// The file.
    pub bytes: Vec<u8>,
}

impl Upload {
    /// A file for each table that has failed rows among the problems of its plan or preview.
    ///
    /// # Errors
    /// If the table's delimiter cannot be written.
    pub fn failed_rows(&self, problems: &Problems) -> Result<Vec<FailedRows>> {
        let mut reasons = BTreeMap::<(u16, u32), Vec<String>>::new();
        for problem in problems.errors() {
            let column = problem.column.as_ref().map(|header| format!("{header}: ")).unwrap_or_default();
            reasons
                .entry((problem.origin.table, problem.row.unwrap_or(0)))
                .or_default()
                .push(column + &problem.message);
        }
        for &(table, row, code) in problems.failed_rows() {
            reasons.entry((table, row)).or_insert_with(|| vec![code.name().replace('_', " ")]);
        }
        let files = self.parts.iter().map(|part| self.write_failed(part, &reasons));
        files.filter(|file| !file.as_ref().is_ok_and(|file| file.rows == 0)).collect()
    }

    fn write_failed(&self, part: &Part, reasons: &BTreeMap<(u16, u32), Vec<String>>) -> Result<FailedRows> {
        let (table, bound, entity) = (&part.table, &part.binding.bound, &self.schema[part.binding.columns.entity].name);
        let is_kept =
            |column: &usize| bound.get(*column).is_none_or(|bound| !bound.header.eq_ignore_ascii_case("_ERRORS"));
        // The name of the sheet or file may have been all that told the entity.
        let header = |bound: &rowplan_mapping::BoundColumn| {
            let is_told = self.schema.entities().len() == 1
                || !self.import.entities.is_empty()
                || loose(&bound.header).starts_with(&(loose(entity) + "."));
            if is_told || bound.path.is_none() || self.import.map.by_hand.contains_key(&bound.header) {
                bound.header.clone()
            } else {
                format!("{entity}.{}", bound.header)
            }
        };
        let names: Vec<_> = ["_ERRORS".to_owned()]
            .into_iter()
            .chain((0..bound.len()).filter(is_kept).map(|column| header(&bound[column])))
            .collect();
        let style = CsvStyle::new(
            table
                .dialect()
                .map(|dialect| dialect.delimiter)
                .filter(|delimiter| ";\t|".contains(*delimiter))
                .unwrap_or(','),
            '"',
            "utf-8",
        )?;
        let mut json = table.names().map(|_| JsonWriter::lines(&names));
        let format = if json.is_some() { Format::Jsonl } else { Format::Csv };
        let mut file =
            FailedRows { origin: table.origin.clone(), entity: entity.clone(), format, rows: 0, bytes: Vec::new() };
        if reasons.range((table.origin.table, 1)..=(table.origin.table, u32::MAX)).next().is_none() {
            return Ok(file);
        }
        let (out, mut reader, rows) = (&mut file.bytes, table.rows(), part.rows(&Progress::new())?);
        if json.is_none() {
            out.extend(style.start());
            names.iter().for_each(|name| style.text(out, name.as_bytes()));
            style.end_row(out);
        }
        while let Some(row) = reader.advance() {
            let Some(reasons) = reasons.get(&(table.origin.table, row.number)).map(|reasons| reasons.join(" ")) else {
                continue;
            };
            let width = if table.dialect().is_some() { row.width() } else { bound.len() };
            let value = |column| part.value(&rows, rows.numbers.binary_search(&row.number).ok()?, column);
            let own = (0..width).filter(is_kept).map(|column| (row.cell(column), value(column)));
            for (column, (cell, value)) in
                [(Cell { text: &reasons, kind: Kind::String }, None)].into_iter().chain(own).enumerate()
            {
                let clear = value.and_then(|value| unmistakable(cell, &value.value()));
                let cell = Cell { text: clear.as_deref().unwrap_or(cell.text), ..cell };
                match &mut json {
                    Some(json) => json.cell(out, column, cell),
                    None if Decimal::parse(&cell.text.replace(',', ".")).is_some() => {
                        style.cell(out, cell.text.as_bytes())
                    }
                    None => style
                        .text(out, if table.dialect().is_some() { unguard(cell.text) } else { cell.text }.as_bytes()),
                }
            }
            match &mut json {
                Some(json) => json.end_record(out),
                None => style.end_row(out),
            }
            file.rows += 1;
        }
        Ok(file)
    }
}

/// Another text for a date or number that only its format or the rest of its column made clear, since those stay behind.
fn unmistakable(cell: Cell<'_>, value: &Value<'_>) -> Option<String> {
    let is_typed = matches!(cell.kind, Kind::Text | Kind::String);
    let has_three_places = cell
        .text
        .trim()
        .rsplit_once(['.', ','])
        .is_some_and(|(_, rest)| rest.bytes().take_while(u8::is_ascii_digit).count() == 3);
    match value {
        Value::Integer(_) | Value::Decimal(_) | Value::Float(_) if cell.kind == Kind::Percent => {
            let text = value.to_string();
            unmistakable(Cell::text(&text), value).or(Some(text))
        }
        Value::Integer(_) | Value::Decimal(_) | Value::Float(_) if has_three_places => {
            let mark = cell.text.rmatches(['.', ',']).next()?;
            Some(
                value
                    .to_string()
                    .split_once('.')
                    .map_or(value.to_string(), |(whole, fraction)| format!("{whole}{mark}{fraction:0<4}")),
            )
        }
        Value::Date(_) | Value::DateTime(_) | Value::Timestamp(_)
            if is_typed && cell.text.trim().find(['/', '.', '-']).is_some_and(|mark| mark <= 2) =>
        {
            Some(value.to_string())
        }
        _ => None,
    }
}
