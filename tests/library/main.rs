//! The library's tests that need no server.

mod applying;
mod comparing;
mod database;
mod deriving;
mod exporting;
mod files;
mod formats;
mod guarding;
mod limits;
mod loaded;
mod manual;
#[path = "../support/model.rs"]
mod model;
mod planning;
#[cfg(feature = "query")]
mod queries;
mod references;
#[path = "../support/round_trip.rs"]
mod round_trip;
mod schemas;
mod soft_deletion;
mod stores;
mod typed_headers;
mod values;
mod workbooks;
