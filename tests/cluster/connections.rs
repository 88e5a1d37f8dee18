//! Kubeconfigs and environments with which kubectl connects.

use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::lab::{Lab, SHARED};
use crate::objects::config;
use crate::support::plane::{ADMIN, free_port, kubeconfig};
use crate::support::{Folder, KMOLT, Output, eventually, merged, run, stream, tool};

fn usual() -> Value {
    serde_json::from_str(&kubeconfig(&SHARED.url, ADMIN, "default")).unwrap()
}

fn with_user(user: Value) -> String {
    merged(&usual(), json!({"users": [{"name": "test", "user": user}]})).to_string()
}

fn plan(folder: &Folder, variables: &[(&str, &str)], flags: &[&str]) -> Output {
    let mut command = folder.command(KMOLT);
    run(command.envs(variables.iter().copied()).args(["plan", "--cluster", "-"]).args(flags), stream(&[config("a")]))
}

#[track_caller]
fn assert_both_connect(folder: &Folder, variables: &[(&str, &str)], flags: &[&str]) {
    let mut kubectl = folder.command(tool("kubectl"));
    run(kubectl.envs(variables.iter().copied()).args(["get", "configmaps"]).args(flags), "").exits(0);
    plan(folder, variables, flags).exits(0).says("1 to create");
}

#[test]
fn a_missing_file_among_several_is_left_out() {
    let folder = Folder::with(&[("kubeconfig", &usual().to_string())]);
    assert_both_connect(&folder, &[("KUBECONFIG", "missing:kubeconfig")], &[]);
    plan(&folder, &[("KUBECONFIG", "missing")], &[]).exits(2).says("missing");
}

#[test]
fn an_empty_current_context_gives_way_to_the_flag_or_a_later_file() {
    let folder = Folder::with(&[
        ("kubeconfig", &merged(&usual(), json!({"current-context": ""})).to_string()),
        ("later", &usual().to_string()),
    ]);
    assert_both_connect(&folder, &[], &["--context", "test"]);
    assert_both_connect(&folder, &[("KUBECONFIG", "kubeconfig:later")], &[]);
}

#[test]
fn a_proxy_variable_is_not_for_loopback_but_the_kubeconfigs_own_proxy_is() {
    let closed = format!("http://127.0.0.1:{}", free_port());
    let mut config = usual();
    let folder = Folder::with(&[("kubeconfig", &config.to_string())]);
    assert_both_connect(&folder, &[("HTTPS_PROXY", &closed)], &[]);

    config["clusters"][0]["cluster"]["proxy-url"] = json!(closed);
    folder.write("kubeconfig", config.to_string());
    plan(&folder, &[], &[]).exits(2).says("cannot reach the cluster");
}

#[test]
fn a_token_file_may_end_in_a_newline() {
    let folder = Folder::with(&[("token", &format!("{ADMIN}\n"))]);
    folder.write("kubeconfig", with_user(json!({"tokenFile": folder.path("token")})));
    assert_both_connect(&folder, &[], &[]);
}

#[test]
fn a_token_file_wins_over_an_inline_token() {
    for (inline, in_file) in [("stale", ADMIN.to_owned()), ("stale", format!("{ADMIN}\n")), ("", ADMIN.to_owned())] {
        let folder = Folder::with(&[("token", &in_file)]);
        folder.write("kubeconfig", with_user(json!({"token": inline, "tokenFile": folder.path("token")})));
        assert_both_connect(&folder, &[], &[]);
    }
}

#[test]
fn an_empty_field_is_not_set() {
    let mut config = usual();
    config["contexts"][0]["context"]["namespace"] = json!("");
    for field in ["certificate-authority", "certificate-authority-data", "proxy-url", "tls-server-name"] {
        config["clusters"][0]["cluster"][field] = json!("");
    }
    for field in ["client-certificate", "client-key", "client-key-data", "tokenFile", "username", "password", "as"] {
        config["users"][0]["user"][field] = json!("");
    }
    let folder = Folder::with(&[("kubeconfig", &config.to_string()), ("below/kubeconfig", &config.to_string())]);
    for flags in [&[][..], &["--kubeconfig", "below/kubeconfig"], &["-n", ""]] {
        assert_both_connect(&folder, &[], flags);
        plan(&folder, &[], flags).says("ConfigMap default/settings");
    }
}

#[test]
fn a_kubeconfig_that_cannot_work_names_the_cause() {
    let refusal =
        |kubeconfig: String, flags: &[&str]| plan(&Folder::with(&[("kubeconfig", &kubeconfig)]), &[], flags).exits(2);
    refusal(usual().to_string(), &["--context", "other"]).says("no context `other`; `--context` can be `test`");
    refusal(merged(&usual(), json!({"current-context": ""})).to_string(), &[]).says("no current context");
    refusal(usual().to_string().replace("https://", ""), &[]).says("does not start with `https://`");

    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never"});
    let missing = merged(&exec, json!({"command": "no-such-plugin", "installHint": "Install\nit."}));
    refusal(with_user(json!({"exec": missing})), &[]).says("`no-such-plugin` cannot be run").says("; Install it.");
    let failing = merged(&exec, json!({"command": "sh", "args": ["-c", "echo secret; echo log in >&2; exit 3"]}));
    let output = refusal(with_user(json!({"exec": failing})), &[]).says("`sh` failed with exit status: 3; log in");
    assert!(!output.all().contains("secret"));
}

#[test]
fn a_plugin_is_run_again_when_its_credential_is_revoked() {
    let lab = Lab::new("rule mark for ConfigMap labelled \"app\" { set metadata.annotations[\"seen\"] = \"yes\" }");
    let api_version = "client.authentication.k8s.io/v1";
    let issue_token = || {
        lab.account("user", json!([{"apiGroups": [""], "resources": ["*"], "verbs": ["*"]}]));
        let token = lab.kubectl("create token user", &[]).exits(0).stdout.trim().to_owned();
        let status = json!({"token": token, "expirationTimestamp": "2099-01-01T00:00:00Z"});
        let credential = json!({"apiVersion": api_version, "kind": "ExecCredential", "status": status});
        lab.folder.write("credential", credential.to_string());
        token
    };
    let first = issue_token();
    lab.folder.write("plugin", "#!/bin/sh\ncat credential\n");
    std::fs::set_permissions(lab.folder.path("plugin"), PermissionsExt::from_mode(0o755)).unwrap();
    let exec = json!({"apiVersion": api_version, "command": lab.folder.path("plugin"), "interactiveMode": "Never"});
    lab.folder.write("by-plugin", with_user(json!({"exec": exec})));

    let _evaluator = lab.start(&format!("run --kubeconfig by-plugin -r rules.molt -n {}", lab.namespace));

    lab.delete("serviceaccounts/user");
    issue_token();
    eventually("the first token is refused", || lab.kubectl(&format!("get configmaps --token {first}"), &[]).code != 0);
    lab.put(&config("a"));
    eventually("the evaluator writes", || lab.get("configmaps/settings")["metadata"]["annotations"]["seen"] == "yes");
}

#[test]
fn a_version_1_certificate_is_named_as_the_cause() {
    let made = rcgen::generate_simple_self_signed(["user".to_owned()]).unwrap();
    let mut der = made.cert.der().to_vec();
    let version_3 = [0xa0, 3, 2, 1, 2];
    let start = der.windows(version_3.len()).position(|bytes| bytes == version_3).unwrap();
    der[start + 4] = 0;
    let pem = format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", STANDARD.encode(der));
    let key = made.signing_key.serialize_pem();
    let user = json!({"client-certificate-data": STANDARD.encode(pem), "client-key-data": STANDARD.encode(key)});
    plan(&Folder::with(&[("kubeconfig", &with_user(user))]), &[], &[]).exits(2).says("X.509 version 1");
}
