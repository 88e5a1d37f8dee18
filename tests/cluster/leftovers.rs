//! The rules of `examples/leftover-revisions`, which delete what `render` made once its deployer has let go.

use serde_json::{Value, json};

use crate::deployers::write_chart;
use crate::helm::through_kmolt;
use crate::lab::Lab;
use crate::objects::{config, deployment};
use crate::support::plane::Plane;
use crate::support::{documents, eventually, in_repository, merged, read, stream, text};

fn rules() -> String {
    let example = read(in_repository("examples/leftover-revisions/rules.molt"));
    format!("rule settings for ConfigMap {{ rotate on data change }}\n{}", example.replace("for 10m", "for 1s"))
}

#[test]
fn revisions_go_after_helm_uninstall_and_not_before() {
    let plane = Plane::start().and_controllers();
    for helm in ["helm3", "helm"] {
        let lab = Lab::on(&plane, &rules());
        for level in ["info", "debug"] {
            write_chart(&lab, &[config(level), deployment()]);
            through_kmolt(&lab, helm, "upgrade --install web chart").exits(0);
        }
        let _evaluator = lab.evaluator("");
        lab.assert_at_rest();
        assert_eq!(lab.list("configmaps").len(), 2);
        lab.folder.tool(helm, "uninstall web", "").exits(0);
        eventually("the revisions are deleted", || lab.list("configmaps").is_empty());
    }
}

/// Flux does not run here. The test writes its labels and its inventory.
#[test]
fn a_revision_goes_when_its_object_has_left_fluxs_inventory() {
    let plane = Plane::start();
    plane.define(&documents(&read(in_repository("examples/leftover-revisions/crds.yaml"))));
    let lab = Lab::on(&plane, &rules());
    let labels =
        json!({"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": lab.namespace});
    let record = |entries: Value| {
        let status = json!({"inventory": {"entries": entries}});
        lab.put(&json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": {"name": "apps"}, "status": status}));
    };
    let rendered = documents(&lab.folder.piped("render -r rules.molt", stream(&[config("info")])).exits(0).stdout);
    let revision = lab.put(&merged(&rendered[0], json!({"metadata": {"labels": labels}})));
    record(json!([{"id": format!("{}_{}__ConfigMap", lab.namespace, text(&revision["metadata"]["name"])), "v": "v1"}]));

    let _evaluator = lab.evaluator("");
    lab.assert_at_rest();
    assert_eq!(lab.list("configmaps").len(), 1);
    record(json!([]));
    eventually("the revision is deleted", || lab.list("configmaps").is_empty());
}
