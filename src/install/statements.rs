//! A rule's selection and statements as CEL tests that cannot fail.

use super::cel::{FALSE, NEW, OLD, TRUE, and, not, or};
use super::comparison::{is_present, unchanged};
use super::expression::{Variables, Writer};
use super::growth::is_kept;
use super::placement::{admitted, recreate_obstacle};
use super::selection::{has_address, has_labels, is_kind};
use super::waivers::{admitted_waivers, is_selected_by_any};
use crate::diagnostic::Severity;
use crate::ir::{Check, Expr, Facts, Immutable, Rule, RuleSet, Test, Waiver};
use crate::object::diff::Additions;

const IS_CREATE: &str = "oldObject == null";
const IS_UPDATE: &str = "oldObject != null";

/// Writes the tests of one policy, and collects the variables that they read.
pub struct Translator<'t> {
    pub rules: &'t RuleSet,

    /// The rule that the policy is for. Its tests may take in statements of other rules.
    pub rule: &'t Rule,
    pub variables: Variables,
    pub now: jiff::Timestamp,
}

/// How a rule's labels and `where` come out for a request.
pub struct Selected {
    /// The old or the new object is selected.
    pub applies: String,
    /// The `where` cannot be evaluated on the new object, and the old one is not selected.
    pub filter_fails: String,
    pub was_selected: String,
    /// The `where` cannot be evaluated on the old object.
    pub filter_failed: String,
}

/// The same for one object.
struct SelectedObject {
    is_selected: String,
    filter_fails: String,
}

impl Translator<'_> {
    /// A writer for the expressions of `rule`, in which `self` is `this`.
    pub fn writer<'w>(&'w mut self, rule: &'w Rule, this: &'static str) -> Writer<'w> {
        let prefix =
            if rule.name == self.rule.name { String::new() } else { format!("rule_{}_", rule.name.replace('-', "_")) };
        let sees_revisions =
            self.rules.rules.iter().any(|other| other.rotate.is_some() && other.selection.overlaps(&rule.selection));
        Writer {
            variables: &mut self.variables,
            lets: &rule.lets,
            this,
            prefix,
            sees_revisions,
            kubernetes: rule.kubernetes,
        }
    }

    pub fn selected(&mut self, rule: &Rule) -> Selected {
        let new = self.selected_object(rule, NEW);
        let old = self.selected_object(rule, OLD);
        let was_selected = and([IS_UPDATE.into(), old.is_selected]);
        Selected {
            applies: or([new.is_selected, was_selected.clone()]),
            filter_fails: and([new.filter_fails, not(&was_selected)]),
            filter_failed: and([IS_UPDATE.into(), old.filter_fails]),
            was_selected,
        }
    }

    fn selected_object(&mut self, rule: &Rule, object: &'static str) -> SelectedObject {
        let labels = has_labels(object, &rule.selection.labels.0);
        let Some(filter) = &rule.selection.filter else {
            return SelectedObject { is_selected: labels, filter_fails: FALSE.into() };
        };
        let mut writer = self.writer(rule, object);
        SelectedObject {
            is_selected: and([labels.clone(), writer.comes_to(filter, true)]),
            filter_fails: and([labels, not(&writer.evaluates(filter))]),
        }
    }

    /// The request changes nothing that `immutable` fixes.
    pub fn respects(&mut self, rule: &Rule, immutable: &Immutable) -> String {
        let is_switched_off = self.guard_is_false(rule, immutable.guard.as_ref());
        let mut tests = vec![unchanged(&immutable.paths, &immutable.except, additions(&[immutable]), rule.kubernetes)];
        if immutable.fact_fields {
            let rules = self.rules;
            // The server refuses by itself what Kubernetes' own facts describe, and a webhook what its project's do.
            let asked_for = rules.facts.iter().filter(|facts| !facts.is_built_in() && facts.project.is_none());
            for facts in asked_for.filter(|facts| share_a_kind(facts, rule)) {
                for fact in &facts.immutables {
                    let except = [fact.except.as_slice(), &immutable.except].concat();
                    let is_unchanged = unchanged(&fact.paths, &except, additions(&[fact, immutable]), rule.kubernetes);
                    tests.push(or([
                        not(&is_kind(&facts.kinds)),
                        is_unchanged,
                        self.guard_is_false(rule, fact.guard.as_ref()),
                    ]));
                }
            }
        }
        or([IS_CREATE.into(), and(tests), is_switched_off])
    }

    pub fn guard_is_false(&mut self, rule: &Rule, guard: Option<&Expr>) -> String {
        match guard {
            Some(guard) => self.writer(rule, NEW).comes_to(guard, false),
            None => FALSE.into(),
        }
    }

    pub fn passes(&mut self, rule: &Rule, check: &Check, object: &'static str) -> String {
        match &check.test {
            Test::Immutable(immutable) => self.respects(rule, immutable),
            Test::Kept(kept) => {
                let is_switched_off = self.guard_is_false(rule, kept.guard.as_ref());
                or([IS_CREATE.into(), is_kept(&kept.fields, rule.kubernetes), is_switched_off])
            }
            Test::Require(fields) => {
                let fields = fields.iter().filter(|field| !field.path.starts_at("status"));
                and(fields.map(|field| is_present(object, field, rule.kubernetes)))
            }
            Test::Assert(expression) => {
                let holds = self.writer(rule, object).comes_to(expression, true);
                if check.uses.old { or([IS_CREATE.into(), holds]) } else { holds }
            }
            Test::Subresource(_) => TRUE.into(),
        }
    }

    /// The old object fails `check` too, which excuses the new one.
    pub fn failed_before(&mut self, rule: &Rule, check: &Check) -> String {
        if !check.can_excuse() {
            return FALSE.into();
        }
        let Selected { was_selected, filter_failed, .. } = self.selected(rule);
        and([or([was_selected, filter_failed]), not(&self.passes(rule, check, OLD))])
    }

    pub fn is_allowed(&mut self, rule: &Rule, check: &Check) -> String {
        or([self.passes(rule, check, NEW), self.failed_before(rule, check), self.is_waived(rule)])
    }

    /// A waiver lifts the checks of `rule` for the new object.
    pub fn is_waived(&mut self, rule: &Rule) -> String {
        let waivers: Vec<&Waiver> = admitted_waivers(self.rules, rule, self.now).collect();
        if waivers.is_empty() {
            return FALSE.into();
        }
        self.writer(rule, NEW).named_variable("waived", |writer| is_selected_by_any(&waivers, &rule.selection, writer))
    }

    /// Another rule refuses the update in a way that must not lead to a forced delete.
    pub fn is_refused_elsewhere(&mut self) -> String {
        let rules = self.rules;
        let own = self.rule;
        let others = rules.rules.iter().filter(|rule| rule.name != own.name && rule.selection.overlaps(&own.selection));
        or(others.map(|rule| self.is_refused_by(rule)))
    }

    fn is_refused_by(&mut self, rule: &Rule) -> String {
        let mut allowed = Vec::new();
        for check in admitted(rule, Severity::Deny) {
            allowed.push(self.is_allowed(rule, check));
        }
        for recreate in &rule.recreates {
            if recreate.orphan && recreate_obstacle(rule, recreate).is_none() {
                allowed.push(self.respects(rule, &recreate.fields));
            }
        }
        let is_refused = not(&and(allowed));
        if is_refused == FALSE {
            return is_refused;
        }
        let applies = self.selected(rule).applies;
        and([is_kind(&rule.selection.kinds), has_address(&rule.selection), applies, is_refused])
    }
}

fn share_a_kind(facts: &Facts, rule: &Rule) -> bool {
    facts.kinds.iter().any(|kind| rule.selection.kinds.iter().any(|selected| kind.overlaps(selected)))
}

/// A field may be set for the first time if any of the statements that fix it says `once set`.
fn additions(statements: &[&Immutable]) -> Additions {
    if statements.iter().any(|statement| statement.once_set) { Additions::Ignored } else { Additions::Reported }
}
