//! Two connections at once, and connections that go away.

use std::time::Duration;

use rowplan::{Code, Mode, Plan, PostgresStore};

use crate::{Database, connect};

const TABLES: &str = "CREATE TABLE counter (code text PRIMARY KEY, n int); INSERT INTO counter VALUES ('c', 0); CREATE TABLE log (line text)";

#[tokio::test(flavor = "multi_thread")]
async fn no_update_is_lost() {
    let database = Database::new("lost_update", TABLES).await;
    let increment = |(url, import): (String, rowplan::Import)| async move {
        let (client, mut applied) = (connect(&url).await, 0);
        while applied < 25 {
            let mut store = PostgresStore::tokio_postgres(&client);
            let next = client.query_one("SELECT n + 1 FROM counter", &[]).await.unwrap().get::<_, i32>(0);
            let plan =
                import.bytes("counter", format!("code,n\nc,{next}\n")).unwrap().plan_async(&mut store).await.unwrap();
            if plan.changes().any(|change| change.before().get("n") == Some((next - 1).into())) {
                match plan.apply_async(&mut store).await {
                    Ok(_) => applied += 1,
                    Err(error) => assert_eq!(error.code(), Some(Code::Stale)),
                }
            }
        }
    };
    for task in [(); 2].map(|()| tokio::spawn(increment((database.url.clone(), database.import())))) {
        task.await.unwrap();
    }
    assert_eq!(database.rows("counter").await, "(c,50)");
}

#[tokio::test(flavor = "multi_thread")]
async fn one_plan_applied_twice_at_once_takes_effect_once() {
    let database = Database::new("twice", TABLES).await;
    for turn in 0..10 {
        for file in ["log.line\nhello\n".to_owned(), format!("counter.code\nk{turn}\n")] {
            let plan = database.plan(database.import().mode(Mode::Insert), &file).await;
            let apply = |mut connection: sqlx::PgConnection, plan: Plan| {
                tokio::spawn(async move { plan.apply_async(&mut PostgresStore::sqlx(&mut connection)).await.is_ok() })
            };
            let [first, second] =
                [database.sqlx().await, database.sqlx().await].map(|connection| apply(connection, plan.clone()));
            assert_ne!(first.await.unwrap(), second.await.unwrap());
        }
    }
    assert_eq!(database.rows("(SELECT count(*) FROM log)").await, "(10)");
}

const SLOW: &str =
    "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(1); RETURN NEW; END $$;
    CREATE TRIGGER slow BEFORE INSERT ON counter FOR EACH ROW EXECUTE FUNCTION slow()";

#[tokio::test]
async fn dropped_future_writes_nothing_and_the_connection_lives_on() {
    let database = Database::new("dropped", &format!("{TABLES}; {SLOW}")).await;
    let (plan, wait) =
        (database.plan(database.import(), "counter.code,counter.n\nc,1\nd,2\n").await, Duration::from_millis(400));
    assert!(tokio::time::timeout(wait, database.apply(&plan)).await.is_err());
    assert_eq!(database.rows("counter").await, "(c,0)");
    let mut connection = database.sqlx().await;
    assert!(tokio::time::timeout(wait, plan.apply_async(&mut PostgresStore::sqlx(&mut connection))).await.is_err());
    assert_eq!(sqlx::query_scalar::<_, i64>("SELECT sum(n) FROM counter").fetch_one(&mut connection).await.unwrap(), 0);
}

#[tokio::test]
async fn lost_connection_is_an_error_and_writes_nothing() {
    let database = Database::new("lost", &format!("{TABLES}; {SLOW}")).await;
    let (plan, other) =
        (database.plan(database.import(), "counter.code,counter.n\nc,1\nd,2\n").await, connect(&database.url).await);
    let cut = "SELECT pg_sleep(0.4); SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    let mut store = PostgresStore::tokio_postgres(&other);
    let (outcome, _) = tokio::join!(plan.apply_async(&mut store), database.client.batch_execute(cut));
    assert_eq!(
        (outcome.unwrap_err().code(), database.rows("counter").await.as_str()),
        (Some(Code::StoreFailed), "(c,0)")
    );
}
