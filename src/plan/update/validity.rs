//! Findings about an object that the API server would find invalid.

use super::misfits::misfit_findings;
use super::target::Target;
use super::written_path::written_path;
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::object::{Object, Path, Value, marks, secret};
use crate::plan::model::{Context, Plan};
use crate::plan::server::{Emptied, Prediction, body_of, secrecy_of, without_emptied_fields};
use crate::schema::Shape;
use crate::schema::stored::Storage;
use crate::validation::{Problem, Validator, Verdict, api_problem, manifest_problems, null_problems};

/// For one object. A manifest that is indented wrongly can have hundreds.
const MAX_FINDINGS: usize = 20;

pub const SAME_AS_EARLIER: &str = "the earlier manifest is the same, so this is only a warning";

/// What the server is asked to do with a desired object.
#[derive(Clone, Copy)]
pub enum Request<'r> {
    Create,
    Update(&'r Prediction),

    /// Nothing is sent, as the manifest is the same as the earlier one. Its problems only warn.
    Unchanged(&'r Prediction),

    /// Nothing is sent, and the server has the object already.
    None,
}

/// Adds the findings to `plan`.
pub fn judge_validity(context: Context<'_>, target: &Target<'_>, request: Request<'_>, plan: &mut Plan) {
    // That has a finding of its own, and any other might show its values.
    if secret::malformed_place(target.written.value()).is_some() {
        return;
    }
    let findings = match (&context.options.validator, request) {
        (Some(validator), _) => {
            if !has_constraints(context, &target.written) && !matches!(request, Request::None) {
                plan.unvalidated.insert(target.written.kind().clone());
            }
            Validation { context, validator, target }.findings(request)
        }
        (None, Request::Create | Request::Update(_)) => misfit_findings(context, target),
        (None, Request::Unchanged(_) | Request::None) => Vec::new(),
    };
    if !findings.is_empty() {
        let mut invalid = Plan { findings, ..Plan::default() };
        invalid.waive(context, &context.with_defaults(&target.written));
        plan.merge(invalid);
    }
}

/// A kind that Kubernetes does not serve has a finding instead.
fn has_constraints(context: Context<'_>, object: &Object) -> bool {
    match context.catalog.of(object) {
        Some(schema) => !schema.custom || schema.definition.is_some(),
        None => api_problem(context.catalog, object).is_some(),
    }
}

struct Validation<'v> {
    context: Context<'v>,
    validator: &'v Validator,
    target: &'v Target<'v>,
}

impl Validation<'_> {
    fn findings(&self, request: Request<'_>) -> Vec<Finding> {
        let mut problems: Vec<Problem> = api_problem(self.context.catalog, &self.target.written).into_iter().collect();
        // The schema of a version that is not served says nothing.
        if problems.iter().all(|problem| problem.verdict != Verdict::Refused) {
            problems.extend(match request {
                Request::Create => self.problems(None),
                Request::Update(prediction) => self.problems(Some(prediction)),
                Request::Unchanged(prediction) => {
                    self.problems(Some(prediction)).into_iter().map(as_unchanged).collect()
                }
                Request::None => Vec::new(),
            });
        }
        let left_out = problems.split_off(problems.len().min(MAX_FINDINGS));
        if let Some(worst) = left_out.iter().min_by_key(|problem| problem.verdict != Verdict::Refused) {
            problems.push(Problem::new(
                worst.verdict,
                Path::default(),
                format!("has {} more problems", left_out.len()),
            ));
        }
        problems.iter().map(|problem| self.finding(problem)).collect()
    }

    fn finding(&self, problem: &Problem) -> Finding {
        let written = &self.target.written;
        let severity = if problem.verdict == Verdict::Refused { Severity::Deny } else { Severity::Warn };
        let message = problem.message(&secrecy_of(self.context.rules, written));
        let finding = self.target.finding(FindingOrigin::Server, severity, message);
        let paths = if problem.path.0.is_empty() { Vec::new() } else { vec![problem.path.clone()] };
        Finding { help: problem.help.clone(), ..finding.at(paths) }
    }

    fn problems(&self, prediction: Option<&Prediction>) -> Vec<Problem> {
        let Validation { context, target, .. } = *self;
        let schema = context.catalog.of(&target.written);
        let shape = context.catalog.shape_of(&target.written);
        let manifest = self.with_own_status(marks::without_server_fields(target.written.value()));
        let mut problems = manifest_problems(&manifest, shape, Storage::of(schema));
        if Storage::of(schema) == Storage::Json && !target.is_applied_by_kmolt {
            problems.extend(null_problems(&manifest, shape, &Path::default()));
        }
        let mut of_object = match prediction {
            Some(prediction) => self.problems_of_update(prediction),
            None => self.problems_of_create(),
        };
        of_object.retain(|later| !problems.iter().any(|earlier| is_explained_by(later, earlier)));
        of_object.retain(|problem| !is_written_as_null(&problem.path, &manifest, shape));
        problems.extend(of_object);
        settle_failed_rules(&mut problems, Storage::of(schema));
        problems
    }

    fn problems_of_create(&self) -> Vec<Problem> {
        let body = body_of(&self.target.manifest);
        let new = self.context.with_defaults(&body.with_value(self.as_others_send_it(body.value().clone())));
        self.in_manifest(self.validator.problems(self.context.catalog, &new, None), &new)
    }

    fn problems_of_update(&self, prediction: &Prediction) -> Vec<Problem> {
        let catalog = self.context.catalog;
        let old = &prediction.old;
        let Emptied { successor, null_maps } = without_emptied_fields(self.context, prediction);
        let new = successor.with_value(self.as_others_send_it(successor.value().clone()));
        let mut problems = self.validator.problems(catalog, &new, Some(old));
        problems.extend(null_maps.into_iter().map(|path| {
            let text = "is left with no fields, which the server refuses from another tool's server-side apply";
            Problem::new(Verdict::Doubtful, path, text).help("leave it out")
        }));
        if problems.is_empty() {
            return problems;
        }
        // A server has accepted the old object, so it has other feature gates or spares what it already holds.
        if old.uid().is_some() && Storage::of(catalog.of(old)) == Storage::GoTypes {
            let accepted = self.validator.problems(catalog, old, None);
            problems.retain(|problem| !accepted.contains(problem));
        }
        let mut problems = self.in_manifest(problems, &new);
        let alone = self.problems_of_create();
        let as_create = self.in_manifest(self.validator.problems(catalog, &new, None), &new);
        for problem in problems.iter_mut().filter(|problem| as_create.contains(problem) && !alone.contains(problem)) {
            problem.help = Some(
                "the manifest alone is valid, but a field that it does not own stays on the live object; remove that first"
                    .into(),
            );
        }
        problems
    }

    /// `value` with what kmolt leaves out of a manifest. A Secret's key with no value is stored as an empty one.
    fn as_others_send_it(&self, mut value: Value) -> Value {
        let written = self.target.written.value();
        if secret::is_secret(written) && !self.target.is_applied_by_kmolt {
            let entries = written.entries_at(&["data"]).iter().chain(written.entries_at(&["stringData"]));
            for (key, _) in entries.filter(|(_, text)| text.is_null()) {
                value.set_at(&["data", key], "");
            }
        }
        self.with_own_status(value)
    }

    /// Without the status subresource, a custom resource's `status` is a field like any other.
    fn with_own_status(&self, mut value: Value) -> Value {
        let written = &self.target.written;
        if let Some(status) = written.value().get("status")
            && self.context.catalog.of(written).is_some_and(|schema| schema.definition.is_some() && !schema.status)
        {
            value.set_at(&["status"], status.without_nulls());
        }
        value
    }

    /// Gives each problem the path that its place in `stored` has in the manifest.
    fn in_manifest(&self, mut problems: Vec<Problem>, stored: &Object) -> Vec<Problem> {
        let written = &self.target.written;
        for problem in &mut problems {
            problem.path =
                written_path(&problem.path, stored.value(), written.value(), self.context.catalog.shape_of(written));
        }
        problems
    }
}

fn as_unchanged(problem: Problem) -> Problem {
    if problem.verdict != Verdict::Refused {
        return problem;
    }
    Problem { verdict: Verdict::Doubtful, ..problem }.help(SAME_AS_EARLIER)
}

/// A value that does not decode, or an item that is repeated, fails the later checks too.
fn is_explained_by(later: &Problem, earlier: &Problem) -> bool {
    earlier.verdict == Verdict::Refused && earlier.path.covers(&later.path)
}

/// kmolt drops nulls from a manifest, but the server keeps one in a `nullable` field, which then counts as set.
fn is_written_as_null(path: &Path, manifest: &Value, shape: Shape<'_>) -> bool {
    path.get(manifest).is_some_and(Value::is_null) && shape.at(&path.0).is_some_and(|field| field.nullable)
}

/// A rule that fails to evaluate is usually due to another problem. If there is none, the server refuses a custom
/// resource for it, and a fact has met something that it was not written for.
fn settle_failed_rules(problems: &mut Vec<Problem>, storage: Storage) {
    if problems.iter().any(|problem| problem.verdict == Verdict::Refused) {
        problems.retain(|problem| problem.verdict == Verdict::Refused || problem.verdict == Verdict::Doubtful);
    }
    for problem in problems.iter_mut().filter(|problem| problem.verdict == Verdict::RuleFailed) {
        problem.verdict = if storage == Storage::Json { Verdict::Refused } else { Verdict::Unchecked };
    }
}
