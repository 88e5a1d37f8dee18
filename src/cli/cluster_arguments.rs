//! The flags of the commands that stay in a cluster: `run`, `install` and `uninstall`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};

use super::flags::{ClusterFlags, RuleFlags, duration};
use crate::object::labels::{Selector, is_label_name};

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub rules: RuleFlags,
    /// Report findings and log the steps, but carry none out
    #[arg(long)]
    pub dry_run: bool,
    /// Reconcile the Bundles of this namespace
    #[arg(long, value_name = "NAMESPACE", value_delimiter = ',', value_parser = namespace)]
    pub bundles: Vec<String>,
    /// Act only on objects of this namespace, as -n does
    #[arg(long = "shard-namespace", value_name = "NAMESPACE", value_delimiter = ',', value_parser = namespace)]
    pub shard_namespaces: Vec<String>,
    /// Act only on objects with these labels
    #[arg(long, value_name = "SELECTOR", value_parser = Selector::parse)]
    pub shard_selector: Option<Selector>,
    /// Write only while holding a Lease, so that several replicas can run
    #[arg(long)]
    pub leader_elect: bool,
    /// Where the Lease is [default: the context's namespace]
    #[arg(long, value_name = "NAMESPACE")]
    pub lease_namespace: Option<String>,
    /// How long a silent leader keeps the Lease
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = lease_duration)]
    pub lease_duration: Duration,
    /// Further deletions wait
    #[arg(long, value_name = "N", default_value = "30")]
    pub max_deletions_per_minute: usize,
    /// Serve /healthz, /readyz and /metrics here
    #[arg(long, value_name = "ADDRESS", env = "KMOLT_LISTEN")]
    pub listen: Option<std::net::SocketAddr>,
    /// Serve the mutating webhook for sources
    #[arg(long)]
    pub webhook: bool,
    /// Where the webhook listens
    #[arg(long, value_name = "ADDRESS", env = "KMOLT_WEBHOOK_LISTEN", default_value = "127.0.0.1:8443")]
    pub webhook_listen: std::net::SocketAddr,
    /// The webhook's certificate chain, in PEM [default: one that kmolt makes and renews]
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// The format of the log, on standard error
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,
    /// error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    pub log_level: tracing::Level,
    #[command(flatten)]
    pub access: ClusterFlags,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

fn namespace(name: &str) -> Result<String, &'static str> {
    let is_valid = is_label_name(name) && !name.contains(|c: char| c.is_ascii_uppercase() || c == '_' || c == '.');
    if is_valid { Ok(name.into()) } else { Err("name one namespace; there are no wildcards") }
}

fn lease_duration(text: &str) -> Result<Duration, &'static str> {
    duration(text)
        .ok()
        .filter(|duration| duration.subsec_nanos() == 0 && duration.as_secs() >= 2)
        .ok_or("write whole seconds, at least `2s`")
}

#[derive(Args)]
pub struct Install {
    #[command(flatten)]
    pub rules: RuleFlags,
    /// The evaluator's image [default: kmolt:VERSION]
    #[arg(long)]
    pub image: Option<String>,
    /// Enable Bundles in this namespace
    #[arg(long, value_name = "NAMESPACE", value_delimiter = ',', value_parser = namespace)]
    pub bundles: Vec<String>,
    /// Add the mutating webhook for sources
    #[arg(long, conflicts_with = "audit")]
    pub webhook: bool,
    /// Try the rules out: policies only warn, and the evaluator only reports
    #[arg(long)]
    pub audit: bool,
    /// Install the admission policies and nothing that runs
    #[arg(long, conflicts_with_all = ["bundles", "webhook", "image"])]
    pub admission_only: bool,
    /// The evaluator's deletion budget [default: 30]
    #[arg(long, value_name = "N")]
    pub max_deletions_per_minute: Option<usize>,
    /// Only the Bundle CRD
    #[arg(long, conflicts_with_all = ["bundles", "webhook", "image", "audit", "admission_only"])]
    pub crds_only: bool,
    /// Print the manifests, and contact no cluster
    #[arg(long)]
    pub export: bool,
    /// Wait until the evaluator is ready
    #[arg(long, conflicts_with = "export")]
    pub wait: bool,
    /// How long to wait
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    pub timeout: Duration,
    /// Take back fields that someone has edited
    #[arg(long)]
    pub force_conflicts: bool,
    #[command(flatten)]
    pub access: ClusterFlags,
}

#[derive(Args)]
pub struct Uninstall {
    /// Do not ask first
    #[arg(short, long)]
    pub yes: bool,
    #[command(flatten)]
    pub access: ClusterFlags,
}
