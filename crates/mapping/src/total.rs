//! A last row that only adds up the others.

use rowplan_formats::{Cells, Table};

use crate::value::number::Written;

const LABELS: [&str; 16] = [
    "total",
    "totals",
    "subtotal",
    "sum",
    "summe",
    "gesamt",
    "gesamtergebnis",
    "totale",
    "totaal",
    "totalt",
    "suma",
    "summa",
    "razem",
    "итого",
    "合計",
    "合计",
];

/// A last row that is labelled as a total.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Total {
    pub row: u32,
    /// Whether its numbers are the sums, or the counts, of their columns.
    pub adds_up: bool,
    /// Whether it has no blank cell, as a record's row may and a total's seldom does.
    pub is_full: bool,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty())
}

fn has_label(text: &str) -> bool {
    words(text).take(2).any(|word| LABELS.contains(&word.to_lowercase().as_str()))
}

/// A cell's number under each decimal mark, with half of its last place.
fn readings(row: &Cells<'_>, column: usize) -> [Option<(f64, f64)>; 2] {
    ['.', ','].map(|mark| {
        let number = Written::parse(row.cell(column).text)?.under(mark)?;
        Some((number.as_str().parse().ok()?, 0.5 / 10_f64.powi(number.parts().1.len().max(2) as i32)))
    })
}

/// Looks at the last row of those after `header_row`. The rest are read only if it has a label.
pub(crate) fn find(table: &Table, header_row: u32) -> Option<Total> {
    if !has_label(table.last_line()) {
        return None;
    }
    let (mut reader, mut last) = (table.rows(), 0);
    while let Some(row) = reader.advance() {
        last = if row.is_blank() { last } else { row.number };
    }
    let (mut reader, mut sums, mut count) = (table.rows(), Vec::<[f64; 2]>::new(), 0.0);
    while let Some(row) = reader.advance() {
        sums.resize(sums.len().max(row.width()), [0.0; 2]);
        if row.number == last && count > 0.0 {
            let label = row
                .filled()
                .next()
                .filter(|&label| has_label(row.cell(label).text) && words(row.cell(label).text).count() <= 3)?;
            let is_right = |column: usize| {
                let is_near = |(number, slack): (f64, f64), sum: f64| {
                    (number - sum).abs() <= slack + sum.abs() * 1e-12 || number == count
                };
                readings(&row, column)
                    .into_iter()
                    .zip(sums[column])
                    .any(|(reading, sum)| reading.is_some_and(|own| is_near(own, sum)))
            };
            let figures: Vec<_> = row
                .filled()
                .filter(|&column| column != label && row.cell(column).text.contains(char::is_alphanumeric))
                .collect();
            return Some(Total {
                row: last,
                is_full: row.filled().count() == sums.len(),
                adds_up: !figures.is_empty() && figures.into_iter().all(is_right),
            });
        }
        if row.number > header_row && !row.is_blank() {
            count += 1.0;
            for column in row.filled() {
                sums[column]
                    .iter_mut()
                    .zip(readings(&row, column))
                    .for_each(|(sum, reading)| *sum += reading.map_or(0.0, |own| own.0));
            }
        }
    }
    None
}
