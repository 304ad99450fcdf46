//! Records that are marked as deleted, and stay in the store.

use rowplan::{Code, Export, Policy};

use crate::database::{Database, PEOPLE, counts};

fn staff(kind: &str) -> Database {
    let sql = format!(
        "CREATE TABLE staff (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, note TEXT, boss_id INTEGER REFERENCES staff, gone {kind});
         INSERT INTO staff (name) VALUES ('Ines'), ('Omar')"
    );
    Database::new(&sql).refined("{staff: {soft_delete: {gone: {}}}}")
}

#[test]
fn deletion_writes_the_time_in_the_fields_own_type() {
    for kind in ["DATE", "DATETIME", "TIMESTAMP"] {
        let database = staff(kind);
        let plan = database.plan("name,_DELETE\nOmar,true\n");
        let written = plan.changes().next().unwrap().get("gone").unwrap();
        let entity = &database.schema["staff"];
        assert_eq!(written.kind(), entity.fields[entity.field_id("gone").unwrap()].kind.to_string());
    }
}

#[test]
fn deleted_record_is_a_target_only_if_the_file_revives_it() {
    let database = staff("DATE");
    database.run("name,_DELETE\nOmar,true\n");
    assert_eq!(database.errors("name,boss_id\nInes,2\n"), [(Code::UnknownReference, 2)]);
    assert!(database.plan("name,boss.name\nInes,Omar\n").to_string().contains("has been deleted"));
    let still_gone = "name,boss_id,note,gone\nInes,2,,\nOmar,,away,2020-01-01\n";
    assert_eq!(database.errors(still_gone), [(Code::UnknownReference, 2)]);
    let mut plan = database.plan("name,boss_id\nInes,2\nOmar,\n");
    assert_eq!(counts(&plan), [0, 2, 0, 0]);
    assert_eq!(counts(plan.clone().deselect([1])), [0; 4]);
    plan.deselect([0]).apply(&mut database.store()).unwrap();
    database.run("name,boss_id\nInes,2\n");
    assert_eq!(database.rows("SELECT boss_id, gone FROM staff ORDER BY id"), "2|∅ ∅|∅");
}

#[test]
fn closed_mark_is_set_by_deleting_and_reviving_alone() {
    let database = staff("DATE");
    let import = database.import().policy(Policy::new().close("staff", "gone").close("staff", "note"));
    assert_eq!(database.errors_with(&import, "name,gone\nOmar,2020-01-01\n"), [(Code::NotAllowed, 2)]);
    database.run("name,note\nOmar,x\n");
    assert_eq!(database.errors_with(&import, "name,note\nOmar,\n"), [(Code::NotAllowed, 2)]);
    database.run_with(&import, "name,_DELETE\nOmar,true\n");
    database.run_with(&import, "name\nOmar\n");
    assert_eq!(database.rows("SELECT count(gone) FROM staff"), "0");
}

#[test]
fn new_record_is_live() {
    let database = Database::new("CREATE TABLE t (code TEXT PRIMARY KEY, state TEXT)")
        .refined("{t: {soft_delete: {state: {deleted: gone, live: here}}}}");
    database.run("code\na\n");
    assert_eq!(database.rows("SELECT state FROM t"), "here");
}

#[test]
fn stamped_row_does_not_revive_what_was_deleted_since_its_export() {
    for columns in [&["name", "note"][..], &["name", "note", "gone"]] {
        let (database, mut file) = (staff("DATE"), Vec::new());
        let export = Export::new(&database.schema, "staff").columns(columns.iter().copied()).for_editing(true);
        export.write(&mut database.store(), &mut file).unwrap();
        database.run("name,_DELETE\nOmar,true\n");
        assert_eq!(database.errors(file), [(Code::DeletedSinceExport, 3)]);
    }
}

#[test]
fn soft_deletion_sets_fields_and_a_row_revives() {
    let database = Database::new(PEOPLE).refined("{people: {soft_delete: {active: {deleted: 'false', live: 'true'}}}}");
    assert_eq!(database.run_with(&database.import().prune(true), "code,name\nP3,Ann\n").counts().delete, 1);
    assert_eq!(database.rows("SELECT active FROM people ORDER BY code"), "0 0 1");
    assert_eq!(counts(&database.plan("code,_DELETE\nP1,true\n")), [0, 0, 0, 1]);
    database.run("code\nP2\n");
    assert_eq!(database.rows("SELECT active FROM people ORDER BY code"), "0 1 1");
}

#[test]
fn live_record_comes_before_deleted_ones_with_its_key() {
    let database = Database::new(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, email TEXT, note TEXT, gone DATE);
         INSERT INTO t VALUES (1, 'a', '', '2020-01-01'), (2, 'a', '', NULL), (3, 'a', '', '2021-01-01'), (4, 'b', '', '2020-01-01')",
    )
    .refined("{t: {soft_delete: {gone: {}}}}");
    database.run_with(&database.import().key(["email"]).prune(true), "email,note\na,x\nb,y\n");
    assert_eq!(database.rows("SELECT id, note FROM t WHERE gone IS NULL ORDER BY id"), "2|x 4|y");
}

#[test]
fn stamped_row_deletes_an_unchanged_record_and_undo_is_an_update() {
    let (database, mut file) = (staff("DATE"), Vec::new());
    Export::new(&database.schema, "staff").for_editing(true).write(&mut database.store(), &mut file).unwrap();
    let file = String::from_utf8(file).unwrap().replace("\r\n", ",true\n").replacen(",true", ",_DELETE", 1);
    let receipt = database.run(file);
    assert_eq!((receipt.counts().delete, counts(&receipt.undo(&mut database.store()).unwrap())), (2, [0, 2, 0, 0]));
}
