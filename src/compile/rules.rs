//! A `rule` item: its selection, and where each of its statements goes.

use jiff::SignedDuration;

use super::context::Context;
use super::lets::let_name;
use super::load::File;
use super::scope::Scope;
use crate::diagnostic::Code;
use crate::ir::{Recreate, Rotate, Rule, Test};
use crate::source::Source;
use crate::syntax::tree::{self, Outcome, OutcomeKind, Statement, StatementKind};

/// How long a rule that rotates, and has no `collect`, keeps an unreferenced revision.
const DEFAULT_GRACE: SignedDuration = SignedDuration::from_mins(5);

pub fn lower<'c>(context: &mut Context<'c>, file: &'c File, written: &'c tree::Rule) -> Rule {
    let mut scope = Scope::of_file(context, file);
    let statements = &written.body.statements;
    scope.incomplete = written.body.incomplete;
    scope.target = scope.target_of(&written.selection.kinds);
    scope.let_names = statements.iter().filter_map(let_name).map(|name| name.text.clone()).collect();
    let mut selection = scope.selection(&written.selection, scope.target.kinds.clone());
    selection.filter = written.selection.filter.as_ref().map(|filter| scope.condition(filter));
    let mut rule = Rule {
        name: written.name.text.clone(),
        description: description_above(&file.source, written.span.start),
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
    // Every statement sees every `let`, even one below it.
    for statement in statements {
        scope.define(statement);
    }
    for statement in statements {
        scope.statement(&mut rule, file, statement);
    }
    if rule.rotate.is_some() && rule.grace.is_none() {
        rule.grace = Some(DEFAULT_GRACE);
    }
    rule.lets = scope.lets;
    rule
}

/// The comment above `offset` as one line, without directives such as `# kmolt: allow(…)`.
fn description_above(source: &Source, offset: usize) -> String {
    let mut lines: Vec<&str> = source.comments_above(offset).filter(|line| !line.starts_with("kmolt:")).collect();
    lines.reverse();
    lines.join(" ")
}

impl<'c> Scope<'_, 'c> {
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
            StatementKind::Set(set) => rule.sets.push(self.set(set, span)),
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
}
