//! Step 1: the file, and what to do with it.

use std::sync::Arc;

use axum::extract::{Multipart, State};
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use rowplan::Problem;

use crate::job::{Job, Tenant};
use crate::page::{Outcome, page, select};
use crate::{App, UPLOAD_BYTES};

const MODES: [(&str, &str); 5] = [
    ("merge", "Add new and update existing"),
    ("update", "Only update existing"),
    ("insert", "Only add new"),
    ("overwrite", "Add, and overwrite whole records"),
    ("replace", "Replace the whole list"),
];

pub fn settings(job: &Job) -> Markup {
    let field = |label: &str, name: &str, options: &[(&str, &str)]| html! { label { (label) (select(name, options, job.choice(name))) } };
    html! {
        div.settings {
            (field("Mode", "mode", &MODES))
            (field("Identity columns", "key", &[("", "Code"), ("name", "Name"), ("name,team", "Name and team")]))
            (field("Letter case", "case", &[("", "Tells records apart"), ("ignore", "Is ignored")]))
            (field("Delimiter", "delimiter", &[("", "Automatic"), (",", "Comma"), (";", "Semicolon"), ("\t", "Tab"), ("|", "Bar")]))
            (field("Quote", "quote", &[("", "Automatic"), ("\"", "Double"), ("'", "Single"), ("none", "None")]))
            (field("Encoding", "encoding", &[("", "Automatic"), ("utf-8", "UTF-8"), ("windows-1252", "Western"), ("windows-1250", "Central European"), ("windows-1251", "Cyrillic")]))
        }
    }
}

pub async fn form(Tenant(tenant): Tenant) -> Response {
    let body = html! {
        form method="post" enctype="multipart/form-data" {
            label.drop { span { "Drop a CSV, Excel or JSON file here, or click to choose one" } input type="file" name="file" required; }
            (settings(&Job::default()))
            p.actions { a.button href={"/" (tenant)} { "Back" } button.primary { "Continue" } }
        }
    };
    page(tenant, Some(0), "Upload a file", body)
}

pub async fn receive(State(app): State<Arc<App>>, Tenant(tenant): Tenant, mut form: Multipart) -> Outcome {
    let (mut job, broken) = (Job::default(), |_| {
        Problem::option("upload", format!("it is cut short, or larger than {} MiB", UPLOAD_BYTES >> 20))
    });
    while let Some(field) = form.next_field().await.map_err(broken)? {
        match field.file_name().map(str::to_owned) {
            Some(name) => (job.name, job.bytes) = (name, Arc::new(field.bytes().await.map_err(broken)?.into())),
            None => {
                _ = job.choices.insert(field.name().unwrap_or_default().to_owned(), field.text().await.map_err(broken)?)
            }
        }
    }
    Ok(Redirect::to(&format!("{}/review", app.add(tenant, job))).into_response())
}
