//! A selection that no object can meet.

use super::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::{Binding, Rule, Selection};
use crate::object::Glob;

pub fn check(subject: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    let of_lets = rule.lets.iter().filter_map(|binding| match &binding.value {
        Binding::All(others) => Some((&others.selection, &binding.site)),
        Binding::Value(_) => None,
    });
    for (selection, site) in of_lets.chain([(&rule.selection, &rule.site)]) {
        if let Some((reason, help)) = obstacle(subject, selection) {
            diagnostics
                .add(Code::EmptySelection, site.clone(), format!("nothing can be selected: {reason}"))
                .help(help);
        }
    }
}

fn obstacle(subject: &Subject<'_>, selection: &Selection) -> Option<(String, &'static str)> {
    let is_namespace = |glob: &&Glob| {
        !glob.as_str().is_empty()
            && glob.as_str().bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b"-*".contains(&b))
    };
    let is_name = |glob: &&Glob| !glob.as_str().is_empty() && !glob.as_str().contains(['/', '^', '$', '|', '?', ',']);
    let cluster_scoped = selection
        .kinds
        .iter()
        .find(|kind| kind.literal().and_then(|kind| subject.catalog.is_namespaced(&kind)) == Some(false));
    if !selection.labels.is_satisfiable() {
        Some((
            format!("`{}` contradicts itself", selection.labels),
            "commas mean \"and\"; for \"or\" write `key in (a,b)`",
        ))
    } else if let Some(glob) = selection
        .namespaces
        .iter()
        .find(|glob| !is_namespace(glob))
        .or(selection.name.iter().find(|glob| !is_name(glob)))
    {
        Some((
            format!("nothing can be called `{}`", glob.as_str()),
            "the only wildcard is `*`, and several namespaces are `in \"a\", \"b\"`",
        ))
    } else {
        let excludes_cluster =
            !selection.namespaces.is_empty() && !selection.namespaces.iter().any(|glob| glob.matches(""));
        cluster_scoped
            .filter(|_| excludes_cluster)
            .map(|kind| (format!("`{kind}` is in no namespace"), "remove the `in`"))
    }
}
