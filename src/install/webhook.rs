//! The mutating webhook for sources, with its Service and the Secret for its certificate.

use k8s_openapi::api::admissionregistration::v1::{
    MatchCondition, MutatingWebhook, MutatingWebhookConfiguration, ServiceReference, WebhookClientConfig,
};
use k8s_openapi::api::core::v1::Secret;

use super::metadata::{NAMESPACE, cluster_scoped, in_own_namespace};
use super::selection::{Operation, is_kind, outside_own_namespace, resource_rule};
use super::workload::WEBHOOK;
use crate::failure::Failure;
use crate::ir::{KindPattern, RuleSet};
use crate::needs::{Namespaces, Needs, Purpose};
use crate::object::{Value, value};
use crate::runtime::certificate;
use crate::schema::Catalog;

pub fn generate(rules: &RuleSet, catalog: &Catalog) -> Result<Vec<Value>, Failure> {
    let users = users_of_rotated_kinds(rules, catalog);
    if users.is_empty() {
        return Err(Failure::new("the webhook would have nothing to do: no rule rotates a kind that has users")
            .help("leave out `--webhook`"));
    }
    // The evaluator fills it, so that an export holds no key.
    let secret =
        Secret { metadata: in_own_namespace(certificate::NAME), type_: Some("Opaque".into()), ..Default::default() };
    Ok(vec![value!(secret), value!(WEBHOOK.service(certificate::NAME)), value!(configuration(&users, catalog))])
}

fn users_of_rotated_kinds(rules: &RuleSet, catalog: &Catalog) -> Vec<KindPattern> {
    let needs = Needs::new(rules, catalog);
    let rotated = rules.rules.iter().filter(|rule| rule.rotate.is_some()).flat_map(|rule| &rule.selection.kinds);
    let referrers = rotated.flat_map(|kind| needs.referrers(kind, &Namespaces::All));
    let mut users: Vec<KindPattern> =
        referrers.filter(|need| need.purpose == Purpose::User).map(|need| need.kind).collect();
    users.sort();
    users.dedup();
    users
}

fn configuration(users: &[KindPattern], catalog: &Catalog) -> MutatingWebhookConfiguration {
    let service = ServiceReference {
        namespace: NAMESPACE.into(),
        name: certificate::NAME.into(),
        path: Some("/mutate".into()),
        port: None,
    };
    let rules = users.iter().map(|kind| resource_rule(kind, catalog, &[Operation::Create, Operation::Update]));
    let webhook = MutatingWebhook {
        name: "sources.kmolt.dev".into(),
        admission_review_versions: vec!["v1".into()],
        client_config: WebhookClientConfig { service: Some(service), ..Default::default() },
        failure_policy: Some("Ignore".into()),
        side_effects: "None".into(),
        timeout_seconds: Some(4),
        namespace_selector: Some(outside_own_namespace()),
        match_conditions: Some(vec![MatchCondition { name: "is-a-user".into(), expression: is_kind(users) }]),
        rules: Some(rules.collect()),
        ..Default::default()
    };
    MutatingWebhookConfiguration { metadata: cluster_scoped(certificate::NAME), webhooks: Some(vec![webhook]) }
}
