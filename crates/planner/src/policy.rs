use std::fmt;
use std::sync::Arc;

use rowplan_model::Action;

use crate::Change;

type Veto = dyn Fn(&Change<'_>) -> Result<(), String> + Send + Sync;

/// What a file may do. A new policy allows everything.
///
/// ```
/// use rowplan_model::Action;
/// use rowplan_planner::Policy;
///
/// let policy = Policy::new()
///     .forbid("people", Action::Delete)
///     .close("people", "role")
///     .hide("people", "password_hash")
///     .veto(|change| match change.after().get("salary") {
///         Some(_) => Err("salaries are changed by the payroll office".into()),
///         None => Ok(()),
///     });
/// ```
#[derive(Clone, Default)]
pub struct Policy {
    pub(crate) forbidden: Vec<(String, Action)>,
    pub(crate) closed: Vec<(String, String)>,
    pub(crate) hidden: Vec<(String, String)>,
    pub(crate) open: Vec<(String, Vec<String>)>,
    pub(crate) shared: Vec<String>,
    pub(crate) vetoes: Vec<Arc<Veto>>,
}

impl Policy {
    /// A policy that allows everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Forbids an action on an entity's records.
    pub fn forbid(mut self, entity: impl Into<String>, action: Action) -> Self {
        self.forbidden.push((entity.into(), action));
        self
    }

    /// Forbids setting a field, reference or link. A cell that leaves it as it is does no harm, so exports re-import.
    pub fn close(mut self, entity: impl Into<String>, member: impl Into<String>) -> Self {
        self.closed.push((entity.into(), member.into()));
        self
    }

    /// Closes all but these fields, references and links, including those that the entity gains later.
    pub fn open_only(
        mut self,
        entity: impl Into<String>,
        members: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.open.push((entity.into(), members.into_iter().map(Into::into).collect()));
        self
    }

    /// Closes a field, reference or link, and keeps it out of exports, plans as shown, and files.
    pub fn hide(mut self, entity: impl Into<String>, member: impl Into<String>) -> Self {
        self.hidden.push((entity.into(), member.into()));
        self
    }

    /// Lets every scope point at an entity that lacks the scope's fields, although it refers to one that has them.
    pub fn share(mut self, entity: impl Into<String>) -> Self {
        self.shared.push(entity.into());
        self
    }

    /// Lets the host refuse any change. The error is shown to the operator.
    pub fn veto(mut self, check: impl Fn(&Change<'_>) -> Result<(), String> + Send + Sync + 'static) -> Self {
        self.vetoes.push(Arc::new(check));
        self
    }
}

impl fmt::Debug for Policy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = out.debug_struct("Policy");
        out.field("forbidden", &self.forbidden)
            .field("closed", &self.closed)
            .field("hidden", &self.hidden)
            .finish_non_exhaustive()
    }
}
