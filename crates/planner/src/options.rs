use std::str::FromStr;

use rowplan_model::{EntityId, Limits, Progress};

/// What a file does to the records that it names, and to those that it does not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Updates the file's columns, and creates what is new.
    #[default]
    Merge,
    /// Updates the file's columns. A row that matches nothing is an error.
    Update,
    /// As `Merge`, and also resets the writable fields that the file lacks.
    Overwrite,
    /// Creates. A row that matches a record is an error.
    Insert,
    /// As `Overwrite`, and prunes the records that no row names.
    Replace,
}

impl FromStr for Mode {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "merge" => Ok(Self::Merge),
            "update" => Ok(Self::Update),
            "overwrite" => Ok(Self::Overwrite),
            "insert" => Ok(Self::Insert),
            "replace" => Ok(Self::Replace),
            _ => Err("expected merge, update, overwrite, insert or replace"),
        }
    }
}

/// How records are found. Every way gives the same plan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Matching {
    /// By lookup where the keys are few beside the records, else by a scan.
    #[default]
    BySize,
    /// By lookup, unless a prune needs a scan.
    Lookup,
    /// By a scan.
    Scan,
}

/// How rows become changes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlanOptions {
    /// What the file does.
    pub mode: Mode,
    /// The fields or references that rows are matched by; none means the entity's keys.
    pub key: Vec<String>,
    /// Whether keys match in any letter case.
    pub ignore_case: bool,
    /// The only fields, references and links that an update may change; none means all.
    pub only: Vec<String>,
    /// Whether records in scope that no row names are deleted.
    pub prune: bool,
    /// The most records that a prune may delete; `None` means half of the scope, or 10 if that is more.
    pub max_delete: Option<u64>,
    /// Whether a row that matches by a generated id may change all the record's other keys.
    pub allow_rekey: bool,
    /// How records are found.
    pub matching: Matching,
    /// Whether a second thread may read the file while the store is scanned.
    pub threads: bool,
    /// The entities that the store does not have yet, and that the plan creates.
    pub new_entities: Vec<EntityId>,
    /// Watches and cancels the work.
    pub progress: Progress,
    /// How many problems are kept.
    pub limits: Limits,
}

impl Default for PlanOptions {
    fn default() -> Self {
        Self {
            mode: Mode::Merge,
            key: Vec::new(),
            ignore_case: false,
            only: Vec::new(),
            prune: false,
            max_delete: None,
            allow_rekey: false,
            matching: Matching::BySize,
            threads: true,
            new_entities: Vec::new(),
            progress: Progress::new(),
            limits: Limits::default(),
        }
    }
}

impl PlanOptions {
    pub(crate) fn prunes(&self) -> bool {
        self.prune || self.mode == Mode::Replace
    }

    pub(crate) fn resets(&self) -> bool {
        matches!(self.mode, Mode::Overwrite | Mode::Replace)
    }
}
