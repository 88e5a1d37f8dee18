//! The objects in files and folders.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::config::FILE_NAME;
use super::disk::Disk;
use super::file::{FileSource, InputFile, OBJECTS, TESTS};
use crate::failure::Failure;
use crate::manifest::{self, KnownDocuments, Manifests, Omission};

/// Below this many files, starting threads costs more than it saves.
const PARALLEL_FILES: usize = 4;

pub fn read_manifests(paths: &[PathBuf]) -> Result<Manifests, Failure> {
    read_manifests_from(&Disk, paths, &KnownDocuments::default())
}

pub fn read_manifests_from(
    source: &impl FileSource,
    paths: &[PathBuf],
    known: &KnownDocuments<'_>,
) -> Result<Manifests, Failure> {
    let mut all = read_files(&source.find_all(paths, OBJECTS)?, known)?;
    // A single path with nothing in it is an error of its own.
    if paths.len() > 1 {
        for path in paths {
            if source.find_all(std::slice::from_ref(path), OBJECTS)?.is_empty() {
                all.omissions.push(Omission::Empty(path.display().to_string().into()));
            }
        }
    }
    Ok(all)
}

pub fn read_files(files: &[impl InputFile], known: &KnownDocuments<'_>) -> Result<Manifests, Failure> {
    let parts: Vec<_> = if files.len() < PARALLEL_FILES {
        files.iter().map(|file| read(file, known)).collect()
    } else {
        files.par_iter().map(|file| read(file, known)).collect()
    };
    let mut all = Manifests::default();
    for part in parts {
        all.append(part?);
    }
    Ok(all)
}

/// Other YAML is skipped in a folder, and an error in a file that was named.
fn read(file: &impl InputFile, known: &KnownDocuments<'_>) -> Result<Manifests, Failure> {
    let name = file.name();
    if let Some(what) = file.irregularity() {
        return Ok(Manifests { omissions: vec![Omission::Irregular(name, what)], ..Manifests::default() });
    }
    let mut manifests = manifest::read_with(known, &name, file.text()?)?;
    if is_configuration(&name) {
        manifests.omissions.clear();
    }
    if file.is_named() {
        manifests.refuse_skipped()?;
    }
    Ok(manifests)
}

/// Whether the name says that the file is kmolt's own or kustomize's, whatever is in it.
fn is_configuration(name: &str) -> bool {
    let is_called = |wanted: &&str| Path::new(name).ends_with(wanted);
    [FILE_NAME, "kustomization.yaml", "kustomization.yml"].iter().any(is_called) || TESTS.has_ending(name)
}
