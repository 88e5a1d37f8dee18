//! The update that no policy refuses: one that only lets an object go. Refusing it would leave a deletion stuck for ever.

use k8s_openapi::api::admissionregistration::v1::Variable;

use super::cel::{NEW, OLD, TRUE, and, or, quoted};
use super::expression::Variables;
use crate::ir::Rule;
use crate::ir::reads::Reads;
use crate::object::{Path, marks};

const VARIABLE: &str = "only_releases";
/// With and without `--use-service-account-credentials`.
const GARBAGE_COLLECTORS: [&str; 2] =
    ["system:serviceaccount:kube-system:generic-garbage-collector", "system:kube-controller-manager"];

/// A test that the request removes finalizers, or the owner references that an orphaning deletion has to, and changes
/// nothing else. It is a variable, so it costs nothing unless a check fails.
pub fn only_releases(rule: &Rule, variables: &mut Variables) -> String {
    let lists = ["finalizers", "ownerReferences"];
    let side = |object: &str, list: &str| format!("{object}.metadata.?{list}.orValue([])");
    let shrinks = lists.iter().map(|list| format!("size({}) < size({})", side(NEW, list), side(OLD, list)));
    let gains_nothing = lists.iter().map(|list| format!("{}.all(x, x in {})", side(NEW, list), side(OLD, list)));
    let ignored = [lists.as_slice(), &marks::SERVER_SET].concat();
    // A check that is about owners has to see them go, unless a deletion waits for that.
    let owners_may_go = if checks_owners(rule) {
        let collectors = GARBAGE_COLLECTORS.map(quoted).join(", ");
        or([
            format!("{} == {}", side(NEW, "ownerReferences"), side(OLD, "ownerReferences")),
            format!("request.userInfo.username in [{collectors}]"),
        ])
    } else {
        TRUE.into()
    };
    let expression = and([
        "oldObject != null".into(),
        or(shrinks),
        and(gains_nothing),
        owners_may_go,
        has_same_fields(".metadata", &ignored),
        has_same_fields("", &["metadata", "status"]),
    ]);
    variables.defined.push(Variable { name: VARIABLE.into(), expression });
    format!("variables.{VARIABLE}")
}

fn checks_owners(rule: &Rule) -> bool {
    let owners = Path::of(&["metadata", "ownerReferences"]);
    rule.checks
        .iter()
        .any(|check| Reads::of_check(check, &rule.lets).this.ends().iter().any(|path| owners.covers(path)))
}

fn has_same_fields(place: &str, ignored: &[&str]) -> String {
    let ignored: Vec<String> = ignored.iter().map(|field| quoted(field)).collect();
    let is_same = format!("k in [{}] || {NEW}{place}[?k] == {OLD}{place}[?k]", ignored.join(", "));
    and([NEW, OLD].map(|object| format!("{object}{place}.all(k, {is_same})")))
}
