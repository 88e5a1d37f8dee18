//! The contents of an admission policy, before it is named and split by operation.

use k8s_openapi::api::admissionregistration::v1::{MatchCondition, Validation};
use serde::Serialize;

use super::cel::{TRUE, and, not, or};
use super::expression::Variables;
use super::route::{Parent, Route};
use super::selection::{Operation, is_cluster_api_dry_run};
use crate::object::labels::Requirement;
use crate::object::value;

/// The server parses no more characters than this.
const LONGEST_EXPRESSION: usize = 100_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Refuses what a rule denies.
    Deny,
    /// Reports a rule's warnings, and the failures that the denying policy lets through.
    Warn,
    /// Keeps revisions from changing.
    Freeze,
}

impl Purpose {
    /// What follows the rule's name in the name of the policy.
    pub fn suffix(self) -> &'static str {
        match self {
            Purpose::Deny => "",
            Purpose::Warn => ".warn",
            Purpose::Freeze => ".frozen",
        }
    }
}

pub struct Draft<'c> {
    pub route: Route<'c>,
    pub parent: Parent,
    pub purpose: Purpose,
    /// Every policy on the object itself judges updates.
    pub judges_creates: bool,
    /// What the object selector asks for.
    pub labels: Vec<Requirement>,
    pub match_condition: Option<MatchCondition>,
    pub variables: Variables,
    pub validations: Vec<Validation>,
}

impl Draft<'_> {
    pub fn operations(&self) -> &'static [Operation] {
        match self.route {
            Route::Object if self.judges_creates => &[Operation::Create, Operation::Update],
            Route::Object | Route::Subresource { .. } | Route::Scale { .. } => &[Operation::Update],
            Route::Delete => &[Operation::Delete],
            Route::Eviction(_) => &[Operation::Create],
        }
    }

    /// Limits a policy on any other route to the requests that pass `in_scope`, and has it read the object from there.
    pub fn limit_to_route(&mut self, in_scope: &str) {
        let about_object = |expression: &str| self.route.about_object(expression, self.parent);
        for variable in &mut self.variables.defined {
            variable.expression = about_object(&variable.expression);
        }
        for validation in &mut self.validations {
            validation.expression = about_object(&validation.expression);
            validation.message_expression = validation.message_expression.as_deref().map(about_object);
        }
        let mut condition = about_object(in_scope);
        if self.parent == Parent::Params {
            // The policy runs once for each object of the kind in the namespace.
            condition = format!("dyn(params).metadata.name == request.name && {condition}");
        }
        self.set_match_condition(condition);
    }

    /// Limits the policy to the requests that pass the CEL test `in_scope` and are not Cluster API's dry runs.
    ///
    /// It gets a match condition only if it is better off with one. Most of what a policy costs is the server
    /// converting both objects: once for a match condition, and three times more if that lets the request in.
    pub fn limit_to(&mut self, in_scope: String) {
        if let Some(has_warnings) = self.warnings_as_condition(&in_scope) {
            self.set_match_condition(has_warnings);
        } else if in_scope != TRUE {
            self.set_match_condition(and([in_scope, not(&is_cluster_api_dry_run())]));
        } else {
            for validation in &mut self.validations {
                validation.expression = or([validation.expression.clone(), is_cluster_api_dry_run()]);
            }
        }
    }

    /// A match condition that lets in only the requests that get a warning.
    fn warnings_as_condition(&self, in_scope: &str) -> Option<String> {
        // A match condition sees no variables, and its one cost limit for all tests is too weak a basis for a denial.
        if self.purpose != Purpose::Warn || !self.variables.defined.is_empty() {
            return None;
        }
        let all_pass = and(self.validations.iter().map(|validation| validation.expression.clone()));
        let condition = and([in_scope.into(), not(&all_pass), not(&is_cluster_api_dry_run())]);
        (condition.len() < LONGEST_EXPRESSION / 2).then_some(condition)
    }

    fn set_match_condition(&mut self, expression: String) {
        self.match_condition = Some(MatchCondition { name: "selected".into(), expression });
    }

    pub fn is_too_large(&self) -> bool {
        self.variables.is_too_large()
            || self.match_condition.iter().any(is_too_long)
            || self.variables.defined.iter().any(is_too_long)
            || self.validations.iter().any(is_too_long)
    }
}

/// The length of the JSON bounds that of each expression in `part`.
fn is_too_long(part: &impl Serialize) -> bool {
    value!(part).to_string().len() > LONGEST_EXPRESSION
}
