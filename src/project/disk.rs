//! Files on disk, and standard input.
#![allow(clippy::disallowed_methods, reason = "this is where files are read")]

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::{DirEntry, WalkDir};

use super::file::{FileSource, FileType, InputFile, is_hidden, is_standard_input, name_of};
use crate::failure::Failure;

pub struct Disk;

pub struct DiskFile {
    pub path: PathBuf,
    file_type: FileType,
    is_named: bool,
}

pub fn cannot(verb: &str, path: &Path, error: &io::Error) -> Failure {
    let cause = error.to_string();
    let cause = cause.split(" (os error").next().unwrap_or_default().to_lowercase();
    Failure::new(format!("cannot {verb} `{}`: {cause}", path.display()))
}

/// The text of a file or, for `-`, of standard input.
pub fn read_text(path: &Path, file_type: FileType) -> Result<String, Failure> {
    DiskFile { path: path.to_owned(), file_type, is_named: true }.text()
}

impl FileSource for Disk {
    type File = DiskFile;

    fn find(&self, path: &Path, file_type: FileType) -> Result<Vec<DiskFile>, Failure> {
        if !path.is_dir() {
            return Ok(vec![DiskFile { path: path.to_owned(), file_type, is_named: true }]);
        }
        let mut paths = walk(path)?;
        paths.retain(|path| {
            file_type.has_ending(&path.to_string_lossy()) || (file_type.notes_omissions && !path.exists())
        });
        let files: Vec<DiskFile> =
            paths.into_iter().map(|path| DiskFile { path, file_type, is_named: false }).collect();
        // Opening a pipe that nobody writes to would never return.
        if !file_type.notes_omissions
            && let Some((file, what)) = files.iter().find_map(|file| Some((file, file.irregularity()?)))
        {
            return Err(Failure::new(format!("cannot read `{}`: it is {what}", file.path.display())));
        }
        Ok(files)
    }
}

/// Everything below `folder` that is neither hidden nor a folder, in order.
fn walk(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let mut seen = HashSet::new();
    let is_wanted = |entry: &DirEntry| {
        if entry.depth() > 0 && is_hidden(&entry.file_name().to_string_lossy()) {
            return false;
        }
        // Links can lead to one folder in several ways.
        !entry.file_type().is_dir() || entry.path().canonicalize().map_or(true, |real| seen.insert(real))
    };
    let mut paths = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_wanted) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => paths.push(entry.into_path()),
            Err(error) => {
                // A link back to a folder above has no I/O error, and nothing new in it.
                let (Some(path), Some(cause)) = (error.path(), error.io_error()) else { continue };
                if path.file_name().is_some_and(|name| path != folder && is_hidden(&name.to_string_lossy())) {
                    continue;
                }
                if path.is_dir() {
                    return Err(cannot("read", path, cause));
                }
                // A link to nothing is an error only if it is read.
                paths.push(path.to_owned());
            }
        }
    }
    Ok(paths)
}

impl InputFile for DiskFile {
    fn name(&self) -> Arc<str> {
        name_of(&self.path)
    }

    fn bytes(&self) -> Result<Cow<'_, [u8]>, Failure> {
        let failed = |error| cannot("read", &self.path, &error);
        if is_standard_input(&self.path) {
            return self.read_stream(io::stdin()).map(Cow::Owned);
        }
        let mut file = std::fs::File::open(&self.path).map_err(failed)?;
        let size = file.metadata().map_err(failed)?.len();
        // A pipe has no size.
        if size == 0 {
            return self.read_stream(file).map(Cow::Owned);
        }
        self.file_type.check_size(&self.name(), size)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(failed)?;
        Ok(Cow::Owned(bytes))
    }

    fn is_named(&self) -> bool {
        self.is_named
    }

    fn irregularity(&self) -> Option<&'static str> {
        if self.is_named {
            return None;
        }
        match self.path.metadata() {
            Ok(metadata) if !metadata.is_file() => Some("a pipe or a device"),
            // With the ending of an input it is an error, when it is read.
            Err(_) if !self.file_type.has_ending(&self.path.to_string_lossy()) => Some("a link to nothing"),
            Ok(_) | Err(_) => None,
        }
    }
}

impl DiskFile {
    fn read_stream(&self, stream: impl Read) -> Result<Vec<u8>, Failure> {
        let failed = |error| cannot("read", &self.path, &error);
        let limit = self.file_type.max_bytes;
        let mut stream = stream.take(limit + 1);
        let mut bytes = Vec::new();
        stream.by_ref().take(limit / 8).read_to_end(&mut bytes).map_err(failed)?;
        // Doubling the rest of the way would take three times the limit before a long stream is refused.
        if bytes.len() as u64 == limit / 8 {
            bytes.try_reserve_exact(stream.limit() as usize + 1).map_err(|_| self.file_type.too_large(&self.name()))?;
            stream.read_to_end(&mut bytes).map_err(failed)?;
        }
        self.file_type.check_size(&self.name(), bytes.len() as u64)?;
        Ok(bytes)
    }
}
