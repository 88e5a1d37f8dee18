//! Rule files on disk, and the files that they import.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::config::Config;
use super::disk::{Disk, read_text};
use super::draft::Draft;
use super::file::{FileSource, RULES, name_of};
use crate::compile::Loader;
use crate::failure::Failure;
use crate::source::Source;

/// The rules, schemas and params that `config` names.
pub fn read_draft(config: &Config) -> Result<Draft<RuleFiles>, Failure> {
    let loader = RuleFiles::default();
    let schemas = config.read_schemas()?;
    Ok(Draft::new(loader.roots(&config.rules)?, loader, schemas, config.params.clone()))
}

/// Whether a setting that takes rules holds them outright, rather than a path.
pub fn is_inline_rules(setting: &str) -> bool {
    setting.contains(['{', '\n', '"'])
}

/// A file keeps the first name that it was read under, however it is reached later. Clones share what has been read.
#[derive(Clone, Default)]
pub struct RuleFiles {
    by_real_path: Rc<RefCell<HashMap<PathBuf, Arc<Source>>>>,
    /// Each import is read once, so compiling again gives the same rules whatever has become of the files.
    imported: Rc<RefCell<HashMap<PathBuf, Arc<Source>>>>,
}

impl RuleFiles {
    fn read(&self, path: &Path) -> Result<Arc<Source>, Failure> {
        if let Ok(real) = path.canonicalize()
            && let Some(known) = self.by_real_path.borrow().get(&real)
        {
            return Ok(known.clone());
        }
        Ok(self.provide(path, read_text(path, RULES)?))
    }

    /// Takes `text` for the content of `path`, as an editor has it.
    pub fn provide(&self, path: &Path, text: String) -> Arc<Source> {
        let source = Source::new(&name_of(&path.components().collect::<PathBuf>()), text);
        self.by_real_path.borrow_mut().insert(path.canonicalize().unwrap_or_else(|_| path.to_owned()), source.clone());
        source
    }

    /// Every rule file that `paths` name or hold.
    pub fn roots(&self, paths: &[PathBuf]) -> Result<Vec<Arc<Source>>, Failure> {
        let mut sources = Vec::new();
        for path in paths {
            let files = Disk.find(path, RULES)?;
            if files.is_empty() {
                let failure = Failure::new(format!("there are no `.molt` files in `{}`", path.display()));
                return Err(failure.help("`kmolt init NEW_FOLDER` writes an example"));
            }
            for file in files {
                sources.push(self.read(&file.path)?);
            }
        }
        Ok(sources)
    }
}

impl Loader for RuleFiles {
    fn load(&self, importer: &Source, path: &str) -> Result<Arc<Source>, String> {
        let path = Path::new(&*importer.name).parent().unwrap_or(Path::new("")).join(path);
        if let Some(known) = self.imported.borrow().get(&path) {
            return Ok(known.clone());
        }
        if !path.is_file() {
            return Err("there is no such file".into());
        }
        let source = self.read(&path).map_err(|failure| failure.message)?;
        self.imported.borrow_mut().insert(path, source.clone());
        Ok(source)
    }
}
