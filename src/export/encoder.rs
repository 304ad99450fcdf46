//! Rows of values as the bytes of one format.

use std::io::Write;

use rowplan_formats::{CsvStyle, Format, Heading, JsonWriter, WorkbookWriter};
use rowplan_mapping::{DecimalMark, list_cell};
use rowplan_model::{Batch, Packed, Problem, Result, Value, iso};

use super::Export;

pub(super) struct Encoder {
    writer: Writer,
    /// For each column, the digits that a decimal is padded to.
    scales: Vec<usize>,
}

enum Writer {
    Csv(Box<Csv>),
    Json(JsonWriter, Format),
    Xlsx(Box<WorkbookWriter>),
}

struct Csv {
    style: CsvStyle,
    mark: u8,
    /// Whether `1.250` could be read as 1250, as it can in all but comma-separated files with decimal points.
    is_unclear: bool,
    has_one_column: bool,
}

impl Encoder {
    pub fn new(export: &Export) -> Result<Self> {
        let (format, delimiter) = (export.format.unwrap_or(Format::Csv), export.delimiter.unwrap_or(','));
        let mark = if export.decimal_mark == DecimalMark::Comma { b',' } else { b'.' };
        let writer = match format {
            Format::Xlsx => Writer::Xlsx(Box::default()),
            _ if export.entities.len() > 1 => {
                return Err(Problem::option("format", "only a workbook holds several entities").into());
            }
            Format::Csv => Writer::Csv(Box::new(Csv {
                style: CsvStyle::new(delimiter, export.quote, &export.encoding)?,
                mark,
                is_unclear: (delimiter, mark) != (',', b'.'),
                has_one_column: false,
            })),
            Format::Json | Format::Jsonl => Writer::Json(JsonWriter::lines(&[]), format),
            _ => {
                return Err(Problem::option(
                    "format",
                    format!("{} can be read but not written; use xlsx", format.name()),
                )
                .into());
            }
        };
        Ok(Self { writer, scales: Vec::new() })
    }

    /// Starts an entity's table.
    pub fn start(&mut self, name: &str, headings: &[Heading]) -> Result<Vec<u8>> {
        self.scales =
            headings.iter().map(|heading| heading.scale.filter(|&scale| scale <= 8).unwrap_or(0) as usize).collect();
        let names: Vec<_> = headings.iter().map(|heading| heading.name.clone()).collect();
        match &mut self.writer {
            Writer::Csv(csv) => {
                let Csv { style, has_one_column, .. } = &mut **csv;
                *has_one_column = names.len() == 1;
                let mut out = style.start();
                names.iter().for_each(|name| style.text(&mut out, name.as_bytes()));
                style.end_row(&mut out);
                return style.encode(out);
            }
            Writer::Json(writer, format) => {
                *writer = if *format == Format::Json { JsonWriter::array(&names) } else { JsonWriter::lines(&names) }
            }
            Writer::Xlsx(book) => book.start_sheet(name, headings)?,
        }
        Ok(Vec::new())
    }

    /// Encodes rows. Values beyond the columns are left out.
    pub fn feed(&mut self, rows: Batch) -> Result<Vec<u8>> {
        let (mut out, width) = (Vec::with_capacity(rows.size() * 3 / 2), self.scales.len());
        for row in rows.rows() {
            match &mut self.writer {
                Writer::Csv(csv) => {
                    row.zip(&self.scales).for_each(|(value, &scale)| csv.cell(value, scale, &mut out));
                    csv.style.end_row(&mut out);
                }
                Writer::Json(writer, _) => {
                    row.take(width)
                        .enumerate()
                        .for_each(|(column, value)| writer.value(&mut out, column, &value.value()));
                    writer.end_record(&mut out);
                }
                Writer::Xlsx(book) => book.write_row(row.take(width).map(|value| flat(value.value())))?,
            }
        }
        if let Writer::Csv(csv) = &self.writer { csv.style.encode(out) } else { Ok(out) }
    }

    pub fn finish(self, out: &mut (dyn Write + Send)) -> Result<()> {
        match self.writer {
            Writer::Csv(_) => {}
            Writer::Json(writer, _) => out.write_all(writer.end())?,
            Writer::Xlsx(book) => book.finish(&mut *out)?,
        }
        Ok(out.flush()?)
    }
}

/// A value as one cell holds it.
fn flat(value: Value<'_>) -> Value<'_> {
    match value {
        Value::List(items) if items.is_empty() => Value::Null,
        Value::List(items) => list_cell(items).into(),
        other => other,
    }
}

impl Csv {
    #[inline]
    fn cell(&self, value: Packed<'_>, scale: usize, out: &mut Vec<u8>) {
        if let Some(text) = value.text() {
            return self.style.text(out, text);
        }
        if let Some(digits) = value.plain().decimal() {
            return self.number(digits, scale, out);
        }
        match flat(value.value()) {
            Value::Null => self.style.cell(out, b""),
            Value::Boolean(value) => self.style.cell(out, if value { b"true" } else { b"false" }),
            Value::Integer(number) => self.style.cell(out, itoa::Buffer::new().format(number).as_bytes()),
            Value::Date(date) if let Some(text) = iso::date_text(date) => self.style.cell(out, &text),
            float @ Value::Float(_) => self.number(float.to_string().as_bytes(), 0, out),
            other => self.style.text(out, other.to_string().as_bytes()),
        }
    }

    /// Writes a number with the decimal mark, padded to the scale, and never with three places where those are unclear.
    #[inline]
    fn number(&self, plain: &[u8], scale: usize, out: &mut Vec<u8>) {
        let (mantissa, exponent) = plain.split_at(plain.iter().position(|&byte| byte == b'e').unwrap_or(plain.len()));
        let point = mantissa.iter().position(|&byte| byte == b'.').unwrap_or(mantissa.len());
        let fraction = mantissa.get(point + 1..).unwrap_or_default();
        let places = fraction.len().max(scale);
        let places = places + usize::from(places == 3 && self.is_unclear);
        let start = out.len();
        out.extend_from_slice(&mantissa[..point]);
        out.extend((places > 0).then_some(self.mark));
        out.extend(
            fraction
                .iter()
                .copied()
                .chain(std::iter::repeat_n(b'0', places - fraction.len()))
                .chain(exponent.iter().copied()),
        );
        self.style.end_number(out, start, self.has_one_column);
    }
}
