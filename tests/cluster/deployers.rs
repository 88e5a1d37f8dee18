//! Rotated ConfigMaps under `apply`, kubectl, Helm and kustomize; adoption; pruning.

use std::time::Instant;

use serde_json::{Value, json};

use crate::lab::Lab;
use crate::objects::{CONFIG_RULES, config, config_of, crd, deployment, job};
use crate::support::{KMOLT, documents, eventually, in_repository, merged, stream, text};

fn await_replica_sets(lab: &Lab<'_>, count: usize) {
    eventually("the Deployment has been seen to", || {
        let web = lab.get("deployments/web");
        web["status"]["observedGeneration"] == web["metadata"]["generation"] && lab.list("replicasets").len() >= count
    });
    assert_eq!(lab.list("replicasets").len(), count);
}

fn level_in_use(lab: &Lab<'_>) -> Value {
    lab.get(&format!("configmaps/{}", config_of(&lab.get("deployments/web"))))["data"]["LEVEL"].clone()
}

fn delete_history(lab: &Lab<'_>, revision: &str) {
    let set = lab.list("replicasets").into_iter().find(|set| config_of(set) == revision).unwrap();
    lab.delete(&format!("replicasets/{}", text(&set["metadata"]["name"])));
    eventually("its Pods have gone", || lab.list("pods").iter().all(|pod| !pod.to_string().contains(revision)));
}

#[test]
fn a_config_change_rolls_once_and_can_be_undone() {
    let lab = Lab::new(CONFIG_RULES);
    lab.apply(&[config("info"), deployment()]);
    await_replica_sets(&lab, 1);
    let first = config_of(&lab.get("deployments/web"));
    let second = [config("debug"), deployment()];
    assert_eq!(lab.apply(&second), ["rotate ConfigMap", "repoint Deployment"]);
    await_replica_sets(&lab, 2);
    assert!(lab.apply_later(&second).is_empty());

    lab.kubectl("rollout undo deployment/web", &[]).exits(0);
    assert_eq!(level_in_use(&lab), "info");
    assert_eq!(lab.apply(&second), ["repoint Deployment"]);
    await_replica_sets(&lab, 2);

    delete_history(&lab, &first);
    lab.apply(&second);
    assert_eq!(lab.apply_later(&second), ["collect ConfigMap"]);
    assert_eq!(lab.names("configmaps"), [config_of(&lab.get("deployments/web"))]);
}

pub fn write_chart(lab: &Lab<'_>, objects: &[Value]) {
    lab.folder.write("chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n");
    lab.folder.write(
        "chart/templates/all.yaml",
        objects.iter().map(|object| format!("---\n{}", serde_yaml::to_string(object).unwrap())).collect::<String>(),
    );
}

fn helm_rolls_and_rolls_back(helm: &str, renderer: &str, lab: &Lab<'_>) {
    for (round, level) in ["info", "debug"].into_iter().enumerate() {
        write_chart(lab, &[config(level), deployment()]);
        lab.folder
            .tool(helm, &format!("upgrade --install web chart {renderer} --post-renderer-args=--rules=rules.molt"), "")
            .exits(0);
        await_replica_sets(lab, round + 1);
        assert_eq!(level_in_use(lab), level);
    }
    let second = config_of(&lab.get("deployments/web"));
    let _evaluator = lab.evaluator("");
    // A write at about the evaluator's start counts as unseen, and no grace period begins before it.
    std::thread::sleep(std::time::Duration::from_secs(4));
    assert_eq!(lab.list("configmaps").len(), 2);
    if helm == "helm" {
        lab.folder.tool(helm, "rollback web 1", "").exits(0);
    } else {
        // Helm 3's rollback refuses any object that `helm.sh/resource-policy` has kept, so it goes back by upgrading.
        write_chart(lab, &[config("info"), deployment()]);
        lab.folder
            .tool(helm, &format!("upgrade web chart {renderer} --post-renderer-args=--rules=rules.molt"), "")
            .exits(0);
    }
    await_replica_sets(lab, 2);
    assert_eq!(level_in_use(lab), "info");

    delete_history(lab, &second);
    lab.age(&format!("configmaps/{second}"));
    eventually("the evaluator collects it", || lab.list("configmaps").len() == 1);
    assert_eq!(level_in_use(lab), "info");
}

#[test]
fn helm_3_runs_the_post_renderer() {
    helm_rolls_and_rolls_back(
        "helm3",
        &format!("--post-renderer {KMOLT} --post-renderer-args render"),
        &Lab::new(CONFIG_RULES),
    );
}

#[test]
fn helm_4_runs_the_plugin() {
    let lab = Lab::new(CONFIG_RULES);
    lab.folder.tool("helm", &format!("plugin install {}", in_repository("packaging/helm-plugin")), "").exits(0);
    helm_rolls_and_rolls_back("helm", "--post-renderer kmolt", &lab);
}

#[test]
fn kustomize_runs_the_function() {
    let lab = Lab::new(CONFIG_RULES);
    let annotations = json!({"config.kubernetes.io/function": format!("exec:\n  path: {KMOLT}\n")});
    lab.folder.write("function.yaml", json!({"apiVersion": "kmolt.dev/v1alpha1", "kind": "Render", "metadata": {"name": "kmolt", "annotations": annotations}, "spec": {"rules": ["rules.molt"]}}).to_string());
    lab.folder.write("all.yaml", stream(&[config("on"), deployment()]));
    lab.folder.write("kustomization.yaml", "resources: [all.yaml]\ntransformers: [function.yaml]\n");
    let built =
        documents(&lab.folder.tool("kustomize", "build --enable-alpha-plugins --enable-exec .", "").exits(0).stdout);
    lab.kubectl("apply -f -", &built).exits(0);
    assert_ne!(config_of(&lab.get("deployments/web")), "settings");
    assert_eq!(level_in_use(&lab), "on");
}

#[test]
fn kustomizes_hashed_config_maps_are_collected() {
    let lab = Lab::new("rule generated for ConfigMap { collect after 1m }");
    lab.folder.write(
        "web.yaml",
        stream(&[merged(&deployment(), json!({"spec": {"replicas": 0, "revisionHistoryLimit": 0}}))]),
    );
    let names = ["info", "debug"].map(|level| {
        lab.folder.write(
            "kustomization.yaml",
            format!("resources: [web.yaml]\nconfigMapGenerator: [{{name: settings, literals: [LEVEL={level}]}}]\n"),
        );
        lab.kubectl("apply -k .", &[]).exits(0);
        config_of(&lab.get("deployments/web"))
    });
    lab.put(&config("plain"));
    let _evaluator = lab.evaluator("");
    lab.age(&format!("configmaps/{}", names[0]));
    eventually("the old one is collected", || lab.names("configmaps") == ["settings", &names[1]]);
}

#[test]
fn objects_of_other_deployers_are_adopted_and_lose_removed_fields() {
    let web = merged(&deployment(), json!({"spec": {"minReadySeconds": 5}, "metadata": {"labels": {"old": "mark"}}}));
    let first = [merged(&config("info"), json!({"metadata": {"annotations": {"old": "mark"}}})), web];
    for deployer in [
        "kubectl apply -f -",
        "kubectl apply --server-side -f -",
        "kubectl create -f -",
        "helm3 install web chart",
        "helm install web chart",
    ] {
        let (lab, (program, line)) = (Lab::new(CONFIG_RULES), deployer.split_once(' ').unwrap());
        write_chart(&lab, &first);
        lab.folder.tool(program, line, &stream(&first)).exits(0);
        assert!(lab.apply(&first).is_empty(), "{deployer}");
        assert_eq!(lab.apply(&[config("info"), deployment()]), ["patch ConfigMap", "patch Deployment"], "{deployer}");
        let web = lab.get("deployments/web");
        assert!(
            web["spec"]["minReadySeconds"].is_null() && web["metadata"]["labels"]["old"].is_null(),
            "{deployer}: {web}"
        );
        assert!(lab.get("configmaps/settings")["metadata"]["annotations"]["old"].is_null(), "{deployer}");
        await_replica_sets(&lab, 1);
        assert!(lab.apply(&[config("info"), deployment()]).is_empty(), "{deployer}");
    }
}

#[test]
fn a_second_apply_writes_nothing() {
    let lab = Lab::new(&format!("{CONFIG_RULES}rule tier for Service {{ set metadata.labels.tier = \"web\" }}"));
    let mut objects = vec![
        json!({"apiVersion": "second.example/v1", "kind": "Thing", "metadata": {"name": "a", "namespace": "second-apply"}, "spec": {"size": 1}}),
        crd("second.example/v1/Thing", None),
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "second-apply"}}),
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"ports": [{"port": 80}]}}),
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "web"}, "stringData": {"key": "value"}}),
        config("info"),
        deployment(),
    ];
    objects.extend((0..20).map(
        |index| json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": format!("account-{index}")}}),
    ));
    lab.try_apply("--owner second --prune", &objects).exits(0);
    assert_eq!(lab.get("services/web")["metadata"]["labels"]["tier"], "web");
    let since = Instant::now();
    assert!(lab.try_apply("--owner second --prune", &objects).exits(0).steps().is_empty());
    lab.folder.piped("plan --cluster --exit-code -r rules.molt -", stream(&objects)).exits(0).says("No changes");
    assert_eq!(lab.proxy.writes_since(since), [""; 0]);
}

#[test]
fn pruning_takes_only_the_owners_objects() {
    let (lab, named) =
        (Lab::new(""), |name: &str| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}));
    let flags = format!("--yes --prune --owner {}", lab.namespace);
    lab.try_apply(&flags, &[named("kept"), named("dropped")]).exits(0);
    lab.put(&merged(&named("copied"), json!({"metadata": {"labels": {"kmolt.dev/owner": lab.namespace}}})));
    lab.try_apply(&flags, &[]).exits(2).says("--allow-empty");
    assert_eq!(lab.try_apply(&flags, &[named("kept")]).exits(0).steps(), ["prune ConfigMap"]);
    assert_eq!(lab.names("configmaps"), ["copied", "kept"]);
}

#[test]
fn a_conflict_is_a_finding_unless_forced() {
    let lab = Lab::new("");
    lab.apply(&[config("info")]);
    lab.patch("configmaps/settings", json!({"data": {"LEVEL": "theirs"}}));
    lab.try_apply("", &[config("info")]).exits(1).says("owned by `another`");
    lab.try_apply("--force-conflicts", &[config("info")]).exits(0);
    assert_eq!(lab.get("configmaps/settings")["data"]["LEVEL"], "info");
}

#[test]
fn wait_ends_when_the_objects_are_ready() {
    let lab = Lab::new("");
    lab.try_apply("--wait --timeout 1s", &[deployment()]).exits(2).says("timed out waiting for Deployment");
    lab.try_apply("--wait", &[merged(&deployment(), json!({"spec": {"replicas": 0}}))]).exits(0);
}

#[test]
fn check_judges_what_is_live() {
    let lab = Lab::new("rule owned for ConfigMap labelled \"app\" { require metadata.labels.owner }");
    lab.put(&config("info"));
    std::os::unix::fs::symlink(KMOLT, lab.folder.path("kubectl-kmolt")).unwrap();
    let mut kubectl = lab.folder.command(crate::support::tool("kubectl"));
    kubectl.env("PATH", lab.folder.path("")).args([
        "kmolt",
        "check",
        "--cluster",
        "-r",
        "rules.molt",
        "-n",
        &lab.namespace,
    ]);
    crate::support::run(&mut kubectl, "").exits(1).says("settings: `metadata.labels.owner` is required");
}

#[test]
fn what_the_server_rewrites_is_applied_once() {
    let lab = Lab::new("");
    let cron = |spec: Value| json!({"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "MachineSet", "metadata": {"name": "a"}, "spec": spec});
    let role = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": lab.namespace}, "rules": [],
        "aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}}]},
    });
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "dns"}, "spec": {"type": "NodePort", "ports": [{"port": 53, "nodePort": 0, "targetPort": 0}]}});
    for spec in [json!({"a": {"x": 1}}), json!({"a": {}}), json!({})] {
        let objects = [cron(spec.clone()), role.clone(), service.clone()];
        lab.apply(&objects);
        assert_eq!(lab.get("machinesets/a")["spec"], spec);
        assert_eq!(lab.apply(&objects), [""; 0]);
    }
}

#[test]
fn what_the_server_respells_is_no_change() {
    let lab = Lab::new("rule keys for Secret { rotate on data change }");
    let wrapped =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": {"key": "YWJj\nZA==\n"}});
    let objects = |account: &str| {
        let container = json!({"name": "main", "image": "web:1", "resources": {"requests": {"cpu": "0.0015"}}});
        let pod = json!({"serviceAccount": account, "containers": [container]});
        [wrapped.clone(), merged(&deployment(), json!({"spec": {"replicas": 0, "template": {"spec": pod}}}))]
    };
    lab.apply(&objects("first"));
    assert_eq!(lab.apply(&objects("first")), [""; 0]);
    assert_eq!(lab.apply(&objects("second")), [""; 0]);
    lab.put(&objects("second")[1]);
    assert_eq!(lab.get("deployments/web")["spec"]["template"]["spec"]["serviceAccount"], "first");
}

#[test]
fn a_repeated_list_key_stops_an_apply_before_any_write() {
    let lab = Lab::new("");
    let container =
        json!({"name": "main", "image": "web:1", "env": [{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]});
    let web = merged(&deployment(), json!({"spec": {"template": {"spec": {"containers": [container]}}}}));
    lab.kubectl("apply --server-side -f -", std::slice::from_ref(&web)).exits(1).says("duplicate entries");
    lab.try_apply("", &[config("info"), web]).exits(1).says("env[1]` repeats the `name`");
    assert_eq!(lab.names("configmaps"), [""; 0]);
}

#[test]
fn wait_sees_the_end_of_a_job_that_removes_itself() {
    let expiring = [merged(&job("migrate:1"), json!({"spec": {"ttlSecondsAfterFinished": 0, "backoffLimit": 0}}))];
    for (phase, code, words) in [("Succeeded", 0, "Done"), ("Failed", 2, "backoff limit")] {
        let lab = Lab::new("");
        std::thread::scope(|scope| {
            let applying = scope.spawn(|| lab.try_apply("--wait", &expiring));
            eventually("the Job is watched, and has its Pod", || {
                lab.proxy.exchanges().iter().any(|exchange| exchange.path.contains("watch=true"))
                    && !lab.list("pods").is_empty()
            });
            lab.patch(&format!("pods/{}/status", lab.names("pods")[0]), json!({"status": {"phase": phase}}));
            applying.join().unwrap().exits(code).says(words);
        });
    }
}
