//! What all renderings of one run share: the tools, and everything that has been worked out once.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::cache::Cache;
use super::job::{Job, JobFiles};
use super::network::Network;
use super::problem::Problem;
use super::repository::Repository;
use super::tools::Tools;
use super::tree::Tree;
use crate::failure::Failure;
use crate::manifest::{self, ReadError};
use crate::object::Value;
use crate::object::origin::{Origin, Place};

#[derive(Clone, Copy, Default)]
pub struct Settings {
    /// No chart is pulled.
    pub is_offline: bool,
    pub skips_cache: bool,
    pub skips_commands: bool,
    pub runs_plugins: bool,
}

/// Told what is being done, as a phrase, when that takes a program.
pub type ProgressListener = Box<dyn Fn(&str) + Send + Sync>;

/// Works out each value once, though several threads may ask. `compute` must not use rayon, whose thread could
/// meanwhile take up a task that waits for the same value.
pub struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Memo<K, V> {
        Memo(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    pub fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        self.cell(key).get_or_init(compute).clone()
    }

    /// The same for a `compute` that uses rayon. Two threads may then both do the work.
    pub fn get_without_waiting(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let cell = self.cell(key);
        if let Some(known) = cell.get() {
            return known.clone();
        }
        let value = compute();
        cell.get_or_init(|| value).clone()
    }

    fn cell(&self, key: K) -> Arc<OnceLock<V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone()
    }
}

pub struct Document {
    pub value: Value,
    pub helm_source: Option<String>,
}

pub type Documents = Arc<[Document]>;

pub struct Renderer {
    pub repository: Arc<Repository>,
    pub settings: Settings,
    pub(super) tools: Tools,
    pub(super) cache: Option<Cache>,
    pub(super) network: Network,
    pub(super) progress: ProgressListener,
    /// By the address of the chart.
    pub(super) pulled: Memo<String, Result<Arc<JobFiles>, Problem>>,
    pub(super) outputs: Memo<String, Result<Arc<str>, Problem>>,
    documents: Memo<Arc<str>, Result<Documents, ReadError>>,
    commits: Memo<String, Result<Arc<Tree>, Failure>>,
}

impl Renderer {
    pub fn new(repository: Repository, settings: Settings, progress: ProgressListener) -> Renderer {
        Renderer {
            repository: Arc::new(repository),
            settings,
            tools: Tools::default(),
            cache: if settings.skips_cache { None } else { Cache::of_user() },
            network: Network::default(),
            progress,
            pulled: Memo::default(),
            outputs: Memo::default(),
            documents: Memo::default(),
            commits: Memo::default(),
        }
    }

    pub(super) fn commit(&self, reference: &str) -> Result<Arc<Tree>, Failure> {
        self.commits
            .get_without_waiting(reference.into(), || Tree::of_commit(&self.repository, reference).map(Arc::new))
    }

    /// What the job prints. One whose files a change has not reached is the same on both sides, and runs at most once.
    pub(super) fn output(&self, job: &Job, subject: &str) -> Result<Arc<str>, Problem> {
        let program = self.tools.program(job.tool)?;
        let key = job.key(program);
        let cache = self.cache.as_ref().filter(|_| !job.runs_plugins);
        self.outputs.get(key.clone(), || {
            if let Some(kept) = cache.and_then(|cache| cache.output(&key)) {
                return Ok(kept.into());
            }
            (self.progress)(&format!("rendering {subject}"));
            let output = job.run(program)?;
            if let Some(cache) = cache {
                cache.keep_output(&key, &output);
            }
            Ok(output.into())
        })
    }

    /// `name` is what an error calls the text.
    pub(super) fn documents(&self, name: &str, text: Arc<str>) -> Result<Documents, ReadError> {
        let parsed = self.documents.get_without_waiting(text.clone(), || {
            let documents = manifest::read_documents(&name.into(), text.to_string())?.into_iter();
            let document = |(value, origin): (Value, Origin)| Document {
                value,
                helm_source: origin.document.helm_source().map(str::to_owned),
            };
            Ok(documents.map(document).collect())
        });
        // The same text may have been read under another name.
        parsed.map_err(|error| ReadError { place: Place { file: name.into(), ..error.place }, ..error })
    }
}
