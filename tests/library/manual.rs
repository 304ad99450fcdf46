//! The parts of the manual that are not Rust. Its Rust examples are doc tests.

use rowplan::{Code, Schema};

use crate::database::Database;

pub fn block(page: &str, language: &str) -> String {
    page.split(&format!("```{language}")).nth(1).and_then(|rest| rest.split("```").next()).unwrap().to_owned()
}

#[test]
fn every_problem_code_is_listed_with_its_message() {
    for code in Code::ALL {
        let line = format!(
            "| `{}` | {} | {} |",
            code.name(),
            format!("{:?}", code.severity()).to_lowercase(),
            code.template()
        );
        assert!(include_str!("../../docs/problems.md").contains(&line), "{line}");
    }
}

#[test]
fn schema_file_reads_and_journal_table_serves() {
    assert_eq!(Schema::parse(&block(include_str!("../../docs/schemas.md"), "yaml")).unwrap().entities().len(), 2);
    let database = Database::new(&format!(
        "{}; CREATE TABLE log (line TEXT)",
        block(include_str!("../../docs/formats.md"), "sql")
    ));
    database.run_with(&database.import().mode(rowplan::Mode::Insert), "line\nhello\n");
    assert_eq!(database.rows("SELECT position, entry FROM rowplan_journal"), r#"0|{"version":1,"last":true}"#);
}

#[test]
fn readme_shows_the_quickstarts_plan() {
    assert!(
        include_str!("../../examples/expected/quickstart.txt")
            .starts_with(block(include_str!("../../README.md"), "text").trim())
    );
}
