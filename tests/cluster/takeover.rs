//! A patch or a rotation keeps the keys that it was not asked to remove.

use serde_json::{Value, json};

use crate::lab::Lab;
use crate::objects::secret;
use crate::support::merged;

fn keys(object: &Value) -> Vec<String> {
    object["data"].as_object().into_iter().flatten().map(|(key, _)| key.clone()).collect()
}

#[test]
fn taking_over_keeps_the_keys_that_kubectl_keeps() {
    let lab = Lab::new("");
    let ways = [
        ("create", "apply"),
        ("create --save-config", "apply"),
        ("apply", "apply"),
        ("apply --server-side", "apply --server-side"),
        ("create --field-manager=helm", "apply"),
    ];
    for (index, (made_by, applied_by)) in ways.into_iter().enumerate() {
        for (kind, section) in [("Secret", "data"), ("Secret", "stringData"), ("ConfigMap", "data")] {
            let name = |tool: &str| format!("{tool}-{index}-{}", section.to_lowercase());
            let manifest = |tool: &str, values: Value| {
                [merged(
                    &json!({"apiVersion": "v1", "kind": kind}),
                    json!({"metadata": {"name": name(tool)}, section: values}),
                )]
            };
            let keys_of = |tool: &str| keys(&lab.get(&format!("{}s/{}", kind.to_lowercase(), name(tool))));
            for tool in ["kubectl", "kmolt"] {
                lab.kubectl(&format!("{made_by} -f -"), &manifest(tool, json!({"changed": "eA==", "dropped": "eA=="})))
                    .exits(0);
            }
            lab.kubectl(&format!("{applied_by} -f -"), &manifest("kubectl", json!({"changed": "eQ=="}))).exits(0);
            lab.apply(&manifest("kmolt", json!({"changed": "eQ=="})));
            assert_eq!(keys_of("kmolt"), keys_of("kubectl"), "{made_by}, {kind} with {section}");

            // What kmolt has applied, it also removes.
            lab.apply(&manifest("kmolt", Value::Null));
            let mut expected = keys_of("kubectl");
            expected.retain(|key| key != "changed");
            assert_eq!(keys_of("kmolt"), expected, "{made_by}, {kind} with {section}");
        }
    }
}

#[test]
fn a_rotation_carries_added_keys_and_going_back_does_not_drop_them() {
    let lab = Lab::new("rule keys for Secret { rotate on data change }");
    let with_second = merged(&secret("keys", "a"), json!({"stringData": {"second": "a"}}));
    lab.apply(std::slice::from_ref(&with_second));
    let first = lab.names("secrets").remove(0);
    lab.apply(&[secret("keys", "b")]);
    let current = || {
        lab.list("secrets")
            .into_iter()
            .find(|revision| revision["metadata"]["annotations"]["kmolt.dev/unreferenced-since"].is_null())
            .unwrap()
    };
    assert_eq!(keys(&current()), ["key"]);
    let added = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": current()["metadata"]["name"]}, "stringData": {"generated": "a"}});
    lab.put(&added);

    lab.try_apply("--yes", &[with_second]).exits(1).says("would lose `data.generated`");
    for value in ["c", "d"] {
        assert_eq!(lab.apply(&[secret("keys", value)]), ["rotate Secret"]);
        assert_eq!(keys(&current()), ["generated", "key"]);
    }
    assert_eq!(lab.apply(&[secret("keys", "d")]), [""; 0]);

    lab.patch(&format!("secrets/{first}"), json!({"stringData": {"late": "a"}}));
    lab.apply_later(&[secret("keys", "d")]);
    lab.try_apply("", &[secret("keys", "d")]).exits(0).says("added `data.late` to it, which its successor lacks");
    assert_eq!(lab.names("secrets").len(), 2);
}
