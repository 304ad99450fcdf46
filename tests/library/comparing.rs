//! Which record a row is for, and whether its cells change that record.

use rowplan::{Code, Import, Matching, MemoryStore, Mode, Schema};

use crate::database::{Database, PEOPLE, counts};

#[test]
fn values_are_compared_by_meaning() {
    let cases = [
        ("TEXT", "'a' || char(13, 10) || 'b'", r#""a\nb""#, true),
        ("TEXT", "'a' || char(10) || 'b'", r#""a\r\nb""#, true),
        ("TEXT", "'a' || char(13) || 'b'", r#""a\nb""#, true),
        ("TEXT", "'a' || char(13) || 'b'", r#""a\nc""#, false),
        ("TEXT", "'e' || char(769)", r#""\u00e9""#, true),
        ("TEXT", "char(233)", r#""e\u0301""#, true),
        ("TEXT", "char(233)", r#""e""#, false),
        ("TEXT", "''", "null", false),
        ("JSON", r#"'{"b": 1, "a": [2]}'"#, r#"{"a":[2],"b":1}"#, true),
        ("JSON", r#"'{"b": 1, "a": [2]}'"#, r#"{"a":[2],"b":2}"#, false),
        ("JSON", "'null'", "null", true),
        ("JSON", "'[]'", "null", false),
    ];
    for (kind, stored, cell, is_same) in cases {
        let database = Database::new(&format!(
            "CREATE TABLE t (k TEXT PRIMARY KEY, v {kind}); INSERT INTO t VALUES ('k', {stored})"
        ));
        let plan = database.plan(format!(r#"[{{"k": "k", "v": {cell}}}]"#));
        assert_eq!(counts(&plan)[3] == 1, is_same, "{stored} {cell}");
    }
}

#[test]
fn lists_are_compared_item_by_item() {
    let schema =
        Schema::parse("version: 1\nentities: {t: {fields: {k: {type: text}, v: {type: list of text}}, keys: [[k]]}}")
            .unwrap();
    let (mut store, file) = (MemoryStore::new(), |list| format!(r#"[{{"k": "k", "v": {list}}}]"#));
    let plan = |store: &mut MemoryStore, list| Import::new(&schema).bytes("", file(list)).unwrap().plan(store).unwrap();
    plan(&mut store, r#"["a\r\nb", "c"]"#).apply(&mut store).unwrap();
    let lists = [r#"["a\nb", "c"]"#, r#"["a\nb"]"#, r#"["a\nb", "d"]"#];
    assert_eq!(lists.map(|list| counts(&plan(&mut store, list))[3]), [1, 0, 0]);
}

#[test]
fn key_that_several_records_have_matches_none() {
    let database = Database::new(PEOPLE);
    database.sql("UPDATE people SET name = 'Pat', pay = 1");
    for (matching, pay) in [(Matching::Scan, 1), (Matching::Scan, 2), (Matching::Lookup, 1)] {
        let import = database.import().key(["name"]).matching(matching);
        assert_eq!(database.errors_with(&import, format!("name,pay\nPat,{pay}\n")), [(Code::AmbiguousMatch, 2)]);
    }
}

#[test]
fn key_that_matches_in_another_case_keeps_its_stored_spelling() {
    let database = Database::new(PEOPLE);
    database.run_with(&database.import().ignore_case(true), "code,name\np1,INES\n");
    assert_eq!(database.rows("SELECT code, name FROM people WHERE pay < 20"), "P1|INES");
}

#[test]
fn reference_compares_as_its_targets_key_does() {
    let database = Database::new(
        "CREATE TABLE unit (code TEXT PRIMARY KEY COLLATE NOCASE); CREATE TABLE item (name TEXT PRIMARY KEY, unit_code TEXT REFERENCES unit);
         INSERT INTO unit VALUES ('KG'); INSERT INTO item VALUES ('flour', 'kg')",
    );
    let plan = database.plan("unit.code,unit._DELETE\nKG,true\n");
    let problem = plan.problems().errors().next().unwrap();
    assert!(problem.code == Code::StillReferenced && problem.message.contains("1 record of item"), "{plan}");
}

#[test]
fn null_in_json_is_not_a_blank_that_takes_the_default() {
    let database =
        Database::new("CREATE TABLE t (k TEXT PRIMARY KEY, a TEXT DEFAULT 'x', b TEXT NOT NULL DEFAULT 'y')");
    database.run(r#"[{"k": "1", "a": null, "b": null}, {"k": "2"}]"#);
    database.run("k,a,b\n3,,\n");
    assert_eq!(database.rows("SELECT * FROM t ORDER BY k"), "1|∅|y 2|x|y 3|x|y");
}

#[test]
fn new_record_cannot_bring_an_id_that_only_the_store_makes() {
    let database = Database::new("CREATE TABLE t (id INTEGER PRIMARY KEY, code TEXT UNIQUE)")
        .refined("{t: {fields: {id: {generated: always}}}}");
    assert_eq!(database.errors("id,code\n7,a\n,b\n"), [(Code::GeneratedValue, 2)]);
}

#[test]
fn row_with_a_bad_cell_is_not_also_said_to_be_missing() {
    let database = Database::new("CREATE TABLE t (id INTEGER PRIMARY KEY, day DATE)");
    let errors = database.errors_with(&database.import().mode(Mode::Update), "id,day\n1,soon\nx,\n");
    assert_eq!(errors, [(Code::InvalidDate, 2), (Code::InvalidNumber, 3)]);
}

#[test]
fn clash_names_the_key_that_the_row_sets() {
    let plan = Database::new(PEOPLE).plan("code,email\nP2,ines@example.com\n");
    let problem = plan.problems().errors().next().unwrap();
    assert!(problem.column.as_deref() == Some("email") && problem.message.contains("ines@example.com"), "{plan}");
}

#[test]
fn spreadsheet_damage_is_told_from_an_honest_change() {
    let cases = [
        ("4917012345678", "4.91701E+12", Some(Code::SpreadsheetDamage)),
        ("49170123456.78", "4.91701E+12", Some(Code::SpreadsheetDamage)),
        ("4917", "4.91701E+12", None),
        ("ask at the front desk", "4.91701E+12", None),
        ("0042", "42", Some(Code::LeadingZeros)),
        ("1042", "42", None),
        ("00A2", "A2", None),
    ];
    for (stored, cell, code) in cases {
        let database = Database::new(&format!("{PEOPLE} UPDATE people SET phone = '{stored}'"));
        let plan = database.plan(format!("code,phone\nP1,{cell}\n"));
        assert_eq!(plan.problems().iter().next().map(|problem| problem.code), code, "{stored}");
    }
    assert_eq!(Database::new(PEOPLE).errors("code,name,email\nP3,Ann,4.91701E+12\n"), [(Code::SpreadsheetDamage, 2)]);
}
