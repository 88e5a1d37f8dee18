//! What the test binaries and the benchmark share.
#![allow(dead_code, reason = "each binary uses its own part")]

pub mod plane;
pub mod proxy;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub const KMOLT: &str = env!("CARGO_BIN_EXE_kmolt");

pub fn in_repository(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

pub fn in_shared(path: &str) -> String {
    format!("{}/{path}", std::env::var("KMOLT_SHARED").expect("KMOLT_SHARED names the samples"))
}

pub fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.as_ref().display()))
}

/// The entries of a folder, in order.
pub fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// The fixtures of each release.
pub fn releases() -> Vec<PathBuf> {
    let folders: Vec<PathBuf> =
        entries(in_repository("tests/release")).into_iter().filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty());
    folders
}

/// How many cases a seeded test runs. `KMOLT_CASES` makes a long run of it.
pub fn cases(slice: u64) -> u64 {
    std::env::var("KMOLT_CASES").map_or(slice, |cases| cases.parse().unwrap())
}

pub fn tool(name: &str) -> PathBuf {
    let folders = std::env::var_os("KMOLT_TEST_BIN").map(PathBuf::from).into_iter();
    let mut candidates = folders
        .chain(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()))
        .map(|folder| folder.join(name))
        .collect::<Vec<_>>()
        .into_iter();
    candidates
        .find(|path| path.is_file())
        .unwrap_or_else(|| panic!("`{name}` is not installed; `tests/run` provides it"))
}

pub fn documents(yaml: &str) -> Vec<Value> {
    serde_yaml::Deserializer::from_str(yaml)
        .map(|document| serde::Deserialize::deserialize(document).unwrap())
        .filter(|document: &Value| !document.is_null())
        .collect()
}

pub fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

/// `value` after a JSON merge patch.
pub fn merged(value: &Value, patch: Value) -> Value {
    let mut merged = value.clone();
    json_patch::merge(&mut merged, &patch);
    merged
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !holds() {
        assert!(Instant::now() < deadline, "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Output {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut pipe, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
    std::thread::spawn(move || pipe.write_all(&input));
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Output { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Output {
        assert_eq!(self.code, code, "{}", self.all());
        self
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Output {
        assert!(self.all().contains(part), "expected `{part}` in:\n{}", self.all());
        self
    }

    pub fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON:\n{}", self.all()))
    }

    /// The action and kind of each step of a JSON report, marks aside.
    #[track_caller]
    pub fn steps(&self) -> Vec<String> {
        let report = self.json();
        let steps = report["steps"].as_array().unwrap().iter().filter(|step| step["action"] != "mark");
        steps.map(|step| format!("{} {}", text(&step["action"]), text(&step["object"]["kind"]))).collect()
    }
}

/// A scratch folder to run commands in.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::Builder::new().prefix("kmolt").tempdir().unwrap())
    }

    pub fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder::new();
        for (name, content) in files {
            folder.write(name, content);
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// A command that finds `kmolt` on its path, and no cluster but the one in this folder's `kubeconfig`.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let path =
            format!("{}:{}", Path::new(KMOLT).parent().unwrap().display(), std::env::var("PATH").unwrap_or_default());
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.0.path())
            .env("KUBECONFIG", self.path("kubeconfig"));
        command
    }

    /// `line` is split at spaces.
    pub fn kmolt(&self, line: &str) -> Output {
        self.piped(line, "")
    }

    pub fn piped(&self, line: &str, input: impl AsRef<[u8]>) -> Output {
        run(self.command(KMOLT).args(line.split_whitespace()), input)
    }

    pub fn tool(&self, name: &str, line: &str, input: &str) -> Output {
        run(self.command(tool(name)).args(line.split_whitespace()), input)
    }
}

/// `name` is `group/version/Kind`. Without a schema anything goes.
pub fn crd(name: &str, schema: Option<Value>) -> Value {
    let [group, version, kind] = name.split('/').collect::<Vec<_>>()[..] else { panic!("{name}") };
    let plural = kind.to_lowercase() + "s";
    let schema = schema.unwrap_or(json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}));
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": group, "names": {"kind": kind, "plural": plural}, "scope": if kind.starts_with("Cluster") { "Cluster" } else { "Namespaced" },
            "versions": [{"name": version, "served": true, "storage": true, "subresources": {"status": {}}, "schema": {"openAPIV3Schema": schema}}],
        },
    })
}
