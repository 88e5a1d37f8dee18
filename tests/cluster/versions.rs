//! What differs between versions of Kubernetes. `tests/versions` runs these on each.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::lab::Lab;
use crate::objects::{config, deployment, job, secret, stateful_set};
use crate::support::plane::Plane;
use crate::support::proxy::Fault;
use crate::support::{documents, in_repository, merged, read, stream, text};

#[test]
fn the_built_in_schemas_are_what_pull_writes() {
    let plane = Plane::start();
    let pulled = Lab::on(&plane, "").folder.kmolt("schemas pull").exits(0).stdout;
    let file = format!("src/schema/kubernetes/{}.json", plane.version());
    // The first line names the patch release.
    assert!(
        pulled.lines().skip(1).eq(read(in_repository(&file)).lines().skip(1)),
        "run `kmolt schemas pull {file}` against an empty cluster"
    );
}

fn with_pod(workload: &Value, spec: Value) -> Value {
    merged(workload, json!({"spec": {"template": {"spec": spec}}}))
}

fn with_container(workload: &Value, fields: Value) -> Value {
    with_pod(workload, json!({"containers": [merged(&json!({"name": "main", "image": "a"}), fields)]}))
}

#[test]
fn a_plan_for_the_servers_version_gives_the_servers_verdict() {
    let plane = Plane::start();
    let lab = Lab::on(&plane, "");
    let set = merged(&stateful_set("1Gi"), json!({"spec": {"serviceName": "db"}}));
    let indexed = merged(&job("a"), json!({"spec": {"completionMode": "Indexed", "completions": 2}}));
    let flow = "apiVersion: flowcontrol.apiserver.k8s.io/v1beta3\nkind: FlowSchema\nmetadata: {name: a}\nspec: {priorityLevelConfiguration: {name: a}}";
    let service = |spec| {
        merged(
            &json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}, "spec": {"ports": [{"port": 80}]}}),
            json!({"spec": spec}),
        )
    };
    let creates = [
        with_container(&deployment(), json!({"env": [{"name": "1st:name", "value": "a"}]})),
        with_container(&deployment(), json!({"lifecycle": {"preStop": {"sleep": {"seconds": 0}}}})),
        with_container(&deployment(), json!({"lifecycle": {"stopSignal": "SIGINT"}})),
        with_container(&deployment(), json!({"securityContext": {"procMount": "Unmasked"}})),
        with_container(&deployment(), json!({"restartPolicy": "Always"})),
        with_pod(&deployment(), json!({"dnsConfig": {"searches": ["_tcp.example.com"]}})),
        with_pod(&deployment(), json!({"hostUsers": false, "hostNetwork": true})),
        with_pod(&deployment(), json!({"securityContext": {"supplementalGroupsPolicy": "Strict"}})),
        with_container(&set, json!({"name": "Capital"})),
        merged(&set, json!({"spec": {"serviceName": "a.b"}})),
        merged(&job("a"), json!({"spec": {"managedBy": "no-domain"}})),
        merged(&deployment(), json!({"metadata": {"finalizers": ["no-domain"]}})),
        with_pod(
            &deployment(),
            json!({"topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "a", "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": {"app": "web"}}, "matchLabelKeys": ["app"]}]}),
        ),
        service(json!({"trafficDistribution": "PreferSameZone"})),
        service(json!({"ipFamilyPolicy": "SingleStack", "ipFamilies": ["IPv4", "IPv6"]})),
        documents(flow).remove(0),
        json!({"apiVersion": "networking.k8s.io/v1", "kind": "ServiceCIDR", "metadata": {"name": "a"}, "spec": {"cidrs": ["10.1.0.0/24"]}}),
        json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "a"}, "spec": {"maxReplicas": 2, "scaleTargetRef": {"kind": "Deployment", "name": "a"}}}),
    ];
    let updates = [
        merged(&set, json!({"spec": {"revisionHistoryLimit": 3}})),
        merged(&indexed, json!({"spec": {"completions": 3, "parallelism": 3}})),
    ];
    let mut differences = Vec::new();
    let mut compare = |object: &Value, live: &[Value]| {
        lab.folder.write("live.yaml", stream(live));
        let theirs = lab
            .kubectl("apply --server-side --field-manager kmolt --dry-run=server -f -", std::slice::from_ref(object));
        let ours = lab.folder.piped(
            &format!("plan --kubernetes {} -n {} --live live.yaml -", plane.version(), lab.namespace),
            object.to_string(),
        );
        if ours.code != theirs.code {
            differences.push(format!("{object}\n{}{}", theirs.all(), ours.all()));
        }
    };
    for object in &creates {
        compare(object, &[]);
    }
    let live = [set, indexed].map(|object| plane.apply(&object, &lab.namespace, "kmolt"));
    for object in &updates {
        compare(object, &live);
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// The server clears some fields when the type changes, and refuses others.
#[test]
fn a_plan_gives_the_servers_verdict_on_each_change_of_a_services_type() {
    let lab = Lab::new("");
    let ports = json!([{"port": 80}]);
    let specs = [
        json!({"ports": ports}),
        json!({"clusterIP": "None"}),
        json!({"ports": ports, "externalTrafficPolicy": "Local"}),
        json!({"ports": ports, "externalIPs": ["192.0.2.1"], "externalTrafficPolicy": "Local"}),
        json!({"ports": ports, "sessionAffinity": "ClientIP", "ipFamilyPolicy": "PreferDualStack"}),
        json!({"ports": ports, "loadBalancerClass": "example.com/a"}),
        json!({"type": "NodePort", "ports": ports, "externalTrafficPolicy": "Local"}),
        json!({"type": "LoadBalancer", "ports": ports, "externalTrafficPolicy": "Local"}),
        json!({"type": "LoadBalancer", "ports": ports, "loadBalancerClass": "example.com/a", "loadBalancerSourceRanges": ["10.0.0.0/8"]}),
        json!({"type": "ExternalName", "externalName": "example.com"}),
        json!({"type": "ExternalName", "externalName": "example.com", "ipFamilyPolicy": "PreferDualStack"}),
    ];
    let service = |name: &str, spec: &Value| json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec});
    let send = |object: &Value, query: &str| {
        let path = lab.path(&format!("services/{}?fieldManager=kmolt{query}", text(&object["metadata"]["name"])));
        lab.plane.send("PATCH", &path, "apply-patch+yaml", object)
    };
    let mut earlier = Vec::new();
    let mut desired = Vec::new();
    for (before, old) in specs.iter().enumerate() {
        for (after, new) in specs.iter().enumerate() {
            let name = format!("from-{before}-to-{after}");
            // Where the old one is refused, the new one is a create.
            if send(&service(&name, old), "").code == 201 {
                earlier.push(service(&name, old));
            }
            desired.push(service(&name, new));
        }
    }
    let name_of = |object: &Value| text(&object["metadata"]["name"]);
    let refused: BTreeSet<String> =
        desired.iter().filter(|new| !matches!(send(new, "&dryRun=All").code, 200 | 201)).map(name_of).collect();
    lab.folder.write("earlier.yaml", stream(&earlier));
    for against in ["--cluster", "--live earlier.yaml"] {
        let report = lab.folder.piped(&format!("plan {against} -o json -"), stream(&desired)).exits(1).json();
        let denials = report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == "deny");
        let denied: BTreeSet<String> = denials.map(|finding| text(&finding["object"]["name"])).collect();
        assert!(
            denied == refused,
            "{against}: wrongly denied {:?}, missed {:?}",
            &denied - &refused,
            &refused - &denied
        );
    }
}

#[test]
fn a_removed_api_is_a_denial_against_a_cluster_too() {
    let lab = Lab::new("");
    let budget = json!({"apiVersion": "policy/v1beta1", "kind": "PodDisruptionBudget", "metadata": {"name": "a"}});
    lab.try_apply("", &[config("info"), budget.clone()]).exits(1).says("use `policy/v1`");
    assert_eq!(lab.names("configmaps"), [""; 0]);
    lab.plan("--validate=false", &[budget]).exits(2).says("does not serve");
}

const RULES: &str = r#"
rule labels for ConfigMap in "NAMESPACE" {
  immutable metadata.labels
  assert self.?data.orValue({}).all(key, value, key != value) else deny "a key is its own value"
}
rule sidecars for apps/Deployment in "NAMESPACE" {
  immutable spec.template.spec.containers[*].args[*]
  assert self.spec.template.spec.containers.existsOne(position, container, position == 0 && container.name == "main")
    else deny "main is not first"
  assert version(self.metadata.?annotations.?release.orValue("1.0.0")).major() < 2 else deny "too new"
}
rule newer for Secret in "NAMESPACE" {
  assert isIP(self.metadata.name) || true
  assert format.dns1123Label().validate(self.metadata.name).hasValue() || true
  assert isSemver(self.metadata.name) || true
  assert size(self.data.transformMap(key, value, key)) > 0
}
"#;

#[test]
fn install_admission_prune_and_uninstall_work() {
    let plane = Plane::start().and_controllers();
    let lab = Lab::on(&plane, RULES);
    let flags = format!("--yes {}", lab.pruning());
    // More than 32 items need more than one digit where positions are counted by hand.
    let with_arguments = |changed: usize| {
        let arguments: Vec<&str> = (0..1100).map(|position| if position == changed { "b" } else { "a" }).collect();
        with_container(&deployment(), json!({"args": arguments}))
    };
    lab.try_apply(&flags, &[config("info"), secret("a", "1"), with_arguments(usize::MAX)]).exits(0);
    assert_eq!(lab.try_apply(&flags, &[config("info"), with_arguments(usize::MAX)]).exits(0).steps(), ["prune Secret"]);

    let notes = lab.install_policies("").stdout;
    let minor: usize = plane.version()[2..].parse().unwrap();
    assert_eq!(notes.matches("this version of Kubernetes lacks").count(), 34 - minor, "{notes}");
    plane.assert_policies_type_check();
    let send = |object: &Value| {
        lab.kubectl("apply --server-side --force-conflicts --dry-run=server -f -", std::slice::from_ref(object))
    };
    send(&config("debug")).exits(0);
    send(&config("LEVEL")).exits(1).says("a key is its own value");
    send(&merged(&config("info"), json!({"metadata": {"labels": {"new": "a"}}}))).exits(1).says("may not change");
    send(&merged(&with_arguments(usize::MAX), json!({"spec": {"replicas": 0}}))).exits(0);
    for position in [0, 31, 32, 1023, 1024, 1099] {
        send(&with_arguments(position)).exits(1).says("may not change");
    }
    let other = |object: &Value| merged(object, json!({"metadata": {"name": "other"}}));
    send(&other(&with_container(&deployment(), json!({"name": "side"})))).exits(1).says("main is not first");
    send(&other(&merged(&deployment(), json!({"metadata": {"annotations": {"release": "2.0.0"}}}))))
        .exits(1)
        .says("too new");

    lab.folder.kmolt("uninstall --yes").exits(0);
    lab.folder.kmolt("uninstall --yes").exits(0).says("nothing to remove");
    let policies = plane.get("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies").unwrap();
    assert!(policies["items"].as_array().is_none_or(Vec::is_empty), "{policies}");
}

#[test]
fn a_computed_format_string_is_at_admission_only_where_the_server_can_compile_it() {
    let plane = Plane::start();
    let lab =
        Lab::on(&plane, r#"rule formatted for ConfigMap { assert (self.metadata.name + "%d").format([1]) != "" }"#);
    let notes = lab.install_policies("").stdout;
    let minor: usize = plane.version()[2..].parse().unwrap();
    assert_eq!(notes.contains("this version of Kubernetes lacks"), minor < 32, "{notes}");
}

#[test]
fn a_newer_server_is_asked_for_its_schemas_and_named_once() {
    let lab = Lab::new("");
    lab.proxy.inject(|exchange| {
        if exchange.path == "/version" { Fault::Answer(r#"{"gitVersion": "v1.99.1-eks-1"}"#) } else { Fault::None }
    });
    let misspelt = merged(&config("info"), json!({"Data": {}}));
    let output = lab.try_apply("", &[misspelt, deployment()]).exits(1);
    assert_eq!(output.stderr.matches("does not know Kubernetes v1.99.1").count(), 1, "{}", output.stderr);
    assert!(text(&output.json()["findings"][0]["message"]).contains("`Data` is not a field"));
    assert!(lab.proxy.exchanges().iter().any(|exchange| exchange.path == "/openapi/v3/apis/apps/v1"));
}
