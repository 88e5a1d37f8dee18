//! The projects' facts on a real server: the rights that they take, repointing, collection, upgrades and waiting.

use std::time::Instant;

use serde_json::{Value, json};

use crate::install::{assert_nothing_forbidden, install_exported};
use crate::lab::Lab;
use crate::objects::crd;
use crate::support::plane::Plane;
use crate::support::{documents, eventually, merged, stream, text};

const RULES: &str = "rule certificates for Secret in \"NAMESPACE\" { rotate on data change }\n";

fn with_gateway_api() -> Plane {
    let plane = Plane::start();
    plane.define(&[crd("gateway.networking.k8s.io/v1/Gateway", None)]);
    plane
}

fn certificate(content: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "tls"}, "stringData": {"tls.crt": content}})
}

fn source(content: &str) -> Value {
    merged(&certificate(content), json!({"metadata": {"labels": {"kmolt.dev/source": "true"}}}))
}

fn gateway(reference: Value) -> Value {
    let spec = json!({"listeners": [{"name": "https", "tls": {"certificateRefs": [reference]}}]});
    json!({"apiVersion": "gateway.networking.k8s.io/v1", "kind": "Gateway", "metadata": {"name": "edge"}, "spec": spec})
}

fn certificate_in_use(lab: &Lab<'_>) -> String {
    text(&lab.get("gateways/edge")["spec"]["listeners"][0]["tls"]["certificateRefs"][0]["name"])
}

fn rotate_source(lab: &Lab<'_>, content: &str) -> String {
    let before = certificate_in_use(lab);
    lab.put(&source(content));
    eventually("the Gateway is repointed", || certificate_in_use(lab) != before);
    certificate_in_use(lab)
}

#[test]
fn a_gateways_certificate_rotates_and_is_collected_with_the_installed_rights() {
    let plane = with_gateway_api();
    let lab = Lab::on(&plane, RULES);
    lab.folder.kmolt("install -r rules.molt").exits(0);
    lab.act_as("kmolt-system", "kmolt");
    lab.put(&gateway(json!({"name": "tls"})));
    let _evaluator = lab.start("run --kubeconfig proxied -r rules.molt");
    let first = rotate_source(&lab, "first");

    let elsewhere = Lab::on(&plane, "");
    elsewhere.put(&gateway(json!({"name": first, "namespace": lab.namespace})));
    let second = rotate_source(&lab, "second");
    lab.assert_at_rest();
    assert!(lab.get(&format!("secrets/{first}"))["metadata"]["annotations"]["kmolt.dev/unreferenced-since"].is_null());

    elsewhere.delete("gateways/edge");
    lab.age(&format!("secrets/{first}"));
    eventually("the first is collected", || lab.names("secrets") == ["tls", &second]);
    assert_nothing_forbidden(&lab);
    let role = plane.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/kmolt").unwrap().to_string();
    assert!(!role.contains("httproutes") && !role.contains("cert-manager"), "{role}");
}

#[test]
fn a_project_that_comes_later_holds_collection_until_the_rights_are_installed_again() {
    let plane = Plane::start();
    let lab = Lab::on(&plane, RULES);
    let evaluator = lab.start(&install_exported(&lab, ""));
    assert!(lab.proxy.exchanges().iter().all(|exchange| !exchange.path.contains("gateway")));

    plane.define(&[crd("gateway.networking.k8s.io/v1/Gateway", None)]);
    evaluator.await_log("cannot watch this kind");
    lab.put(&gateway(json!({"name": "tls"})));
    lab.put(&source("first"));
    eventually("the source has a revision", || lab.names("secrets").len() == 2);
    let first = lab.names("secrets").remove(1);
    lab.put(&source("second"));
    evaluator.await_log("Gateway` cannot be listed");
    assert!(lab.names("secrets").contains(&first));

    lab.folder.kmolt("install -r rules.molt --force-conflicts").exits(0);
    eventually("the Gateway is repointed", || !["tls", &first].contains(&certificate_in_use(&lab).as_str()));
}

#[test]
fn apply_repoints_a_gateway_that_is_not_among_its_manifests() {
    let plane = with_gateway_api();
    let lab = Lab::on(&plane, RULES);
    lab.put(&certificate("first"));
    lab.kubectl("apply -f -", &[certificate("first"), gateway(json!({"name": "tls"}))]).exits(0);
    assert!(lab.apply(&[certificate("first")]).is_empty());
    assert_eq!(
        lab.try_apply("--force-conflicts", &[certificate("second")]).exits(0).steps(),
        ["rotate Secret", "repoint Gateway"]
    );
    assert_eq!(lab.apply_later(&[certificate("second")]), ["collect Secret"]);
    assert_eq!(lab.names("secrets"), [certificate_in_use(&lab)]);
}

#[test]
fn an_upgraded_evaluator_leaves_a_gateway_on_its_source_until_that_changes() {
    let plane = with_gateway_api();
    let lab = Lab::on(&plane, RULES);
    // As release 65ae1e7 leaves it: rolled out, with no mark that says by which facts.
    let rendered =
        lab.folder.piped(&format!("render -r rules.molt -n {}", lab.namespace), stream(&[certificate("first")]));
    let mut revision = documents(&rendered.exits(0).stdout).remove(0);
    revision["metadata"]["annotations"] = json!({"kmolt.dev/revision-of": "tls"});
    plane.apply(&revision, &lab.namespace, "kmolt");
    lab.put(&source("first"));
    lab.patch("secrets/tls", json!({"metadata": {"annotations": {"kmolt.dev/current": revision["metadata"]["name"]}}}));
    lab.put(&gateway(json!({"name": "tls"})));

    let start = Instant::now();
    let _evaluator = lab.evaluator("");
    lab.assert_at_rest();
    assert_eq!(lab.proxy.writes_since(start), [""; 0]);
    assert_ne!(rotate_source(&lab, "second"), revision["metadata"]["name"]);
}

#[test]
fn a_wait_ends_when_the_projects_own_condition_holds() {
    let plane = with_gateway_api();
    let lab = Lab::on(&plane, "# none");
    let objects = [gateway(json!({"name": "tls"}))];
    lab.try_apply("--wait --timeout 1s", &objects).exits(2).says("timed out waiting for Gateway");
    let conditions =
        ["Accepted", "Programmed"].map(|name| json!({"type": name, "status": "True", "observedGeneration": 1}));
    lab.patch("gateways/edge/status", json!({"status": {"conditions": conditions}}));
    lab.try_apply("--wait --timeout 10s", &objects).exits(0);
}

#[test]
fn a_live_user_of_what_an_owner_creates_holds_its_pruning() {
    let plane = with_gateway_api();
    plane.define(&[crd("bitnami.com/v1alpha1/SealedSecret", None)]);
    let lab = Lab::on(&plane, "# none");
    let sealed =
        json!({"apiVersion": "bitnami.com/v1alpha1", "kind": "SealedSecret", "metadata": {"name": "tls"}, "spec": {}});
    let flags = format!("--yes {}", lab.pruning());
    lab.try_apply(&flags, &[sealed]).exits(0);
    lab.put(&gateway(json!({"name": "tls"})));
    assert!(lab.try_apply(&flags, &[]).exits(0).says("would be deleted with it").steps().is_empty());
    lab.delete("gateways/edge");
    assert_eq!(lab.try_apply(&flags, &[]).exits(0).steps(), ["prune SealedSecret"]);
}

#[test]
fn suggestions_are_read_from_a_clusters_crds() {
    let plane = Plane::start();
    let spec = json!({"type": "object", "properties": {"secretName": {"type": "string"}}});
    plane.define(&[crd("example.com/v1/Widget", Some(json!({"type": "object", "properties": {"spec": spec}})))]);
    let lab = Lab::on(&plane, "");
    lab.folder.kmolt("facts suggest --cluster").exits(0).says("used by example.com/Widget at spec.secretName");
}
