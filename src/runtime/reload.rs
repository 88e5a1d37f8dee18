//! Loads a new setup whenever the rule files change, or the cluster's kinds do.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;

use super::message::{Message, Outbox};
use super::setup::{RuleText, Setup};
use super::shared::Shared;
use crate::failure::Failure;
use crate::project::disk::{Disk, read_text};
use crate::project::file::{FileSource, RULES};
use crate::report::printable;

/// Files are polled by content, which also sees a ConfigMap volume swap its symlink.
const POLL: Duration = Duration::from_millis(500);
/// How often everything is read again while the files are broken, or an API group does not answer.
const RETRY: Duration = Duration::from_secs(10);
const RETRY_AFTER_FAILED_DISCOVERY: Duration = Duration::from_secs(2);
/// No watch tells of an aggregated API, or of a kind that an upgrade of the server brings.
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(60);

/// The text of each rule file, or why it cannot be read.
type Contents = BTreeMap<PathBuf, Result<String, String>>;

pub struct Reloader {
    shared: Rc<Shared>,
    outbox: Outbox,
    /// The last rule files that were good.
    text: RuleText,
    /// What was on disk when it was last looked at.
    contents: Contents,
    /// Why that is not in force, if it is not.
    file_errors: Option<Failure>,
    retry_at: Option<Instant>,
    last_discovery: Instant,
}

impl Reloader {
    pub fn new(shared: Rc<Shared>, text: RuleText, outbox: Outbox) -> Reloader {
        let mut reloader = Reloader {
            shared,
            outbox,
            text,
            contents: Contents::new(),
            file_errors: None,
            retry_at: None,
            last_discovery: Instant::now(),
        };
        // The files may have changed since they were read, while the cluster was being reached.
        let contents = reloader.read_contents();
        let on_disk: BTreeSet<&String> = contents.values().flatten().collect();
        if on_disk == reloader.text.sources.iter().map(|source| &source.text).collect() {
            reloader.contents = contents;
        }
        reloader
    }

    /// Each of `requests` asks for the cluster's kinds to be read again.
    pub async fn run(mut self, mut requests: mpsc::Receiver<()>) {
        loop {
            let is_asked = matches!(tokio::time::timeout(POLL, requests.recv()).await, Ok(Some(())));
            let is_due = self.retry_at.take_if(|time| *time <= Instant::now()).is_some();
            let contents = self.read_contents();
            // A missing import can turn up without any known file changing.
            let tries_files = contents != self.contents || (is_due && self.file_errors.is_some());
            self.contents = contents;

            let mut loaded = if tries_files { self.reload_files().await } else { None };
            if loaded.is_none() && (is_asked || is_due || self.have_kinds_changed().await) {
                loaded = self.rediscover().await;
            }
            if let Some(setup) = loaded {
                self.shared.setup.send_replace(Arc::new(setup));
                self.outbox.send(Message::Reconfigured);
            }

            let setup = self.shared.setup();
            self.shared.metrics.rules_valid.set(i64::from(self.file_errors.is_none() && setup.rule_errors.is_none()));
            if self.file_errors.is_some() || !setup.discovery.failed.is_empty() {
                self.retry_at.get_or_insert(Instant::now() + RETRY);
            }
        }
    }

    /// Asks only now and then. A new setup has everything planned again, so there is none while the kinds stay.
    async fn have_kinds_changed(&mut self) -> bool {
        if self.last_discovery.elapsed() < DISCOVERY_INTERVAL {
            return false;
        }
        self.last_discovery = Instant::now();
        let known = &self.shared.setup().discovery;
        self.text.discover(&self.shared.api, known).await.is_ok_and(|discovery| discovery != *known)
    }

    /// The rule files as they are on disk now, imports of the last good rules included.
    fn read_contents(&self) -> Contents {
        let mut paths: BTreeSet<PathBuf> = self.text.sources.iter().map(|source| (*source.name).into()).collect();
        // If a folder cannot be listed, its known files cannot be read either, and say why.
        if let Ok(roots) = Disk.find_all(&self.shared.settings.config.rules, RULES) {
            paths.extend(roots.into_iter().map(|file| file.path));
        }
        let read = |path: PathBuf| {
            let text = read_text(&path, RULES).map_err(|failure| failure.message);
            (path, text)
        };
        paths.into_iter().map(read).collect()
    }

    /// `None` if the files are not good, which is logged once.
    async fn reload_files(&mut self) -> Option<Setup> {
        match self.load_files().await {
            Ok((text, setup)) => {
                tracing::info!(rules = setup.rules.names().len(), "rules reloaded");
                self.text = text;
                self.file_errors = None;
                Some(setup)
            }
            Err(failure) => {
                if self.file_errors.as_ref().is_none_or(|last| log_lines(last) != log_lines(&failure)) {
                    log_failure(&failure, "the last good rules stay in force");
                }
                self.file_errors = Some(failure);
                None
            }
        }
    }

    async fn load_files(&self) -> Result<(RuleText, Setup), Failure> {
        let current = self.shared.setup();
        let text = RuleText::read(&self.shared.settings)?;
        let setup = Setup::load(&self.shared.api, &text, Some(&current)).await?;
        // An editor that truncates before it writes must not have every workload rolled back to plain names.
        if setup.rules.rules.is_empty() && !current.rules.rules.is_empty() {
            return Err(Failure::new("the rule files hold no rules"));
        }
        match setup.rule_errors {
            Some(failure) => Err(failure),
            None => Ok((text, setup)),
        }
    }

    /// The rules in force, with the cluster's kinds as they are now, and the facts of the projects among those.
    async fn rediscover(&mut self) -> Option<Setup> {
        let current = self.shared.setup();
        match Setup::load(&self.shared.api, &self.text, Some(&current)).await {
            Ok(setup) => {
                if let Some(failure) = &setup.rule_errors {
                    log_failure(failure, "a CRD has changed under them, and they stay in force as they are");
                }
                if setup.projects != current.projects && setup.rule_errors.is_none() {
                    return Some(setup);
                }
                Some(Setup { rules: current.rules.clone(), projects: current.projects.clone(), ..setup })
            }
            Err(failure) => {
                tracing::warn!("cannot read the cluster's kinds: {}", printable(&failure.message));
                self.retry_at = Some(Instant::now() + RETRY_AFTER_FAILED_DISCOVERY);
                None
            }
        }
    }
}

/// What [`log_failure`] would say.
fn log_lines(failure: &Failure) -> Vec<String> {
    let diagnostics =
        failure.diagnostics.iter().map(|diagnostic| format!("{}: {}", diagnostic.site.place(), diagnostic.message));
    diagnostics.chain([failure.message.clone()]).collect()
}

fn log_failure(failure: &Failure, consequence: &str) {
    for diagnostic in &failure.diagnostics {
        tracing::error!(at = %diagnostic.site.place(), code = diagnostic.code.name(), "{}", printable(&diagnostic.message));
    }
    tracing::error!("{}; {consequence}", printable(&failure.message));
}
