//! A saved plan is input: whoever wrote it, it can do no more than a file could.

use std::fmt::Write;

use rowplan::{Code, Import, Policy};

use crate::database::{BLOG, Database};

const PLAN: &str = include_str!("../samples/plan-v1.jsonl");

fn saved(database: &Database, file: &str) -> String {
    let mut saved = Vec::new();
    database.plan(file).save(&mut saved).unwrap();
    String::from_utf8(saved).unwrap()
}

/// An edited plan with a checksum to match.
fn forged(plan: &str, from: &str, to: &str) -> String {
    assert!(plan.contains(from), "{plan}");
    let mut text = plan[..=plan.trim_end().rfind('\n').unwrap()].replace(from, to);
    let (lines, checksum) = (text.lines().count(), xxhash_rust::xxh3::xxh3_64(text.as_bytes()));
    writeln!(text, "{{\"lines\":{lines},\"checksum\":\"{checksum:016x}\"}}").unwrap();
    text
}

fn refusal(database: &Database, import: &Import, plan: &str) -> Option<Code> {
    database.sql("BEGIN");
    let outcome = import.load_plan(plan.as_bytes()).and_then(|plan| plan.apply(&mut database.store()));
    database.sql("ROLLBACK");
    outcome.err().map(|error| error.problems().errors().next().unwrap().code)
}

#[test]
fn values_are_held_to_the_loaders_schema() {
    let sql = "CREATE TABLE t (code TEXT PRIMARY KEY, n INTEGER, note TEXT); INSERT INTO t VALUES ('a', 1, 'x')";
    let (update, create) = ("code,n\na,7\n", "code,n\nb,7\n");
    let cases = [
        ("n: {max: 7}", update, None),
        ("n: {max: 6}", update, Some(Code::OutOfRange)),
        ("n: {read_only: true}", update, Some(Code::NotAllowed)),
        ("n: {read_only: true}", create, Some(Code::NotAllowed)),
        ("n: {read_only: true, default: '7'}", create, None),
        ("n: {read_only: true, default: '7'}", update, Some(Code::NotAllowed)),
        ("code: {read_only: true}", create, None),
        ("code: {generated: always}", create, Some(Code::NotAllowed)),
        ("n: {generated: by_default}", create, None),
        ("n: {generated: by_default}", update, Some(Code::NotAllowed)),
        ("n: {generated: always}", create, Some(Code::NotAllowed)),
        ("note: {required: true}", create, Some(Code::MissingValue)),
        ("note: {required: true}", update, None),
    ];
    for (rule, file, expected) in cases {
        let (plan, strict) = (saved(&Database::new(sql), file), format!("{{t: {{fields: {{{rule}}}}}}}"));
        let database = Database::new(sql).refined(&strict);
        assert_eq!(refusal(&database, &database.import(), &plan), expected, "{rule} {file}");
    }
}

#[test]
fn calling_a_change_a_link_a_target_or_an_undo_opens_nothing() {
    let database = Database::new(BLOG);
    let closed = |member| database.import().policy(Policy::new().close("post", member));
    let (posts, refused) = (Import::new(&database.schema).entity("post"), Some(Code::NotAllowed));
    assert_eq!(refusal(&database, &posts.clone().entity("author"), &forged(PLAN, "Hi", "Ho")), None);
    assert_eq!(refusal(&database, &closed("tags"), PLAN), refused);

    let for_another_post = forged(PLAN, r#""post_id":1,"tag_id":2"#, r#""post_id":9,"tag_id":2"#);
    let for_another_new_post = forged(PLAN, r#""owner":2"#, r#""owner":1"#);
    let for_no_post = forged(PLAN, r#""owner":1"#, r#""owner":0"#);
    let for_a_link = forged(PLAN, r#""owner":2"#, r#""owner":1000000001"#);
    for plan in [for_another_post, for_another_new_post, for_no_post, for_a_link] {
        assert_eq!(refusal(&database, &database.import(), &plan), refused, "{plan}");
    }
    let as_undo = forged(PLAN, r#""undo":false"#, r#""undo":true"#);
    assert_eq!(["tags", "title"].map(|member| refusal(&database, &closed(member), &as_undo)), [refused; 2]);

    let as_target = |file| forged(&saved(&database, file), r#""reason":"row""#, r#""reason":"target""#);
    let (create, delete) = (as_target("tag.name\ngo\n"), as_target("tag.name,tag._DELETE\nrust,true\n"));
    assert_eq!(refusal(&database, &posts, &create), refused);
    let creating = Database::new(BLOG).refined("{post_tags: {references: {tag: {creates: true}}}}");
    let posts = Import::new(&creating.schema).entity("post");
    let delete_as_undo = forged(&delete, r#""undo":false"#, r#""undo":true"#);
    assert_eq!(
        [create, delete, delete_as_undo].map(|plan| refusal(&creating, &posts, &plan)),
        [None, refused, refused]
    );
}

#[test]
fn deletion_and_its_undo_take_closed_links_and_fields_along() {
    let database = Database::new(BLOG);
    let (import, before) =
        (database.import().policy(Policy::new().close("post", "tags").close("post", "title")), database.contents());
    let receipt = database.run_with(&import, "post.slug,post._DELETE\nhello,true\n");
    assert_eq!(database.rows("SELECT count(*) FROM post_tags"), "0");
    receipt.undo(&mut database.store()).unwrap().apply(&mut database.store()).unwrap();
    assert_eq!(database.contents(), before);
}

#[test]
fn keys_of_a_large_load_are_checked_again_unless_the_plan_is_our_own_and_the_table_is_empty() {
    let database = Database::new("CREATE TABLE t (code TEXT)").refined("{t: {keys: [[code]]}}");
    let file = (0..1500).fold("code\n".to_owned(), |file, number| file + &format!("c{number}\n"));
    let twice = forged(&saved(&database, &file), "\"c7\"", "\"c8\"");
    assert_eq!(refusal(&database, &database.import(), &twice), Some(Code::Stale));
    let plan = database.plan(&file);
    database.sql("INSERT INTO t VALUES ('c7')");
    assert_eq!(plan.apply(&mut database.store()).unwrap_err().code(), Some(Code::Stale));
}
