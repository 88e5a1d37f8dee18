//! The kustomization that Flux writes for a folder that has none.

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::target::kustomize::kustomization_in;
use crate::target::origin::SourceFile;
use crate::target::paths;
use crate::target::problem::Problem;
use crate::target::tree::{Entry, Tree};

/// What Flux leaves out of an artifact while the user has no pattern, as far as that can be YAML.
const IGNORED_BY_DEFAULT: [&str; 12] = [
    ".github/",
    ".circleci/",
    ".travis.yml",
    ".gitlab-ci.yml",
    "appveyor.yml",
    ".drone.yml",
    "cloudbuild.yaml",
    "codeship-services.yml",
    "codeship-steps.yml",
    ".goreleaser.yml",
    ".sops.yaml",
    ".flux.yaml",
];

/// The manifests below `folder`, and the folders with a kustomization of their own. `ignore` is the source's.
pub fn resources(tree: &Tree, folder: &str, ignore: Option<&str>) -> Result<Vec<String>, Problem> {
    let mut scan =
        Scan { tree, patterns: Vec::new(), of_source: ignore.map(|text| matcher("", text)), found: Vec::new() };
    let mut above = String::new();
    for name in paths::components(folder) {
        scan.read_patterns(&above)?;
        above = paths::child(&above, name);
    }
    scan.add_folder(folder)?;
    Ok(scan.found.iter().map(|path| paths::relative(folder, path)).collect())
}

fn matcher(folder: &str, text: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(format!("/{folder}"));
    for line in text.lines() {
        // As in git, a line that is no pattern matches nothing.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

struct Scan<'t> {
    tree: &'t Tree,
    /// Those of each `.sourceignore`, the outermost first.
    patterns: Vec<Gitignore>,
    of_source: Option<Gitignore>,
    found: Vec<String>,
}

impl Scan<'_> {
    fn read_patterns(&mut self, folder: &str) -> Result<(), Problem> {
        if let Some(file) = self.tree.file(&paths::child(folder, ".sourceignore"))? {
            let file = SourceFile { name: self.tree.name_of(&file.path).into(), content: self.tree.read(&file)? };
            self.patterns.push(matcher(folder, &file.text()?));
        }
        Ok(())
    }

    fn add_folder(&mut self, folder: &str) -> Result<(), Problem> {
        self.read_patterns(folder)?;
        // An artifact has no links.
        for (path, entry) in self.tree.children(folder) {
            match entry {
                Entry::Folder => match kustomization_in(self.tree, &path)? {
                    Some(_) if !self.is_ignored(&paths::child(&path, "kustomization.yaml")) => self.found.push(path),
                    Some(_) | None => self.add_folder(&path)?,
                },
                Entry::File(_) if (path.ends_with(".yaml") || path.ends_with(".yml")) && !self.is_ignored(&path) => {
                    self.found.push(path)
                }
                Entry::File(_) | Entry::Link(_) => {}
            }
        }
        Ok(())
    }

    fn is_ignored(&self, path: &str) -> bool {
        let mut matchers =
            self.patterns.iter().chain(&self.of_source).filter(|matcher| !matcher.is_empty()).rev().peekable();
        if matchers.peek().is_none() {
            let is_listed = |name: &str| IGNORED_BY_DEFAULT.iter().any(|ignored| ignored.trim_end_matches('/') == name);
            return paths::components(path).any(is_listed);
        }
        let absolute = std::path::Path::new("/").join(path);
        let verdicts = matchers
            .filter(|matcher| absolute.starts_with(matcher.path()))
            .map(|matcher| matcher.matched_path_or_any_parents(&absolute, false));
        verdicts.into_iter().find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}
