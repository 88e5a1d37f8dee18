//! The repository that targets are in, and the content of its files.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use sha2::{Digest, Sha256};

use super::paths;
use super::problem::Problem;
use crate::failure::Failure;
use crate::project::disk::cannot;
use crate::project::file::MANIFESTS;
use crate::project::git::{Blobs, git_text};

#[derive(Debug)]
pub struct Content {
    pub bytes: Vec<u8>,
    pub digest: [u8; 32],
}

impl Content {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Arc<Content> {
        let bytes = bytes.into();
        Arc::new(Content { digest: Sha256::digest(&bytes).into(), bytes })
    }
}

/// Where the bytes of a file are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// In the working tree, at this path.
    Disk(String),
    /// In git, with this ID.
    Blob(String),
}

pub struct Repository {
    pub root: PathBuf,
    pub has_git: bool,
    /// The current folder, from the root. Messages name files from there.
    current_folder: String,
    contents: Mutex<HashMap<Location, Arc<Content>>>,
    blobs: Mutex<Option<Blobs>>,
    ignored: OnceLock<HashSet<String>>,
    remotes: OnceLock<Vec<String>>,
    tags: OnceLock<Vec<String>>,
}

/// The root of the git repository that the folder `real` is in.
pub fn repository_root(real: &Path) -> Option<&Path> {
    real.ancestors().find(|folder| folder.join(".git").exists())
}

fn real_path(folder: &Path) -> Result<PathBuf, Failure> {
    folder.join(".").canonicalize().map_err(|error| cannot("read", folder, &error))
}

impl Repository {
    /// The git repository around `folder`. If there is none, `otherwise` stands for it.
    pub fn around(folder: &Path, otherwise: &Path) -> Result<Repository, Failure> {
        let real = real_path(folder)?;
        let of_git = repository_root(&real);
        let root = match of_git {
            Some(root) => root.to_owned(),
            None => real_path(otherwise)?,
        };
        let current = real_path(Path::new(""))?;
        Ok(Repository {
            has_git: of_git.is_some(),
            current_folder: current.strip_prefix(&root).unwrap_or(Path::new("")).to_string_lossy().into(),
            root,
            contents: Mutex::default(),
            blobs: Mutex::default(),
            ignored: OnceLock::new(),
            remotes: OnceLock::new(),
            tags: OnceLock::new(),
        })
    }

    /// The path from the root of a file or folder that exists.
    pub fn path_of(&self, existing: &Path) -> Result<String, Failure> {
        let real = Path::new(".").join(existing).canonicalize().map_err(|error| cannot("read", existing, &error))?;
        match real.strip_prefix(&self.root) {
            Ok(path) => Ok(path.to_string_lossy().into()),
            Err(_) => Err(Failure::new(format!("`{}` is outside the repository", existing.display()))),
        }
    }

    /// What messages call a file.
    pub fn name_of(&self, path: &str) -> String {
        paths::relative(&self.current_folder, path)
    }

    pub fn read(&self, location: &Location, name: &str) -> Result<Arc<Content>, Problem> {
        if let Some(known) = self.contents.lock().unwrap_or_else(PoisonError::into_inner).get(location) {
            return Ok(known.clone());
        }
        let bytes = match location {
            Location::Disk(path) => self.read_from_disk(path, name),
            Location::Blob(id) => self.read_blob(id, name),
        };
        let content = Content::new(bytes.map_err(Problem::Broken)?);
        self.contents.lock().unwrap_or_else(PoisonError::into_inner).insert(location.clone(), content.clone());
        Ok(content)
    }

    fn read_from_disk(&self, path: &str, name: &str) -> Result<Vec<u8>, Failure> {
        let file = self.root.join(path);
        let failed = |error| cannot("read", Path::new(name), &error);
        MANIFESTS.check_size(name, file.metadata().map_err(failed)?.len())?;
        std::fs::read(file).map_err(failed)
    }

    fn read_blob(&self, id: &str, name: &str) -> Result<Vec<u8>, Failure> {
        let mut idle = self.blobs.lock().unwrap_or_else(PoisonError::into_inner);
        let mut blobs = match idle.take() {
            Some(blobs) => blobs,
            None => Blobs::start(&self.root)?,
        };
        let bytes = blobs.read(id, name, MANIFESTS)?;
        // After a failure its output is out of step, and the next read starts another.
        *idle = Some(blobs);
        Ok(bytes)
    }

    /// Whether git ignores this very path, which no deployer then sees.
    pub fn is_ignored(&self, path: &str) -> bool {
        let list = || {
            let arguments = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
            self.git_entries(&arguments, '\0').iter().map(|path| path.trim_end_matches('/').to_owned()).collect()
        };
        self.ignored.get_or_init(list).contains(path)
    }

    /// The URLs of its git remotes.
    pub fn remotes(&self) -> &[String] {
        let list = || {
            let lines = self.git_entries(&["config", "--get-regexp", r"^remote\..*\.url$"], '\n');
            lines.iter().filter_map(|line| Some(line.split_once(' ')?.1.to_owned())).collect()
        };
        self.remotes.get_or_init(list)
    }

    pub fn has_tag(&self, name: &str) -> bool {
        self.tags.get_or_init(|| self.git_entries(&["tag", "--list"], '\n')).iter().any(|tag| tag == name)
    }

    /// These only refine a result, so without git there are none.
    fn git_entries(&self, arguments: &[&str], terminator: char) -> Vec<String> {
        match self.has_git.then(|| git_text(&self.root, arguments)) {
            Some(Ok(text)) => text.split_terminator(terminator).map(str::to_owned).collect(),
            Some(Err(_)) | None => Vec::new(),
        }
    }
}
