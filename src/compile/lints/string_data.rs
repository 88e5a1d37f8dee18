//! A use of a Secret's `stringData` that can never see it.

use super::Subject;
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
    // In a rule for Secrets alone the paths have been taken to mean `data`.
    let is_missed = |path: &Path, beside: &[Path]| !beside.iter().any(|other| other.covers(&secret::stored_path(path)));
    let misses = |fields: &Immutable| {
        [&fields.paths, &fields.except].iter().any(|paths| paths.iter().any(|path| is_missed(path, paths)))
    };
    let checks = rule.checks.iter().filter(|check| matches!(&check.test, Test::Immutable(fields) if misses(fields)));
    let recreates = rule.recreates.iter().filter(|recreate| misses(&recreate.fields));
    checks.map(|check| &check.site).chain(recreates.map(|recreate| &recreate.site)).for_each(report);
}
