//! Checks as ValidatingAdmissionPolicies. They have no params, so they need nothing of kmolt's to be running.

use k8s_openapi::api::admissionregistration::v1::{
    MatchResources, NamedRuleWithOperations, RuleWithOperations, ValidatingAdmissionPolicy,
    ValidatingAdmissionPolicyBinding, ValidatingAdmissionPolicyBindingSpec, ValidatingAdmissionPolicySpec,
};

use super::draft::{Draft, Purpose};
use super::metadata::cluster_scoped;
use super::placement::{PolicySize, placement};
use super::selection::{Operation, object_selector, outside_own_namespace, resource_rule};
use super::settings::Settings;
use super::validations::drafts;
use crate::ir::{Rule, RuleSet};
use crate::object::{Value, value};
use crate::schema::Catalog;

/// One of the policies that a draft is installed as.
struct Variant<'d> {
    /// It follows the purpose's suffix in the name.
    suffix: &'static str,
    operations: &'d [Operation],
    failure_policy: &'static str,
    validation_action: &'static str,
}

/// Not every error can be tested for, and the server refuses one that is left as `Invalid`, on which a forced apply
/// deletes the object. So on an update it is let through, and the `.warn` policy reports it.
const DENY_UPDATES: Variant =
    Variant { suffix: "", operations: &[Operation::Update], failure_policy: "Ignore", validation_action: "Deny" };
/// On a create there is no object to lose.
const DENY_CREATES: Variant =
    Variant { suffix: ".create", operations: &[Operation::Create], failure_policy: "Fail", validation_action: "Deny" };

pub fn generate(rules: &RuleSet, catalog: &Catalog, settings: &Settings, notes: &mut Vec<String>) -> Vec<Value> {
    let mut objects = Vec::new();
    for rule in &rules.rules {
        let mut size = PolicySize::Fits;
        for draft in drafts(rules, catalog, rule) {
            if draft.is_too_large() {
                size = PolicySize::TooLarge;
                continue;
            }
            for variant in variants(&draft, settings) {
                let name = format!("kmolt-{}{}{}", rule.name, draft.purpose.suffix(), variant.suffix);
                let spec = policy_spec(&draft, &variant, rule, catalog);
                let policy =
                    ValidatingAdmissionPolicy { metadata: cluster_scoped(&name), spec: Some(spec), status: None };
                objects.extend([value!(policy), value!(binding(&name, &variant))]);
            }
        }
        notes.extend(placement(rule, settings, size));
    }
    objects
}

fn variants<'d>(draft: &'d Draft, settings: &Settings) -> Vec<Variant<'d>> {
    if draft.purpose == Purpose::Warn || settings.audit {
        vec![Variant { suffix: "", operations: draft.operations(), failure_policy: "Fail", validation_action: "Warn" }]
    } else if draft.judges_creates {
        vec![DENY_UPDATES, DENY_CREATES]
    } else {
        vec![DENY_UPDATES]
    }
}

fn policy_spec(draft: &Draft, variant: &Variant<'_>, rule: &Rule, catalog: &Catalog) -> ValidatingAdmissionPolicySpec {
    let resource_rules =
        rule.selection.kinds.iter().map(|kind| for_any_name(resource_rule(kind, catalog, variant.operations)));
    let match_constraints = MatchResources {
        match_policy: Some("Equivalent".into()),
        namespace_selector: Some(outside_own_namespace()),
        object_selector: object_selector(&draft.labels),
        resource_rules: Some(resource_rules.collect()),
        exclude_resource_rules: None,
    };
    let variables = &draft.variables.defined;
    ValidatingAdmissionPolicySpec {
        failure_policy: Some(variant.failure_policy.into()),
        match_constraints: Some(match_constraints),
        match_conditions: draft.match_condition.clone().map(|condition| vec![condition]),
        variables: if variables.is_empty() { None } else { Some(variables.clone()) },
        validations: Some(draft.validations.clone()),
        ..Default::default()
    }
}

fn for_any_name(rule: RuleWithOperations) -> NamedRuleWithOperations {
    let RuleWithOperations { api_groups, api_versions, operations, resources, scope } = rule;
    NamedRuleWithOperations { api_groups, api_versions, operations, resources, scope, resource_names: None }
}

fn binding(name: &str, variant: &Variant<'_>) -> ValidatingAdmissionPolicyBinding {
    let spec = ValidatingAdmissionPolicyBindingSpec {
        policy_name: Some(name.into()),
        validation_actions: Some(vec![variant.validation_action.into()]),
        ..Default::default()
    };
    ValidatingAdmissionPolicyBinding { metadata: cluster_scoped(name), spec: Some(spec) }
}
