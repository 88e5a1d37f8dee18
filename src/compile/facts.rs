//! A `kind` item.

use std::sync::Arc;

use super::aliases::alias_of;
use super::context::Context;
use super::load::File;
use super::paths::CheckedField;
use super::scope::Scope;
use super::sets::Expanded;
use super::types::Ty;
use crate::diagnostic::{Code, Severity};
use crate::ir::reads::{Mask, Reads};
use crate::ir::{Alias, Check, Expr, Facts, FieldDefault, HoldsData, KindPattern, RuleSet, Test};
use crate::object::{Path, Segment};
use crate::schema::Shape;
use crate::syntax::tree::{self, Block, KindEntry, Statement, StatementKind, Word, WrittenPath};
use crate::wording::with_article;

pub fn lower<'c>(context: &mut Context<'c>, file: &'c File, kinds: &'c [KindEntry], body: &'c Block) -> Vec<Facts> {
    let mut scope = Scope::of_file(context, file);
    let target = scope.target_of(file, kinds);
    scope.for_each_variant(target, |scope| {
        let mut facts = Facts {
            kinds: scope.target.kinds.clone(),
            immutables: Vec::new(),
            asserts: Vec::new(),
            defaults: Vec::new(),
            referrers: Vec::new(),
            users_known: false,
            tracked: false,
            holds_data: Vec::new(),
            aliases: Vec::new(),
            ready: None,
            failed: None,
            opaque: Vec::new(),
            project: file.project.clone(),
            statements: Vec::new(),
            site: scope.site(kinds.first().map(KindEntry::span).unwrap_or_default()),
        };
        for statement in &body.statements {
            scope.fact(&mut facts, file, statement);
            if !matches!(statement.kind, StatementKind::Referrers(_)) {
                facts.statements.push(scope.site(statement.span));
            }
        }
        facts
    })
}

/// Marks the facts about kinds whose referrers matter to some rule.
pub fn mark_tracked(rules: &mut RuleSet) {
    let following = rules.rules.iter().filter(|rule| rule.follows_references());
    let kinds: Vec<KindPattern> = following.flat_map(|rule| rule.selection.kinds.clone()).collect();
    for facts in &mut rules.facts {
        facts.tracked = is_about_any(facts, &kinds);
    }
}

/// Marks the defaults that some check can read, so that the others need not be filled in. Most checks read few
/// fields, and filling in every default of a pod spec costs more than checking it.
pub fn mark_visible_defaults(rules: &mut RuleSet) {
    let read = fields_read(rules);
    for default in rules.facts.iter_mut().flat_map(|facts| &mut facts.defaults) {
        default.is_visible = read.touches(&default.holder.child(&default.field).0);
    }
    // A default that is computed may read any other of its kind.
    let is_computed = |default: &FieldDefault| default.is_visible && !default.uses.old && !default.uses.is_constant();
    let with_computed = rules.facts.iter().filter(|facts| facts.defaults.iter().any(is_computed));
    let kinds: Vec<KindPattern> = with_computed.flat_map(|facts| facts.kinds.clone()).collect();
    for facts in rules.facts.iter_mut().filter(|facts| is_about_any(facts, &kinds)) {
        for default in &mut facts.defaults {
            default.is_visible = true;
        }
    }
}

/// What the rules read, and the facts' asserts that apply to a create.
fn fields_read(rules: &RuleSet) -> Mask {
    let mut read = Mask::default();
    for rule in &rules.rules {
        read.add(&Reads::of_rule(rule).this);
    }
    read.add(&Reads::of(rules.waivers.iter().filter_map(|waiver| waiver.selection.filter.as_ref()), &[]).this);
    let on_creates = rules.facts.iter().flat_map(|facts| &facts.asserts).filter(|check| !check.uses.old);
    read.add(&Reads::of(on_creates.flat_map(Check::expressions), &[]).this);
    read
}

fn is_about_any(facts: &Facts, kinds: &[KindPattern]) -> bool {
    facts.kinds.iter().any(|own| kinds.iter().any(|kind| own.overlaps(kind)))
}

impl<'c> Scope<'_, 'c> {
    fn fact(&mut self, facts: &mut Facts, file: &'c File, statement: &'c Statement) {
        let policy = "what you want belongs in `rule NAME for KIND { … }`";
        match &statement.kind {
            StatementKind::Immutable(written) => {
                let immutable = self.immutable(file, written);
                if written.outcome.is_some() || immutable.fact_fields {
                    self.report(
                        Code::Misplaced,
                        statement.span,
                        "as a fact, `immutable` takes no `else` and no bare `fields`",
                    )
                    .help(policy);
                }
                facts.immutables.push(immutable);
            }
            StatementKind::Assert(expression, outcome) => {
                let test = Test::Assert(self.assertion(expression));
                let check = self.check(test, outcome.as_ref(), statement.span);
                if check.severity != Severity::Deny {
                    self.report(Code::Misplaced, statement.span, "the server refuses, and never warns").help(policy);
                }
                facts.asserts.push(check);
            }
            StatementKind::Default(entry) => {
                for CheckedField { field, shapes } in self.fields(file, std::slice::from_ref(entry)) {
                    facts.defaults.extend(self.default(&field, &shapes));
                }
            }
            StatementKind::UsedByNothing => facts.users_known = true,
            StatementKind::Referrers(written) => self.referrers(facts, file, written, statement.span),
            StatementKind::Grow(written) if file.describes_project() => {
                let test = Test::Kept(self.grow_only(file, written));
                facts.asserts.push(self.check(test, written.outcome.as_ref(), statement.span));
            }
            StatementKind::RequireOnceSet(entries, outcome) if file.describes_project() => {
                let test = Test::Kept(self.once_set(file, entries));
                facts.asserts.push(self.check(test, outcome.as_ref(), statement.span));
            }
            StatementKind::Ready(condition) => {
                self.require_project_file(file, "`ready if`", statement.span);
                facts.ready = Some(self.condition(condition));
            }
            StatementKind::Failed(condition) => {
                self.require_project_file(file, "`failed if`", statement.span);
                facts.failed = Some(self.condition(condition));
            }
            StatementKind::Opaque(entries) => {
                self.require_project_file(file, "`opaque`", statement.span);
                facts.opaque.extend(self.paths(file, entries));
            }
            StatementKind::HoldsData { in_dependents, guard } => {
                facts.holds_data.push(HoldsData {
                    in_dependents: *in_dependents,
                    guard: guard.as_ref().map(|guard| self.condition(guard)),
                });
            }
            StatementKind::Alias { name, path } => facts.aliases.push(self.alias_fact(name, path)),
            StatementKind::RequireOnceSet(..)
            | StatementKind::Grow(_)
            | StatementKind::Undeletable { .. }
            | StatementKind::Restart(_)
            | StatementKind::ExpandClaims
            | StatementKind::Rotate(_)
            | StatementKind::Collect(_)
            | StatementKind::Require(..)
            | StatementKind::Subresource(..)
            | StatementKind::Let(..)
            | StatementKind::LetAll(..)
            | StatementKind::Set(_)
            | StatementKind::Condition(_)
            | StatementKind::When { .. }
            | StatementKind::Warn(_)
            | StatementKind::Delete
            | StatementKind::Run { .. } => {
                self.report(Code::Misplaced, statement.span, "this is a policy, not a fact").help(policy);
            }
        }
    }

    fn alias_fact(&mut self, name: &Word, written: &WrittenPath) -> Alias {
        let alias = alias_of(name, written);
        if written.alias.is_some() || alias.path.0.iter().any(|segment| segment.as_field().is_none()) {
            self.report(
                Code::Misplaced,
                written.span,
                "an alias stands for fields alone, without items or another alias",
            )
            .help("write it like `spec.template`, or `self` for the whole object");
            return alias;
        }
        for kind in self.target.kinds.clone() {
            let roots = self.roots_of(&[kind]);
            self.check_path(&alias.path, &roots, written, None);
        }
        alias
    }

    fn default(&mut self, field: &Expanded<'c>, shapes: &[Shape<'c>]) -> Option<FieldDefault> {
        let written = field.default?;
        // The expression may stand in a set of another file.
        self.in_file(field.file, |scope| match field.path.0.split_last() {
            Some((Segment::Field(name), holder)) => {
                let value = scope.default_value(field.file, written, holder, shapes);
                Some(FieldDefault {
                    holder: Path(holder.to_vec()),
                    field: name.clone(),
                    uses: value.uses(&[]),
                    is_visible: true,
                    value,
                })
            }
            _ => {
                scope
                    .report(Code::Misplaced, field.written.span, "a default fills a field, not a list's item")
                    .help("end the path at a field");
                None
            }
        })
    }

    fn default_value(
        &mut self,
        file: &File,
        written: &tree::Expr,
        holder: &[Segment],
        shapes: &[Shape<'c>],
    ) -> Arc<Expr> {
        let key = (file.source.name.clone(), written.span);
        if !self.checked
            && let Some(known) = self.context.standard_defaults.get(&key)
        {
            return known.clone();
        }
        let holders: Vec<Shape<'c>> = self.target.shapes.iter().filter_map(|shape| shape.at(holder)).collect();
        self.it = Some(Ty::of_shapes(&holders));
        let (value, ty) = self.about_change(written);
        self.it = None;
        let wanted = Ty::of_shapes(shapes);
        if !wanted.can_equal(&ty) {
            let message =
                format!("the field is {}, and its default is {}", with_article(wanted.name()), with_article(ty.name()));
            self.report(Code::Type, written.span, message).help("give it the field's type");
        }
        let value = Arc::new(value);
        self.context.standard_defaults.insert(key, value.clone());
        value
    }
}
