//! What was reviewed is what is written: once, whole, and reversibly.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rowplan::{Code, Error, Mode, Policy, Progress, Stage};

use crate::database::{BLOG, Database, PEOPLE, counts};

#[test]
fn plan_is_stale_only_if_what_it_relies_on_has_changed() {
    let cases = [
        ("post.slug,post.title\nhello,Hi\n", "UPDATE post SET title = 'Other'", true),
        ("post.slug,post.title\nhello,Hi\n", "UPDATE post SET author_id = 2", false),
        ("post.slug,post.title\nhello,Hi\n", "UPDATE post SET slug = 'other'", true),
        ("post.slug,post._DELETE\nhello,true\n", "UPDATE post SET title = 'Other'", true),
        ("post.slug,post._DELETE\nhello,true\n", "INSERT INTO post_tags VALUES (1, 2)", true),
        ("tag.name,tag._DELETE\nrust,true\n", "INSERT INTO post_tags VALUES (1, 2)", true),
        ("tag.name\ngo\n", "INSERT INTO tag (name) VALUES ('go')", true),
        ("tag.name\ngo\n", "INSERT INTO tag (name) VALUES ('zig')", false),
        ("post.slug,post.author.name\nhello,Omar\n", "DELETE FROM author WHERE id = 2", true),
        (
            "post.slug,post.author.name\nhello,Omar\n",
            "DELETE FROM author WHERE id = 2; INSERT INTO author (name) VALUES ('Other')",
            true,
        ),
        ("post.slug,post.author.name\nhello,Omar\n", "UPDATE author SET mentor_id = NULL", false),
    ];
    for (file, meanwhile, is_stale) in cases {
        let (database, mut saved) = (Database::new(BLOG), Vec::new());
        let plan = database.plan(file);
        plan.save(&mut saved).unwrap();
        database.sql(meanwhile);
        let before = database.contents();
        for plan in [database.import().load_plan(&saved[..]).unwrap(), plan] {
            database.sql("BEGIN");
            let outcome = plan.apply(&mut database.store());
            assert_eq!(
                (outcome.err().and_then(|error| error.code()), database.contents() == before),
                (is_stale.then_some(Code::Stale), is_stale),
                "{file}{meanwhile}"
            );
            database.sql("ROLLBACK");
        }
    }
}

#[test]
fn refusal_names_its_row_within_a_batch_and_leaves_the_hosts_own_work() {
    let database = Database::new("CREATE TABLE t (code TEXT PRIMARY KEY, n INTEGER CHECK (n <> 150))");
    let plan =
        database.plan((0..300).fold("code,n\n".to_owned(), |file, number| file + &format!("c{number:03},{number}\n")));
    database.sql("BEGIN; INSERT INTO t VALUES ('host', 1)");
    let problems = plan.apply(&mut database.store()).unwrap_err().problems();
    database.sql("COMMIT");
    assert_eq!(
        problems.errors().map(|problem| (problem.code, problem.row)).collect::<Vec<_>>(),
        [(Code::StoreRefused, Some(152))]
    );
    assert_eq!(database.rows("SELECT code FROM t"), "host");
}

#[test]
fn sqlite_is_not_left_to_alter_or_drop_a_write() {
    let database = Database::new(
        "CREATE TABLE t (code TEXT PRIMARY KEY, zip STRING, n INTEGER); CREATE TRIGGER quiet BEFORE INSERT ON t WHEN NEW.n = 0 BEGIN SELECT RAISE(IGNORE); END",
    );
    for file in ["code,zip\na,007\n", "code,n\na,0\n"] {
        assert_eq!(
            database.plan(file).apply(&mut database.store()).unwrap_err().code(),
            Some(Code::StoreRefused),
            "{file}"
        );
    }
}

#[test]
fn receipt_holds_what_the_store_made_and_undo_expects_it() {
    let database = Database::new(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, code TEXT UNIQUE, made TIMESTAMP DEFAULT CURRENT_TIMESTAMP, size INTEGER AS (length(code)), loud TEXT);
         CREATE TRIGGER shout AFTER INSERT ON t BEGIN UPDATE t SET loud = upper(code) WHERE id = NEW.id; END",
    );
    let receipt = database.run("code,size\nab,9\n");
    let change = receipt.changes().next().unwrap();
    assert_eq!(["id", "size", "loud"].map(|name| change.get(name).unwrap().to_string()), ["1", "2", "AB"]);
    assert_eq!(change.get("made").unwrap().kind(), "timestamp");
    let undo = receipt.undo(&mut database.store()).unwrap();
    let redo = undo.apply(&mut database.store()).unwrap().undo(&mut database.store()).unwrap();
    assert_eq!((database.rows("SELECT * FROM t"), counts(&redo)), (String::new(), [1, 0, 0, 0]));
    assert_eq!(undo.apply(&mut database.store()).unwrap_err().code(), Some(Code::Stale));
}

#[test]
fn plan_that_keys_cannot_vouch_for_takes_effect_once() {
    let database = Database::new("CREATE TABLE note (id INTEGER PRIMARY KEY, text TEXT)");
    let plan = database.try_plan(&database.import().mode(Mode::Insert), "text\nhello\n").unwrap();
    plan.apply(&mut database.store()).unwrap();
    assert_eq!(plan.apply(&mut database.store()).unwrap_err().code(), Some(Code::AlreadyApplied));
    assert_eq!(database.store().schema().unwrap().entities().len(), 1);
}

#[test]
fn chunks_resume_with_the_ids_that_earlier_ones_made() {
    let database = Database::new(BLOG);
    let mut plan = database.plan("author.name,author.mentor.name\nD,C\nC,B\nB,A\nA,\n");
    database.sql(
        "CREATE TRIGGER stop BEFORE INSERT ON author WHEN NEW.name = 'C' BEGIN SELECT RAISE(ABORT, 'not now'); END",
    );
    assert_eq!(plan.in_chunks(1).apply(&mut database.store()).unwrap_err().code(), Some(Code::StoreRefused));
    assert_eq!(database.rows("SELECT name FROM author WHERE id > 2"), "A B");
    database.sql("DROP TRIGGER stop");
    let progress = Progress::new();
    let receipt = plan.progress(&progress).apply(&mut database.store()).unwrap();
    assert_eq!(database.rows("SELECT * FROM author WHERE id > 2"), "3|A|∅ 4|B|3 5|C|4 6|D|5");
    assert_eq!((progress.counters().processed, progress.counters().total, receipt.plan_id()), (4, 4, plan.id()));
    assert_eq!(counts(&receipt.undo(&mut database.store()).unwrap()), [0, 0, 4, 0]);
}

#[test]
fn chunks_may_change_a_target_and_add_an_entity_before_they_resume() {
    let database = Database::new(BLOG);
    let (import, file) =
        (database.import().allow_rekey(true), "author.id,author.name,author.mentor.name\n1,Inês,\n,Cy,Ines\n");
    let mut plan = database.try_plan(&import, file).unwrap();
    database.sql("CREATE TRIGGER stop BEFORE INSERT ON author BEGIN SELECT RAISE(ABORT, 'not now'); END");
    assert_eq!(plan.in_chunks(1).apply(&mut database.store()).unwrap_err().code(), Some(Code::StoreRefused));
    database.sql("DROP TRIGGER stop");
    plan.apply(&mut database.store()).unwrap();
    assert_eq!(database.rows("SELECT * FROM author ORDER BY id"), "1|Inês|∅ 2|Omar|1 3|Cy|1");
}

#[test]
fn progress_counts_and_cancels() {
    let (database, progress) = (Database::new(PEOPLE), Progress::new());
    let mut plan = database.try_plan(&database.import().progress(&progress), "code,name\nP3,Ann\nP4,\nP1,I\n").unwrap();
    assert_eq!(
        (progress.counters().stage, progress.counters().processed, progress.counters().errors),
        (Stage::Planning, 3, 1)
    );
    let (cancelled, before) = (Progress::new(), database.contents());
    cancelled.cancel();
    assert!(matches!(
        plan.skip_errors().clone().progress(&cancelled).apply(&mut database.store()),
        Err(Error::Cancelled)
    ));
    assert_eq!(database.contents(), before);
    assert_eq!(plan.apply(&mut database.store()).unwrap().problems().failed_rows().len(), 1);
    assert_eq!((progress.counters().imported, progress.counters().total), (2, 2));
}

#[test]
fn failed_rows_keep_their_cells_and_re_import() {
    let cases = [
        (
            "code;name;hired;_ERRORS\nP3;Ann;2024-01-01;\nP4;=Bo;soon;old\n",
            "\u{FEFF}_ERRORS;code;name;hired\r\n\"hired: \"\"soon\"\" is not a date. Write it like 2024-12-31.\";P4;'=Bo;soon\r\n",
        ),
        (
            "[{\"code\": \"P4\", \"name\": \"=Bo\", \"hired\": \"soon\"}, {\"code\": \"P1\", \"pay\": 1}]",
            "{\"_ERRORS\":\"hired: \\\"soon\\\" is not a date. Write it like 2024-12-31.\",\"code\":\"P4\",\"name\":\"=Bo\",\"hired\":\"soon\"}\n",
        ),
    ];
    for (file, expected) in cases {
        let database = Database::new(PEOPLE);
        let failed = database.import().bytes("", file).unwrap().failed_rows(database.plan(file).problems()).unwrap();
        assert_eq!(String::from_utf8_lossy(&failed[0].bytes), expected);
        assert_eq!(database.run(expected.replace("soon", "2024-02-02")).problems().iter().count(), 0);
        assert_eq!(database.rows("SELECT name FROM people WHERE code = 'P4'"), "=Bo");
    }
}

#[test]
fn failed_rows_mean_the_same_without_the_rest_of_their_column() {
    let database = Database::new("CREATE TABLE t (k TEXT PRIMARY KEY, n DECIMAL(9,3), day DATE, m INTEGER)");
    let file = "k,n,day,m\na,\"1,5\",25/04/2024,1\nb,1.250,03/04/2024,bad\nc,\"1,125\",,bad\n";
    let failed = database.import().bytes("", file).unwrap().failed_rows(database.plan(file).problems()).unwrap();
    database.run(String::from_utf8_lossy(&failed[0].bytes).replace(",bad", ",2"));
    assert_eq!(database.rows("SELECT * FROM t"), "b|1250|2024-04-03|2 c|1.125|∅|2");
}

#[test]
fn undo_does_not_point_at_another_record_that_has_the_old_targets_id() {
    for file in ["post.slug,post.author.name\nhello,Ines\n", "post.slug,post._DELETE\nhello,true\n"] {
        let database = Database::new(&format!("{BLOG} UPDATE post SET author_id = 2"));
        let receipt = database.run(file);
        database.sql("DELETE FROM author WHERE id = 2; INSERT INTO author (name) VALUES ('Other')");
        assert_eq!(
            receipt.undo(&mut database.store()).unwrap().apply(&mut database.store()).unwrap_err().code(),
            Some(Code::Stale)
        );
    }
}

#[test]
fn two_references_may_share_a_target() {
    let database = Database::new(BLOG);
    let upload = database
        .import()
        .bytes("post.csv", "slug,author.name\nnew,Omar\n")
        .unwrap()
        .and_bytes("author.csv", "name,mentor.name\nCy,Omar\n")
        .unwrap();
    assert_eq!(upload.plan(&mut database.store()).unwrap().apply(&mut database.store()).unwrap().counts().create, 2);
}

#[test]
fn chunks_keep_a_cycle_together() {
    let database = Database::new(BLOG);
    let mut plan = database.plan("author.name,author.mentor.name\nA,B\nB,A\nC,\nD,C\nE,A\n");
    assert_eq!(plan.in_chunks(1).apply(&mut database.store()).unwrap().counts().create, 5);
    let mentors = "SELECT a.name, b.name FROM author a JOIN author b ON a.mentor_id = b.id WHERE a.id > 2 ORDER BY 1";
    assert_eq!(database.rows(mentors), "A|B B|A D|C E|A");
}

#[test]
fn veto_is_asked_again_at_apply() {
    let (database, is_frozen) = (Database::new(PEOPLE), Arc::new(AtomicBool::new(false)));
    let seen = is_frozen.clone();
    let policy = Policy::new().veto(move |_| if seen.load(Ordering::Relaxed) { Err("frozen".into()) } else { Ok(()) });
    let plan = database.try_plan(&database.import().policy(policy), "code,pay\nP1,1\n").unwrap();
    is_frozen.store(true, Ordering::Relaxed);
    assert_eq!(plan.apply(&mut database.store()).unwrap_err().code(), Some(Code::NotAllowed));
}
