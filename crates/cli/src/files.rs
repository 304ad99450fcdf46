//! Keeps a command from writing over a file that it needs.

use std::path::{Path, PathBuf};

use rowplan::{Problem, Result};

use crate::args::{Database, Job};

/// One name for a file, whether or not it exists yet.
fn identity(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

pub fn keep_apart(job: &Job, database: &Database) -> Result<()> {
    let (input, saved, written) = match job {
        Job::Preview(input) => (Some(input), None, None),
        Job::Plan { input, out, .. } => (Some(input), None, out.as_ref()),
        Job::Import { input, writing, .. } => (Some(input), None, writing.receipt.as_ref()),
        Job::Apply { plan: saved, writing, .. } | Job::Undo { done: saved, writing, .. } => {
            (None, Some(saved), writing.receipt.as_ref())
        }
        Job::Export(exporting) | Job::Template(exporting) => (None, None, Some(&exporting.out)),
        Job::Schema(_) => (None, None, None),
    };
    let files = input
        .iter()
        .flat_map(|input| input.files.iter().chain(&input.querying.mapping))
        .chain(saved)
        .chain(&database.schema);
    let databases =
        input.and_then(|input| input.querying.from_db.as_ref()).into_iter().chain([&database.db]).map(Path::new);
    let mut needed: Vec<_> = files.map(PathBuf::as_path).chain(databases).map(identity).collect();
    for path in written
        .into_iter()
        .chain(input.and_then(|input| input.planning.failed_rows.as_ref()))
        .filter(|path| path.as_os_str() != "-")
    {
        if needed.contains(&identity(path)) {
            return Err(Problem::option(
                "output",
                format!("it would replace {}, which this command also uses", path.display()),
            )
            .into());
        }
        needed.push(identity(path));
    }
    Ok(())
}
