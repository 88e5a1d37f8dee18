//! The server refuses a CRD with a default that its own schema does not allow.

use super::constraints::{Constraints, Dialect};
use super::decoding::problem_of;
use super::problem::{Problem, Verdict};
use super::programs::RegexBudget;
use super::reader::Reader;
use super::walk::{Place, Walk};
use crate::object::{Path, Segment, Value};
use crate::schema::stored::{Misfit, misfits};
use crate::schema::{KubernetesVersion, Shape, from_crd};

pub fn default_problems(crd: &Value, kubernetes: KubernetesVersion) -> Vec<Problem> {
    let mut search = Search { kubernetes, regex_budget: RegexBudget::default(), problems: Vec::new() };
    let versions = crd.items_at(&["spec", "versions"]);
    let mut reader = Reader::new(Dialect::Crd, kubernetes);
    for schema in from_crd(crd) {
        let position = versions.iter().position(|version| version.str_at(&["name"]) == Some(&schema.version));
        if let (Some(position), Some(definition)) = (position, &schema.definition) {
            let path = Path::of(&["spec", "versions"]).join(&[Segment::Index(position)]);
            search.visit(
                schema.shape(),
                &reader.read(&definition.schema),
                &path.child("schema").child("openAPIV3Schema"),
            );
        }
    }
    search.problems
}

struct Search {
    kubernetes: KubernetesVersion,
    regex_budget: RegexBudget,
    problems: Vec<Problem>,
}

impl Search {
    /// `at` is where the CRD has the schema of `shape`.
    fn visit(&mut self, shape: Shape<'_>, constraints: &Constraints, at: &Path) {
        for (name, field) in &constraints.fields {
            let at = at.child("properties").child(name);
            if let Some(default) = shape.defaults.get(name) {
                self.check(default, shape.field_or_any(name), field, &at.child("default"));
            }
            self.visit(shape.field_or_any(name), field, &at);
        }
        if let Some(each) = &constraints.each {
            let keyword = if constraints.is_map { "additionalProperties" } else { "items" };
            self.visit(shape.item(), each, &at.child(keyword));
        }
    }

    fn check(&mut self, default: &Value, shape: Shape<'_>, constraints: &Constraints, at: &Path) {
        let mut walk = Walk::new(default, self.kubernetes);
        let place = Place { value: default, old: None, shape, is_ratcheted: false };
        walk.visit_as(Dialect::Crd, &self.regex_budget, place, constraints);
        // The server lets a default repeat an item.
        let misfits = misfits(default, shape).into_iter().filter(|misfit| !matches!(misfit, Misfit::Repeated { .. }));
        let mut problems: Vec<Problem> = misfits.filter_map(|misfit| problem_of(misfit, default, shape)).collect();
        problems.extend(walk.problems);
        problems.retain(|problem| problem.verdict == Verdict::Refused);
        self.problems.extend(problems.into_iter().map(|problem| Problem { path: at.join(&problem.path.0), ..problem }));
    }
}
