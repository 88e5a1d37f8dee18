//! Which rule rotates an object, and under which rule a live one is a revision.

use crate::diagnostic::Severity;
use crate::eval::{Finding, selects};
use crate::ir::Rule;
use crate::object::{Key, Object};
use crate::plan::model::{Context, World, family_claims};

/// The rule under which `object` is a revision. Of several, the one with the longest grace period.
pub fn collecting_rule<'c>(context: Context<'c>, object: &Object) -> Option<&'c Rule> {
    family_claims(context.rules, object)
        .map(|(rule, _)| rule)
        .filter(|rule| selects_live(context, rule, object))
        .max_by_key(|rule| rule.grace)
}

/// A `where` that reads the name means the one that people wrote, so a revision is tried under both.
pub fn selects_live(context: Context<'_>, rule: &Rule, object: &Object) -> bool {
    if rule.selection.filter.is_none() {
        return rule.selection.admits(object);
    }
    let seen = context.seen(object);
    let selects_as = |name: &str| selects(&rule.selection, &seen.renamed(name)).unwrap_or(false);
    selects_as(seen.name()) || seen.revision_of().is_some_and(selects_as)
}

/// The live revisions of `family`.
pub fn members<'w>(context: Context<'_>, world: &'w World, family: &'w Key) -> Vec<&'w Object> {
    world.candidates_of(family).filter(|object| collecting_rule(context, object).is_some()).collect()
}

/// The rule that rotates `object`, if one does.
pub fn rotating_rule<'c>(context: Context<'c>, object: &Object) -> Result<Option<&'c Rule>, Box<Finding>> {
    let mut first = None;
    for rule in &context.rules.rules {
        let Some(rotate) = &rule.rotate else { continue };
        if !selects_manifest(context, rule, object) {
            continue;
        }
        let error = |message: String| Box::new(Finding::new(rule, Severity::Error, object, message));
        let (first_rule, first_paths) = *first.get_or_insert((rule, &rotate.paths));
        if *first_paths != rotate.paths {
            let names = format!("`{}` and `{}`", first_rule.name, rule.name);
            return Err(error(format!("rules {names} rotate this object on different paths")));
        }
        if !context.rules.facts_of_kind(object.kind()).any(|facts| facts.users_known) {
            return Err(error(format!("no `used by` fact says what uses `{}`", object.kind())));
        }
    }
    Ok(first.map(|(rule, _)| rule))
}

fn selects_manifest(context: Context<'_>, rule: &Rule, manifest: &Object) -> bool {
    if !rule.selection.admits(manifest) {
        return false;
    }
    // The checks report a `where` that fails.
    rule.selection.filter.is_none() || selects(&rule.selection, &context.with_defaults(manifest)).unwrap_or(false)
}
