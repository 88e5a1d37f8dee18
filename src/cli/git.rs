//! Manifests as they were at a git commit.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use super::terminal;
use crate::failure::Failure;
use crate::files::{self, MANIFEST_ENDINGS};
use crate::manifest::{self, Manifests};

fn git(folder: &Path, arguments: &[&str], input: String) -> Result<Vec<u8>, Failure> {
    let failed = |error: std::io::Error| Failure::new(format!("cannot run git: {error}"));
    let mut command = Command::new("git");
    let command = command.arg("--literal-pathspecs").arg("-C").arg(folder).args(arguments);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(failed)?;
    // git answers as it reads, so both pipes have to move at once.
    let writer = child.stdin.take().map(|mut pipe| std::thread::spawn(move || pipe.write_all(input.as_bytes())));
    let output = child.wait_with_output().map_err(failed)?;
    drop(writer.map(std::thread::JoinHandle::join));
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(Failure::new(format!("git: {}", String::from_utf8_lossy(&output.stderr).trim())))
    }
}

pub fn manifests_at(reference: &str, paths: &[PathBuf]) -> Result<Manifests, Failure> {
    let mut all = Manifests::default();
    let mut seen = std::collections::HashSet::new();
    for path in paths {
        if path.as_os_str() == "-" {
            return Err(Failure::new("standard input has no history")
                .help("render both commits, and compare them with `--live`"));
        }
        let (folder, entry) = match path.is_dir() {
            true => (path.as_path(), ".".into()),
            false => (
                path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new(".")),
                path.file_name().unwrap_or_default().to_string_lossy(),
            ),
        };
        git(folder, &["rev-parse", "--git-dir"], String::new())?;
        let commit = git(
            folder,
            &["rev-parse", "--verify", "--end-of-options", &format!("{reference}^{{commit}}")],
            String::new(),
        )
        .map_err(|_| {
            Failure::new(format!("git knows no commit `{reference}`"))
                .help("a shallow clone may lack it: `git fetch` it first")
        })?;
        let commit = String::from_utf8_lossy(&commit).trim().to_owned();
        let listing = String::from_utf8_lossy(&git(
            folder,
            &["ls-tree", "-r", "-z", "--name-only", &commit, "--", &entry],
            String::new(),
        )?)
        .into_owned();
        if listing.is_empty() {
            terminal::warn(&format!(
                "`{}` did not exist at `{reference}`, so all of it is new; if it was moved, name a folder that holds both places",
                files::name_of(path)
            ));
        }
        let is_manifest = |name: &&str| {
            !path.is_dir()
                || (files::has_ending(name, &MANIFEST_ENDINGS) && !name.split('/').any(|part| part.starts_with('.')))
        };
        let names: Vec<&str> = listing
            .split_terminator('\0')
            .filter(is_manifest)
            .filter(|name| !name.contains('\n') && seen.insert(files::name_of(&folder.join(name))))
            .collect();
        let prefix = String::from_utf8_lossy(&git(folder, &["rev-parse", "--show-prefix"], String::new())?)
            .trim_end_matches('\n')
            .to_owned();
        let blobs = git(
            folder,
            &["cat-file", "--batch", "--follow-symlinks"],
            names.iter().map(|name| format!("{commit}:{prefix}{name}\n")).collect(),
        )?;
        let mut rest = blobs.as_slice();
        for name in names {
            let name: Arc<str> = format!("{reference}:{}", files::name_of(&folder.join(name))).into();
            let blob = next_blob(&mut rest).ok_or_else(|| Failure::new(format!("git cannot show `{name}`")))?;
            all.absorb(files::parse_manifests(&name, manifest::decode(&name, blob)?, true)?);
        }
    }
    Ok(all)
}

/// Takes one `HASH blob SIZE` record off the output of `git cat-file --batch`.
fn next_blob<'b>(rest: &mut &'b [u8]) -> Option<&'b [u8]> {
    let (header, body) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
    let size: usize = std::str::from_utf8(header).ok()?.trim_end().split_once(" blob ")?.1.parse().ok()?;
    *rest = body.get(size + 1..)?;
    body.get(..size)
}
