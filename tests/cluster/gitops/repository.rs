//! A git repository to plan in, and the manifests that several tests use.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Folder, KMOLT, Output, read, run, stream, text, tool};

pub const URL: &str = "https://git.example/team/fleet";

pub struct Repository {
    pub folder: Folder,
    /// The cache, and wrappers of the tools that count their runs.
    pub home: Folder,
}

impl Repository {
    pub fn new(config: &str) -> Repository {
        let repository = Repository { folder: Folder::new(), home: Folder::new() };
        repository.git("init -q");
        repository.git(&format!("remote add origin {URL}.git"));
        if !config.is_empty() {
            repository.write("kmolt.yaml", config);
        }
        repository.home.write("runs", "");
        for name in ["kustomize", "helm"] {
            repository.use_tool(name, name);
        }
        repository
    }

    /// Has `name` on kmolt's path stand for the tool `real`.
    pub fn use_tool(&self, name: &str, real: &str) {
        let log = self.home.path("runs");
        let script =
            format!("#!/bin/sh\necho \"{name} $*\" >>'{}'\nexec '{}' \"$@\"\n", log.display(), tool(real).display());
        write_script(&self.home, &format!("bin/{name}"), &script);
    }

    pub fn write(&self, name: &str, content: &str) {
        self.folder.write(name, content);
    }

    pub fn put(&self, name: &str, objects: &[Value]) {
        self.write(name, &stream(objects));
    }

    #[track_caller]
    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let content = read(self.folder.path(name));
        assert!(content.contains(from), "{name} has no `{from}`");
        self.write(name, &content.replace(from, to));
    }

    pub fn git(&self, line: &str) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
        run(self.folder.command("git").args(identity).args(line.split(' ')), "").exits(0).stdout
    }

    pub fn commit(&self) {
        self.git("add --all");
        self.git("commit -q --allow-empty -m change");
    }

    /// kmolt, kept from pulling charts.
    pub fn command(&self) -> Command {
        let mut command = self.folder.command(KMOLT);
        let path = format!("{}:{}", self.home.path("bin").display(), std::env::var("PATH").unwrap());
        command.env("PATH", path).env("HOME", self.home.path("")).env("KMOLT_OFFLINE", "true");
        command
    }

    pub fn kmolt(&self, line: &str) -> Output {
        run(self.command().args(line.split_whitespace()), "")
    }

    pub fn plan(&self) -> Output {
        self.kmolt("plan --since HEAD")
    }

    pub fn report(&self) -> Value {
        self.kmolt("plan --since HEAD -o json").json()
    }

    /// The objects that the one target deploys.
    #[track_caller]
    pub fn rendered(&self) -> Vec<Value> {
        self.kmolt("render -o json").exits(0).json()["items"].as_array().unwrap().clone()
    }

    /// The builds, renderings and pulls since this was last asked.
    pub fn take_runs(&self) -> Vec<String> {
        let runs =
            read(self.home.path("runs")).lines().filter(|line| !line.contains(" version")).map(Into::into).collect();
        self.home.write("runs", "");
        runs
    }
}

pub fn write_script(folder: &Folder, name: &str, script: &str) {
    folder.write(name, script);
    std::fs::set_permissions(folder.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

/// `Kind namespace/name`.
pub fn title(object: &Value) -> String {
    let metadata = if object["metadata"].is_null() { object } else { &object["metadata"] };
    format!("{} {}/{}", text(&object["kind"]), text(&metadata["namespace"]), text(&metadata["name"]))
}

#[track_caller]
pub fn find<'o>(objects: &'o [Value], wanted: &str) -> &'o Value {
    let titles: Vec<String> = objects.iter().map(title).collect();
    objects.iter().find(|object| title(object) == wanted).unwrap_or_else(|| panic!("no {wanted} in {titles:?}"))
}

/// `field` of each entry of the list `key`, then its object.
pub fn listed(report: &Value, key: &str, field: &str) -> Vec<String> {
    let line = |entry: &Value| format!("{} {}", text(&entry[field]), title(&entry["object"]));
    report[key].as_array().unwrap().iter().map(line).collect()
}

pub fn config_map(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
}

pub fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}

pub fn claim(name: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec})
}

pub const DEPLOYMENT: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web
          image: registry.example/web:1
";

/// A chart whose ConfigMap shows its release and its values.
pub fn write_chart(repository: &Repository, folder: &str) {
    let name = folder.rsplit('/').next().unwrap();
    repository.write(&format!("{folder}/Chart.yaml"), &format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n"));
    repository.write(&format!("{folder}/values.yaml"), "own: chart\n");
    let template = "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Name }}
data:
  values: {{ toJson .Values | quote }}
  knowsKinds: {{ .Capabilities.APIVersions.Has \"policy/v1/PodDisruptionBudget\" | quote }}
  kubernetes: {{ .Capabilities.KubeVersion.Minor | quote }}
";
    repository.write(&format!("{folder}/templates/values.yaml"), template);
}

pub fn values_of(config_map: &Value) -> Value {
    serde_json::from_str(config_map["data"]["values"].as_str().unwrap()).unwrap()
}
