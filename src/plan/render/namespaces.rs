//! Rules that select by namespace, over objects whose namespace `render` can only assume.

use std::collections::HashSet;

use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::ir::{Rule, Selection};
use crate::object::{Key, Object};
use crate::plan::model::Context;

pub const PASS_THE_NAMESPACE: &str = "pass it with `--namespace`: under Helm as \
`--post-renderer-args=--namespace=NAME`, and in a kustomize function as `namespace:`";

/// One finding for each rule that the assumption decides. It is an error if the rule would be skipped.
pub fn judge_assumed_namespaces(context: Context<'_>, objects: &[Object], assumed: &HashSet<Key>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for rule in context.rules.rules.iter().filter(|rule| depends_on_namespace(&rule.selection)) {
        let selection = &rule.selection;
        let may_be_selected = |object: &&Object| {
            selection.admits_kind(object)
                && assumed.contains(object.key())
                && selection.admits_name(object)
                && selection.admits_labels(object)
        };
        findings.extend(objects.iter().find(may_be_selected).and_then(|object| judge(rule, object)));
    }
    findings
}

fn depends_on_namespace(selection: &Selection) -> bool {
    let is_everywhere = selection.namespaces.is_empty() || selection.namespaces.iter().any(|glob| glob.as_str() == "*");
    !is_everywhere || !selection.excluded_namespaces.is_empty()
}

fn judge(rule: &Rule, object: &Object) -> Option<Finding> {
    let name = &rule.name;
    let finding = if !rule.selection.admits_namespace(object) {
        let message = format!("it has no namespace, so it is not known whether rule `{name}` selects it");
        Finding::new(FindingOrigin::Kmolt, Severity::Error, object, message)
    } else if !rule.selection.namespaces.is_empty() {
        let message = format!("it has no namespace; rule `{name}` is applied as if it were `{}`", object.namespace());
        Finding::new(FindingOrigin::Kmolt, Severity::Warn, object, message)
    } else {
        return None;
    };
    Some(finding.help(PASS_THE_NAMESPACE))
}
