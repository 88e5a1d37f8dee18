//! Warnings about rotations that a user will not follow, because no fact describes its reference.

use super::deletion::Families;
use super::model::evidence::search_for;
use super::model::mentions::{Search, mentions};
use super::model::{Context, Directory, Step, World};
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::object::Object;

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
        for mention in mentions(manifest, Search::Loose) {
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
