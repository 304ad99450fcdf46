//! Where rows come from: files, bytes and a program's own values.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use rowplan_formats::{CsvStyle, Detection, Format, Grid, Opened, Table, Unguided, open};
use rowplan_mapping::{MapOptions, plain_header};
use rowplan_model::{Code, Limits, Problem, Problems, Result, Value};
use serde::Serialize;

use crate::atomic::with_path;
use crate::import::strings;
use crate::{Import, Upload};

impl Import {
    /// Opens a file of any format, and binds its columns. Its rows are read when they are needed.
    ///
    /// # Errors
    /// If it cannot be read, is no table, or has no column that binds.
    pub fn file(&self, path: impl AsRef<Path>) -> Result<Upload> {
        Upload::new(self).and_file(path)
    }

    /// As [`file`](Self::file), for a file that is in memory. The name is for messages, and may name the entity.
    ///
    /// # Errors
    /// As [`file`](Self::file).
    pub fn bytes(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Result<Upload> {
        Upload::new(self).and_bytes(name, bytes)
    }

    /// Takes rows from a program. The names bind as headers do, and null is null, as in JSON.
    ///
    /// # Errors
    /// If no name binds.
    pub fn rows<'v>(
        &self,
        names: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = Value<'v>>>,
    ) -> Result<Upload> {
        let (names, mut grid) = (strings(names), Grid::default());
        Limits::check("columns", names.len(), self.read.limits.columns.min(u16::MAX.into()))?;
        for (number, row) in (1..).zip(rows) {
            row.into_iter()
                .take(names.len() + 1)
                .enumerate()
                .for_each(|(column, value)| grid.push_value(column, &value));
            grid.end_row(number)?;
        }
        Upload::new(self).and_tables(vec![Table::records(names, grid)], None)
    }

    /// Takes rows from a program's own structs, as serde writes them.
    ///
    /// # Errors
    /// If one does not serialise as an object, or no member binds.
    pub fn structs<T: Serialize>(&self, structs: impl IntoIterator<Item = T>) -> Result<Upload> {
        let json = serde_json::to_vec(&structs.into_iter().collect::<Vec<_>>())
            .map_err(|error| Problem::option("struct", error))?;
        self.clone().format(Format::Json).bytes("", json)
    }

    /// The bytes of a file. One that is past the limit is refused without being read.
    ///
    /// # Errors
    /// If it cannot be read, or is too large.
    pub fn read_file(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        let (path, limit) = (path.as_ref(), self.read.limits.input_bytes);
        let mut file = File::open(path).map_err(with_path(path))?;
        let size = file.metadata()?.len() as usize;
        Limits::check("bytes in a file", size, limit)?;
        let mut bytes = Vec::new();
        // Most of the time goes to mapping fresh memory, which two threads do twice as fast.
        if self.plan.threads && size > 16 << 20 {
            bytes = vec![0; size];
            let (first, second) = bytes.split_at_mut(size / 2);
            file.seek(SeekFrom::Start(first.len() as u64))?;
            let halves = std::thread::scope(|scope| {
                let other = scope.spawn(|| File::open(path)?.read_exact(first));
                file.read_exact(second).and(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            });
            halves.map_err(with_path(path))?;
        }
        file.take(((limit - bytes.len()) as u64).saturating_add(1)).read_to_end(&mut bytes).map_err(with_path(path))?;
        Ok(bytes)
    }

    /// Finds a file's format, encoding and dialect. An unclear encoding is no error here: the sample gives both readings.
    ///
    /// # Errors
    /// If it is no table.
    pub fn sniff(&self, bytes: &[u8]) -> Result<Detection> {
        let error = match self.raw(bytes) {
            Ok(file) => return Ok(file.opened.detection),
            Err(error) => error,
        };
        let problems = error.problems();
        let Some(doubt) = problems.errors().find(|problem| problem.code == Code::AmbiguousEncoding) else {
            return Err(error);
        };
        let mut detection = self.clone().encoding(doubt.translate("{first}")).raw(bytes)?.opened.detection;
        detection.sample = Some(doubt.translate("{first_sample}\", which in {second} would be \"{second_sample}"));
        Ok(detection)
    }

    /// Opens a file without the schema, to see what it is and what its cells are.
    ///
    /// # Errors
    /// If it is no table.
    pub fn raw(&self, bytes: impl Into<Vec<u8>>) -> Result<RawFile> {
        Ok(RawFile { opened: open(bytes.into(), &self.read, &Unguided)?, options: self.map.clone() })
    }
}

/// A file as it is, without a schema.
#[derive(Debug)]
pub struct RawFile {
    opened: Opened,
    options: MapOptions,
}

impl RawFile {
    /// Its format, encoding and dialect.
    pub fn detection(&self) -> &Detection {
        &self.opened.detection
    }

    /// Warnings about it.
    pub fn problems(&self) -> &Problems {
        &self.opened.problems
    }

    fn table(&self) -> Option<&Table> {
        self.opened.tables.iter().find(|table| table.estimate() > 0).or(self.opened.tables.first())
    }

    /// The likely header of its first table.
    ///
    /// # Errors
    /// If it has more columns than the limit.
    pub fn header(&self) -> Result<Vec<String>> {
        Ok(self.find_header()?.0)
    }

    fn find_header(&self) -> Result<(Vec<String>, u32)> {
        self.table().map_or(Ok(Default::default()), |table| plain_header(table, &self.options))
    }

    /// Writes its first table, from the header on, as UTF-8 RFC 4180 CSV with the cells as found.
    ///
    /// # Errors
    /// If a row's quotes are broken, in which case nothing is written, or if the writer fails.
    pub fn write_csv(&self, mut out: impl Write) -> Result<()> {
        let ((header, header_row), Some(table)) = (self.find_header()?, self.table()) else { return Ok(()) };
        let (mut reader, mut width) =
            (table.rows(), header.iter().rposition(|name| !name.trim().is_empty()).map_or(0, |last| last + 1));
        let mut cells = 0_usize;
        while let Some(row) = reader.advance() {
            if let Some(fault) = row.fault.filter(|_| row.number > header_row) {
                let code =
                    if fault == rowplan_formats::Fault::Unclosed { Code::UnclosedQuote } else { Code::StrayQuote };
                return Err(Problem::new(code).at(&table.origin, row.number).into());
            }
            width = row
                .filled()
                .max()
                .filter(|_| row.number > header_row && table.dialect().is_none())
                .map_or(width, |last| width.max(last + 1));
            cells += 1;
        }
        Limits::check(
            "cells in a table",
            if table.dialect().is_some() { 0 } else { cells.saturating_mul(width) },
            self.options.limits.inflated_bytes,
        )?;
        let (style, mut reader, mut line) = (CsvStyle::new(',', '"', "utf-8")?, table.rows(), Vec::new());
        if width > 0 {
            (0..width)
                .for_each(|column| style.cell(&mut line, header.get(column).map_or("", String::as_str).as_bytes()));
            style.end_row(&mut line);
        }
        while let Some(row) = reader.advance() {
            if row.number > header_row && !row.is_blank() {
                let own = if table.dialect().is_some() {
                    row.width().min(width).max(row.filled().max().map_or(0, |last| last + 1))
                } else {
                    width
                };
                (0..own).for_each(|column| style.cell(&mut line, row.cell(column).text.as_bytes()));
                style.end_row(&mut line);
            }
            if line.len() > 1 << 16 {
                out.write_all(&std::mem::take(&mut line))?;
            }
        }
        Ok(out.write_all(&line)?)
    }
}
