use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use jiff::Timestamp;
use serde::Serialize;

use super::error::Error;
use super::report::Report;
use crate::compile::NoImports;
use crate::compile::projects::ProjectSet;
use crate::diagnostic::Diagnostic;
use crate::eval::Caller;
use crate::failure::Failure;
use crate::manifest;
use crate::object::Object;
use crate::plan::{self, Options, World};
use crate::project::{Draft, Project, Schemas};
use crate::schema::KubernetesVersion;
use crate::source::Source;

/// How many further compilations are kept.
const MOST_EXTENDED: usize = 16;

/// Compiled rules, with the facts of Kubernetes and of the projects whose kinds are among the objects.
///
/// Nothing here reads a file, a cluster or the clock. An object that names no namespace is in `default`.
#[derive(Debug)]
pub struct Rules {
    draft: Draft<NoImports>,
    project: Arc<Project>,
    /// The same rules with the facts of further projects, for each set that an input has had.
    extended: Mutex<HashMap<ProjectSet, Arc<Project>>>,
}

impl Rules {
    /// Compiles the text of a rule file, which may import `std/…` files. `crds` is a YAML stream, and may be empty.
    pub fn compile(text: &str, crds: impl AsRef<[u8]>) -> Result<Rules, Error> {
        let crds = from_yaml("crds", crds.as_ref())?;
        let schemas = Schemas::new(KubernetesVersion::NEWEST, Vec::new()).with_crds(&crds);
        let draft = Draft::new(vec![Source::new("rules", text)], NoImports, schemas, Vec::new());
        let project = Arc::new(draft.compile_offline().map_err(Error::new)?);
        Ok(Rules { draft, project, extended: Mutex::default() })
    }

    /// What `kmolt lint` would warn of, such as a kind with no schema, which may be misspelt. Each is one line.
    pub fn warnings(&self) -> Vec<String> {
        let line =
            |warning: &Diagnostic| format!("{}: {}: {}", warning.site.place(), warning.code.name(), warning.message);
        self.project.compiled.diagnostics.iter().map(line).collect()
    }

    /// Judges a YAML stream of manifests, as `kmolt check` does.
    ///
    /// It knows no date, so a waiver with `until` lifts nothing. To have one count, [`plan`](Rules::plan) against nothing.
    pub fn check(&self, manifests: impl AsRef<[u8]>) -> Result<Report, Error> {
        self.run_check(from_yaml("manifests", manifests.as_ref())?)
    }

    /// [`check`](Rules::check) for anything that serializes as a Kubernetes object.
    pub fn check_objects(&self, objects: impl IntoIterator<Item: Serialize>) -> Result<Report, Error> {
        self.run_check(from_serialized("objects", objects)?)
    }

    /// Plans `desired` against `live` at the time `now`, as `kmolt plan --validate=false --live` does. Both are
    /// YAML streams.
    ///
    /// `live` is taken to be all that there is. If a rule rotates or collects, include everything that may refer to a
    /// revision, or the plan may collect one that is in use.
    pub fn plan(&self, live: impl AsRef<[u8]>, desired: impl AsRef<[u8]>, now: SystemTime) -> Result<Report, Error> {
        self.run_plan(from_yaml("live", live.as_ref())?, from_yaml("desired", desired.as_ref())?, now)
    }

    /// [`plan`](Rules::plan) for anything that serializes as a Kubernetes object. For several kinds at once, pass
    /// `serde_json::Value`s.
    pub fn plan_objects(
        &self,
        live: impl IntoIterator<Item: Serialize>,
        desired: impl IntoIterator<Item: Serialize>,
        now: SystemTime,
    ) -> Result<Report, Error> {
        self.run_plan(from_serialized("live", live)?, from_serialized("desired", desired)?, now)
    }

    fn run_check(&self, objects: Vec<Object>) -> Result<Report, Error> {
        let project = self.project_for(&objects)?;
        let objects = self.place(objects)?;
        let options = Options::offline(Caller::default());
        Ok(Report::new(plan::check(project.context(&options, Timestamp::MAX), &objects), &objects))
    }

    fn run_plan(&self, live: Vec<Object>, desired: Vec<Object>, now: SystemTime) -> Result<Report, Error> {
        let now = now.try_into().map_err(|_| Error::new(Failure::new("the time is out of range")))?;
        let options = Options::offline(Caller::default());
        let project = self.project_for(live.iter().chain(&desired))?;
        let context = project.context(&options, now);
        let mut world = World::new(context, self.place(live)?);
        let plan = plan::plan(context, &self.place(desired)?, &mut world);
        Ok(Report::new(plan, world.objects().iter()))
    }

    /// The rules with the facts that `objects` call for, and no others, so that no result depends on earlier calls.
    fn project_for<'o>(&self, objects: impl IntoIterator<Item = &'o Object>) -> Result<Arc<Project>, Error> {
        let mut projects = self.project.compiled.projects.clone();
        projects.add_objects(objects);
        if projects == self.project.compiled.projects {
            return Ok(self.project.clone());
        }
        let mut compiled = self.extended.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(project) = compiled.get(&projects) {
            return Ok(project.clone());
        }
        let draft = Draft { projects: projects.clone(), ..self.draft.clone() };
        let project = Arc::new(draft.compile_offline().map_err(Error::new)?);
        if compiled.len() >= MOST_EXTENDED {
            compiled.clear();
        }
        compiled.insert(projects, project.clone());
        Ok(project)
    }

    fn place(&self, objects: Vec<Object>) -> Result<Vec<Object>, Error> {
        self.project.place(objects, "default").map_err(Error::new)
    }
}

/// Documents that are not Kubernetes objects are skipped, as in a folder.
fn from_yaml(name: &str, bytes: &[u8]) -> Result<Vec<Object>, Error> {
    let name: Arc<str> = name.into();
    let text = manifest::decode(&name, bytes).map_err(Error::new)?;
    Ok(manifest::read(&name, text).map_err(Error::new)?.objects)
}

/// Each item goes through the manifest reader, so that it meets the same checks and limits as a file.
fn from_serialized(name: &str, items: impl IntoIterator<Item: Serialize>) -> Result<Vec<Object>, Error> {
    let mut objects = Vec::new();
    for (index, item) in items.into_iter().enumerate() {
        let name: Arc<str> = format!("{name}[{index}]").into();
        let failed = |cause: &str| Error::new(Failure::new(format!("{name}: {cause}")));
        let text = serde_json::to_string(&item).map_err(|error| failed(&error.to_string()))?;
        // The caller never saw this text, so a position in it would not help.
        let manifests = manifest::read(&name, text).map_err(|error| failed(&error.cause))?;
        if manifests.objects.is_empty() || !manifests.skipped.is_empty() {
            return Err(failed("this is not a Kubernetes object, which has `apiVersion`, `kind` and `metadata.name`"));
        }
        objects.extend(manifests.objects);
    }
    Ok(objects)
}
