//! What `calamine` does not tell of an OpenDocument sheet: its merges, error cells and formats, and how large it will be.

use std::io::BufRead;

use calamine::Dimensions;
use quick_xml::events::{BytesStart, Event};
use rowplan_model::{Limits, Result};

use super::display::Display;
use super::{WHAT, invalid};

#[derive(Default)]
pub(super) struct Extras {
    pub name: String,
    pub merges: Vec<Dimensions>,
    pub errors: Vec<((u32, u32), String)>,
    /// The cells that show their number in a way of their own, in the order of the file.
    displays: Vec<(Dimensions, Display)>,
}

impl Extras {
    pub fn display(&self, (row, column): (u32, u32)) -> Option<&Display> {
        let is_before =
            |(cells, _): &(Dimensions, _)| cells.end.0 < row || (cells.start.0 <= row && cells.end.1 < column);
        let (cells, display) = self.displays.get(self.displays.partition_point(is_before))?;
        cells.contains(row, column).then_some(display)
    }
}

pub(super) fn survey(content: impl BufRead, limits: &Limits) -> Result<Vec<Extras>> {
    let mut reader = quick_xml::Reader::from_reader(content);
    let (mut sheets, mut buffer) = (Vec::<Extras>::new(), Vec::new());
    let (mut row, mut rows, mut column, mut in_error) = (0_u32, 0_u32, 0_u32, false);
    // calamine holds every sheet whole, as far as its farthest filled cell, and copies the text of repeated cells.
    let (mut earlier, mut corner, mut copies, mut text) = (0_usize, (0_usize, 0_usize), 0_usize, 0_usize);
    let mut number = None;
    loop {
        buffer.clear();
        let tag = match reader.read_event_into(&mut buffer).map_err(invalid)? {
            Event::Start(tag) | Event::Empty(tag) => tag,
            Event::Text(piece) => {
                text = text.saturating_add(piece.len().saturating_mul(copies));
                if let Some((_, error)) =
                    sheets.last_mut().filter(|_| in_error).and_then(|sheet| sheet.errors.last_mut())
                {
                    error.push_str(piece.trim());
                }
                if let Some((sheet, cells)) = sheets.last_mut().zip(number.take_if(|_| !piece.trim().is_empty())) {
                    let display = Some(Display::of_shown(&piece)).filter(|display| *display != Display::Plain);
                    sheet.displays.extend(display.map(|display| (cells, display)));
                }
                continue;
            }
            Event::Eof => return Limits::check(WHAT, text, limits.inflated_bytes).map(|()| sheets),
            _ => continue,
        };
        let count = |name| attribute(&tag, name).and_then(|count| count.parse().ok()).unwrap_or(1_u32).max(1);
        match (tag.name().as_ref(), sheets.last_mut()) {
            ("table:table", _) => {
                sheets.push(Extras { name: attribute(&tag, "table:name").unwrap_or_default(), ..Extras::default() });
                (earlier, corner, row, rows) = (earlier + corner.0 * corner.1, (0, 0), 0, 0);
            }
            ("table:table-row", _) => {
                (row, rows, column) = (row.saturating_add(rows), count("table:number-rows-repeated"), 0)
            }
            ("table:table-cell" | "table:covered-table-cell", Some(sheet)) => {
                let (start, columns) = ((row, column), count("table:number-columns-repeated"));
                let span = (count("table:number-rows-spanned"), count("table:number-columns-spanned"));
                if span != (1, 1) {
                    sheet.merges.push(Dimensions::new(
                        start,
                        (row.saturating_add(span.0 - 1), column.saturating_add(span.1 - 1)),
                    ));
                }
                in_error = attribute(&tag, "calcext:value-type").is_some_and(|kind| kind == "error");
                sheet.errors.extend(in_error.then(|| (start, String::new())));
                (column, copies) = (column.saturating_add(columns), rows as usize * columns as usize);
                let (kind, cells) = (
                    attribute(&tag, "office:value-type"),
                    Dimensions::new(start, (row.saturating_add(rows.max(1) - 1), column - 1)),
                );
                sheet.displays.extend((kind.as_deref() == Some("percentage")).then_some((cells, Display::Percent)));
                number = (kind.as_deref() == Some("float")).then_some(cells);
                if kind.is_some() {
                    corner = (row as usize + rows as usize, corner.1.max(column as usize));
                    let cells = corner.0.saturating_mul(corner.1).saturating_add(earlier);
                    Limits::check(WHAT, cells.saturating_mul(size_of::<calamine::Data>()), limits.inflated_bytes)?;
                }
            }
            _ => {}
        }
    }
}

fn attribute(tag: &BytesStart<'_>, name: &str) -> Option<String> {
    let found = tag.try_get_attribute(name).ok()??;
    Some(quick_xml::escape::unescape(&found.value).ok()?.into_owned())
}
