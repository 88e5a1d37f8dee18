//! The copies that an ArtifactGenerator makes, which work as `cp` does.

use std::collections::BTreeMap;

use crate::object::Value;
use crate::target::paths::{self, child};
use crate::target::problem::Problem;
use crate::target::tree::{File, Tree};

/// Adds what one item of `copy` takes from `source`. `pattern` is its `from`, without the alias.
pub fn copy(
    source: &Tree,
    pattern: &str,
    operation: &Value,
    files: &mut BTreeMap<String, File>,
) -> Result<(), Problem> {
    if let Some(strategy) = operation.str_at(&["strategy"]).filter(|strategy| *strategy != "Overwrite") {
        return Err(Problem::unexamined("its artifact is made in a way that kmolt does not follow", strategy));
    }
    let to = operation.str_at(&["to"]).unwrap_or_default().trim_start_matches("@artifact");
    let destination = paths::from_root(to)?;
    let is_glob = |name: &str| name.contains(['*', '?', '[', '{']);
    let prefix = paths::from_root(&pattern.split('/').take_while(|name| !is_glob(name)).collect::<Vec<_>>().join("/"))?;
    if let Some(file) = source.file(&prefix)? {
        files
            .insert(if to.ends_with('/') { child(&destination, paths::file_name(&prefix)) } else { destination }, file);
        return Ok(());
    }
    let wanted = if is_glob(pattern) { Some(paths::glob(pattern.trim_start_matches("./"))?) } else { None };
    let destination = if is_glob(pattern) { destination } else { child(&destination, paths::file_name(&prefix)) };
    let excluded = operation.items_at(&["exclude"]).iter().filter_map(Value::as_str);
    let excluded = excluded.map(paths::glob).collect::<Result<Vec<_>, _>>()?;
    for (path, file) in source.files_below(&source.folder(&prefix)?) {
        let within = paths::below(&path, &prefix).unwrap_or(&path);
        let is_excluded =
            excluded.iter().any(|glob| [&path, within, paths::file_name(&path)].iter().any(|name| glob.is_match(name)));
        if !is_excluded && wanted.as_ref().is_none_or(|glob| glob.is_match(&path)) {
            files.insert(paths::join(&destination, within)?, file);
        }
    }
    Ok(())
}
