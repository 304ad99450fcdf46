//! The same jobs on each store, through the async interface. PostgreSQL's two drivers join in if `POSTGRES_URL` names a
//! database that may be written to; all their work is rolled back. `ROWS` sets the size.

use std::time::Instant;

use rowplan::store::{AsyncWriteStore, Blocking};
use rowplan::{Export, Import, MemoryStore, PostgresStore, Result, Schema, SqliteStore};
use rowplan_benches::{TABLE, database, size, staff};
use sqlx::Connection;

const JOBS: [&str; 8] = ["plan load", "load", "ten rows", "plan sync", "sync", "undo", "export", "delete all"];

/// Adds the milliseconds that the work takes.
async fn timed<T>(times: &mut Vec<f64>, work: impl Future<Output = Result<T>>) -> Result<T> {
    let start = Instant::now();
    let outcome = work.await;
    times.push(start.elapsed().as_secs_f64() * 1e3);
    outcome
}

/// Runs the jobs on an empty store.
async fn jobs(store: &mut impl AsyncWriteStore, schema: &Schema, rows: usize) -> Result<Vec<f64>> {
    let (import, mut times) = (Import::new(schema), Vec::new());
    let [old, ten, new] = [staff(rows, false), staff(10, false), staff(rows, true)];
    let plan = timed(&mut times, async { import.bytes("", old)?.plan_async(store).await }).await?;
    let loaded = timed(&mut times, plan.apply_async(store)).await?;
    timed(&mut times, async { import.bytes("", ten)?.plan_async(store).await }).await?;
    let plan = timed(&mut times, async { import.prune(true).bytes("", new)?.plan_async(store).await }).await?;
    let synced = timed(&mut times, plan.apply_async(store)).await?;
    timed(&mut times, async { synced.undo_async(store).await?.apply_async(store).await }).await?;
    timed(&mut times, Export::new(schema, "staff").write_async(store, std::io::sink())).await?;
    timed(&mut times, async { loaded.undo_async(store).await?.apply_async(store).await }).await?;
    Ok(times)
}

fn print(store: &str, times: Vec<f64>) {
    println!("{store:<16}{}", times.iter().map(|time| format!("{time:>11.2}")).collect::<String>());
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let (rows, (connection, schema)) = (size(200_000), database(TABLE));
    println!("{:<16}{}", "milliseconds", JOBS.map(|job| format!("{job:>11}")).concat());
    print("memory", jobs(&mut Blocking(&mut MemoryStore::new()), &schema, rows).await?);
    print("SQLite", jobs(&mut Blocking(&mut SqliteStore::new(&connection)), &schema, rows).await?);
    let Ok(url) = std::env::var("POSTGRES_URL") else {
        println!("PostgreSQL is left out, because POSTGRES_URL is not set.");
        return Ok(());
    };
    let (mut client, connection) = tokio_postgres::connect(&url, tokio_postgres::NoTls).await?;
    tokio::spawn(connection);
    let transaction = client.transaction().await?;
    transaction.batch_execute(TABLE).await?;
    print("tokio-postgres", jobs(&mut PostgresStore::tokio_postgres(&transaction), &schema, rows).await?);
    transaction.rollback().await?;

    let mut connection = sqlx::PgConnection::connect(&url).await?;
    let mut transaction = connection.begin().await?;
    sqlx::query(TABLE).execute(&mut *transaction).await?;
    print("sqlx", jobs(&mut PostgresStore::sqlx(&mut transaction), &schema, rows).await?);
    Ok(transaction.rollback().await?)
}
