//! Desired objects that cannot be planned, because an API group does not answer.

use super::model::references::references;
use super::model::{Context, World};
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::object::Object;

/// The objects that can be planned, and an error for each of the others.
pub fn set_aside(context: Context<'_>, world: &World, desired: &[Object]) -> (Vec<Object>, Vec<Finding>) {
    let mut rest = desired.to_vec();
    let mut errors: Vec<Finding> = Vec::new();
    // What names a postponed revision has to wait for its name, and may be a revision itself.
    loop {
        let mut ready = Vec::new();
        let errors_before = errors.len();
        for object in rest {
            match reason_to_wait(context, world, &object, &errors) {
                Some(reason) => {
                    let finding = Finding::new(
                        FindingOrigin::Kmolt,
                        Severity::Error,
                        &object,
                        format!("it is left out: {reason}"),
                    );
                    errors.push(finding.help("the other objects are not affected; run the same command again later"));
                }
                None => ready.push(object),
            }
        }
        if errors.len() == errors_before {
            return (ready, errors);
        }
        rest = ready;
    }
}

fn reason_to_wait(context: Context<'_>, world: &World, object: &Object, postponed: &[Finding]) -> Option<String> {
    let references = references(context.rules, object);
    for (group, cause) in &world.unavailable_groups {
        if object.kind().group == *group {
            return Some(format!("its API group, `{group}`, does not answer: {cause}"));
        }
        if let Some(reference) = references.iter().find(|reference| reference.reaches_group(group)) {
            return Some(format!(
                "`{}` may name a revision in the API group `{group}`, which does not answer: {cause}",
                reference.at
            ));
        }
    }
    let mut keys = postponed.iter().map(|finding| finding.object.key());
    let named = keys.find(|key| references.iter().any(|reference| reference.names(key)))?;
    Some(format!("it names {named}, which is left out"))
}
