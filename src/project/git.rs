//! Files as they were at a git commit.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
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
        // git has to run in a folder that is still there.
        let existing = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new(""));
        let folder = if existing.as_os_str().is_empty() { Path::new(".") } else { existing };
        let entry = Path::new(".").join(path.strip_prefix(existing).unwrap_or(path));
        let entry = entry.to_string_lossy();
        let prefix = git_text(folder, &["rev-parse", "--show-prefix"])?;
        let commit = self.resolve(folder)?;
        let listing = git_text(folder, &["ls-tree", "-r", "-z", "--name-only", &commit, "--", &entry])?;
        let names = listing.split_terminator('\0').map(str::to_owned).collect();
        Ok(Tree { folder, revision: format!("{commit}:{prefix}"), names })
    }

    /// Its ID, in the repository that `folder` is in.
    pub fn resolve(&self, folder: &Path) -> Result<String, Failure> {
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
        let is_file = matches!(tree.names.as_slice(), [name] if !path.is_dir() && path.ends_with(name));
        if !is_file {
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

/// A git process that gives one blob after another. It ends when this is dropped.
pub struct Blobs {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Blobs {
    pub fn start(folder: &Path) -> Result<Blobs, Failure> {
        let mut command = Command::new("git");
        command.arg("-C").arg(folder).args(["cat-file", "--batch"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(cannot_run)?;
        let answers = child.stdout.take().ok_or_else(|| cannot_run(ErrorKind::BrokenPipe.into()))?;
        Ok(Blobs { child, answers: BufReader::new(answers) })
    }

    /// `name` is what messages call it.
    pub fn read(&mut self, id: &str, name: &str, file_type: FileType) -> Result<Vec<u8>, Failure> {
        let requests = self.child.stdin.as_mut().ok_or_else(|| cannot_run(ErrorKind::BrokenPipe.into()))?;
        requests.write_all(format!("{id}\n").as_bytes()).map_err(cannot_run)?;
        let mut header = Vec::new();
        self.answers.read_until(b'\n', &mut header).map_err(cannot_run)?;
        let size = blob_size(&header).ok_or_else(|| Failure::new(format!("git cannot show `{name}`")))?;
        file_type.check_size(name, size as u64)?;
        // A line break follows the blob.
        let mut bytes = vec![0; size + 1];
        self.answers.read_exact(&mut bytes).map_err(cannot_run)?;
        bytes.pop();
        Ok(bytes)
    }
}

fn cannot_run(error: std::io::Error) -> Failure {
    Failure::new(format!("cannot run git: {error}"))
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

pub fn git_text(folder: &Path, arguments: &[&str]) -> Result<String, Failure> {
    Ok(String::from_utf8_lossy(&git(folder, arguments, String::new())?).trim_end_matches('\n').to_owned())
}

fn git(folder: &Path, arguments: &[&str], input: String) -> Result<Vec<u8>, Failure> {
    let mut command = Command::new("git");
    command.arg("--literal-pathspecs").arg("-C").arg(folder).args(arguments);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(cannot_run)?;
    // git answers as it reads, so both pipes have to move at once. If it stops reading, its exit status says why.
    if let Some(mut pipe) = child.stdin.take() {
        std::thread::spawn(move || pipe.write_all(input.as_bytes()));
    }
    let output = child.wait_with_output().map_err(cannot_run)?;
    if !output.status.success() {
        return Err(Failure::new(format!("git: {}", String::from_utf8_lossy(&output.stderr).trim())));
    }
    Ok(output.stdout)
}
