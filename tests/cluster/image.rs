//! The image, built by `packaging/image/build` and run as the Deployment says, with bubblewrap for a container runtime.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::install::install_exported;
use crate::lab::Lab;
use crate::support::plane::{Plane, Supervised, fetch, free_port};
use crate::support::{Folder, KMOLT, entries, eventually, in_repository, read, run, text, tool};

const RULES: &str = r#"rule echo for ConfigMap in "NAMESPACE" labelled "probe" {
  set metadata.annotations["echo"] = self.label("probe")
}"#;
const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Builds the image, and unpacks its layers into `root`. Returns its configuration.
fn unpacked_image(folder: &Folder) -> Value {
    let path = format!("{}:{}", tool("buildah").parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut build = folder.command(in_repository("packaging/image/build"));
    run(build.env("PATH", path).args([KMOLT, "image.tar"]), "").exits(0);
    folder.tool("mkdir", "image root", "").exits(0);
    folder.tool("tar", "-xf image.tar -C image", "").exits(0);

    let blob = |descriptor: &Value| format!("image/blobs/{}", text(&descriptor["digest"]).replace(':', "/"));
    let parsed = |name: &str| serde_json::from_str::<Value>(&read(folder.path(name))).unwrap();
    let manifest = parsed(&blob(&parsed("image/index.json")["manifests"][0]));
    for layer in manifest["layers"].as_array().unwrap() {
        folder.tool("tar", &format!("-xpf {} -C root", blob(layer)), "").exits(0);
    }
    parsed(&blob(&manifest["config"]))["config"].take()
}

/// In the sandbox the evaluator's user owns the files. On a node root does.
fn assert_readable_by_all(folder: &std::path::Path) {
    for path in entries(folder) {
        let mode = path.metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o005, (mode >> 6) & 0o005, "{}", path.display());
        if path.is_dir() {
            assert_readable_by_all(&path);
        }
    }
}

#[test]
fn it_runs_as_its_deployment_would() {
    let plane = Plane::start();
    let lab = Lab::on(&plane, RULES);
    install_exported(&lab, "");
    let deployment = plane.get("/apis/apps/v1/namespaces/kmolt-system/deployments/kmolt").unwrap();
    let pod = &deployment["spec"]["template"]["spec"];
    let container = &pod["containers"][0];
    let image = unpacked_image(&lab.folder);
    assert_readable_by_all(&lab.folder.path("root"));
    let user = &pod["securityContext"]["runAsUser"];
    let group = &pod["securityContext"]["runAsGroup"];
    assert_eq!(image["User"], format!("{user}:{group}"));

    let account = text(&pod["serviceAccountName"]);
    lab.folder.write("account/token", lab.kubectl(&format!("create token {account} -n kmolt-system"), &[]).stdout);
    lab.folder.write("account/ca.crt", plane.certificate_authority());
    lab.folder.write("account/namespace", "kmolt-system");
    let rules = text(&container["volumeMounts"][0]["mountPath"]);
    lab.folder.tool("mkdir", &format!("-p root/proc root/dev root{rules} root{SERVICE_ACCOUNT}"), "").exits(0);

    let expected = json!([
        {"name": "KMOLT_LISTEN", "value": "0.0.0.0:8080"},
        {"name": "MIMALLOC_ALLOW_THP", "value": "0"},
        {"name": "MIMALLOC_PURGE_DELAY", "value": "0"},
    ]);
    assert_eq!(container["env"], expected);
    let mut variables = String::new();
    for variable in container["env"].as_array().unwrap() {
        variables += &format!("--setenv {} {} ", text(&variable["name"]), text(&variable["value"]));
    }
    // The sandbox shares this machine's network, so the evaluator must listen on loopback.
    let port = free_port();
    let variables = variables.replace("0.0.0.0:8080", &format!("127.0.0.1:{port}"));
    let (_, server_port) = plane.url.rsplit_once(':').unwrap();
    let words = |list: &Value| list.as_array().unwrap().iter().map(text).collect::<Vec<_>>().join(" ");
    let arguments = format!(
        "--unshare-user --unshare-pid --die-with-parent --uid {user} --gid {group} --cap-drop ALL --chdir / \
         --ro-bind root / --proc /proc --dev /dev --ro-bind mounted {rules} --ro-bind account {SERVICE_ACCOUNT} \
         --clearenv {variables} \
         --setenv KUBERNETES_SERVICE_HOST 127.0.0.1 --setenv KUBERNETES_SERVICE_PORT {server_port} {} {}",
        words(&image["Entrypoint"]),
        words(&container["args"])
    );
    lab.folder.write("container.log", "");
    let _container = Supervised::start(&lab.folder, &tool("bwrap"), &arguments, "container.log");
    let log = || read(lab.folder.path("container.log"));
    eventually("it leads", || {
        assert!(!log().to_lowercase().contains("error") && !log().contains("bwrap"), "{}", log());
        log().contains("leading")
    });

    for probe in ["livenessProbe", "readinessProbe"] {
        eventually(probe, || fetch(port, &text(&container[probe]["httpGet"]["path"])) == "ok\n");
    }
    lab.put(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "labels": {"probe": "b"}}}));
    eventually("it reacts", || lab.get("configmaps/a")["metadata"]["annotations"]["echo"] == "b");
    assert!(!log().contains("ERROR"), "{}", log());
}
