//! Workbooks, through `calamine`.

mod archive;
mod display;
mod ods;
mod sheet;

use std::cell::LazyCell;
use std::io::Cursor;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use calamine::{CellErrorType, Data, DataRef, Dimensions, Range, Reader, SheetType, SheetVisible, Sheets, Style};
use rowplan_model::{Code, Error, Problem, Problems, Result, names};

use crate::{Detection, Format, Opened, ReadOptions, Table};
use archive::{Mentions, Survey};
use display::Display;
use sheet::SheetBuilder;

const ZIP: &[u8] = b"PK\x03\x04";
const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1";
const WHAT: &str = "bytes in an inflated workbook";
const THREAD_WORTHY: usize = 64 << 10;

type Book<'a> = Sheets<Cursor<&'a [u8]>>;

pub(crate) fn is_container(bytes: &[u8]) -> bool {
    bytes.starts_with(ZIP) || bytes.starts_with(COMPOUND_FILE)
}

fn invalid(reason: impl std::fmt::Display) -> Error {
    Problem::because(Code::InvalidWorkbook, reason).into()
}

pub(crate) fn open(bytes: &[u8], options: &ReadOptions) -> Result<Opened> {
    // A damaged workbook can make calamine panic, and must not take the host down.
    catch_unwind(AssertUnwindSafe(|| read(bytes, options))).unwrap_or_else(|_| Err(invalid("it is damaged")))
}

fn read(bytes: &[u8], options: &ReadOptions) -> Result<Opened> {
    if bytes.starts_with(COMPOUND_FILE) {
        return read_sheets(bytes, &Survey::of_compound_file(bytes)?, options, &|| Ok(Mentions::default()));
    }
    let survey = Survey::of_zip(bytes, &options.limits)?;
    std::thread::scope(|scope| {
        let verify = || archive::verify(bytes);
        let beside = (!options.one_thread && bytes.len() > THREAD_WORTHY).then(|| scope.spawn(verify));
        let verdict = LazyCell::new(|| match beside {
            Some(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
            None => verify(),
        });
        let mentions = || verdict.as_ref().copied().map_err(invalid);
        let opened = read_sheets(bytes, &survey, options, &mentions)?;
        mentions().map(|_| opened)
    })
}

fn read_sheets(
    bytes: &[u8],
    survey: &Survey,
    options: &ReadOptions,
    mentions: &dyn Fn() -> Result<Mentions>,
) -> Result<Opened> {
    let mut book: Book<'_> = match survey.format {
        Format::Xls => Sheets::Xls(Reader::new(Cursor::new(bytes)).map_err(invalid)?),
        Format::Xlsb => Sheets::Xlsb(Reader::new(Cursor::new(bytes)).map_err(invalid)?),
        Format::Ods => Sheets::Ods(Reader::new(Cursor::new(bytes)).map_err(invalid)?),
        _ => Sheets::Xlsx(Reader::new(Cursor::new(bytes)).map_err(invalid)?),
    };
    let mut detection = Detection::new(survey.format);
    for sheet in book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
        let list =
            if sheet.visible == SheetVisible::Visible { &mut detection.sheets } else { &mut detection.hidden_sheets };
        list.push(sheet.name.clone());
    }
    let named = options.sheets.iter().map(|name| find_sheet(name, &detection)).collect::<Result<Vec<_>>>()?;
    let mut budget = options.limits.inflated_bytes;
    let mut tables = Vec::new();
    for name in if named.is_empty() { &detection.sheets } else { &named } {
        tables.push(read_sheet(&mut book, name, survey, mentions, SheetBuilder::new(&mut budget, &options.limits))?);
    }
    Ok(Opened { detection, tables, problems: Problems::default() })
}

fn find_sheet(name: &str, detection: &Detection) -> Result<String> {
    let all = || detection.sheets.iter().chain(&detection.hidden_sheets);
    let found = all().find(|own| *own == name).or_else(|| all().find(|own| names::loose(own) == names::loose(name)));
    let unknown = || {
        Problem::new(Code::UnknownSheet)
            .with("name", name)
            .with("sheets", all().cloned().collect::<Vec<_>>().join(", "))
    };
    found.cloned().ok_or_else(|| unknown().into())
}

/// XLSX and XLSB are streamed, because a whole range is as large as its farthest cell makes it.
fn read_sheet(
    book: &mut Book<'_>,
    name: &str,
    survey: &Survey,
    mentions: &dyn Fn() -> Result<Mentions>,
    mut sheet: SheetBuilder<'_>,
) -> Result<Table> {
    let merges: Vec<Dimensions> = match book {
        Sheets::Xlsx(book) => {
            sheet.from_1904 = book.has_1904_epoch();
            let mut cells = book.worksheet_cells_reader(name).map_err(invalid)?;
            let display = |style: &Style| Some(Display::of_code(&style.number_format.as_ref()?.format_code));
            let displays: Vec<_> = cells.styles().iter().map(|style| display(style).unwrap_or_default()).collect();
            let mut has_empty = false;
            while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(invalid)? {
                has_empty |= matches!(cell.get_value(), DataRef::Empty);
                sheet.add(cell.get_position(), cell.get_value(), displays.get(style))?;
            }
            drop(cells);
            // A program that writes a formula may leave its result out, and the cell must not pass for a blank one.
            if has_empty && mentions()?.formulas {
                let mut cells = book.worksheet_cells_reader(name).map_err(invalid)?;
                while let Some(cell) = cells.next_cell_with_formula().map_err(invalid)? {
                    if let (DataRef::Empty, Some(formula)) = (cell.value, cell.formula) {
                        sheet.add(cell.pos, &DataRef::Error(CellErrorType::Other(format!("={formula}"))), None)?;
                    }
                }
            }
            if mentions()?.merges { book.merge_cells_by_sheet_name(name).map_err(invalid)? } else { Vec::new() }
        }
        Sheets::Xlsb(book) => {
            sheet.from_1904 = book.has_1904_epoch();
            let mut cells = book.worksheet_cells_reader(name).map_err(invalid)?;
            while let Some(cell) = cells.next_cell().map_err(invalid)? {
                sheet.add(cell.get_position(), cell.get_value(), None)?;
            }
            drop(cells);
            book.merge_cells_by_sheet_name(name).map_err(invalid)?
        }
        Sheets::Xls(book) => {
            sheet.from_1904 = book.has_1904_epoch();
            add_range(&mut sheet, &book.worksheet_range(name).map_err(invalid)?, None)?;
            book.merge_cells_by_sheet_name(name).map_err(invalid)?
        }
        Sheets::Ods(book) => {
            let extras = survey.ods.iter().find(|extras| extras.name == name);
            add_range(&mut sheet, &book.worksheet_range(name).map_err(invalid)?, extras)?;
            for (position, error) in extras.iter().flat_map(|extras| &extras.errors) {
                sheet.add(*position, &DataRef::Error(CellErrorType::Other(error.clone())), None)?;
            }
            extras.map(|extras| extras.merges.clone()).unwrap_or_default()
        }
    };
    let from_1904 = sheet.from_1904;
    Ok(Table::sheet(name, sheet.finish(&merges)?, from_1904))
}

fn add_range(sheet: &mut SheetBuilder<'_>, range: &Range<Data>, extras: Option<&ods::Extras>) -> Result<()> {
    let (top, left) = range.start().unwrap_or_default();
    range.used_cells().try_for_each(|(row, column, data)| {
        let value = match data {
            Data::Int(number) => DataRef::Int(*number),
            Data::Float(number) => DataRef::Float(*number),
            Data::String(text) => DataRef::SharedString(text),
            Data::Bool(value) => DataRef::Bool(*value),
            Data::DateTime(moment) => DataRef::DateTime(*moment),
            Data::DateTimeIso(text) => DataRef::DateTimeIso(text.clone()),
            Data::DurationIso(text) => DataRef::DurationIso(text.clone()),
            Data::Error(error) => DataRef::Error(error.clone()),
            Data::Empty => DataRef::Empty,
        };
        let position = (top + row as u32, left + column as u32);
        sheet.add(position, &value, extras.and_then(|extras| extras.display(position)))
    })
}
