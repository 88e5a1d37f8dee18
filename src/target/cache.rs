//! What tools have printed and the charts that Helm has pulled, kept between runs.
//!
//! It only saves time, so a failure to read or write it is not reported. It holds rendered Secrets, so only its owner
//! may read it.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Once;
use std::time::Duration;

use tempfile::NamedTempFile;

const MAX_AGE: Duration = Duration::from_hours(30 * 24);
const RENDERED: &str = "rendered";
const CHARTS: &str = "charts";

pub struct Cache {
    folder: PathBuf,
    tidied: Once,
}

impl Cache {
    /// `None` if nothing says where it goes.
    pub fn of_user() -> Option<Cache> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let usual = || variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
        let folder = variable("KMOLT_CACHE").or_else(|| Some(usual()?.join("kmolt")))?;
        Some(Cache { folder: std::path::absolute(folder).ok()?, tidied: Once::new() })
    }

    pub fn output(&self, key: &str) -> Option<String> {
        fs::read_to_string(self.folder.join(RENDERED).join(key)).ok()
    }

    pub fn keep_output(&self, key: &str, text: &str) {
        let write = || -> io::Result<()> {
            let folder = self.section(RENDERED)?;
            let mut draft = NamedTempFile::new_in(&folder)?;
            draft.write_all(text.as_bytes())?;
            // After a crash, a file that is cut short would read as objects that have been removed.
            draft.as_file().sync_data()?;
            draft.persist(folder.join(key))?;
            Ok(())
        };
        let _ = write();
    }

    /// The folder that holds a folder for each chart.
    pub fn charts(&self) -> Option<PathBuf> {
        self.section(CHARTS).ok()
    }

    fn section(&self, name: &str) -> io::Result<PathBuf> {
        self.tidied.call_once(|| self.remove_old_entries());
        let folder = self.folder.join(name);
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        Ok(folder)
    }

    /// The user chooses the folder, so only what is named like a key is taken to be kmolt's.
    fn remove_old_entries(&self) {
        for entry in [RENDERED, CHARTS].iter().flat_map(|name| self.folder.join(name).read_dir()).flatten().flatten() {
            let name = entry.file_name();
            let is_key = name.len() == 64 && name.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit);
            let age =
                entry.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|time| time.elapsed().ok());
            if is_key && age.is_some_and(|age| age > MAX_AGE) {
                let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
            }
        }
    }
}
