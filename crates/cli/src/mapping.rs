//! Uploads that are mapped with SQL.

use rowplan::{Import, Result, Upload};

use crate::args::Querying;

#[cfg(feature = "query")]
pub fn upload(import: &Import, querying: &Querying, files: Vec<(String, Vec<u8>)>) -> Result<Upload> {
    let mapping = match &querying.mapping {
        Some(path) => rowplan::Mapping::parse(&crate::look::text_of(path)?)?,
        None => rowplan::Mapping::of_query(
            querying.sql.clone().unwrap_or_default(),
            files.len(),
            querying.positional.clone(),
        ),
    };
    import.mapped(&mapping, mapping.deal(files)?)
}

#[cfg(not(feature = "query"))]
pub fn upload(_: &Import, _: &Querying, _: Vec<(String, Vec<u8>)>) -> Result<Upload> {
    Err(rowplan::Problem::option("SQL mapping", "this build lacks the feature `query`").into())
}
