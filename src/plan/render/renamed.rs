//! What would be left naming nothing when `render` renames an object, and objects that nothing uses.

use std::collections::HashSet;

use super::namespaces::PASS_THE_NAMESPACE;
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::ir::Rule;
use crate::object::placeholder::is_placeholder;
use crate::object::{Key, Object, Value, helm, marks};
use crate::parallel;
use crate::plan::deletion::gate::is_used_by_nothing;
use crate::plan::model::mention::{Mention, Search};
use crate::plan::model::mentions::mentions_of;
use crate::plan::model::references::{Reference, all_references, references};
use crate::plan::model::{Context, Directory};
use crate::plan::unfollowed::Unmoved;

#[derive(Default)]
pub struct Renamed<'r> {
    /// Each under the name that it came with, and with the rule that rotates it.
    objects: Vec<(&'r Object, &'r Rule)>,
    by_name: Directory<(&'r Object, &'r Rule)>,
    /// Every string of every object is looked up, and nearly all are no name.
    names: HashSet<&'r str>,
}

impl<'r> Renamed<'r> {
    pub fn insert(&mut self, written: &'r Object, rule: &'r Rule) {
        self.objects.push((written, rule));
        self.by_name.insert(written.key().address(), written.key(), (written, rule));
        self.names.insert(written.name());
    }

    /// `objects` is the whole input as it was written, and `manifests` is what has become of each.
    pub fn findings(
        &self,
        context: Context<'_>,
        objects: &[Object],
        manifests: &[Object],
        assumed: &HashSet<Key>,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        if self.objects.is_empty() {
            return findings;
        }
        let pairs: Vec<(&Object, &Object)> = objects.iter().zip(manifests).collect();
        let mut used = HashSet::new();
        for (named, found) in
            parallel::map(&pairs, |(written, manifest)| self.follow(context, objects, written, manifest, assumed))
        {
            used.extend(named);
            findings.extend(found);
        }
        let found = parallel::map(&pairs, |(written, manifest)| self.search(context, manifest, written, &used));
        findings.extend(found.into_iter().flatten());
        for (object, rule) in &self.objects {
            if context.rules.referrers_of(object.kind()).next().is_some() && !used.contains(object.key()) {
                let message = "it gets a new name, but nothing among the inputs uses it";
                let help =
                    "whatever names it from elsewhere will not find it; render them together, or narrow the rule";
                findings.push(Finding::new(*rule, Severity::Warn, object, message).help(help));
            }
        }
        findings
    }

    /// The renamed objects that the described references of `written` name, and the findings about those references.
    fn follow(
        &self,
        context: Context<'_>,
        objects: &[Object],
        written: &Object,
        manifest: &Object,
        assumed: &HashSet<Key>,
    ) -> (Vec<&Key>, Vec<Finding>) {
        let mut used = Vec::new();
        let mut findings = Vec::new();
        let described = references(context.rules, written);
        let unmoved = Unmoved { objects, written, manifest, references: &described, severity: Severity::Deny };
        for reference in &described {
            let mut named = self.by_name.near(reference.address()).filter(|(key, _)| reference.names(key)).peekable();
            if named.peek().is_none() {
                findings.extend(self.across_assumed_namespace(objects, written, reference, assumed));
            }
            for (key, (target, rule)) in named {
                used.push(key);
                let finding = unmoved.judge(reference, key, rule).or_else(|| in_hook(written, reference, target, rule));
                findings.extend(finding.filter(|finding| !finding.severity.fails() || !target.is_deletion_allowed()));
            }
            findings.extend(unmoved.judge_derived_name(reference));
        }
        (used, findings)
    }

    /// The error for a reference that may name a renamed object, once the deployer has filled in a namespace.
    fn across_assumed_namespace(
        &self,
        objects: &[Object],
        user: &Object,
        reference: &Reference<'_>,
        assumed: &HashSet<Key>,
    ) -> Option<Finding> {
        if !self.names.contains(reference.name.as_str()) {
            return None;
        }
        let is_own_assumed = reference.namespace == user.namespace() && assumed.contains(user.key());
        let (key, _) = self.by_name.near((&reference.name, "")).find(|(key, _)| {
            reference.reaches(&Key::new(key.kind.clone(), &reference.namespace, &key.name))
                && (is_own_assumed != assumed.contains(*key)
                    || is_placeholder(&reference.namespace)
                    || is_placeholder(&key.namespace))
        })?;
        if objects.iter().any(|object| reference.names(object.key())) {
            return None;
        }
        let message = format!(
            "`{}` may name the {} `{}`, which gets a new name, but the namespace of one of the two is not known",
            reference.at, key.kind.kind, key.name
        );
        let finding = Finding::new(FindingOrigin::Kmolt, Severity::Error, user, message);
        let is_assumed = is_own_assumed || assumed.contains(key);
        Some(finding.at([reference.at.clone()]).help(if is_assumed {
            PASS_THE_NAMESPACE
        } else {
            "substitute it first"
        }))
    }

    /// Looks for an old name where no fact describes a reference.
    fn search(&self, context: Context<'_>, manifest: &Object, written: &Object, used: &HashSet<&Key>) -> Vec<Finding> {
        let mut findings = Vec::new();
        let found = mentions_of(manifest, &self.names);
        if found.is_empty() {
            return findings;
        }
        let described = all_references(context.rules, written);
        // A described place says what it names, unless a template stands there.
        let is_described = |mention: &&Mention| {
            described.iter().any(|reference| reference.at == mention.at && !reference.name.contains('{'))
        };
        for mention in found.iter().filter(|mention| !is_described(mention)) {
            for (key, (target, rule)) in self.by_name.near((&mention.name, &mention.namespace)) {
                // A program that is given the namespace too, or a name that nothing else uses, will read the object.
                let search = if mention.is_setting() && (mention.is_qualified() || !used.contains(key)) {
                    Search::Loose
                } else {
                    search_at(context, written, mention)
                };
                let is_released = target.is_deletion_allowed() || is_used_by_nothing(context.rules, &key.kind);
                if key != written.key() && !is_released && mention.may_name(key, search) {
                    findings.push(deny_mention(rule, written, mention, key));
                }
            }
        }
        findings
    }
}

/// Any field of an unknown kind may be a reference. In a known one, only its free-form content is like that.
fn search_at(context: Context<'_>, object: &Object, mention: &Mention) -> Search {
    let kind = object.kind();
    let is_known = context.catalog.is_built_in_group(&kind.group) || context.rules.is_described(kind);
    let mut opaque = context.rules.facts_of_kind(kind).flat_map(|facts| &facts.opaque);
    if is_known && !opaque.any(|path| path.covers(&mention.at)) { Search::Strict } else { Search::Loose }
}

fn deny_mention(rule: &Rule, object: &Object, mention: &Mention, key: &Key) -> Finding {
    let is_template =
        mention.at.get(object.value()).and_then(Value::as_str).is_some_and(|text| !text.contains(key.name.as_str()));
    let verb = if is_template { "may come to" } else { "still says" };
    let message = format!("`{}` {verb} `{}`, but that {} gets a new name", mention.at, key.name, key.kind.kind);
    let remedy = match mention.as_fact(object.key(), key) {
        Some(fact) => format!("add `{fact}`"),
        None => "narrow the rule so that the object keeps its name".into(),
    };
    let help = format!("if it is a reference, {remedy}; if not, annotate {key} `{}: \"true\"`", marks::ALLOW_DELETE);
    Finding::new(rule, Severity::Deny, object, message).at([mention.at.clone()]).help(help)
}

/// The warning for a Helm hook that will not find the revision of `target`.
fn in_hook(user: &Object, reference: &Reference<'_>, target: &Object, rule: &Rule) -> Option<Finding> {
    let name = &reference.name;
    let mut problems = Vec::new();
    // `helm template` prints hooks, but Helm 3 keeps them from a post-renderer.
    if helm::is_hook(user) && !helm::is_sent_by_helm_4(user) {
        problems.push(format!("Helm 3 does not post-render hooks, so there this one would still name `{name}`"));
    }
    if helm::is_pre_hook(user) && !helm::is_hook(target) {
        problems.push(format!("this hook runs before a new revision of `{name}` exists"));
    }
    if problems.is_empty() {
        return None;
    }
    let help = "have that object keep its name, with `restart users` or as a source; under Helm 4, an early hook can \
also have a copy of it that is a hook too";
    Some(Finding::new(rule, Severity::Warn, user, problems.join("; and ")).at([reference.at.clone()]).help(help))
}
