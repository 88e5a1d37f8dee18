//! The example of a controller that uses the library.

use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::json;

use crate::lab::Lab;
use crate::support::eventually;

#[allow(dead_code, reason = "its `main` is not called here")]
#[path = "../../examples/controller/main.rs"]
mod example;

#[test]
fn the_example_controller_creates_patches_recreates_and_refuses() {
    let lab = Lab::new("");
    example::choose_tls_provider();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let kubeconfig = Kubeconfig::read_from(lab.folder.path("proxied")).unwrap();
    runtime.spawn(async {
        let config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
        example::run(config.try_into().unwrap()).await.unwrap();
    });
    let migration = |name: &str, image: &str| {
        let metadata = json!({"name": name, "labels": {"example.com/migration": "true"}});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"image": image}})
    };
    let image = |name: &str| lab.get(name)["spec"]["template"]["spec"]["containers"][0]["image"].clone();

    lab.put(&migration("shop", "shop:1"));
    eventually("the Job is created", || image("jobs/shop") == "shop:1");
    let first = lab.uid("jobs/shop");

    lab.patch("configmaps/shop", json!({"metadata": {"labels": {"team": "a"}}}));
    eventually("a label is added", || lab.get("jobs/shop")["metadata"]["labels"]["team"] == "a");
    lab.patch("configmaps/shop", json!({"metadata": {"labels": {"team": null}}}));
    eventually("the label is removed", || lab.get("jobs/shop")["metadata"]["labels"]["team"].is_null());
    assert_eq!(lab.uid("jobs/shop"), first);

    lab.put(&migration("shop", "shop:2"));
    eventually("the Job is replaced", || image("jobs/shop") == "shop:2");
    let second = lab.uid("jobs/shop");

    lab.put(&migration("shop", "shop:latest"));
    lab.put(&migration("later", "later:1"));
    eventually("a later change has been handled", || image("jobs/later") == "later:1");
    lab.assert_at_rest();
    assert_eq!(lab.uid("jobs/shop"), second);
}
