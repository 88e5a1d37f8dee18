//! Plain manifests in a tree, read as they are on the command line.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use super::origin::SourceFile;
use super::paths;
use super::problem::{Gap, Problem};
use super::tree::{Entry, Tree};
use super::work::Work;
use crate::failure::Failure;
use crate::manifest::{KnownDocuments, Omission};
use crate::object::Object;
use crate::project::file::{InputFile, OBJECTS, is_hidden};
use crate::project::read_files;

struct ManifestFile {
    source: SourceFile,
    is_named: bool,
}

impl InputFile for ManifestFile {
    fn name(&self) -> Arc<str> {
        self.source.name.clone()
    }

    fn bytes(&self) -> Result<Cow<'_, [u8]>, Failure> {
        Ok(Cow::Borrowed(&self.source.content.bytes))
    }

    fn is_named(&self) -> bool {
        self.is_named
    }
}

/// The objects in these files and folders.
pub fn read(work: &mut Work<'_>, tree: &Tree, paths: &[String]) -> Result<Vec<Object>, Problem> {
    let mut files = Vec::new();
    let mut seen = HashSet::new();
    for path in paths {
        match tree.find(path)? {
            Some((real, Entry::Folder)) => add_folder(work, tree, real, &mut seen, &mut files)?,
            Some((_, Entry::File(file))) => {
                files.push(ManifestFile { source: work.read(tree, &file)?, is_named: true })
            }
            // It is one of several, and has been added since.
            _ if tree.revision.is_some() => {}
            _ => return Err(tree.missing(path)),
        }
    }
    let manifests = read_files(&files, &KnownDocuments::default()).map_err(Problem::Broken)?;
    for omission in &manifests.omissions {
        let name = match omission {
            Omission::Document(place) => &place.file,
            Omission::Empty(name) | Omission::Irregular(name, _) => name,
        };
        let name =
            tree.revision.as_ref().and_then(|revision| name.strip_prefix(&format!("{revision}:"))).unwrap_or(name);
        work.note_gap(Gap::new("a file is empty, or has a document that is not a Kubernetes object", name));
    }
    Ok(manifests.objects)
}

fn add_folder(
    work: &mut Work<'_>,
    tree: &Tree,
    folder: String,
    seen: &mut HashSet<String>,
    files: &mut Vec<ManifestFile>,
) -> Result<(), Problem> {
    if !seen.insert(folder.clone()) {
        return Ok(());
    }
    for (path, _) in tree.children(&folder).into_iter().filter(|(path, _)| !is_hidden(paths::file_name(path))) {
        match tree.find(&path)? {
            Some((real, Entry::Folder)) => add_folder(work, tree, real, seen, files)?,
            _ if OBJECTS.has_ending(&path) => {
                files.push(ManifestFile { source: work.read_path(tree, &path)?, is_named: false })
            }
            _ => {}
        }
    }
    Ok(())
}
