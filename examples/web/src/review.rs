//! Step 2: how the file was read, with the choices that settle what is unclear.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Form;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect};
use maud::{Markup, html};
use rowplan::{Code, Preview, Result, TablePreview, Upload};

use crate::App;
use crate::backend::{blocking, with_store};
use crate::job::{Held, Job, Stage};
use crate::page::{Outcome, figures, page, problems, select};
use crate::upload::settings;

async fn read(app: &App, held: &mut Held) -> Result<Upload> {
    if let Some(upload) = &held.job.upload {
        return Ok(upload.clone());
    }
    let (import, name, bytes) = (held.job.import(app, held.tenant)?, held.job.name.clone(), held.job.bytes.clone());
    Ok(held.job.upload.insert(blocking(move || import.bytes(&name, bytes.as_slice())?.parsed()).await?).clone())
}

fn mapping(job: &Job, preview: &Preview, table: &TablePreview) -> Markup {
    let paths: Vec<_> =
        [("-", "Ignore")].into_iter().chain(table.paths.iter().map(|path| (path.as_str(), path.as_str()))).collect();
    let columns: Vec<_> = table.columns.iter().enumerate().filter(|(_, column)| !column.header.is_empty()).collect();
    let question = |kind: &str, code: Code, header: &str, options: &[(&str, &str)]| {
        let (name, is_unclear) = (
            format!("{kind}:{header}"),
            preview.problems.iter().any(|problem| problem.code == code && problem.column.as_deref() == Some(header)),
        );
        html! { @if is_unclear || !job.choice(&name).is_empty() { div.question { (select(&name, options, job.choice(&name))) } } }
    };
    html! {
        div.wide { table {
            tr { th { "Row" } @for (_, column) in &columns { th { (column.header) } } }
            tr.mapping { td {} @for (_, column) in &columns { td {
                (select(&format!("map:{}", column.header), &paths, column.path.as_deref().unwrap_or("-")))
                @if let Some(path) = &column.suggestion { small { "Perhaps " (path) "?" } }
                (question("order", Code::AmbiguousDate, &column.header, &[("", "Date order?"), ("dmy", "Day first"), ("mdy", "Month first"), ("ymd", "Year first")]))
                (question("mark", Code::AmbiguousNumber, &column.header, &[("", "Decimal mark?"), (".", "1,234.5"), (",", "1.234,5")]))
            } } }
            @for row in &table.rows { tr { td.quiet { (row.row) } @for (index, column) in &columns { td.error[row.failed.contains(index)].quiet[column.path.is_none()] { (row.values[*index]) } } } }
        } }
    }
}

pub async fn show(State(app): State<Arc<App>>, mut held: Held) -> Outcome {
    let preview = read(&app, &mut held).await.and_then(|upload| upload.preview(10));
    let body = html! {
        form.live method="post" {
            @match &preview {
                Ok(preview) => {
                    (figures(&[("Total rows", preview.total_rows as u64), ("Total errors", preview.total_errors)]))
                    @for table in &preview.tables { (mapping(&held.job, preview, table)) }
                    (problems(&preview.problems))
                }
                Err(error) => (problems(&error.problems())),
            }
            details open[preview.is_err()] { summary { "Settings" } (settings(&held.job)) }
            p.actions {
                a.button href={"/" (held.tenant) "/upload"} { "Back" }
                noscript { button { "Read again" } }
                button.primary name="next" value="plan" disabled[preview.is_err()] { "Analyse" }
            }
        }
    };
    Ok(page(held.tenant, Some(1), &format!("Review {}", held.job.name), body))
}

pub async fn submit(
    State(app): State<Arc<App>>,
    mut held: Held,
    Form(mut choices): Form<HashMap<String, String>>,
) -> Outcome {
    if !matches!(held.job.stage, Stage::Reviewing | Stage::Planned(_) | Stage::Refused(_)) {
        return Ok(Redirect::to("result").into_response());
    }
    let goes_on = choices.remove("next").is_some();
    (held.job.choices, held.job.upload, held.job.stage) = (choices, None, Stage::Reviewing);
    if goes_on {
        let upload = read(&app, &mut held).await?;
        held.job.stage = Stage::Planned(with_store!(app.backend, store => upload.plan_async(store).await)?);
    }
    Ok(Redirect::to(if goes_on { "changes" } else { "review" }).into_response())
}
