//! The flags that several commands share, and what they stand for.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use jiff::Timestamp;

use crate::cluster::Connection;
use crate::eval::Caller;
use crate::failure::Failure;
use crate::manifest::{Manifests, Omission};
use crate::object::labels::is_label_name;
use crate::object::{Text, time};
use crate::plan::{Conflicts, Mode, Options, Pruning};
use crate::project::config::{Config, given_or};
use crate::project::params::{made_optional, param_of_flag};
use crate::project::targets::Target;
use crate::report::Format;
use crate::schema::KubernetesVersion;
use crate::validation::Validator;

#[derive(Args, Clone, Default)]
pub struct RuleFlags {
    /// A rule file, or a folder of them [default: from kmolt.yaml]
    #[arg(short, long = "rules", value_name = "RULES")]
    pub rules: Vec<PathBuf>,
    /// CRDs, OpenAPI v3 documents or a snapshot: a file or a folder
    #[arg(long, value_name = "PATH")]
    pub schemas: Vec<PathBuf>,
    /// Replace the default of a `param`
    #[arg(long = "param", value_name = "NAME=VALUE")]
    pub params: Vec<String>,

    /// The version of Kubernetes, from 1.30 to 1.34 [default: that of the cluster or the snapshot, else 1.34]
    #[arg(long, value_name = "VERSION")]
    pub kubernetes: Option<KubernetesVersion>,
}

impl RuleFlags {
    /// The project's paths, each list replaced by the flags if they give one.
    pub fn config(&self) -> Result<Config, Failure> {
        self.over(self.project()?)
    }

    /// The same for one target.
    pub fn config_of(&self, target: &Target) -> Result<Config, Failure> {
        let mut config = self.project()?.for_target(target);
        if !self.rules.is_empty() {
            config.params = made_optional(&config.params);
        }
        self.over(config)
    }

    fn project(&self) -> Result<Config, Failure> {
        Ok(Config::find(Path::new(""))?.overridden(&self.rules, &self.schemas))
    }

    fn over(&self, mut config: Config) -> Result<Config, Failure> {
        config.kubernetes = self.kubernetes.or(config.kubernetes);
        for flag in &self.params {
            config.params.push(param_of_flag(flag)?);
        }
        Ok(config)
    }

    /// For the commands that also take rule files as their arguments.
    pub fn config_with(&self, paths: &[PathBuf]) -> Result<Config, Failure> {
        let flags = RuleFlags { rules: [paths, &self.rules].concat(), ..self.clone() };
        let config = flags.config()?;
        Ok(Config { rules: given_or(&config.rules, &[".".into()]), ..config })
    }
}

#[derive(Args, Clone, Default)]
pub struct ValidateFlag {
    /// Deny what the API server would find invalid [default: true for plan and apply]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub validate: Option<bool>,
}

impl ValidateFlag {
    /// For `check`, `render` and `test`, whose inputs are often fragments.
    pub fn off_by_default(&self, config: &Config) -> Option<Arc<Validator>> {
        (self.validate.or(config.validate) == Some(true)).then(Arc::default)
    }

    pub fn on_by_default(&self, config: &Config) -> Option<Arc<Validator>> {
        (self.validate.or(config.validate) != Some(false)).then(Arc::default)
    }
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterFlags {
    /// The kubeconfig file [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
    /// The namespace of objects that name none
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// The user that `request.userInfo` shows, and that a cluster is asked to impersonate
    #[arg(long = "as", value_name = "USER")]
    pub user: Option<String>,
    /// A group of that user
    #[arg(long = "as-group", value_name = "GROUP")]
    pub groups: Vec<String>,
}

impl ClusterFlags {
    pub fn connection(&self) -> Connection {
        Connection {
            kubeconfig: self.kubeconfig.clone(),
            context: self.context.clone(),
            user: self.user.clone(),
            groups: self.groups.clone(),
        }
    }

    pub fn caller(&self) -> Caller {
        Caller { username: self.user.clone().unwrap_or_default(), groups: self.groups.clone() }
    }

    /// As for kubectl, `-n ""` names none. It is what a script passes when its variable is not set.
    pub fn named_namespace(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|namespace| !namespace.is_empty())
    }

    pub fn offline_namespace(&self) -> &str {
        self.named_namespace().unwrap_or("default")
    }
}

#[derive(Args, Clone, Default)]
pub struct OutputFlags {
    /// The format of the report
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "text", overrides_with = "format")]
    pub format: Format,
    /// Exit with 1 on warnings too
    #[arg(long)]
    pub deny_warnings: bool,
}

#[derive(Args, Clone, Default)]
pub struct ChangeFlags {
    /// Plan as if it were this time
    #[arg(long, value_name = "RFC3339")]
    pub now: Option<Timestamp>,
    /// Mark the objects as belonging to this name
    #[arg(long, value_name = "NAME", value_parser = owner)]
    pub owner: Option<String>,
    /// Delete the owner's objects that are not among the manifests
    #[arg(long, requires = "owner")]
    pub prune: bool,
    /// Let an input with no objects prune everything of the owner's
    #[arg(long, requires = "prune")]
    pub allow_empty: bool,
    /// Take over fields and objects that belong to someone else
    #[arg(long)]
    pub force_conflicts: bool,

    #[command(flatten)]
    pub validation: ValidateFlag,
}

impl ChangeFlags {
    pub fn options(&self, mode: Mode, config: &Config, access: &ClusterFlags, manifests: &Manifests) -> Options {
        // An empty `-n` still confines pruning.
        let pruning = match &access.namespace {
            _ if !self.prune => Pruning::Off,
            Some(namespace) => Pruning::Around(namespace.into()),
            None => Pruning::Everywhere,
        };
        let owner = self.owner.as_deref().map(Text::from);
        let is_meant = |omission: &&Omission| {
            self.allow_empty && manifests.objects.is_empty() && matches!(omission, Omission::Empty(_))
        };
        let skipped_input = manifests.omissions.iter().find(|omission| !is_meant(omission)).map(Omission::to_string);
        Options {
            owner,
            pruning,
            skipped_input,
            conflicts: conflicts(self.force_conflicts),
            validator: self.validation.on_by_default(config),
            ..Options::new(mode)
        }
    }
}

pub fn conflicts(force_conflicts: bool) -> Conflicts {
    if force_conflicts { Conflicts::TakeFieldsAndObjects } else { Conflicts::Deny }
}

fn owner(name: &str) -> Result<String, &'static str> {
    if is_label_name(name) {
        Ok(name.into())
    } else {
        Err("an owner is a label value: up to 63 letters, digits, `-`, `_` and `.`")
    }
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    time::parse_duration(text)
        .and_then(|nanos| u64::try_from(nanos).ok())
        .map(Duration::from_nanos)
        .ok_or("write it like `90s` or `5m`")
}

/// The time of `--now`, or else the clock's.
pub fn time_or_now(flag: Option<Timestamp>) -> Timestamp {
    flag.unwrap_or_else(Timestamp::now)
}
