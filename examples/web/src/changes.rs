//! Step 3: the plan, a page at a time, with a checkbox for each change.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Form;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Redirect};
use maud::{Markup, html};
use rowplan::{Change, Plan, Status};

use crate::job::{Held, Stage};
use crate::page::{Outcome, PAGE_ROWS, figures, page, problems};
use crate::{App, result};

type Fields = HashMap<String, String>;

fn number(fields: &Fields, name: &str) -> usize {
    fields.get(name).and_then(|text| text.parse().ok()).unwrap_or(0)
}

fn on_page(plan: &Plan, page: usize) -> impl Iterator<Item = (usize, Change<'_>)> {
    (1..).zip(plan.changes()).skip(page.saturating_mul(PAGE_ROWS)).take(PAGE_ROWS)
}

fn row(index: usize, change: &Change<'_>) -> Markup {
    let (action, fields) = (format!("{:?}", change.action()), change.fields());
    html! {
        tr {
            td { input type="checkbox" name=(change.id()) aria-label="Include" checked[change.status() == Status::Planned] disabled[change.status() == Status::Failed]; }
            td.quiet { (index) }
            td { (change.name()) }
            td { span class={"badge " (action.to_lowercase())} { (action) } }
            td.error[change.status() == Status::Failed] { (format!("{:?}", change.status())) }
            td { details {
                summary { (fields.iter().map(|field| field.name).collect::<Vec<_>>().join(", ")) }
                dl.fields { @for field in &fields { dt { (field.name) } dd { @if let Some(old) = &field.before { del { (old) } " " } @if let Some(new) = &field.after { ins { (new) } } } } }
            } }
        }
    }
}

pub async fn show(held: Held, Query(query): Query<Fields>) -> Outcome {
    let Stage::Planned(plan) = &held.job.stage else { return Ok(Redirect::to("result").into_response()) };
    let (counts, current, pages) =
        (plan.counts(), number(&query, "page"), plan.changes().count().div_ceil(PAGE_ROWS).max(1));
    let body = html! {
        (figures(&[("To create", counts.create), ("To update", counts.update), ("To delete", counts.delete), ("Unchanged", counts.unchanged), ("Left out", counts.left_out)]))
        (problems(plan.problems()))
        form method="post" {
            input type="hidden" name="page" value=(current);
            table {
                tr { th {} th { "#" } th { "Name" } th { "Action" } th { "Status" } th { "Fields" } }
                @for (index, change) in on_page(plan, current) { (row(index, &change)) }
            }
            p.actions {
                a.button href="review" { "Back" }
                button name="go" value=(current.saturating_sub(1)) disabled[current == 0] { "Previous" }
                span { "Page " (current.saturating_add(1)) " of " (pages) }
                button name="go" value=(current.saturating_add(1)) disabled[current >= pages - 1] { "Next" }
                button.primary name="start" value="yes" disabled[!plan.problems().can_be_skipped()] {
                    @if plan.problems().has_errors() { "Start, without the failed rows" } @else { "Start the import" }
                }
            }
        }
    };
    Ok(page(held.tenant, Some(2), "Changes", body))
}

pub async fn submit(State(app): State<Arc<App>>, mut held: Held, Form(form): Form<Fields>) -> Outcome {
    let Stage::Planned(plan) = &mut held.job.stage else { return Ok(Redirect::to("result").into_response()) };
    let toggled = on_page(plan, number(&form, "page"))
        .filter(|(_, change)| form.contains_key(&change.id().to_string()) != (change.status() == Status::Planned));
    let (checked, cleared): (Vec<_>, Vec<_>) =
        toggled.map(|(_, change)| change.id()).partition(|id| form.contains_key(&id.to_string()));
    plan.select(checked).deselect(cleared);
    if !form.contains_key("start") {
        return Ok(Redirect::to(&format!("changes?page={}", number(&form, "go"))).into_response());
    }
    let plan = plan.skip_errors().clone();
    result::start(app, held, plan);
    Ok(Redirect::to("result").into_response())
}
