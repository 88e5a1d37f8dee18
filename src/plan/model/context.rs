//! Everything that a plan depends on besides the objects.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::delivery::{Delivery, Deployer, Unit};
use crate::eval::{Caller, selects, with_defaults};
use crate::ir::{RuleSet, Waiver};
use crate::object::{Object, Text};
use crate::schema::Catalog;
use crate::validation::Validator;

#[derive(Clone, Copy)]
pub struct Context<'c> {
    pub rules: &'c RuleSet,
    pub catalog: &'c Catalog,
    pub now: Timestamp,
    pub options: &'c Options,
}

impl<'c> Context<'c> {
    /// The waiver that lifts the checks of `rule` for an object with its defaults. One whose `where` fails lifts nothing.
    pub fn waiver(&self, rule: &str, seen: &Object) -> Option<&'c Waiver> {
        self.rules
            .waivers_of(rule)
            .find(|waiver| selects(&waiver.selection, seen).unwrap_or(false) && !waiver.has_expired(self.now))
    }

    /// A live object as expressions see it.
    pub fn seen(&self, object: &Object) -> Object {
        if self.options.mode.reads_server() { object.clone() } else { self.with_defaults(object) }
    }

    /// The same for checks, which mean the name that people wrote.
    pub fn seen_by_checks(&self, object: &Object) -> Object {
        self.seen(&object.renamed(object.revision_of().unwrap_or(object.name())))
    }

    /// A manifest as the server would store it.
    pub fn with_defaults(&self, manifest: &Object) -> Object {
        with_defaults(self.rules, self.catalog, manifest, None)
    }
}

#[derive(Clone, Debug)]
pub struct Options {
    pub mode: Mode,
    /// `None` skips the checks that read `request`.
    pub caller: Option<Caller>,
    /// Marks the desired objects as this owner's.
    pub owner: Option<Text>,
    pub pruning: Pruning,
    pub conflicts: Conflicts,
    /// The fingerprint of each expiring Job that has been started, and so is not created again.
    pub started_jobs: BTreeSet<String>,
    /// What was skipped of the input, if that may have held objects. Nothing is pruned then.
    pub skipped_input: Option<String>,
    pub observation: Observation,

    /// With one, an object that the server would find invalid is denied.
    pub validator: Option<Arc<Validator>>,

    /// No step is taken unless all that the server can try pass a dry run.
    pub dry_runs_first: bool,
    pub variables: Variables,
    pub delivery: Arc<Delivery>,
    pub baseline: Baseline,
}

/// What the live objects are, where they do not come from a server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Baseline {
    /// The same manifests at an earlier commit.
    Commit,
    /// Earlier manifests, objects from a cluster, or both.
    Files,
}

/// What becomes of a `${VAR}` in an object that is rotated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variables {
    Literal,
    /// Another deployer takes the manifests from here, and may fill it in.
    MayBeSubstituted,
}

/// How long this process has been looking at the cluster. A mark from before then may have missed a change.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    /// Since when the watches have run without a break. `None` if there are none.
    pub since: Option<Timestamp>,
    /// When each rule or `when` that was not there from the start came into force, by its name or id.
    pub added: BTreeMap<Text, Timestamp>,
}

impl Options {
    pub fn new(mode: Mode) -> Options {
        Options {
            mode,
            caller: None,
            owner: None,
            pruning: Pruning::Off,
            conflicts: Conflicts::Deny,
            started_jobs: BTreeSet::new(),
            skipped_input: None,
            observation: Observation::default(),
            validator: None,
            dry_runs_first: false,
            variables: Variables::Literal,
            delivery: Arc::new(Delivery::by(Unit::of(Deployer::Kmolt))),
            baseline: Baseline::Files,
        }
    }

    /// For a plan over files, made on behalf of `caller`.
    pub fn offline(caller: Caller) -> Options {
        Options { caller: Some(caller), ..Options::new(Mode::Offline) }
    }
}

/// Who the plan is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// `check`, `render`, `test` and `plan` over files.
    Offline,
    /// `plan --cluster` and `check --cluster`.
    ClusterPreview,
    Apply,
    Install,
    Bundle,
    Evaluator,
}

impl Mode {
    /// Whether the live objects come straight from a server: their defaults are there, and what is missing does not exist.
    pub fn reads_server(self) -> bool {
        self != Mode::Offline
    }

    /// Whether kmolt itself writes the objects. Otherwise another deployer may.
    pub fn applies(self) -> bool {
        match self {
            Mode::Offline | Mode::ClusterPreview => false,
            Mode::Apply | Mode::Install | Mode::Bundle | Mode::Evaluator => true,
        }
    }

    pub fn reach(self) -> Reach {
        match self {
            Mode::Offline | Mode::Evaluator => Reach::Everything,
            Mode::ClusterPreview | Mode::Apply => Reach::Desired,
            Mode::Install | Mode::Bundle => Reach::NoReactions,
        }
    }

    /// The least that a revision waits before it is collected, whatever its rule says.
    pub fn shortest_grace(self) -> SignedDuration {
        match self {
            // Another deployer applies a revision and its users one after the other, and needs time for both.
            Mode::Bundle | Mode::Evaluator => SignedDuration::from_mins(1),
            Mode::Offline | Mode::ClusterPreview | Mode::Apply | Mode::Install => SignedDuration::ZERO,
        }
    }
}

/// Which live objects a plan may act on, besides those that follow from the desired ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// All of them, as the evaluator would.
    Everything,
    /// Reactions apply to the desired objects only.
    Desired,
    /// Reactions are left to the evaluator.
    NoReactions,
}

/// Where the owner's objects that are no longer desired are deleted.
#[derive(Clone, Debug, PartialEq)]
pub enum Pruning {
    Off,
    Everywhere,
    /// In this namespace, in those of the desired objects, and among cluster-scoped objects.
    Around(Text),
}

/// What happens to a field or an object that belongs to someone else.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conflicts {
    Deny,
    /// Fields are taken back, as repairing drift has to. Another owner's object is still denied.
    TakeFields,
    /// `--force-conflicts`.
    TakeFieldsAndObjects,
}
