//! A `*` in a key that cannot hold one. It is no wildcard there, so the key is never found.

use super::subject::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::{Expr, Function, Node, Rule};
use crate::object::{KeyValue, Segment};
use crate::source::Site;

/// The maps whose keys Kubernetes restricts to letters, digits and a few marks.
const RESTRICTED_MAPS: [&str; 11] = [
    "labels",
    "annotations",
    "matchLabels",
    "selector",
    "nodeSelector",
    "data",
    "binaryData",
    "stringData",
    "requests",
    "limits",
    "hard",
];

pub fn check(_: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    check_item_names(rule, diagnostics);
    let mut check_key = |map: &str, key: &str, site: &Site| {
        if RESTRICTED_MAPS.contains(&map) && key.contains('*') {
            diagnostics
                .add(
                    Code::WildcardKey,
                    site.clone(),
                    format!("no key of `{map}` can be `{key}`: a `*` in a key is no wildcard"),
                )
                .help("name each key, write `[*]` for all of them, or test `key.startsWith(…)` in an `assert`");
        }
    };
    for (paths, site) in rule.path_lists() {
        for pair in paths.iter().flat_map(|path| path.0.windows(2)) {
            if let [Segment::Field(map), Segment::Field(key)] = pair {
                check_key(map, key, site);
            }
        }
    }
    for expression in rule.expressions_and_lets() {
        expression.walk(&mut |inner| {
            if let Some((map, key)) = key_read(inner) {
                check_key(map, key, &inner.site);
            }
        });
    }
}

fn check_item_names(rule: &Rule, diagnostics: &mut Diagnostics) {
    for (paths, site) in rule.path_lists() {
        for segment in paths.iter().flat_map(|path| &path.0) {
            if let Segment::Item(key) = segment
                && key.field == "name"
                && let KeyValue::Text(name) = &key.value
                && name.contains('*')
            {
                diagnostics
                    .add(
                        Code::WildcardKey,
                        site.clone(),
                        format!("this is only the item named `{name}`: a `*` in a key is no wildcard"),
                    )
                    .help("name each item, or write `[by name]` for all of them");
            }
        }
    }
}

/// The name of the map and the key, if `expression` looks up a key that is written outright.
fn key_read(expression: &Expr) -> Option<(&str, &str)> {
    match &expression.node {
        Node::Call { function: Function::Label, arguments, .. } => Some(("labels", arguments.get(1)?.as_text()?)),
        Node::Call { function: Function::Annotation, arguments, .. } => {
            Some(("annotations", arguments.get(1)?.as_text()?))
        }
        Node::Call { function: Function::In, arguments, .. } => {
            Some((arguments.get(1)?.as_field_access()?.1, arguments.first()?.as_text()?))
        }
        _ => {
            let (map, key) = expression.as_field_access()?;
            Some((map.as_field_access()?.1, key))
        }
    }
}
