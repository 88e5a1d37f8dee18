//! The generated policies, with no evaluator running.

use serde_json::{Value, json};

use crate::lab::Lab;
use crate::objects::{CONFIG_RULES, config, crd, crds, deployment};
use crate::support::plane::Plane;
use crate::support::{cases, entries, eventually, in_repository, merged, read, text};

const CASES: [&str; 13] = [
    "plain",
    "once",
    "wildcard",
    "except",
    "metadata",
    "guarded",
    "required",
    "logic",
    "lets",
    "functions",
    "growth",
    "selected",
    "caller",
];

fn pick(random: &mut fastrand::Rng, choices: Value) -> Value {
    random.choice(choices.as_array().unwrap()).unwrap().clone()
}

/// A merge patch that gives one part of a sample a random value, or none.
fn change(random: &mut fastrand::Rng, part: usize) -> Value {
    let item = |random: &mut fastrand::Rng| {
        merged(
            &json!({}),
            json!({"name": pick(random, json!(["a", "a", "b", null])), "image": pick(random, json!(["x:1", "x:1", "x:latest", null]))}),
        )
    };
    match part {
        0 => json!({"spec": {"name": pick(random, json!(["one", "one", "two", 3, null]))}}),
        1 => json!({"spec": {"size": pick(random, json!([0, 1, 2, 3, null]))}}),
        2 => json!({"spec": {"locked": pick(random, json!([true, true, false, null]))}}),
        3 => json!({"spec": {"limit": pick(random, json!(["1Mi", "2Gi", 5, "lots", null]))}}),
        4 => json!({"spec": {"count": pick(random, json!([4, 2.5, "7", "many", null]))}}),
        5 => {
            json!({"spec": {"items": (random.u8(..5) > 0).then(|| (0..random.usize(..3)).map(|_| item(random)).collect::<Vec<_>>())}})
        }
        6 => {
            json!({"spec": {"tags": pick(random, json!([{"a.b/c": "1"}, {"a.b/c": "2", "x": null}, {"x": "1"}, {"y": ""}, null]))}})
        }
        7 => json!({"metadata": {"labels": {"tier": pick(random, json!(["1", "2", "3", "gold", null]))}}}),
        _ => {
            json!({"metadata": pick(random, json!([{"finalizers": ["example.com/a"]}, {"annotations": {"kmolt.dev/since.x": "1"}}, {"annotations": {"note": "a"}}, {"annotations": null}]))})
        }
    }
}

#[test]
fn the_policies_agree_with_the_offline_evaluator() {
    let plane = Plane::start();
    let rules = read(in_repository("tests/fixtures/admission.molt"));
    let lab = Lab::on(&plane, &rules);
    let definition = crd("admission.example/v1/Sample", None);
    plane.define(std::slice::from_ref(&definition));
    let (offline, mut random) =
        (kmolt::Rules::compile(&rules, definition.to_string()).unwrap(), fastrand::Rng::with_seed(7));
    let path = format!("/apis/admission.example/v1/namespaces/{}/samples", lab.namespace);
    let sample = |random: &mut fastrand::Rng, name: String| {
        let blank = json!({"apiVersion": "admission.example/v1", "kind": "Sample", "metadata": {"name": name, "namespace": lab.namespace, "labels": {"case": random.choice(CASES)}}});
        (0..9).fold(blank, |sample, part| merged(&sample, change(random, part)))
    };
    // These are there before the rules, so some of them are old violators.
    let old: Vec<Value> = (0..cases(600) / 4).map(|index| sample(&mut random, format!("s{index}"))).collect();
    let live: Vec<Value> = old.iter().map(|object| plane.send("POST", &path, "json", object).body).collect();
    lab.install_policies("");

    let mut tally = std::collections::BTreeMap::new();
    for _ in 0..cases(600) {
        let index = random.usize(..old.len());
        let (before, after, reply) = if random.u8(..4) == 0 {
            let new = sample(&mut random, "s-new".into());
            (String::new(), new.clone(), plane.send("POST", &format!("{path}?dryRun=All"), "json", &new))
        } else {
            let new = (0..random.usize(1..4)).fold(old[index].clone(), |new, _| {
                merged(&new, {
                    let part = random.usize(..9);
                    change(&mut random, part)
                })
            });
            let update =
                merged(&new, json!({"metadata": {"resourceVersion": live[index]["metadata"]["resourceVersion"]}}));
            (old[index].to_string(), new, plane.send("PUT", &format!("{path}/s{index}?dryRun=All"), "json", &update))
        };
        let report = offline.plan(&before, after.to_string(), std::time::UNIX_EPOCH).unwrap();
        let ours = if report.fails() {
            "refused"
        } else if report.to_json().contains("\"warn\"") {
            "warned"
        } else {
            "allowed"
        };
        let theirs = match reply.code {
            403 => "refused",
            200 | 201 if reply.warnings.iter().any(|warning| warning.contains("kmolt-")) => "warned",
            200 | 201 => "allowed",
            _ => "neither allowed nor Forbidden",
        };
        assert_eq!(
            ours, theirs,
            "\nold {before}\nnew {after}\n{report}\n{} {:?}",
            reply.body["message"], reply.warnings
        );
        *tally.entry(ours).or_insert(0) += 1;
    }
    println!("verdicts, all agreed: {tally:?}");
    assert_eq!(tally.len(), 3);
}

#[test]
fn the_policies_refuse_what_they_must_and_nothing_else() {
    let plane = Plane::start();
    plane.define(&crds());
    let plane = plane.and_controllers();
    let rules = r#"rule web for apps/Deployment {
      immutable metadata except metadata.annotations, metadata.labels.hotfix else deny "${self.metadata.name} keeps its labels"
      assert self.spec.replicas >= 2 else deny "run two"
      assert self.spec.template.spec.securityContext.runAsNonRoot
    }
    rule replaced for apps/Deployment { immutable spec.minReadySeconds else recreate }
    rule large for Secret { immutable data except data.free
      assert self.data.all(key, key.matches("^[a-z0-9]+$")) }
    "#;
    let lab = Lab::on(&plane, &format!("{rules}{CONFIG_RULES}"));
    let violator = merged(&deployment(), json!({"metadata": {"labels": {"team": "a"}}}));
    lab.kubectl("apply -f -", &[merged(&violator, json!({"metadata": {"finalizers": ["example.com/hold"]}}))]).exits(0);
    lab.apply(&[config("info")]);
    let uid = lab.uid("deployments/web");
    let revision = lab.names("configmaps").remove(0);
    let examples = entries(in_repository("examples")).into_iter().filter(|example| {
        example.is_dir()
            && !["tour", "metadata-in-place", "restart-on-change"].iter().any(|twin| example.ends_with(twin))
    });
    let examples: String = examples.map(|example| format!(" -r {}/rules.molt", example.display())).collect();
    lab.folder.kmolt(&format!("install --admission-only -r rules.molt {examples}")).exits(0);
    let relabelled = merged(&violator, json!({"metadata": {"labels": {"team": "b"}}, "spec": {"minReadySeconds": 9}}));
    eventually("the policies are in force", || {
        lab.kubectl("label --dry-run=server deployment/web team=b --overwrite", &[]).code == 1
    });
    std::thread::sleep(std::time::Duration::from_secs(2));

    lab.kubectl("apply --force -f -", std::slice::from_ref(&relabelled))
        .exits(1)
        .says("(Forbidden)")
        .says("web keeps its labels");
    lab.kubectl(&format!("patch configmap {revision} -p {{\"data\":{{\"LEVEL\":\"x\"}}}}"), &[])
        .exits(1)
        .says("this is a revision");
    let probe = merged(&relabelled, json!({"metadata": {"annotations": {"topology.cluster.x-k8s.io/dry-run": ""}}}));
    lab.kubectl("apply --dry-run=server -f -", std::slice::from_ref(&probe)).exits(0);
    lab.kubectl("apply -f -", &[probe]).exits(1);
    lab.kubectl("set image deployment/web main=web:hotfix", &[]).exits(0).says("run two");
    let hotfix = merged(&violator, json!({"metadata": {"annotations": {"hotfix": "1"}}}));
    let applied = lab.folder.piped("apply --force-conflicts -", hotfix.to_string()).exits(0);
    assert!(applied.stderr.contains("/web: ") && applied.stderr.contains("run two"), "{}", applied.stderr);
    lab.patch("deployments/web", json!({"metadata": {"finalizers": null}}));
    assert_eq!(lab.uid("deployments/web"), uid);
    lab.kubectl("apply --dry-run=server -f -", &[merged(&violator, json!({"spec": {"minReadySeconds": 9}}))])
        .exits(1)
        .says("is invalid")
        .says("needs the object to be recreated");
    lab.kubectl("delete deployment/web --cascade=orphan --timeout=60s", &[]).exits(0);

    let large: serde_json::Map<String, Value> = (0..5000).map(|index| (format!("key{index}"), "eA==".into())).collect();
    lab.put(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "large"}, "data": large}));
    lab.patch("secrets/large", json!({"data": {"free": "eQ=="}}));

    plane.assert_policies_type_check();
}

#[test]
fn admission_does_no_harm() {
    let plane = Plane::start();
    let rules = r#"rule ci for ConfigMap labelled "app" {
  assert request.userInfo.username == "ci" else deny "only CI"
}
rule tier for Secret {
  immutable data.tier else deny "the tier is immutable"
  immutable data.size else deny "${self.metadata.name} immutable field"
}
rule named for ServiceAccount {
  assert self.metadata.name.startsWith("team-")
  assert string(timestamp(self.annotation("at"))) == "2024-01-02T01:04:05.5Z"
}
rule owned for Secret named "owned" {
  assert has(self.metadata.ownerReferences)
}
rule accounts for ServiceAccount { rotate on secrets change }
kind ServiceAccount { used by nothing }
"#;
    let lab = Lab::on(&plane, rules);
    let owner = json!({"apiVersion": "v1", "kind": "Secret", "name": "keys", "uid": "1"});
    lab.put(&merged(
        &config("a"),
        json!({"metadata": {"finalizers": ["example.com/a", "example.com/b"], "ownerReferences": [owner]}}),
    ));
    lab.put(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"tier": "a", "size": "a"}}));
    lab.put(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "owned", "ownerReferences": [owner]}}));
    lab.folder.kmolt("install --admission-only -r rules.molt").exits(0);
    let patch = |name: &str, patch: Value| {
        plane.send("PATCH", &format!("{}?dryRun=All", lab.path(name)), "merge-patch+json", &patch)
    };
    eventually("the policies are in force", || patch("secrets/keys", json!({"stringData": {"tier": "b"}})).code == 403);
    std::thread::sleep(std::time::Duration::from_secs(2));

    for (metadata, code) in [
        (json!({"finalizers": ["example.com/b"]}), 200),
        (json!({"finalizers": null}), 200),
        (json!({"ownerReferences": null}), 200),
        (json!({"finalizers": ["example.com/c"]}), 403),
        (json!({"finalizers": null, "labels": {"team": "a"}}), 403),
    ] {
        assert_eq!(patch("configmaps/settings", json!({"metadata": metadata})).code, code, "{metadata}");
    }
    assert_eq!(patch("configmaps/settings", json!({"metadata": {"finalizers": null}, "data": null})).code, 403);

    let orphaning = json!({"metadata": {"ownerReferences": null}});
    assert_eq!(patch("secrets/owned", orphaning.clone()).code, 403);
    let collector = Some("system:serviceaccount:kube-system:generic-garbage-collector");
    assert_eq!(plane.send_as(collector, "PATCH", &lab.path("secrets/owned"), "merge-patch+json", &orphaning).code, 200);

    for key in ["tier", "size"] {
        let message = text(&patch("secrets/keys", json!({"stringData": {key: "b"}})).body["message"]);
        assert!(message.contains("unchangeable") && !message.contains("immutable"), "{message}");
    }

    let create = |name: &str, plain: &str| {
        let annotations = json!({"at": "2024-01-02T03:04:05.5+02:00", "kmolt.dev/revision-of": plain});
        let metadata =
            json!({"name": name, "labels": {"kmolt.dev/revision": "0123456789"}, "annotations": annotations});
        plane
            .send(
                "POST",
                &format!("{}?dryRun=All", lab.path("serviceaccounts/")),
                "json",
                &json!({"metadata": metadata}),
            )
            .code
    };
    assert_eq!(create("team-a-0123456789", "team-a"), 201);
    assert_eq!(create("team-a", "other"), 201);
    assert_eq!(create("other", "team-a"), 403);
}
