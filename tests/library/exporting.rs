//! Exports, templates and the three-way merge.

use rowplan::{Code, Comparison, Export, Format, Headers};

use crate::database::{BLOG, Database, PEOPLE, counts};

fn bytes(database: &Database, export: &Export) -> Vec<u8> {
    let mut file = Vec::new();
    export.write(&mut database.store(), &mut file).unwrap();
    file
}

fn text(database: &Database, export: &Export) -> String {
    String::from_utf8(bytes(database, export)).unwrap().trim_start_matches('\u{FEFF}').replace("\r\n", "\n")
}

#[test]
fn references_and_links_are_written_as_natural_keys() {
    let database = Database::new(BLOG);
    database.sql("INSERT INTO post_tags VALUES (1, 2); INSERT INTO post VALUES (2, 'bare', NULL, NULL)");
    let export = Export::new(&database.schema, "post");
    assert_eq!(
        text(&database, &export),
        "post.id,post.slug,post.title,post.author.name,post.tags.name\n1,hello,Hello,Ines,\"news, rust\"\n2,bare,,,\n"
    );
    assert_eq!(
        text(&database, &export.clone().headers(Headers::Typed).columns(["slug", "author.mentor.name"]).limit(1)),
        "slug__String,author.mentor.name__String\nhello,\n"
    );
    assert_eq!(
        text(&database, &export.clone().columns(["slug"]).filter_text("author.name=Ines")),
        "post.slug\nhello\n"
    );
    let book = bytes(&database, &export.clone().and("tag").and("author").format(Format::Xlsx));
    assert_eq!(counts(&database.plan(&book)), [0, 0, 0, 6]);
    let (before, empty) = (database.contents(), Database::new(BLOG.split("INSERT").next().unwrap()));
    empty.run(book);
    assert_eq!(empty.contents(), before);
    database.sql("PRAGMA foreign_keys = OFF; UPDATE post SET author_id = 9");
    assert_eq!(export.write(&mut database.store(), Vec::new()).unwrap_err().code(), Some(Code::CannotExport));
}

#[test]
fn views_filters_and_locales() {
    let database = Database::new(PEOPLE).refined("{people: {fields: {pay: {label: Gehalt}}, views: {paid: {columns: [code, pay], filter: ['pay>=10'], order: [-pay]}}}}");
    let export = Export::new(&database.schema, "people").view("paid").headers(Headers::Labels);
    assert_eq!(text(&database, &export.clone().semicolon_locale()), "code;Gehalt\nP2;20,00\nP1;10,50\n");
    assert_eq!(text(&database, &export.clone().filter("active", Comparison::Equal, true)), "code,Gehalt\nP1,10.50\n");
    assert_eq!(text(&database, &export.clone().filter_text("phone=")), "code,Gehalt\nP2,20.00\n");
    database.sql("UPDATE people SET code = '東' || code");
    assert_eq!(
        export.encoding("windows-1252").write(&mut database.store(), Vec::new()).unwrap_err().code(),
        Some(Code::CannotExport)
    );
}

#[test]
fn cursor_is_stable_under_writes() {
    let database = Database::new(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER); INSERT INTO t VALUES (1, 5), (2, NULL), (3, 5), (4, 9), (5, NULL)",
    );
    let (mut export, mut seen) =
        (Some(Export::new(&database.schema, "t").columns(["id"]).sort(["-n"]).limit(2)), String::new());
    while let Some(page) = export {
        seen += text(&database, &page).trim_start_matches("t.id\n");
        export = page.write(&mut database.store(), Vec::new()).unwrap().next.map(|cursor| page.after(cursor));
        database.sql("DELETE FROM t WHERE id = 4");
    }
    assert_eq!(seen, "4\n1\n3\n2\n5\n");
}

#[test]
fn cursor_goes_on_in_the_form_that_its_key_is_stored_in() {
    let keys = [
        ("UUID", "unhex(printf('%032X', 9 + n))"),
        ("UUID", "printf('%08X-0000-0000-0000-000000000000', 9 + n)"),
        ("DATE", "printf('2024-01-0%d 00:00:00', n)"),
        ("TIMESTAMP", "printf('2024-01-0%d 10:00:00', n)"),
    ];
    for (kind, key) in keys {
        let database = Database::new(&format!(
            "CREATE TABLE t (k {kind} NOT NULL PRIMARY KEY, n INTEGER);
             INSERT INTO t SELECT {key}, n FROM (SELECT 1 AS n UNION SELECT 2 UNION SELECT 3)"
        ));
        let first = Export::new(&database.schema, "t").columns(["n"]).limit(1);
        let cursor = first.write(&mut database.store(), Vec::new()).unwrap().next.unwrap();
        assert_eq!(text(&database, &first.after(cursor).limit(9)), "t.n\n2\n3\n", "{key}");
    }
}

#[test]
fn past_records_come_from_the_history_table() {
    let database = Database::new(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER); CREATE TABLE past (id INTEGER, n INTEGER, since TIMESTAMP, until TIMESTAMP);
         INSERT INTO past VALUES (1, 10, '2024-01-01 00:00:00', '2024-06-01T02:00:00+02:00'), (1, 11, '2024-06-01T00:00:00Z', NULL)",
    );
    let at = |database: &Database, instant: &str| Export::new(&database.schema, "t").as_of(instant.parse().unwrap());
    assert_eq!(
        at(&database, "2024-03-01T00:00Z").write(&mut database.store(), Vec::new()).unwrap_err().code(),
        Some(Code::CannotExport)
    );
    let database = database.refined("{t: {history: {table: past, valid_from: since, valid_to: until}}}");
    assert_eq!(
        ["2023-01-01T00:00Z", "2024-05-31T23:59Z", "2024-06-01T00:00Z"].map(|instant| text(
            &database,
            &at(&database, instant)
        )[9..]
            .to_owned()),
        ["", "1,10\n", "1,11\n"]
    );
}

#[test]
fn template_has_the_writable_columns_with_notes_and_lists() {
    let database = Database::new(BLOG);
    let template = Export::new(&database.schema, "post").template();
    assert_eq!(text(&database, &template), "post.slug,post.title,post.author.name,post.tags.name\n");
    let book = bytes(&database, &template.format(Format::Xlsx));
    assert_eq!(counts(&database.plan(&book)), [0; 4]);
    let mut archive = zip::ZipArchive::new(std::io::Cursor::new(book)).unwrap();
    let mut part = |name: &str| std::io::read_to_string(archive.by_name(name).unwrap()).unwrap();
    assert!(
        ["state=\"frozen\"", "<dataValidation ", "post.slug *"]
            .iter()
            .all(|text| part("xl/worksheets/sheet1.xml").contains(text))
    );
    assert!(part("xl/comments1.xml").contains("Required. Text.") && part("xl/sharedStrings.xml").contains("Omar"));
}

#[test]
fn file_appears_whole_or_not_at_all() {
    let (database, folder) = (Database::new(PEOPLE), tempfile::tempdir().unwrap());
    let (export, path) = (Export::new(&database.schema, "people"), folder.path().join("out.xlsx"));
    std::fs::write(&path, "earlier").unwrap();
    database.sql("UPDATE people SET name = hex(zeroblob(20000))");
    assert_eq!(export.file(&mut database.store(), &path).unwrap_err().code(), Some(Code::CannotExport));
    assert_eq!(
        (std::fs::read_to_string(&path).unwrap().as_str(), folder.path().read_dir().unwrap().count()),
        ("earlier", 1)
    );
}

#[test]
fn stamps_merge_three_ways() {
    type Case = (&'static [(&'static str, &'static str)], &'static str, Result<([u64; 4], u64), Code>);
    let cases: [Case; 10] = [
        (
            &[],
            "UPDATE post SET title = 'Newer', author_id = 2; INSERT INTO post_tags VALUES (1, 2)",
            Ok(([0, 0, 0, 1], 3)),
        ),
        (&[(",Hello,", ",Mine,")], "UPDATE post SET author_id = 2", Ok(([0, 1, 0, 0], 1))),
        (&[(",Hello,", ",Same,")], "UPDATE post SET title = 'Same'", Ok(([0, 0, 0, 1], 0))),
        (&[(",Hello,", ",Mine,")], "UPDATE post SET title = 'Theirs'", Err(Code::Conflict)),
        (&[(",news,", ",,")], "INSERT INTO post_tags VALUES (1, 2)", Err(Code::Conflict)),
        (&[(",hello,", ",renamed,")], "", Ok(([0, 1, 0, 0], 0))),
        (&[("1,hello,", ",copy,")], "", Ok(([1, 0, 0, 0], 0))),
        (&[], "DELETE FROM post_tags; DELETE FROM post", Err(Code::DeletedSinceExport)),
        (
            &[("_STAMP\n", "_STAMP,_DELETE\n"), ("\n1,", "\n1 ,")],
            "UPDATE post SET title = 'Theirs'",
            Err(Code::ChangedSinceExport),
        ),
        (&[(",s1", ",s1A"), (",Hello,", ",Mine,")], "", Err(Code::InvalidStamp)),
    ];
    for (edits, meanwhile, expected) in cases {
        let database = Database::new(BLOG);
        let file = edits
            .iter()
            .fold(text(&database, &Export::new(&database.schema, "post").for_editing(true)), |file, (from, to)| {
                file.replace(from, to)
            });
        let file = if file.contains("_DELETE") { file.trim_end().to_owned() + ",true" } else { file };
        database.sql(meanwhile);
        let plan = database.plan(&file);
        assert_eq!(
            plan.problems()
                .errors()
                .next()
                .map_or_else(|| Ok((counts(&plan), plan.counts().kept)), |problem| Err(problem.code)),
            expected,
            "{file}{meanwhile}"
        );
    }
}

#[test]
fn records_called_total_or_nothing_survive_the_round_trip() {
    for (keys, format) in
        [("('A', 1), ('B', 2), ('Total', 3)", Format::Csv), ("('', 1), ('A', 2), ('B', 3)", Format::Json)]
    {
        let database =
            Database::new(&format!("CREATE TABLE t (k TEXT PRIMARY KEY, n INTEGER); INSERT INTO t VALUES {keys}"));
        let file = bytes(&database, &Export::new(&database.schema, "t").format(format));
        assert_eq!(counts(&database.try_plan(&database.import().prune(true), file).unwrap()), [0, 0, 0, 3]);
    }
}

#[test]
fn untouched_cell_keeps_its_target_when_another_takes_the_name() {
    let renames = "UPDATE author SET name = 'Old' WHERE id = 1; UPDATE tag SET name = 'old' WHERE id = 1;";
    let takes = "INSERT INTO author (name) VALUES ('Ines'); INSERT INTO tag (name) VALUES ('news')";
    for (meanwhile, format) in [("", Format::Csv), (takes, Format::Csv), (takes, Format::Json), (takes, Format::Xlsx)] {
        let database = Database::new(BLOG);
        let file = bytes(&database, &Export::new(&database.schema, "post").format(format).for_editing(true));
        database.sql(&format!("{renames}{meanwhile}"));
        assert_eq!(counts(&database.plan(&file)), [0, 0, 0, 1]);
        if let Ok(file) = String::from_utf8(file) {
            database.run(file.replace("Hello", "Hi"));
            assert_eq!(database.rows("SELECT title, author_id, tag_id FROM post, post_tags"), "Hi|1|1");
            database.run(file.replace("Ines", "Omar").replace("news", "rust"));
            assert_eq!(database.rows("SELECT title, author_id, tag_id FROM post, post_tags"), "Hi|2|2");
        }
    }
}

#[test]
fn edit_does_not_reach_a_record_that_has_taken_over_the_id() {
    let cases = [
        ("DELETE FROM post; INSERT INTO post (slug, title) VALUES ('other', 'Hello')", &[(Code::Rekey, 2)][..]),
        ("UPDATE post SET slug = 'other'", &[]),
    ];
    for (meanwhile, errors) in cases {
        let database = Database::new(&format!("{BLOG} DELETE FROM post_tags"));
        let file = text(&database, &Export::new(&database.schema, "post").for_editing(true));
        database.sql(meanwhile);
        assert_eq!(counts(&database.plan(&file)), [0, 0, 0, 1]);
        assert_eq!(database.errors(file.replace("Hello", "Hi")), errors);
    }
}

#[test]
fn target_with_an_empty_name_is_not_written_as_a_blank() {
    for entity in ["author", "tag"] {
        let database = Database::new(&format!("{BLOG} UPDATE {entity} SET name = '' WHERE id = 1"));
        let export = Export::new(&database.schema, "post");
        assert_eq!(export.write(&mut database.store(), Vec::new()).unwrap_err().code(), Some(Code::CannotExport));
        assert!(text(&database, &export.columns(["slug", "author.name"])).contains("hello"));
    }
}

#[test]
fn filters_and_scopes_find_values_in_every_form_that_sqlite_holds_them_in() {
    let database = Database::new(
        "CREATE TABLE t (k INTEGER PRIMARY KEY, yes BOOLEAN, owner UUID);
         INSERT INTO t VALUES (1, 't', x'aaaaaaaa000000000000000000000000'), (2, 1, 'AAAAAAAA-0000-0000-0000-000000000000'),
           (3, 'False', 'aaaaaaaa000000000000000000000001'), (4, NULL, NULL)",
    );
    let export = || Export::new(&database.schema, "t").columns(["k"]);
    let exports = [
        export().scope("yes", true),
        export().scope("owner", "aaaaaaaa-0000-0000-0000-000000000000"),
        export().filter("yes", Comparison::Equal, false),
        export().filter("yes", Comparison::NotEqual, true),
    ];
    let keys = exports.map(|export| text(&database, &export).matches(char::is_numeric).collect::<String>());
    assert_eq!(keys, ["12", "12", "3", "34"]);
}

#[test]
fn number_in_a_date_column_is_not_shown_as_a_date() {
    let database = Database::new(&format!("{PEOPLE} UPDATE people SET hired = 1700000000"));
    let plan = database.plan(bytes(&database, &Export::new(&database.schema, "people").format(Format::Xlsx)));
    assert!(plan.to_string().contains("\"1700000000\" is not a date"), "{plan}");
}

#[test]
fn record_that_was_renamed_since_the_export_is_not_pruned() {
    let database = Database::new(PEOPLE);
    let file = text(&database, &Export::new(&database.schema, "people").columns(["code", "name"]).for_editing(true));
    database.sql("UPDATE people SET code = 'P9' WHERE code = 'P2'");
    assert_eq!(counts(database.try_plan(&database.import().prune(true), file).unwrap().skip_errors()), [0, 0, 0, 1]);
}

#[test]
fn workbook_of_every_table_restores_an_empty_store() {
    let (full, empty) = (Database::new(BLOG), Database::new(&BLOG[..BLOG.find("INSERT").unwrap()]));
    let export = Export::new(&full.schema, "post").and("tag").and("author").and("post_tags").format(Format::Xlsx);
    empty.run(bytes(&full, &export));
    assert_eq!(empty.contents(), full.contents());
}
