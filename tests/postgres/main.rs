//! The PostgreSQL store on both drivers. These tests need a server: `POSTGRES_URL` names one whose user may create
//! databases and roles.

mod catalogue;
#[path = "../support/model.rs"]
mod model;
mod racing;
#[path = "../support/round_trip.rs"]
mod round_trip;

use rowplan::store::conformance;
use rowplan::{Import, Plan, PostgresStore, Receipt, Result, Schema};
use sqlx::Connection;
use tokio_postgres::{Client, NoTls};

/// A database of one test's own.
struct Database {
    url: String,
    client: Client,
    schema: Schema,
}

async fn connect(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

impl Database {
    async fn new(name: &str, sql: &str) -> Self {
        let server = std::env::var("POSTGRES_URL").expect("POSTGRES_URL must name a server");
        for (statement, option) in [("DROP DATABASE IF EXISTS", " WITH (FORCE)"), ("CREATE DATABASE", "")] {
            connect(&server).await.batch_execute(&format!("{statement} rowplan_{name}{option}")).await.unwrap();
        }
        let url = format!("{}/rowplan_{name}", server.rsplit_once('/').unwrap().0);
        let client = connect(&url).await;
        client.batch_execute(sql).await.unwrap();
        let schema = PostgresStore::tokio_postgres(&client).schema().await.unwrap();
        Self { url, client, schema }
    }

    async fn sqlx(&self) -> sqlx::PgConnection {
        sqlx::PgConnection::connect(&self.url).await.unwrap()
    }

    fn import(&self) -> Import {
        Import::new(&self.schema).all_entities()
    }

    async fn plan(&self, import: Import, file: &str) -> Plan {
        import.bytes("", file).unwrap().plan_async(&mut PostgresStore::tokio_postgres(&self.client)).await.unwrap()
    }

    async fn apply(&self, plan: &Plan) -> Result<Receipt> {
        plan.apply_async(&mut PostgresStore::tokio_postgres(&self.client)).await
    }

    async fn run(&self, file: &str) -> Result<Receipt> {
        self.apply(&self.plan(self.import(), file).await).await
    }

    async fn undo(&self, receipt: &Receipt) {
        self.apply(&receipt.undo_async(&mut PostgresStore::tokio_postgres(&self.client)).await.unwrap()).await.unwrap();
    }

    /// A table's records as text, sorted.
    async fn rows(&self, table: &str) -> String {
        self.client
            .query_one(
                &format!("SELECT coalesce(string_agg(q::text, ' ' ORDER BY q::text), '') FROM {table} AS q"),
                &[],
            )
            .await
            .unwrap()
            .get(0)
    }
}

#[tokio::test]
async fn both_drivers_conform_inside_a_transaction_and_outside() {
    for is_inside in [false, true] {
        let mut database = Database::new("conform_tokio", "").await;
        let report = match is_inside {
            true => {
                let mut transaction = database.client.transaction().await.unwrap();
                let report = conformance::check_async(&mut PostgresStore::tokio_postgres(
                    &transaction.savepoint("host").await.unwrap(),
                ))
                .await;
                transaction.commit().await.map(|()| report).unwrap()
            }
            false => conformance::check_async(&mut PostgresStore::tokio_postgres(&database.client)).await,
        };
        assert!(report.passed() && report.omissions.is_empty(), "{report}");
        let mut connection = Database::new("conform_sqlx", "").await.sqlx().await;
        let report = match is_inside {
            true => conformance::check_async(&mut PostgresStore::sqlx(&mut connection.begin().await.unwrap())).await,
            false => conformance::check_async(&mut PostgresStore::sqlx(&mut connection)).await,
        };
        assert!(report.passed() && report.omissions.is_empty(), "{report}");
        connection.close().await.unwrap();
    }
}

#[tokio::test]
async fn both_drivers_agree_with_the_naive_model() {
    model::check(
        &mut PostgresStore::tokio_postgres(&Database::new("model_tokio", "").await.client),
        &model::files(150),
    )
    .await;
    model::check(&mut PostgresStore::sqlx(&mut Database::new("model_sqlx", "").await.sqlx().await), &model::files(60))
        .await;
}

#[tokio::test]
async fn export_then_import_changes_nothing_under_odd_settings() {
    let database = Database::new("round_trip", "SET DateStyle = 'German'; SET TimeZone = 'Asia/Kathmandu'; SET extra_float_digits = -3; SET bytea_output = escape").await;
    round_trip::check(&mut PostgresStore::tokio_postgres(&database.client)).await;
}
