//! `delete`.

use super::writer::Writer;
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::plan::deletion::gate::{self, Deletion};
use crate::plan::deletion::{HeldBy, Obstacle};
use crate::plan::model::{Action, Grounds, Step};

pub fn delete(writer: &mut Writer<'_>) {
    let object = writer.object.clone();
    let Err(Obstacle { held_by, reason, help }) =
        gate::judge(writer.context, writer.world, Deletion { object: &object, grounds: Grounds::Rule })
    else {
        writer.plan.considered.push((object.clone(), Grounds::Rule));
        writer.push(Step::deleting(Action::Delete, &object, Grounds::Rule, writer.next_phase().into()));
        return;
    };
    if held_by == HeldBy::Data {
        writer.report(Severity::Deny, format!("the rule would delete it, but {reason}"), help);
    } else if held_by == HeldBy::User && object.revision_of().is_some() {
        writer.report(
            Severity::Warn,
            format!("the rule would delete this revision, but {reason}"),
            "leave revisions to `collect`",
        );
    } else {
        let message = format!("rule `{}` would delete it, but {reason}", writer.intent.rule.name);
        writer.plan.findings.push(Finding::new(FindingOrigin::Kmolt, Severity::Warn, &object, message).help(help));
    }
    writer.plan.awaits_release |= matches!(held_by, HeldBy::User | HeldBy::Gap);
}
