//! Files as they were at a git commit.

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use super::file::{FileSource, FileType, InputFile, is_hidden, is_standard_input, name_of};
use crate::failure::Failure;

/// `reference` is anything that git can resolve, in the repository that each path is in.
pub struct Commit<'c> {
    pub reference: &'c str,
}

pub struct GitFile {
    name: Arc<str>,
    bytes: Vec<u8>,
}

impl InputFile for GitFile {
    fn name(&self) -> Arc<str> {
        self.name.clone()
    }

    fn bytes(&self) -> Result<Cow<'_, [u8]>, Failure> {
        Ok(Cow::Borrowed(&self.bytes))
    }

    /// The user named the file as it is now. It may have held something else then.
    fn is_named(&self) -> bool {
        false
    }
}

impl Commit<'_> {
    /// Whether there was anything at `path`.
    pub fn has(&self, path: &Path) -> Result<bool, Failure> {
        Ok(!self.tree(path)?.names.is_empty())
    }

    fn tree<'p>(&self, path: &'p Path) -> Result<Tree<'p>, Failure> {
        if is_standard_input(path) {
            let failure = Failure::new("standard input has no history");
            return Err(failure.help("render both commits, and compare them with `--live`"));
        }
        let (folder, entry) = if path.is_dir() {
            (path, ".".into())
        } else {
            let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
            (parent.unwrap_or(Path::new(".")), path.file_name().unwrap_or_default().to_string_lossy())
        };
        let prefix = git_text(folder, &["rev-parse", "--show-prefix"])?;
        let commit = self.resolve(folder)?;
        let listing = git_text(folder, &["ls-tree", "-r", "-z", "--name-only", &commit, "--", &entry])?;
        let names = listing.split_terminator('\0').map(str::to_owned).collect();
        Ok(Tree { folder, revision: format!("{commit}:{prefix}"), names })
    }

    fn resolve(&self, folder: &Path) -> Result<String, Failure> {
        let wanted = format!("{}^{{commit}}", self.reference);
        git_text(folder, &["rev-parse", "--verify", "--end-of-options", &wanted]).map_err(|_| {
            Failure::new(format!("git knows no commit `{}`", self.reference))
                .help("a shallow clone may lack it: `git fetch` it first")
        })
    }
}

impl FileSource for Commit<'_> {
    type File = GitFile;

    fn find(&self, path: &Path, file_type: FileType) -> Result<Vec<GitFile>, Failure> {
        let mut tree = self.tree(path)?;
        if path.is_dir() {
            tree.names.retain(|name| file_type.has_ending(name) && !name.split('/').any(is_hidden));
        }
        // `git cat-file` takes one name a line.
        tree.names.retain(|name| !name.contains('\n'));
        let names: Vec<Arc<str>> = tree
            .names
            .iter()
            .map(|name| format!("{}:{}", self.reference, name_of(&tree.folder.join(name))).into())
            .collect();
        let cannot_show = |name: &str| Failure::new(format!("git cannot show `{name}`"));

        let headers = tree.cat_file("--batch-check")?;
        for (name, header) in names.iter().zip(headers.split(|byte| *byte == b'\n')) {
            file_type.check_size(name, blob_size(header).ok_or_else(|| cannot_show(name))? as u64)?;
        }
        let blobs = tree.cat_file("--batch")?;
        let mut rest = blobs.as_slice();
        let mut files = Vec::new();
        for name in names {
            let bytes = next_blob(&mut rest).ok_or_else(|| cannot_show(&name))?.to_vec();
            files.push(GitFile { name, bytes });
        }
        Ok(files)
    }
}

/// The files at or below one path.
struct Tree<'t> {
    folder: &'t Path,
    /// Followed by a name, it tells git which blob is meant.
    revision: String,
    /// From `folder`.
    names: Vec<String>,
}

impl Tree<'_> {
    fn cat_file(&self, mode: &str) -> Result<Vec<u8>, Failure> {
        let requests = self.names.iter().map(|name| format!("{}{name}\n", self.revision)).collect();
        git(self.folder, &["cat-file", mode, "--follow-symlinks"], requests)
    }
}

/// The size in `HASH blob SIZE`.
fn blob_size(header: &[u8]) -> Option<usize> {
    std::str::from_utf8(header).ok()?.trim_end().split_once(" blob ")?.1.parse().ok()
}

/// Takes one header and its blob off the output of `git cat-file --batch`.
fn next_blob<'b>(rest: &mut &'b [u8]) -> Option<&'b [u8]> {
    let (header, body) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
    let size = blob_size(header)?;
    *rest = body.get(size + 1..)?;
    body.get(..size)
}

fn git_text(folder: &Path, arguments: &[&str]) -> Result<String, Failure> {
    Ok(String::from_utf8_lossy(&git(folder, arguments, String::new())?).trim_end_matches('\n').to_owned())
}

fn git(folder: &Path, arguments: &[&str], input: String) -> Result<Vec<u8>, Failure> {
    let failed = |error: std::io::Error| Failure::new(format!("cannot run git: {error}"));
    let mut command = Command::new("git");
    command.arg("--literal-pathspecs").arg("-C").arg(folder).args(arguments);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(failed)?;
    // git answers as it reads, so both pipes have to move at once. If it stops reading, its exit status says why.
    if let Some(mut pipe) = child.stdin.take() {
        std::thread::spawn(move || pipe.write_all(input.as_bytes()));
    }
    let output = child.wait_with_output().map_err(failed)?;
    if !output.status.success() {
        return Err(Failure::new(format!("git: {}", String::from_utf8_lossy(&output.stderr).trim())));
    }
    Ok(output.stdout)
}
