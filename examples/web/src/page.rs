//! What the pages share. `maud` escapes all text that is put into them.

use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use rowplan::{Problems, Severity};

use crate::backend::TENANTS;

pub const PAGE_ROWS: usize = 50;
const STEPS: [&str; 4] = ["Upload", "Review", "Changes", "Result"];

pub type Outcome = Result<Response, Failure>;

/// An error that ends a request.
pub struct Failure(rowplan::Error);

impl<E: Into<rowplan::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (
            StatusCode::UNPROCESSABLE_ENTITY,
            page(
                "",
                None,
                "That did not work",
                html! { (problems(&self.0.problems())) p { a href="/" { "Back to the staff list" } } },
            ),
        )
            .into_response()
    }
}

pub fn page(tenant: &str, step: Option<usize>, title: &str, body: Markup) -> Response {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="stylesheet" href="/style.css";
                script defer src="/script.js" {}
            }
            body {
                header { strong { "Staff" } nav { @for (name, label) in TENANTS { a.current[name == tenant] href={"/" (name)} { (label) } } } }
                main {
                    @if let Some(step) = step { ol.steps { @for (index, name) in STEPS.iter().enumerate() { li.current[index == step].done[index < step] { (name) } } } }
                    h1 { (title) }
                    (body)
                }
            }
        }
    };
    Html(page.into_string()).into_response()
}

pub fn figures(figures: &[(&str, u64)]) -> Markup {
    html! { dl.figures { @for (name, count) in figures { div { dt { (name) } dd id=(name.to_lowercase().replace(' ', "-")) { (count) } } } } }
}

pub fn problems(problems: &Problems) -> Markup {
    let rest = (problems.count(Severity::Error) + problems.count(Severity::Warning)).saturating_sub(10);
    html! {
        ul.problems {
            @for problem in problems.iter().take(10) {
                li.error[problem.severity == Severity::Error] {
                    b { @if let Some(row) = problem.row { "Row " (row) " " } @if let Some(column) = &problem.column { (column) " " } }
                    // The page has its own controls in place of the command line's options.
                    (problem.message.split(" (--").next().unwrap_or_default().trim_end_matches('.')) "."
                }
            }
            @if rest > 0 { li { "and " (rest) " more" } }
        }
    }
}

pub fn select(name: &str, options: &[(&str, &str)], chosen: &str) -> Markup {
    html! { select name=(name) aria-label=(name) { @for (value, label) in options { option value=(value) selected[*value == chosen] { (label) } } } }
}

pub fn download(name: &str, bytes: Vec<u8>) -> Response {
    ([(header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\""))], bytes).into_response()
}
