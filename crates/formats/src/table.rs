use rowplan_dialect::{Dialect, Fault, Span, Text, Tokeniser};
use rowplan_model::{Origin, Padded};

use crate::{Cell, Grid, Kind};

/// One CSV file, sheet or list of records.
#[derive(Debug)]
pub struct Table {
    /// Where it came from.
    pub origin: Origin,
    body: Body,
}

#[derive(Debug)]
enum Body {
    Delimited(Text, Dialect),
    Sheet { grid: Grid, from_1904: bool },
    Records { grid: Grid, names: Vec<String> },
}

impl Table {
    pub(crate) fn delimited(text: Text, dialect: Dialect) -> Self {
        Self { origin: Origin::default(), body: Body::Delimited(text, dialect) }
    }

    pub(crate) fn sheet(name: &str, grid: Grid, from_1904: bool) -> Self {
        Self { origin: Origin { sheet: Some(name.into()), ..Origin::default() }, body: Body::Sheet { grid, from_1904 } }
    }

    /// A program's records, whose columns have these names. A cell that a row lacks is absent.
    pub fn records(names: Vec<String>, grid: Grid) -> Self {
        Self { origin: Origin::default(), body: Body::Records { grid, names } }
    }

    /// The names of the columns, where they are not in a row: in JSON and a program's records.
    pub fn names(&self) -> Option<&[String]> {
        if let Body::Records { names, .. } = &self.body { Some(names) } else { None }
    }

    /// The dialect, if this is delimited text.
    pub fn dialect(&self) -> Option<Dialect> {
        if let Body::Delimited(_, dialect) = self.body { Some(dialect) } else { None }
    }

    /// Whether this is a sheet that counts its days from 1904.
    pub fn counts_from_1904(&self) -> bool {
        matches!(self.body, Body::Sheet { from_1904: true, .. })
    }

    /// The bytes of text in it.
    pub fn size(&self) -> usize {
        match &self.body {
            Body::Delimited(text, _) => text.len(),
            Body::Sheet { grid, .. } | Body::Records { grid, .. } => grid.text.len() + grid.cells.len(),
        }
    }

    /// Roughly how many rows it has, found without reading them all.
    pub fn estimate(&self) -> usize {
        match &self.body {
            Body::Delimited(text, dialect) => {
                let mut rows = Tokeniser::new(text, *dialect);
                while rows.number() < 200 && rows.advance() {}
                text.len().saturating_mul(rows.number() as usize) / rows.position().max(1)
            }
            Body::Sheet { grid, .. } | Body::Records { grid, .. } => grid.rows.len(),
        }
    }

    /// The text of the last line that holds a letter or a digit, found without reading the rest.
    pub fn last_line(&self) -> &str {
        match &self.body {
            Body::Delimited(text, _) => {
                text.rsplit(['\n', '\r']).find(|line| line.contains(char::is_alphanumeric)).unwrap_or_default()
            }
            Body::Sheet { grid, .. } => {
                let mut cells = (0..grid.rows.len()).rev().filter_map(|index| grid.row(index)?.1.first());
                cells.next().map_or("", |cell| cell.span.of(&grid.text, ""))
            }
            Body::Records { .. } => "",
        }
    }

    /// A reader before the first row.
    pub fn rows(&self) -> Reader<'_> {
        let placed = |grid, missing| Source::Placed { grid, next: 0, missing, spans: Vec::new(), kinds: Vec::new() };
        Reader(match &self.body {
            Body::Delimited(text, dialect) => Source::Delimited(Tokeniser::new(text, *dialect)),
            Body::Sheet { grid, .. } => placed(grid, Kind::Text),
            Body::Records { grid, .. } => placed(grid, Kind::Absent),
        })
    }
}

/// Reads a table's rows one at a time, reusing its buffers.
#[derive(Clone)]
pub struct Reader<'a>(Source<'a>);

#[derive(Clone)]
enum Source<'a> {
    Delimited(Tokeniser<'a>),
    Placed { grid: &'a Grid, next: usize, missing: Kind, spans: Vec<Span>, kinds: Vec<Kind> },
}

impl Reader<'_> {
    /// The next row, blank or not. A sheet's empty rows are passed over.
    #[inline]
    pub fn advance(&mut self) -> Option<Cells<'_>> {
        match &mut self.0 {
            Source::Delimited(rows) => rows.advance().then(|| {
                let ((spans, text, unescaped), number, fault) = (rows.spans(), rows.number(), rows.fault());
                Cells { number, fault, spans, kinds: &[], text, unescaped, missing: Kind::Text, placed: None }
            }),
            Source::Placed { grid, next, missing, spans, kinds } => {
                let (number, cells) = grid.row(*next)?;
                for cell in next.checked_sub(1).and_then(|previous| grid.row(previous)).map_or(&[][..], |row| row.1) {
                    (spans[usize::from(cell.column)], kinds[usize::from(cell.column)]) = (Span::default(), *missing);
                }
                let mut width = 0;
                for cell in cells {
                    width = width.max(usize::from(cell.column) + 1);
                    if width > spans.len() {
                        spans.resize(width, Span::default());
                        kinds.resize(width, *missing);
                    }
                    (spans[usize::from(cell.column)], kinds[usize::from(cell.column)]) = (cell.span, cell.kind);
                }
                *next += 1;
                let (spans, kinds, missing) = (&spans[..width], &kinds[..width], *missing);
                Some(Cells {
                    number,
                    fault: None,
                    spans,
                    kinds,
                    text: &grid.text,
                    unescaped: "",
                    missing,
                    placed: Some(cells),
                })
            }
        }
    }
}

/// The cells of one row.
#[derive(Clone, Copy)]
pub struct Cells<'a> {
    /// The row's number as a spreadsheet shows it; in JSON, the record's position.
    pub number: u32,
    /// What is wrong with its quotes.
    pub fault: Option<Fault>,
    spans: &'a [Span],
    kinds: &'a [Kind],
    text: &'a str,
    unescaped: &'a str,
    missing: Kind,
    placed: Option<&'a [crate::grid::Placed]>,
}

impl<'a> Cells<'a> {
    /// How many cells there are.
    #[inline]
    pub fn width(&self) -> usize {
        self.spans.len()
    }

    /// The cell in a column. Past the end it is blank, or absent in JSON.
    #[inline(always)]
    pub fn cell(&self, column: usize) -> Cell<'a> {
        let text = self.spans.get(column).map_or("", |span| span.of(self.text, self.unescaped));
        Cell { text, kind: self.kinds.get(column).copied().unwrap_or(self.missing) }
    }

    /// A cell's bytes with its kind, which cost less to get than its text.
    #[inline(always)]
    pub fn raw(&self, column: usize) -> (Padded<'a>, Kind) {
        let Span { start, end } = self.spans.get(column).copied().unwrap_or_default();
        let (start, end, text) = (start as usize, end as usize, self.text.as_bytes());
        let from = if end <= text.len() { &text[start..] } else { &self.unescaped.as_bytes()[start - text.len()..] };
        (Padded::new(from, end - start), self.kinds.get(column).copied().unwrap_or(self.missing))
    }

    /// Every cell.
    pub fn iter(&self) -> impl Iterator<Item = Cell<'a>> + use<'a> {
        let row = *self;
        (0..row.width()).map(move |column| row.cell(column))
    }

    /// The columns whose cells are not blank. In a sheet, the gaps between them cost nothing.
    #[inline]
    pub fn filled(&self) -> impl Iterator<Item = usize> + use<'a> {
        let row = *self;
        let columns = (0..row.placed.map_or(row.width(), <[_]>::len))
            .map(move |at| row.placed.map_or(at, |cells| usize::from(cells[at].column)));
        columns.filter(move |&column| !row.cell(column).is_blank())
    }

    /// Whether every cell is blank.
    #[inline]
    pub fn is_blank(&self) -> bool {
        !self.raw(0).0.bytes().first().is_some_and(u8::is_ascii_graphic) && self.filled().next().is_none()
    }
}
