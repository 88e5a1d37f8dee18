//! `set`, `condition` and `when`.

use jiff::SignedDuration;

use super::scope::Scope;
use super::types::{STRING, Ty};
use crate::diagnostic::Code;
use crate::ir::{Action, Condition, Expr, Rule, Set, When, frozen_text};
use crate::object::{Path, Segment, Text, canonical, marks};
use crate::source::Span;
use crate::syntax::tree::{self, Block, Statement, StatementKind, Word};
use crate::wording::with_article;

/// With the hash and the mark's prefix, this much of a rule's name fits an annotation's key.
const NAME_IN_MARK: usize = 40;

fn is_settable(path: &Path) -> bool {
    match path.0.iter().map_while(Segment::as_field).collect::<Vec<_>>()[..] {
        ["metadata", "labels" | "annotations", key, ..] => !marks::is_bookkeeping(key) && key != marks::ALLOW_DELETE,
        ["metadata", "labels" | "annotations"] => true,
        ["metadata" | "apiVersion" | "kind", ..] | ["status"] => false,
        [] => !path.0.is_empty(),
        _ => true,
    }
}

/// FROZEN: it names the marks that hold the `when`'s timer. `rule` holds the `when`s above this one.
fn when_id(rule: &Rule, condition: &Expr) -> Text {
    let text = frozen_text(condition);
    let repeats = rule.whens.iter().filter(|when| frozen_text(&when.condition) == text).count();
    let hash = canonical::short_hash(&format!("{}\n{text}\n{repeats}", rule.name));
    format!("{}.{hash}", &rule.name[..rule.name.len().min(NAME_IN_MARK)]).into()
}

impl Scope<'_, '_> {
    pub fn set(&mut self, statement: &tree::Set, span: Span) -> Option<Set> {
        let written = &statement.path;
        let (path, shapes) = self.single_path(written)?;
        let field = Ty::of_shapes(&shapes);
        let (value, ty) = self.about_object(&statement.value);
        let ty = match ty {
            Ty::Optional(inner) => (*inner).clone(),
            Ty::Scalar("duration" | "timestamp" | "quantity" | "version" | "semver" | "url" | "ip" | "cidr") => {
                Ty::Scalar("string")
            }
            ty => ty,
        };
        if !is_settable(&path) {
            self.report(Code::Misplaced, written.span, format!("`{path}` cannot be set"))
                .help("in `metadata` a rule sets only labels and annotations, and none of kmolt's own");
        } else if path.starts_at("stringData") {
            self.report(
                Code::Misplaced,
                written.span,
                "`stringData` is never stored, so it cannot be kept equal to anything",
            )
            .help("set `data`, to base64");
        } else if path.0.iter().any(|segment| segment.as_field().is_none()) {
            self.report(Code::Misplaced, written.span, "`set` cannot reach into a list")
                .help("set the whole list; one with keys is merged item by item");
        } else if !field.can_equal(&ty) {
            let message =
                format!("`{path}` is {}, and this is {}", with_article(field.name()), with_article(ty.name()));
            self.report(Code::Type, value.site.span, message).help("convert it, as with `string(…)` or `int(…)`");
        }
        let guard = statement.guard.as_ref().map(|guard| self.condition(guard));
        Some(Set { path, value, force: statement.force, guard, is_secret: false, site: self.site(span) })
    }

    pub fn status_condition(&mut self, written: &tree::Condition, span: Span) -> Condition {
        let tree::Condition { name, value, reason, message } = written;
        if !self.target.shapes.iter().any(|shape| shape.at(&Path::of(&["status", "conditions"]).0).is_some()) {
            // A CRD may yet gain the field; until then the evaluator reports that it cannot write.
            let code = if self.target.custom { Code::UndeclaredField } else { Code::UnknownField };
            self.report(code, name.span, "the kind has no `status.conditions`")
                .help("declare it in the CRD, or `set` another field");
        }
        let message = message.as_ref().map(|message| self.message(message, Scope::about_object));
        let reason = reason.as_ref().map(|reason| self.reason(reason));
        Condition { name: name.text.clone(), value: self.condition(value), reason, message, site: self.site(span) }
    }

    fn reason(&mut self, written: &tree::Expr) -> Expr {
        let (reason, ty) = self.about_object(written);
        if !ty.can_equal(&STRING) {
            self.report(
                Code::Type,
                written.span,
                format!("a reason is a string, and this is {}", with_article(ty.name())),
            )
            .help(Condition::REASON_FORM);
        } else if let Some(text) = reason.as_text()
            && !Condition::is_valid_reason(text)
        {
            self.report(Code::InvalidValue, written.span, format!("`{text}` cannot be a reason"))
                .help(Condition::REASON_FORM);
        }
        reason
    }

    pub fn when(
        &mut self,
        rule: &Rule,
        condition: &tree::Expr,
        hold: Option<&Word>,
        actions: &Block,
        span: Span,
    ) -> When {
        let condition = self.condition(condition);
        let mut runs = actions.statements.iter().filter(|action| matches!(action.kind, StatementKind::Run { .. }));
        if let Some(second) = runs.nth(1) {
            self.report(Code::ConflictingRules, second.span, "a `when` starts one Job")
                .help("put this `run` in a `when` of its own");
        }
        When {
            id: when_id(rule, &condition),
            condition,
            hold: hold.map_or(SignedDuration::ZERO, |word| self.duration(word)),
            actions: actions.statements.iter().filter_map(|action| self.action(action)).collect(),
            site: self.site(span),
        }
    }

    fn action(&mut self, statement: &Statement) -> Option<Action> {
        match &statement.kind {
            StatementKind::Set(set) => self.set(set, statement.span).map(Action::Set),
            StatementKind::Warn(message) => Some(Action::Warn(self.message(message, Scope::about_object))),
            StatementKind::Delete => Some(Action::Delete),
            StatementKind::Run { cron_job, most } => self.run(cron_job, most.as_ref()),
            _ => {
                self.report(Code::Misplaced, statement.span, "a `when` holds only `set`, `warn`, `delete` and `run`")
                    .help("move this up into the rule");
                None
            }
        }
    }

    fn run(&mut self, cron_job: &Word, most: Option<&Word>) -> Option<Action> {
        let is_name = |name: &str| {
            !name.is_empty() && name.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b"-.".contains(&b))
        };
        let Some((namespace, name)) =
            cron_job.text.split_once('/').filter(|(namespace, name)| is_name(namespace) && is_name(name))
        else {
            self.report(Code::InvalidValue, cron_job.span, "expected a namespace and the name of a CronJob")
                .help("write `run \"NAMESPACE/CRONJOB\"`");
            return None;
        };
        let most = match most {
            Some(word) => self.job_limit(word)?,
            None => 1,
        };
        Some(Action::Run { namespace: namespace.into(), name: name.into(), most })
    }

    /// The number of `at most`.
    fn job_limit(&mut self, word: &Word) -> Option<usize> {
        match word.text.parse() {
            Ok(limit) if limit > 0 => Some(limit),
            _ => {
                self.report(Code::InvalidValue, word.span, "no Job could ever start").help("write `at most 1` or more");
                None
            }
        }
    }
}
