//! Step 4: the apply with its live counts, the failed rows, and undo.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect};
use maud::html;
use rowplan::{Plan, Problem};
use tokio::sync::OwnedMutexGuard;

use crate::App;
use crate::backend::with_store;
use crate::job::{Held, Stage};
use crate::page::{self, Outcome, figures, page, problems};

pub fn start(app: Arc<App>, mut held: Held, plan: Plan) {
    held.job.stage = Stage::Applying;
    let job = OwnedMutexGuard::mutex(&held.job).clone();
    tokio::spawn(async move {
        let outcome = with_store!(app.backend, store => plan.apply_async(store).await);
        job.lock().await.stage = outcome.map_or_else(|error| Stage::Refused(error.problems()), Stage::Applied);
    });
}

pub async fn progress(held: Held) -> Json<serde_json::Value> {
    Json(
        serde_json::json!({"counters": held.job.progress.counters(), "done": !matches!(held.job.stage, Stage::Applying)}),
    )
}

pub async fn show(held: Held) -> Outcome {
    let counters = held.job.progress.counters();
    let counts =
        figures(&[("Processed", counters.processed), ("Imported", counters.imported), ("Errors", counters.errors)]);
    let list = html! { a.button.primary href={"/" (held.tenant)} { "To the staff list" } };
    let (title, body) = match &held.job.stage {
        Stage::Reviewing => return Ok(Redirect::to("review").into_response()),
        Stage::Planned(_) => return Ok(Redirect::to("changes").into_response()),
        Stage::Applying => ("Importing…", html! { (counts) progress {} }),
        Stage::Refused(reasons) => {
            ("Nothing was imported", html! { (problems(reasons)) p.actions { a.button href="review" { "Back" } } })
        }
        Stage::Undone => ("The import was undone", html! { p.actions { (list) } }),
        Stage::Applied(receipt) => (
            "Import finished",
            html! {
                (counts)
                form.actions method="post" action="undo" {
                    @if receipt.problems().has_errors() { a.button href="failed" { "Download the failed rows" } }
                    button { "Undo this import" }
                    (list)
                }
            },
        ),
    };
    Ok(page(held.tenant, Some(3), title, body))
}

pub async fn failed_rows(held: Held) -> Outcome {
    let none = || Problem::option("download", "no row has failed");
    let (Stage::Applied(receipt), Some(upload)) = (&held.job.stage, &held.job.upload) else {
        return Err(none().into());
    };
    let file = upload.failed_rows(receipt.problems())?.pop().ok_or_else(none)?;
    Ok(page::download(&format!("failed.{}", file.format.name()), file.bytes))
}

pub async fn undo(State(app): State<Arc<App>>, mut held: Held) -> Outcome {
    if let Stage::Applied(receipt) = &held.job.stage {
        let receipt = receipt.clone();
        // A task of its own goes on if the browser drops the request, as it does on a second click.
        let work = tokio::spawn(async move {
            with_store!(app.backend, store => receipt.undo_async(store).await?.apply_async(store).await)
                .map(|_| held.job.stage = Stage::Undone)
        });
        work.await.map_err(std::io::Error::other)??;
    }
    Ok(Redirect::to("result").into_response())
}
