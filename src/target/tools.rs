//! Finds kustomize and Helm on `PATH`.

use std::io::ErrorKind;
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use super::problem::Problem;
use super::process::{self, Ending};
use crate::failure::Failure;

const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    Kustomize,
    Helm,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub name: &'static str,
    pub subcommand: &'static str,
    /// Part of the key of the cache.
    pub version: String,
}

/// Each is looked for when it is first needed.
#[derive(Default)]
pub struct Tools {
    kustomize: OnceLock<Result<Program, Failure>>,
    helm: OnceLock<Result<Program, Failure>>,
}

impl Tools {
    pub fn program(&self, tool: Tool) -> Result<&Program, Problem> {
        let found = match tool {
            Tool::Kustomize => self.kustomize.get_or_init(find_kustomize),
            Tool::Helm => self.helm.get_or_init(find_helm),
        };
        found.as_ref().map_err(|failure| Problem::Fatal(failure.clone()))
    }
}

fn find_kustomize() -> Result<Program, Failure> {
    if let Some(version) = version_of("kustomize", &["version"])? {
        return Ok(Program { name: "kustomize", subcommand: "build", version });
    }
    match version_of("kubectl", &["version", "--client"])? {
        Some(version) => Ok(Program { name: "kubectl", subcommand: "kustomize", version }),
        None => {
            Err(Failure::new("neither `kustomize` nor `kubectl` is on PATH, and there is a kustomization to build")
                .help("install one of them"))
        }
    }
}

fn find_helm() -> Result<Program, Failure> {
    match version_of("helm", &["version", "--short"])? {
        Some(version) => Ok(Program { name: "helm", subcommand: "template", version }),
        None => {
            Err(Failure::new("`helm` is not on PATH, and there is a chart to render")
                .help("install Helm 3.16 or later"))
        }
    }
}

/// `None` if there is no such program.
fn version_of(name: &str, arguments: &[&str]) -> Result<Option<String>, Failure> {
    let cause = match process::run(Command::new(name).args(arguments).env("HELM_NO_PLUGINS", "1"), TIMEOUT) {
        Ok(Ending::Succeeded(version)) => return Ok(Some(version)),
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => error.to_string(),
        Ok(Ending::Failed(said)) => said,
        Ok(Ending::TimedOut | Ending::TooLarge) => "it does not end".into(),
    };
    Err(Failure::new(format!("`{name} {}` fails: {}", arguments.join(" "), cause.trim())))
}
