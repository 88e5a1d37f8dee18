//! The facts of `rules/projects/`: loading them, whose facts win, upgrades, and `kmolt facts`.

use serde_json::{Value, json};

use crate::support::{Folder, Output, crd, documents, entries, in_repository, merged, read, stream, text};

const RULES: &str = "rule rotated for ConfigMap, Secret { rotate on data change }\n";
/// The revision of `secret("new")`.
const REVISION: &str = "tls-7725e1bc9e";

fn object(kind: &str, name: &str, rest: Value) -> Value {
    let (api_version, kind) = kind.rsplit_once('/').unwrap();
    merged(&json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}), rest)
}

fn secret(content: &str) -> Value {
    object("v1/Secret", "tls", json!({"stringData": {"key": content}}))
}

fn gateway(reference: Value) -> Value {
    let listener = json!({"name": "https", "hostname": "a.example", "tls": {"certificateRefs": [reference]}});
    object("gateway.networking.k8s.io/v1/Gateway", "edge", json!({"spec": {"listeners": [listener]}}))
}

fn pod(secret: &str) -> Value {
    let spec = json!({"containers": [{"name": "a", "image": "a"}], "imagePullSecrets": [{"name": secret}]});
    object("v1/PodTemplate", "web", json!({"template": {"spec": spec}}))
}

fn plan(rules: &str, flags: &str, live: &[Value], desired: &[Value]) -> Output {
    let folder = Folder::with(&[("rules.molt", rules), ("live.yaml", &stream(live))]);
    folder.piped(&format!("plan -r rules.molt --live live.yaml -o json {flags} -"), stream(desired))
}

fn render(rules: &str, objects: &[Value]) -> Output {
    Folder::with(&[("rules.molt", rules)]).piped("render -r rules.molt -n shop", stream(objects))
}

fn project_files() -> Vec<String> {
    let files = entries(in_repository("rules/projects")).into_iter().map(|path| path.display().to_string());
    files.filter(|path| path.ends_with(".molt") && read(path).starts_with("# Project: ")).collect()
}

#[test]
fn every_project_is_embedded_lints_and_passes_its_tests() {
    let folder = Folder::new();
    let listed = folder.kmolt("facts -o json").exits(0).json();
    assert_eq!(listed["projects"].as_array().unwrap().len(), project_files().len());
    for file in project_files() {
        folder.kmolt(&format!("lint {file}")).exits(0);
        folder.kmolt(&format!("test {}", file.replace(".molt", ".test.yaml"))).exits(0);
    }
}

/// All of them share one set of names, in which the first of two would silently win.
#[test]
fn no_two_projects_define_one_name() {
    let files = project_files().join(" ");
    Folder::new().kmolt(&format!("lint {files}")).exits(0);
}

#[test]
fn the_manual_has_the_current_table() {
    let table = Folder::new().kmolt("facts -o markdown").exits(0).stdout;
    assert!(read(in_repository("docs/projects.md")).contains(&table), "put `kmolt facts -o markdown` in the page");
}

#[test]
fn a_project_that_is_not_there_costs_no_facts_and_no_rights() {
    let gateways = crd("gateway.networking.k8s.io/v1/Gateway", None).to_string();
    let folder = Folder::with(&[("rules.molt", RULES), ("crd.json", &gateways)]);
    assert!(!folder.kmolt("compile --std rules.molt").exits(0).stdout.contains("\"project\""));
    folder.write("rollouts.molt", "rule a for argoproj.io/Rollout { require spec }");
    let loaded = folder.kmolt("compile --std rollouts.molt").exits(0).says("Argo Rollouts").stdout;
    assert!(!loaded.contains("Argo Workflows") && !loaded.contains("Argo CD"));
    let resources = |flags: &str| -> Vec<String> {
        let exported = documents(&folder.kmolt(&format!("install --export -r rules.molt {flags}")).exits(0).stdout);
        let rules = exported
            .iter()
            .filter(|object| object["kind"] == "ClusterRole")
            .flat_map(|role| role["rules"].as_array().unwrap());
        let of_project = rules.filter(|rule| rule["apiGroups"].to_string().contains("gateway.networking"));
        of_project.map(|rule| format!("{} {}", text(&rule["resources"][0]), rule["verbs"])).collect()
    };
    assert_eq!(resources(""), [""; 0]);
    assert_eq!(resources("--schemas crd.json"), [r#"* ["list"]"#, r#"gateways ["list","patch","watch"]"#]);
}

#[test]
fn a_reference_follows_only_its_own_kind_and_namespace() {
    for (reference, moves) in [
        (json!({"name": "tls"}), true),
        (json!({"name": "tls", "namespace": "shop", "kind": "Secret", "group": ""}), true),
        (json!({"name": "tls", "namespace": "other"}), false),
        (json!({"name": "tls", "kind": "Vault", "group": "example.com"}), false),
    ] {
        let rendered = documents(&render(RULES, &[secret("new"), gateway(reference.clone())]).exits(0).stdout);
        let name = &rendered[1]["spec"]["listeners"][0]["tls"]["certificateRefs"][0]["name"];
        assert_eq!(name, if moves { REVISION } else { "tls" }, "{reference}");
    }
}

#[test]
fn a_name_keeps_the_namespace_before_it() {
    let annotations = json!({"nginx.ingress.kubernetes.io/auth-tls-secret": "shop/tls"});
    let ingress = object(
        "networking.k8s.io/v1/Ingress",
        "web",
        json!({"metadata": {"namespace": "edge", "annotations": annotations}}),
    );
    render(RULES, &[secret("new"), ingress.clone()]).exits(0).says(&format!("auth-tls-secret: shop/{REVISION}"));
    plan(RULES, "-n shop", &[secret("old"), ingress], &[secret("new")]).exits(0).says(&format!("\"shop/{REVISION}\""));
}

#[test]
fn a_name_that_a_controller_writes_to_stays_and_holds_its_object() {
    let certificate = object("cert-manager.io/v1/Certificate", "web", json!({"spec": {"secretName": "tls"}}));
    let issued = merged(
        &gateway(json!({"name": "tls"})),
        json!({"metadata": {"annotations": {"cert-manager.io/issuer": "ca"}}}),
    );
    let rendered =
        render(RULES, &[secret("new"), certificate.clone(), issued.clone()]).exits(0).says("writes to `tls`");
    assert_eq!(rendered.stdout.matches(REVISION).count(), 1);

    let live = [secret("old"), certificate, issued, pod("tls")];
    let planned = plan(RULES, "", &live, &[secret("new")]).exits(0);
    assert_eq!(planned.steps(), ["rotate Secret", "repoint PodTemplate"]);
    assert!(planned.json()["held"].to_string().contains("Certificate"));
}

#[test]
fn a_name_with_no_namespace_is_never_guessed_among_several() {
    let issuer = object("cert-manager.io/v1/ClusterIssuer", "ca", json!({"spec": {"ca": {"secretName": "tls"}}}));
    let placed = |content, namespace: &str| merged(&secret(content), json!({"metadata": {"namespace": namespace}}));
    let in_usual_place = render(RULES, &[placed("old", "a"), placed("new", "cert-manager"), issuer.clone()]).exits(0);
    in_usual_place.says(&format!("secretName: {REVISION}"));
    render(RULES, &[placed("new", "a"), issuer.clone()]).exits(0).says("is taken to name Secret a/tls");
    render(RULES, &[placed("old", "a"), placed("new", "b"), issuer.clone()]).exits(1).says("gives no namespace");
    assert_eq!(
        plan(RULES, "", &[placed("old", "a"), issuer], &[placed("new", "a")]).exits(0).steps(),
        ["rotate Secret"]
    );
}

#[test]
fn a_name_that_cannot_be_rewritten_stops_render() {
    let prometheus = object("monitoring.coreos.com/v1/Prometheus", "main", json!({"spec": {"secrets": ["tls"]}}));
    render(RULES, &[secret("new"), prometheus.clone()]).exits(1).says("cannot rewrite");
    plan(RULES, "", &[], &[secret("new"), prometheus]).exits(0).says("cannot rewrite");

    let server = json!({"tls": {"mode": "MUTUAL", "credentialName": "tls"}});
    let istio = object("networking.istio.io/v1/Gateway", "edge", json!({"spec": {"servers": [server]}}));
    let companion = object("v1/Secret", "tls-cacert", json!({}));
    let rules = r#"rule rotated for Secret named "tls" { rotate on data change }"#;
    render(rules, &[secret("new"), istio.clone()]).exits(0);
    render(rules, &[secret("new"), companion, istio]).exits(1).says("tls-cacert would no longer be found");
}

#[test]
fn an_owner_is_not_pruned_while_what_it_creates_is_in_use() {
    let owned = json!({"metadata": {"labels": {"kmolt.dev/owner": "me"}}, "spec": {"target": {"name": "tls"}}});
    let old = object("external-secrets.io/v1/ExternalSecret", "old", owned.clone());
    let prune =
        |live: &[Value], desired: &[Value]| plan("# none", "--owner me --prune --allow-empty", live, desired).exits(0);
    assert_eq!(prune(std::slice::from_ref(&old), &[]).steps(), ["prune ExternalSecret"]);
    let held = prune(&[old.clone(), pod("tls")], &[]).says("Secret default/tls would be deleted with it");
    assert_eq!(held.steps(), [""; 0]);
    let successor = object("external-secrets.io/v1/ExternalSecret", "new", owned);
    assert_eq!(prune(&[old, pod("tls")], &[successor]).steps(), ["create ExternalSecret", "prune ExternalSecret"]);
}

#[test]
fn renaming_an_owner_warns_the_users_of_what_is_named_after_it() {
    let rules = "kind bitnami.com/SealedSecret { used by nothing }\nrule a for bitnami.com/SealedSecret { rotate on spec change }";
    let sealed = object("bitnami.com/v1alpha1/SealedSecret", "tls", json!({"spec": {}}));
    render(rules, &[sealed, pod("tls")]).exits(0).says("which is called after SealedSecret shop/tls");
}

#[test]
fn a_grant_stays_on_a_source_with_the_gateways_that_it_admits() {
    let grant = object(
        "gateway.networking.k8s.io/v1/ReferenceGrant",
        "edge",
        json!({"spec": {"to": [{"group": "", "kind": "Secret", "name": "tls"}]}}),
    );
    let far =
        merged(&gateway(json!({"name": "tls", "namespace": "default"})), json!({"metadata": {"namespace": "edge"}}));
    let source = merged(&secret("new"), json!({"metadata": {"labels": {"kmolt.dev/source": "true"}}}));
    assert_eq!(
        plan(RULES, "", &[source.clone(), grant.clone(), far.clone()], std::slice::from_ref(&source)).steps(),
        ["create Secret"]
    );

    let rolled_out = [
        merged(&source, json!({"metadata": {"annotations": {"kmolt.dev/current": REVISION}}})),
        after_earlier_release().remove(0),
    ];
    assert!(!plan(RULES, "", &rolled_out, &[grant.clone(), far.clone()]).stdout.contains(REVISION));
    let of_manifest = plan(RULES, "", &[secret("old"), grant, far], &[secret("new")]);
    assert_eq!(of_manifest.steps(), ["rotate Secret", "repoint Gateway", "repoint ReferenceGrant"]);
}

#[test]
fn a_deployers_settings_name_what_is_in_the_namespace_that_it_deploys_to() {
    let application = |helm: Value| json!({"destination": {"namespace": "shop"}, "source": {"helm": helm}});
    for (kind, spec) in [
        (
            "helm.toolkit.fluxcd.io/v2/HelmRelease",
            json!({"targetNamespace": "shop", "values": {"existingSecret": "tls"}}),
        ),
        ("argoproj.io/v1alpha1/Application", application(json!({"values": "auth:\n  existingSecret: tls\n"}))),
        (
            "argoproj.io/v1alpha1/Application",
            application(json!({"parameters": [{"name": "auth.existing", "value": "tls"}]})),
        ),
    ] {
        let deployer = object(kind, "app", json!({"metadata": {"namespace": "gitops"}, "spec": spec}));
        render(RULES, &[secret("new"), deployer.clone()]).exits(1).says("still says `tls`");
        let live = [secret("old"), pod("tls"), deployer];
        plan(RULES, "-n shop", &live, &[secret("new")]).exits(0).says("gitops/app has its name");
    }
}

#[test]
fn a_cluster_scoped_referrer_is_never_patched_by_the_evaluator() {
    let issuers = crd("cert-manager.io/v1/ClusterIssuer", None).to_string();
    let folder = Folder::with(&[("rules.molt", RULES), ("crd.json", &issuers)]);
    let exported = documents(&folder.kmolt("install --export -r rules.molt --schemas crd.json").exits(0).stdout);
    let role = exported.iter().find(|object| object["kind"] == "ClusterRole").unwrap();
    let rule = role["rules"].as_array().unwrap().iter().find(|rule| rule["resources"][0] == "clusterissuers").unwrap();
    assert_eq!(rule["verbs"], json!(["list", "watch"]));
}

#[test]
fn a_users_own_fact_wins() {
    let live = [secret("old"), gateway(json!({"name": "tls"}))];
    let holding =
        "kind Secret { held by gateway.networking.k8s.io/Gateway at spec.listeners[*].tls.certificateRefs[*] }";
    assert_eq!(plan(RULES, "", &live, &[secret("new")]).steps(), ["rotate Secret", "repoint Gateway"]);
    assert_eq!(plan(&format!("{RULES}{holding}"), "", &live, &[secret("new")]).steps(), ["rotate Secret"]);

    let database =
        [object("postgresql.cnpg.io/v1/Cluster", "db", json!({"metadata": {"labels": {"kmolt.dev/owner": "me"}}}))];
    let prune = |rules| plan(rules, "--owner me --prune --allow-empty", &database, &[]).exits(0).steps();
    assert_eq!(prune("# none"), [""; 0]);
    assert_eq!(
        prune(r#"kind postgresql.cnpg.io/Cluster { holds data if self.label("tier") == "prod" }"#),
        ["prune Cluster"]
    );

    let rules =
        "kind argoproj.io/Rollout { alias @pod = spec.other }\nrule a for argoproj.io/Rollout { require @pod.spec }";
    let rollout = object("argoproj.io/v1alpha1/Rollout", "web", json!({"spec": {"template": {"spec": {}}}}));
    plan(rules, "", &[], &[rollout]).exits(1).says("spec.other.spec");
}

#[test]
fn a_webhooks_refusal_says_whose_it_is_and_can_be_waived() {
    let database =
        |size: &str| [object("postgresql.cnpg.io/v1/Cluster", "db", json!({"spec": {"storage": {"size": size}}}))];
    plan("# none", "", &database("2Gi"), &database("1Gi")).exits(1).says("the webhook of CloudNativePG");
    plan("# none", "", &database("2Gi"), &database("${SIZE}")).exits(0);
    let own_rule = "rule sizes for postgresql.cnpg.io/Cluster { grow only spec.storage.size as quantity }";
    assert_eq!(plan(own_rule, "", &database("2Gi"), &database("1Gi")).json()["findings"].as_array().unwrap().len(), 1);
    let waiver = r#"waive server for postgresql.cnpg.io/Cluster because "the webhook is off""#;
    plan(waiver, "", &database("2Gi"), &database("1Gi")).exits(0);
}

#[test]
fn the_forms_of_the_projects_files_are_not_for_rule_files() {
    for fact in [
        "written by Pod at spec.nodeName",
        "owned by Pod at spec.nodeName",
        "used by Pod at spec.nodeName if true",
        "held by Pod at spec.nodeName in \"*\"",
        "ready if true",
        "opaque data",
        "grow only data",
    ] {
        Folder::new().piped("lint -", format!("# Project: mine\nkind Secret {{ {fact} }}")).exits(1).says("misplaced");
    }
    let rules = "rule a for gateway.networking.k8s.io/Gateway { assert isKind(self, \"Gateway\") }";
    Folder::new().piped("lint -", rules).exits(1).says("isKind");
}

/// What release 65ae1e7 left: it made the revision, and knew nothing of the Gateway.
fn after_earlier_release() -> Vec<Value> {
    let marks = json!({"name": REVISION, "labels": {"kmolt.dev/revision": &REVISION[4..]}, "annotations": {"kmolt.dev/revision-of": "tls"}});
    vec![merged(&secret("new"), json!({"metadata": marks})), gateway(json!({"name": "tls"})), secret("old")]
}

#[test]
fn an_upgrade_moves_no_newly_known_user_until_the_next_change() {
    let earlier = after_earlier_release();
    let user = gateway(json!({"name": "tls"}));
    let with_other_user = [earlier.clone(), vec![pod(REVISION)]].concat();
    for live in [&earlier[..], &earlier[..2], &with_other_user] {
        for desired in [vec![secret("new"), user.clone()], vec![secret("new")], vec![user.clone()]] {
            assert_eq!(plan(RULES, "", live, &desired).exits(0).steps(), [""; 0]);
        }
        plan(RULES, "", live, &[secret("new")]).says("it moves with the next change");
        assert!(plan(RULES, "", live, &[secret("newer")]).steps().contains(&"repoint Gateway".to_owned()));
    }
}

#[test]
fn an_interrupted_rotation_is_finished_for_a_projects_user_too() {
    let mut live = after_earlier_release();
    live[0]["metadata"]["annotations"]["kmolt.dev/facts-edition"] = "1".into();
    live.push(pod(REVISION));
    assert_eq!(plan(RULES, "", &live, &[secret("new")]).steps(), ["repoint Gateway"]);
}

#[test]
fn the_library_knows_the_projects_of_each_input() {
    let rules = kmolt::Rules::compile(RULES, "").unwrap();
    let live = stream(&[secret("old"), gateway(json!({"name": "tls"}))]);
    for _ in 0..2 {
        let report = rules.plan(&live, stream(&[secret("new")]), std::time::SystemTime::UNIX_EPOCH).unwrap();
        assert!(report.to_string().contains("repoint  Gateway"), "{report}");
    }
}

#[test]
fn facts_lists_what_is_known_and_where_from() {
    let folder = Folder::with(&[("rules.molt", "kind bitnami.com/SealedSecret {\n  holds data\n}\n")]);
    insta::assert_snapshot!(folder.kmolt("facts -r rules.molt sealedsecret").exits(0).stdout);
    let of_gateway = folder.kmolt("facts gateway.networking.k8s.io/Gateway -o json").exits(0).json();
    assert!(of_gateway["kinds"][0]["facts"].as_array().unwrap().iter().any(|fact| {
        text(&fact["fact"]).contains("certificateRefs") && fact["project"] == "Gateway API" && fact["line"].is_u64()
    }));
    folder.kmolt("facts example.com/Widget").exits(0).says("Nothing is known");
    folder.kmolt("facts Gatway").exits(2).says("did you mean `Gateway`?");
}

#[test]
fn suggestions_come_from_names_shapes_and_descriptions_and_lint() {
    let string = |description: &str| json!({"type": "string", "description": description});
    let map = |fields: Value| json!({"type": "object", "properties": fields});
    let spec = map(json!({
        "tlsSecretName": string(""),
        "credentials": string("The name of a Kubernetes Secret with a password."),
        "outputSecretName": string("The Secret that will be created."),
        "secretKey": string("The key in the Secret."),
        "vault": string("The name of the secret in AWS Secrets Manager."),
        "token": merged(&map(json!({"name": string(""), "key": string("")})), json!({"description": "Selects a key of a secret."})),
        "sources": {"type": "array", "items": map(json!({"name": string(""), "kind": {"type": "string", "enum": ["Secret", "ConfigMap"]}}))},
        "poolRef": map(json!({"name": string("")})),
        "user": map(json!({"name": string("Who may read the secret."), "age": {"type": "integer"}})),
        "podTemplate": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    }));
    let of_cluster = map(json!({"spec": map(json!({"secretName": string("")}))}));
    let crds = [
        crd("example.com/v1/Widget", Some(map(json!({"spec": spec})))),
        crd("example.com/v1/Pool", None),
        crd("example.com/v1/ClusterWidget", Some(of_cluster)),
    ];
    let folder = Folder::with(&[("crds.yaml", &stream(&crds)), ("none.yaml", &secret("a").to_string())]);
    let suggested = folder.kmolt("facts suggest crds.yaml").exits(0).stdout;
    insta::assert_snapshot!(suggested);
    folder.piped("lint --deny-warnings --schemas crds.yaml -", &suggested).exits(0);
    folder.piped("fmt --check -", &suggested).exits(0);
    folder.kmolt("facts suggest none.yaml").exits(2).says("holds no schemas");
}
