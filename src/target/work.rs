//! The rendering of one unit, while it goes on.

use std::sync::Arc;

use super::origin::{Rendered, SourceFile, Sources};
use super::problem::{Gap, Problem};
use super::renderer::{Document, Renderer};
use super::rendering::RenderedUnit;
use super::repository::Content;
use super::tree::{File, Tree};
use crate::failure::Failure;
use crate::manifest::Manifests;
use crate::object::{Object, Value};
use crate::plan::Coverage;
use crate::schema::KubernetesVersion;

/// A Kustomization or an Application can describe others without end.
pub const MAX_UNITS: usize = 10_000;
pub const MAX_DEPTH: usize = 32;

/// One target at one commit.
#[derive(Clone, Copy)]
pub struct Scope<'s> {
    pub renderer: &'s Renderer,
    pub tree: &'s Arc<Tree>,
    pub kubernetes: KubernetesVersion,
}

pub struct Work<'w> {
    pub scope: Scope<'w>,
    pub rendered: RenderedUnit,
}

impl<'s> Scope<'s> {
    /// Fills in `rendered` with the objects that `render` gives, or with why it gives none.
    pub fn render(
        self,
        rendered: RenderedUnit,
        render: impl FnOnce(&mut Work<'s>) -> Result<Vec<Object>, Problem>,
    ) -> Result<RenderedUnit, Failure> {
        let mut work = Work { scope: self, rendered };
        let result = render(&mut work);
        let mut rendered = work.rendered;
        if result.is_err() {
            rendered.unit.coverage = Coverage::Nothing;
        }
        match result {
            Ok(objects) => rendered.objects = objects,
            Err(Problem::Unexamined(gap)) => rendered.gaps.push(gap),
            Err(Problem::Broken(failure)) => rendered.failure = Some(failure),
            Err(Problem::Fatal(failure)) => return Err(failure),
        }
        Ok(rendered)
    }

    /// The tree at a tag or a commit that a deployer is pinned to.
    pub fn pinned(self, revision: &str) -> Result<Arc<Tree>, Problem> {
        let reason = "it is pinned to a revision that this clone does not have";
        self.renderer.commit(revision).map_err(|_| Problem::unexamined(reason, revision))
    }
}

pub fn too_many_units() -> Failure {
    Failure::new(format!(
        "a target may have at most {MAX_UNITS} Kustomizations, releases and Applications, nested {MAX_DEPTH} deep"
    ))
}

impl Work<'_> {
    pub fn read(&mut self, tree: &Tree, file: &File) -> Result<SourceFile, Problem> {
        let content = tree.read(file)?;
        self.rendered.inputs.insert(file.path.clone(), content.digest);
        Ok(SourceFile { name: tree.name_of(&file.path).into(), content })
    }

    /// A file that has to be there.
    pub fn read_path(&mut self, tree: &Tree, path: &str) -> Result<SourceFile, Problem> {
        let file = tree.file(path)?.ok_or_else(|| tree.missing(path))?;
        self.read(tree, &file)
    }

    /// For a folder that is not rendered, so that a change to it still shows.
    pub fn note_folder(&mut self, tree: &Tree, folder: &str) -> Result<(), Problem> {
        for (_, file) in tree.files_below(folder) {
            self.read(tree, &file)?;
        }
        Ok(())
    }

    /// The same for an input that is no file.
    pub fn note_input(&mut self, name: &str, text: String) {
        self.rendered.inputs.insert(format!("/{name}"), Content::new(text).digest);
    }

    /// Goes on without some of the unit's objects.
    pub fn leave_out(&mut self, gap: Gap) {
        self.rendered.unit.coverage = Coverage::Partial;
        self.note_gap(gap);
    }

    /// Goes on without something that the objects are made with.
    pub fn note_gap(&mut self, gap: Gap) {
        if !self.rendered.gaps.contains(&gap) {
            self.rendered.gaps.push(gap);
        }
    }

    /// The documents of a file.
    pub fn values_in(&self, file: &SourceFile) -> Result<Vec<Value>, Problem> {
        let documents = self.scope.renderer.documents(&file.name, file.text()?.into())?;
        Ok(documents.iter().map(|document| document.value.clone()).collect())
    }

    /// The first, or null.
    pub fn value_in(&self, file: &SourceFile) -> Result<Value, Problem> {
        Ok(self.values_in(file)?.into_iter().next().unwrap_or_default())
    }

    /// The objects that a tool has printed. `trace` gives each document as it is meant, and the file that it is from.
    pub fn objects_in(
        &self,
        output: Arc<str>,
        sources: Sources,
        trace: impl Fn(&Document) -> (Value, Option<SourceFile>),
    ) -> Result<Vec<Object>, Problem> {
        let sources = Arc::new(sources);
        let mut manifests = Manifests::default();
        for document in self.scope.renderer.documents("the rendered manifests", output)?.iter() {
            let (value, file) = trace(document);
            let helm_source = document.helm_source.clone();
            let rendered = Rendered { value: value.clone(), file, sources: sources.clone(), helm_source };
            manifests.add(value, rendered.into_origin())?;
        }
        Ok(manifests.objects)
    }
}
