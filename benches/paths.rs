//! The cost for each cell of many shapes, kinds of work and paths, beside that of the main job: planning the staff
//! table's re-export against SQLite. `ROWS` sets the size, and an argument picks the cases whose names hold it.

use std::time::Instant;

use rowplan::{Export, Format, Import, Mode, Plan, SqliteStore};
use rowplan_benches::{HEADER, Staff, TABLE, cells, csv, database, mix, rows, size, staff};
use rusqlite::Connection;

struct Survey {
    rows: usize,
    wanted: String,
    main_cost: Option<f64>,
}

fn plan(import: &Import, connection: &Connection, file: Vec<u8>) -> Plan {
    import.bytes("", file).unwrap().plan(&mut SqliteStore::new(connection)).unwrap()
}

fn loaded(sql: &str, with: impl Fn(Import) -> Import, file: String) -> (Connection, Import) {
    let (connection, schema) = database(sql);
    let import = with(Import::new(&schema).entity("staff"));
    plan(&import, &connection, file.into()).apply(&mut SqliteStore::new(&connection)).unwrap();
    (connection, import.prune(true))
}

impl Survey {
    fn wants(&self, name: &str) -> bool {
        name.contains(&self.wanted) || self.main_cost.is_none()
    }

    /// Prints the best of three runs.
    fn time<I, O>(&mut self, name: &str, cells: usize, input: impl Fn() -> I, mut work: impl FnMut(I) -> O) {
        let mut once = |input| {
            let start = Instant::now();
            let output = work(input);
            (start.elapsed().as_secs_f64(), drop(output)).0
        };
        if self.wants(name) {
            let seconds = (0..3).map(|_| once(input())).fold(f64::MAX, f64::min);
            let cost = seconds / cells as f64;
            println!(
                "{name:<34} {:>10.2} ms {:>8.0} ns a cell {:>6.1}x",
                seconds * 1e3,
                cost * 1e9,
                cost / *self.main_cost.get_or_insert(cost)
            );
        }
    }

    /// Plans a re-export of a table whose rows `shape` makes.
    fn shape(
        &mut self,
        name: &str,
        sql: &str,
        header: &str,
        count: usize,
        shape: impl Fn([String; 10], usize) -> Vec<String>,
    ) {
        if self.wants(name) {
            let file = |is_new| {
                csv(
                    header,
                    rows(count, is_new).into_iter().map(|(number, version)| shape(cells(number, version), number)),
                )
            };
            let ((connection, import), new) = (loaded(sql, |import| import, file(false)), file(true));
            self.time(
                name,
                count * header.split(',').count(),
                || new.clone().into(),
                |new| assert!(plan(&import, &connection, new).can_apply()),
            );
        }
    }

    fn shapes(&mut self) {
        let (count, with) = (self.rows, |column: usize, cell: fn(&[String; 10], usize) -> String| {
            move |mut row: [String; 10], number| (row[column] = cell(&row, number), row.to_vec()).1
        });
        self.shape("main job", TABLE, HEADER, count, |row, _| row.into());
        let wide: Vec<_> = (0..300).map(|column| format!("c{column}")).collect();
        let sql = format!("CREATE TABLE staff ({} TEXT, PRIMARY KEY (c0))", wide.join(" TEXT, "));
        self.shape("300 columns", &sql, &wide.join(","), count.div_ceil(30), |row, _| {
            row.iter().cycle().take(300).cloned().collect()
        });
        self.shape(
            "long multi-line text",
            TABLE,
            HEADER,
            count / 4,
            with(5, |row, _| format!("{}, and so on.\n", row[3]).repeat(10) + "End"),
        );
        self.shape(
            "day-first dates",
            TABLE,
            HEADER,
            count,
            with(8, |row, number| format!("{}.{}.{}", 28 - number % 28, &row[8][5..7], &row[8][..4])),
        );
        self.shape("decimal commas", TABLE, HEADER, count, with(6, |row, _| row[6].replace('.', ",")));
        self.shape(
            "timestamps",
            &TABLE.replace("DATE", "TIMESTAMP"),
            HEADER,
            count,
            with(8, |row, _| format!("{} 08:30:00+01:00", row[8])),
        );
        self.shape("floats", &TABLE.replace("DECIMAL(12,2)", "REAL"), HEADER, count, |row, _| row.into());
        self.shape(
            "integer key",
            &TABLE.replace("code TEXT", "code INTEGER"),
            HEADER,
            count,
            with(0, |_, number| number.to_string()),
        );
        self.shape(
            "UUID key",
            &TABLE.replace("code TEXT", "code UUID"),
            HEADER,
            count,
            with(0, |_, number| format!("{:016x}{number:016x}", mix(number))),
        );
        self.shape("case-folded key", &TABLE.replace("KEY", "KEY COLLATE NOCASE"), HEADER, count, |row, _| row.into());
        self.shape(
            "composite key",
            &TABLE.replace("PRIMARY KEY", "").replace("INTEGER)", "INTEGER, UNIQUE (unit, level, code))"),
            HEADER,
            count,
            |row, _| row.into(),
        );
        self.shape(
            "several unique keys",
            &TABLE.replace("email TEXT", "email TEXT UNIQUE"),
            HEADER,
            count,
            with(3, |_, number| format!("{number}@example.org")),
        );
        let targets = "; CREATE TABLE unit (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
            WITH n (i) AS (SELECT 0 UNION SELECT i + 1 FROM n WHERE i < 999) INSERT INTO unit SELECT i, 'Unit number ' || i FROM n";
        let (unit, header) =
            (|seed| format!("Unit number {}", mix(seed) % 1000), HEADER.replace("unit,title", "unit.name,title.name"));
        let sql = TABLE
            .replace("unit TEXT, title TEXT", "unit_id INTEGER REFERENCES unit, title_id INTEGER REFERENCES unit")
            + targets;
        let pointing =
            |mut row: [String; 10], number| ([row[4], row[5]] = [unit(number), unit(number + 1)], row.into()).1;
        self.shape("two references", &sql, &header, count, pointing);
        self.shape("two references as plain text", TABLE, HEADER, count, pointing);
        let sql = TABLE.replace("unit TEXT,", "")
            + targets
            + "; CREATE TABLE staff_units (code REFERENCES staff, unit_id REFERENCES unit, PRIMARY KEY (code, unit_id))";
        self.shape("join table", &sql, &HEADER.replace("unit", "units"), count, |mut row, number| {
            (row[4] = format!("{}, {}", unit(number), unit(number + 1)), row.into()).1
        });
        let sql = TABLE
            .replace("code TEXT NOT NULL PRIMARY KEY", "id INTEGER PRIMARY KEY, code TEXT NOT NULL UNIQUE")
            .replace("unit TEXT", "boss_id INTEGER REFERENCES staff");
        let header = HEADER.replace("unit", "boss.code");
        self.shape("tree", &sql, &header, count, with(4, |_, number| format!("S{:08}", number / 200 * 100)));
        if self.wants("chain of parents") {
            let (chain, (connection, schema)) =
                (with(4, |_, number| format!("S{:08}", number.saturating_sub(1))), database(&sql));
            let file = csv(&header, (0..count).map(|number| chain(cells(number, 0), number)));
            self.time(
                "chain of parents",
                count * 10,
                || file.clone().into(),
                |file| plan(&Import::new(&schema), &connection, file),
            );
        }
    }

    fn files_and_work(&mut self, connection: &Connection, import: &Import) {
        let (count, new) = (self.rows, staff(self.rows, true));
        let edited = |edit: fn(usize) -> [String; 10]| csv(HEADER, (0..count).map(edit)).into_bytes();
        let files: [(&str, &dyn Fn() -> Vec<u8>); 6] = [
            ("every cell quoted", &|| {
                new.replace(", ", " ")
                    .replace('"', "")
                    .lines()
                    .map(|line| format!("\"{}\"\n", line.replace(',', "\",\"")))
                    .collect::<String>()
                    .into()
            }),
            ("Windows-1252", &|| new.chars().map(|letter| letter as u8).collect()),
            ("UTF-16", &|| new.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            ("nothing changed", &|| edited(|number| cells(number, 0))),
            ("everything changed", &|| edited(|number| cells(number, 1))),
            ("everything in error", &|| {
                edited(|number| cells(number, 0)).iter().map(|&byte| if byte == b'-' { b'?' } else { byte }).collect()
            }),
        ];
        for (name, file) in files {
            let file = if self.wants(name) { file() } else { Vec::new() };
            self.time(name, count * 10, || file.clone(), |file| plan(import, connection, file));
        }
        for mode in [Mode::Update, Mode::Overwrite, Mode::Insert, Mode::Replace] {
            self.time(
                &format!("mode {mode:?}"),
                count * 10,
                || new.clone().into(),
                |file| plan(&import.clone().mode(mode), connection, file),
            );
        }
        self.time(
            "ten rows",
            100,
            || staff(10, false).into(),
            |file| plan(&import.clone().prune(false), connection, file),
        );
    }

    fn paths(&mut self, connection: &Connection, import: &Import) {
        let (cells, export, store) =
            (self.rows * 10, Export::new(&database(TABLE).1, "staff"), || SqliteStore::new(connection));
        let formats =
            [("CSV", Format::Csv), ("JSON", Format::Json), ("JSON Lines", Format::Jsonl), ("XLSX", Format::Xlsx)]
                .map(|(name, format)| (name, export.clone().format(format)));
        for (name, export) in formats
            .into_iter()
            .chain([("stamps", export.clone().for_editing(true))])
            .filter(|(name, _)| *name != "XLSX" || cells <= 10_000_000)
        {
            let mut file = Vec::new();
            self.time(&format!("{name} out"), cells, Vec::new, |mut out| {
                (export.write(&mut store(), &mut out).unwrap(), file = out)
            });
            if !file.is_empty() {
                self.time(
                    &format!("{name} out, then in"),
                    cells,
                    || file.clone(),
                    |file| plan(import, connection, file),
                );
            }
        }
        let (all, mut saved) = (
            plan(
                import,
                connection,
                csv(HEADER, (0..self.rows).map(|number| rowplan_benches::cells(number, 1))).into(),
            ),
            Vec::new(),
        );
        self.time("saved plan: save", cells, Vec::new, |mut out| (all.save(&mut out).unwrap(), saved = out));
        self.time("saved plan: load", cells, || (), |()| import.load_plan(&saved[..]).unwrap());
        self.time(
            "a page of changes",
            cells,
            || (),
            |()| {
                (
                    all.counts(),
                    all.changes().skip(cells / 11).take(50).map(|change| change.fields()).collect::<Vec<_>>(),
                )
            },
        );
        let undone =
            || connection.execute_batch(if connection.is_autocommit() { "BEGIN" } else { "ROLLBACK; BEGIN" }).unwrap();
        self.time("apply every row", cells, undone, |()| all.apply(&mut store()).unwrap());
        self.time(
            "undo every row",
            cells,
            || (undone(), all.apply(&mut store()).unwrap()).1,
            |receipt| receipt.undo(&mut store()).unwrap().apply(&mut store()).unwrap(),
        );
        self.time(
            "structs",
            cells,
            || staff(cells / 10, true),
            |file| import.bytes("", file).unwrap().structs::<Staff>().unwrap(),
        );
    }

    fn tenant(&mut self) {
        let sql = TABLE.replace("PRIMARY KEY", "").replace("INTEGER)", "INTEGER, PRIMARY KEY (level, code))");
        if self.wants("small tenant") {
            let file = |count: usize| {
                csv(
                    HEADER,
                    (0..count).map(|number| {
                        cells(number, 0).into_iter().take(9).chain([(number / 1000).to_string()]).collect::<Vec<_>>()
                    }),
                )
            };
            let ((connection, import), count) = (loaded(&sql, |import| import, file(self.rows)), self.rows.min(1000));
            self.time(
                "small tenant in a large table",
                count * 10,
                || file(count).into(),
                |file| plan(&import.clone().scope("level", 0), &connection, file),
            );
        }
    }
}

fn main() {
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let mut survey = Survey { rows: size(200_000), wanted, main_cost: None };
    survey.shapes();
    survey.tenant();
    let (connection, import) = loaded(TABLE, |import| import, staff(survey.rows, false));
    survey.files_and_work(&connection, &import);
    survey.paths(&connection, &import);
}
