//! References and links.

use rowplan::{Code, Status};

use crate::database::{BLOG, Database, counts};

const CATALOG: &str = "
CREATE TABLE system (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE tab (id INTEGER PRIMARY KEY, system_id INTEGER NOT NULL REFERENCES system, space TEXT, name TEXT NOT NULL, UNIQUE (system_id, space, name));
CREATE TABLE flow (name TEXT PRIMARY KEY, from_system_id INTEGER REFERENCES system, from_tab_id INTEGER REFERENCES tab);
INSERT INTO system VALUES (1, 'crm'), (2, 'erp');
INSERT INTO tab VALUES (1, 1, NULL, 'orders'), (2, 2, NULL, 'orders'), (3, 2, 'old', 'orders');";

#[test]
fn reference_to_nothing_suggests_the_nearest_key() {
    let plan = Database::new(BLOG).plan("post.slug,post.author.name\nhello,Omra\n");
    let problem = plan.problems().errors().next().unwrap();
    assert_eq!(
        (problem.column.as_deref(), problem.message.as_str()),
        (Some("post.author.name"), "No author has name \"Omra\". Did you mean \"Omar\"?")
    );
}

#[test]
fn plan_shows_references_and_links_by_name() {
    let plan = Database::new(BLOG).plan("post.slug,post.author.name,post.tags.name\nhello,Omar,rust\n");
    assert!(
        plan.to_string().ends_with("  ~ hello  author  \"Ines\" → \"Omar\"\n           tags    +\"rust\" -\"news\""),
        "{plan}"
    );
}

#[test]
fn all_filled_keys_must_agree() {
    let database = Database::new(BLOG);
    let file = "post.slug,post.author.id,post.author.name,post.author_id\na,1,Ines,\nb,,Omar,2\nc,1,Omar,\nd,,Omar,1\ne,,,9\nf,,,2\n";
    assert_eq!(
        database.errors(file),
        [(Code::UnknownReference, 4), (Code::UnknownReference, 5), (Code::UnknownReference, 6)]
    );
}

#[test]
fn keys_may_be_nested_or_completed_by_a_sibling() {
    let database = Database::new(CATALOG);
    database.run("flow.name,flow.from_system.name,flow.from_tab.space,flow.from_tab.name\na,crm,,orders\nb,erp,,orders\nc,erp,old,orders\nd,erp,,\n");
    database.run("flow.name,flow.from_tab.system.name,flow.from_tab.space,flow.from_tab.name\ne,crm,,orders\n");
    database.run("flow.name,flow.from_tab.space,flow.from_tab.name\nd,,orders\n");
    assert_eq!(database.rows("SELECT from_tab_id FROM flow ORDER BY name"), "1 2 3 2 1");
    assert_eq!(database.errors("flow.name,flow.from_tab.name\nz,orders\n"), [(Code::AmbiguousReference, 2)]);
    assert_eq!(
        database.errors("flow.name,flow.from_system.name,flow.from_tab.space,flow.from_tab.name\nz,crm,old,orders\n"),
        [(Code::UnknownReference, 2)]
    );
}

#[test]
fn files_in_any_order_make_one_plan_even_where_keys_hold_references() {
    let database = Database::new(CATALOG);
    let upload =
        database.import().bytes("flow.csv", "name,from_system,from_tab.space,from_tab.name\nf,dwh,,sales\n").unwrap();
    let upload = upload
        .and_bytes("tab.csv", "system.name,space,name\ndwh,,sales\ncrm,,orders\n")
        .unwrap()
        .and_bytes("system.csv", "name\ndwh\n")
        .unwrap();
    let plan = upload.clone().plan(&mut database.store()).unwrap();
    assert_eq!(counts(&plan), [3, 0, 0, 1]);
    plan.apply(&mut database.store()).unwrap();
    assert_eq!(database.rows("SELECT * FROM flow"), "f|3|4");
    assert_eq!(counts(&upload.plan(&mut database.store()).unwrap()), [0, 0, 0, 4]);
}

#[test]
fn tree_whose_key_holds_its_parent() {
    let database = Database::new(
        "CREATE TABLE dir (id INTEGER PRIMARY KEY, parent_id INTEGER REFERENCES dir, name TEXT NOT NULL, UNIQUE (parent_id, name))",
    );
    let file = "name,parent.name,parent.parent.name\nx,bin,usr\nbin,usr,\nbin,opt,\nusr,,\nopt,,\ny,bin,opt\n";
    database.run(file);
    assert_eq!(database.rows("SELECT a.name, c.name FROM dir a JOIN dir b ON b.id = a.parent_id JOIN dir c ON c.id = b.parent_id ORDER BY 1"), "x|usr y|opt");
    assert_eq!(counts(&database.plan(file)), [0, 0, 0, 6]);
}

#[test]
fn long_chains_and_cycles_are_created_and_deleted() {
    let database = Database::new(BLOG);
    let rows = |flag: &str| {
        (0..3000).fold("author.name,author.mentor.name,_DELETE\n".to_owned(), |file, number| {
            file + &format!("n{number},n{},{flag}\n", (number + 1).min(2999))
        })
    };
    database.run(rows(""));
    assert_eq!(database.rows("SELECT count(mentor_id) FROM author WHERE id > 2"), "3000");
    database.run("author.name,author.mentor.name\nn2999,n2990\n");
    database.run(rows("true"));
    assert_eq!(database.rows("SELECT count(*) FROM author"), "2");
}

#[test]
fn required_cycle_is_an_error_in_the_plan() {
    let database = Database::new(
        "CREATE TABLE n (id INTEGER PRIMARY KEY, name TEXT UNIQUE, next_id INTEGER NOT NULL REFERENCES n)",
    );
    assert_eq!(database.errors("name,next.name\na,b\nb,a\n"), [(Code::Cycle, 2), (Code::Cycle, 3)]);
}

#[test]
fn nothing_cascades_unseen() {
    let database = Database::new(BLOG);
    assert_eq!(
        database.errors("author.name,author._DELETE\nInes,true\n"),
        [(Code::StillReferenced, 2), (Code::StillReferenced, 2)]
    );
    assert_eq!(database.errors("tag.name,tag._DELETE\nnews,true\n"), [(Code::StillReferenced, 2)]);
    let before = database.contents();
    let upload = database
        .import()
        .bytes("author.csv", "name,_DELETE\nInes,true\nOmar,true\n")
        .unwrap()
        .and_bytes("post.csv", "slug,_DELETE\nhello,true\n")
        .unwrap();
    let receipt = upload.plan(&mut database.store()).unwrap().apply(&mut database.store()).unwrap();
    assert_eq!(database.contents(), ["", "", "", "1|news 2|rust"]);
    receipt.undo(&mut database.store()).unwrap().apply(&mut database.store()).unwrap();
    assert_eq!(database.contents(), before);
}

#[test]
fn list_replaces_a_link_and_absent_leaves_it() {
    let database = Database::new(BLOG);
    assert_eq!(counts(&database.plan("post.slug,post.tags\nhello,\"news, news\"\n")), [0, 0, 0, 1]);
    database
        .run(r#"[{"slug": "hello", "title": "Hi"}, {"slug": "two", "tags": [{"name": "rust"}, {"name": "news"}]}]"#);
    assert_eq!(database.rows("SELECT * FROM post_tags ORDER BY 1, 2"), "1|1 2|1 2|2");
    assert_eq!(database.run("post.slug,post.tags.name\nhello,\ntwo,rust\n").counts().update, 2);
    assert_eq!(database.rows("SELECT * FROM post_tags"), "2|2");
}

#[test]
fn target_is_created_only_where_the_schema_says_so() {
    let database = Database::new(BLOG).refined("{post_tags: {references: {tag: {creates: true}}}}");
    let mut plan = database
        .try_plan(&rowplan::Import::new(&database.schema).entity("post"), "slug,tags\nhello,\"go, zig\"\ntwo,go\n")
        .unwrap();
    assert_eq!(counts(&plan), [3, 1, 0, 0]);
    plan.deselect([0]).apply(&mut database.store()).unwrap();
    assert_eq!(database.rows("SELECT name FROM tag WHERE id > 2"), "go");
}

#[test]
fn renamed_target_is_found_by_either_name() {
    let database = Database::new(BLOG);
    let import = database.import().allow_rekey(true);
    for mentor in ["Ines", "Inês"] {
        assert_eq!(
            counts(
                &database
                    .try_plan(&import, format!("author.id,author.name,author.mentor.name\n1,Inês,\n2,Omar,{mentor}\n"))
                    .unwrap()
            ),
            [0, 1, 0, 1]
        );
    }
}

#[test]
fn what_needs_a_failed_or_deselected_change_is_left_out() {
    let database = Database::new(BLOG);
    let file = "author.name,author.mentor.name\nA,B\nB,C\nC,Nobody\nD,\n";
    assert_eq!(
        database.errors(file),
        [(Code::DependsOnFailed, 2), (Code::DependsOnFailed, 3), (Code::UnknownReference, 4)]
    );
    let mut plan = database.plan(file.replace("Nobody", ""));
    let statuses = |plan: &rowplan::Plan| plan.changes().map(|change| change.status()).collect::<Vec<_>>();
    assert_eq!(statuses(plan.deselect([2])), [Status::Skipped, Status::Skipped, Status::Deselected, Status::Planned]);
    assert_eq!(
        statuses(plan.deselect([0]).select([1])),
        [Status::Deselected, Status::Planned, Status::Planned, Status::Planned]
    );
    plan.apply(&mut database.store()).unwrap();
    assert_eq!(database.rows("SELECT name FROM author WHERE id > 2 ORDER BY 1"), "B C D");
}

#[test]
fn reference_is_written_in_the_form_that_its_target_is_stored_in() {
    let database = Database::new(
        "CREATE TABLE a (id UUID PRIMARY KEY DEFAULT (hex(randomblob(16))), name TEXT UNIQUE); CREATE TABLE b (code TEXT PRIMARY KEY, a_id UUID REFERENCES a);
         INSERT INTO a (name) VALUES ('old')",
    );
    let upload = database
        .import()
        .bytes("a.csv", "name\nnew\n")
        .unwrap()
        .and_bytes("b.csv", "code,a.name\nx,old\ny,new\n")
        .unwrap();
    let receipt = upload.plan(&mut database.store()).unwrap().apply(&mut database.store()).unwrap();
    assert_eq!(database.rows("SELECT code, name FROM b JOIN a ON id = a_id ORDER BY 1"), "x|old y|new");
    receipt.undo(&mut database.store()).unwrap().apply(&mut database.store()).unwrap();
}

#[test]
fn changed_references_are_found_in_every_part_of_a_large_file() {
    let (database, moved) = (Database::new(BLOG), [0, 1023, 1024, 8999, 9000, 17_999]);
    let file = |moved: &[usize]| {
        let row = |number| format!("n{number},{}\n", if moved.contains(&number) { "Omar" } else { "Ines" });
        "post.slug,post.author.name\n".to_owned() + &(0..18_000).map(row).collect::<String>()
    };
    database.run(file(&[]));
    for threads in [true, false] {
        let plan = database.try_plan(&database.import().threads(threads), file(&moved)).unwrap();
        let rows: Vec<_> = plan.changes().filter_map(|change| change.row()).map(|row| row as usize - 2).collect();
        assert_eq!(rows, moved);
    }
}

#[test]
fn part_of_a_key_is_completed_from_the_record_that_points() {
    let database = Database::new(
        "CREATE TABLE firm (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
         CREATE TABLE project (id INTEGER PRIMARY KEY, firm_id INTEGER NOT NULL, name TEXT NOT NULL, UNIQUE (firm_id, name), UNIQUE (firm_id, id));
         CREATE TABLE item (id INTEGER PRIMARY KEY, firm_id INTEGER NOT NULL REFERENCES firm, project_id INTEGER,
           FOREIGN KEY (firm_id, project_id) REFERENCES project (firm_id, id));
         INSERT INTO firm VALUES (1, 'One'), (2, 'Two');
         INSERT INTO project VALUES (1, 1, 'mine'), (2, 2, 'theirs'), (3, 1, 'both'), (4, 2, 'both');
         INSERT INTO item VALUES (1, 1, 1)",
    );
    assert_eq!(database.errors("item.id,item.project.name\n1,theirs\n"), [(Code::UnknownReference, 2)]);
    database.run("item.id,item.project.name\n1,both\n2,theirs\n");
    assert_eq!(database.rows("SELECT * FROM item"), "1|1|3 2|2|2");
    database.run("item.id,item.project.name,item.firm.name\n1,both,Two\n2,,Two\n");
    assert_eq!(database.rows("SELECT * FROM item"), "1|2|4 2|2|∅");
    database.run("item.id,item.project.name,item.project.firm_id\n1,both,1\n");
    assert_eq!(database.rows("SELECT * FROM item WHERE id = 1"), "1|1|3");
}

#[test]
fn record_may_be_its_own_required_target() {
    let database = Database::new("CREATE TABLE unit (code TEXT PRIMARY KEY, base TEXT NOT NULL REFERENCES unit)");
    database.run("code,base\ng,kg\nkg,kg\n");
    assert_eq!(database.contents(), ["g|kg kg|kg"]);
}

#[test]
fn each_change_names_the_file_that_it_comes_from() {
    let database = Database::new(BLOG);
    let upload = database.import().prune(true).bytes("tag.csv", "name\nnews\nrust\n").unwrap();
    let plan = upload.and_bytes("post.csv", "slug,tags\nnew,rust\n").unwrap().plan(&mut database.store()).unwrap();
    let origins: Vec<_> =
        plan.changes().map(|change| (change.origin().file.unwrap().to_string(), change.row())).collect();
    assert_eq!(origins, [("post.csv".into(), Some(2)), ("post.csv".into(), None)]);
}
