//! Chooses a dialect by splitting a sample in each plausible way and scoring the table that results.
//!
//! A score is the product of five things: how usual the delimiter is, how even the rows are, how whole the cells look,
//! whether the first row fits the rest, and how many of its names the caller knows. "One column" competes too.

use crate::shape::Shape;
use crate::{Dialect, DialectHints, Escape, Tokeniser};

const SAMPLE_ROWS: usize = 60;
const SAMPLE_BYTES: usize = 24 << 10;
/// A sample goes on past its bytes until it has this many rows, because one cell can be pages long.
const FEWEST_ROWS: usize = 6;
const MOST_BYTES: usize = 1 << 20;
/// Stands for "no delimiter": a noncharacter, which no text holds.
const NONE: char = '\u{FFFF}';

/// Each delimiter, and how much an even table speaks for it. Tabs seldom line up by chance, and colons often do.
const DELIMITERS: [(char, f64); 15] = [
    (',', 1.0),
    (';', 1.03),
    ('\t', 1.15),
    ('|', 0.92),
    ('\x1F', 1.15),
    ('\x01', 1.15),
    ('¦', 0.9),
    ('，', 0.7),
    ('；', 0.7),
    ('§', 0.7),
    ('^', 0.7),
    ('~', 0.7),
    (' ', 0.66),
    (':', 0.62),
    ('#', 0.62),
];

/// The likeliest dialect of a text. `is_name` says whether a cell is a header that the caller expects.
pub fn sniff(text: &str, hints: &DialectHints, is_name: &dyn Fn(&str) -> bool) -> Dialect {
    let text = &text[..text.floor_char_boundary(MOST_BYTES)];
    let start = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    let declared = hints.delimiter.or_else(|| Dialect::declared(text));
    let usual = DELIMITERS.into_iter().filter(|&(delimiter, _)| start.contains(delimiter)).chain([(NONE, 0.5)]);
    let candidates: Vec<_> = declared.map_or_else(|| usual.collect(), |delimiter| vec![(delimiter, 1.0)]);

    let mut best: Option<(f64, Trial)> = None;
    for (delimiter, prior) in candidates {
        let gaps: &[u8] = if delimiter == ' ' && start.contains("  ") { &[0, 1, 2] } else { &[0] };
        for &gap in gaps {
            // A rarer delimiter cannot overtake a table that is already better than its best.
            let ceiling = if delimiter == NONE { 0.95 } else { prior * 1.25 };
            let other = best.as_ref().filter(|(_, trial)| trial.dialect.delimiter != delimiter);
            if other.is_some_and(|(score, trial)| *score > ceiling * if trial.names > 1 { 1.0 } else { 1.2 }) {
                continue;
            }
            let line_end = hints.line_end.unwrap_or_default();
            let trial = best_quoting(text, start, Dialect { gap, line_end, ..Dialect::new(delimiter) }, hints, is_name);
            let score = trial.score(prior);
            if best.as_ref().is_none_or(|(best, _)| score > *best) {
                best = Some((score, trial));
            }
        }
    }
    let mut dialect = best.map_or(Dialect::new(','), |(_, trial)| trial.dialect);
    if dialect.delimiter == NONE {
        // A comma is what a spreadsheet would assume, and a row that has one is then refused for its width.
        dialect.delimiter = ',';
    }
    dialect
}

impl Dialect {
    /// The delimiter that a first line such as `sep=;` names.
    pub fn declared(text: &str) -> Option<char> {
        let line = text[..text.floor_char_boundary(64)].split(['\r', '\n']).next()?.trim_matches('"');
        let mut rest = line.get(..4).filter(|start| start.eq_ignore_ascii_case("sep=")).map(|_| line[4..].chars())?;
        let delimiter = rest.next()?;
        rest.all(|padding| padding == delimiter).then_some(delimiter)
    }
}

/// Departs from double quotes and doubling only for a reason that the text gives.
fn best_quoting(
    text: &str,
    start: &str,
    usual: Dialect,
    hints: &DialectHints,
    is_name: &dyn Fn(&str) -> bool,
) -> Trial {
    let run = |quote, escape| Trial::run(text, Dialect { quote, escape, ..usual }, is_name);
    let escape = hints.escape.unwrap_or_default();
    let mut best = run(hints.quote.unwrap_or(usual.quote), escape);
    if hints.quote.is_none() && best.quoted == 0 && start.contains('\'') {
        let single = run(Some('\''), escape);
        let is_habit =
            single.quoted >= single.rows.max(2) / 2 && single.quoted >= 2 && single.evenness >= best.evenness;
        let is_in_header = single.quoted_names >= 2 && single.quoted > single.faults;
        if is_in_header || (single.quoted > 4 * single.faults && (is_habit || single.evenness > best.evenness)) {
            best = single;
        }
    }
    if hints.escape.is_none() && best.evenness < 1.0 && start.contains('\\') {
        let backslash = run(best.dialect.quote, Escape::Backslash);
        if backslash.evenness > best.evenness {
            best = backslash;
        }
    }
    // Programs that write tabs or bars often quote nothing. One odd quote is more likely a slip, and stays an error.
    if hints.quote.is_none() && best.faults > best.quoted.max(1) && !matches!(usual.delimiter, ',' | ';' | ' ' | NONE) {
        let unquoted = run(None, escape);
        if unquoted.evenness == 1.0 {
            best = unquoted;
        }
    }
    best
}

/// What one dialect makes of the sample.
struct Trial {
    dialect: Dialect,
    rows: usize,
    /// The commonest number of cells.
    width: usize,
    /// The share of rows that have it. Those above the table count for less.
    evenness: f64,
    /// Whether rows of another width come first.
    has_preamble: bool,
    wholeness: f64,
    /// The share of cells below the first row that are values.
    values: f64,
    quoted: usize,
    /// The cells of the first row that are in quotes.
    quoted_names: usize,
    /// Whether the first row splits into whole names, and every other row into as many cells.
    fits_header: bool,
    faults: usize,
    /// The most known names in one of the first rows of the common width.
    names: usize,
}

struct Line {
    /// The number of cells, or 0 after a fault.
    width: usize,
    is_comment: bool,
    wholeness: f64,
    values: usize,
    names: usize,
}

impl Trial {
    fn run(text: &str, dialect: Dialect, is_name: &dyn Fn(&str) -> bool) -> Self {
        let (mut rows, mut lines) = (Tokeniser::new(text, dialect), Vec::new());
        let (mut quoted, mut quoted_names, mut faults, mut comments, mut start) = (0, None, 0, 0, 0);
        while (lines.len() - comments < FEWEST_ROWS || (lines.len() - comments < SAMPLE_ROWS && start < SAMPLE_BYTES))
            && rows.advance()
        {
            let line = text[std::mem::replace(&mut start, rows.position())..].trim_start_matches(' ');
            if rows.cells().len() == 1 && rows.cells().all(|cell| cell.trim().is_empty()) {
                continue;
            }
            let is_comment = line.starts_with('#') || line.starts_with("//") || line.starts_with("```");
            lines.push(Line::of(&rows, is_comment, if lines.len() < 12 { is_name } else { &|_| false }));
            comments += usize::from(is_comment);
            quoted += rows.quoted();
            quoted_names.get_or_insert(quoted);
            faults += usize::from(rows.fault().is_some());
        }
        // A line that starts like a comment counts only if it has the table's width, or there is nothing else.
        let width = common_width(lines.iter().filter(|line| !line.is_comment || comments == lines.len()));
        lines.retain(|line| !line.is_comment || (line.width == width && dialect.delimiter != NONE));
        let first = lines.iter().position(|line| line.width == width).unwrap_or(0);
        let table: Vec<_> = lines.iter().filter(|line| line.width == width).collect();
        let above: f64 = lines[..first].iter().map(|line| if line.width < width { 0.3 } else { 1.0 }).sum();
        let body = &table[usize::from(table.len() > 1)..];
        Self {
            dialect,
            rows: lines.len(),
            width,
            evenness: table.len() as f64 / (above + (lines.len() - first) as f64).max(1.0),
            has_preamble: first > 0,
            wholeness: table.iter().map(|line| line.wholeness).sum::<f64>() / table.len().max(1) as f64,
            values: body.iter().map(|line| line.values).sum::<usize>() as f64 / (body.len() * width).max(1) as f64,
            quoted,
            quoted_names: quoted_names.unwrap_or(0),
            fits_header: table.len() == lines.len()
                && table.first().is_some_and(|line| line.wholeness == 1.0 && line.values == 0),
            faults,
            names: table.iter().map(|line| line.names).max().unwrap_or(0),
        }
    }

    fn score(&self, prior: f64) -> f64 {
        let known = 1.0 + 0.5 * self.names.min(4) as f64;
        if self.dialect.delimiter == NONE {
            return (prior + 0.45 * self.values) * self.evenness * self.wholeness * known;
        }
        if self.width < 2 {
            return 0.0;
        }
        // Spaces, colons and the like abound inside cells, so they need more than even rows.
        let is_common_in_text = prior < 0.9;
        let is_supported = self.values > 0.0 || self.quoted > 0 || self.dialect.gap > 0 || self.names > 1;
        let is_plain_table =
            self.evenness == 1.0 && (self.dialect.delimiter != ' ' || (self.width > 2 && self.rows > 2));
        let doubt = match is_common_in_text {
            true if self.has_preamble && self.values < 0.5 && self.dialect.gap == 0 && self.names < 2 => 0.5,
            true if !is_supported && !is_plain_table => 0.5,
            true => 1.0 + 0.25 * self.values,
            false if self.has_preamble => 0.9,
            false => 1.0,
        };
        // Rows of several widths still say more for a usual delimiter than for none.
        let evenness = if is_common_in_text { self.evenness * self.evenness } else { 0.25 + 0.75 * self.evenness };
        // Other marks inside cells count for little against a header that the rows fit.
        let wholeness = if self.fits_header && !is_common_in_text { self.wholeness.max(0.8) } else { self.wholeness };
        prior * doubt * evenness * wholeness * known
    }
}

impl Line {
    fn of(row: &Tokeniser<'_>, is_comment: bool, is_name: &dyn Fn(&str) -> bool) -> Self {
        let (spans, text, unescaped) = row.spans();
        let (mut worst, mut total, mut values, mut names) = (1.0_f64, 0.0, 0, 0);
        let judged = &spans[..spans.len().min(24)];
        for span in judged {
            let cell = span.of(text, unescaped);
            let is_quoted = row.quoted() > 0
                && text.as_bytes().get(span.end as usize).is_none_or(|byte| matches!(byte, b'"' | b'\''));
            let shape = if is_quoted { Shape::QUOTED } else { Shape::of(cell) };
            (worst, total) = (worst.min(shape.wholeness), total + shape.wholeness);
            values += usize::from(shape.is_value);
            names += usize::from(!shape.is_value && !cell.is_empty() && cell.len() < 200 && is_name(cell));
        }
        Self {
            width: if row.fault().is_some() { 0 } else { spans.len() },
            is_comment,
            // The worst cell counts most, or cutting a list into many clean pieces would hide the cell that it spoils.
            wholeness: 0.8 * worst + 0.2 * total / judged.len() as f64,
            values: values * spans.len() / judged.len(),
            names,
        }
    }
}

/// The width that most lines have; of several, the greatest.
fn common_width<'a>(lines: impl Iterator<Item = &'a Line>) -> usize {
    let mut widths: Vec<_> = lines.map(|line| line.width).filter(|&width| width > 0).collect();
    widths.sort_unstable();
    // Titles and notes are lines of one cell, and a short table may have more of them than rows.
    let weight = |run: &&[usize]| if run[0] > 1 && run.len() > 1 { 3 * run.len() } else { run.len() };
    widths.chunk_by(|a, b| a == b).max_by_key(weight).map_or(1, |run| run[0])
}
