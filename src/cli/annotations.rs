//! A forge looks for the file of an annotation from the root of the repository, wherever the command has run.

use std::path::{Component, Path, PathBuf};

use crate::object::origin::Place;
use crate::report::Entry;
use crate::target::repository_root;

fn places(entries: &mut [Entry]) -> impl Iterator<Item = &mut Place> {
    entries.iter_mut().flat_map(|entry| entry.place.iter_mut().chain(&mut entry.statement))
}

/// What was removed is shown where it used to be, which is part of the pull request's diff.
pub fn drop_revision(entries: &mut [Entry], revision: &str) {
    for place in places(entries) {
        if let Some(file) = place.file.strip_prefix(revision).and_then(|rest| rest.strip_prefix(':')) {
            place.file = file.into();
        }
    }
}

/// Outside a repository the names stay as they are.
pub fn start_at_repository_root(entries: &mut [Entry]) {
    let Ok(current) = std::env::current_dir() else { return };
    let Some(root) = repository_root(&current) else { return };
    for place in places(entries).filter(|place| !place.file.starts_with('<')) {
        if let Ok(file) = without_dots(&current.join(&*place.file)).strip_prefix(root) {
            place.file = file.to_string_lossy().into();
        }
    }
}

/// The file need not exist.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}
