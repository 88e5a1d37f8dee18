//! A rule's `immutable`, `require` and `assert` over one object.

use super::{
    Bucket, Caller, Fault, Finding, FindingOrigin, Inputs, Joins, Scope, refused_changes, restricted_changes, selects,
};
use crate::diagnostic::Severity;
use crate::ir::{Check, Expr, Field, Node, Root, Rule, RuleSet, Test};
use crate::object::{Object, Path, Segment, Value};
use crate::schema::Catalog;
use crate::wording::{listed, with_article};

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
        match (selects(&rule.selection, self.new), was) {
            (_, Some(Ok(true))) => Ok(true),
            (Ok(selected), _) => Ok(selected),
            (Err(fault), was) => {
                let only_warns = !rule.reacts()
                    && rule.grace.is_none()
                    && rule.recreates.is_empty()
                    && rule.checks.iter().all(|check| !check.severity.fails());
                let was_broken = self.ratchets && matches!(was, Some(Err(old)) if old.is_about_the_object());
                let severity = if only_warns || was_broken { Severity::Warn } else { Severity::Error };
                Err(Finding { severity, ..Finding::of_fault(rule, self.written, fault) }.into())
            }
        }
    }

    /// Adds the findings of a rule that applies. Returns the parts of the join index that it read.
    pub fn judge(&self, rule: &'j Rule, findings: &mut Vec<Finding>) -> Vec<Bucket> {
        let scope = self.scope(rule);
        // An object that enters the selection was no violator.
        let was_selected = || self.old.is_some_and(|(_, old)| selects(&rule.selection, old).unwrap_or(true));
        let judge = Judge { ratchets: self.ratchets && was_selected(), ..*self };
        findings.extend(rule.checks.iter().filter_map(|check| judge.check(rule.into(), &rule.lets, check, &scope)));
        scope.into_buckets()
    }

    pub fn check(
        &self,
        origin: FindingOrigin,
        lets: &[crate::ir::Let],
        check: &Check,
        scope: &Scope<'_>,
    ) -> Option<Finding> {
        let lacks_status = matches!(check.test, Test::Assert(_))
            && check.uses.status
            && self.new.uid().is_none()
            && self.new.value().get("status").is_none();
        if (check.uses.old && self.old.is_none()) || (check.uses.request && self.caller.is_none()) {
            return None;
        }
        let mut finding = match self.failure(check, scope) {
            Ok(failure) => {
                let failure = failure?;
                let message = check.message.as_ref().map_or(failure.message, |message| scope.render(message));
                Finding::new(origin, check.severity, self.written, message).at(failure.paths)
            }
            Err(fault) => {
                let finding = Finding::of_fault(origin, self.written, fault);
                if lacks_status {
                    finding.help("a manifest has no `status`; guard the check with `!has(self.status) || …`")
                } else {
                    finding
                }
            }
        };
        if !check.severity.fails() {
            finding.severity = Severity::Warn;
        } else if self.ratchets && self.failed_before(lets, check) {
            finding = Finding { severity: Severity::Warn, ..finding }
                .help("the live object fails this too, so it is only a warning");
        }
        Some(finding.by(&check.site))
    }

    fn failed_before(&self, lets: &[crate::ir::Let], check: &Check) -> bool {
        let Some((written, new)) = self.old.filter(|_| check.can_excuse()) else { return false };
        let before = Judge { written, new, old: None, ..*self };
        let scope =
            Scope::new(lets, Inputs { this: new.value(), old: None, caller: self.caller, joins: Some(self.joins) });
        before.failure(check, &scope).map_or_else(|fault| fault.is_about_the_object(), |failure| failure.is_some())
    }

    fn failure(&self, check: &Check, scope: &Scope<'_>) -> Result<Option<Failure>, Fault> {
        Ok(match (&check.test, self.old) {
            (Test::Immutable(immutable), Some((_, old))) => {
                let refused = || refused_changes(self.rules, self.catalog, old, self.new);
                let paths: Vec<Path> = restricted_changes(immutable, (old, self.new), scope, refused)?
                    .into_iter()
                    .map(|change| change.path)
                    .collect();
                (!paths.is_empty())
                    .then(|| Failure { message: format!("{} may not change", listed(&paths, 3, "and")), paths })
            }
            (Test::Immutable(_) | Test::Subresource(_), _) => None,
            (Test::Require(fields), _) => self.lacking(fields),
            (Test::Assert(expression), _) => (!scope.test(expression)?)
                .then(|| Failure { message: describe_failure(&check.test), paths: paths_read(expression) }),
        })
    }

    fn lacking(&self, fields: &[Field]) -> Option<Failure> {
        let mut problems = Vec::new();
        for field in fields.iter().filter(|field| self.written.uid().is_some() || !field.path.starts_at("status")) {
            find_problems(field, Some(self.written.value()), &mut Path::default(), &mut problems);
        }
        let missing: Vec<&Path> =
            problems.iter().filter(|(_, mistyped)| mistyped.is_none()).map(|(path, _)| path).collect();
        let missing = (!missing.is_empty()).then(|| {
            format!("{} {} required", listed(&missing, 5, "and"), if missing.len() == 1 { "is" } else { "are" })
        });
        let message = missing
            .into_iter()
            .chain(problems.iter().filter_map(|(_, mistyped)| mistyped.clone()))
            .collect::<Vec<_>>()
            .join("; ");
        (!problems.is_empty()).then(|| Failure { message, paths: problems.into_iter().map(|(path, _)| path).collect() })
    }
}

/// Adds each place where `field` is missing, or has the wrong type, with a message for the latter.
fn find_problems(field: &Field, value: Option<&Value>, at: &mut Path, problems: &mut Vec<(Path, Option<String>)>) {
    let rest = &field.path.0[at.0.len()..];
    let mut descend = |segment, child| {
        at.0.push(segment);
        find_problems(field, child, at, problems);
        at.0.pop();
    };
    match (value.filter(|value| !value.is_null()), rest.first()) {
        // What is required of every item holds where there are none.
        (None, _) if field.optional || rest.contains(&Segment::Each) => {}
        (None, _) => problems.push((at.join(rest), None)),
        (Some(value), Some(Segment::Each)) => {
            value.children().for_each(|(segment, child)| descend(segment, Some(child)))
        }
        (Some(value), Some(segment)) => descend(segment.clone(), segment.child_of(value)),
        (Some(value), None) => {
            if let Some(ty) = field.ty.filter(|ty| !ty.accepts(value)) {
                problems.push((
                    at.clone(),
                    Some(format!(
                        "`{at}` must be {}, not {}",
                        with_article(ty.name()),
                        with_article(value.type_name())
                    )),
                ));
            }
        }
    }
}

/// The fields of `self` that an expression names, so that a finding can point at them.
fn paths_read(expression: &Expr) -> Vec<Path> {
    if let Some((root, fields)) = expression.as_chain() {
        return if root == Root::This && !fields.is_empty() { vec![Path::of(&fields)] } else { Vec::new() };
    }
    if let Node::Call {
        function: function @ (crate::ir::Function::Label | crate::ir::Function::Annotation),
        arguments,
        ..
    } = &expression.node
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
