//! rowplan beside the crates that a careful user would otherwise choose. Each side starts from bytes in memory.

use std::collections::HashMap;
use std::hint::black_box;
use std::io::Cursor;
use std::sync::Arc;
use std::time::Duration;

use arrow_schema::{DataType, Field};
use calamine::Reader;
use criterion::{BatchSize, BenchmarkGroup, Criterion, SamplingMode, measurement::WallTime};
use rowplan::{Export, Format, Import, SqliteStore};
use rowplan_benches::{HEADER, Staff, TABLE, database, filled, size, staff};
use rowplan_dialect::{Dialect, DialectHints, Tokeniser, sniff};
use rusqlite::Connection;

fn structs(text: &str) -> impl Iterator<Item = Staff> {
    csv::Reader::from_reader(text.as_bytes()).into_deserialize().map(Result::unwrap)
}

/// The rows that are new or differ, and the codes that are gone.
fn differences(old: impl Iterator<Item = Staff>, new: &str) -> (Vec<Staff>, Vec<String>) {
    let mut old: HashMap<_, _> = old.map(|staff| (staff.code.clone(), staff)).collect();
    (structs(new).filter(|staff| old.remove(&staff.code).as_ref() != Some(staff)).collect(), old.into_keys().collect())
}

fn sync_by_hand(connection: &mut Connection, new: &str) -> rusqlite::Result<()> {
    let transaction = connection.transaction()?;
    let read = |row: &rusqlite::Row<'_>| {
        let (code, first, last, email, unit, title, salary, active, hired, level): (_, _, _, _, _, _, _, _, String, _) =
            row.try_into()?;
        Ok(Staff { code, first, last, email, unit, title, salary, active, hired: hired.parse().unwrap(), level })
    };
    let (mut changed, gone) =
        differences(transaction.prepare("SELECT * FROM staff")?.query_map([], read)?.map(Result::unwrap), new);
    changed.sort_by(|a, b| a.code.cmp(&b.code));
    let set = HEADER.split(',').skip(1).map(|name| format!("{name} = excluded.{name}")).collect::<Vec<_>>().join(", ");
    let upsert =
        format!("INSERT INTO staff VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (code) DO UPDATE SET {set}");
    for s in changed {
        transaction.prepare_cached(&upsert)?.execute((
            s.code,
            s.first,
            s.last,
            s.email,
            s.unit,
            s.title,
            s.salary,
            s.active,
            s.hired.to_string(),
            s.level,
        ))?;
    }
    for code in gone {
        transaction.prepare_cached("DELETE FROM staff WHERE code = ?")?.execute([code])?;
    }
    transaction.commit()
}

fn group<'a>(criterion: &'a mut Criterion, name: &str) -> BenchmarkGroup<'a, WallTime> {
    let mut group = criterion.benchmark_group(name);
    group
        .sampling_mode(SamplingMode::Flat)
        .sample_size(10)
        .warm_up_time(Duration::from_millis(1))
        .measurement_time(Duration::from_millis(200));
    group
}

/// Times work that takes its input by value, without the time to make that input.
fn time<I, O>(
    group: &mut BenchmarkGroup<'_, WallTime>,
    name: &str,
    input: impl Fn() -> I,
    mut work: impl FnMut(I) -> O,
) {
    group.bench_function(name, |bencher| bencher.iter_batched(&input, &mut work, BatchSize::PerIteration));
}

fn splitting(criterion: &mut Criterion, text: &str) {
    let mut split = group(criterion, "split");
    time(
        &mut split,
        "rowplan",
        || Tokeniser::new(text, Dialect::new(',')),
        |mut rows| {
            while rows.advance() {
                black_box(rows.spans());
            }
        },
    );
    time(
        &mut split,
        "csv",
        || (csv::Reader::from_reader(text.as_bytes()), csv::ByteRecord::new()),
        |(mut rows, mut row)| while rows.read_byte_record(&mut row).unwrap() {},
    );
    time(
        &mut split,
        "simd-csv",
        || (simd_csv::Reader::from_reader(text.as_bytes()), simd_csv::ByteRecord::new()),
        |(mut rows, mut row)| while rows.read_byte_record(&mut row).unwrap() {},
    );
    time(
        &mut split,
        "csv-core",
        || (csv_core::Reader::new(), text.as_bytes()),
        |(mut reader, mut rest)| {
            let (mut cells, mut ends) = ([0; 1024], [0; 32]);
            while !rest.is_empty() {
                rest = &rest[reader.read_record(rest, &mut cells, &mut ends).1..];
            }
        },
    );
    split.finish();
    let (mut group, start) = (group(criterion, "sniff"), &text[..text.floor_char_boundary(50_000)]);
    let files = [
        start.to_owned(),
        start.replace(',', ";"),
        start.replace(',', "\t"),
        start[..start.floor_char_boundary(400)].to_owned(),
    ];
    time(
        &mut group,
        "rowplan",
        || (),
        |()| files.iter().map(|file| sniff(file, &DialectHints::default(), &|_| false)).collect::<Vec<_>>(),
    );
    time(
        &mut group,
        "csv-nose",
        || (),
        |()| files.iter().map(|file| csv_nose::Sniffer::new().sniff_bytes(file.as_bytes())).collect::<Vec<_>>(),
    );
}

fn reading(criterion: &mut Criterion, import: &Import, text: &str) {
    let mut group = group(criterion, "read");
    time(&mut group, "rowplan", || text.to_owned(), |text| import.bytes("", text).unwrap().parsed().unwrap());
    time(&mut group, "csv+serde", || (), |()| structs(text).collect::<Vec<_>>());
    let kinds = [const { DataType::Utf8 }; 6].into_iter().chain([
        DataType::Decimal128(12, 2),
        DataType::Boolean,
        DataType::Date32,
        DataType::Int64,
    ]);
    let schema = Arc::new(arrow_schema::Schema::new(
        HEADER.split(',').zip(kinds).map(|(name, kind)| Field::new(name, kind, true)).collect::<Vec<_>>(),
    ));
    let reader =
        || arrow_csv::ReaderBuilder::new(schema.clone()).with_header(true).build_buffered(text.as_bytes()).unwrap();
    time(&mut group, "arrow-csv", reader, |batches| batches.map(Result::unwrap).collect::<Vec<_>>());
}

fn planning(criterion: &mut Criterion, import: &Import, old: &str, new: &str) {
    let (mut plan, mut store) = (group(criterion, "plan"), filled(import, old));
    time(&mut plan, "rowplan", || new.to_owned(), |new| import.bytes("", new).unwrap().plan(&mut store).unwrap());
    time(&mut plan, "csv+serde+HashMap", || (), |()| differences(structs(old), new));
    let files = || [old, new].map(|text| csv_diff::csv::Csv::with_reader(Cursor::new(text.to_owned())));
    time(&mut plan, "csv-diff", files, |[old, new]| {
        csv_diff::csv_diff::CsvByteDiff::new().unwrap().diff(old, new).map(Result::unwrap).collect::<Vec<_>>()
    });
    plan.finish();

    let (mut sync, folder) = (group(criterion, "sync"), tempfile::tempdir().unwrap());
    let (kept, work) = (folder.path().join("old.db"), folder.path().join("work.db"));
    let connection = Connection::open(&kept).unwrap();
    connection.execute_batch(TABLE).unwrap();
    import
        .bytes("", old)
        .unwrap()
        .plan(&mut SqliteStore::new(&connection))
        .unwrap()
        .apply(&mut SqliteStore::new(&connection))
        .unwrap();
    let fresh = || {
        std::fs::copy(&kept, &work).and_then(|_| std::fs::File::open(&work)?.sync_all()).unwrap();
        let connection = Connection::open(&work).unwrap();
        connection.execute_batch("PRAGMA cache_size = -49152").unwrap();
        (connection, new.to_owned())
    };
    time(&mut sync, "rowplan", fresh, |(connection, new)| {
        let mut store = SqliteStore::new(&connection);
        import.bytes("", new).unwrap().plan(&mut store).unwrap().apply(&mut store).unwrap()
    });
    time(&mut sync, "csv+serde+HashMap", fresh, |(mut connection, new)| sync_by_hand(&mut connection, &new).unwrap());
}

fn workbook(criterion: &mut Criterion, import: &Import, schema: &rowplan::Schema, rows: usize) {
    let (mut group, mut store, mut book) =
        (group(criterion, "workbook"), filled(import, &staff(rows, false)), Vec::new());
    Export::new(schema, "staff")
        .format(Format::Xlsx)
        .write(&mut filled(import, &staff(rows, true)), &mut book)
        .unwrap();
    time(&mut group, "rowplan", || book.clone(), |book| import.bytes("", book).unwrap().plan(&mut store).unwrap());
    time(
        &mut group,
        "calamine",
        || (),
        |()| {
            let mut book = calamine::Xlsx::new(Cursor::new(&book)).unwrap();
            let mut cells = book.worksheet_cells_reader("staff").unwrap();
            while black_box(cells.next_cell().unwrap()).is_some() {}
        },
    );
}

fn main() {
    let (mut criterion, rows, schema) =
        (Criterion::default().configure_from_args(), size(1_000_000), database(TABLE).1);
    let (import, old, new) = (Import::new(&schema).prune(true), staff(rows, false), staff(rows, true));
    splitting(&mut criterion, &new);
    reading(&mut criterion, &import, &new);
    planning(&mut criterion, &import, &old, &new);
    workbook(&mut criterion, &import, &schema, rows / 5);
}
