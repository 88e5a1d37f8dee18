//! Compiling rules against schemas. With a cluster that takes two passes: the first says which schemas to fetch.

use std::sync::Arc;

use jiff::Timestamp;

use super::schemas::Schemas;
use crate::compile::projects::ProjectSet;
use crate::compile::{Compiled, Loader, ParamValue, compile};
use crate::diagnostic::Code;
use crate::failure::Failure;
use crate::manifest::{self, ReadError};
use crate::object::Object;
use crate::plan::{Context, Options};
use crate::schema::{Catalog, KubernetesVersion, Schema};
use crate::source::Source;

/// Errors that a cluster's schemas may take away.
const ABOUT_SCHEMAS: [Code; 3] = [Code::UnknownKind, Code::UnknownField, Code::Type];

/// Rule text and schemas that have been read, and not yet compiled.
#[derive(Clone, Debug)]
pub struct Draft<L> {
    pub roots: Vec<Arc<Source>>,
    /// Follows imports.
    pub loader: L,
    pub schemas: Schemas,
    pub params: Vec<ParamValue>,
    /// Those that the input or the cluster has.
    pub projects: ProjectSet,
}

impl<L: Loader> Draft<L> {
    pub fn new(roots: Vec<Arc<Source>>, loader: L, schemas: Schemas, params: Vec<ParamValue>) -> Draft<L> {
        Draft { roots, loader, schemas, params, projects: ProjectSet::default() }
    }

    /// The same, with the CRDs among `objects` over all other schemas, and the facts of the objects' projects.
    pub fn for_objects<'o>(mut self, objects: impl IntoIterator<Item = &'o Object> + Clone) -> Draft<L> {
        self.projects.add_objects(objects.clone());
        Draft { schemas: self.schemas.with_crds(objects), ..self }
    }

    /// The same, for a cluster of this version.
    pub fn for_kubernetes(mut self, kubernetes: KubernetesVersion) -> Draft<L> {
        self.schemas.kubernetes = kubernetes;
        self
    }

    /// The result may have errors.
    pub fn compile_with(&self, of_cluster: &[Schema]) -> Project {
        let catalog = self.schemas.catalog(of_cluster);
        Project { compiled: compile(&self.roots, &self.loader, &catalog, &self.params, self.projects.clone()), catalog }
    }

    pub fn compile_offline(&self) -> Result<Project, Failure> {
        self.compile_with(&[]).checked()
    }

    /// Enough to tell which kinds the rules are about. It fails on errors that no schema can take away, so that those
    /// are reported before a cluster is tried.
    pub fn first_pass(&self) -> Result<Compiled, Failure> {
        let compiled = self.compile_with(&[]).compiled;
        let mut errors = compiled.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
        if errors.all(|error| ABOUT_SCHEMAS.contains(&error.code)) { Ok(compiled) } else { compiled.checked() }
    }
}

/// Compiled rules, and the schemas that they were checked against.
#[derive(Debug)]
pub struct Project {
    pub compiled: Compiled,
    pub catalog: Catalog,
}

impl Project {
    /// The same, unless the rules have errors.
    pub fn checked(self) -> Result<Project, Failure> {
        Ok(Project { compiled: self.compiled.checked()?, ..self })
    }

    pub fn context<'c>(&'c self, options: &'c Options, now: Timestamp) -> Context<'c> {
        Context { rules: &self.compiled.rules, catalog: &self.catalog, now, options }
    }

    /// Gives each object its namespace, and refuses duplicates.
    pub fn place(&self, objects: Vec<Object>, namespace: &str) -> Result<Vec<Object>, ReadError> {
        manifest::placed(objects, |object| self.catalog.place(object, namespace))
    }
}
