//! Rule files, manifests and schemas from disk and standard input.
#![allow(clippy::disallowed_methods, reason = "this is where files are read")]

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use crate::compile::Loader;
use crate::failure::Failure;
use crate::manifest::{self, Manifests};
use crate::schema::{Schema, from_crd, from_openapi, snapshot};
use crate::source::Source;

const MAX_MANIFEST_BYTES: u64 = 128 << 20;
/// Twice the limit on the text, which UTF-16 may need.
const MAX_RULE_BYTES: u64 = 2 * crate::syntax::MAX_FILE_BYTES as u64 + 2;
pub const MANIFEST_ENDINGS: [&str; 3] = [".yaml", ".yml", ".json"];
pub const TEST_ENDINGS: [&str; 2] = [".test.yaml", ".test.yml"];

pub fn name_of(path: &Path) -> Arc<str> {
    if path == Path::new("-") {
        "<stdin>".into()
    } else {
        path.strip_prefix(".").unwrap_or(path).to_string_lossy().into()
    }
}

pub fn cannot(verb: &str, path: &Path, error: &std::io::Error) -> Failure {
    let cause = error.to_string();
    Failure::new(format!(
        "cannot {verb} `{}`: {}",
        path.display(),
        cause.split(" (os error").next().unwrap_or_default().to_lowercase()
    ))
}

/// The text of a file or, for `-`, of standard input.
fn read_up_to(path: &Path, limit: u64, stated_limit: &str) -> Result<String, Failure> {
    let (name, failed) = (name_of(path), |error| cannot("read", path, &error));
    let too_large = || {
        Failure::new(format!("`{name}` is larger than the limit of {stated_limit}")).help("split it into several files")
    };
    let (input, size): (Box<dyn Read>, u64) = if path == Path::new("-") {
        (Box::new(std::io::stdin()), 0)
    } else {
        let file = std::fs::File::open(path).map_err(failed)?;
        let size = file.metadata().map_err(failed)?.len();
        (Box::new(file), size)
    };
    if size > limit {
        return Err(too_large());
    }
    let (mut input, mut bytes) = (input.take(limit + 1), Vec::with_capacity(size as usize));
    input.by_ref().take(size.max(limit / 8)).read_to_end(&mut bytes).map_err(failed)?;
    // Doubling the rest of the way would take three times the limit before a long stream is refused.
    if size == 0 && bytes.len() as u64 == limit / 8 {
        bytes.try_reserve_exact(input.limit() as usize + 1).map_err(|_| too_large())?;
    }
    if input.read_to_end(&mut bytes).map_err(failed).map(|_| bytes.len() as u64)? > limit {
        return Err(too_large());
    }
    Ok(manifest::decode(&name, &bytes)?)
}

pub fn read_text(path: &Path) -> Result<String, Failure> {
    read_up_to(path, MAX_MANIFEST_BYTES, "128 MiB")
}

pub fn read_rule_text(path: &Path) -> Result<String, Failure> {
    read_up_to(path, MAX_RULE_BYTES, "1 MiB")
}

pub fn has_ending(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.to_lowercase().ends_with(ending))
}

/// The files below `folder` that have one of `endings`, in order. Hidden entries are left out, which also skips the
/// copies in a ConfigMap volume.
pub fn walk(folder: &Path, endings: &[&str]) -> Result<Vec<PathBuf>, Failure> {
    let (mut files, mut folders, mut seen) = (Vec::new(), vec![folder.to_owned()], HashSet::new());
    while let Some(folder) = folders.pop() {
        let failed = |error| cannot("read", &folder, &error);
        // Links can lead in circles.
        if !seen.insert(folder.canonicalize().map_err(failed)?) {
            continue;
        }
        for entry in std::fs::read_dir(&folder).map_err(failed)? {
            let path = entry.map_err(failed)?.path();
            match path.file_name().unwrap_or_default().to_string_lossy().as_ref() {
                name if name.starts_with('.') => {}
                _ if path.is_dir() => folders.push(path),
                name if has_ending(name, endings) => files.push(path),
                _ => {}
            }
        }
    }
    files.sort();
    Ok(files)
}

/// Each file of `paths` once, with whether it was found in a folder rather than named.
pub fn expand(paths: &[PathBuf], endings: &[&str]) -> Result<Vec<(PathBuf, bool)>, Failure> {
    let mut files = Vec::new();
    for path in paths {
        match path.is_dir() {
            true => files.extend(walk(path, endings)?.into_iter().map(|file| (file, true))),
            false => files.push((path.clone(), false)),
        }
    }
    let mut seen = HashSet::new();
    files.retain(|(path, _)| seen.insert(name_of(path)));
    Ok(files)
}

/// The objects of one file. Other YAML is skipped in a folder, and an error in a file that was named.
pub fn parse_manifests(name: &Arc<str>, text: String, is_in_folder: bool) -> Result<Manifests, Failure> {
    let manifests = manifest::read(name, text)?;
    if !is_in_folder {
        manifests.refuse_skipped()?;
    }
    Ok(manifests)
}

/// Whether a setting that takes rules holds them outright, rather than a path.
pub fn is_inline_rules(setting: &str) -> bool {
    setting.contains(['{', '\n', '"'])
}

pub fn read_manifests(paths: &[PathBuf]) -> Result<Manifests, Failure> {
    let files = expand(paths, &MANIFEST_ENDINGS)?;
    let read =
        |(path, is_in_folder): &(PathBuf, bool)| parse_manifests(&name_of(path), read_text(path)?, *is_in_folder);
    let parts: Vec<_> =
        if files.len() < 4 { files.iter().map(read).collect() } else { files.par_iter().map(read).collect() };
    let mut all = Manifests::default();
    for part in parts {
        all.absorb(part?);
    }
    Ok(all)
}

/// CRDs, OpenAPI v3 documents and snapshots.
pub fn read_schemas(paths: &[PathBuf]) -> Result<Vec<Schema>, Failure> {
    let mut schemas = Vec::new();
    for path in paths {
        let before = schemas.len();
        for (file, _) in expand(std::slice::from_ref(path), &MANIFEST_ENDINGS)? {
            let (name, text) = (name_of(&file), read_text(&file)?);
            if text.trim_start().starts_with('{') && text.contains(&format!("\"{}\"", snapshot::FORMAT_KEY)) {
                schemas.extend(snapshot::read(&text).map_err(|cause| Failure::new(format!("{name}: {cause}")))?);
                continue;
            }
            let mut manifests = Manifests::default();
            for (document, origin) in manifest::read_documents(&name, text)? {
                match document.get("openapi") {
                    Some(_) => schemas.extend(from_openapi(&document)),
                    None => manifests.add(document, origin)?,
                }
            }
            schemas.extend(
                manifests.objects.iter().filter(|object| object.kind().is_crd()).flat_map(|crd| from_crd(crd.value())),
            );
        }
        if schemas.len() == before {
            return Err(Failure::new(format!("`{}` holds no schemas", path.display())).help(
                "pass `apiextensions.k8s.io/v1` CRDs, OpenAPI v3 documents, or what `kmolt schemas pull` wrote",
            ));
        }
    }
    Ok(schemas)
}

/// Rule files on disk. A file keeps the first name that it was read under, however it is reached later.
#[derive(Default)]
pub struct RuleFiles {
    by_identity: RefCell<HashMap<PathBuf, Arc<Source>>>,
    /// Each import is read once, so compiling again gives the same rules whatever has become of the files.
    imported: RefCell<HashMap<PathBuf, Arc<Source>>>,
}

impl RuleFiles {
    pub fn read(&self, path: &Path) -> Result<Arc<Source>, Failure> {
        if let Some(known) =
            path.canonicalize().ok().and_then(|identity| self.by_identity.borrow().get(&identity).cloned())
        {
            return Ok(known);
        }
        Ok(self.provide(path, read_rule_text(path)?))
    }

    /// Takes `text` for the content of `path`, as an editor has it.
    pub fn provide(&self, path: &Path, text: String) -> Arc<Source> {
        let source = Source::new(&name_of(&path.components().collect::<PathBuf>()), text);
        self.by_identity.borrow_mut().insert(path.canonicalize().unwrap_or_else(|_| path.to_owned()), source.clone());
        source
    }

    /// Every rule file that `paths` name or hold.
    pub fn roots(&self, paths: &[PathBuf]) -> Result<Vec<Arc<Source>>, Failure> {
        let mut sources = Vec::new();
        for path in paths {
            let files = expand(std::slice::from_ref(path), &[".molt"])?;
            if files.is_empty() {
                return Err(Failure::new(format!("there are no `.molt` files in `{}`", path.display()))
                    .help("`kmolt init` writes a first one"));
            }
            sources.extend(files.iter().map(|(file, _)| self.read(file)).collect::<Result<Vec<_>, _>>()?);
        }
        Ok(sources)
    }
}

impl Loader for RuleFiles {
    fn load(&self, importer: &Source, path: &str) -> Result<Arc<Source>, String> {
        let path = Path::new(&*importer.name).parent().unwrap_or(Path::new("")).join(path);
        if let Some(known) = self.imported.borrow().get(&path) {
            return Ok(known.clone());
        } else if !path.is_file() {
            return Err("there is no such file".into());
        }
        let source = self.read(&path).map_err(|failure| failure.message)?;
        self.imported.borrow_mut().insert(path, source.clone());
        Ok(source)
    }
}

/// Reads a list in one of kmolt's own YAML files, where a single item may stand without the brackets.
pub fn one_or_many<'de, D: serde::Deserializer<'de>, T: serde::de::DeserializeOwned>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    let items = match <serde_yaml::Value as serde::Deserialize>::deserialize(deserializer)? {
        serde_yaml::Value::Sequence(items) => items,
        serde_yaml::Value::Null => Vec::new(),
        single => vec![single],
    };
    items.into_iter().map(|item| serde_yaml::from_value(item).map_err(serde::de::Error::custom)).collect()
}
