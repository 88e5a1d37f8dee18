//! A `rule` item: its selection, `let`s, checks and lifecycle.

use jiff::SignedDuration;

use super::context::{Context, Scope};
use super::load::File;
use super::types::Ty;
use crate::diagnostic::{Code, Severity};
use crate::ir::{
    Binding, Check, Expr, Function, Immutable, Join, Let, Node, Others, Recreate, Root, Rotate, Rule, Subresource,
    Test, Uses,
};
use crate::object::{Path, secret};
use crate::source::Span;
use crate::syntax::tree::{self, Outcome, OutcomeKind, Statement, StatementKind, Word};

const DEFAULT_GRACE: SignedDuration = SignedDuration::from_mins(5);

pub fn lower<'c>(context: &mut Context<'c>, file: &'c File, written: &'c tree::Rule) -> Rule {
    let mut scope = Scope::new(context, &file.source, !file.standard);
    let statements = &written.body.statements;
    scope.incomplete = written.body.incomplete;
    scope.target = scope.target_of(&written.selection.kinds);
    scope.let_names = statements.iter().filter_map(let_name).map(|name| name.text.clone()).collect();
    let mut selection = scope.selection(&written.selection, scope.target.kinds.clone());
    selection.filter = written.selection.filter.as_ref().map(|filter| scope.condition(filter));
    let mut description: Vec<&str> =
        file.source.comments_above(written.span.start).filter(|line| !line.starts_with("kmolt:")).collect();
    description.reverse();
    let mut rule = Rule {
        name: written.name.text.clone(),
        description: description.join(" "),
        selection,
        lets: Vec::new(),
        checks: Vec::new(),
        recreates: Vec::new(),
        rotate: None,
        grace: None,
        collect_site: None,
        sets: Vec::new(),
        conditions: Vec::new(),
        whens: Vec::new(),
        site: scope.site(written.name.span),
    };
    statements.iter().for_each(|statement| scope.define(statement));
    statements.iter().for_each(|statement| scope.statement(&mut rule, file, statement));
    rule.grace = rule.grace.or(rule.rotate.as_ref().map(|_| DEFAULT_GRACE));
    rule.lets = scope.lets;
    rule
}

fn let_name(statement: &Statement) -> Option<&Word> {
    if let StatementKind::Let(name, _) | StatementKind::LetAll(name, _) = &statement.kind { Some(name) } else { None }
}

/// The first equality of `filter` that has `it` alone on one side.
fn find_join(filter: &Expr, lets: &[Let]) -> Option<Join> {
    let only_it = |side: &Expr| {
        let mut reads_let = false;
        side.walk(&mut |inner| reads_let |= matches!(inner.node, Node::Let(..)));
        let uses = side.uses(lets);
        uses.it && !reads_let && Uses { it: false, ..uses }.is_constant()
    };
    let joins = filter.conjuncts().into_iter().filter_map(|conjunct| {
        let Node::Call { function: Function::Equal, arguments, .. } = &conjunct.node else { return None };
        let (theirs, ours) =
            if only_it(&arguments[0]) { (&arguments[0], &arguments[1]) } else { (&arguments[1], &arguments[0]) };
        (only_it(theirs) && !ours.uses(lets).it).then(|| Join { theirs: theirs.clone(), ours: ours.clone() })
    });
    // A key that differs from object to object splits the index best. Many objects share a namespace.
    let is_namespace = |side: &Expr| side.as_chain().is_some_and(|(_, fields)| fields == ["metadata", "namespace"]);
    joins.min_by_key(|join| (join.ours.uses(lets).is_constant(), is_namespace(&join.theirs)))
}

impl<'c> Scope<'_, 'c> {
    /// A true-or-false expression about one object.
    pub fn condition(&mut self, written: &tree::Expr) -> Expr {
        let typed = self.about_object(written);
        self.boolean(typed)
    }

    pub fn assertion(&mut self, written: &tree::Expr) -> Expr {
        let typed = self.about_change(written);
        self.boolean(typed)
    }

    fn define(&mut self, statement: &Statement) {
        let (name, value, ty, depth, uses) = match &statement.kind {
            StatementKind::Let(name, written) => {
                let (value, ty) = self.about_change(written);
                let (depth, uses) = (self.depth_of(written.depth, &value), value.uses(&self.lets));
                (name, Binding::Value(value), ty, depth, uses)
            }
            StatementKind::LetAll(name, written) => {
                let target = self.target_of(&written.kinds);
                let item = Ty::of_shapes(&target.shapes);
                let mut selection = self.selection(written, target.kinds);
                self.it = Some(item.clone());
                selection.filter = written.filter.as_ref().map(|filter| self.condition(filter));
                self.it = None;
                let filter = selection.filter.as_ref();
                let depth = filter
                    .zip(written.filter.as_ref())
                    .map_or(1, |(filter, written)| self.depth_of(written.depth, filter));
                let uses = Uses {
                    others: true,
                    it: false,
                    ..filter.map(|filter| filter.uses(&self.lets)).unwrap_or_default()
                };
                let join = filter.and_then(|filter| find_join(filter, &self.lets));
                self.context.next_others_id += 1;
                (
                    name,
                    Binding::All(Box::new(Others { id: self.context.next_others_id, selection, join })),
                    Ty::list(item),
                    depth,
                    uses,
                )
            }
            _ => return,
        };
        let is_reserved = Root::ALL.iter().any(|root| root.name() == name.text)
            || ["true", "false", "null"].contains(&name.text.as_str());
        if is_reserved || self.lets.iter().any(|binding| binding.name == name.text) {
            self.report(Code::Name, name.span, format!("the name `{}` is taken", name.text))
                .help("choose another: a value never changes");
            return;
        }
        self.lets.push(Let { name: name.text.clone(), value, uses, site: self.site(statement.span) });
        // Past the limit an error has been reported; forgetting the type keeps types shallow too.
        self.let_types.push((if depth > 2 * crate::syntax::MAX_DEPTH { Ty::Dyn } else { ty }, depth));
    }

    fn statement(&mut self, rule: &mut Rule, file: &'c File, statement: &'c Statement) {
        let (span, site) = (statement.span, self.site(statement.span));
        match &statement.kind {
            StatementKind::Let(..) | StatementKind::LetAll(..) => {}
            StatementKind::Immutable(written) => {
                let fields = self.immutable(file, written);
                match written.outcome {
                    Some(Outcome { kind: OutcomeKind::Recreate { orphan }, .. }) => {
                        rule.recreates.push(Recreate { fields, orphan, site })
                    }
                    _ => rule.checks.push(self.check(Test::Immutable(fields), written.outcome.as_ref(), span)),
                }
            }
            StatementKind::Require(entries, outcome) => {
                let test = Test::Require(self.required_fields(file, entries));
                rule.checks.push(self.check(test, outcome.as_ref(), span));
            }
            StatementKind::Subresource(name, outcome) => {
                let test = Test::Subresource(self.subresource(name));
                rule.checks.push(self.check(test, outcome.as_ref(), span));
            }
            StatementKind::Assert(expression, outcome) => {
                let test = Test::Assert(self.assertion(expression));
                rule.checks.push(self.check(test, outcome.as_ref(), span));
            }
            StatementKind::Rotate(entries) => {
                let mut paths = self.paths(file, entries);
                paths.sort();
                paths.dedup();
                if rule.rotate.replace(Rotate { paths, site }).is_some() {
                    self.report(Code::ConflictingRules, span, "the rule already rotates")
                        .help("list all the paths in one `rotate`");
                }
            }
            StatementKind::Collect(duration) => {
                rule.collect_site = Some(site);
                if rule.grace.replace(self.duration(duration)).is_some() {
                    self.report(Code::ConflictingRules, span, "the rule already collects").help("keep one `collect`");
                }
            }
            StatementKind::Set { path, value, force } => rule.sets.push(self.set(path, value, *force, span)),
            StatementKind::Condition { name, value, message } => {
                rule.conditions.push(self.status_condition(name, value, message.as_ref(), span))
            }
            StatementKind::When { condition, hold, actions } => {
                rule.whens.push(self.when(rule, condition, hold.as_ref(), actions, span))
            }
            StatementKind::Warn(_) | StatementKind::Delete | StatementKind::Run { .. } => {
                self.report(Code::Misplaced, span, "an action stands outside any `when`")
                    .help("put it in `when EXPR { … }`; to warn of a violation write `assert EXPR else warn`");
            }
            StatementKind::Default(_)
            | StatementKind::UsedByNothing
            | StatementKind::Referrers { .. }
            | StatementKind::HoldsData { .. } => {
                self.report(Code::Misplaced, span, "this is a fact, not a policy").help("put it in `kind KIND { … }`");
            }
        }
    }

    pub fn immutable(&mut self, file: &'c File, written: &'c tree::Immutable) -> Immutable {
        let (expansion, roots) = (self.context.expand(file, &written.paths), self.target.shapes.clone());
        expansion.fields.iter().for_each(|field| drop(self.check_field(field, &roots)));
        let is_secret = self.target.kinds.iter().all(|kind| kind.literal().is_some_and(|kind| kind.is("", "Secret")));
        let stored = |path: Path| if is_secret { secret::stored_path(&path) } else { path };
        Immutable {
            paths: expansion.fields.into_iter().map(|field| stored(field.path)).collect(),
            fact_fields: expansion.fact_fields.is_some(),
            except: self.paths(file, &written.except).into_iter().map(stored).collect(),
            once_set: written.once_set,
            guard: written.guard.as_ref().map(|guard| self.assertion(guard)),
        }
    }

    pub fn check(&mut self, test: Test, outcome: Option<&Outcome>, span: Span) -> Check {
        let severity = match outcome {
            None | Some(Outcome { kind: OutcomeKind::Deny, .. }) => Severity::Deny,
            Some(Outcome { kind: OutcomeKind::Warn, .. }) => Severity::Warn,
            Some(Outcome { kind: OutcomeKind::Recreate { .. }, span, .. }) => {
                self.report(Code::Misplaced, *span, "only `immutable` can recreate")
                    .help("write `else deny` or `else warn`");
                Severity::Deny
            }
        };
        let mut uses = test.expression().map(|expression| expression.uses(&self.lets)).unwrap_or_default();
        let in_status = |path: &Path| path.starts_at("status");
        match &test {
            Test::Immutable(immutable) => {
                uses = uses.and(Uses { this: true, old: true, status: immutable.paths.iter().any(in_status), ..uses })
            }
            Test::Require(fields) => {
                uses = Uses { this: true, status: fields.iter().any(|field| in_status(&field.path)), ..uses }
            }
            Test::Subresource(_) | Test::Assert(_) => {}
        }
        let message = outcome
            .and_then(|outcome| outcome.message.as_ref())
            .map(|message| self.message(message, Scope::about_change));
        Check { test, severity, message, uses, site: self.site(span) }
    }

    fn subresource(&mut self, name: &Word) -> Subresource {
        let wanted = if name.text == "scale" { Subresource::Scale } else { Subresource::Status };
        let catalog = self.context.catalog;
        let schemas = self
            .target
            .kinds
            .iter()
            .flat_map(|kind| catalog.matching(&kind.group, kind.version.as_deref(), &kind.kind));
        let lacking = schemas
            .filter(|schema| !schema.custom)
            .find(|schema| !if wanted == Subresource::Scale { schema.scale } else { schema.status });
        if name.text != "scale" && name.text != "status" {
            self.report(Code::Name, name.span, format!("there is no `{}` subresource", name.text))
                .help("write `status` or `scale`");
        } else if let Some(schema) = lacking {
            self.report(Code::UnknownField, name.span, format!("`{}` has no `{}` subresource", schema.kind, name.text))
                .help("a built-in kind cannot gain one; remove the statement");
        }
        wanted
    }

    pub fn duration(&mut self, word: &Word) -> SignedDuration {
        const LONGEST: i64 = 3650 * 86_400;
        let seconds = word.text.split_inclusive(char::is_alphabetic).try_fold(0_i64, |total, part| {
            let (number, unit) = part.split_at(part.len() - 1);
            let scale = [("d", 86_400), ("h", 3600), ("m", 60)]
                .iter()
                .find(|(name, _)| *name == unit)
                .map_or(1, |(_, scale)| *scale);
            total.checked_add(number.parse::<i64>().ok()?.checked_mul(scale)?).filter(|total| *total <= LONGEST)
        });
        if seconds.is_none() {
            self.report(Code::Limit, word.span, "the duration is longer than the limit of `3650d`");
        }
        SignedDuration::from_secs(seconds.unwrap_or(LONGEST))
    }
}
