//! The checksum of an object, and the annotation that holds it. FROZEN: any change to either would restart workloads.

use crate::eval::selects;
use crate::ir::Rule;
use crate::object::{Key, Object, Path, canonical, marks, secret};
use crate::plan::model::Context;

/// With the prefix and the hash, this much of a name fits an annotation's key.
const NAME_IN_KEY: usize = 40;

#[derive(Clone)]
pub struct Checksum<'r> {
    pub rule: &'r Rule,
    pub paths: Vec<Path>,
    pub annotation: String,
    pub value: String,
}

/// `stored` has its defaults, and no `stringData`.
pub fn checksum_of(stored: &Object, paths: &[Path]) -> String {
    let mut content = marks::content(&stored.value().without_nulls());
    if let Some(status) = stored.value().get("status") {
        content.set_at(&["status"], status.clone());
    }
    canonical::hash(&Path::cut(paths, &content))
}

/// The paths are part of the key, so editing them starts a new record and rolls nothing.
fn annotation(key: &Key, paths: &[Path]) -> String {
    let name: String =
        key.name.chars().filter(|c| c.is_ascii_alphanumeric() || "-.".contains(*c)).take(NAME_IN_KEY).collect();
    let paths: Vec<String> = paths.iter().map(Path::to_string).collect();
    let hash =
        canonical::short_hash(&format!("{}\n{}\n{}\n{}", key.kind.group, key.kind.kind, key.name, paths.join("\n")));
    format!("{}{name}.{hash}", marks::CHECKSUM_PREFIX)
}

pub fn restarting_rules<'c>(context: Context<'c>, object: &Object) -> impl Iterator<Item = &'c Rule> {
    context.rules.rules.iter().filter(|rule| rule.restart.is_some() && rule.selection.admits_kind(object))
}

/// One for each rule that restarts the users of `stored`. A `where` that fails is reported with the rule's checks.
pub fn checksums<'c>(context: Context<'c>, stored: &Object) -> Vec<Checksum<'c>> {
    let mut checksums: Vec<Checksum<'c>> = Vec::new();
    for rule in restarting_rules(context, stored).filter(|rule| selects(&rule.selection, stored).unwrap_or(false)) {
        let mut paths: Vec<Path> = rule.restart.iter().flat_map(|restart| restart.paths.clone()).collect();
        if secret::is_secret(stored.value()) {
            paths = paths.iter().map(secret::stored_path).collect();
            paths.sort();
            paths.dedup();
        }
        if checksums.iter().all(|known| known.paths != paths) {
            checksums.push(Checksum {
                rule,
                annotation: annotation(stored.key(), &paths),
                value: checksum_of(stored, &paths),
                paths,
            });
        }
    }
    checksums
}
