//! Checks as ValidatingAdmissionPolicies. They need nothing of kmolt's to be running.

use k8s_openapi::api::admissionregistration::v1::{
    MatchResources, NamedRuleWithOperations, ParamKind, ParamRef, RuleWithOperations, ValidatingAdmissionPolicy,
    ValidatingAdmissionPolicyBinding, ValidatingAdmissionPolicyBindingSpec, ValidatingAdmissionPolicySpec,
};

use super::draft::{Draft, Purpose};
use super::metadata::cluster_scoped;
use super::placement::{PolicySize, placement, waiver_notes};
use super::route::{Parent, Route};
use super::selection::{Operation, object_selector, outside_own_namespace, resource_rule};
use super::settings::Settings;
use super::validations::drafts;
use crate::ir::{KindPattern, Rule, RuleSet};
use crate::object::{Value, api_version, value};
use crate::schema::{Catalog, Schema};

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
        for draft in drafts(rules, catalog, rule, settings.now) {
            if draft.is_too_large() {
                size = PolicySize::TooLarge;
                continue;
            }
            for variant in variants(&draft, settings) {
                let name = policy_name(rule, &draft, &variant);
                let spec = policy_spec(&draft, &variant, rule, catalog);
                let policy =
                    ValidatingAdmissionPolicy { metadata: cluster_scoped(&name), spec: Some(spec), status: None };
                objects.extend([value!(policy), value!(binding(&name, &draft, &variant))]);
            }
        }
        for note in placement(rule, catalog, settings, size) {
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
    }
    notes.extend(waiver_notes(rules, catalog, settings));
    objects
}

fn policy_name(rule: &Rule, draft: &Draft<'_>, variant: &Variant<'_>) -> String {
    let number = if rule.variant == 0 { String::new() } else { format!(".{}", rule.variant + 1) };
    format!("kmolt-{}{number}{}{}{}", rule.name, draft.route.suffix(rule), draft.purpose.suffix(), variant.suffix)
}

fn variants<'d>(draft: &'d Draft<'_>, settings: &Settings) -> Vec<Variant<'d>> {
    if draft.purpose == Purpose::Warn || settings.audit {
        vec![Variant { suffix: "", operations: draft.operations(), failure_policy: "Fail", validation_action: "Warn" }]
    } else if matches!(draft.route, Route::Delete | Route::Eviction(_)) {
        // Refusing a deletion loses nothing, whatever the reason.
        vec![Variant { suffix: "", operations: draft.operations(), ..DENY_CREATES }]
    } else if draft.judges_creates && matches!(draft.route, Route::Object) {
        vec![DENY_UPDATES, DENY_CREATES]
    } else {
        vec![DENY_UPDATES]
    }
}

fn policy_spec(
    draft: &Draft<'_>,
    variant: &Variant<'_>,
    rule: &Rule,
    catalog: &Catalog,
) -> ValidatingAdmissionPolicySpec {
    let of_schema = |schema: &Schema| vec![KindPattern::exactly(&schema.kind)];
    let (kinds, subresource) = match &draft.route {
        Route::Object | Route::Delete => (rule.selection.kinds.clone(), None),
        Route::Subresource { name, kinds, .. } => (kinds.clone(), Some(*name)),
        Route::Scale { schema, .. } => (of_schema(schema), Some("scale")),
        Route::Eviction(schema) => (of_schema(schema), Some("eviction")),
    };
    let resource_rules =
        kinds.iter().map(|kind| for_any_name(resource_rule(kind, catalog, variant.operations), subresource));
    // A Scale or an Eviction has none of its object's labels.
    let has_labels = !matches!(draft.route, Route::Scale { .. } | Route::Eviction(_));
    let match_constraints = MatchResources {
        match_policy: Some("Equivalent".into()),
        namespace_selector: Some(outside_own_namespace()),
        object_selector: if has_labels { object_selector(&draft.labels) } else { None },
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
        param_kind: param_kind(draft),
        ..Default::default()
    }
}

fn param_kind(draft: &Draft<'_>) -> Option<ParamKind> {
    let (Route::Scale { schema, .. } | Route::Eviction(schema), Parent::Params) = (&draft.route, draft.parent) else {
        return None;
    };
    Some(ParamKind {
        api_version: Some(api_version(&schema.kind.group, &schema.version)),
        kind: Some(schema.kind.kind.to_string()),
    })
}

fn for_any_name(rule: RuleWithOperations, subresource: Option<&str>) -> NamedRuleWithOperations {
    let RuleWithOperations { api_groups, api_versions, operations, mut resources, scope } = rule;
    if let Some(subresource) = subresource {
        for resource in resources.iter_mut().flatten() {
            *resource += &format!("/{subresource}");
        }
    }
    NamedRuleWithOperations { api_groups, api_versions, operations, resources, scope, resource_names: None }
}

fn binding(name: &str, draft: &Draft<'_>, variant: &Variant<'_>) -> ValidatingAdmissionPolicyBinding {
    // With no namespace, the params are those in the namespace of the request.
    let parents = ParamRef {
        selector: Some(object_selector(&draft.labels).unwrap_or_default()),
        parameter_not_found_action: Some("Allow".into()),
        ..Default::default()
    };
    let spec = ValidatingAdmissionPolicyBindingSpec {
        param_ref: (draft.parent == Parent::Params).then_some(parents),
        policy_name: Some(name.into()),
        validation_actions: Some(vec![variant.validation_action.into()]),
        ..Default::default()
    };
    ValidatingAdmissionPolicyBinding { metadata: cluster_scoped(name), spec: Some(spec) }
}
