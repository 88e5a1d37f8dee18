//! The evaluator's rights, derived from what its rules need.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, RoleRef, Subject};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::kinds::known_kinds;
use super::metadata::{NAME, NAMESPACE, cluster_scoped};
use super::settings::Settings;
use crate::ir::{KindPattern, RuleSet};
use crate::needs::{Namespaces, Need, Needs, Purpose, Scope, Shard, Verb, deletes};
use crate::object::{Text, Value, value};
use crate::plan::model::evidence::may_have_users;
use crate::runtime::{bundle, certificate, lease_name, report_resources};
use crate::schema::Catalog;
use crate::wording::counted;

pub fn generate(rules: &RuleSet, catalog: &Catalog, settings: &Settings, notes: &mut Vec<String>) -> Vec<Value> {
    let needs = needs(rules, catalog, settings);
    notes.extend(needs.iter().filter_map(|need| wildcard_note(&need.kind, catalog)).collect::<BTreeSet<_>>());
    let mut grants = Grants::default();
    for need in &needs {
        for kind in granted_kinds(&need.kind, catalog) {
            grants.allow_need(need, &kind, &needs);
        }
    }
    if !settings.audit && (rules.rules.iter().any(deletes) || !settings.bundles.is_empty()) {
        notes.push(grants.allow_name_search(catalog, settings));
    }
    grants.allow_own_work(settings);
    grants.0.iter().flat_map(|(namespace, rights)| role_with_binding(namespace.as_deref(), rights)).collect()
}

fn needs(rules: &RuleSet, catalog: &Catalog, settings: &Settings) -> Vec<Need> {
    let derive = Needs::new(rules, catalog);
    let mut needs = derive.of_evaluator(&Shard::default());
    if !settings.bundles.is_empty() {
        let namespaces = Namespaces::around(settings.bundles.iter().map(String::as_str));
        needs.extend(derive.before_deleting(None, &namespaces));
    }
    if settings.audit {
        needs.retain(|need| need.purpose != Purpose::Evidence);
        for need in &mut needs {
            need.verbs.retain(|verb| !verb.writes());
        }
    }
    needs
}

fn wildcard_note(pattern: &KindPattern, catalog: &Catalog) -> Option<String> {
    if pattern.literal().is_some() {
        None
    } else if known_kinds(pattern, catalog).is_empty() {
        let advice = "pass the CRDs with `--schemas` to narrow it";
        Some(format!("no kind matching `{pattern}` is known, so the role covers `*` of that group; {advice}"))
    } else {
        Some(format!("the role names the kinds that match `{pattern}` today; install again when another comes"))
    }
}

/// A kind as a role names it.
struct GrantedKind {
    pattern: KindPattern,
    plural: String,
    is_namespaced: bool,
    has_status_subresource: bool,
}

fn granted_kinds(pattern: &KindPattern, catalog: &Catalog) -> Vec<GrantedKind> {
    let known = known_kinds(pattern, catalog);
    if known.is_empty() {
        let kind = pattern.kind.literal();
        let plural = kind.map_or("*".into(), guessed_plural);
        // `*` covers subresources too.
        return vec![GrantedKind {
            pattern: pattern.clone(),
            plural,
            is_namespaced: true,
            has_status_subresource: kind.is_some(),
        }];
    }
    known
        .into_iter()
        .map(|schema| GrantedKind {
            pattern: KindPattern::exactly(&schema.kind),
            plural: schema.plural.to_string(),
            is_namespaced: schema.namespaced,
            has_status_subresource: schema.status,
        })
        .collect()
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

/// What one rule of a role is about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Target {
    group: String,
    resource: String,
    name: Option<String>,
}

impl Target {
    fn any(group: &str, resource: &str) -> Target {
        Target { group: group.into(), resource: resource.into(), name: None }
    }

    fn named(group: &str, resource: &str, name: &str) -> Target {
        Target { name: Some(name.into()), ..Target::any(group, resource) }
    }
}

type Rights = BTreeMap<Target, BTreeSet<&'static str>>;

/// The rights in each namespace. `None` is all of them.
#[derive(Default)]
struct Grants(BTreeMap<Option<String>, Rights>);

impl Grants {
    fn allow(&mut self, namespace: Option<&str>, target: Target, verbs: &[&'static str]) {
        self.0.entry(namespace.map(str::to_owned)).or_default().entry(target).or_default().extend(verbs);
    }

    fn allow_within(&mut self, scope: &Scope, kind: &GrantedKind, verb: Verb) {
        let mut target = Target::any(&kind.pattern.group, &kind.plural);
        target.name = scope.name.as_deref().map(str::to_owned);
        if verb == Verb::PatchStatus && kind.has_status_subresource {
            target.resource += "/status";
        }
        let verb = match verb {
            Verb::Get => "get",
            Verb::List => "list",
            Verb::Watch => "watch",
            Verb::Create => "create",
            Verb::Patch | Verb::PatchStatus => "patch",
            Verb::Delete => "delete",
        };
        for namespace in scope.namespaces.each(kind.is_namespaced) {
            self.allow(namespace, target.clone(), &[verb]);
        }
    }

    fn allow_need(&mut self, need: &Need, kind: &GrantedKind, all: &[Need]) {
        // One watch serves every need of a kind, so it may reach further than this one.
        let watched = Need::watched_scope(all.iter().filter(|other| other.kind.overlaps(&kind.pattern)));
        for &verb in &need.verbs {
            let scope = match (verb, &watched) {
                (Verb::List | Verb::Watch, Some(watched)) if need.is_watched() => watched,
                _ => &need.scope,
            };
            self.allow_within(scope, kind, verb);
        }
    }

    /// Any custom object may name, or own, an object that is deleted. Returns a note that says what was granted.
    fn allow_name_search(&mut self, catalog: &Catalog, settings: &Settings) -> String {
        let of_schemas = catalog.all().map(|schema| &schema.kind.group);
        let mut groups: BTreeSet<&Text> = of_schemas.chain(&settings.served_groups).collect();
        groups.retain(|group| may_have_users(group) && !catalog.is_built_in_group(group));
        for group in &groups {
            self.allow(None, Target::any(group, "*"), &["list"]);
        }
        format!(
            "before a deletion the evaluator looks for users among all custom objects, and may list {}; \
any other custom kind holds the deletion, and is not repointed, so install again after adding one (for `--export`, with `--schemas`)",
            counted(groups.len(), "custom API group")
        )
    }

    /// What does not depend on the rules: events, reports, the election, Bundles and the webhook.
    fn allow_own_work(&mut self, settings: &Settings) {
        let own_name = lease_name(&Shard::default());
        self.allow(None, Target::any("", "events"), &["create"]);
        for (group, plural) in report_resources() {
            self.allow(None, Target::any(group, &plural), &["create"]);
            self.allow(None, Target::named(group, &plural, &own_name), &["delete", "list", "patch"]);
        }
        self.allow(Some(NAMESPACE), Target::any("coordination.k8s.io", "leases"), &["create"]);
        self.allow(Some(NAMESPACE), Target::named("coordination.k8s.io", "leases", &own_name), &["get", "patch"]);
        for namespace in &settings.bundles {
            // A Role goes with its namespace, and a Bundle's finalizer has to be removed after that.
            self.allow(None, Target::any(bundle::GROUP, "bundles"), &["get", "list", "patch", "watch"]);
            self.allow(None, Target::named("", "namespaces", namespace), &["get"]);
            self.allow(Some(namespace), Target::any("coordination.k8s.io", "leases"), &["create", "delete", "list"]);
            self.allow(Some(namespace), Target::any(bundle::GROUP, "bundles/status"), &["patch"]);
            self.allow(Some(namespace), Target::any("", "serviceaccounts"), &["impersonate"]);
        }
        if settings.webhook {
            let configuration =
                Target::named("admissionregistration.k8s.io", "mutatingwebhookconfigurations", certificate::NAME);
            self.allow(None, configuration, &["get", "patch"]);
            self.allow(Some(NAMESPACE), Target::named("", "secrets", certificate::NAME), &["get", "patch"]);
        }
    }
}

fn policy_rule(target: &Target, verbs: &BTreeSet<&str>) -> PolicyRule {
    PolicyRule {
        api_groups: Some(vec![target.group.clone()]),
        resources: Some(vec![target.resource.clone()]),
        resource_names: target.name.clone().map(|name| vec![name]),
        verbs: verbs.iter().map(|verb| (*verb).to_owned()).collect(),
        ..PolicyRule::default()
    }
}

fn role_with_binding(namespace: Option<&str>, rights: &Rights) -> [Value; 2] {
    let metadata = ObjectMeta { namespace: namespace.map(str::to_owned), ..cluster_scoped(NAME) };
    let rules = Some(rights.iter().map(|(target, verbs)| policy_rule(target, verbs)).collect());
    let account = Subject {
        kind: "ServiceAccount".into(),
        namespace: Some(NAMESPACE.into()),
        name: NAME.into(),
        ..Subject::default()
    };
    let subjects = Some(vec![account]);
    let role_ref =
        |kind: &str| RoleRef { api_group: "rbac.authorization.k8s.io".into(), kind: kind.into(), name: NAME.into() };
    if namespace.is_some() {
        let role = Role { metadata: metadata.clone(), rules };
        let binding = RoleBinding { metadata, role_ref: role_ref("Role"), subjects };
        [value!(role), value!(binding)]
    } else {
        let role = ClusterRole { metadata: metadata.clone(), rules, aggregation_rule: None };
        let binding = ClusterRoleBinding { metadata, role_ref: role_ref("ClusterRole"), subjects };
        [value!(role), value!(binding)]
    }
}
