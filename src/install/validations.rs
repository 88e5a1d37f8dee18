//! Which validations each of a rule's policies holds.

use jiff::Timestamp;
use k8s_openapi::api::admissionregistration::v1::Validation;

use super::cel::{FALSE, NEW, OLD, TRUE, and, not, or};
use super::comparison::unchanged;
use super::draft::{Draft, Purpose};
use super::expression::Variables;
use super::message::{Message, avoid_force_phrases};
use super::placement::{admitted, obstacle, recreate_obstacle};
use super::release::only_releases;
use super::route::{Route, deletion_routes, subresource_routes};
use super::selection::{has_address, has_labels, has_revision_name, is_selected_kind, mark};
use super::statements::{Selected, Translator};
use super::waivers::admitted_waivers;
use crate::diagnostic::Severity;
use crate::eval::UNDELETABLE;
use crate::ir::reads::{Mask, Reads};
use crate::ir::{Check, Recreate, Rule, RuleSet, Test};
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
pub fn drafts<'b>(rules: &'b RuleSet, catalog: &'b Catalog, rule: &'b Rule, now: Timestamp) -> Vec<Draft<'b>> {
    let builder = |route: &Route<'b>| Builder {
        translator: Translator { rules, rule, variables: Variables::default(), now },
        catalog,
        route: route.clone(),
        validations: Vec::new(),
        judges_creates: false,
        judged: Mask::default(),
        read: Reads::default(),
    };
    let mut drafts = Vec::new();
    for route in [Route::Object].into_iter().chain(subresource_routes(rules, rule, catalog)) {
        drafts.extend(builder(&route).denials());
        drafts.extend(builder(&route).warnings());
    }
    drafts.extend(builder(&Route::Object).freeze());
    for route in deletion_routes(rule, catalog) {
        drafts.extend(builder(&route).deletions(Severity::Deny));
        drafts.extend(builder(&route).deletions(Severity::Warn));
    }
    drafts
}

struct Builder<'b> {
    translator: Translator<'b>,
    catalog: &'b Catalog,
    route: Route<'b>,
    validations: Vec<Validation>,
    judges_creates: bool,
    /// The fields that the validations are about.
    judged: Mask,
    /// What they need besides the fields that they compare.
    read: Reads,
}

impl<'b> Builder<'b> {
    /// The checks of this severity that a request on the route can break.
    fn checks(&mut self, severity: Severity) -> Vec<&'b Check> {
        let rule = self.translator.rule;
        let mut checks = Vec::new();
        for check in admitted(rule, severity) {
            let judged = judged_fields(rule, check);
            if !self.route.can_change(&judged) {
                continue;
            }
            self.judged.add(&judged);
            self.read.this.add(&Reads::of(check.expressions(), &rule.lets).this);
            if matches!(check.test, Test::Require(_)) {
                self.read.this.add(&judged);
            }
            checks.push(check);
        }
        checks
    }

    fn is_on_object(&self) -> bool {
        matches!(self.route, Route::Object)
    }

    fn denials(mut self) -> Option<Draft<'b>> {
        let rule = self.translator.rule;
        let selected = self.translator.selected(rule);
        let is_skipped = is_skipped(&selected);
        for check in self.checks(Severity::Deny) {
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
            let is_waived = if rule.has_actions() { FALSE.into() } else { self.translator.is_waived(rule) };
            self.add_filter_check(or([not(&selected.filter_fails), selected.filter_failed.clone(), is_waived]));
        }
        self.finish_for_selection(Purpose::Deny, selected)
    }

    fn deletions(mut self, severity: Severity) -> Option<Draft<'b>> {
        let rule = self.translator.rule;
        for statement in rule
            .undeletables
            .iter()
            .filter(|statement| statement.severity == severity && rule.obstacle_for(statement.uses).is_none())
        {
            let is_switched_off = self.translator.guard_is_false(rule, statement.guard.as_ref());
            let test = or([is_switched_off, self.translator.is_waived(rule)]);
            let message = match &statement.message {
                Some(message) => Message::of_written(message, &mut self.translator),
                None => Message::plain(format!(
                    "{UNDELETABLE}; if that is intended, first annotate it with `{}: \"true\"`",
                    marks::ALLOW_DELETE
                )),
            };
            self.add(test, message, Reason::Forbidden);
        }
        let mut is_protected = vec![
            has_labels(NEW, &rule.selection.labels.0),
            format!("{}.orValue('') != 'true'", mark(NEW, marks::ALLOW_DELETE)),
            // The last request for an object that is terminating is a delete too.
            format!("!{NEW}.metadata.?deletionTimestamp.hasValue()"),
        ];
        if !self.validations.is_empty() {
            // A `where` that cannot be evaluated protects the object.
            is_protected.push(not(&self.translator.guard_is_false(rule, rule.selection.filter.as_ref())));
        }
        self.finish(
            if severity.fails() { Purpose::Deny } else { Purpose::Warn },
            rule.selection.labels.0.clone(),
            and(is_protected),
        )
    }

    fn add_recreate(&mut self, recreate: &Recreate, is_skipped: &str) {
        let rule = self.translator.rule;
        let mut judged = Mask::default();
        for path in &recreate.fields.paths {
            judged.keep_path(path);
        }
        if !self.route.can_change(&judged) {
            return;
        }
        self.judged.add(&judged);
        self.read.this.add(&Reads::of(&recreate.fields.guard, &rule.lets).this);
        let is_skipped = is_skipped.to_owned();
        let is_unchanged = self.translator.respects(rule, &recreate.fields);
        let message = Message::plain(format!(
            "a change to {} needs the object to be recreated; apply it with `kmolt apply`",
            listed(&recreate.fields.paths, 4, "or")
        ));
        // A forced delete would take the dependents, or the data, with it.
        if recreate.orphan || holds_data(self.translator.rules, rule) || !self.is_on_object() {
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

    fn warnings(mut self) -> Option<Draft<'b>> {
        let rule = self.translator.rule;
        let selected = self.translator.selected(rule);
        let is_waived = self.translator.is_waived(rule);
        let is_skipped = or([is_skipped(&selected), is_waived.clone()]);
        for check in self.checks(Severity::Warn) {
            let passes = self.translator.passes(rule, check, NEW);
            self.judges_creates |= !check.uses.old;
            self.add_check(or([is_skipped.clone(), passes]), check);
        }
        // Controllers write to subresources all the time, so those get no second policy for the rest.
        if !self.is_on_object() {
            return self.finish_for_selection(Purpose::Warn, selected);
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
            self.add_filter_check(or([not(&selected.filter_fails), is_waived]));
        }
        self.finish_for_selection(Purpose::Warn, selected)
    }

    fn freeze(mut self) -> Option<Draft<'b>> {
        let rule = self.translator.rule;
        let rotate = rule.rotate.as_ref()?;
        let mut paths = rotate.paths.clone();
        paths.extend(rotate.paths.iter().map(secret::stored_path));
        let message = Message::plain(format!(
            "this is a revision, so {} may not change; change the object that it is a revision of",
            listed(&rotate.paths, 4, "and")
        ));
        self.add(
            unchanged(&paths, &[], Additions::Reported, self.translator.rule.kubernetes),
            message,
            Reason::Forbidden,
        );

        let mut labels = rule.selection.labels.0.clone();
        labels.retain(|requirement| requirement.key != marks::SOURCE);
        labels.push(Requirement { key: marks::REVISION.into(), test: LabelTest::Exists });
        let mut is_revision = vec![
            has_labels(OLD, &labels),
            has_revision_name(&format!("{OLD}.metadata")),
            format!("{}.orValue('') != 'true'", mark(OLD, marks::SOURCE)),
        ];
        if let Some(filter) = &rule.selection.filter
            && rule.selection_obstacle().is_none()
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

    fn finish_for_selection(self, purpose: Purpose, selected: Selected) -> Option<Draft<'b>> {
        let selection = &self.translator.rule.selection;
        let labels = selection.labels.0.clone();
        let compares_numbers =
            labels.iter().any(|label| matches!(label.test, LabelTest::Above(_) | LabelTest::Below(_)));
        let object_selector_is_enough =
            selection.filter.is_none() && !compares_numbers && !matches!(self.route, Route::Scale { .. });
        let condition =
            if object_selector_is_enough { TRUE.into() } else { or([selected.applies, selected.filter_fails]) };
        self.finish(purpose, labels, condition)
    }

    fn finish(self, purpose: Purpose, labels: Vec<Requirement>, condition: String) -> Option<Draft<'b>> {
        let is_on_object = self.is_on_object();
        let Builder { mut translator, catalog, route, mut validations, judges_creates, judged, mut read } = self;
        if validations.is_empty() {
            return None;
        }
        if purpose == Purpose::Deny && is_on_object {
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
        let Translator { rules, rule, variables, now } = translator;
        let selection = &rule.selection;
        for selection in admitted_waivers(rules, rule, now).map(|waiver| &waiver.selection).chain([selection]) {
            read.this.add(&Reads::of(&selection.filter, &[]).this);
            if !selection.labels.0.is_empty() {
                read.this.keep(&["metadata", "labels"]);
            }
        }
        let kind = match route {
            Route::Scale { .. } | Route::Eviction(_) => TRUE.into(),
            _ => is_selected_kind(&selection.kinds, catalog),
        };
        let in_scope = and([kind, route.changes_any(&judged), has_address(selection), condition]);
        let parent = route.parent_for(&read);
        let mut draft =
            Draft { route, parent, purpose, judges_creates, labels, match_condition: None, variables, validations };
        if is_on_object {
            draft.limit_to(in_scope);
        } else {
            draft.limit_to_route(&in_scope);
        }
        Some(draft)
    }
}

/// The fields whose change can make `check` fail.
fn judged_fields(rule: &Rule, check: &Check) -> Mask {
    let mut judged = Mask::default();
    for path in check.test.paths() {
        // A `require` of the status is left to the evaluator.
        if check.uses.old || !path.starts_at("status") {
            judged.keep_path(path);
        }
    }
    if let Test::Assert(expression) = &check.test {
        for path in Reads::of([expression], &rule.lets).this.ends() {
            // What only `oldSelf.status` says is the setting of a change, and a controller has to be able to move it on.
            if check.uses.status || !path.starts_at("status") {
                judged.keep_path(&path);
            }
        }
    }
    judged
}

/// The match condition lets through what the `where` fails on, which the checks must then skip.
fn is_skipped(selected: &Selected) -> String {
    if selected.filter_fails == FALSE { FALSE.into() } else { not(&selected.applies) }
}

fn holds_data(rules: &RuleSet, rule: &Rule) -> bool {
    let mut facts = rule.selection.kinds.iter().flat_map(|kind| rules.facts_touching(kind));
    facts.any(|facts| !facts.holds_data.is_empty())
}
