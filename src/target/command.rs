//! A target whose manifests a program prints.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::job::{JobFile, JobFiles, Scratch};
use super::origin::Sources;
use super::problem::Problem;
use super::tree::{Entry, Tree};
use super::work::Work;
use crate::object::Object;

const TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, PartialEq)]
pub enum RunIn {
    WorkingTree,
    /// Each side of a comparison gets one, so that the two differ only by the change.
    Copy,
}

pub fn render(work: &mut Work<'_>, folder: &str, words: &[String], place: RunIn) -> Result<Vec<Object>, Problem> {
    let renderer = work.scope.renderer;
    let tree = work.scope.tree;
    let title = words.join(" ");
    if renderer.settings.skips_commands {
        work.note_folder(tree, folder)?;
        return Err(Problem::unexamined("`--no-commands` keeps its command from running", title));
    }
    let Some((program, arguments)) = words.split_first() else { return Ok(Vec::new()) };
    let files = if place == RunIn::Copy { whole_tree(work, tree)? } else { JobFiles::new() };
    let key = format!("{:?}", (folder, words, &work.rendered.inputs));
    let output = renderer.outputs.get(key, || {
        (renderer.progress)(&format!("running {title}"));
        let scratch = Scratch::with(&files)?;
        if place == RunIn::Copy {
            copy_folder_links(tree, scratch.path())?;
        }
        let folder = if place == RunIn::Copy { scratch.path() } else { &renderer.repository.root }.join(folder);
        let program = if program.contains('/') { folder.join(program) } else { program.into() };
        let output = scratch.output_of(Command::new(program).args(arguments).current_dir(folder), &title, TIMEOUT)?;
        Ok(output.into())
    })?;
    let sources = Sources { overlays: Vec::new(), fallback: work.rendered.fallback() };
    let documents = renderer.documents(&format!("the output of `{title}`"), output.clone())?;
    if documents.iter().any(|document| document.value.get("kind").is_none() && document.value.get("Pulled").is_none()) {
        return Err(Problem::broken(format!("`{title}` prints something that is not a Kubernetes object")));
    }
    work.objects_in(output, sources, |document| (document.value.clone(), None))
}

/// Every file, for a program that may read any. A link to a file becomes a copy, and one out of the repository goes.
pub fn whole_tree(work: &mut Work<'_>, tree: &Tree) -> Result<JobFiles, Problem> {
    let mut files = JobFiles::new();
    for (path, _) in tree.entries_below("") {
        if let Ok(Some(file)) = tree.file(&path) {
            files.insert(path, JobFile { content: work.read(tree, &file)?.content, is_executable: file.is_executable });
        }
    }
    Ok(files)
}

fn copy_folder_links(tree: &Tree, copy: &Path) -> Result<(), Problem> {
    for (path, _) in tree.entries_below("").into_iter().filter(|(_, entry)| matches!(entry, Entry::Link(_))) {
        let Ok(Some((real, Entry::Folder))) = tree.find(&path) else { continue };
        let link = copy.join(&path);
        std::fs::create_dir_all(link.parent().unwrap_or(copy))
            .and_then(|()| std::os::unix::fs::symlink(copy.join(real), &link))
            .map_err(|error| Problem::broken(format!("cannot copy the link `{path}`: {error}")))?;
    }
    Ok(())
}
