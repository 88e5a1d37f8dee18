//! The rules in force, with the cluster's kinds and schemas. Both are followed as they change.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;

use super::engine::Event;
use super::{Settings, Shared, bundle, reports};
use crate::cluster::gather::patterns_of;
use crate::cluster::{self, Api, Discovery};
use crate::compile::compile;
use crate::failure::Failure;
use crate::files::{self, RuleFiles};
use crate::ir::{KindPattern, RuleSet};
use crate::object::{GroupKind, Text, Value};
use crate::plan::{Context, Options};
use crate::report::printable;
use crate::schema::{Catalog, KubernetesVersion, Schema};
use crate::source::Source;

/// Files are polled by content, which also sees a ConfigMap volume swap its symlink.
const POLL: Duration = Duration::from_millis(500);
/// How often the cluster's kinds are read again while something about them is amiss.
const RETRY: Duration = Duration::from_secs(10);

/// Rules that compile on their own, held in memory so that they outlive their files.
pub struct Draft {
    roots: Vec<Arc<Source>>,
    files: RuleFiles,
    sources: Vec<Arc<Source>>,
    schemas: Vec<Schema>,
    patterns: Vec<KindPattern>,
}

impl Draft {
    pub fn read(settings: &Settings) -> Result<Draft, Failure> {
        let files = RuleFiles::default();
        let (roots, schemas) = (files.roots(&settings.rules)?, files::read_schemas(&settings.schemas)?);
        let compiled = compile(&roots, &files, &Catalog::new(KubernetesVersion::NEWEST));
        // A path that the built-in schemas lack may be one that a newer cluster has.
        let is_fatal = compiled
            .diagnostics
            .iter()
            .any(|diagnostic| diagnostic.is_error() && diagnostic.code != crate::diagnostic::Code::UnknownField);
        let compiled = if is_fatal { compiled.checked()? } else { compiled };
        Ok(Draft { roots, files, patterns: patterns_of(&compiled.rules), sources: compiled.sources, schemas })
    }
}

pub struct Setup {
    pub rules: Arc<RuleSet>,
    pub catalog: Catalog,
    pub discovery: Discovery,
    /// The kinds that the rules are about.
    pub patterns: Vec<KindPattern>,
    /// What the server says its version is.
    pub version: Value,
    /// Why the rules do not fit the cluster's schemas, if they do not.
    pub misfit: Option<Failure>,
}

impl Setup {
    pub async fn load(api: &Api, version: &Value, draft: &Draft) -> Result<Setup, Failure> {
        let own = reports::GROUPS.into_iter().chain([bundle::GROUP, "apiextensions.k8s.io"]).map(Text::from);
        let groups: BTreeSet<Text> = draft.patterns.iter().map(|pattern| pattern.group.clone()).chain(own).collect();
        let discovery = Discovery::load(api, Some(&groups)).await?;
        let mut catalog = Catalog::new(KubernetesVersion::NEWEST);
        catalog.extend(draft.schemas.iter().cloned());
        catalog.extend(
            cluster::schemas::load(api, &discovery, version, |kind| {
                draft.patterns.iter().any(|pattern| pattern.matches_kind(kind))
            })
            .await?,
        );
        let compiled = compile(&draft.roots, &draft.files, &catalog);
        let misfit = compiled.has_errors().then(|| Failure::of_rules(&compiled.diagnostics));
        Ok(Setup {
            rules: Arc::new(compiled.rules),
            catalog,
            discovery,
            patterns: draft.patterns.clone(),
            version: version.clone(),
            misfit,
        })
    }

    pub fn context<'c>(&'c self, options: &'c Options) -> Context<'c> {
        Context { rules: &self.rules, catalog: &self.catalog, now: jiff::Timestamp::now(), options }
    }

    /// Whether the evaluator has to know when a CRD of this kind comes, changes or goes.
    pub fn cares_about(&self, kind: &GroupKind) -> bool {
        reports::GROUPS.contains(&kind.group.as_str())
            || kind.group == bundle::GROUP
            || self.patterns.iter().any(|pattern| pattern.matches_kind(kind))
    }
}

/// The text of the rule files as they are on disk now, imports of the last good rules included.
fn fingerprint(settings: &Settings, draft: &Draft) -> Vec<Result<(Arc<str>, String), String>> {
    let roots = files::expand(&settings.rules, &[".molt"]).unwrap_or_default().into_iter().map(|(path, _)| path);
    let paths: BTreeSet<_> = roots.chain(draft.sources.iter().map(|source| (*source.name).into())).collect();
    paths
        .iter()
        .map(|path| {
            files::read_rule_text(path).map(|text| (files::name_of(path), text)).map_err(|failure| failure.message)
        })
        .collect()
}

fn log_failure(failure: &Failure, consequence: &str) {
    for diagnostic in &failure.diagnostics {
        tracing::error!(at = %diagnostic.site.place(), code = diagnostic.code.name(), "{}", printable(&diagnostic.message));
    }
    tracing::error!("{}; {consequence}", printable(&failure.message));
}

/// Loads a new setup whenever the rule files change, or the engine asks because a CRD did.
pub async fn keep_current(
    shared: Rc<Shared>,
    version: Value,
    mut draft: Draft,
    mut requests: mpsc::Receiver<()>,
    events: mpsc::UnboundedSender<Event>,
) {
    let (mut seen, mut retry_at) = (fingerprint(&shared.settings, &draft), None::<Instant>);
    // The files may have changed since they were read, while the cluster was being reached.
    let on_disk: BTreeSet<&String> = seen.iter().flatten().map(|(_, text)| text).collect();
    if on_disk != draft.sources.iter().map(|source| &source.text).collect() {
        seen.clear();
    }
    let (mut are_files_good, mut last_complaint) = (true, String::new());
    loop {
        let is_asked = matches!(tokio::time::timeout(POLL, requests.recv()).await, Ok(Some(())));
        let now = fingerprint(&shared.settings, &draft);
        let is_due = retry_at.take_if(|time| *time <= Instant::now()).is_some();
        let mut loaded = None;
        // A missing import can turn up without any known file changing.
        if now != seen || (is_due && !are_files_good) {
            let attempt = async {
                let next = Draft::read(&shared.settings)?;
                let setup = Setup::load(&shared.api, &version, &next).await?;
                // An editor that truncates before it writes must not have every workload rolled back to plain names.
                if setup.rules.rules.is_empty() && !shared.setup().rules.rules.is_empty() {
                    return Err(Failure::new("the rule files hold no rules"));
                }
                setup.misfit.clone().map_or(Ok((next, setup)), Err)
            };
            match attempt.await {
                Ok((next, setup)) => {
                    tracing::info!(rules = setup.rules.rules.len(), "rules reloaded");
                    (draft, loaded, are_files_good, last_complaint) = (next, Some(setup), true, String::new());
                }
                Err(failure) => {
                    are_files_good = false;
                    if std::mem::replace(&mut last_complaint, format!("{failure:?}")) != last_complaint {
                        log_failure(&failure, "the last good rules stay in force");
                    }
                }
            }
            seen = now;
        }
        if loaded.is_none() && (is_asked || is_due) {
            match Setup::load(&shared.api, &version, &draft).await {
                Ok(setup) => {
                    setup.misfit.iter().for_each(|misfit| {
                        log_failure(misfit, "a CRD has changed under them, and they stay in force as they are")
                    });
                    loaded = Some(Setup { rules: shared.setup().rules.clone(), ..setup });
                }
                Err(failure) => {
                    tracing::warn!("cannot read the cluster's kinds: {}", printable(&failure.message));
                    retry_at = Some(Instant::now() + RETRY / 5);
                }
            }
        }
        if let Some(setup) = loaded {
            shared.setup.send_replace(Arc::new(setup));
            drop(events.send(Event::Reconfigured));
        }
        let setup = shared.setup();
        shared.metrics.rules_valid.set(i64::from(are_files_good && setup.misfit.is_none()));
        if !are_files_good || !setup.discovery.failed.is_empty() {
            retry_at.get_or_insert(Instant::now() + RETRY);
        }
    }
}
