use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// A file that appears whole, when it is [kept](Self::keep), or not at all.
#[derive(Debug)]
pub struct AtomicFile {
    file: NamedTempFile,
    path: PathBuf,
}

pub(crate) fn with_path(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| {
        io::Error::new(
            error.kind(),
            format!(
                "{}: {}",
                path.display(),
                error.raw_os_error().map_or(error.kind().to_string(), |_| error.to_string())
            ),
        )
    }
}

impl AtomicFile {
    /// Starts a file beside `path`. It gets the permissions of the file that it will replace, if there is one.
    ///
    /// # Errors
    /// If the folder cannot be written to, or the path is not a plain file's.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref().canonicalize().unwrap_or_else(|_| path.as_ref().to_owned());
        let existing = path.metadata().ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Err(io::Error::other(format!("{} is not a plain file", path.display())));
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let open = |path: &Path| std::fs::OpenOptions::new().write(true).create_new(true).open(path);
        let file = tempfile::Builder::new().prefix(".rowplan").make_in(folder, open).map_err(with_path(&path))?;
        existing.map(|existing| file.as_file().set_permissions(existing.permissions())).transpose()?;
        Ok(Self { file, path })
    }

    /// Waits until what has been written is on the disk.
    ///
    /// # Errors
    /// If the disk fails or is full.
    pub fn sync(&self) -> io::Result<()> {
        self.file.as_file().sync_all().map_err(with_path(&self.path))
    }

    /// Gives the file its name.
    ///
    /// # Errors
    /// If it cannot be renamed.
    pub fn keep(self) -> io::Result<()> {
        self.file.persist(&self.path).map(drop).map_err(|failure| with_path(&self.path)(failure.error))
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.as_file_mut().write(bytes).map_err(with_path(&self.path))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
