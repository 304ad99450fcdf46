//! The executor for `sqlx`.

use futures_util::TryStreamExt;
use rowplan_model::{StoreError, StoreResult};
use sqlx::postgres::PgTransactionManager;
use sqlx::{AssertSqlSafe, PgConnection, Row, ValueRef};
use sqlx_core::transaction::TransactionManager;

use super::{BytesReceiver, Executor, PostgresStore, RowReceiver, ServerError};

/// Runs a [`PostgresStore`] on `sqlx`.
#[derive(Debug)]
pub struct Sqlx<'c> {
    connection: &'c mut PgConnection,
    is_open: bool,
}

impl<'c> PostgresStore<Sqlx<'c>> {
    /// A store on a `sqlx` connection. A `&mut` of a transaction or of a pool's connection will do too.
    pub fn sqlx(connection: &'c mut PgConnection) -> Self {
        Self::new(Sqlx { connection, is_open: false })
    }
}

fn failure(error: sqlx::Error) -> StoreError {
    match error.as_database_error() {
        Some(error) => {
            ServerError { code: error.code().unwrap_or_default().into(), message: error.message().into() }.into()
        }
        None => error.into(),
    }
}

impl Executor for Sqlx<'_> {
    async fn query(&mut self, sql: &str, parameters: &[String], receive: &mut RowReceiver<'_>) -> StoreResult {
        let query = parameters
            .iter()
            .fold(sqlx::query(AssertSqlSafe(sql)).persistent(false), |query, text| query.bind(text.as_str()));
        let mut rows = query.fetch(&mut *self.connection);
        while let Some(row) = rows.try_next().await.map_err(failure)? {
            let column =
                |index| row.try_get_raw(index).map(|value| if value.is_null() { None } else { value.as_bytes().ok() });
            receive(&(0..row.len()).map(column).collect::<Result<Vec<_>, _>>()?)?;
        }
        Ok(())
    }

    async fn copy_out(&mut self, sql: &str, receive: &mut BytesReceiver<'_>) -> StoreResult {
        let mut pieces = self.connection.copy_out_raw(sql).await.map_err(failure)?;
        // A `COPY` that is not read to its end leaves the driver out of step with the server.
        let mut outcome = Ok(());
        while let Some(piece) = pieces.try_next().await.map_err(failure)? {
            outcome = outcome.and_then(|()| receive(&piece));
        }
        outcome
    }

    async fn copy_in(&mut self, sql: &str, pieces: &mut (dyn Iterator<Item = Vec<u8>> + Send)) -> StoreResult {
        let mut copy = self.connection.copy_in_raw(sql).await.map_err(failure)?;
        for piece in pieces {
            copy.send(piece).await.map_err(failure)?;
        }
        copy.finish().await.map(drop).map_err(failure)
    }

    async fn begin(&mut self) -> StoreResult {
        PgTransactionManager::begin(self.connection, None).await.map_err(failure)?;
        self.is_open = true;
        Ok(())
    }

    async fn end(&mut self, keep: bool) -> StoreResult {
        match keep {
            _ if !self.is_open => Ok(()),
            true => PgTransactionManager::commit(self.connection).await,
            false => PgTransactionManager::rollback(self.connection).await,
        }
        .map_err(failure)?;
        self.is_open = false;
        Ok(())
    }

    fn abandon(&mut self) {
        if std::mem::take(&mut self.is_open) {
            PgTransactionManager::start_rollback(self.connection);
        }
    }
}
