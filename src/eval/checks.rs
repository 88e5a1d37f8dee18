//! A rule's `immutable`, `grow only`, `require` and `assert` over one object.

use super::kept::{Loss, describe_losses, losses};
use super::keyed_lists::pairing_help;
use super::require::{Unmet, describe_unmet, unmet_fields};
use super::{
    Bucket, Caller, Fault, Finding, FindingOrigin, Inputs, Joins, Scope, refused_changes, restricted_changes, selects,
};
use crate::diagnostic::Severity;
use crate::ir::reads::Reads;
use crate::ir::{Check, Expr, Field, Function, Immutable, Kept, Let, Measure, Node, Root, Rule, RuleSet, Test};
use crate::object::placeholder::{find_text, is_placeholder};
use crate::object::shown::Secrecy;
use crate::object::{Object, Path};
use crate::schema::Catalog;
use crate::source::Site;
use crate::wording::listed;

/// One object, or one update, before the rules.
#[derive(Clone, Copy)]
pub struct Judge<'j> {
    pub rules: &'j RuleSet,
    pub catalog: &'j Catalog,
    pub joins: &'j Joins,
    /// `None` skips the checks that read `request`.
    pub caller: Option<&'j Caller>,
    /// The manifest, which `require` reads and findings point at.
    pub written: &'j Object,
    /// With its defaults.
    pub new: &'j Object,
    /// As written, and with its defaults.
    pub old: Option<(&'j Object, &'j Object)>,
    /// Whether what the old object fails too is only a warning.
    pub ratchets: bool,
    /// Whether a deployer may yet fill in the object's placeholders.
    pub has_placeholders: bool,
}

struct Failure {
    message: String,
    paths: Vec<Path>,
}

/// What a failed check says when its author gave no message, and admission knows no more than the statement.
pub fn describe_failure(test: &Test) -> String {
    match test {
        Test::Immutable(immutable) if immutable.paths.is_empty() => "a fixed field may not change".into(),
        Test::Immutable(immutable) => format!("{} may not change", listed(&immutable.paths, 4, "and")),
        Test::Kept(kept) => {
            let paths = test.paths();
            let written = paths
                .iter()
                .filter(|path| !paths.iter().any(|above| above.0.len() < path.0.len() && above.covers(path)));
            let may_change = kept.fields.iter().all(|field| field.measure == Measure::Presence);
            format!("{} {}", listed(written, 4, "and"), if may_change { "may not be removed" } else { "may only grow" })
        }
        Test::Require(fields) => format!("{} must be set", listed(fields.iter().map(|field| &field.path), 4, "and")),
        Test::Subresource(_) => "the subresource must be served".into(),
        Test::Assert(expression) => format!("`{expression}` is false"),
    }
}

impl<'j> Judge<'j> {
    pub fn scope(&self, rule: &'j Rule) -> Scope<'j> {
        let old = self.old.map(|(_, old)| old.value());
        Scope::new(&rule.lets, Inputs { this: self.new.value(), old, caller: self.caller, joins: Some(self.joins) })
    }

    /// Whether the rule selects the old or the new object.
    pub fn applies(&self, rule: &Rule) -> Result<bool, Box<Finding>> {
        let was = self.old.map(|(_, old)| selects(&rule.selection, old));
        let is = selects(&rule.selection, self.new);
        if matches!(was, Some(Ok(true))) {
            return Ok(true);
        }
        is.map_err(|fault| {
            let failed_before = self.ratchets && matches!(was, Some(Err(old)) if old.is_about_the_object());
            let severity = if only_warns(rule) || failed_before { Severity::Warn } else { Severity::Error };
            Box::new(Finding {
                severity,
                is_waivable: !rule.has_actions(),
                ..Finding::of_fault(rule, self.written, fault)
            })
        })
    }

    /// Adds the findings of a rule that applies. Returns the parts of the join index that it read.
    pub fn judge(&self, rule: &'j Rule, findings: &mut Vec<Finding>) -> Vec<Bucket> {
        let scope = self.scope(rule);
        // An object that only now enters the selection has no earlier failure to be excused by.
        let was_selected = || self.old.is_some_and(|(_, old)| selects(&rule.selection, old).unwrap_or(true));
        let judge = Judge { ratchets: self.ratchets && was_selected(), ..*self };
        findings.extend(rule.checks.iter().filter_map(|check| judge.check(rule.into(), &rule.lets, check, &scope)));
        scope.into_buckets()
    }

    pub fn check(&self, origin: FindingOrigin, lets: &[Let], check: &Check, scope: &Scope<'_>) -> Option<Finding> {
        if (check.uses.old && self.old.is_none()) || (check.uses.request && self.caller.is_none()) {
            return None;
        }
        let outcome = self.failure(check, scope);
        if let Err(fault) = &outcome
            && let Some(at) = self.placeholder_behind(fault, check, lets)
        {
            return Some(Finding::of_placeholder(origin, self.written, at).by(&check.site).waivable());
        }
        let mut finding = match outcome {
            Ok(None) => return None,
            Ok(Some(failure)) => {
                let message = check.message.as_ref().map_or(failure.message, |message| scope.render(message));
                let help = self.pairing_help(check, &failure.paths);
                Finding { help, ..Finding::new(origin, check.severity, self.written, message).at(failure.paths) }
            }
            Err(fault) if self.reads_absent_status(check) => Finding::of_fault(origin, self.written, fault)
                .help("a manifest has no `status`; guard the check with `!has(self.status) || …`"),
            Err(fault) => Finding::of_fault(origin, self.written, fault),
        };
        if !check.severity.fails() {
            finding.severity = Severity::Warn;
        } else if self.ratchets && self.failed_before(lets, check) {
            finding = Finding { severity: Severity::Warn, ..finding }
                .help("the live object fails this too, so it is only a warning");
        }
        Some(finding.by(&check.site).waivable())
    }

    /// Where `check` reads a placeholder, if that can be why it has no result.
    fn placeholder_behind(&self, fault: &Fault, check: &Check, lets: &[Let]) -> Option<Path> {
        if !self.has_placeholders || !fault.is_about_the_object() || fault.is_missing_field() {
            return None;
        }
        let fields = Reads::of_check(check, lets).this;
        let is_wanted = |text: &str| is_placeholder(text) && !text.trim_end().contains('\n');
        let mut sides = [self.new].into_iter().chain(self.old.map(|(_, old)| old));
        sides.find_map(|side| Some(find_text(&fields.apply(side.value()), &is_wanted)?.0))
    }

    fn pairing_help(&self, check: &Check, found: &[Path]) -> Option<String> {
        let (_, old) = self.old?;
        if !check.uses.old {
            return None;
        }
        pairing_help(&check.test.paths(), found, self.catalog.shape_of(self.new), old, self.new)
    }

    fn reads_absent_status(&self, check: &Check) -> bool {
        matches!(check.test, Test::Assert(_))
            && check.uses.status
            && self.new.uid().is_none()
            && self.new.value().get("status").is_none()
    }

    /// Whether the old object, judged as if it were new, fails `check` too.
    fn failed_before(&self, lets: &[Let], check: &Check) -> bool {
        let Some((written, new)) = self.old else { return false };
        if !check.can_excuse() {
            return false;
        }
        let before = Judge { written, new, old: None, ..*self };
        let scope =
            Scope::new(lets, Inputs { this: new.value(), old: None, caller: self.caller, joins: Some(self.joins) });
        match before.failure(check, &scope) {
            Ok(failure) => failure.is_some(),
            Err(fault) => fault.is_about_the_object(),
        }
    }

    fn failure(&self, check: &Check, scope: &Scope<'_>) -> Result<Option<Failure>, Fault> {
        match &check.test {
            Test::Immutable(immutable) => self.immutable_failure(immutable, scope),
            Test::Kept(kept) => self.kept_failure(kept, &check.site, scope),
            Test::Require(fields) => Ok(self.require_failure(fields)),
            // This one is about the CRD, not its objects.
            Test::Subresource(_) => Ok(None),
            Test::Assert(expression) => {
                if scope.test(expression)? {
                    return Ok(None);
                }
                Ok(Some(Failure { message: describe_failure(&check.test), paths: paths_read(expression) }))
            }
        }
    }

    fn immutable_failure(&self, immutable: &Immutable, scope: &Scope<'_>) -> Result<Option<Failure>, Fault> {
        let Some((_, old)) = self.old else { return Ok(None) };
        let refused = || refused_changes(self.rules, self.catalog, old, self.new);
        let changes = restricted_changes(immutable, (old, self.new), scope, refused)?;
        if changes.is_empty() {
            return Ok(None);
        }
        let paths: Vec<Path> = changes.into_iter().map(|change| change.path).collect();
        Ok(Some(Failure { message: format!("{} may not change", listed(&paths, 3, "and")), paths }))
    }

    fn kept_failure(&self, kept: &Kept, site: &Site, scope: &Scope<'_>) -> Result<Option<Failure>, Fault> {
        let Some((_, old)) = self.old else { return Ok(None) };
        let losses = losses(&kept.fields, old.value(), self.new.value());
        if losses.is_empty() {
            return Ok(None);
        }
        if let Some(guard) = &kept.guard
            && !scope.test(guard)?
        {
            return Ok(None);
        }
        if self.has_placeholders && losses.iter().all(Loss::is_about_placeholder) {
            return Err(Fault::invalid("a placeholder has no order".into(), site));
        }
        let message = describe_losses(&losses, &Secrecy::new(self.new, self.rules.secret_copies(self.new.kind())));
        Ok(Some(Failure { message, paths: losses.into_iter().map(|loss| loss.path).collect() }))
    }

    fn require_failure(&self, fields: &[Field]) -> Option<Failure> {
        let unmet = unmet_fields(fields, self.written);
        if unmet.is_empty() {
            return None;
        }
        Some(Failure { message: describe_unmet(&unmet), paths: unmet.into_iter().map(Unmet::into_path).collect() })
    }
}

/// Whether nothing in `rule` can refuse or change an object.
fn only_warns(rule: &Rule) -> bool {
    !rule.has_actions() && rule.checks.iter().all(|check| !check.severity.fails())
}

/// The fields of `self` that an expression names, so that a finding can point at them.
fn paths_read(expression: &Expr) -> Vec<Path> {
    if let Some((root, fields)) = expression.as_chain() {
        return if root == Root::This && !fields.is_empty() { vec![Path::of(&fields)] } else { Vec::new() };
    }
    if let Node::Call { function: function @ (Function::Label | Function::Annotation), arguments, .. } =
        &expression.node
        && let (Some((Root::This, fields)), Some(key)) = (arguments[0].as_chain(), arguments[1].as_text())
    {
        return vec![Path::of(&fields).child("metadata").child(&format!("{}s", function.name())).child(key)];
    }
    let mut paths = Vec::new();
    for path in expression.children().into_iter().flat_map(paths_read) {
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    paths
}
