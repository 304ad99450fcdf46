//! The commands that only look at a file: `sniff`, `read` and `preview`.

use std::io::{IsTerminal, Read, Write};
use std::path::Path;

use rowplan::{Detection, Import, Result, Schema, TablePreview, Upload, printable, render_problems};
use unicode_width::UnicodeWidthStr;

use crate::args::{OneFile, Reading};
use crate::output::Output;

/// Applies each option that is given.
macro_rules! given {
    ($builder:expr, $options:expr; $($option:ident),+) => {{
        let builder = $builder;
        $(let builder = $options.$option.iter().cloned().fold(builder, |builder, value| builder.$option(value));)+
        builder
    }};
}
pub(crate) use given;

pub fn reading(import: Import, reading: &Reading) -> Import {
    let import = given!(import, reading; format, delimiter, escape, line_end, encoding, locale, sheet);
    let import = reading.quote.iter().fold(import, |import, quote| import.quote(quote.0));
    match reading.ignore_header {
        _ if reading.header.is_empty() => import,
        true => import.replace_header(&reading.header),
        false => import.header(&reading.header),
    }
}

/// A file's name and bytes. `-` is standard input.
pub fn load(import: &Import, path: &Path) -> Result<(String, Vec<u8>)> {
    if path != "-" {
        return Ok((path.file_name().unwrap_or_default().to_string_lossy().into_owned(), import.read_file(path)?));
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(rowplan::Limits::default().input_bytes as u64 + 1).read_to_end(&mut bytes)?;
    Ok((String::new(), bytes))
}

pub fn text_of(path: &Path) -> Result<String> {
    let bytes = Import::new(&Schema::default()).read_file(path)?;
    Ok(String::from_utf8(bytes).map_err(|_| std::io::Error::other(format!("{} is not UTF-8", path.display())))?)
}

fn open(file: &OneFile) -> Result<(Import, Vec<u8>)> {
    let import = reading(Import::new(&Schema::default()), &file.reading);
    load(&import, &file.file).map(|(_, bytes)| (import, bytes))
}

fn facts(detection: &Detection) -> Vec<(&'static str, String)> {
    let (dialect, sheets) =
        (detection.dialect, |names: &[String]| Some(names.join(", ")).filter(|names| !names.is_empty()));
    let facts = [
        ("format", Some(detection.format.name().to_owned())),
        (
            "encoding",
            detection.encoding.map(|name| {
                detection
                    .sample
                    .as_ref()
                    .map_or(name.to_owned(), |sample| format!("{name}, a guess, as in \"{sample}\""))
            }),
        ),
        ("delimiter", dialect.map(|dialect| format!("{:?}", dialect.delimiter))),
        ("quote", dialect.map(|dialect| dialect.quote.map_or("none".into(), String::from))),
        ("escape", dialect.filter(|dialect| dialect.escape == rowplan::Escape::Backslash).map(|_| "backslash".into())),
        ("sheets", sheets(&detection.sheets)),
        ("hidden", sheets(&detection.hidden_sheets)),
    ];
    facts.into_iter().filter_map(|(name, fact)| Some((name, printable(&fact?).into_owned()))).collect()
}

pub fn sniff(file: &OneFile, output: &mut Output) -> Result<()> {
    let detection = open(file).and_then(|(import, bytes)| import.sniff(&bytes))?;
    output.add(serde_json::json!({"delimiter": null, "quote": null}));
    output.add(&detection);
    facts(&detection).into_iter().for_each(|(name, fact)| output.say(format!("{name:<10} {fact}")));
    Ok(())
}

pub fn read(file: &OneFile, output: &mut Output) -> Result<()> {
    let file = open(file).and_then(|(import, bytes)| import.raw(bytes))?;
    let mut bytes = Vec::new();
    if output.is_json {
        output.shown(file.problems());
        return file.write_csv(&mut bytes).map(|()| output.set("csv", String::from_utf8_lossy(&bytes)));
    }
    output.is_taken = true;
    let _ = write!(anstream::stderr(), "{}", render_problems(file.problems(), true));
    if !std::io::stdout().is_terminal() {
        return file.write_csv(std::io::stdout().lock());
    }
    file.write_csv(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes)
        .lines()
        .try_for_each(|line| writeln!(std::io::stdout(), "{}", printable(line)))?)
}

pub fn preview(upload: &Upload, output: &mut Output) -> Result<()> {
    let preview = upload.preview(10)?;
    output.add(&preview);
    output.shown(&preview.problems);
    for file in &preview.files {
        let facts: Vec<_> = facts(&file.detection).into_iter().map(|(name, fact)| format!("{name} {fact}")).collect();
        output.say(format!(
            "{}: {}",
            printable(if file.name.is_empty() { "input" } else { &file.name }),
            facts.join(", ")
        ));
    }
    output.say(format!("Total rows: {}. Total errors: {}.", preview.total_rows, preview.total_errors));
    preview.tables.iter().for_each(|table| show_table(table, output));
    if preview.problems.iter().next().is_some() {
        output.say(format!("\n{}", render_problems(&preview.problems, true).trim_end()));
    }
    preview.problems.refuse().map(drop)
}

fn show_table(table: &TablePreview, output: &Output) {
    let sheet = table.origin.sheet.as_ref().map(|sheet| format!(", from the sheet {sheet}")).unwrap_or_default();
    output.say(
        printable(&format!("{}{sheet}", table.entity)).lines().map(|line| format!("\n{line}")).collect::<String>(),
    );
    let named: Vec<_> = table.columns.iter().enumerate().filter(|(_, column)| !column.header.is_empty()).collect();
    let binding = |column: &rowplan::BoundColumn| {
        let hint = column.suggestion.as_ref().map(|path| format!("perhaps {path}"));
        vec![
            column.header.clone(),
            "→".into(),
            column.path.clone().unwrap_or_else(|| "(ignored)".into()),
            column.kind.clone().or(hint).unwrap_or_default(),
        ]
    };
    aligned(named.iter().map(|(_, column)| binding(column)).collect(), output);
    let bound: Vec<_> = named.iter().filter_map(|(index, column)| Some((*index, column.path.clone()?))).collect();
    let header = ["row".to_owned()].into_iter().chain(bound.iter().map(|(_, path)| path.clone())).collect();
    let rows = table.rows.iter().map(|row| {
        let cell = |&(index, _): &(usize, String)| {
            format!("{}{}", if row.failed.contains(&index) { "✗ " } else { "" }, row.values[index])
        };
        [row.row.to_string()].into_iter().chain(bound.iter().map(cell)).collect()
    });
    output.say("");
    aligned([header].into_iter().chain(rows).collect(), output);
}

fn aligned(rows: Vec<Vec<String>>, output: &Output) {
    let short = |cell: &String| {
        printable(&if cell.chars().count() > 32 {
            cell.chars().take(31).chain(['…']).collect()
        } else {
            cell.clone()
        })
        .into_owned()
    };
    let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(short).collect()).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    for row in &rows {
        output.say(
            row.iter()
                .zip(&widths)
                .map(|(cell, width)| format!("  {cell}{}", " ".repeat(width - cell.width())))
                .collect::<String>()
                .trim_end(),
        );
    }
}

/// A saved plan or receipt to stream. `-` is standard input.
pub fn reader(path: &Path) -> Result<Box<dyn Read>> {
    let named = |error: std::io::Error| std::io::Error::new(error.kind(), format!("{}: {error}", path.display()));
    Ok(if path == "-" { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path).map_err(named)?) })
}
