//! The files that commands write.

use std::fs::{self, OpenOptions, Permissions};
use std::io::{self, Write};
use std::path::Path;

use crate::failure::Failure;
use crate::project::disk::cannot;

#[derive(Clone, Copy, PartialEq)]
pub enum Readers {
    /// Those of the file that is replaced, or else whoever the umask allows.
    Usual,
    OnlyOwner,
}

/// Replaces a file whole or not at all.
pub fn write_file(path: &Path, text: &str, readers: Readers) -> Result<(), Failure> {
    let failed = |error| cannot("write", path, &error);
    // A link stays a link.
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let permissions = match fs::metadata(&target) {
        // A device or a pipe cannot be replaced.
        Ok(existing) if !existing.is_file() => return fs::write(path, text).map_err(failed),
        Ok(existing) if readers == Readers::Usual => Some(existing.permissions()),
        Ok(_) | Err(_) => None,
    };
    let draft = target.with_file_name(format!(".kmolt-{}.tmp", std::process::id()));
    let result = write_draft(&draft, text, readers, permissions).and_then(|()| fs::rename(&draft, &target));
    if result.is_err() {
        // The first error is the one to report.
        let _ = fs::remove_file(&draft);
    }
    result.map_err(failed)
}

fn write_draft(path: &Path, text: &str, readers: Readers, permissions: Option<Permissions>) -> io::Result<()> {
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(true);
    if readers == Readers::OnlyOwner {
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    let mut file = options.open(path)?;
    if let Some(permissions) = permissions {
        file.set_permissions(permissions)?;
    }
    file.write_all(text.as_bytes())
}
