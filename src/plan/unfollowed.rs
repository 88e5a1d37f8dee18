//! Findings about rotations that a user will not follow: no fact describes its reference, or it cannot be moved.

use super::deletion::{Families, owned_keys};
use super::model::evidence::search_for;
use super::model::mention::Search;
use super::model::mentions::mentions;
use super::model::references::{Reference, all_references, references};
use super::model::{Context, Directory, Step, World};
use super::rotation::rotating_rule;
use super::rotation::upgrade::{predates_project_facts, was_left_behind};
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::ir::Rule;
use crate::object::{Key, Object, marks};

const KEEP_ITS_NAME: &str = "narrow the rule so that the object keeps its name";

/// `world` is as `step` leaves it. If the old name is the plain one, collection keeps that object and says so.
pub fn rotation_without_user(context: Context<'_>, world: &World, step: &Step) -> Option<Finding> {
    let replaced = step.replaces.as_ref().filter(|replaced| Some(*replaced) != step.source.as_ref())?;
    let key = step.object.key();
    let has_user = [key, &key.named(replaced)].iter().any(|revision| !world.referrers_of(context, revision).is_empty());
    if has_user || context.rules.referrers_of(&key.kind).next().is_none() {
        return None;
    }
    let message = format!("it replaces `{replaced}`, but no known object uses either");
    let help = "whatever reads it by name will not find the new one; add a `used by` fact, or narrow the rule";
    Some(Finding::new(FindingOrigin::Kmolt, Severity::Warn, &step.object, message).help(help))
}

/// The custom objects that have the plain name of a rotated object, where nothing has that name any more.
pub fn names_of_nothing(
    context: Context<'_>,
    world: &World,
    manifests: &[Object],
    families: &Families,
) -> Vec<Finding> {
    let custom: Vec<&Object> =
        manifests.iter().filter(|manifest| search_for(context, manifest.kind()) == Search::Loose).collect();
    if custom.is_empty() {
        return Vec::new();
    }
    let mut absent = Directory::default();
    for (key, family) in families {
        if family.adopted_by.is_some() && world.get(key).is_none() {
            absent.insert(key.address(), key, ());
        }
    }
    let mut findings = Vec::new();
    for manifest in custom {
        let described = all_references(context.rules, manifest);
        for mention in mentions(manifest, Search::Loose) {
            if described.iter().any(|reference| reference.at == mention.at) {
                continue;
            }
            let mut near = absent.near((&mention.name, &mention.namespace)).map(|(key, ())| key);
            let Some(key) = near.find(|key| mention.may_name(key, Search::Strict)) else { continue };
            let message = format!("`{}` says `{}`, but that {} gets a new name", mention.at, key.name, key.kind.kind);
            let help = match mention.as_fact(manifest.key(), key) {
                Some(fact) if !manifest.namespace().is_empty() => {
                    format!("if that is a reference, add `{fact}` to the rules")
                }
                _ => "if that is a reference, narrow the rule so that the object keeps its name".into(),
            };
            findings.push(
                Finding::new(FindingOrigin::Kmolt, Severity::Warn, manifest, message).at([mention.at]).help(help),
            );
        }
    }
    findings
}

/// The warnings about described references among the manifests that still have the plain name of a revision.
pub fn unmoved_names(context: Context<'_>, desired: &[Object], manifests: &[Object]) -> Vec<Finding> {
    let mut findings = Vec::new();
    if !context.rules.tracked_referrers().any(|(_, referrers)| referrers.is_of_project) {
        return findings;
    }
    let mut renamed = Directory::default();
    for (written, _) in desired.iter().zip(manifests).filter(|(written, manifest)| written.name() != manifest.name()) {
        if let Ok(Some(rule)) = rotating_rule(context, written) {
            renamed.insert(written.key().address(), written.key(), rule);
        }
    }
    for (written, manifest) in desired.iter().zip(manifests) {
        let references = references(context.rules, written);
        let unmoved =
            Unmoved { objects: desired, written, manifest, references: &references, severity: Severity::Warn };
        for reference in &references {
            for (key, rule) in renamed.near(reference.address()).filter(|(key, _)| reference.names(key)) {
                findings.extend(unmoved.judge(reference, key, rule));
            }
            findings.extend(unmoved.judge_derived_name(reference));
        }
    }
    findings
}

/// The warnings about the users that an earlier release left on a plain name. `world` is as the plan leaves it.
pub fn left_behind(context: Context<'_>, world: &World, families: &Families) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (plain, family) in families.iter().filter(|(_, family)| family.adopted_by.is_some()) {
        let Some(revision) = family.current.first().and_then(|name| world.get(&plain.named(name))) else { continue };
        if !predates_project_facts(revision) {
            continue;
        }
        let state = if world.get(plain).is_some() { "is out of date" } else { "does not exist" };
        for (user, references) in world.referrers_of(context, plain) {
            let is_left = |reference: &&Reference<'_>| reference.follows(plain) && was_left_behind(reference, revision);
            let Some(reference) = references.iter().find(is_left) else { continue };
            let message =
                format!("`{}` names `{}`, which {state}; it moves with the next change", reference.at, plain.name);
            let help = format!(
                "an upgrade of kmolt rolls nothing; to move it now, put `{}` in the live object",
                revision.name()
            );
            findings.push(
                Finding::new(FindingOrigin::Kmolt, Severity::Warn, user, message).at([reference.at.clone()]).help(help),
            );
        }
    }
    findings
}

/// The warnings for the users of an object that is named after its owner, where the owner gets a new name.
pub fn names_after_owners(context: Context<'_>, desired: &[Object], manifests: &[Object]) -> Vec<Finding> {
    let mut lost = Directory::default();
    for (written, manifest) in
        desired.iter().zip(manifests).filter(|(written, manifest)| written.name() != manifest.name())
    {
        let kept = owned_keys(context.rules, manifest);
        for key in owned_keys(context.rules, written).into_iter().filter(|key| !kept.contains(key)) {
            lost.insert(key.address(), &key, written.key());
        }
    }
    let mut findings = Vec::new();
    if lost.is_empty() {
        return findings;
    }
    for user in desired {
        for reference in
            all_references(context.rules, user).iter().filter(|reference| !reference.fact.relation.writes())
        {
            for (key, owner) in lost.near(reference.address()).filter(|(key, _)| reference.names(key)) {
                let message =
                    format!("`{}` names {key}, which is called after {owner}, and that gets a new name", reference.at);
                let finding = Finding::new(FindingOrigin::Kmolt, Severity::Warn, user, message);
                findings.push(finding.at([reference.at.clone()]).help(KEEP_ITS_NAME));
            }
        }
    }
    findings
}

/// One desired object, before and after its references were resolved.
pub struct Unmoved<'u> {
    /// All that are desired, as they were written.
    pub objects: &'u [Object],
    pub written: &'u Object,
    pub manifest: &'u Object,
    pub references: &'u [Reference<'u>],
    /// Of a reference that will name nothing.
    pub severity: Severity,
}

impl Unmoved<'_> {
    /// What there is to say about `reference`, which names `key`, now that `rule` renames that.
    pub fn judge(&self, reference: &Reference<'_>, key: &Key, rule: &Rule) -> Option<Finding> {
        let at = &reference.at;
        let kind = &key.kind.kind;
        let finding = |severity, message: String| Finding::new(rule, severity, self.written, message).at([at.clone()]);
        if reference.fact.relation.writes() {
            let message =
                format!("its controller writes to `{}`, but that {kind}'s users move to a revision", key.name);
            let help = format!(
                "to have them see what it writes, label {key} `{}: \"true\"`, or narrow the rule",
                marks::SOURCE
            );
            return Some(finding(Severity::Warn, message).help(help));
        }
        if reference.fact.name.is_some() {
            let message = format!("`{at}` names {key} in a form that kmolt cannot rewrite, and that gets a new name");
            return Some(finding(self.severity, message).help(KEEP_ITS_NAME));
        }
        if !reference.is_ambiguous_for(key) || self.has_likelier_meaning(reference) {
            return None;
        }
        if self.is_rewritten(reference) {
            let message = format!("`{at}` gives no namespace, and is taken to name {key}");
            return Some(finding(Severity::Warn, message).help(format!("if it names another, {KEEP_ITS_NAME}")));
        }
        let message = format!("`{at}` gives no namespace, so it may name {key}, which gets a new name");
        Some(finding(self.severity, message).help(KEEP_ITS_NAME))
    }

    /// A name that is computed from a rewritten one, such as `NAME-cacert`, changes with it.
    pub fn judge_derived_name(&self, reference: &Reference<'_>) -> Option<Finding> {
        if reference.fact.name.is_none() || reference.fact.relation.writes() || !self.is_rewritten(reference) {
            return None;
        }
        let lost = self.objects.iter().map(Object::key).find(|key| reference.names(key))?;
        let message = format!("`{}` gets a revision's name, so {lost} would no longer be found by it", reference.at);
        let finding = Finding::new(FindingOrigin::Kmolt, self.severity, self.written, message);
        Some(finding.at([reference.at.clone()]).help(KEEP_ITS_NAME))
    }

    fn is_rewritten(&self, reference: &Reference<'_>) -> bool {
        reference.at.get(self.written.value()) != reference.at.get(self.manifest.value())
    }

    /// Whether another fact gives the same place a namespace, and an object there is desired.
    fn has_likelier_meaning(&self, reference: &Reference<'_>) -> bool {
        let mut placed = self.references.iter().filter(|other| other.at == reference.at && !other.namespace.is_empty());
        placed.any(|other| self.objects.iter().any(|object| other.names(object.key())))
    }
}
