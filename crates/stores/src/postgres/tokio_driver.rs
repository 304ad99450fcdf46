//! The executor for `tokio-postgres`.

use std::error::Error;
use std::pin::pin;

use bytes::Bytes;
use futures_util::{FutureExt, SinkExt, TryStreamExt};
use rowplan_model::{StoreError, StoreResult};
use tokio_postgres::types::{FromSql, Type};
use tokio_postgres::{Client, GenericClient, SimpleQueryMessage};

use super::{BytesReceiver, Executor, PostgresStore, RowReceiver, ServerError};

/// Runs a [`PostgresStore`] on `tokio-postgres`.
#[derive(Debug)]
pub struct TokioPostgres<'c> {
    client: &'c Client,
    /// While a write is open, the statements that keep it and undo it.
    ends: Option<[&'static str; 2]>,
}

impl<'c> PostgresStore<TokioPostgres<'c>> {
    /// A store on a `tokio-postgres` client or transaction.
    pub fn tokio_postgres(client: &'c impl GenericClient) -> Self {
        Self::new(TokioPostgres { client: client.client(), ends: None })
    }
}

fn failure(error: tokio_postgres::Error) -> StoreError {
    match (error.as_db_error(), error.source()) {
        (Some(error), _) => ServerError { code: error.code().code().into(), message: error.message().into() }.into(),
        (None, Some(cause)) => StoreError::new(format!("{error}: {cause}")),
        (None, None) => error.into(),
    }
}

struct Raw<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Type, bytes: &'a [u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self(bytes))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

impl Executor for TokioPostgres<'_> {
    async fn query(&mut self, sql: &str, parameters: &[String], receive: &mut RowReceiver<'_>) -> StoreResult {
        let parameters: Vec<_> = parameters.iter().map(|text| (text, Type::TEXT)).collect();
        let mut rows = pin!(self.client.query_typed_raw(sql, parameters).await.map_err(failure)?);
        while let Some(row) = rows.try_next().await.map_err(failure)? {
            let columns = (0..row.len()).map(|index| Ok(row.try_get::<_, Option<Raw<'_>>>(index)?.map(|raw| raw.0)));
            receive(&columns.collect::<StoreResult<Vec<_>>>()?)?;
        }
        Ok(())
    }

    async fn copy_out(&mut self, sql: &str, receive: &mut BytesReceiver<'_>) -> StoreResult {
        let mut pieces = pin!(self.client.copy_out(sql).await.map_err(failure)?);
        while let Some(piece) = pieces.try_next().await.map_err(failure)? {
            receive(&piece)?;
        }
        Ok(())
    }

    async fn copy_in(&mut self, sql: &str, pieces: &mut (dyn Iterator<Item = Vec<u8>> + Send)) -> StoreResult {
        let mut sink = pin!(self.client.copy_in::<_, Bytes>(sql).await.map_err(failure)?);
        for piece in pieces {
            sink.send(piece.into()).await.map_err(failure)?;
        }
        sink.finish().await.map(drop).map_err(failure)
    }

    async fn begin(&mut self) -> StoreResult {
        // The driver cannot say whether a transaction is open, but a local setting outlives its statement only in one.
        self.client.batch_execute("SELECT set_config('rowplan.in_transaction', 'yes', true)").await.map_err(failure)?;
        let answer = self
            .client
            .simple_query("SELECT current_setting('rowplan.in_transaction', true)")
            .await
            .map_err(failure)?;
        let is_inside =
            answer.iter().any(|message| matches!(message, SimpleQueryMessage::Row(row) if row.get(0) == Some("yes")));
        self.ends = Some(if is_inside {
            ["ROLLBACK TO rowplan; RELEASE rowplan", "RELEASE rowplan"]
        } else {
            ["ROLLBACK", "COMMIT"]
        });
        self.client.batch_execute(if is_inside { "SAVEPOINT rowplan" } else { "BEGIN" }).await.map_err(failure)
    }

    async fn end(&mut self, keep: bool) -> StoreResult {
        let Some(ends) = self.ends.take() else { return Ok(()) };
        self.client.batch_execute(ends[usize::from(keep)]).await.map_err(failure)
    }

    fn abandon(&mut self) {
        // The first poll queues the request, which the connection then sends whether or not anyone waits for it.
        self.ends.take().and_then(|ends| self.client.batch_execute(ends[0]).now_or_never());
    }
}
