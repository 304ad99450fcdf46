//! A SQLite database in memory, with short ways to import into it and look at it.

use rowplan::{Code, Import, Plan, Receipt, Result, Schema, SchemaFile, Severity, SqliteStore};
use rusqlite::Connection;
use rusqlite::types::Value;

pub const PEOPLE: &str = "
CREATE TABLE people (code TEXT PRIMARY KEY, name TEXT NOT NULL, email TEXT UNIQUE, phone TEXT, pay DECIMAL(9,2), hired DATE,
  active BOOLEAN NOT NULL DEFAULT 1);
INSERT INTO people VALUES ('P1', 'Ines', 'ines@example.com', '0042', 10.5, '2019-03-01', 1), ('P2', 'Omar', 'omar@example.com', NULL, 20, NULL, 0);";

pub const BLOG: &str = "
CREATE TABLE author (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, mentor_id INTEGER REFERENCES author);
CREATE TABLE tag (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE post (id INTEGER PRIMARY KEY, slug TEXT NOT NULL UNIQUE, title TEXT, author_id INTEGER REFERENCES author ON DELETE CASCADE);
CREATE TABLE post_tags (post_id INTEGER NOT NULL REFERENCES post, tag_id INTEGER NOT NULL REFERENCES tag, PRIMARY KEY (post_id, tag_id));
INSERT INTO author VALUES (1, 'Ines', NULL), (2, 'Omar', 1);
INSERT INTO tag VALUES (1, 'news'), (2, 'rust');
INSERT INTO post VALUES (1, 'hello', 'Hello', 1);
INSERT INTO post_tags VALUES (1, 1);";

pub struct Database {
    pub connection: Connection,
    pub schema: Schema,
}

impl Database {
    pub fn new(sql: &str) -> Self {
        let connection = Connection::open_in_memory().unwrap();
        connection.execute_batch(sql).unwrap();
        Self { schema: SqliteStore::new(&connection).schema().unwrap(), connection }
    }

    /// Refines the schema with the entities of a schema file.
    pub fn refined(self, entities: &str) -> Self {
        Self {
            schema: self
                .schema
                .refine(SchemaFile::parse(&format!("version: 1\nentities: {entities}")).unwrap())
                .unwrap(),
            ..self
        }
    }

    pub fn store(&self) -> SqliteStore<'_> {
        SqliteStore::new(&self.connection)
    }

    pub fn import(&self) -> Import {
        Import::new(&self.schema).all_entities()
    }

    pub fn sql(&self, sql: &str) {
        self.connection.execute_batch(sql).unwrap();
    }

    pub fn try_plan(&self, import: &Import, file: impl AsRef<[u8]>) -> Result<Plan> {
        import.bytes("upload", file.as_ref())?.plan(&mut self.store())
    }

    pub fn plan(&self, file: impl AsRef<[u8]>) -> Plan {
        self.try_plan(&self.import(), file).unwrap()
    }

    pub fn run_with(&self, import: &Import, file: impl AsRef<[u8]>) -> Receipt {
        self.try_plan(import, file).unwrap().apply(&mut self.store()).unwrap()
    }

    pub fn run(&self, file: impl AsRef<[u8]>) -> Receipt {
        self.run_with(&self.import(), file)
    }

    /// The code and row of each problem of one severity, whether it stops planning or is in the plan.
    pub fn problems(&self, import: &Import, file: impl AsRef<[u8]>, severity: Severity) -> Vec<(Code, u32)> {
        let problems =
            self.try_plan(import, file).map_or_else(|error| error.problems(), |plan| plan.problems().clone());
        problems
            .iter()
            .filter(|problem| problem.severity == severity)
            .map(|problem| (problem.code, problem.row.unwrap_or(0)))
            .collect()
    }

    pub fn errors_with(&self, import: &Import, file: impl AsRef<[u8]>) -> Vec<(Code, u32)> {
        self.problems(import, file, Severity::Error)
    }

    pub fn errors(&self, file: impl AsRef<[u8]>) -> Vec<(Code, u32)> {
        self.errors_with(&self.import(), file)
    }

    /// A query's values, with `|` between columns and a space between rows.
    pub fn rows(&self, query: &str) -> String {
        let show = |value| match value {
            Value::Null => "∅".to_owned(),
            Value::Integer(number) => number.to_string(),
            Value::Real(number) => format!("{number:?}"),
            Value::Text(text) => text,
            Value::Blob(bytes) => format!("{bytes:?}"),
        };
        let mut statement = self.connection.prepare(query).unwrap();
        let width = statement.column_count();
        let rows = statement
            .query_map([], |row| {
                Ok((0..width).map(|column| show(row.get_unwrap(column))).collect::<Vec<_>>().join("|"))
            })
            .unwrap();
        rows.map(Result::unwrap).collect::<Vec<_>>().join(" ")
    }

    /// Every record of every entity.
    pub fn contents(&self) -> Vec<String> {
        let rows = |entity: &rowplan::Entity| {
            self.rows(&format!(
                "SELECT * FROM {} ORDER BY 1{}",
                entity.table,
                if entity.fields.len() > 1 { ", 2" } else { "" }
            ))
        };
        self.schema.entities().iter().map(rows).collect()
    }
}

/// Creates, updates, deletes and unchanged rows.
pub fn counts(plan: &Plan) -> [u64; 4] {
    assert!(plan.can_apply(), "{plan}");
    [plan.counts().create, plan.counts().update, plan.counts().delete, plan.counts().unchanged]
}
