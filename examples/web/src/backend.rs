//! The database, and the tenants that share it.

use std::sync::Arc;

use rowplan::store::StoreResult;
use rowplan::{Entity, Export, Field, Import, Reference, Result, Schema, Type};

pub const TENANTS: [(&str, &str); 2] = [("north", "North Hotel"), ("south", "South Resort")];

const STAFF: &str = "code,name,team,salary,hired
007,Night porter,Front desk,2100,2019-03-01
012,Head chef,Kitchen,3650,2020-11-16
031,Café manager,Front desk,2600,2022-06-20
052,Sommelier,Kitchen,2900,2024-05-02
";

#[derive(Clone)]
pub enum Backend {
    /// A folder that holds the database while the service runs.
    Sqlite(Arc<tempfile::TempDir>),
    Postgres(String),
}

/// Runs some async work on a store of either kind, away from the threads that serve pages.
macro_rules! with_store {
    ($backend:expr, $store:ident => $work:expr) => {{
        let (backend, runtime) = ($backend.clone(), tokio::runtime::Handle::current());
        let work = move || {
            runtime.block_on(async {
                match &backend {
                    $crate::backend::Backend::Sqlite(folder) => {
                        let connection = $crate::backend::open(folder)?;
                        let $store = &mut rowplan::store::Blocking(&mut rowplan::SqliteStore::new(&connection));
                        $work
                    }
                    $crate::backend::Backend::Postgres(url) => {
                        let client = $crate::backend::connect(url).await?;
                        let $store = &mut rowplan::PostgresStore::tokio_postgres(&client);
                        $work
                    }
                }
            })
        };
        $crate::backend::blocking(work).await
    }};
}
pub(crate) use with_store;

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(std::io::Error::other)?
}

pub fn open(folder: &tempfile::TempDir) -> StoreResult<rusqlite::Connection> {
    Ok(rusqlite::Connection::open(folder.path().join("staff.db"))?)
}

pub async fn connect(url: &str) -> StoreResult<tokio_postgres::Client> {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

fn schema() -> Result<Schema> {
    let tenant = || Field::new("tenant", Type::Text).required();
    let team =
        Entity::new("team").table("wizard_team").field(Field::new("id", Type::Integer).generated()).field(tenant());
    let staff = Entity::new("staff")
        .table("wizard_staff")
        .field(tenant())
        .field(Field::new("code", Type::Text).required().label("Code"))
        .field(Field::new("name", Type::Text).required().label("Name"))
        .field(Field::new("contract", Type::choices(["permanent", "seasonal"])).default("permanent").label("Contract"))
        .field(Field::decimal("salary", 9, 2).label("Salary"))
        .field(Field::new("hired", Type::Date).label("Hired").alias("Start date"))
        .reference(Reference::new("team", "team").label("Team"))
        .key(["tenant", "code"]);
    Schema::new([team.field(Field::new("name", Type::Text).required()).key(["id"]).key(["tenant", "name"]), staff])
}

impl Backend {
    /// Opens the database, and on the first start gives each tenant a few records.
    pub async fn start(url: Option<String>) -> Result<(Self, Schema)> {
        use rowplan::store::{AsyncReadStore, AsyncWriteStore};
        let backend = url.map_or_else(
            || tempfile::tempdir().map(|folder| Self::Sqlite(Arc::new(folder))),
            |url| Ok(Self::Postgres(url)),
        )?;
        let schema = with_store!(backend, store => {
            let schema = schema()?;
            if store.estimate(&schema["staff"]).await.is_err() {
                store.begin().await?;
                for entity in schema.entities() {
                    store.create_entity(&schema, entity).await?;
                }
                store.commit().await?;
                for (tenant, _) in TENANTS {
                    let teams = import(&schema, tenant).entity("team").bytes("team.csv", "name\nKitchen\nFront desk\n")?;
                    teams.and_bytes("staff.csv", STAFF)?.plan_async(store).await?.apply_async(store).await?;
                }
            }
            Ok(schema)
        })?;
        Ok((backend, schema))
    }
}

/// All that a tenant's files may do.
pub fn import(schema: &Schema, tenant: &'static str) -> Import {
    Import::new(schema).entity("staff").scope("tenant", tenant)
}

pub fn export(schema: &Schema, tenant: &'static str) -> Export {
    Export::new(schema, "staff")
        .scope("tenant", tenant)
        .columns(["code", "name", "team.name", "contract", "salary", "hired"])
        .headers(rowplan::Headers::Labels)
}
