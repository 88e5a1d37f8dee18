//! A `rule` item: its selection, and where each of its statements goes.

use jiff::SignedDuration;

use super::context::Context;
use super::lets::let_name;
use super::load::File;
use super::scope::Scope;
use crate::diagnostic::Code;
use crate::ir::{Expansion, KindPattern, Recreate, Restart, Rotate, Rule, Selection, Test};
use crate::object::{Path, Segment};
use crate::source::{Source, Span};
use crate::syntax::tree::{self, Entry, Outcome, OutcomeKind, Statement, StatementKind};

/// How long a rule that rotates, and has no `collect`, keeps an unreferenced revision.
const DEFAULT_GRACE: SignedDuration = SignedDuration::from_mins(5);

pub fn lower<'c>(context: &mut Context<'c>, file: &'c File, written: &'c tree::Rule) -> Vec<Rule> {
    let mut scope = Scope::of_file(context, file);
    // The rules of a standard pack have to fit the params and aliases that the user gives.
    scope.checked = true;
    scope.incomplete = written.body.incomplete;
    scope.let_names = written.body.statements.iter().filter_map(let_name).map(|name| name.text.clone()).collect();
    let target = scope.target_of(file, &written.selection.kinds);
    let mut variants = scope.for_each_variant(target, |scope| scope.rule(file, written));
    for (position, rule) in variants.iter_mut().enumerate() {
        rule.variant = position;
    }
    variants
}

/// The comment above `offset` as one line, without directives such as `# kmolt: allow(…)`.
fn description_above(source: &Source, offset: usize) -> String {
    let mut lines: Vec<&str> = source.comments_above(offset).filter(|line| !line.starts_with("kmolt:")).collect();
    lines.reverse();
    lines.join(" ")
}

impl<'c> Scope<'_, 'c> {
    fn rule(&mut self, file: &'c File, written: &'c tree::Rule) -> Rule {
        let mut rule = Rule {
            name: written.name.text.clone(),
            variant: 0,
            kubernetes: self.context.catalog.kubernetes(),
            description: description_above(&file.source, written.span.start),
            selection: self.selection_of_target(&written.selection),
            lets: Vec::new(),
            checks: Vec::new(),
            recreates: Vec::new(),
            undeletables: Vec::new(),
            restart: None,
            expansion: None,
            rotate: None,
            grace: None,
            collect_site: None,
            sets: Vec::new(),
            conditions: Vec::new(),
            whens: Vec::new(),
            site: self.site(written.name.span),
        };
        // Every statement sees every `let`, even one below it.
        for statement in &written.body.statements {
            self.define(file, statement);
        }
        for statement in &written.body.statements {
            self.statement(&mut rule, file, statement);
        }
        if rule.rotate.is_some() && rule.grace.is_none() {
            rule.grace = Some(DEFAULT_GRACE);
        }
        rule.lets = std::mem::take(&mut self.lets);
        self.let_types.clear();
        rule
    }

    /// The selection of a rule or a waiver, whose `where` is about `self`.
    pub fn selection_of_target(&mut self, written: &tree::Selection) -> Selection {
        let selection = self.selection(written, self.target.kinds.clone());
        Selection { filter: written.filter.as_ref().map(|filter| self.condition(filter)), ..selection }
    }

    fn sorted_paths(&mut self, file: &'c File, entries: &'c [Entry]) -> Vec<Path> {
        let mut paths = self.paths(file, entries);
        paths.sort();
        paths.dedup();
        paths
    }

    fn rotate(&mut self, rule: &mut Rule, paths: Vec<Path>, span: Span) {
        if paths.iter().flat_map(|path| &path.0).any(|segment| matches!(segment, Segment::ByKey(_))) {
            self.report(Code::Misplaced, span, "`rotate` cannot pair items with `[by …]`")
                .help("a revision is frozen as a whole, the order of its items included; write `[*]`");
        }
        if rule.rotate.replace(Rotate { paths, site: self.site(span) }).is_some() {
            self.report(Code::ConflictingRules, span, "the rule already rotates")
                .help("list all the paths in one `rotate`");
        }
    }

    fn expand_claims(&mut self, span: Span) -> Expansion {
        let is_stateful_set = |kind: &&KindPattern| kind.literal().is_some_and(|kind| kind.is("apps", "StatefulSet"));
        if let Some(other) = self.target.kinds.iter().find(|kind| !is_stateful_set(kind)) {
            let message = format!("`expand claims` is for `apps/StatefulSet`, and the rule selects `{other}`");
            self.report(Code::Misplaced, span, message).help("put it in a rule of its own");
        }
        Expansion { site: self.site(span) }
    }

    fn statement(&mut self, rule: &mut Rule, file: &'c File, statement: &'c Statement) {
        let span = statement.span;
        let site = self.site(span);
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
            StatementKind::RequireOnceSet(entries, outcome) => {
                let test = Test::Kept(self.once_set(file, entries));
                rule.checks.push(self.check(test, outcome.as_ref(), span));
            }
            StatementKind::Grow(written) => {
                let test = Test::Kept(self.grow_only(file, written));
                rule.checks.push(self.check(test, written.outcome.as_ref(), span));
            }
            StatementKind::Undeletable { guard, outcome } => {
                rule.undeletables.push(self.undeletable(guard.as_ref(), outcome.as_ref(), span))
            }
            StatementKind::Rotate(entries) => {
                let paths = self.sorted_paths(file, entries);
                self.rotate(rule, paths, span);
            }
            StatementKind::Restart(entries) => {
                let paths = self.sorted_paths(file, entries);
                if rule.restart.replace(Restart { paths, site }).is_some() {
                    self.report(Code::ConflictingRules, span, "the rule already restarts users")
                        .help("list all the paths in one `restart`");
                }
            }
            StatementKind::ExpandClaims => rule.expansion = Some(self.expand_claims(span)),
            StatementKind::Collect(duration) => {
                rule.collect_site = Some(site);
                if rule.grace.replace(self.duration(duration)).is_some() {
                    self.report(Code::ConflictingRules, span, "the rule already collects").help("keep one `collect`");
                }
            }
            StatementKind::Set(set) => rule.sets.extend(self.set(set, span)),
            StatementKind::Condition(written) => rule.conditions.push(self.status_condition(written, span)),
            StatementKind::When { condition, hold, actions } => {
                rule.whens.push(self.when(rule, condition, hold.as_ref(), actions, span))
            }
            StatementKind::Warn(_) | StatementKind::Delete | StatementKind::Run { .. } => {
                self.report(Code::Misplaced, span, "an action stands outside any `when`")
                    .help("put it in `when EXPR { … }`; to warn of a violation write `assert EXPR else warn`");
            }
            StatementKind::Default(_)
            | StatementKind::Alias { .. }
            | StatementKind::UsedByNothing
            | StatementKind::Referrers(_)
            | StatementKind::Ready(_)
            | StatementKind::Failed(_)
            | StatementKind::Opaque(_)
            | StatementKind::HoldsData { .. } => {
                self.report(Code::Misplaced, span, "this is a fact, not a policy").help("put it in `kind KIND { … }`");
            }
        }
    }
}
