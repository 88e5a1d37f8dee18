//! Charts from a Helm repository or an OCI registry.

use std::fmt;
use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use walkdir::WalkDir;

use crate::object::canonical::hex;
use crate::target::job::JobFiles;
use crate::target::own_repository::without_credentials;
use crate::target::problem::Problem;
use crate::target::process::{self, Ending};
use crate::target::renderer::Renderer;
use crate::target::repository::Content;
use crate::target::tools::Tool;
use crate::wording::shortened;

const TIMEOUT: Duration = Duration::from_secs(60);
/// How long a range, or a tag such as `latest`, is taken to mean the same chart.
const FLOATING_SECONDS: i64 = 3600;

#[derive(Clone, Debug, Default)]
pub struct ChartAddress {
    pub repository: String,
    /// Empty if the repository is the chart's own OCI address.
    pub name: String,
    /// A version, a range, an OCI digest, or nothing for the newest.
    pub version: String,
    /// The registry speaks plain HTTP.
    pub is_insecure: bool,
}

impl fmt::Display for ChartAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", without_credentials(&self.url()), self.version).trim_end())
    }
}

impl ChartAddress {
    fn url(&self) -> String {
        format!("{}/{}", self.repository.trim_end_matches('/'), self.name).trim_end_matches('/').into()
    }

    fn is_digest(&self) -> bool {
        self.version.starts_with("sha256:")
    }

    pub fn is_exact(&self) -> bool {
        let release = self.version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        let numbers: Vec<&str> = release.split('.').collect();
        self.is_digest() || (numbers.len() == 3 && numbers.iter().all(|number| number.parse::<u64>().is_ok()))
    }

    fn key(&self) -> String {
        let period = if self.is_exact() { 0 } else { jiff::Timestamp::now().as_second() / FLOATING_SECONDS };
        hex(&Content::new(format!("{self:?} {period}")).digest)
    }

    /// Each value is joined to its flag or comes after `--`, so that none can be a flag itself.
    fn arguments(&self) -> Vec<String> {
        let mut arguments = Vec::new();
        if self.is_insecure {
            arguments.push("--plain-http".into());
        }
        if !self.version.is_empty() && !self.is_digest() {
            arguments.push(format!("--version={}", self.version));
        }
        if !self.repository.starts_with("oci://") {
            arguments.extend([format!("--repo={}", self.repository), "--".into(), self.name.clone()]);
        } else if self.is_digest() {
            arguments.extend(["--".into(), format!("{}@{}", self.url(), self.version)]);
        } else {
            arguments.extend(["--".into(), self.url()]);
        }
        arguments
    }

    fn unexamined(&self, reason: &str) -> Problem {
        Problem::unexamined(reason, self.to_string())
    }
}

/// The chart's files, from the cache if it has them.
pub fn pull(renderer: &Renderer, address: &ChartAddress) -> Result<Arc<JobFiles>, Problem> {
    renderer.pulled.get(format!("{address:?}"), || {
        let charts = renderer.cache.as_ref().and_then(|cache| cache.charts());
        if let Some(files) = charts.as_ref().and_then(|charts| read_chart(&charts.join(address.key())).ok()) {
            return Ok(Arc::new(files));
        }
        check_reachable(renderer, address)?;
        let cannot_store = |error: io::Error| address.unexamined(&format!("its chart could not be stored: {error}"));
        let draft = tempfile::tempdir_in(charts.clone().unwrap_or_else(std::env::temp_dir)).map_err(cannot_store)?;
        run_helm(renderer, address, draft.path())?;
        let files = read_chart(draft.path()).map_err(cannot_store)?;
        if let Some(charts) = charts {
            // Another run may have been faster.
            let _ = std::fs::rename(draft.path(), charts.join(address.key()));
        }
        Ok(Arc::new(files))
    })
}

fn check_reachable(renderer: &Renderer, address: &ChartAddress) -> Result<(), Problem> {
    let has_known_scheme =
        ["https://", "http://", "oci://"].iter().any(|scheme| address.repository.starts_with(scheme));
    if !has_known_scheme || address.name.contains("://") {
        Err(address.unexamined("its chart's repository needs a Helm plugin, or a name that Helm has been given"))
    } else if renderer.settings.is_offline {
        Err(address.unexamined("its chart is remote, and kmolt runs offline"))
    } else if !renderer.network.reaches(&address.repository) {
        Err(address.unexamined("its chart is remote, and the host cannot be reached"))
    } else {
        Ok(())
    }
}

/// Helm keeps its own settings here, for the registries that the user has logged in to.
fn run_helm(renderer: &Renderer, address: &ChartAddress, folder: &Path) -> Result<(), Problem> {
    let mut command = Command::new(renderer.tools.program(Tool::Helm)?.name);
    command.args(["pull", "--untar"]).args(address.arguments()).current_dir(folder);
    command.env("HELM_NO_PLUGINS", "1").env("HELM_PLUGINS", folder.join(".git"));
    (renderer.progress)(&format!("pulling {address}"));
    let cause = match process::run(&mut command, TIMEOUT) {
        Ok(Ending::Succeeded(_)) => return Ok(()),
        Ok(Ending::Failed(said)) => {
            let said = said.replace(&address.repository, &without_credentials(&address.repository));
            shortened(said.lines().last().unwrap_or_default().trim_start_matches("Error: "), 300)
        }
        Ok(Ending::TimedOut | Ending::TooLarge) => {
            renderer.network.give_up_on(&address.repository);
            format!("it takes longer than the limit of {} s", TIMEOUT.as_secs())
        }
        Err(error) => error.to_string(),
    };
    Err(Problem::unexamined("its chart could not be pulled", format!("{address}: {cause}")))
}

/// `folder` holds the folder that Helm has unpacked.
fn read_chart(folder: &Path) -> io::Result<JobFiles> {
    let mut unpacked = folder.read_dir()?.flatten().map(|entry| entry.path());
    let chart = unpacked.find(|path| path.join("Chart.yaml").is_file()).ok_or(io::ErrorKind::NotFound)?;
    let mut files = JobFiles::new();
    for entry in WalkDir::new(&chart) {
        let entry = entry.map_err(io::Error::other)?;
        if let Ok(path) = entry.path().strip_prefix(&chart)
            && entry.file_type().is_file()
        {
            files.insert(path.to_string_lossy().into(), Content::new(std::fs::read(entry.path())?).into());
        }
    }
    Ok(files)
}
