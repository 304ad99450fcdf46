//! Keys, modes, pruning and the plan as people read it.

use rowplan::{Blank, Code, Import, Matching, Mode, Severity};

use crate::database::{BLOG, Database, PEOPLE, counts};

#[test]
fn plan_reads_as_counts_then_changes_then_problems() {
    let database = Database::new(PEOPLE);
    let plan = database
        .try_plan(&database.import().prune(true), "code,name,pay,notes\nP1,Inês,,x\nP30,Ann,7,\nP4,Bo,lots,\n")
        .unwrap();
    let expected = r#"1 to create, 1 to update, 1 to delete, 0 unchanged

people
  + P30  name "Ann", pay 7, active true
  ~ P1   name  "Ines" → "Inês"
         pay   10.5 → (blank)
  - P2   name "Omar", email "omar@example.com", pay 20, …  (not in the file)

error: invalid number
  row 4, column "pay": "lots" is not a number. Write it like 1234.56.
warning: unknown column
  column "notes": The column is not a field of people and was ignored."#;
    assert_eq!(plan.to_string(), expected);
}

#[test]
fn long_plans_are_summed_up_by_field() {
    let database = Database::new(PEOPLE);
    let file = |name: &str| (0..30).fold("code,name\n".to_owned(), |file, number| format!("{file}N{number},{name}\n"));
    database.run(file("Pat"));
    assert!(
        database.plan(file("Sam")).to_string().ends_with("  ~ … and 10 more\n  Updates by field:\n    name         30")
    );
}

#[test]
fn cells_that_mean_the_stored_value_change_nothing() {
    let database = Database::new(PEOPLE);
    database.sql("UPDATE people SET name = 'Zoe' || char(776, 13, 10) || 'Lee', phone = '' WHERE code = 'P2'; INSERT INTO people (code, name) VALUES (' P1', ' Ann ')");
    let file = "code,name,phone,pay,active\nP2,\"Zoë\nLee\",,20.00,no\n P1, Ann ,,,1\nP1,Ines,0042,10.50,yes\n";
    for matching in [Matching::Lookup, Matching::Scan] {
        assert_eq!(counts(&database.try_plan(&database.import().matching(matching), file).unwrap()), [0, 0, 0, 3]);
    }
    assert_eq!(counts(&database.plan(r#"[{"code": "P2", "phone": null}, {"code": "P1"}]"#)), [0, 1, 0, 1]);
}

#[test]
fn lookup_finds_keys_in_every_form_that_sqlite_holds_them_in() {
    let database = Database::new(
        "CREATE TABLE t (at TIMESTAMP, day DATE, token UUID, loose, name TEXT COLLATE NOCASE, note TEXT, UNIQUE (at, day, token, loose, name));
         INSERT INTO t VALUES ('2024-03-01 00:30:00+02:00', '2024-03-01 00:00:00', 'AAAAAAAA-0000-0000-0000-000000000000', 12, 'Ann', 'old')",
    );
    let (before, file) = (
        database.contents(),
        "at,day,token,loose,name,note\n2024-02-29T22:30Z,2024-03-01,aaaaaaaa-0000-0000-0000-000000000000,12,ANN,new\n",
    );
    for matching in [Matching::Lookup, Matching::Scan] {
        let receipt = database.run_with(&database.import().matching(matching).mode(Mode::Update), file);
        let removal = database.run_with(&database.import().mode(Mode::Replace).key(["note"]), "note\nother\n");
        [removal, receipt]
            .iter()
            .for_each(|receipt| _ = receipt.undo(&mut database.store()).unwrap().apply(&mut database.store()).unwrap());
        assert_eq!(database.contents(), before);
    }
}

#[test]
fn rows_that_cannot_be_planned_are_named() {
    type Case = (fn(Import) -> Import, &'static str, &'static [(Code, u32)]);
    let cases: [Case; 13] = [
        (|import| import, "code,name\nP3,Ann\nP3,Anne\n", &[(Code::DuplicateRow, 2), (Code::DuplicateRow, 3)]),
        (
            |import| import,
            "code,email,name\nP1,,A\n,ines@example.com,B\n",
            &[(Code::DuplicateRow, 2), (Code::DuplicateRow, 3)],
        ),
        (
            |import| import.ignore_case(true),
            "code,name\np3,Ann\nP3,Bo\n",
            &[(Code::DuplicateRow, 2), (Code::DuplicateRow, 3)],
        ),
        (|import| import, "code,name,email\nP3,Ann,x\nP4,Bo,x\n", &[(Code::KeyTaken, 2), (Code::KeyTaken, 3)]),
        (|import| import, "code,email\nP2,ines@example.com\n", &[(Code::KeyTaken, 2)]),
        (
            |import| import,
            "code,name\nP1,\nP3,\n,Cy\n",
            &[(Code::MissingValue, 2), (Code::MissingValue, 3), (Code::MissingValue, 4)],
        ),
        (|import| import, "code,name,hired\nP3,,soon\n", &[(Code::InvalidDate, 2), (Code::MissingValue, 2)]),
        (|import| import, "name\nAnn\n", &[(Code::NoKey, 0)]),
        (|import| import, "code,_DELETE\n,yes\n", &[(Code::MissingValue, 2)]),
        (|import| import.key(["nmae"]), "code,name\nP1,A\n", &[(Code::InvalidOption, 0)]),
        (|import| import.mode(Mode::Update), "code,name\nP3,Ann\n", &[(Code::NotFound, 2)]),
        (|import| import.mode(Mode::Insert), "code,name\nP1,Ines\n", &[(Code::AlreadyExists, 2)]),
        (|import| import, "code,name\n4.00638E+12,Ann\n", &[(Code::SpreadsheetDamage, 2)]),
    ];
    for (with, file, errors) in cases {
        let database = Database::new(PEOPLE);
        assert_eq!(database.errors_with(&with(database.import()), file), errors, "{file}");
    }
}

#[test]
fn harmless_oddities_are_warnings() {
    let (database, file) =
        (Database::new(PEOPLE), "code,name,phone,_DELETE\nP3,Ann,,\nP3,Ann,,\nP9,,,true\nP1,Ines,42,\n");
    assert_eq!(
        database.problems(&database.import(), file, Severity::Warning),
        [(Code::RepeatedRow, 3), (Code::NothingToDelete, 4), (Code::LeadingZeros, 5)]
    );
    assert_eq!(counts(&database.plan(file)), [1, 1, 0, 1]);
    database.sql("UPDATE people SET phone = '4917012345678' WHERE code = 'P1'");
    assert_eq!(database.errors("code,phone\nP1,4.91701E+12\n"), [(Code::SpreadsheetDamage, 2)]);
}

#[test]
fn options_narrow_what_an_update_writes() {
    let database = Database::new(PEOPLE);
    database.run_with(&database.import().only(["pay"]), "code,name,pay\nP1,Other,1\nP3,Ann,2\n");
    database.run_with(&database.import().blank(Blank::Keep), "code,name,pay,phone\nP1,,,\nP2,,,7\n");
    assert_eq!(database.rows("SELECT name, pay, phone FROM people"), "Ines|1|0042 Omar|20|7 Ann|2|∅");
}

#[test]
fn unique_values_are_swapped_where_a_null_can_stand_in() {
    let database = Database::new(PEOPLE);
    database.run("code,email\nP1,omar@example.com\nP2,ines@example.com\n");
    assert_eq!(database.rows("SELECT email FROM people ORDER BY code"), "omar@example.com ines@example.com");
    let blog = Database::new(BLOG);
    assert_eq!(
        blog.errors_with(&blog.import().allow_rekey(true), "tag.id,tag.name\n1,rust\n2,news\n"),
        [(Code::Cycle, 2), (Code::Cycle, 3)]
    );
    blog.run_with(&blog.import().allow_rekey(true), "tag.id,tag.name\n,news2\n1,rust\n2,old\n");
    assert_eq!(blog.rows("SELECT * FROM tag ORDER BY id"), "1|rust 2|old 3|news2");
}

#[test]
fn ids_from_elsewhere_are_not_trusted_and_new_ids_pass_given_ones() {
    let database = Database::new(BLOG);
    assert_eq!(database.errors("tag.id,tag.name\n1,other\n"), [(Code::Rekey, 2)]);
    assert_eq!(database.errors("tag.id,tag.name,tag._DELETE\n2,other,true\n"), [(Code::Rekey, 2)]);
    database.run("author.id,author.name,author.mentor.name\n,Cy,\n3,Di,Cy\n");
    assert_eq!(database.rows("SELECT * FROM author WHERE id > 2"), "3|Di|4 4|Cy|∅");
}

#[test]
fn prune_has_its_guards() {
    let database = Database::new(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER); WITH s(i) AS (SELECT 1 UNION SELECT i + 1 FROM s WHERE i < 22) INSERT INTO t SELECT i, i FROM s",
    );
    let (import, file) = (database.import().prune(true), |rows: u32| {
        (1..=rows).fold("id,n\n".to_owned(), |file, id| format!("{file}{id},{id}\n"))
    });
    assert_eq!(counts(&database.try_plan(&import, file(11)).unwrap()), [0, 0, 11, 11]);
    assert_eq!(database.errors_with(&import, file(10)), [(Code::TooManyDeletes, 0)]);
    assert_eq!(database.errors_with(&import.clone().max_delete(12), file(10)), []);
    assert_eq!(database.errors_with(&import.clone().max_delete(0), file(21)), [(Code::TooManyDeletes, 0)]);
    assert_eq!(database.errors_with(&import.clone().max_delete(99), file(0)), [(Code::EmptyPrune, 0)]);
    let skipping = |last: &str| counts(database.try_plan(&import, file(20) + last).unwrap().skip_errors());
    assert_eq!(
        (skipping("21,many\n"), skipping("2x,21\n"), skipping("21\n")),
        ([0, 0, 1, 20], [0, 0, 0, 20], [0, 0, 0, 20])
    );
    assert!(!database.try_plan(&import, file(10)).unwrap().skip_errors().can_apply());
}

#[test]
fn records_without_a_key_are_appended_or_replaced() {
    let database = Database::new("CREATE TABLE log (line TEXT); INSERT INTO log VALUES ('a'), ('a'), (NULL)");
    database.run_with(&database.import().mode(Mode::Insert), "line\nb\nb\n");
    let before = database.contents();
    let receipt = database.run_with(&database.import().mode(Mode::Replace), "line\nc\n");
    assert_eq!((database.rows("SELECT * FROM log"), receipt.counts().delete), ("c".into(), 5));
    receipt.undo(&mut database.store()).unwrap().apply(&mut database.store()).unwrap();
    assert_eq!(database.contents(), before);

    let (replace, lines) = (database.import().mode(Mode::Replace), |count| format!("line\n{}", "d\n".repeat(count)));
    database.run_with(&replace, lines(30));
    assert_eq!(database.errors_with(&replace, lines(15)), []);
    assert_eq!(database.errors_with(&replace, lines(14)), [(Code::TooManyDeletes, 0)]);
}

#[test]
fn validators_see_the_record_as_it_will_be() {
    let mut database = Database::new(PEOPLE);
    let check = |record: &rowplan::Record<'_>| {
        if record.get("active") == Some(true.into()) && record.get("pay").unwrap().is_null() {
            Err("Active staff need pay.".into())
        } else {
            Ok(())
        }
    };
    database.schema = database.schema.edit("people", |people| people.validator(check)).unwrap();
    assert_eq!(database.errors("code,pay\nP1,\nP2,\n"), [(Code::Invalid, 2)]);
    database.sql("UPDATE people SET pay = NULL WHERE code = 'P1'");
    let undo = database.run("code,pay\nP1,1\n").undo(&mut database.store()).unwrap();
    assert_eq!(counts(&undo), [0, 1, 0, 0], "undo restores what was there, valid or not");
}

#[test]
fn large_file_gives_one_plan_with_or_without_a_thread() {
    let database = Database::new(PEOPLE);
    let file = |step: usize| {
        (0..30_000).step_by(step).fold("code,name\n".to_owned(), |file, number| {
            file + &format!("N{number},Person number {}\n", number % (6 + step))
        })
    };
    database.run(file(2));
    let [with, without] = [true, false]
        .map(|threads| database.try_plan(&database.import().threads(threads).prune(true), file(1)).unwrap());
    assert_eq!((counts(&with)[0], counts(&with)[2], with.to_string()), (15_000, 2, without.to_string()));
}

#[test]
fn skipping_a_row_never_costs_a_record() {
    let database = Database::new(BLOG);
    assert_eq!(
        counts(database.try_plan(&database.import().prune(true), "tag.id,tag.name\n1,rust\n").unwrap().skip_errors()),
        [0; 4]
    );
    let totals = Database::new(
        "CREATE TABLE t (code TEXT PRIMARY KEY, n INTEGER); INSERT INTO t VALUES ('a', 1), ('b', 2), ('Total', 9)",
    );
    assert_eq!(
        counts(&totals.try_plan(&totals.import().prune(true), "code,n\na,1\nb,2\nTotal,3\n").unwrap()),
        [0, 0, 0, 2]
    );
    let keyless = Database::new("CREATE TABLE t (a TEXT NOT NULL, n INTEGER); INSERT INTO t VALUES ('a', 1), ('b', 2)");
    for file in ["a,n\na,1\nb,bad\n", "a,n\na,1\n,2\n"] {
        assert!(
            !keyless.try_plan(&keyless.import().mode(Mode::Replace), file).unwrap().skip_errors().can_apply(),
            "{file}"
        );
    }
}
