//! The evaluator's rights, derived from what its rules need.

use std::collections::{BTreeMap, BTreeSet};

use super::{NAME, NAMESPACE, Settings, known_kinds, manifest};
use crate::ir::{Action, KindPattern, RuleSet};
use crate::object::{GroupKind, Text, Value, value};
use crate::plan::protection::guarded_kinds;
use crate::runtime::needs::{Need, Shard, merged, needs};
use crate::runtime::{bundle, certificate, lease_name, report_resources};
use crate::schema::{Catalog, Schema};

const API_VERSION: &str = "rbac.authorization.k8s.io/v1";

/// The verbs for each namespace (empty for all), group, resource and name (empty for any).
#[derive(Default)]
struct Grants(BTreeMap<Text, BTreeMap<[Text; 3], BTreeSet<&'static str>>>);

impl Grants {
    fn allow(&mut self, namespace: &str, [group, resource, name]: [&str; 3], verbs: &[&'static str]) {
        self.0
            .entry(namespace.into())
            .or_default()
            .entry([group.into(), resource.into(), name.into()])
            .or_default()
            .extend(verbs);
    }

    fn allow_need(&mut self, need: &Need, schema: Option<&Schema>, resource: &str, verbs: &[&'static str]) {
        let everywhere = BTreeSet::from([Text::default()]);
        for namespace in
            need.namespaces.as_ref().filter(|_| schema.is_none_or(|schema| schema.namespaced)).unwrap_or(&everywhere)
        {
            self.allow(namespace, [&need.kind.group, resource, need.name.as_deref().unwrap_or_default()], verbs);
        }
    }
}

/// The usual plural of a kind whose CRD is not at hand.
fn guessed_plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'i', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies"),
        None if ["s", "x", "z", "ch", "sh"].iter().any(|ending| kind.ends_with(ending)) => kind + "es",
        None => kind + "s",
    }
}

fn grant_needs(
    grants: &mut Grants,
    all: &[Need],
    catalog: &Catalog,
    settings: &Settings,
    notes: &mut BTreeSet<String>,
) {
    let mut watches = BTreeMap::new();
    for need in all {
        let known = known_kinds(&need.kind, catalog);
        let unknown = known.is_empty().then(|| match need.kind.kind.literal() {
            Some(kind) => (need.kind.clone(), None, guessed_plural(kind)),
            None => (need.kind.clone(), None, "*".into()),
        });
        match (&unknown, need.kind.literal()) {
            (Some((_, _, plural)), None) => notes.insert(format!("no kind matching `{}` is known, so the role covers `{plural}` of that group; pass the CRDs with `--schemas` to narrow it", need.kind)),
            (None, None) => notes.insert(format!("the role names the kinds that match `{}` today; install again when another comes", need.kind)),
            _ => false,
        };
        for (kind, schema, plural) in known
            .into_iter()
            .map(|schema| (KindPattern::exactly(&schema.kind), Some(schema), schema.plural.to_string()))
            .chain(unknown)
        {
            // One watch serves every need of a kind.
            let watch = watches
                .entry(kind)
                .or_insert_with_key(|kind| merged(all.iter().filter(|other| other.kind.overlaps(kind))));
            if let Some(watched) = watch {
                grants.allow_need(watched, schema, &plural, &["list", "watch"]);
            }
            for verb in need.verbs.iter().filter(|verb| !settings.audit || **verb == "get") {
                match *verb {
                    "status" if schema.is_some_and(|schema| !schema.status) || plural == "*" => {
                        grants.allow_need(need, schema, &plural, &["patch"])
                    }
                    "status" => grants.allow_need(need, schema, &format!("{plural}/status"), &["patch"]),
                    verb => grants.allow_need(need, schema, &plural, &[verb]),
                }
            }
        }
    }
}

/// Before it deletes an object, the evaluator looks for data that the object owns.
fn grant_data_checks(grants: &mut Grants, rules: &RuleSet, catalog: &Catalog, settings: &Settings) {
    for guarded in guarded_kinds(rules).flat_map(|kind| known_kinds(kind, catalog)) {
        let resource = [guarded.kind.group.as_str(), &guarded.plural, ""];
        settings
            .bundles
            .iter()
            .filter(|_| guarded.namespaced)
            .for_each(|namespace| grants.allow(namespace, resource, &["list"]));
        for rule in rules
            .rules
            .iter()
            .filter(|rule| rule.grace.is_some() || rule.actions().any(|action| matches!(action, Action::Delete)))
        {
            let is_namespaced = rule
                .selection
                .kinds
                .iter()
                .all(|kind| kind.literal().and_then(|kind| catalog.is_namespaced(&kind)) != Some(false));
            let namespaces = rule
                .selection
                .namespaces
                .iter()
                .map(|glob| glob.literal())
                .collect::<Option<Vec<_>>>()
                .filter(|namespaces| is_namespaced && !namespaces.is_empty());
            namespaces
                .unwrap_or(vec![""])
                .into_iter()
                .filter(|_| guarded.namespaced || !is_namespaced)
                .for_each(|namespace| grants.allow(namespace, resource, &["list"]));
        }
    }
}

pub fn generate(rules: &RuleSet, catalog: &Catalog, settings: &Settings, notes: &mut Vec<String>) -> Vec<Value> {
    let (mut grants, mut remarks) = (Grants::default(), BTreeSet::new());
    grant_needs(&mut grants, &needs(rules, catalog, &Shard::default()), catalog, settings, &mut remarks);
    notes.extend(remarks);
    if !settings.audit {
        grant_data_checks(&mut grants, rules, catalog, settings);
    }
    grants.allow("", ["", "events", ""], &["create"]);
    grants.allow("", [&GroupKind::crd().group, "customresourcedefinitions", ""], &["get", "list", "watch"]);
    for (group, plural) in report_resources() {
        grants.allow("", [group, &plural, ""], &["create"]);
        grants.allow("", [group, &plural, &lease_name(&Shard::default())], &["delete", "list", "patch"]);
    }
    grants.allow(NAMESPACE, ["coordination.k8s.io", "leases", ""], &["create"]);
    grants.allow(NAMESPACE, ["coordination.k8s.io", "leases", &lease_name(&Shard::default())], &["get", "patch"]);
    for namespace in &settings.bundles {
        grants.allow(namespace, [bundle::GROUP, "bundles", ""], &["get", "list", "patch", "watch"]);
        grants.allow(namespace, [bundle::GROUP, "bundles/status", ""], &["patch"]);
        grants.allow(namespace, ["", "serviceaccounts", ""], &["impersonate"]);
    }
    if settings.webhook {
        grants.allow(NAMESPACE, ["", "secrets", certificate::NAME], &["get", "patch"]);
        grants.allow(
            "",
            ["admissionregistration.k8s.io", "mutatingwebhookconfigurations", certificate::NAME],
            &["get", "patch"],
        );
    }
    grants.0.into_iter().flat_map(|(namespace, grants)| role(&namespace, &grants)).collect()
}

fn role(namespace: &str, grants: &BTreeMap<[Text; 3], BTreeSet<&'static str>>) -> [Value; 2] {
    let kind = if namespace.is_empty() { "ClusterRole" } else { "Role" };
    let rule = |([group, resource, name], verbs): (&[Text; 3], _)| value!({"apiGroups": [group], "resources": [resource], "resourceNames": (!name.is_empty()).then_some([name]), "verbs": verbs});
    let binding = value!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": NAME},
        "subjects": [{"kind": "ServiceAccount", "namespace": NAMESPACE, "name": NAME}],
    });
    [
        manifest(API_VERSION, kind, namespace, NAME, value!({"rules": grants.iter().map(rule).collect::<Value>()})),
        manifest(API_VERSION, &format!("{kind}Binding"), namespace, NAME, binding),
    ]
}
