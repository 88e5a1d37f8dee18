//! References, whose longer forms only a project's facts may use, and how those facts give way to the user's.

use super::load::{File, Library};
use super::scope::Scope;
use super::sets::Expanded;
use super::types::Ty;
use crate::diagnostic::Code;
use crate::ir::{Facts, KindPattern, Referrers, Relation, RuleSet};
use crate::object::Path;
use crate::schema::Type;
use crate::source::Span;
use crate::syntax::tree::{self, Entry};
use crate::wording::with_article;

/// Drops what the projects say of a kind's data, and of its users, where the user's own facts say otherwise.
/// References to the same place are settled when they are read, and aliases by the order of the facts.
pub fn yield_to_users(rules: &mut RuleSet) {
    if rules.facts.iter().all(|facts| facts.project.is_none()) {
        return;
    }
    let asked_for: Vec<&Facts> = rules.facts.iter().filter(|facts| facts.project.is_none()).collect();
    let kinds_where = |says: fn(&Facts) -> bool| -> Vec<KindPattern> {
        asked_for.iter().filter(|facts| says(facts)).flat_map(|facts| facts.kinds.clone()).collect()
    };
    let with_data = kinds_where(|facts| !facts.is_built_in() && !facts.holds_data.is_empty());
    let with_referrers = kinds_where(|facts| !facts.referrers.is_empty());
    let mut unused = kinds_where(|facts| !facts.is_built_in() && facts.users_known);
    unused.retain(|kind| !with_referrers.iter().any(|other| other.overlaps(kind)));

    for facts in rules.facts.iter_mut().filter(|facts| facts.project.is_some()) {
        let is_among = |kinds: &[KindPattern]| facts.kinds.iter().all(|own| kinds.iter().any(|kind| kind.covers(own)));
        if is_among(&with_data) {
            facts.holds_data.clear();
        }
        if is_among(&unused) {
            facts.referrers.clear();
        }
    }
}

impl<'c> Scope<'_, 'c> {
    pub(super) fn require_project_file(&mut self, file: &File, form: &str, span: Span) {
        if !file.describes_project() {
            self.report(Code::Misplaced, span, format!("{form} is only for the facts that come with kmolt"))
                .help("describe a reference with `used by KINDS at PATHS`, or `held by KINDS at PATHS`");
        }
    }

    pub(super) fn referrers(&mut self, facts: &mut Facts, file: &'c File, written: &'c tree::Referrers, span: Span) {
        let relation = match written.relation {
            tree::Relation::Used => Relation::Uses,
            tree::Relation::Held => Relation::Holds,
            tree::Relation::Written => Relation::Writes,
            tree::Relation::Owned => Relation::Owns,
        };
        if relation.writes() {
            self.require_project_file(file, &format!("`{} by`", relation.word()), span);
        } else if let Some(clause) = written.namespace.iter().chain(&written.name).chain(&written.guard).next() {
            self.require_project_file(file, "`in`, `named` or `if` on a reference", clause.span);
        }
        if relation == Relation::Uses
            && let Some(name) = &written.name
        {
            self.report(Code::Misplaced, name.span, "a computed name cannot be rewritten").help("write `held by`");
        }

        let target = self.target_of(file, &written.kinds);
        facts.referrers.extend(self.for_each_variant(target, |scope| {
            let paths = if scope.checked && file.describes_project() {
                scope.paths_of_names(file, &written.paths)
            } else {
                scope.paths(file, &written.paths)
            };
            scope.it = Some(scope.type_of_holders(&paths));
            let referrers = Referrers {
                paths,
                kinds: scope.target.kinds.clone(),
                relation,
                namespace: written.namespace.as_ref().map(|namespace| scope.about_object(namespace).0),
                name: written.name.as_ref().map(|name| scope.about_object(name).0),
                guard: written.guard.as_ref().map(|guard| scope.condition(guard)),
                is_of_project: file.library == Library::Project,
                ends_at_names: file.describes_project(),
                site: scope.site(span),
            };
            scope.it = None;
            referrers
        }));
        facts.users_known |= relation == Relation::Uses;
    }

    fn type_of_holders(&self, paths: &[Path]) -> Ty<'c> {
        if !self.checked {
            return Ty::Dyn;
        }
        let mut holders = Vec::new();
        for path in paths {
            let holder = &path.0[..Referrers::holder_depth(path)];
            holders.extend(self.target.shapes.iter().filter_map(|root| root.at(holder)));
        }
        Ty::of_shapes(&holders)
    }

    /// The paths of a project's reference, each checked to end at a string. A CRD may have only part of a pod spec, so
    /// of the paths that a standard set brings, one is enough.
    fn paths_of_names(&mut self, file: &'c File, entries: &'c [Entry]) -> Vec<Path> {
        let mut paths = Vec::new();
        for entry in entries {
            let fields = self.expand(file, std::slice::from_ref(entry)).fields;
            let exists = |field: &Expanded<'_>| self.target.shapes.iter().any(|root| root.at(&field.path.0).is_some());
            let has_part_of_set = fields.iter().any(|field| field.file.is_standard() && exists(field));
            let is_excused = |field: &Expanded<'_>| has_part_of_set && field.file.is_standard() && !exists(field);
            let required: Vec<Expanded<'c>> = fields.into_iter().filter(|field| !is_excused(field)).collect();
            for field in required {
                self.check_is_name(&field);
                paths.push(field.path);
            }
        }
        paths
    }

    fn check_is_name(&mut self, field: &Expanded<'c>) {
        let shapes = self.check_field(field);
        if !shapes.iter().any(|shape| matches!(shape.ty, Type::String | Type::Any))
            && let Some(shape) = shapes.first()
        {
            let span = field.through.map_or(field.written.span, |set| set.span);
            self.report(Code::Type, span, format!("`{}` is {}, not a name", field.path, with_article(shape.ty.name())))
                .help("end the path at the string, and say what stands beside it with `in` and `if`");
        }
    }
}
