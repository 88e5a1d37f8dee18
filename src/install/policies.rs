//! Checks as ValidatingAdmissionPolicies. They have no params, so they need nothing of kmolt's to be running.

use super::cel::{NEW, OLD, Variables, Writer, and, not, or, quoted};
use super::comparison::{is_present, unchanged};
use super::placement::{admitted, obstacle, placement, recreate_obstacle};
use super::selection::{
    has_labels, is_in_scope, is_kind, is_probe, mark, object_selector, outside_own_namespace, resource_rule,
};
use super::{Settings, manifest};
use crate::diagnostic::Severity;
use crate::eval::describe_failure;
use crate::ir::reads::Reads;
use crate::ir::{Check, Immutable, MessagePart, Recreate, Rule, RuleSet, Test};
use crate::object::labels::{Requirement, Test as LabelTest};
use crate::object::{GroupKind, Path, Value, marks, secret, value};
use crate::schema::Catalog;
use crate::wording::listed;

const API_VERSION: &str = "admissionregistration.k8s.io/v1";
/// The server parses no more characters than this.
const LONGEST_EXPRESSION: usize = 100_000;
const IS_CREATE: &str = "oldObject == null";
const IS_UPDATE: &str = "oldObject != null";

pub fn generate(rules: &RuleSet, catalog: &Catalog, settings: &Settings, notes: &mut Vec<String>) -> Vec<Value> {
    let mut objects = Vec::new();
    for rule in &rules.rules {
        let policy = || Policy {
            rules,
            catalog,
            rule,
            variables: Variables::default(),
            validations: Vec::new(),
            updates_only: true,
            only_warns: false,
        };
        let drafts = [("", policy().denials()), (".warn", policy().warnings()), (".frozen", policy().freeze())];
        let is_too_large = drafts.iter().any(|(_, spec)| spec.as_ref().is_some_and(Result::is_err));
        for (suffix, spec) in drafts {
            let Some(Ok(spec)) = spec else { continue };
            let only_warns = suffix == ".warn" || settings.audit;
            for (more, spec) in if only_warns { vec![("", spec)] } else { split_by_operation(spec) } {
                let (name, actions) =
                    (format!("kmolt-{}{suffix}{more}", rule.name), [if only_warns { "Warn" } else { "Deny" }]);
                objects.push(manifest(API_VERSION, "ValidatingAdmissionPolicy", "", &name, value!({"spec": spec})));
                objects.push(manifest(
                    API_VERSION,
                    "ValidatingAdmissionPolicyBinding",
                    "",
                    &name,
                    value!({"spec": {"policyName": name, "validationActions": actions}}),
                ));
            }
        }
        notes.extend(placement(rule, settings, is_too_large));
    }
    objects
}

/// Not every error can be tested for, and the server refuses one that is left as `Invalid`, on which a forced apply
/// deletes the object. So on an update it is let through, and the `.warn` policy reports it. A create has nothing to lose.
fn split_by_operation(spec: Value) -> Vec<(&'static str, Value)> {
    const RULES: [&str; 2] = ["matchConstraints", "resourceRules"];
    let only = |(suffix, operation, on_error): (&'static str, &str, &str)| {
        let narrowed = spec
            .items_at(&RULES)
            .iter()
            .filter(|rule| rule.items_at(&["operations"]).contains(&operation.into()))
            .cloned()
            .map(|mut rule| {
                rule.set_at(&["operations"], value!([operation]));
                rule
            });
        let mut spec = spec.clone();
        spec.set_at(&RULES, narrowed.collect::<Value>());
        spec.set_at(&["failurePolicy"], on_error);
        (!spec.items_at(&RULES).is_empty()).then_some((suffix, spec))
    };
    [("", "UPDATE", "Ignore"), (".create", "CREATE", "Fail")].into_iter().filter_map(only).collect()
}

struct TooLarge;

struct Policy<'p> {
    rules: &'p RuleSet,
    catalog: &'p Catalog,
    rule: &'p Rule,
    variables: Variables,
    validations: Vec<Value>,
    updates_only: bool,
    only_warns: bool,
}

/// How a rule's labels and `where` come out, as tests that cannot fail.
struct Selected {
    applies: String,
    /// The `where` fails on the new object, and the old one does not settle it.
    is_broken: String,
    was: String,
    was_broken: String,
}

impl<'p> Policy<'p> {
    fn write<T>(&mut self, rule: &Rule, this: &'static str, write: impl FnOnce(&mut Writer<'_>) -> T) -> T {
        let prefix =
            if rule.name == self.rule.name { String::new() } else { format!("rule_{}_", rule.name.replace('-', "_")) };
        let sees_revisions =
            self.rules.rules.iter().any(|other| other.rotate.is_some() && other.selection.overlaps(&rule.selection));
        write(&mut Writer { variables: &mut self.variables, lets: &rule.lets, this, prefix: &prefix, sees_revisions })
    }

    fn selected(&mut self, rule: &Rule) -> Selected {
        let mut sides = [NEW, OLD].map(|object| {
            let labels = has_labels(object, &rule.selection.labels.0);
            let (holds, evaluates) = rule.selection.filter.as_ref().map_or(("true".into(), "true".into()), |filter| {
                self.write(rule, object, |writer| (writer.comes_to(filter, true), writer.evaluates(filter)))
            });
            [and([labels.clone(), holds]), and([labels, not(&evaluates)])]
        });
        sides[1] = sides[1].clone().map(|test| and([IS_UPDATE.into(), test]));
        let [[is, is_broken], [was, was_broken]] = sides;
        Selected { is_broken: and([is_broken, not(&was)]), applies: or([is, was.clone()]), was, was_broken }
    }

    fn holds(&mut self, rule: &Rule, immutable: &Immutable) -> String {
        let excused =
            immutable.guard.as_ref().map(|guard| self.write(rule, NEW, |writer| writer.comes_to(guard, false)));
        // The server refuses by itself what Kubernetes' own facts describe.
        let facts = self.rules.facts.iter().filter(|facts| {
            immutable.fact_fields
                && !facts.is_built_in()
                && facts.kinds.iter().any(|a| rule.selection.kinds.iter().any(|b| a.overlaps(b)))
        });
        let mut tests = vec![unchanged(&immutable.paths, &immutable.except, immutable.once_set)];
        for (facts, fact) in facts.flat_map(|facts| facts.immutables.iter().map(move |fact| (facts, fact))) {
            let is_off = fact.guard.as_ref().map(|guard| self.write(rule, NEW, |writer| writer.comes_to(guard, false)));
            let same = unchanged(
                &fact.paths,
                &[fact.except.as_slice(), &immutable.except].concat(),
                fact.once_set || immutable.once_set,
            );
            tests.push(or([not(&is_kind(&facts.kinds)), same].into_iter().chain(is_off)));
        }
        or([IS_CREATE.into(), and(tests)].into_iter().chain(excused))
    }

    fn passes(&mut self, rule: &Rule, check: &Check, object: &'static str) -> String {
        match &check.test {
            Test::Immutable(immutable) => self.holds(rule, immutable),
            Test::Require(fields) => and(fields
                .iter()
                .filter(|field| !field.path.starts_at("status"))
                .map(|field| is_present(object, field))),
            Test::Assert(expression) => {
                or(check
                    .uses
                    .old
                    .then(|| IS_CREATE.into())
                    .into_iter()
                    .chain([self.write(rule, object, |writer| writer.comes_to(expression, true))]))
            }
            Test::Subresource(_) => "true".into(),
        }
    }

    /// What the old object fails too is not refused.
    fn failed_before(&mut self, rule: &Rule, check: &Check) -> String {
        if !check.can_excuse() {
            return "false".into();
        }
        let Selected { was, was_broken, .. } = self.selected(rule);
        and([or([was, was_broken]), not(&self.passes(rule, check, OLD))])
    }

    fn is_allowed(&mut self, rule: &Rule, check: &Check) -> String {
        or([self.passes(rule, check, NEW), self.failed_before(rule, check)])
    }

    fn add(&mut self, test: String, message: &str, reason: &str) -> Option<&mut Value> {
        let message = message.split_whitespace().collect::<Vec<_>>().join(" ");
        (test != "true").then(|| self.validations.push(value!({"expression": test, "message": if message.is_empty() { "refused" } else { &message }, "reason": reason})))?;
        self.validations.last_mut()
    }

    fn add_check(&mut self, test: String, check: &Check) {
        let (rule, parts) = (self.rule, check.message.iter().flat_map(|message| &message.0));
        let may_be_secret = rule.selection.kinds.iter().any(|kind| kind.matches_kind(&GroupKind::new("", "Secret")));
        let (mut plain, mut pieces, mut interpolates) = (String::new(), Vec::new(), false);
        for part in parts {
            let text = match part {
                MessagePart::Text(text) => text.replace(['\n', '\r'], " "),
                MessagePart::Value(value) if value.uses(&rule.lets).admission_obstacle().is_some() => "…".into(),
                MessagePart::Value(value)
                    if may_be_secret && Reads::of([value], &rule.lets).this.ends().iter().any(secret::holds_values) =>
                {
                    secret::HIDDEN.into()
                }
                MessagePart::Value(value) => {
                    pieces.push(self.write(rule, NEW, |writer| {
                        format!("({} ? '%s'.format([dyn({})]) : '?')", writer.evaluates(value), writer.value(value))
                    }));
                    (plain, interpolates) = (plain + "…", true);
                    continue;
                }
            };
            pieces.push(quoted(&text));
            plain += &text;
        }
        let message = if check.message.is_some() { plain } else { describe_failure(&check.test) };
        if let Some(validation) = self.add(test, &message, "Forbidden").filter(|_| interpolates) {
            validation.set_at(&["messageExpression"], pieces.join(" + "));
        }
    }

    /// The match condition has let through what the `where` fails on, which the checks must then skip.
    fn skip_of(&self, selected: &Selected) -> String {
        if selected.is_broken == "false" { "false".into() } else { not(&selected.applies) }
    }

    fn add_broken_filter(&mut self, test: String) {
        let filter = self.rule.selection.filter.as_ref().map(ToString::to_string).unwrap_or_default();
        self.add(test, &format!("the rule's `where {filter}` cannot be evaluated on this object"), "Forbidden");
    }

    fn denials(mut self) -> Option<Result<Value, TooLarge>> {
        let (rule, selected) = (self.rule, self.selected(self.rule));
        let skip = self.skip_of(&selected);
        for check in admitted(rule, Severity::Deny) {
            let test = or([skip.clone(), self.is_allowed(rule, check)]);
            self.updates_only &= check.uses.old;
            self.add_check(test, check);
        }
        let holds_data = rule
            .selection
            .kinds
            .iter()
            .any(|kind| self.rules.facts_touching(kind).any(|facts| !facts.holds_data.is_empty()));
        let mut recreates: Vec<&Recreate> =
            rule.recreates.iter().filter(|recreate| recreate_obstacle(rule, recreate).is_none()).collect();
        // The first refusal is the one that the client sees.
        recreates.sort_by_key(|recreate| !recreate.orphan);
        for recreate in recreates {
            let invites_force = !recreate.orphan && !holds_data;
            let mut excuses = vec![skip.clone(), self.holds(rule, &recreate.fields)];
            let message = format!(
                "a change to {} needs the object to be recreated; apply it with `kmolt apply`",
                listed(&recreate.fields.paths, 4, "or")
            );
            if let Some(guard) = recreate.fields.guard.as_ref().filter(|_| invites_force) {
                let evaluates = self.write(rule, NEW, |writer| writer.evaluates(guard));
                self.add(
                    or(excuses.iter().cloned().chain([evaluates])),
                    &format!("`{guard}` cannot be evaluated on this object"),
                    "Forbidden",
                );
            }
            excuses.extend(invites_force.then(|| self.is_refused_elsewhere()));
            self.add(or(excuses), &message, if invites_force { "Invalid" } else { "Forbidden" });
        }
        if !self.validations.is_empty() && selected.is_broken != "false" {
            self.updates_only = false;
            self.add_broken_filter(or([not(&selected.is_broken), selected.was_broken.clone()]));
        }
        self.finish_for(selected)
    }

    /// Whether another rule refuses the update in a way that must not lead to a forced delete. Which policy's refusal
    /// a client sees is chance, so this one then stands back.
    fn is_refused_elsewhere(&mut self) -> String {
        let (rules, own) = (self.rules, self.rule);
        or(rules.rules.iter().filter(|rule| rule.name != own.name && rule.selection.overlaps(&own.selection)).map(
            |rule| {
                let mut allowed: Vec<String> =
                    admitted(rule, Severity::Deny).map(|check| self.is_allowed(rule, check)).collect();
                allowed.extend(
                    rule.recreates
                        .iter()
                        .filter(|recreate| recreate.orphan && recreate_obstacle(rule, recreate).is_none())
                        .map(|recreate| self.holds(rule, &recreate.fields)),
                );
                let is_refused = not(&and(allowed));
                if is_refused == "false" {
                    is_refused
                } else {
                    and([
                        is_kind(&rule.selection.kinds),
                        is_in_scope(&rule.selection, self.catalog),
                        self.selected(rule).applies,
                        is_refused,
                    ])
                }
            },
        ))
    }

    fn warnings(mut self) -> Option<Result<Value, TooLarge>> {
        let (rule, selected) = (self.rule, self.selected(self.rule));
        let skip = self.skip_of(&selected);
        self.only_warns = true;
        for check in admitted(rule, Severity::Warn) {
            let test = or([skip.clone(), self.passes(rule, check, NEW)]);
            self.updates_only &= check.uses.old;
            self.add_check(test, check);
        }
        for check in admitted(rule, Severity::Deny) {
            let (passes, failed_before) = (self.passes(rule, check, NEW), self.failed_before(rule, check));
            // Unlike `||`, a choice does not hide an error of its test.
            if check.test.expression().is_some() || failed_before != "false" {
                self.add_check(or([skip.clone(), format!("({passes} ? true : {})", not(&failed_before))]), check);
            }
        }
        if selected.is_broken != "false" && rule.checks.iter().any(|check| obstacle(rule, check).is_none()) {
            self.updates_only = false;
            self.add_broken_filter(not(&selected.is_broken));
        }
        self.finish_for(selected)
    }

    fn finish_for(self, selected: Selected) -> Option<Result<Value, TooLarge>> {
        let selection = &self.rule.selection;
        let is_exact = selection.filter.is_none()
            && !selection
                .labels
                .0
                .iter()
                .any(|requirement| matches!(requirement.test, LabelTest::Above(_) | LabelTest::Below(_)));
        self.finish(
            &selection.labels.0,
            if is_exact { "true".into() } else { or([selected.applies, selected.is_broken]) },
        )
    }

    fn freeze(mut self) -> Option<Result<Value, TooLarge>> {
        let (rule, rotate) = (self.rule, self.rule.rotate.as_ref()?);
        let mut paths: Vec<Path> = rotate.paths.clone();
        paths.extend(rotate.paths.iter().map(secret::stored_path));
        let message = format!(
            "this is a revision, so {} may not change; change the object that it is a revision of",
            listed(&rotate.paths, 4, "and")
        );
        self.add(unchanged(&paths, &[], false), &message, "Forbidden");
        let mut labels: Vec<Requirement> =
            rule.selection.labels.0.iter().filter(|requirement| requirement.key != marks::SOURCE).cloned().collect();
        labels.push(Requirement { key: marks::REVISION.into(), test: LabelTest::Exists });
        let filter = rule
            .selection
            .filter
            .as_ref()
            .filter(|_| rule.selection_uses().admission_obstacle().is_none())
            .map(|filter| self.write(rule, OLD, |writer| writer.comes_to(filter, true)));
        let is_revision = [
            has_labels(OLD, &labels),
            format!("{}.hasValue()", mark(OLD, marks::REVISION_OF)),
            format!("{}.orValue('') != 'true'", mark(OLD, marks::SOURCE)),
        ];
        self.finish(&labels, and(is_revision.into_iter().chain(filter)))
    }

    /// The match condition, if the policy is better off with one. Most of what a policy costs is the server converting
    /// both objects: once for a match condition, and three times more if that lets the request in.
    fn match_condition(&mut self, in_scope: String) -> Option<String> {
        let test = |validation: &Value| validation.str_at(&["expression"]).unwrap_or_default().to_owned();
        // A match condition sees no variables, and its one cost limit for all tests is too weak a basis for a denial.
        if self.only_warns && self.variables.defined.is_empty() {
            let has_news = and([in_scope.clone(), not(&and(self.validations.iter().map(test))), not(&is_probe())]);
            if has_news.len() < LONGEST_EXPRESSION / 2 {
                return Some(has_news);
            }
        }
        if in_scope != "true" {
            return Some(and([in_scope, not(&is_probe())]));
        }
        for validation in &mut self.validations {
            validation.set_at(&["expression"], or([test(validation), is_probe()]));
        }
        None
    }

    fn finish(mut self, labels: &[Requirement], condition: String) -> Option<Result<Value, TooLarge>> {
        let selection = &self.rule.selection;
        let condition = self.match_condition(and([is_in_scope(selection, self.catalog), condition]));
        let operations: &[&str] = if self.updates_only { &["UPDATE"] } else { &["CREATE", "UPDATE"] };
        let variables: Value = self
            .variables
            .defined
            .iter()
            .map(|(name, expression)| value!({"name": name, "expression": expression}))
            .collect();
        let spec = value!({
            "failurePolicy": "Fail",
            "matchConstraints": {
                "matchPolicy": "Equivalent",
                "namespaceSelector": outside_own_namespace(),
                "objectSelector": object_selector(labels),
                "resourceRules": selection.kinds.iter().map(|kind| resource_rule(kind, self.catalog, operations)).collect::<Value>(),
            },
            "matchConditions": condition.map(|expression| [value!({"name": "selected", "expression": expression})]),
            "variables": Some(variables).filter(|variables| !variables.is_empty_collection()),
            "validations": self.validations,
        });
        let is_too_large = self.variables.is_too_large()
            || ["matchConditions", "variables", "validations"]
                .iter()
                .flat_map(|field| spec.items_at(&[field]))
                .any(|part| part.to_string().len() > LONGEST_EXPRESSION);
        (!self.validations.is_empty()).then_some(if is_too_large { Err(TooLarge) } else { Ok(spec) })
    }
}
