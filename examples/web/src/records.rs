//! The list of records, and its exports.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Path, Query, State};
use indexmap::IndexMap;
use maud::html;
use rowplan::{Export, Format, Problem, Result};

use crate::App;
use crate::backend::{export, with_store};
use crate::job::Tenant;
use crate::page::{self, Outcome, PAGE_ROWS, page};

async fn write(app: &App, export: Export) -> Result<(Vec<u8>, Option<String>)> {
    with_store!(app.backend, store => {
        let mut bytes = Vec::new();
        let exported = export.write_async(store, &mut bytes).await?;
        Ok((bytes, exported.next))
    })
}

pub async fn list(
    State(app): State<Arc<App>>,
    Tenant(tenant): Tenant,
    Query(query): Query<HashMap<String, String>>,
) -> Outcome {
    let first = export(&app.schema, tenant).format(Format::Json).limit(PAGE_ROWS as u64);
    let (json, next) = write(&app, query.get("after").into_iter().fold(first, Export::after)).await?;
    let records: Vec<IndexMap<String, serde_json::Value>> =
        serde_json::from_slice(&json).map_err(std::io::Error::from)?;
    let body = html! {
        p.actions {
            a.button.primary href={"/" (tenant) "/upload"} { "Import a file" }
            @for (file, label) in [("staff.csv", "Export CSV"), ("staff.json", "JSON"), ("staff.xlsx", "Excel, for editing"), ("template.xlsx", "Empty template")] {
                a.button href={"/" (tenant) "/download/" (file)} { (label) }
            }
        }
        table {
            tr { @for name in records.iter().take(1).flat_map(IndexMap::keys) { th { (name.trim_end_matches(".name")) } } }
            @for record in &records { tr { @for value in record.values() { td { @if let Some(text) = value.as_str() { (text) } @else if !value.is_null() { (value) } } } } }
        }
        @if records.is_empty() { p { "There is no one here yet." } }
        @if let Some(cursor) = next { p.actions { a.button href={"?after=" (cursor)} { "Next page" } } }
    };
    Ok(page(tenant, None, "Staff list", body))
}

pub async fn download(
    State(app): State<Arc<App>>,
    Tenant(tenant): Tenant,
    Path((_, file)): Path<(String, String)>,
) -> Outcome {
    let all = export(&app.schema, tenant);
    let export = match file.as_str() {
        "staff.csv" => all,
        "staff.json" => all.format(Format::Json),
        "staff.xlsx" => all.format(Format::Xlsx).for_editing(true),
        "template.xlsx" => all.format(Format::Xlsx).template(),
        _ => return Err(Problem::option("address", "there is no such export").into()),
    };
    Ok(page::download(&file, write(&app, export).await?.0))
}
