//! What a revision is called, and which objects are revisions of what.

use super::{Context, World};
use crate::diagnostic::Severity;
use crate::eval::{Finding, selects, with_defaults};
use crate::ir::{Rule, RuleSet};
use crate::object::{Key, Object, Path, Text, Value, canonical, secret};

const NAME_PREFIX_LENGTH: usize = 52;
/// kustomize swaps five hex digits for letters, so that no hash spells a word.
const KUSTOMIZE_DIGITS: &str = "2456789bcdfghkmt";

/// FROZEN: any change to this or to [`revision_name`] would roll every user's machines.
pub fn revision_hash(name: &str, object: &Value, paths: &[Path]) -> String {
    let mut object = object.without_nulls();
    secret::fold_string_data(&mut object);
    canonical::short_hash(&format!(
        "{name}\n{}",
        canonical::to_json(&Path::cut(&effective_paths(&object, paths), &object))
    ))
}

pub fn revision_name(name: &str, hash: &str) -> Text {
    let prefix: String = name.chars().take(NAME_PREFIX_LENGTH).collect();
    format!("{}-{hash}", prefix.trim_end_matches(['.', '-'])).into()
}

/// A Secret's `stringData` is stored in `data`, so a path into the one means the other.
pub fn effective_paths(object: &Value, paths: &[Path]) -> Vec<Path> {
    if secret::is_secret(object) { paths.iter().map(secret::stored_path).collect() } else { paths.to_vec() }
}

fn kustomize_base(name: &str) -> Option<&str> {
    name.rsplit_once('-')
        .filter(|(_, hash)| hash.len() == 10 && hash.chars().all(|c| KUSTOMIZE_DIGITS.contains(c)))
        .map(|(base, _)| base)
}

/// The rules that could count `object` as a revision, each with the name that it would be a revision of.
fn claims<'a>(rules: &'a RuleSet, object: &'a Object) -> impl Iterator<Item = (&'a Rule, &'a str)> {
    let collecting = rules.rules.iter().filter(|rule| rule.grace.is_some() && !object.is_source());
    collecting.filter(|rule| rule.selection.kinds.iter().any(|kind| kind.matches_kind(object.kind()))).filter_map(
        |rule| match (&rule.rotate, object.revision_of()) {
            (Some(_), Some(name)) => Some((rule, name)),
            (None, None) => Some((rule, kustomize_base(object.name())?)),
            (Some(_), None) | (None, Some(_)) => None,
        },
    )
}

/// The key that `object` would be a revision of, if a rule turns out to select it.
pub fn family_key(rules: &RuleSet, object: &Object) -> Option<Key> {
    claims(rules, object).next().map(|(_, name)| object.key().named(name))
}

/// The rule under which `object` is a revision. Of several, the most patient.
pub fn collecting_rule<'c>(context: Context<'c>, object: &Object) -> Option<&'c Rule> {
    let claimed = |rule: &&Rule| claims(context.rules, object).any(|(claimant, _)| claimant.name == rule.name);
    context
        .rules
        .rules
        .iter()
        .filter(claimed)
        .filter(|rule| selects_live(context, rule, object))
        .max_by_key(|rule| rule.grace)
}

/// A `where` that reads the name means the one that people wrote, so a revision is tried under both.
pub fn selects_live(context: Context<'_>, rule: &Rule, object: &Object) -> bool {
    if rule.selection.filter.is_none() {
        return rule.selection.admits(object);
    }
    let seen = context.seen(object);
    [Some(seen.name()), seen.revision_of()]
        .into_iter()
        .flatten()
        .any(|name| selects(&rule.selection, &seen.renamed(name)).unwrap_or(false))
}

/// The live revisions of `family`.
pub fn members<'w>(context: Context<'_>, world: &'w World, family: &'w Key) -> Vec<&'w Object> {
    world.candidates_of(family).filter(|object| collecting_rule(context, object).is_some()).collect()
}

/// The rule that rotates `object`, if one does.
pub fn rotating_rule<'c>(context: Context<'c>, object: &Object) -> Result<Option<&'c Rule>, Box<Finding>> {
    let mut found: Option<&Rule> = None;
    for rule in context.rules.rules.iter().filter(|rule| rule.rotate.is_some() && rule.selection.admits(object)) {
        // The checks report a `where` that fails.
        let is_selected = rule.selection.filter.is_none()
            || selects(&rule.selection, &with_defaults(context.rules, context.catalog, object, None)).unwrap_or(false);
        let paths = |rule: &'c Rule| rule.rotate.as_ref().map(|rotate| &rotate.paths);
        let problem = match found {
            _ if !is_selected => continue,
            Some(first) if paths(first) != paths(rule) => {
                format!("rules `{}` and `{}` rotate this object on different paths", first.name, rule.name)
            }
            _ if !context.rules.facts_of_kind(object.kind()).any(|facts| facts.users_known) => {
                format!("no `used by` fact says what uses `{}`", object.kind())
            }
            _ => {
                found = found.or(Some(rule));
                continue;
            }
        };
        return Err(Finding::new(rule, Severity::Error, object, problem).into());
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::value;

    // Each hash is `printf 'NAME\nJSON' | sha256sum`, worked out apart from this code. These may never change.
    #[test]
    fn revision_names_are_frozen() {
        let template =
            value!({"metadata": {"labels": {"a": "b"}}, "spec": {"template": {"spec": {"cpus": 4, "gone": null}}}});
        assert_eq!(revision_hash("workers", &template, &[Path::of(&["spec"])]), "4a8fe4ba00");
        let secret = value!({"apiVersion": "v1", "kind": "Secret", "data": {"a": "eA=="}, "stringData": {"b": "y"}});
        assert_eq!(revision_hash("keys", &secret, &[Path::of(&["data"]), Path::of(&["type"])]), "e76838df65");
        assert_eq!(revision_hash("empty", &value!({}), &[Path::of(&["data"])]), "4c78da58f8");
    }

    #[test]
    fn long_names_are_cut_and_stripped() {
        let name = format!("{}.-tail", "a".repeat(50));
        assert_eq!(revision_name(&name, "0123456789"), format!("{}-0123456789", "a".repeat(50)));
    }
}
