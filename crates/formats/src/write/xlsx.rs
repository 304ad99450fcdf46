use std::io::Write;

use jiff::civil::{DateTime, date};
use rowplan_model::{Decimal, Result, Type, Value, names};
use rust_xlsxwriter::{
    Color, DataValidation, DataValidationErrorStyle, Format, FormatBorder, Formula, Note, Workbook, utility,
};

use super::refuse;

const SHEET_ROWS: u32 = 1_048_576;
const CELL_UNITS: usize = 32_767;
/// The hidden sheet that holds the choices of drop-down lists.
const LISTS: &str = "rowplan lists";

/// A column of a sheet.
#[derive(Clone, Debug, Default)]
pub struct Heading {
    /// Its header.
    pub name: String,
    /// The type of its values, which sets the format of its cells.
    pub kind: Type,
    /// The digits shown after a decimal's point.
    pub scale: Option<u32>,
    /// Whether to mark it as one that must be filled in.
    pub required: bool,
    /// A note on the header.
    pub note: Option<String>,
    /// The choices of a drop-down list.
    pub choices: Vec<String>,
}

/// Writes an XLSX workbook one row at a time. Rows go to temporary files, so memory stays flat.
#[derive(Default)]
pub struct WorkbookWriter {
    book: Workbook,
    names: Vec<String>,
    formats: Vec<Format>,
    /// For each column, whether its numbers show as dates.
    shows_days: Vec<bool>,
    widths: Vec<usize>,
    row: u32,
    lists: Vec<Vec<String>>,
}

impl WorkbookWriter {
    /// Starts a sheet and writes its header. The name is changed as far as a sheet's name must be.
    pub fn start_sheet(&mut self, name: &str, headings: &[Heading]) -> Result<()> {
        self.fit_widths()?;
        let allowed: String =
            name.chars().map(|letter| if "[]:*?/\\'".contains(letter) { '_' } else { letter }).collect();
        let is_taken = |name: &str| self.names.iter().any(|own| own.to_lowercase() == name.to_lowercase());
        let mut name: String = allowed.chars().take(31).collect();
        if is_taken(&name) {
            name = format!("{} {}", names::shortened(&allowed, 24), self.names.len() + 1);
        }
        let sheet = self.book.add_worksheet_with_constant_memory().map_err(refuse)?;
        sheet.set_name(&name).and_then(|sheet| sheet.set_freeze_panes(1, 0)).map_err(refuse)?;
        self.names.push(name);
        self.formats = headings.iter().map(|heading| Format::new().set_num_format(number_format(heading))).collect();
        self.widths =
            headings.iter().map(|heading| heading.name.chars().count().max(least_width(&heading.kind)) + 1).collect();
        self.shows_days = headings.iter().map(|heading| matches!(heading.kind, Type::Date | Type::DateTime)).collect();
        self.row = 1;
        for (index, heading) in headings.iter().enumerate() {
            let column = u16::try_from(index).map_err(refuse)?;
            let fill = Color::RGB(if heading.required { 0xFCE4D6 } else { 0xE7ECF4 });
            let style = Format::new().set_bold().set_background_color(fill).set_border_bottom(FormatBorder::Thin);
            sheet.set_column_format(column, &self.formats[index]).map_err(refuse)?;
            sheet.write_string_with_format(0, column, &heading.name, &style).map_err(refuse)?;
            if let Some(note) = &heading.note {
                sheet
                    .insert_note(0, column, &Note::new(note).add_author_prefix(false).set_width(260))
                    .map_err(refuse)?;
            }
            if !heading.choices.is_empty() {
                let letters = utility::column_number_to_name(self.lists.len() as u16);
                let range = Formula::new(format!("='{LISTS}'!${letters}$1:${letters}${}", heading.choices.len()));
                // Only a warning, because the same import may create the record that a cell names.
                let list =
                    DataValidation::new().allow_list_formula(range).set_error_style(DataValidationErrorStyle::Warning);
                sheet.add_data_validation(1, column, SHEET_ROWS - 1, column, &list).map_err(refuse)?;
                self.lists.push(heading.choices.clone());
            }
        }
        Ok(())
    }

    /// Writes a row. What a spreadsheet's own numbers and dates cannot hold exactly is written as text.
    pub fn write_row<'a>(&mut self, values: impl IntoIterator<Item = Value<'a>>) -> Result<()> {
        if self.row == SHEET_ROWS {
            return Err(refuse(format!("a sheet holds {} records at most; export CSV, or filter", SHEET_ROWS - 1)));
        }
        let (sheet, row) = (self.book.worksheet_from_index(self.names.len() - 1).map_err(refuse)?, self.row);
        for (index, value) in values.into_iter().enumerate().filter(|(_, value)| !value.is_null()) {
            let column = index as u16;
            let suits = self.shows_days[index] == matches!(value, Value::Date(_) | Value::DateTime(_));
            match (as_number(&value).filter(|_| suits), &value) {
                (Some(number), _) => sheet.write_number(row, column, number),
                (_, Value::Boolean(value)) => sheet.write_boolean(row, column, *value),
                _ => {
                    let text = value.as_str().map_or_else(|| value.to_string().into(), std::borrow::Cow::Borrowed);
                    if text.len() > CELL_UNITS && text.encode_utf16().count() > CELL_UNITS {
                        let place = utility::row_col_to_cell(row, column);
                        return Err(refuse(format!(
                            "cell {place} would hold more than a sheet's 32,767 characters; export CSV or JSON"
                        )));
                    }
                    self.widths[index] = self.widths[index].max(text.len().min(48));
                    sheet.write_string(row, column, text)
                }
            }
            .map_err(refuse)?;
        }
        self.row += 1;
        Ok(())
    }

    fn fit_widths(&mut self) -> Result<()> {
        let Some(last) = self.names.len().checked_sub(1) else { return Ok(()) };
        let sheet = self.book.worksheet_from_index(last).map_err(refuse)?;
        let mut columns = self.widths.iter().enumerate();
        columns.try_for_each(|(column, &width)| {
            sheet.set_column_width(column as u16, width as f64 + 2.0).map(drop).map_err(refuse)
        })
    }

    /// Writes the workbook.
    pub fn finish(mut self, out: impl Write + Send) -> Result<()> {
        self.fit_widths()?;
        if !self.lists.is_empty() {
            let sheet = self.book.add_worksheet().set_name(LISTS).map_err(refuse)?.set_hidden(true);
            for (column, choices) in self.lists.iter().enumerate() {
                sheet.write_column(0, column as u16, choices).map_err(refuse)?;
            }
        }
        self.book.save_to_writer(out).map_err(|error| match error {
            rust_xlsxwriter::XlsxError::IoError(error) => error.into(),
            other => refuse(other),
        })
    }
}

/// The value as a spreadsheet's number, if that keeps it: 15 digits at most, or whole seconds from March 1900 on.
fn as_number(value: &Value<'_>) -> Option<f64> {
    let days = |moment: DateTime| {
        let seconds = moment.duration_since(date(1899, 12, 30).into()).as_secs();
        (moment.subsec_nanosecond() == 0 && moment.date() >= date(1900, 3, 1)).then(|| seconds as f64 / 86_400.0)
    };
    let is_short = |number: &Decimal<'_>| {
        number.significant_digits() <= 15 && number.parts().0.len() <= 15 && number.parts().1.len() <= 20
    };
    match value {
        Value::Integer(number) => (number.unsigned_abs() < 10_u64.pow(15)).then_some(*number as f64),
        Value::Float(number) => Decimal::parse(&value.to_string()).filter(is_short).map(|_| *number),
        Value::Decimal(number) => number.as_str().parse().ok().filter(|_| is_short(number)),
        Value::Date(day) => days((*day).into()),
        Value::DateTime(moment) => days(*moment),
        _ => None,
    }
}

fn number_format(heading: &Heading) -> String {
    match (&heading.kind, heading.scale) {
        (Type::Decimal, Some(scale @ 1..=15)) => format!("0.{}", "0".repeat(scale as usize)),
        (Type::Integer, _) => "0".into(),
        (Type::Float | Type::Decimal | Type::Boolean, _) => "General".into(),
        (Type::Date, _) => "yyyy-mm-dd".into(),
        (Type::DateTime, _) => "yyyy-mm-dd hh:mm:ss".into(),
        // As text, a cell keeps the leading zeros that are typed into it.
        _ => "@".into(),
    }
}

fn least_width(kind: &Type) -> usize {
    match kind {
        Type::DateTime | Type::Timestamp => 19,
        Type::Boolean => 6,
        _ => 14,
    }
}
