//! The objects in files and folders.

use std::path::PathBuf;

use rayon::prelude::*;

use super::disk::Disk;
use super::file::{FileSource, InputFile, MANIFESTS};
use crate::failure::Failure;
use crate::manifest::{self, Manifests};

/// Below this many files, starting threads costs more than it saves.
const PARALLEL_FILES: usize = 4;

pub fn read_manifests(paths: &[PathBuf]) -> Result<Manifests, Failure> {
    read_manifests_from(&Disk, paths)
}

pub fn read_manifests_from(source: &impl FileSource, paths: &[PathBuf]) -> Result<Manifests, Failure> {
    let files = source.find_all(paths, MANIFESTS)?;
    let parts: Vec<_> = if files.len() < PARALLEL_FILES {
        files.iter().map(read).collect()
    } else {
        files.par_iter().map(read).collect()
    };
    let mut all = Manifests::default();
    for part in parts {
        all.append(part?);
    }
    Ok(all)
}

/// Other YAML is skipped in a folder, and an error in a file that was named.
fn read(file: &impl InputFile) -> Result<Manifests, Failure> {
    let manifests = manifest::read(&file.name(), file.text()?)?;
    if file.is_named() {
        manifests.refuse_skipped()?;
    }
    Ok(manifests)
}
