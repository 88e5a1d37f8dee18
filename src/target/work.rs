//! The rendering of one unit, while it goes on.

use std::sync::Arc;

use super::job::Job;
use super::origin::{Rendered, SourceFile, Sources};
use super::problem::{Gap, Problem};
use super::renderer::{Document, Renderer};
use super::rendering::RenderedUnit;
use super::repository::Content;
use super::skipping::Reach;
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
    /// Without one, every unit is rendered.
    pub reach: Option<&'s Reach<'s>>,
}

pub struct Work<'w> {
    pub scope: Scope<'w>,
    pub rendered: RenderedUnit,
    /// No tool is run, and each prints nothing.
    is_dry_run: bool,
    /// Of the files that have been read.
    contents: Vec<Arc<Content>>,
}

impl<'s> Scope<'s> {
    /// Fills in `rendered` with the objects that `render` gives, or with why it gives none.
    pub fn render(
        self,
        unit: RenderedUnit,
        render: impl Fn(&mut Work<'s>) -> Result<Vec<Object>, Problem>,
    ) -> Result<RenderedUnit, Failure> {
        if let Some(reach) = self.reach.filter(|reach| !reach.wanted.contains(&unit.unit.name)) {
            let dry_run =
                Work { scope: self, rendered: unit.clone(), is_dry_run: true, contents: Vec::new() }.finish(&render)?;
            // One that has needed no tool is rendered already.
            if dry_run.skipped.is_none() {
                return Ok(dry_run);
            }
            if reach.may_skip(&dry_run) {
                // Its other sources are left out too, so that it is rendered whole or not at all.
                return Ok(RenderedUnit { objects: Vec::new(), ..dry_run });
            }
        }
        Work { scope: self, rendered: unit, is_dry_run: false, contents: Vec::new() }.finish(&render)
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

impl<'w> Work<'w> {
    fn finish(
        mut self,
        render: &impl Fn(&mut Work<'w>) -> Result<Vec<Object>, Problem>,
    ) -> Result<RenderedUnit, Failure> {
        let result = render(&mut self);
        let mut rendered = self.rendered;
        if let Some(texts) = &mut rendered.skipped {
            texts.extend(self.contents);
        }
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

    /// What the job prints.
    pub fn output(&mut self, job: &Job, subject: &str) -> Result<Arc<str>, Problem> {
        if !self.is_dry_run {
            return self.scope.renderer.output(job, subject);
        }
        let key = job.key(self.scope.renderer.tools.program(job.tool)?);
        self.note_input(&key, String::new());
        self.rendered.skipped.get_or_insert_default().extend(job.files.values().map(|file| file.content.clone()));
        Ok("".into())
    }

    /// Whether this is a dry run, which pulls no chart.
    pub fn skips_pull(&mut self) -> bool {
        if self.is_dry_run {
            self.rendered.skipped.get_or_insert_default();
        }
        self.is_dry_run
    }

    pub fn read(&mut self, tree: &Tree, file: &File) -> Result<SourceFile, Problem> {
        let content = tree.read(file)?;
        self.rendered.inputs.insert(file.path.clone(), content.digest);
        self.contents.push(content.clone());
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
