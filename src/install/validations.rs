//! Which validations each of a rule's policies holds.

use k8s_openapi::api::admissionregistration::v1::Validation;

use super::cel::{FALSE, NEW, OLD, TRUE, and, not, or};
use super::comparison::unchanged;
use super::draft::{Draft, Purpose};
use super::expression::Variables;
use super::message::{Message, avoid_force_phrases};
use super::placement::{admitted, obstacle, recreate_obstacle};
use super::release::only_releases;
use super::selection::{has_labels, has_revision_name, is_in_scope, mark};
use super::statements::{Selected, Translator};
use crate::diagnostic::Severity;
use crate::ir::{Check, Recreate, Rule, RuleSet};
use crate::object::diff::Additions;
use crate::object::labels::{Requirement, Test as LabelTest};
use crate::object::{marks, secret};
use crate::schema::Catalog;
use crate::wording::listed;

/// The reason that the server gives for a refusal.
#[derive(Clone, Copy)]
enum Reason {
    Forbidden,
    /// On this one, a deployer's force option deletes the object and creates it again.
    Invalid,
}

impl Reason {
    fn name(self) -> &'static str {
        match self {
            Reason::Forbidden => "Forbidden",
            Reason::Invalid => "Invalid",
        }
    }
}

/// The policies of `rule` that have something to validate.
pub fn drafts(rules: &RuleSet, catalog: &Catalog, rule: &Rule) -> Vec<Draft> {
    let builder = || Builder {
        translator: Translator { rules, catalog, rule, variables: Variables::default() },
        validations: Vec::new(),
        judges_creates: false,
    };
    [builder().denials(), builder().warnings(), builder().freeze()].into_iter().flatten().collect()
}

struct Builder<'b> {
    translator: Translator<'b>,
    validations: Vec<Validation>,
    judges_creates: bool,
}

impl Builder<'_> {
    fn denials(mut self) -> Option<Draft> {
        let rule = self.translator.rule;
        let selected = self.translator.selected(rule);
        let is_skipped = is_skipped(&selected);
        for check in admitted(rule, Severity::Deny) {
            let is_allowed = self.translator.is_allowed(rule, check);
            self.judges_creates |= !check.uses.old;
            self.add_check(or([is_skipped.clone(), is_allowed]), check);
        }
        let mut recreates: Vec<&Recreate> =
            rule.recreates.iter().filter(|recreate| recreate_obstacle(rule, recreate).is_none()).collect();
        // The first refusal is the one that the client sees.
        recreates.sort_by_key(|recreate| !recreate.orphan);
        for recreate in recreates {
            self.add_recreate(recreate, &is_skipped);
        }
        if !self.validations.is_empty() && selected.filter_fails != FALSE {
            self.add_filter_check(or([not(&selected.filter_fails), selected.filter_failed.clone()]));
        }
        self.finish_for_selection(Purpose::Deny, selected)
    }

    fn add_recreate(&mut self, recreate: &Recreate, is_skipped: &str) {
        let rule = self.translator.rule;
        let is_skipped = is_skipped.to_owned();
        let is_unchanged = self.translator.respects(rule, &recreate.fields);
        let message = Message::plain(format!(
            "a change to {} needs the object to be recreated; apply it with `kmolt apply`",
            listed(&recreate.fields.paths, 4, "or")
        ));
        // A forced delete would take the dependents, or the data, with it.
        if recreate.orphan || holds_data(self.translator.rules, rule) {
            self.add(or([is_skipped, is_unchanged]), message, Reason::Forbidden);
            return;
        }
        if let Some(guard) = &recreate.fields.guard {
            let evaluates = self.translator.writer(rule, NEW).evaluates(guard);
            let message = Message::plain(format!("`{guard}` cannot be evaluated on this object"));
            self.add(or([is_skipped.clone(), is_unchanged.clone(), evaluates]), message, Reason::Forbidden);
        }
        // Which policy's refusal a client sees is chance, so this one passes when another must be seen.
        let is_refused_elsewhere = self.translator.is_refused_elsewhere();
        self.add(or([is_skipped, is_unchanged, is_refused_elsewhere]), message, Reason::Invalid);
    }

    fn warnings(mut self) -> Option<Draft> {
        let rule = self.translator.rule;
        let selected = self.translator.selected(rule);
        let is_skipped = is_skipped(&selected);
        for check in admitted(rule, Severity::Warn) {
            let passes = self.translator.passes(rule, check, NEW);
            self.judges_creates |= !check.uses.old;
            self.add_check(or([is_skipped.clone(), passes]), check);
        }
        // What the denying policy lets through: a failure that the old object has too, and an error.
        for check in admitted(rule, Severity::Deny) {
            let passes = self.translator.passes(rule, check, NEW);
            let failed_before = self.translator.failed_before(rule, check);
            if check.test.expression().is_some() || failed_before != FALSE {
                // Unlike `||`, a choice does not hide an error of its test.
                let choice = format!("({passes} ? true : {})", not(&failed_before));
                self.add_check(or([is_skipped.clone(), choice]), check);
            }
        }
        if selected.filter_fails != FALSE && rule.checks.iter().any(|check| obstacle(rule, check).is_none()) {
            self.add_filter_check(not(&selected.filter_fails));
        }
        self.finish_for_selection(Purpose::Warn, selected)
    }

    fn freeze(mut self) -> Option<Draft> {
        let rule = self.translator.rule;
        let rotate = rule.rotate.as_ref()?;
        let mut paths = rotate.paths.clone();
        paths.extend(rotate.paths.iter().map(secret::stored_path));
        let message = Message::plain(format!(
            "this is a revision, so {} may not change; change the object that it is a revision of",
            listed(&rotate.paths, 4, "and")
        ));
        self.add(unchanged(&paths, &[], Additions::Reported), message, Reason::Forbidden);

        let mut labels = rule.selection.labels.0.clone();
        labels.retain(|requirement| requirement.key != marks::SOURCE);
        labels.push(Requirement { key: marks::REVISION.into(), test: LabelTest::Exists });
        let mut is_revision = vec![
            has_labels(OLD, &labels),
            has_revision_name(&format!("{OLD}.metadata")),
            format!("{}.orValue('') != 'true'", mark(OLD, marks::SOURCE)),
        ];
        if let Some(filter) = &rule.selection.filter
            && rule.selection_uses().admission_obstacle().is_none()
        {
            is_revision.push(self.translator.writer(rule, OLD).comes_to(filter, true));
        }
        self.finish(Purpose::Freeze, labels, and(is_revision))
    }

    /// A test that always holds is left out.
    fn add(&mut self, test: String, message: Message, reason: Reason) {
        if test == TRUE {
            return;
        }
        self.validations.push(Validation {
            expression: test,
            message: Some(message.one_line()),
            message_expression: message.expression,
            reason: Some(reason.name().into()),
        });
    }

    fn add_check(&mut self, test: String, check: &Check) {
        let message = Message::of_check(check, &mut self.translator);
        self.add(test, message, Reason::Forbidden);
    }

    /// Adds the validation that reports a `where` that cannot be evaluated.
    fn add_filter_check(&mut self, test: String) {
        let Some(filter) = &self.translator.rule.selection.filter else { return };
        let message = Message::plain(format!("the rule's `where {filter}` cannot be evaluated on this object"));
        self.judges_creates = true;
        self.add(test, message, Reason::Forbidden);
    }

    fn finish_for_selection(self, purpose: Purpose, selected: Selected) -> Option<Draft> {
        let selection = &self.translator.rule.selection;
        let labels = selection.labels.0.clone();
        let compares_numbers =
            labels.iter().any(|label| matches!(label.test, LabelTest::Above(_) | LabelTest::Below(_)));
        let object_selector_is_enough = selection.filter.is_none() && !compares_numbers;
        let condition =
            if object_selector_is_enough { TRUE.into() } else { or([selected.applies, selected.filter_fails]) };
        self.finish(purpose, labels, condition)
    }

    fn finish(self, purpose: Purpose, labels: Vec<Requirement>, condition: String) -> Option<Draft> {
        let Builder { mut translator, mut validations, judges_creates } = self;
        if validations.is_empty() {
            return None;
        }
        if purpose == Purpose::Deny {
            let is_release = only_releases(translator.rule, &mut translator.variables);
            for validation in &mut validations {
                validation.expression = or([validation.expression.clone(), is_release.clone()]);
            }
        }
        if purpose != Purpose::Warn {
            for validation in &mut validations {
                avoid_force_phrases(validation);
            }
        }
        let in_scope = is_in_scope(&translator.rule.selection, translator.catalog);
        let variables = translator.variables;
        let mut draft = Draft { purpose, judges_creates, labels, match_condition: None, variables, validations };
        draft.limit_to(and([in_scope, condition]));
        Some(draft)
    }
}

/// The match condition lets through what the `where` fails on, which the checks must then skip.
fn is_skipped(selected: &Selected) -> String {
    if selected.filter_fails == FALSE { FALSE.into() } else { not(&selected.applies) }
}

fn holds_data(rules: &RuleSet, rule: &Rule) -> bool {
    let mut facts = rule.selection.kinds.iter().flat_map(|kind| rules.facts_touching(kind));
    facts.any(|facts| !facts.holds_data.is_empty())
}
