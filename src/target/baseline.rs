//! The commit that a change is compared with.

use std::sync::Arc;

use super::origin::SourceFile;
use super::paths;
use super::renderer::Renderer;
use super::tree::Tree;
use crate::failure::Failure;
use crate::project::config::{Config, FILE_NAME};
use crate::project::targets::Target;
use crate::source::Source;

/// An earlier commit, with its own `kmolt.yaml`.
pub struct Baseline {
    pub(super) tree: Arc<Tree>,
    pub config: Option<Config>,
}

impl Baseline {
    pub fn at(renderer: &Renderer, reference: &str) -> Result<Baseline, Failure> {
        if !renderer.repository.has_git {
            return Err(Failure::new("`--since` needs a git repository"));
        }
        Ok(Baseline { tree: renderer.commit(reference)?, config: None })
    }

    /// `current` is today's. An earlier one that cannot be read counts as none, since the change may be its repair.
    pub fn read_config(&mut self, current: &Config) -> Result<(), Failure> {
        let tree = &self.tree;
        let path = paths::child(&tree.repository.path_of(&current.root)?, FILE_NAME);
        self.config = config_in(tree, &path, current);
        Ok(())
    }

    /// What `target` was then: the one of its name, or of its source if it has been renamed. A target that is new to
    /// the file is taken to have been deployed all along.
    pub fn earlier_form<'t>(&'t self, target: &'t Target, current: &Config) -> &'t Target {
        let Some(config) = &self.config else { return target };
        let is_renamed =
            |earlier: &&Target| earlier.source == target.source && !current.targets.contains_key(&earlier.name);
        config.targets.get(&target.name).or(config.targets.values().find(is_renamed)).unwrap_or(target)
    }
}

fn config_in(tree: &Tree, path: &str, current: &Config) -> Option<Config> {
    let file = SourceFile { name: tree.name_of(path).into(), content: tree.read(&tree.file(path).ok()??).ok()? };
    Config::parse(current.root.clone(), &Source::new(&file.name, file.text().ok()?)).ok()
}
