//! A desired object with its names worked out, and what is sent for it.

use super::trigger::recreation_hash;
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::ir::Rule;
use crate::object::{Object, Path, Value, marks};
use crate::plan::model::{Context, Deployer, Phase};
use crate::plan::rotation::Choice;
use crate::plan::rotation::upgrade::FACTS_EDITION;
use crate::plan::server::body_of;

#[derive(Clone)]
pub struct Target<'r> {
    /// Under the name that people wrote, with its references resolved.
    pub written: Object,
    /// Under the name that is stored.
    pub manifest: Object,
    /// The revision that this one takes over from.
    pub previous: Option<Object>,
    pub chosen_at: Option<String>,
    /// It is a revision that this plan creates, or goes back to.
    pub is_newly_chosen: bool,
    pub rotation: Option<&'r Rule>,
    pub repointed_by: Option<&'r Rule>,
    /// The rule that has put a new checksum on its pod template.
    pub restarted_by: Option<&'r Rule>,
    /// Where references were resolved.
    pub resolved: Vec<Path>,
    pub phase: Phase,
    /// Otherwise another deployer may apply it, with hooks and a client-side merge.
    pub is_applied_by_kmolt: bool,
    /// Whose way of applying it is planned. Only kmolt recreates an object because a rule says so.
    pub deployer: Deployer,
}

impl<'r> Target<'r> {
    /// An object that keeps its name, and names no revision.
    pub fn new(context: Context<'_>, written: Object, phase: Phase) -> Target<'r> {
        Target {
            deployer: context.options.delivery.unit_of(written.key()).deployer,
            manifest: written.clone(),
            written,
            previous: None,
            chosen_at: None,
            is_newly_chosen: false,
            rotation: None,
            repointed_by: None,
            restarted_by: None,
            resolved: Vec::new(),
            phase,
            is_applied_by_kmolt: context.options.mode.applies(),
        }
    }

    /// The same object as the revision that was chosen. `depth` counts the revisions that have to exist before it.
    pub fn rotated(self, rule: &'r Rule, choice: &Choice, depth: usize) -> Target<'r> {
        Target {
            manifest: choice.manifest.clone(),
            previous: choice.previous.clone(),
            chosen_at: choice.chosen_at.clone(),
            is_newly_chosen: choice.unchanged.is_none() && choice.manifest.is_named_by_kmolt(),
            rotation: Some(rule),
            phase: Phase::Revisions(depth),
            ..self
        }
    }

    /// The manifest as it is sent, with kmolt's marks.
    pub fn body(&self, context: Context<'_>) -> Object {
        let mut wanted = Vec::new();
        wanted.extend(context.options.owner.as_deref().map(|owner| (marks::OWNER, owner)));
        wanted.extend(self.chosen_at.as_deref().map(|time| (marks::CHOSEN_AT, time)));
        let is_marked = context.options.owner.is_some() || self.manifest.revision_of().is_some();
        let identity = (is_marked && context.options.mode.reads_server()).then(|| self.manifest.key().identity());
        wanted.extend(identity.as_deref().map(|identity| (marks::IDENTITY, identity)));
        if self.is_newly_chosen && context.options.mode.reads_server() {
            wanted.push((marks::FACTS_EDITION, FACTS_EDITION));
        }
        let body = body_of(&self.manifest);
        if wanted.is_empty() {
            return body;
        }
        body.edited(|value| {
            for (mark, text) in wanted {
                value.set_at(&marks::place(mark), text);
            }
        })
    }

    /// The same for `live`, whose marks an apply must repeat or it would remove them.
    pub fn body_for(&self, context: Context<'_>, live: &Object) -> Object {
        let body = self.body(context).renamed(live.name());
        body.edited(|value| {
            repeat_checksums(context, live, value);
            for mark in [
                marks::REVISION,
                marks::REVISION_OF,
                marks::OWNER,
                marks::RECREATED_FOR,
                marks::IDENTITY,
                marks::CHOSEN_AT,
                marks::FACTS_EDITION,
            ] {
                let Some(kept) = live.mark(mark) else { continue };
                let is_outdated = mark == marks::RECREATED_FOR && kept != recreation_hash(context, &self.written);
                if body.mark(mark).is_none() && !is_outdated {
                    value.set_at(&marks::place(mark), kept);
                }
            }
        })
    }

    /// A finding that points at the manifest.
    pub fn finding(&self, origin: impl Into<FindingOrigin>, severity: Severity, message: impl Into<String>) -> Finding {
        Finding::new(origin, severity, &self.written, message)
    }
}

/// Dropping a checksum from a pod template would roll the workload, so it stays even when its rule has gone.
fn repeat_checksums(context: Context<'_>, live: &Object, body: &mut Value) {
    let Some(template) = context.rules.pod_template(live) else { return };
    let annotations = template.child("metadata").child("annotations");
    let Some(stored) = annotations.get(live.value()) else { return };
    for (key, checksum) in stored.entries_at(&[]).iter().filter(|(key, _)| key.starts_with(marks::CHECKSUM_PREFIX)) {
        if template.get(body).is_some() && annotations.child(key).get(body).is_none() {
            annotations.child(key).set(body, checksum.clone());
        }
    }
}
