//! A data catalogue: systems, their tables and fields, quality checks, and the flows of data between them.
//!
//! Flows come from four sources: a spreadsheet, a query on another database, a linking of two tables' fields, and SQL
//! statements. Each source has its own scope, so that it can clear its stale flows without touching the others'.

mod flows;
mod statements;

use std::error::Error;

use flows::{LinkBy, Table};
use rowplan::{Entity, Import, Schema, SchemaFile, SqliteStore, Upload};
use rusqlite::Connection;

const FILES: [(&str, &str); 6] = [
    ("flows.csv", include_str!("flows.csv")),
    ("checks.csv", include_str!("checks.csv")),
    ("physicalField.csv", include_str!("physicalField.csv")),
    ("physicalEntity.csv", include_str!("physicalEntity.csv")),
    ("qualitySuite.csv", include_str!("qualitySuite.csv")),
    ("system.csv", include_str!("system.csv")),
];

const STATEMENTS: &str = "
INSERT INTO mart.sales (order_id, total) SELECT o.id, round(o.total * 1.25) FROM staging.orders AS o;
CREATE VIEW mart.big_sales AS SELECT order_id, total FROM mart.sales WHERE total > 100";

/// A flow runs between systems, tables or fields, according to what is filled in. Both ends must be of one kind.
fn check_ends(flow: Entity) -> Entity {
    flow.validator(|flow| {
        let depth = |side: &str| {
            ["System", "PhysicalEntity", "PhysicalField"]
                .iter()
                .rposition(|part| flow.get(&format!("{side}{part}Id")).is_some_and(|id| !id.is_null()))
        };
        if depth("from").is_some() && depth("from") == depth("to") {
            Ok(())
        } else {
            Err("A flow joins two systems, two tables or two fields.".into())
        }
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let catalog = Connection::open_in_memory()?;
    catalog.execute_batch(include_str!("catalog.sql"))?;
    let schema = SqliteStore::new(&catalog)
        .schema()?
        .refine(SchemaFile::parse(include_str!("schema.yaml"))?)?
        .edit("dataFlow", check_ends)?;
    let run = |title: &str, upload: Upload| {
        let plan = upload.plan(&mut SqliteStore::new(&catalog))?;
        println!("== {title}\n{plan}\n");
        plan.apply(&mut SqliteStore::new(&catalog))
    };
    let flows_of =
        |schema: &Schema, scope: &'static str| Import::new(schema).entity("dataFlow").scope("scope", scope).prune(true);

    let first = Import::new(&schema).all_entities().bytes(FILES[0].0, FILES[0].1)?;
    run(
        "Spreadsheets, in any order",
        FILES[1..].iter().try_fold(first, |upload, (name, text)| upload.and_bytes(name, *text))?,
    )?;

    let scheduler = Connection::open_in_memory()?;
    scheduler.execute_batch("CREATE TABLE job (title, source, target); INSERT INTO job VALUES ('copy', 'Shop', 'Warehouse'), ('refund', 'Warehouse', 'Shop')")?;
    let query = "SELECT 'jobs' AS scope, title AS name, source AS from_system_name, target AS to_system_name FROM job";
    let jobs = flows::with_aliases(flows_of(&schema, "jobs"));
    run("A query on the scheduler's database", jobs.bytes("jobs", SqliteStore::new(&scheduler).select(query)?)?)?;
    scheduler.execute_batch("DELETE FROM job WHERE title = 'refund'")?;
    run("The same query, after a job is removed", jobs.bytes("jobs", SqliteStore::new(&scheduler).select(query)?)?)?;

    let (from, to) = (Table::new("Warehouse", "staging", "orders"), Table::new("Warehouse", "mart", "sales"));
    for (title, linking) in
        [("position", LinkBy::Position), ("name", LinkBy::Name), ("hand", LinkBy::Hand(&[("id", "order_id")]))]
    {
        run(
            &format!("Two tables' fields, linked by {title}"),
            flows_of(&schema, "links").structs(flows::link(&catalog, &from, &to, &linking)?)?,
        )?;
    }

    // A file may not set the statement, but this source is the program's own.
    let trusted = schema.refine(SchemaFile::parse(
        "{version: 1, entities: {dataFlow: {fields: {queryStatement: {read_only: false}}}}}",
    )?)?;
    run("SQL statements", flows_of(&trusted, "sql").structs(statements::flows(&catalog, "Warehouse", STATEMENTS)?)?)?;
    Ok(())
}
