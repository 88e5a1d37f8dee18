//! What counts as an input file, and how large it may be, whether it is on disk or in git.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::failure::Failure;
use crate::manifest;

/// A sort of input.
#[derive(Clone, Copy)]
pub struct FileType {
    /// What such a file ends in, when it is looked for in a folder.
    endings: &'static [&'static str],
    pub max_bytes: u64,
    stated_limit: &'static str,
    /// Its reader skips, and makes a note of, pipes, devices and links that may have led to a folder of such files.
    pub notes_omissions: bool,
}

pub const MANIFESTS: FileType = FileType {
    endings: &[".yaml", ".yml", ".json"],
    max_bytes: 128 << 20,
    stated_limit: "128 MiB",
    notes_omissions: false,
};
/// The objects themselves, as against other files in the same formats.
pub const OBJECTS: FileType = FileType { notes_omissions: true, ..MANIFESTS };
pub const TESTS: FileType = FileType { endings: &[".test.yaml", ".test.yml"], ..MANIFESTS };
/// Twice the limit on the text, which UTF-16 may need.
pub const RULES: FileType = FileType {
    endings: &[".molt"],
    max_bytes: 2 * crate::syntax::MAX_FILE_BYTES as u64 + 2,
    stated_limit: "1 MiB",
    notes_omissions: false,
};

impl FileType {
    pub fn has_ending(self, name: &str) -> bool {
        let name = name.to_lowercase();
        self.endings.iter().any(|ending| name.ends_with(ending))
    }

    pub fn check_size(self, name: &str, bytes: u64) -> Result<(), Failure> {
        if bytes <= self.max_bytes { Ok(()) } else { Err(self.too_large(name)) }
    }

    pub fn too_large(self, name: &str) -> Failure {
        Failure::new(format!("`{name}` is larger than the limit of {}", self.stated_limit))
            .help("split it into several files")
    }
}

/// Hidden entries of a folder are left out, which also skips the copies in a ConfigMap volume.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
}

pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// What messages call the file.
pub fn name_of(path: &Path) -> Arc<str> {
    if is_standard_input(path) {
        "<stdin>".into()
    } else {
        path.strip_prefix(".").unwrap_or(path).to_string_lossy().into()
    }
}

/// A file that was named, or found in a folder.
pub trait InputFile: Sync {
    fn name(&self) -> Arc<str>;

    fn bytes(&self) -> Result<Cow<'_, [u8]>, Failure>;

    /// Whether it was named outright, so that all of it has to be what is expected.
    fn is_named(&self) -> bool;

    /// What it is, if it was found in a folder and is not a regular file.
    fn irregularity(&self) -> Option<&'static str> {
        None
    }

    fn text(&self) -> Result<String, Failure> {
        Ok(manifest::decode(&self.name(), &self.bytes()?)?)
    }
}

/// A place that files come from.
pub trait FileSource {
    type File: InputFile;

    /// The file at `path` or, if that is a folder, the files of this type below it, in order.
    fn find(&self, path: &Path, file_type: FileType) -> Result<Vec<Self::File>, Failure>;

    /// The same for several paths. Each file comes once.
    fn find_all(&self, paths: &[PathBuf], file_type: FileType) -> Result<Vec<Self::File>, Failure> {
        let mut files = Vec::new();
        for path in paths {
            files.extend(self.find(path, file_type)?);
        }
        let mut seen = HashSet::new();
        files.retain(|file| seen.insert(file.name()));
        Ok(files)
    }
}
