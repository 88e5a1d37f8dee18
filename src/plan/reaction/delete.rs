//! `delete`.

use super::writer::Writer;
use crate::diagnostic::Severity;
use crate::plan::deletion::protection::{Obstacle, Propagation, obstacle};
use crate::plan::model::{Action, Step, Write};

pub fn delete(writer: &mut Writer<'_>) {
    let Writer { context, world, .. } = *writer;
    let object = writer.object.clone();
    if let Some(Obstacle { reason, help }) = obstacle(context, world.objects(), &object, Propagation::Cascading) {
        writer.report(Severity::Deny, format!("the rule would delete it, but {reason}"), help);
        return;
    }
    let is_revision = object.revision_of().is_some();
    if is_revision && let Some((holder, _)) = world.referrers_of(context, object.key()).first() {
        let message = format!("the rule would delete this revision, but {} refers to it", holder.key());
        writer.report(Severity::Warn, message, "leave revisions to `collect`");
        return;
    }
    writer.push(Step::on(Action::Delete, &object, None, Write::Delete { is_revision }, writer.next_phase().into()));
}
