//! The files that a `sourceRef` stands for.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::artifact;
use super::known::{BOOTSTRAP, Lookup};
use crate::object::{Object, Value};
use crate::target::own_repository::{OwnRepository, another_repository, check_branch, without_credentials};
use crate::target::paths;
use crate::target::problem::Problem;
use crate::target::tree::Tree;
use crate::target::work::Scope;

/// Of sources that are made from others.
const MAX_NESTING: usize = 8;

#[derive(Clone, Copy)]
pub struct Reference<'r> {
    pub kind: &'r str,
    pub namespace: &'r str,
    pub name: &'r str,
}

impl<'r> Reference<'r> {
    /// `holder` is the object that has it.
    pub fn new(reference: Option<&'r Value>, holder: &'r Object) -> Reference<'r> {
        let text = |field| reference.and_then(|reference| reference.str_at(&[field]));
        Reference {
            kind: text("kind").unwrap_or("GitRepository"),
            namespace: text("namespace").unwrap_or(holder.namespace()),
            name: text("name").unwrap_or_default(),
        }
    }

    pub fn missing(self) -> Problem {
        Problem::unexamined(
            "its source is not among the manifests",
            format!("{} {}/{}", self.kind, self.namespace, self.name),
        )
    }
}

pub struct Artifact {
    pub tree: Arc<Tree>,
    /// The folder of the tree that its paths start from.
    root: String,
    /// The source's `spec.ignore`.
    pub ignore: Option<String>,
    branch: Option<String>,
}

impl Artifact {
    pub fn of(tree: Arc<Tree>) -> Artifact {
        Artifact { tree, root: String::new(), ignore: None, branch: None }
    }

    /// Where in the tree a Kustomization's path or a chart is.
    pub fn locate(&self, path: &str) -> Result<String, Problem> {
        let path = paths::join(&self.root, path.trim_start_matches('/'))?;
        check_branch(&self.tree, self.branch.as_deref().unwrap_or_default(), &path)?;
        Ok(path)
    }
}

#[derive(Clone, Copy)]
pub struct Sources<'s> {
    pub scope: Scope<'s>,
    pub lookup: &'s Lookup<'s>,
    pub own: &'s OwnRepository,
    /// The folder that Flux reads first.
    pub start: &'s str,
}

impl Sources<'_> {
    pub fn get(self, reference: Reference<'_>) -> Option<Object> {
        self.lookup.get(reference.kind, reference.namespace, reference.name)
    }

    /// `path` is what will be read from it.
    pub fn artifact(self, reference: Reference<'_>, path: &str) -> Result<Artifact, Problem> {
        self.nested_artifact(reference, path, 0)
    }

    fn nested_artifact(self, reference: Reference<'_>, path: &str, depth: usize) -> Result<Artifact, Problem> {
        if depth == MAX_NESTING {
            return Err(Problem::broken(format!("the source `{}` is made from itself", reference.name)));
        }
        let tree = self.scope.tree;
        let has_path = |root: &&str| {
            paths::join(root, path.trim_start_matches('/')).is_ok_and(|path| !path.is_empty() && tree.has(&path))
        };
        // CI may push the repository, or a folder of it, to the source that the cluster starts from.
        if matches!(reference.kind, "OCIRepository" | "Bucket") && reference.name == BOOTSTRAP {
            let mut above: Vec<&str> =
                std::iter::successors(Some(self.start), |folder| (!folder.is_empty()).then(|| paths::parent(folder)))
                    .collect();
            above.reverse();
            if let Some(root) = above.into_iter().find(has_path) {
                return Ok(Artifact { root: root.into(), ..Artifact::of(tree.clone()) });
            }
        }
        match (reference.kind, self.get(reference)) {
            // That source is often made by hand.
            ("GitRepository", None) if reference.name == BOOTSTRAP || has_path(&"") => Ok(Artifact::of(tree.clone())),
            (_, None) => Err(reference.missing()),
            ("GitRepository", Some(repository)) => self.of_git(&repository, depth),
            ("ExternalArtifact", Some(generator)) => self.generated(&generator, reference.name, depth),
            (_, Some(source)) => {
                let address =
                    source.value().str_at(&["spec", "url"]).map_or(source.key().to_string(), without_credentials);
                Err(Problem::unexamined("it comes from an OCI registry or a bucket", address))
            }
        }
    }

    /// A branch is taken to be the one that the change will reach.
    fn of_git(self, repository: &Object, depth: usize) -> Result<Artifact, Problem> {
        let text = |keys: &[&str]| repository.value().get("spec").and_then(|spec| spec.str_at(keys));
        let url = text(&["url"]).unwrap_or_default();
        if repository.name() != BOOTSTRAP && !self.own.is(url) {
            return Err(another_repository(url));
        }
        let tag = text(&["ref", "name"]).filter(|name| name.starts_with("refs/tags/"));
        let mut tree = match (text(&["ref", "commit"]).or(tag), text(&["ref", "semver"]), text(&["ref", "tag"])) {
            (Some(revision), ..) | (None, None, Some(revision)) => self.scope.pinned(revision)?,
            (None, Some(range), _) => return Err(Problem::unexamined("it follows a range of tags", range)),
            (None, None, None) => self.scope.tree.clone(),
        };
        for include in repository.value().items_at(&["spec", "include"]) {
            let reference = Reference::new(include.get("repository"), repository);
            let from = paths::from_root(include.str_at(&["fromPath"]).unwrap_or_default())?;
            let to = paths::from_root(include.str_at(&["toPath"]).unwrap_or(reference.name))?;
            let included = self.nested_artifact(reference, &from, depth + 1)?.tree;
            let mut files: BTreeMap<_, _> = tree.files_below("").into_iter().collect();
            for (path, file) in included.files_below(&from) {
                files.insert(paths::join(&to, &paths::relative(&from, &path))?, file);
            }
            tree = Arc::new(tree.with_files(files));
        }
        let branch =
            text(&["ref", "branch"]).or(text(&["ref", "name"]).and_then(|name| name.strip_prefix("refs/heads/")));
        Ok(Artifact {
            ignore: text(&["ignore"]).map(str::to_owned),
            branch: branch.map(str::to_owned),
            ..Artifact::of(tree)
        })
    }

    fn generated(self, generator: &Object, name: &str, depth: usize) -> Result<Artifact, Problem> {
        let items = |field| generator.value().items_at(&["spec", field]).iter();
        let operations = items("artifacts").filter(|artifact| artifact.str_at(&["name"]) == Some(name));
        let mut files = BTreeMap::new();
        for operation in operations.flat_map(|artifact| artifact.items_at(&["copy"])) {
            let from = operation.str_at(&["from"]).unwrap_or_default().trim_start_matches('@');
            let (alias, pattern) = from.split_once('/').unwrap_or((from, ""));
            let Some(source) = items("sources").find(|source| source.str_at(&["alias"]) == Some(alias)) else {
                return Err(Problem::broken(format!("{} has no source with the alias `{alias}`", generator.key())));
            };
            let start = pattern.split('/').next().unwrap_or_default();
            let source = self.nested_artifact(Reference::new(Some(source), generator), start, depth + 1)?;
            let copied = artifact::copy(&source.tree, &paths::child(&source.root, pattern), operation, &mut files);
            copied.map_err(|problem| problem.during(&generator.key().to_string()))?;
        }
        Ok(Artifact::of(Arc::new(self.scope.tree.with_files(files))))
    }
}
