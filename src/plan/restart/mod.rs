//! `restart users`: rolling the workloads that name an object when its content changes.
//!
//! The state is in annotations that share one key, `kmolt.dev/checksum.NAME.HASH`, for one object and one list of paths.
//!
//! | Where | What it says | Who writes it |
//! | --- | --- | --- |
//! | A user's pod template | The content that its Pods started with. Writing it is the restart. | Whoever restarts or creates the user, and `render` |
//! | A user's own metadata | The same, for a user that has never been restarted. Writing it rolls nothing. | The evaluator |
//! | The object | The content that any user with neither of those started with | The evaluator and `apply`, once those users have been restarted |
//!
//! Guarantees:
//!
//! - A restart is one write that also records itself, so a run can stop at any request and no user rolls twice.
//! - With no annotation anywhere there is no change to see, so adopting the rule rolls nothing. `apply` therefore records the
//!   old content before it changes an object that has none.
//! - The object is read again before a checksum is written to a user, so a stale cache cannot undo a newer restart.
//!
//! Caveats:
//!
//! - A user with no annotation is left alone if it was created after the change. Times have whole seconds, and the
//!   time of a change is that of its writer's last write. In doubt, the user is restarted.
//! - A user that returns to an old pod template has the old checksum, and is restarted once more.

mod checksum;
mod desired;
mod live;
mod users;

pub use checksum::{checksum_of, checksums};
pub use desired::Restarts;
pub use live::{affected_by, is_restartable, plan_restarts};
