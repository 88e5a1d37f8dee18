//! `init`: the targets of a repository, or else a starter folder.

mod starter;
mod targets;

use std::path::{Path, PathBuf};

use self::starter::Starter;
use super::arguments::Init;
use super::exit::{Exit, Status};
use super::output_file::{Readers, write_file};
use super::terminal;
use crate::failure::Failure;
use crate::project::config::FILE_NAME;
use crate::project::disk::cannot;

pub fn init(arguments: Init) -> Exit {
    let folder = arguments.folder.unwrap_or_default();
    refuse_taken(&folder.join(FILE_NAME))?;
    if arguments.from.is_none()
        && Path::new(".").join(&folder).is_dir()
        && let Some(found) = targets::find(&folder)?
    {
        write_all(&found.files)?;
        terminal::print(&format!(
            "\n{}\nTry `kmolt plan --since HEAD`, then change something and try it again.\n",
            found.summary
        ))?;
        return Ok(Status::Fine);
    }
    let starter = match &arguments.from {
        Some(crd) => Starter::from_file(crd)?,
        None => Starter::built_in(),
    };
    let files: Vec<_> = starter.files().into_iter().map(|(name, text)| (folder.join(name), text)).collect();
    write_all(&files)?;
    terminal::print("\nIn that folder, try `kmolt lint`, `kmolt test` and `kmolt check`.\n")?;
    Ok(Status::Fine)
}

fn refuse_taken(path: &Path) -> Result<(), Failure> {
    if path.symlink_metadata().is_err() {
        return Ok(());
    }
    let failure = Failure::new(format!("`{}` is already there, so nothing was written", path.display()));
    Err(failure.help("name an empty folder: `kmolt init FOLDER`"))
}

fn write_all(files: &[(PathBuf, String)]) -> Result<(), Failure> {
    for (path, _) in files {
        refuse_taken(path)?;
    }
    for (path, text) in files {
        if let Some(parent) = path.parent() {
            std::fs::create_dir_all(parent).map_err(|error| cannot("write", path, &error))?;
        }
        write_file(path, text, Readers::Usual)?;
        terminal::print(&format!("Wrote {}\n", path.display()))?;
    }
    Ok(())
}
