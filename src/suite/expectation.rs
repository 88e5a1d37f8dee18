//! What a test expects, against what the plan holds.

use std::collections::BTreeSet;

use super::file::{Expect, ExpectedField, ExpectedFinding, ExpectedStep};
use crate::eval::{Finding, FindingOrigin};
use crate::object::{Glob, Object, Path, Store, Value};
use crate::plan::server::secrecy_of;
use crate::plan::{Action, Context, Plan, Step};
use crate::syntax::parse_path;

/// `pattern` is `Kind/name` or `Kind/namespace/name`, with `*` as a wildcard.
fn is_named(pattern: &str, object: &Object) -> bool {
    let name = match pattern.matches('/').count() {
        2 => format!("{}/{}/{}", object.kind().kind, object.namespace(), object.name()),
        _ => short_name(object),
    };
    Glob::new(pattern).matches(&name)
}

fn short_name(object: &Object) -> String {
    format!("{}/{}", object.kind().kind, object.name())
}

/// Whether the paths are those expected, in any order. A test that names none accepts any.
fn same_paths<'p>(expected: Option<&Vec<String>>, actual: impl Iterator<Item = &'p Path>) -> bool {
    let Some(expected) = expected else { return true };
    // Text that is not a path stands for the whole object, whose path is printed as the empty string.
    let expected: BTreeSet<Path> = expected.iter().map(|text| parse_path(text).unwrap_or(Path(Vec::new()))).collect();
    let actual: BTreeSet<&Path> = actual.collect();
    expected.iter().eq(actual)
}

/// `{key: value, …}`, without the keys that have no value.
fn record(parts: &[(&str, Option<String>)]) -> String {
    let given: Vec<String> =
        parts.iter().filter_map(|(key, value)| Some(format!("{key}: {}", value.as_ref()?))).collect();
    format!("{{{}}}", given.join(", "))
}

fn path_list(paths: Option<&Vec<String>>) -> Option<String> {
    let list = paths?.join(", ");
    if list.is_empty() { None } else { Some(format!("[{list}]")) }
}

/// An expected finding or step. What it leaves out can be anything.
trait Pattern<T> {
    fn fits(&self, actual: &T) -> bool;
    fn describe(&self) -> String;
    fn describe_actual(actual: &T) -> String;
}

impl Pattern<Finding> for ExpectedFinding {
    fn fits(&self, finding: &Finding) -> bool {
        finding.origin.name() == self.rule
            // An expression that fails is not the finding that a test was written for, unless it says so.
            && self.severity.map_or(finding.fault.is_none(), |severity| severity == finding.severity)
            && self.object.as_ref().is_none_or(|pattern| is_named(pattern, &finding.object))
            && self.message.as_ref().is_none_or(|part| finding.message.contains(part))
            && same_paths(self.paths.as_ref(), finding.paths.iter())
    }

    fn describe(&self) -> String {
        record(&[
            ("rule", Some(self.rule.clone())),
            ("severity", self.severity.map(|severity| severity.name().into())),
            ("object", self.object.clone()),
            ("message", self.message.clone()),
            ("paths", path_list(self.paths.as_ref())),
        ])
    }

    fn describe_actual(finding: &Finding) -> String {
        let exact = ExpectedFinding {
            rule: finding.origin.to_string(),
            severity: Some(finding.severity),
            object: Some(short_name(&finding.object)),
            message: Some(finding.message.clone()),
            paths: Some(finding.paths.iter().map(Path::to_string).collect()),
        };
        exact.describe()
    }
}

impl Pattern<Step> for ExpectedStep {
    fn fits(&self, step: &Step) -> bool {
        step.action == self.action
            && self.object.as_ref().is_none_or(|pattern| is_named(pattern, &step.object))
            && self.rule.as_deref().is_none_or(|rule| step.rule.as_deref() == Some(rule))
            && self.source.as_deref().is_none_or(|source| step.source.as_deref() == Some(source))
            && same_paths(self.paths.as_ref(), step.changes.iter().map(|change| &change.path))
    }

    fn describe(&self) -> String {
        record(&[
            ("action", Some(self.action.name().into())),
            ("object", self.object.clone()),
            ("rule", self.rule.clone()),
            ("source", self.source.clone()),
            ("paths", path_list(self.paths.as_ref())),
        ])
    }

    fn describe_actual(step: &Step) -> String {
        let exact = ExpectedStep {
            action: step.action,
            object: Some(short_name(&step.object)),
            rule: step.rule.as_deref().map(Into::into),
            source: step.source.as_deref().map(Into::into),
            paths: Some(step.changes.iter().map(|change| change.path.to_string()).collect()),
        };
        exact.describe()
    }
}

/// A bipartite matching of patterns to items, built by augmenting paths.
struct Matching<'m, T, P> {
    patterns: &'m [P],
    items: &'m [&'m T],
    /// For each item, the position of the pattern that it is paired with.
    paired_with: Vec<Option<usize>>,
}

impl<T, P: Pattern<T>> Matching<'_, T, P> {
    /// Pairs `pattern` with an item, and says whether it could. A pattern that already has that item is moved to
    /// another, so that a loose pattern cannot take the only item that a stricter one fits.
    fn pair(&mut self, pattern: usize, visited: &mut [bool]) -> bool {
        for item in 0..self.items.len() {
            if visited[item] || !self.patterns[pattern].fits(self.items[item]) {
                continue;
            }
            visited[item] = true;
            let is_available = match self.paired_with[item] {
                None => true,
                Some(other) => self.pair(other, visited),
            };
            if is_available {
                self.paired_with[item] = Some(pattern);
                return true;
            }
        }
        false
    }
}

/// Pairs each pattern with an item of its own, in any order. Gives a diff if anything is left over.
fn list_difference<T, P: Pattern<T>>(title: &str, expected: &[P], actual: &[&T]) -> Vec<String> {
    let mut matching = Matching { patterns: expected, items: actual, paired_with: vec![None; actual.len()] };
    let mut missing = Vec::new();
    for (position, pattern) in expected.iter().enumerate() {
        if !matching.pair(position, &mut vec![false; actual.len()]) {
            missing.push(pattern);
        }
    }
    if missing.is_empty() && matching.paired_with.iter().all(Option::is_some) {
        return Vec::new();
    }
    let mut lines = vec![format!("{title} (- expected, + found):")];
    for pattern in missing {
        lines.push(format!("- {}", pattern.describe()));
    }
    for (item, pattern) in actual.iter().zip(&matching.paired_with) {
        let sign = if pattern.is_some() { ' ' } else { '+' };
        lines.push(format!("{sign} {}", P::describe_actual(item)));
    }
    lines
}

fn field_difference(field: &ExpectedField, expected: &Value, after: &Store, context: Context<'_>) -> Vec<String> {
    let Some(path) = parse_path(&field.path) else { return vec![format!("`{}` is not a path", field.path)] };
    let objects: Vec<&Object> = after.iter().filter(|object| is_named(&field.object, object)).collect();
    let [object] = objects[..] else {
        return vec![format!("`{}` names {} of the objects afterwards, not one", field.object, objects.len())];
    };
    let actual = path.get(object.value()).unwrap_or(&Value::Null);
    // A misspelt path is always absent, so a test that expects null there would always pass.
    if actual.is_null() && context.catalog.shape_of(object).at(&path.0).is_none() {
        return vec![format!("the schema of {} has no `{path}`", short_name(object))];
    }
    let secrecy = secrecy_of(context.rules, object);
    let shown = |value: &Value| secrecy.show(&path, value.clone());
    if actual == expected {
        Vec::new()
    } else {
        vec![
            format!("`{path}` of {} (- expected, + found):", short_name(object)),
            format!("- {}", shown(expected)),
            format!("+ {}", shown(actual)),
        ]
    }
}

/// `written_fields` are the entries of `expect.fields` as the manifest reader sees them.
pub fn compare(
    expect: &Expect,
    written_fields: &[Value],
    plan: &Plan,
    after: &Store,
    context: Context<'_>,
) -> Vec<String> {
    if expect.findings.is_none() && expect.steps.is_none() && expect.fields.is_empty() {
        return vec!["the test expects nothing: give `findings`, `steps` or `fields` under `expect`; `findings: []` expects none".into()];
    }
    // A denial or an error that the test does not mention must not pass for a plan with no steps.
    // A release may add safeguards, so their warnings count only in a test that is about them.
    let expected = expect.findings.as_deref().unwrap_or_default();
    let counts_safeguards = expected.iter().any(|finding| finding.rule == FindingOrigin::Kmolt.name());
    let counts = |finding: &&Finding| {
        finding.severity.fails()
            || (expect.findings.is_some() && (counts_safeguards || finding.origin != FindingOrigin::Kmolt))
    };
    let findings: Vec<&Finding> = plan.findings.iter().filter(counts).collect();
    let mut lines = list_difference("findings", expected, &findings);
    if let Some(expected) = &expect.steps {
        let counts_marks = expected.iter().any(|step| step.action == Action::Mark);
        let steps: Vec<&Step> = plan.steps.iter().filter(|step| counts_marks || step.action != Action::Mark).collect();
        lines.extend(list_difference("steps", expected, &steps));
    }
    for (field, written) in expect.fields.iter().zip(written_fields) {
        lines.extend(field_difference(field, written.get("value").unwrap_or(&Value::Null), after, context));
    }
    lines
}
