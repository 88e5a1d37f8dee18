//! The files of the working tree, of a commit, or of what Flux makes of either.

use std::collections::{BTreeMap, HashSet};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use super::paths::{self, child, components};
use super::problem::Problem;
use super::repository::{Content, Location, Repository};
use crate::failure::Failure;
use crate::project::git::{Commit, git_text};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

#[derive(Clone, Debug)]
pub struct File {
    /// From the root of the repository, whatever tree it has been copied to.
    pub path: String,
    pub location: Location,
    pub is_executable: bool,
}

#[derive(Clone, Debug)]
pub enum Entry {
    Folder,
    File(File),
    Link(File),
}

pub struct Tree {
    pub repository: Arc<Repository>,
    /// The commit, as the user wrote it.
    pub revision: Option<String>,
    /// Of a commit, the tracked paths at which the working tree may differ.
    pub changed: HashSet<String>,
    /// Every file and link. The working tree has none, and is read as it is needed.
    index: Option<BTreeMap<String, Entry>>,
}

impl Tree {
    pub fn working(repository: &Arc<Repository>) -> Tree {
        Tree { repository: repository.clone(), revision: None, changed: HashSet::new(), index: None }
    }

    /// A file that has not changed since is read from the working tree. That is faster, and git's filters, such as
    /// line endings and git-crypt, then treat both sides alike.
    pub fn of_commit(repository: &Arc<Repository>, reference: &str) -> Result<Tree, Failure> {
        let root = &repository.root;
        let commit = Commit { reference }.resolve(root)?;
        let (listing, changed) = rayon::join(
            || git_text(root, &["ls-tree", "-r", "-z", &commit]),
            || git_text(root, &["diff-index", "-z", "--name-only", "--ignore-submodules=dirty", &commit]),
        );
        let listing = listing?;
        let changed: HashSet<String> = changed?.split_terminator('\0').map(str::to_owned).collect();
        let working = Tree::working(repository);
        let mut index = BTreeMap::new();
        for (header, path) in listing.split('\0').filter_map(|line| line.split_once('\t')) {
            let [mode, _, id] = header.split(' ').collect::<Vec<_>>()[..] else { continue };
            let is_changed = changed.contains(path);
            let location =
                if is_changed || mode == "120000" { Location::Blob(id.into()) } else { Location::Disk(path.into()) };
            let file = File { path: path.into(), location, is_executable: mode == "100755" };
            match mode {
                "160000" if is_changed => {}
                "160000" => index.extend(working.entries_below(path)),
                "120000" => index.extend([(path.to_owned(), Entry::Link(file))]),
                _ => index.extend([(path.to_owned(), Entry::File(file))]),
            }
        }
        Ok(Tree { repository: repository.clone(), revision: Some(reference.into()), changed, index: Some(index) })
    }

    /// Some of this tree's files, perhaps in other places.
    pub fn with_files(&self, files: BTreeMap<String, File>) -> Tree {
        let index = files.into_iter().map(|(path, file)| (path, Entry::File(file))).collect();
        Tree { revision: self.revision.clone(), index: Some(index), ..Tree::working(&self.repository) }
    }

    /// What messages call a path of the repository.
    pub fn name_of(&self, path: &str) -> String {
        match &self.revision {
            Some(revision) => format!("{revision}:{}", self.repository.name_of(path)),
            None => self.repository.name_of(path),
        }
    }

    pub fn read(&self, file: &File) -> Result<Arc<Content>, Problem> {
        self.repository.read(&file.location, &self.name_of(&file.path))
    }

    /// What is at `path`, none of whose folders is a link.
    fn entry(&self, path: &str) -> Option<Entry> {
        // It holds the credentials of a CI job.
        if paths::file_name(path).eq_ignore_ascii_case(".git") {
            return None;
        }
        let Some(index) = &self.index else { return self.entry_on_disk(path) };
        if let Some(entry) = index.get(path) {
            return Some(entry.clone());
        }
        let prefix = child(path, "");
        index.range(prefix.clone()..).next().filter(|(first, _)| first.starts_with(&prefix)).map(|_| Entry::Folder)
    }

    fn entry_on_disk(&self, path: &str) -> Option<Entry> {
        let metadata = self.repository.root.join(path).symlink_metadata().ok()?;
        let is_executable = metadata.permissions().mode() & 0o100 != 0;
        let file = File { path: path.into(), location: Location::Disk(path.into()), is_executable };
        match metadata.file_type() {
            kind if kind.is_dir() => Some(Entry::Folder),
            kind if kind.is_file() => Some(Entry::File(file)),
            kind if kind.is_symlink() => Some(Entry::Link(file)),
            _ => None,
        }
    }

    /// The paths in `folder`, in order, without those that git ignores.
    pub fn children(&self, folder: &str) -> Vec<(String, Entry)> {
        let mut children = Vec::new();
        if let Some(index) = &self.index {
            let prefix = child(folder, "");
            let rests = index.range(prefix.clone()..).map_while(|(path, _)| path.strip_prefix(&prefix));
            let mut names: Vec<&str> = rests.filter_map(|rest| rest.split('/').next()).collect();
            names.dedup();
            children.extend(names.into_iter().map(|name| child(folder, name)));
        } else if let Ok(entries) = self.repository.root.join(folder).read_dir() {
            children.extend(entries.flatten().map(|entry| child(folder, &entry.file_name().to_string_lossy())));
            children.retain(|path| !self.repository.is_ignored(path));
        }
        children.sort();
        children.into_iter().filter_map(|path| Some((path.clone(), self.entry(&path)?))).collect()
    }

    /// The files and links below `folder`, at any depth. No link is followed.
    pub fn entries_below(&self, folder: &str) -> Vec<(String, Entry)> {
        let mut found = Vec::new();
        for (path, entry) in self.children(folder) {
            match entry {
                Entry::Folder => found.extend(self.entries_below(&path)),
                Entry::File(_) | Entry::Link(_) => found.push((path, entry)),
            }
        }
        found
    }

    /// The same, without the links.
    pub fn files_below(&self, folder: &str) -> Vec<(String, File)> {
        let as_file = |(path, entry)| if let Entry::File(file) = entry { Some((path, file)) } else { None };
        self.entries_below(folder).into_iter().filter_map(as_file).collect()
    }

    pub fn link_target(&self, link: &File) -> Result<String, Problem> {
        match &link.location {
            Location::Blob(_) => Ok(String::from_utf8_lossy(&self.read(link)?.bytes).into()),
            Location::Disk(path) => match self.repository.root.join(path).read_link() {
                Ok(target) => Ok(target.to_string_lossy().into()),
                Err(error) => Err(Problem::broken(format!("cannot read `{}`: {error}", self.name_of(path)))),
            },
        }
    }

    /// The folder or file that `path` leads to, and its real path. A link out of the repository is an error.
    pub fn find(&self, path: &str) -> Result<Option<(String, Entry)>, Problem> {
        let outside =
            || Problem::broken(format!("`{}` is a link that leads out of the repository", self.name_of(path)));
        let mut pending: Vec<String> = components(path).rev().map(str::to_owned).collect();
        let mut found = (String::new(), Entry::Folder);
        let mut links = 0;
        while let Some(name) = pending.pop() {
            let next = paths::join(&found.0, &name).map_err(|_| outside())?;
            match if next.is_empty() { Some(Entry::Folder) } else { self.entry(&next) } {
                None => return Ok(None),
                Some(Entry::Link(link)) => {
                    let target = self.link_target(&link)?;
                    links += 1;
                    if target.starts_with('/') {
                        return Err(outside());
                    } else if links > MAX_LINKS {
                        return Err(Problem::broken(format!(
                            "`{}` is a link that leads in a circle",
                            self.name_of(path)
                        )));
                    }
                    pending.extend(components(&target).rev().map(str::to_owned));
                }
                Some(entry) => found = (next, entry),
            }
        }
        Ok(Some(found))
    }

    pub fn file(&self, path: &str) -> Result<Option<File>, Problem> {
        Ok(if let Some((_, Entry::File(file))) = self.find(path)? { Some(file) } else { None })
    }

    pub fn has(&self, path: &str) -> bool {
        matches!(self.find(path), Ok(Some(_)))
    }

    /// The real path of a folder that has to be there.
    pub fn folder(&self, path: &str) -> Result<String, Problem> {
        match self.find(path)? {
            Some((real, Entry::Folder)) if self.submodule_of(path).is_none() || !self.children(&real).is_empty() => {
                Ok(real)
            }
            Some((_, Entry::File(_))) => Err(Problem::broken(format!("`{}` is not a folder", self.name_of(path)))),
            _ => Err(self.missing(path)),
        }
    }

    pub fn missing(&self, path: &str) -> Problem {
        match self.submodule_of(path).filter(|submodule| self.children(submodule).is_empty()) {
            Some(submodule) => {
                Problem::unexamined("it is in a submodule that is not checked out at that commit", submodule)
            }
            None => Problem::broken(format!("`{}` does not exist", self.name_of(path))),
        }
    }

    fn submodule_of(&self, path: &str) -> Option<String> {
        let list = self.read(&self.file(".gitmodules").ok()??).ok()?;
        let text = String::from_utf8_lossy(&list.bytes);
        let settings = text.lines().filter_map(|line| line.split_once('='));
        let mut submodules = settings.filter(|(key, _)| key.trim() == "path").map(|(_, folder)| folder.trim());
        submodules.find(|folder| paths::below(path, folder).is_some()).map(str::to_owned)
    }
}
