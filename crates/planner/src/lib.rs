//! From typed rows to a plan, and from a plan to a store: matching, diffs, references, checks, apply and undo.
//!
//! The work is written once, as `async fn`s. A blocking store runs them through [`rowplan_model::Blocking`].

mod apply;
mod change;
mod changes;
mod check;
mod draft;
mod fence;
mod options;
mod order;
mod plan;
mod policy;
mod receipt;
mod render;
mod saved;
mod source;
mod stamp;

pub use change::{Change, FieldChange};
pub use changes::{ChangeId, Reason, Status};
pub use draft::plan;
pub use fence::{Fence, Guard};
pub use options::{Matching, Mode, PlanOptions};
pub use plan::{Counts, Plan};
pub use policy::Policy;
pub use receipt::Receipt;
pub use render::{Rendering, render_problems};
pub use stamp::Stamper;
