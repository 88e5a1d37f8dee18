//! A use of a Secret's `stringData` that can never see it.

use super::subject::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::{Immutable, Node, Root, Rule, Test};
use crate::object::{GroupKind, Path, secret};
use crate::source::Site;

pub fn check(_: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    if !rule.selection.kinds.iter().any(|kind| kind.matches_kind(&GroupKind::new("", "Secret"))) {
        return;
    }
    let mut report = |site: &Site| {
        diagnostics
            .add(Code::StringData, site.clone(), "`stringData` is never there: rules see it folded into `data`")
            .help("name `data`, whose values are base64");
    };
    for expression in rule.expressions_and_lets() {
        expression.walk(&mut |inner| {
            if let Some((operand, "stringData")) = inner.as_field_access()
                && matches!(operand.node, Node::Root(Root::This | Root::Old))
            {
                report(&inner.site);
            }
        });
    }
    for check in &rule.checks {
        if let Test::Immutable(fields) = &check.test
            && names_only_string_data(fields)
        {
            report(&check.site);
        }
    }
    for recreate in &rule.recreates {
        if names_only_string_data(&recreate.fields) {
            report(&recreate.site);
        }
    }
}

/// Whether some path is in `stringData`, and none beside it covers the same place in `data`. In a rule for Secrets
/// alone that cannot be, because its paths have been rewritten to `data`.
fn names_only_string_data(fields: &Immutable) -> bool {
    let is_covered = |path: &Path, beside: &[Path]| beside.iter().any(|other| other.covers(&secret::stored_path(path)));
    [&fields.paths, &fields.except].iter().any(|paths| paths.iter().any(|path| !is_covered(path, paths)))
}
