//! One run of kustomize or Helm, on copies of its files.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::problem::Problem;
use super::process::{self, Ending};
use super::repository::Content;
use super::tools::{Program, Tool};
use crate::failure::Failure;
use crate::object::canonical::hex;
use crate::wording::shortened;

const TIMEOUT: Duration = Duration::from_secs(120);
const LONGEST_MESSAGE: usize = 1500;

#[derive(Clone, Debug)]
pub struct JobFile {
    pub content: Arc<Content>,
    pub is_executable: bool,
}

impl From<Arc<Content>> for JobFile {
    fn from(content: Arc<Content>) -> JobFile {
        JobFile { content, is_executable: false }
    }
}

/// By their paths, none of which leaves the folder.
pub type JobFiles = BTreeMap<String, JobFile>;

pub struct Job {
    pub tool: Tool,
    pub arguments: Vec<String>,
    pub files: JobFiles,
    /// A plugin may read anything, so its output is not kept between runs.
    pub runs_plugins: bool,
}

impl Job {
    pub fn key(&self, program: &Program) -> String {
        let mut hasher = Sha256::new();
        hasher.update(format!("{:?}", (program.name, &program.version, &self.arguments)));
        for (path, file) in &self.files {
            hasher.update(format!("{path:?}"));
            hasher.update(file.content.digest);
        }
        hex(&hasher.finalize())
    }

    pub fn run(&self, program: &Program) -> Result<String, Problem> {
        let scratch = Scratch::with(&self.files)?;
        let mut command = Command::new(program.name);
        command.arg(program.subcommand).args(&self.arguments).current_dir(scratch.path());
        if !self.runs_plugins {
            without_plugins(&mut command, scratch.path());
        }
        scratch.output_of(&mut command, &format!("{} {}", program.name, program.subcommand), TIMEOUT)
    }
}

/// The rest of the environment stays, since the tool may be a version manager's shim.
fn without_plugins(command: &mut Command, scratch: &Path) {
    let nowhere = scratch.join(".git");
    command.env("HELM_NO_PLUGINS", "1").env("HELM_PLUGINS", &nowhere).env("KUBECONFIG", &nowhere);
    // kustomize would clone what kmolt has not recognised as remote.
    command.env("GIT_ALLOW_PROTOCOL", "none");
}

/// A temporary folder that only its owner may read.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn with(files: &JobFiles) -> Result<Scratch, Problem> {
        let write = || -> io::Result<TempDir> {
            let scratch =
                tempfile::Builder::new().prefix("kmolt-").permissions(fs::Permissions::from_mode(0o700)).tempdir()?;
            for (path, file) in files {
                let path = scratch.path().join(path);
                fs::create_dir_all(path.parent().unwrap_or(scratch.path()))?;
                fs::write(&path, &file.content.bytes)?;
                if file.is_executable {
                    fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
                }
            }
            Ok(scratch)
        };
        write()
            .map(Scratch)
            .map_err(|error| Problem::Fatal(Failure::new(format!("cannot write a temporary folder: {error}"))))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// `title` is what messages call the command.
    pub fn output_of(&self, command: &mut Command, title: &str, timeout: Duration) -> Result<String, Problem> {
        let cause = match process::run(command, timeout) {
            Ok(Ending::Succeeded(output)) => return Ok(output),
            Ok(Ending::Failed(said)) => format!("fails: {}", self.message_in(&said)),
            Ok(Ending::TimedOut) => format!("takes longer than the limit of {} s", timeout.as_secs()),
            Ok(Ending::TooLarge) => "prints more than the limit of 128 MiB".into(),
            Err(error) => format!("cannot be run: {error}"),
        };
        Err(Problem::broken(format!("`{title}` {cause}")))
    }

    /// What a tool has said, on one line, without its warnings and the name of this folder.
    fn message_in(&self, said: &str) -> String {
        let error = said.find("Error: ").map_or(said, |start| &said[start + "Error: ".len()..]);
        let lines = error.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("Use --debug"));
        let mut message = lines.collect::<Vec<_>>().join(" ");
        for folder in self.path().canonicalize().iter().map(|real| real.as_path()).chain([self.path()]) {
            let folder = folder.to_string_lossy();
            message = message.replace(&format!("{folder}/"), "").replace(&*folder, ".");
        }
        shortened(&message, LONGEST_MESSAGE)
    }
}
