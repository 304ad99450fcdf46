//! The stored formats: each checked-in sample opens, and damaged files do not.

use rowplan::store::WriteStore;
use rowplan::{Code, Schema};

use crate::database::{BLOG, Database, PEOPLE, counts};

const PLAN: &str = include_str!("../samples/plan-v1.jsonl");
const APPLIED: [&str; 4] = ["1|Ines|∅ 2|Omar|1 3|Cy|∅", "1|hello|Hi|3 2|second|∅|2", "1|2 2|1", "1|news 2|rust"];

#[test]
fn version_1_plan_applies() {
    let database = Database::new(BLOG);
    database.import().load_plan(PLAN.as_bytes()).unwrap().apply(&mut database.store()).unwrap();
    assert_eq!(database.contents(), APPLIED);
}

#[test]
fn version_1_receipt_undoes() {
    let database = Database::new(BLOG);
    let before = database.contents();
    database.import().load_plan(PLAN.replace('\n', "\r\n").as_bytes()).unwrap().apply(&mut database.store()).unwrap();
    let receipt = database.import().load_receipt(&include_bytes!("../samples/receipt-v1.jsonl")[..]).unwrap();
    receipt.undo(&mut database.store()).unwrap().apply(&mut database.store()).unwrap();
    assert_eq!(database.contents(), before);
}

#[test]
fn version_1_journal_resumes() {
    let database = Database::new(BLOG);
    let mut plan = database.import().load_plan(PLAN.as_bytes()).unwrap();
    database.sql("INSERT INTO author VALUES (3, 'Cy', NULL)");
    database.store().write_journal(plan.id(), 0, include_str!("../samples/journal-v1.json")).unwrap();
    plan.in_chunks(2).apply(&mut database.store()).unwrap();
    assert_eq!(database.contents(), APPLIED);
}

#[test]
fn version_1_stamps_merge() {
    let database = Database::new(BLOG);
    database.sql("UPDATE post SET title = 'Newer'; DELETE FROM post_tags; ALTER TABLE post ADD COLUMN extra TEXT");
    let database = Database { schema: database.store().schema().unwrap(), ..database };
    let plan = database.plan(include_str!("../samples/stamped-v1.csv"));
    assert_eq!((counts(&plan), plan.counts().kept), ([0, 0, 0, 1], 2));
}

#[test]
fn version_1_schema_file_reads() {
    let schema = Schema::parse(include_str!("../samples/schema-v1.yaml")).unwrap();
    assert_eq!(
        schema.entities().iter().map(|entity| (entity.name.as_str(), entity.fields.len())).collect::<Vec<_>>(),
        [("team", 3), ("person", 9), ("person_teams", 2)]
    );
    assert_eq!(Schema::parse(&schema.to_yaml()).unwrap().to_json(), schema.to_json());
}

#[test]
fn plan_that_is_cut_altered_newer_or_for_another_schema_is_refused() {
    let refusal = |sql: &str, text: &str| Database::new(sql).import().load_plan(text.as_bytes()).unwrap_err();
    for length in (0..PLAN.len() - 2)
        .step_by(37)
        .chain(PLAN.match_indices('\n').map(|(at, _)| at + 1).filter(|&end| end < PLAN.len()))
    {
        assert_eq!(refusal(BLOG, &PLAN[..length]).code(), Some(Code::InvalidPlan));
    }
    let cases = [
        (BLOG.to_owned(), PLAN.replace("\"Hi\"", "\"Ho\""), "altered"),
        (BLOG.to_owned(), PLAN.replace("\"version\":1", "\"version\":2"), "version 2"),
        (BLOG.to_owned(), include_str!("../samples/receipt-v1.jsonl").to_owned(), "it is a rowplan receipt"),
        (BLOG.replace("title TEXT", "title DATE"), PLAN.to_owned(), "another schema"),
        (PEOPLE.to_owned(), PLAN.to_owned(), "another schema"),
    ];
    cases
        .into_iter()
        .for_each(|(sql, text, reason)| assert!(refusal(&sql, &text).to_string().contains(reason), "{reason}"));
}
