//! What a test expects, against what the plan holds.

use super::file::{Expect, ExpectedField, ExpectedFinding, ExpectedStep};
use crate::eval::Finding;
use crate::object::{Glob, Object, Path, Store, Value, secret};
use crate::plan::{Action, Plan, Step};
use crate::schema::Catalog;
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

fn same_paths<'p>(expected: Option<&Vec<String>>, actual: impl Iterator<Item = &'p Path>) -> bool {
    let actual: std::collections::BTreeSet<&Path> = actual.collect();
    expected.is_none_or(|expected| {
        expected
            .iter()
            .map(|path| parse_path(path).unwrap_or_default())
            .collect::<std::collections::BTreeSet<_>>()
            .iter()
            .eq(actual)
    })
}

fn record(parts: &[(&str, Option<String>)]) -> String {
    let given: Vec<String> =
        parts.iter().filter_map(|(key, value)| Some(format!("{key}: {}", value.as_ref()?))).collect();
    format!("{{{}}}", given.join(", "))
}

fn path_list<T: ToString>(paths: impl IntoIterator<Item = T>) -> Option<String> {
    Some(paths.into_iter().map(|path| path.to_string()).collect::<Vec<_>>().join(", "))
        .filter(|list| !list.is_empty())
        .map(|list| format!("[{list}]"))
}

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
        let (severity, paths) =
            (self.severity.map(|severity| severity.name().into()), path_list(self.paths.iter().flatten()));
        record(&[
            ("rule", Some(self.rule.clone())),
            ("severity", severity),
            ("object", self.object.clone()),
            ("message", self.message.clone()),
            ("paths", paths),
        ])
    }

    fn describe_actual(finding: &Finding) -> String {
        let (object, paths) =
            (Some(short_name(&finding.object)), Some(finding.paths.iter().map(Path::to_string).collect()));
        ExpectedFinding {
            rule: finding.origin.to_string(),
            severity: Some(finding.severity),
            object,
            message: Some(finding.message.clone()),
            paths,
        }
        .describe()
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
        let paths = path_list(self.paths.iter().flatten());
        record(&[
            ("action", Some(self.action.name().into())),
            ("object", self.object.clone()),
            ("rule", self.rule.clone()),
            ("source", self.source.clone()),
            ("paths", paths),
        ])
    }

    fn describe_actual(step: &Step) -> String {
        let (rule, source) = (step.rule.as_deref().map(Into::into), step.source.as_deref().map(Into::into));
        let paths = Some(step.changes.iter().map(|change| change.path.to_string()).collect());
        ExpectedStep { action: step.action, object: Some(short_name(&step.object)), rule, source, paths }.describe()
    }
}

/// Pairs each pattern with an item of its own, in any order. Gives a diff if anything is left over.
fn pair_off<T, P: Pattern<T>>(title: &str, expected: &[P], actual: &[&T]) -> Vec<String> {
    // A loose pattern gives its item up when a stricter one needs it.
    fn place<T, P: Pattern<T>>(
        pattern: usize,
        expected: &[P],
        actual: &[&T],
        taken: &mut [Option<usize>],
        tried: &mut [bool],
    ) -> bool {
        (0..actual.len()).any(|item| {
            let is_free = expected[pattern].fits(actual[item])
                && !std::mem::replace(&mut tried[item], true)
                && taken[item].is_none_or(|holder| place(holder, expected, actual, taken, tried));
            taken[item] = if is_free { Some(pattern) } else { taken[item] };
            is_free
        })
    }
    let mut taken = vec![None; actual.len()];
    let unmet: Vec<usize> = (0..expected.len())
        .filter(|pattern| !place(*pattern, expected, actual, &mut taken, &mut vec![false; actual.len()]))
        .collect();
    if unmet.is_empty() && taken.iter().all(Option::is_some) {
        return Vec::new();
    }
    let missing = unmet.into_iter().map(|pattern| format!("- {}", expected[pattern].describe()));
    let found = actual
        .iter()
        .zip(&taken)
        .map(|(item, pattern)| format!("{} {}", if pattern.is_some() { ' ' } else { '+' }, P::describe_actual(item)));
    [format!("{title} (- expected, + found):")].into_iter().chain(missing).chain(found).collect()
}

fn field_difference(field: &ExpectedField, expected: &Value, after: &Store, catalog: &Catalog) -> Vec<String> {
    let objects: Vec<&Object> = after.iter().filter(|object| is_named(&field.object, object)).collect();
    let (path, object) = match (parse_path(&field.path), objects.as_slice()) {
        (None, _) => return vec![format!("`{}` is not a path", field.path)],
        (Some(path), [object]) => (path, object),
        (Some(_), _) => {
            return vec![format!("`{}` names {} of the objects afterwards, not one", field.object, objects.len())];
        }
    };
    let actual = path.get(object.value()).unwrap_or(&Value::Null);
    // A misspelt path is always absent.
    if actual.is_null() && catalog.shape_of(object).at(&path.0).is_none() {
        return vec![format!("the schema of {} has no `{path}`", short_name(object))];
    }
    let is_secret = secret::is_secret(object.value()) && secret::holds_values(&path);
    let shown = |value: &Value| if is_secret { secret::HIDDEN.into() } else { value.to_string() };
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
    catalog: &Catalog,
) -> Vec<String> {
    if expect.findings.is_none() && expect.steps.is_none() && expect.fields.is_empty() {
        return vec!["the test expects nothing: give `findings`, `steps` or `fields` under `expect`; `findings: []` expects none".into()];
    }
    // A denial or an error that the test does not mention must not pass for a plan with no steps.
    let findings: Vec<&Finding> =
        plan.findings.iter().filter(|finding| expect.findings.is_some() || finding.severity.fails()).collect();
    let mut lines = pair_off("findings", expect.findings.as_deref().unwrap_or_default(), &findings);
    if let Some(expected) = &expect.steps {
        let counts_marks = expected.iter().any(|step| step.action == Action::Mark);
        lines.extend(pair_off(
            "steps",
            expected,
            &plan.steps.iter().filter(|step| counts_marks || step.action != Action::Mark).collect::<Vec<_>>(),
        ));
    }
    for (field, written) in expect.fields.iter().zip(written_fields) {
        lines.extend(field_difference(field, written.get("value").unwrap_or(&Value::Null), after, catalog));
    }
    lines
}
