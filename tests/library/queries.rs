//! SQL mappings.

use std::time::Duration;

use rowplan::{Blank, DecimalMark, Mapping, Plan, Result};

use crate::database::{BLOG, Database, PEOPLE};

fn plan(database: &Database, mapping: &Mapping, files: &[&str]) -> Result<Plan> {
    let files = files.iter().map(|file| ("upload".to_owned(), file.as_bytes().to_vec())).collect();
    database.import().mapped(mapping, mapping.deal(files)?)?.plan(&mut database.store())
}

fn refusal(query: &str, file: &str) -> String {
    let mut mapping = Mapping::of_query(query, 1, None);
    (mapping.limits.time, mapping.limits.memory_bytes) = (Duration::from_secs(2), 128 << 20);
    plan(&Database::new(PEOPLE), &mapping, &[file])
        .and_then(|plan| plan.problems().clone().refuse())
        .unwrap_err()
        .to_string()
}

#[test]
fn version_1_mapping_makes_one_plan_of_entities_and_relationships() {
    let (database, mapping) =
        (Database::new(BLOG), Mapping::parse(include_str!("../samples/mapping-v1.yaml")).unwrap());
    let files = ["heading,writer\nOne,Omar\n", r#"[{"heading": "Two"}]"#, "post;tags\none;news/rust\nhello;rust\n"];
    plan(&database, &mapping, &files).unwrap().apply(&mut database.store()).unwrap();
    assert_eq!(database.contents()[1..3], ["1|hello|Hello|1 2|one|One|2 3|two|Two|∅", "1|2 2|1 2|2"]);
    assert!(
        plan(&database, &mapping, &files[..1])
            .unwrap_err()
            .to_string()
            .contains("Posts (one or more), Tags of each post")
    );
}

#[test]
fn relationship_of_its_own_binds_two_ids() {
    let database = Database::new(BLOG);
    let mapping = Mapping::parse(
        "{version: 1, files: [{label: Pairs}], relationships: [{entity: post_tags, query: 'FROM read_csv($p0)'}]}",
    )
    .unwrap();
    plan(&database, &mapping, &["a,b\nhello,rust\n"]).unwrap().apply(&mut database.store()).unwrap();
    assert_eq!(database.contents()[2], "1|1 1|2");
}

#[test]
fn our_readers_feed_the_engine() {
    let database = Database::new("CREATE TABLE t (code TEXT PRIMARY KEY, day DATE, amount DECIMAL_TEXT)");
    let mapping = Mapping::of_query(
        "SELECT code, day + 1 AS day, amount * 2 AS amount FROM read_csv($p0) WHERE code <> '$p0';",
        1,
        None,
    );
    plan(&database, &mapping, &["Title\ncode;day;amount\n007;03/04/2024;1234567890123456789,01\n008;25/04/2024;\n"])
        .unwrap()
        .apply(&mut database.store())
        .unwrap();
    assert_eq!(database.contents(), ["007|2024-04-04|2469135780246913578.02 008|2024-04-26|∅"]);
    assert!(
        refusal("SELECT code, name, CAST(day AS DATE) AS hired FROM read_csv($p0)", "code,name,day\nA,B,03/04/2024\n")
            .contains("03/04/2024")
    );
    assert!(
        refusal("SELECT code, name, day AS hired FROM read_csv($p0)", "code,name,day\nA,B,03/04/2024\n")
            .contains("date order")
    );
    assert!(refusal("FROM read_csv($p0, delim = ';')", "code,name\nA,B\n").contains("no option"));
    assert!(refusal("FROM read_csv($p0)", "code,name\nA,B\nC\nD,E\n").contains("row 3"));
}

#[test]
fn query_reaches_nothing_else_and_cannot_run_away() {
    let folder = tempfile::tempdir().unwrap();
    let (private, made) = (folder.path().join("private.csv"), folder.path().join("made.csv"));
    std::fs::write(&private, "code,name\nX,hidden\n").unwrap();
    let (private, path) = (private.display(), made.display());
    let cases = [
        (format!("FROM read_text('{private}')"), "disabled"),
        (format!("FROM system.main.read_csv('{private}')"), "disabled"),
        (format!("FROM read_csv('{private}')"), "disabled"),
        (format!("COPY (SELECT 1) TO '{path}'"), "single SELECT"),
        ("SELECT 1); DROP VIEW _p0; FROM (SELECT 1".into(), "syntax error"),
        ("SET lock_configuration = false; SELECT 1".into(), "single SELECT"),
        ("SELECT count(*) AS code FROM range(1000000000000) WHERE range % 7 = 9".into(), "past its limit"),
        ("SELECT repeat('x', 1000) || range AS code FROM range(100000000)".into(), "Out of Memory"),
    ];
    for (query, reason) in cases {
        let message = refusal(&query, "code,name\nA,B\n");
        assert!(message.contains(reason) && !message.contains("hidden") && !made.exists(), "{query}: {message}");
    }
}

#[test]
fn mapping_in_the_manual_runs() {
    let database = Database::new(
        "CREATE TABLE employee (id TEXT PRIMARY KEY, name TEXT, active BOOLEAN, department TEXT, start_date DATE, manager_id TEXT REFERENCES employee)",
    );
    let mapping = Mapping::parse(&crate::manual::block(include_str!("../../docs/sql-mappings.md"), "yaml")).unwrap();
    let files = [include_str!("../../examples/hr_uploads/employees.csv"), "manager_id,reports\n001,002/003\n"];
    plan(&database, &mapping, &files).unwrap().apply(&mut database.store()).unwrap();
    assert_eq!(
        database.rows("SELECT * FROM employee WHERE id = '003'"),
        "003|Example Clerk|0|Purchasing|2023-02-01|001"
    );
}

#[test]
fn column_that_some_rows_lack_clears_nothing() {
    let mapping =
        "{version: 1, files: [{label: A, many: true}], entities: [{entity: people, query: 'FROM read_csv($p0)'}]}";
    let cases: [&[&str]; 2] = [
        &["code,email,pay\nP1,,7\n", "code,email\nP2,\n"],
        &[r#"[{"code": "P1", "email": null, "pay": 7}, {"code": "P2", "email": null}]"#],
    ];
    for files in cases {
        let database = Database::new(PEOPLE);
        plan(&database, &Mapping::parse(mapping).unwrap(), files).unwrap().apply(&mut database.store()).unwrap();
        assert_eq!(database.rows("SELECT email, pay FROM people ORDER BY code"), "∅|7 ∅|20");
    }
}

#[test]
fn query_keeps_text_for_text_fields_and_follows_the_imports_settings() {
    let database = Database::new(
        "CREATE TABLE t (k TEXT PRIMARY KEY, word TEXT, n INTEGER, at TIMESTAMP, kept TEXT); INSERT INTO t (k, kept) VALUES ('a', 'x')",
    );
    let mapping = Mapping::of_query(
        "SELECT k, word, CAST(n AS INT) AS n, CAST(\"at\" AS TIMESTAMPTZ) AS \"at\", kept FROM read_csv($p0)",
        1,
        None,
    );
    let zone = jiff::tz::TimeZone::get("Europe/Berlin").unwrap();
    let import = database.import().decimal_mark(DecimalMark::Comma).time_zone(zone).blank(Blank::Keep);
    let file = ("upload".to_owned(), b"k;word;n;at;kept\na;yes;1.000;2024-03-05 00:30;\n".to_vec());
    import
        .mapped(&mapping, vec![vec![file]])
        .unwrap()
        .plan(&mut database.store())
        .unwrap()
        .apply(&mut database.store())
        .unwrap();
    assert_eq!(database.contents(), ["a|yes|1000|2024-03-04T23:30:00Z|x"]);
    let cast = "SELECT code, CAST(day AS DATE) AS hired FROM read_csv($p0)";
    assert!(refusal(cast, "code,day\nP1,25/03/24\n").contains("two-digit year"));
}
