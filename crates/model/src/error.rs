use std::fmt;

use crate::{Code, Problem, Problems};

/// The result of anything in rowplan that can be refused.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The result of a call to a store.
pub type StoreResult<T = ()> = std::result::Result<T, StoreError>;

/// What stopped the work.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input, the schema or the plan was refused, for these reasons.
    #[error("{0}")]
    Refused(Box<Problems>),
    /// The store failed.
    #[error("the store failed: {0}")]
    Store(StoreError),
    /// A file could not be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The work was cancelled through its [`Progress`](crate::Progress).
    #[error("the work was cancelled")]
    Cancelled,
}

impl Error {
    /// The error as problems, so that a front end has one thing to show.
    pub fn problems(&self) -> Problems {
        match self {
            Self::Refused(problems) => (**problems).clone(),
            Self::Store(error) => Problem::new(Code::StoreFailed).with("reason", error).into(),
            Self::Io(error) => Problem::new(Code::FileFailed).with("reason", error).into(),
            Self::Cancelled => Problem::new(Code::Cancelled).into(),
        }
    }

    /// Names the file in each problem that names none.
    #[doc(hidden)]
    #[must_use]
    pub fn in_file(self, origin: &crate::Origin) -> Self {
        let Self::Refused(mut problems) = self else { return self };
        problems
            .iter_mut()
            .filter(|problem| problem.origin.file.is_none())
            .for_each(|problem| problem.origin.file = origin.file.clone());
        Self::Refused(problems)
    }

    /// The code of the first error among [`problems`](Self::problems).
    pub fn code(&self) -> Option<Code> {
        self.problems().errors().next().map(|problem| problem.code)
    }
}

/// Each error on a line of its own, since this is what `unwrap` and a failing `main` show.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> =
            self.problems().errors().take(20).map(|problem| format!("{problem} [{}]", problem.code.name())).collect();
        out.write_str(&lines.join("\n"))
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Problems::from(problem).into()
    }
}

impl From<Problems> for Error {
    fn from(problems: Problems) -> Self {
        Self::Refused(Box::new(problems))
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        match error.source.downcast::<Error>() {
            Ok(own) => *own,
            Err(source) => Self::Store(StoreError { source, ..error }),
        }
    }
}

/// A failure in a store. Any error converts to it with `?`.
#[derive(Debug)]
pub struct StoreError {
    source: Box<dyn std::error::Error + Send + Sync>,
    edit: Option<usize>,
}

impl StoreError {
    /// A failure with this message or cause.
    pub fn new(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self { source: cause.into(), edit: None }
    }

    /// Marks the failure as the store's refusal of one edit in a [`Write`](crate::Write), so that its row is named.
    #[must_use]
    pub fn at(self, edit: usize) -> Self {
        Self { edit: Some(edit), ..self }
    }

    /// The position of the edit that the store refused, if it said.
    pub fn edit(&self) -> Option<usize> {
        self.edit
    }

    /// The underlying error, such as the database driver's.
    pub fn cause(&self) -> &(dyn std::error::Error + Send + Sync + 'static) {
        &*self.source
    }
}

impl<E: std::error::Error + Send + Sync + 'static> From<E> for StoreError {
    fn from(cause: E) -> Self {
        Self::new(cause)
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(out)
    }
}
