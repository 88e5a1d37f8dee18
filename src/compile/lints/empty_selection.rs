//! A selection that no object can meet.

use super::subject::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::{Binding, KindPattern, Rule, Selection};
use crate::object::Glob;

pub fn check(subject: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    let of_lets = rule.lets.iter().filter_map(|binding| match &binding.value {
        Binding::All(others) => Some((&others.selection, &binding.site)),
        Binding::Value(_) => None,
    });
    for (selection, site) in of_lets.chain([(&rule.selection, &rule.site)]) {
        if let Some(Obstacle { reason, help }) = obstacle(subject, selection) {
            diagnostics
                .add(Code::EmptySelection, site.clone(), format!("nothing can be selected: {reason}"))
                .help(help);
        }
        if !selection.excluded_namespaces.is_empty()
            && selection.kinds.iter().all(|kind| is_cluster_scoped(subject, kind))
        {
            diagnostics
                .add(Code::EmptySelection, site.clone(), "`not in` leaves nothing out: these kinds are in no namespace")
                .help("remove it, or test `self.metadata.name` in a `where`");
        }
    }
}

struct Obstacle {
    reason: String,
    help: &'static str,
}

fn obstacle(subject: &Subject<'_>, selection: &Selection) -> Option<Obstacle> {
    if !selection.labels.is_satisfiable() {
        return Some(Obstacle {
            reason: format!("`{}` contradicts itself", selection.labels),
            help: "commas mean \"and\"; for \"or\" write `key in (a,b)`",
        });
    }
    let impossible_namespace = selection.namespaces.iter().find(|glob| !can_match_namespace(glob));
    let impossible_name = selection.names.iter().find(|glob| !can_match_name(glob));
    if let Some(glob) = impossible_namespace.or(impossible_name) {
        return Some(Obstacle {
            reason: format!("nothing can be called `{}`", glob.as_str()),
            help: "the only wildcard is `*`, and several namespaces are `in \"a\", \"b\"`",
        });
    }
    if selection.excludes_all(&selection.namespaces) {
        return Some(Obstacle {
            reason: "`not in` leaves out every namespace of `in`".into(),
            help: "remove one of the two",
        });
    }
    let is_namespaced =
        |kind: &KindPattern| kind.literal().is_some_and(|kind| subject.catalog.is_namespaced(&kind) == Some(true));
    if selection.excludes_all(&[Glob::new("*")]) && selection.kinds.iter().all(is_namespaced) {
        return Some(Obstacle {
            reason: "`not in` leaves out every namespace".into(),
            help: "name the namespaces to leave out",
        });
    }
    let needs_namespace = !selection.namespaces.is_empty() && !selection.namespaces.iter().any(|glob| glob.matches(""));
    if needs_namespace && let Some(kind) = selection.kinds.iter().find(|kind| is_cluster_scoped(subject, kind)) {
        return Some(Obstacle { reason: format!("`{kind}` is in no namespace"), help: "remove the `in`" });
    }
    None
}

fn can_match_namespace(glob: &Glob) -> bool {
    let text = glob.as_str();
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b"-*".contains(&b))
}

fn can_match_name(glob: &Glob) -> bool {
    let text = glob.as_str();
    !text.is_empty() && !text.contains(['/', '^', '$', '|', '?', ','])
}

fn is_cluster_scoped(subject: &Subject<'_>, kind: &KindPattern) -> bool {
    kind.literal().is_some_and(|kind| subject.catalog.is_namespaced(&kind) == Some(false))
}
