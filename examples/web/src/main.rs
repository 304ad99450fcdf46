//! An import wizard for two tenants: `cargo run -p rowplan-web [postgres://…]`.
//!
//! It has no log-in, and takes the tenant from the path. A real service takes it from its session.

mod backend;
mod changes;
mod job;
mod page;
mod records;
mod result;
mod review;
mod upload;

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use backend::Backend;

const UPLOAD_BYTES: usize = 128 << 20;

struct App {
    backend: Backend,
    schema: rowplan::Schema,
    jobs: Mutex<indexmap::IndexMap<String, job::Shared>>,
}

/// Refuses posts from other sites, and requests to a name that only pretends to be this machine.
async fn guard(request: Request, next: Next) -> Response {
    let [host, origin] = ["host", "origin"]
        .map(|name| request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default());
    let is_local = matches!(host.split(':').next(), Some("127.0.0.1" | "localhost"));
    if !is_local || (request.method() != Method::GET && origin != format!("http://{host}")) {
        return (StatusCode::FORBIDDEN, "This form must be sent from its own page.").into_response();
    }
    let mut response = next.run(request).await;
    response.headers_mut().insert(
        header::CONTENT_SECURITY_POLICY,
        HeaderValue::from_static("default-src 'self'; frame-ancestors 'none'"),
    );
    response
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (backend, schema) = Backend::start(std::env::args().nth(1)).await?;
    let asset =
        |kind: &'static str, text: &'static str| get(move || async move { ([(header::CONTENT_TYPE, kind)], text) });
    let routes = Router::new()
        .route("/", get(|| async { Redirect::to("/north") }))
        .route("/style.css", asset("text/css", include_str!("style.css")))
        .route("/script.js", asset("text/javascript", include_str!("script.js")))
        .route("/{tenant}", get(records::list))
        .route("/{tenant}/download/{file}", get(records::download))
        .route("/{tenant}/upload", get(upload::form).post(upload::receive))
        .route("/{tenant}/{job}/review", get(review::show).post(review::submit))
        .route("/{tenant}/{job}/changes", get(changes::show).post(changes::submit))
        .route("/{tenant}/{job}/result", get(result::show))
        .route("/{tenant}/{job}/progress", get(result::progress))
        .route("/{tenant}/{job}/failed", get(result::failed_rows))
        .route("/{tenant}/{job}/undo", post(result::undo))
        .layer(DefaultBodyLimit::max(UPLOAD_BYTES))
        .layer(from_fn(guard))
        .with_state(Arc::new(App { backend, schema, jobs: Mutex::default() }));
    let listener =
        tokio::net::TcpListener::bind(("127.0.0.1", std::env::var("PORT").map_or(Ok(3000), |port| port.parse())?))
            .await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, routes).await?)
}
