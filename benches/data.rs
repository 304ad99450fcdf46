//! The seeded data that the benchmarks share.

use std::fmt::Write;

use rowplan::{Import, MemoryStore, Schema, SqliteStore};
use rusqlite::Connection;

/// The table of ten columns that most benchmarks use.
pub const TABLE: &str =
    "CREATE TABLE staff (code TEXT NOT NULL PRIMARY KEY, first TEXT, last TEXT, email TEXT, unit TEXT, title TEXT,
    salary DECIMAL(12,2), active BOOLEAN, hired DATE, level INTEGER)";
/// Its header.
pub const HEADER: &str = "code,first,last,email,unit,title,salary,active,hired,level";

/// One of its records.
#[expect(missing_docs, reason = "the fields are the columns")]
#[derive(Debug, PartialEq, serde::Deserialize)]
pub struct Staff {
    pub code: String,
    pub first: String,
    pub last: String,
    pub email: String,
    pub unit: String,
    pub title: String,
    pub salary: f64,
    pub active: bool,
    pub hired: jiff::civil::Date,
    pub level: i64,
}

/// A well-mixed number for each seed.
pub fn mix(seed: usize) -> usize {
    let mixed = (seed as u64 ^ 0x5DEE_CE66).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 24) as usize
}

/// The cells of one row, in one of its versions.
pub fn cells(number: usize, version: usize) -> [String; 10] {
    let pick = |salt: usize, choices: &[&str]| choices[mix(number * 16 + salt) % choices.len()].to_owned();
    let random = mix(number + version * 7_000_003);
    [
        format!("S{number:08}"),
        pick(1, &["Aiko", "Bruno", "Céline", "Dagny", "Emeka", "Farah", "Göran", "Hugo"]),
        pick(2, &["Almeida", "Bergström", "Costa", "Dubois", "Eriksen", "Fernández", "Gupta", "O'Hara"]),
        format!("person{}@example.org", mix(number) % 1_000_000_000),
        pick(3, &["Accounts", "Facilities", "Logistics", "Purchasing", "Research", "Retail"]),
        pick(
            4,
            &[
                "Buyer",
                "Field Technician",
                "Planner",
                "Shift Supervisor",
                "Stock Controller",
                "Trainer",
                "Driver",
                "Head of Stores, North",
            ],
        ),
        format!("{}.{:02}", 20_000 + random % 200_000, random % 100),
        (!mix(number).is_multiple_of(10)).to_string(),
        format!("{}-{:02}-{:02}", 2000 + mix(number) % 25, 1 + mix(number + 1) % 12, 1 + mix(number + 2) % 28),
        (1 + mix(number) % 10).to_string(),
    ]
}

/// The numbers and versions of the rows of a table, or of its shuffled re-export: 5% changed, 1% added, 1% removed.
pub fn rows(count: usize, is_new: bool) -> Vec<(usize, usize)> {
    let kept = (0..count + if is_new { count / 100 } else { 0 }).filter(|number| !is_new || number % 100 != 1);
    let mut rows: Vec<_> = kept.map(|number| (number, usize::from(is_new && number % 20 == 2))).collect();
    if is_new {
        rows.sort_by_key(|row| mix(row.0));
    }
    rows
}

/// CSV with this header and these rows.
pub fn csv<Row: AsRef<[String]>>(header: &str, rows: impl IntoIterator<Item = Row>) -> String {
    let mut text = format!("{header}\n");
    for row in rows {
        for cell in row.as_ref() {
            let _ = if cell.contains([',', '\n']) { write!(text, "\"{cell}\",") } else { write!(text, "{cell},") };
        }
        text.pop();
        text.push('\n');
    }
    text
}

/// The staff table or its re-export.
pub fn staff(count: usize, is_new: bool) -> String {
    csv(HEADER, rows(count, is_new).into_iter().map(|(number, version)| cells(number, version)))
}

/// A database in memory with these tables, and its schema.
pub fn database(sql: &str) -> (Connection, Schema) {
    let connection = Connection::open_in_memory().unwrap();
    connection.execute_batch(sql).unwrap();
    let schema = SqliteStore::new(&connection).schema().unwrap();
    (connection, schema)
}

/// A memory store that holds a file.
pub fn filled(import: &Import, text: &str) -> MemoryStore {
    let mut store = MemoryStore::new();
    import.bytes("", text).unwrap().plan(&mut store).unwrap().apply(&mut store).unwrap();
    store
}

/// The number of rows to work on: `ROWS`, or the default.
pub fn size(default: usize) -> usize {
    std::env::var("ROWS").map_or(default, |count| count.parse().unwrap())
}
