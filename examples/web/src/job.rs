//! One upload on its way through the wizard.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError};

use axum::extract::{FromRequestParts, Path};
use axum::http::StatusCode;
use axum::http::request::Parts;
use rowplan::{Import, Plan, Problem, Problems, Progress, Receipt, Result, Upload};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::App;
use crate::backend::{self, TENANTS};

/// Uploads are held in memory, so only the latest are kept.
const KEPT: usize = 20;

pub type Shared = (&'static str, Arc<Mutex<Job>>);

#[derive(Default)]
pub enum Stage {
    #[default]
    Reviewing,
    Planned(Plan),
    Applying,
    Applied(Receipt),
    Refused(Problems),
    Undone,
}

#[derive(Default)]
pub struct Job {
    pub name: String,
    pub bytes: Arc<Vec<u8>>,
    /// The fields of the forms so far.
    pub choices: HashMap<String, String>,
    pub progress: Progress,
    pub upload: Option<Upload>,
    pub stage: Stage,
}

impl Job {
    pub fn choice(&self, name: &str) -> &str {
        self.choices.get(name).map_or("", String::as_str)
    }

    /// The import that the operator's choices describe.
    pub fn import(&self, app: &App, tenant: &'static str) -> Result<Import> {
        let mut import = backend::import(&app.schema, tenant).progress(&self.progress);
        for (name, value) in self.choices.iter().filter(|(_, value)| !value.is_empty()) {
            let wrong = |reason| Problem::option("choice", reason);
            import = match name.split_once(':').unwrap_or((name, "")) {
                ("mode", _) => import.mode(value.parse().map_err(wrong)?),
                ("key", _) => import.key(value.split(',').map(str::trim)),
                ("case", _) => import.ignore_case(true),
                ("delimiter", _) => import.delimiter(value.parse().map_err(|_| wrong("a delimiter is one character"))?),
                ("quote", _) => import.quote(value.parse::<char>().ok()),
                ("encoding", _) => import.encoding(value),
                ("map", header) => import.map(header, value.trim_start_matches('-')),
                ("order", header) => import.date_order_of(header, value.parse().map_err(wrong)?),
                ("mark", header) => import.decimal_mark_of(header, value.parse().map_err(wrong)?),
                _ => import,
            };
        }
        Ok(import)
    }
}

impl App {
    /// Keeps a job, and returns its address.
    pub fn add(&self, tenant: &'static str, job: Job) -> String {
        let (mut jobs, id) =
            (self.jobs.lock().unwrap_or_else(PoisonError::into_inner), uuid::Uuid::new_v4().simple().to_string());
        if jobs.len() >= KEPT {
            jobs.shift_remove_index(0);
        }
        jobs.insert(id.clone(), (tenant, Arc::new(Mutex::new(job))));
        format!("/{tenant}/{id}")
    }
}

async fn from_path(parts: &mut Parts, name: &str) -> Option<String> {
    Path::<HashMap<String, String>>::from_request_parts(parts, &()).await.ok()?.0.remove(name)
}

pub struct Tenant(pub &'static str);

impl<S: Sync> FromRequestParts<S> for Tenant {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        let name = from_path(parts, "tenant").await;
        TENANTS
            .iter()
            .find(|(own, _)| Some(*own) == name.as_deref())
            .map(|(own, _)| Self(own))
            .ok_or(StatusCode::NOT_FOUND)
    }
}

/// The tenant's job that a path names. A request holds it alone, so a double click finds the first one's work done.
pub struct Held {
    pub tenant: &'static str,
    pub job: OwnedMutexGuard<Job>,
}

impl FromRequestParts<Arc<App>> for Held {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, StatusCode> {
        let (Tenant(tenant), id) =
            (Tenant::from_request_parts(parts, app).await?, from_path(parts, "job").await.unwrap_or_default());
        let found = app
            .jobs
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&id)
            .filter(|(owner, _)| *owner == tenant)
            .cloned();
        Ok(Self { tenant, job: found.ok_or(StatusCode::NOT_FOUND)?.1.lock_owned().await })
    }
}
