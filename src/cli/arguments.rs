//! The command line. Commands and flags are a promise: add, but never rename or remove.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use jiff::Timestamp;

use super::cluster_arguments::{Install, Run, Uninstall};
use super::flags::{ChangeFlags, ClusterFlags, OutputFlags, RuleFlags, ValidateFlag, duration};
use super::targets::TargetFlags;

/// Rules for how Kubernetes objects may change: a linter for CI and an evaluator for the cluster.
#[derive(Parser)]
#[command(
    name = "kmolt",
    version,
    after_help = "Exit status: 0 nothing wrong, 1 a denial, error or failed test, 2 could not run, 3 steps (with --exit-code)."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile rule files and report every problem
    Lint(Lint),
    /// Judge manifests and CRDs, or what is live
    Check(Check),
    /// Show what applying manifests would do
    Plan(Plan),
    /// Apply manifests, rotating and recreating as the rules say
    Apply(Apply),
    /// Print manifests with revision names and references filled in
    Render(Render),
    /// Watch the cluster: report findings, keep fields and conditions, rotate sources, collect
    Run(Run),
    /// Put admission policies and the evaluator in a cluster, or upgrade them
    Install(Install),
    /// Remove what `install` made
    Uninstall(Uninstall),
    /// Print the value of an expression as JSON
    Eval(Eval),
    /// Print the checked rules as JSON
    Compile(Compile),
    /// Run the `*.test.yaml` files
    Test(Test),
    /// Put rule files in the canonical layout
    Fmt(Fmt),
    /// Show a lint's page, or which rules select each object and why
    Explain(Explain),
    /// List what is known of a kind and where from, or suggest facts from CRDs
    Facts(Facts),
    /// Write down a repository's targets and a CI workflow, or else a starter folder
    Init(Init),
    /// Serve an editor over standard input and output
    Lsp {
        /// CRDs, OpenAPI v3 documents or a snapshot [default: from kmolt.yaml]
        #[arg(long, value_name = "PATH")]
        schemas: Vec<PathBuf>,
        /// Some editors pass this; it is the only transport
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Save a cluster's schemas for offline use
    #[command(subcommand)]
    Schemas(Schemas),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Lint {
    /// Rule files or folders [default: from kmolt.yaml, else the current folder]
    #[arg(value_name = "RULES")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub rules: RuleFlags,
    /// Rewrite the files where the mend is certain
    #[arg(long)]
    pub fix: bool,
    #[command(flatten)]
    pub output: OutputFlags,
}

#[derive(Args)]
pub struct Compile {
    /// Rule files or folders
    #[arg(value_name = "RULES")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub rules: RuleFlags,
    /// Include the standard facts
    #[arg(long)]
    pub std: bool,
    /// The IR is JSON either way
    #[arg(short = 'o', long = "output", value_parser = ["text", "json"], hide = true)]
    pub format: Option<String>,
}

#[derive(Args)]
pub struct Check {
    /// Manifests: files, folders or `-`
    #[arg(value_name = "PATH", conflicts_with = "cluster")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub rules: RuleFlags,
    /// Judge what is live, in the namespace of -n or else in all
    #[arg(long, conflicts_with_all = ["validate", "names", "kustomize"])]
    pub cluster: bool,

    #[command(flatten)]
    pub validation: ValidateFlag,
    /// Judge as if it were this time
    #[arg(long, value_name = "RFC3339")]
    pub now: Option<Timestamp>,
    #[command(flatten)]
    pub output: OutputFlags,
    #[command(flatten)]
    pub targets: TargetFlags,
    #[command(flatten)]
    pub access: ClusterFlags,
}

#[derive(Args)]
#[command(group(clap::ArgGroup::new("against").required(true)))]
pub struct Plan {
    /// The desired manifests: files, folders or `-` [default: from kmolt.yaml]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub rules: RuleFlags,
    /// Compare with these objects: earlier manifests, or a `kubectl get` dump
    #[arg(long, value_name = "PATH", group = "against")]
    pub live: Vec<PathBuf>,
    /// Compare with the same paths or targets at this git commit
    #[arg(long, value_name = "GITREF", group = "against")]
    pub since: Option<String>,
    /// Compare with the cluster
    #[arg(long, group = "against")]
    pub cluster: bool,
    /// With `server`, have the cluster try each write as `apply` does, and write nothing
    #[arg(long, value_name = "STRATEGY", requires = "cluster", conflicts_with_all = ["live", "since"])]
    pub dry_run: Option<DryRunStrategy>,

    /// Write the live objects as they would be afterwards, for --live to read
    #[arg(long, value_name = "FILE")]
    pub after: Option<PathBuf>,
    /// Exit with 3 when there are steps
    #[arg(long)]
    pub exit_code: bool,
    /// Show every line of every change, with nothing folded or summed up
    #[arg(long)]
    pub full_diff: bool,
    #[command(flatten)]
    pub change: ChangeFlags,
    #[command(flatten)]
    pub output: OutputFlags,
    #[command(flatten)]
    pub targets: TargetFlags,
    #[command(flatten)]
    pub access: ClusterFlags,
}

/// kubectl's words. Only `server` adds anything to a plan.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum DryRunStrategy {
    Server,
    Client,
    None,
}

#[derive(Args)]
pub struct Apply {
    /// The desired manifests: files, folders or `-` [default: from kmolt.yaml]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub rules: RuleFlags,
    /// Do not ask before deleting
    #[arg(short, long)]
    pub yes: bool,
    /// Start writing without trying every step first. A replacement is still tried before its delete
    #[arg(long)]
    pub skip_dry_run: bool,

    /// Wait until the objects are ready
    #[arg(long)]
    pub wait: bool,
    /// How long to wait for objects to be ready, or for an old one to go
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    pub timeout: Duration,
    #[command(flatten)]
    pub change: ChangeFlags,
    #[command(flatten)]
    pub output: OutputFlags,
    #[command(flatten)]
    pub targets: TargetFlags,
    #[command(flatten)]
    pub access: ClusterFlags,
}

#[derive(Args, Default)]
pub struct Render {
    /// Manifests: files, folders or `-` [default: -]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub rules: RuleFlags,
    /// Print a YAML stream or a JSON `List`
    #[arg(short = 'o', long = "output", value_name = "FORMAT")]
    pub format: Option<ManifestFormat>,

    #[command(flatten)]
    pub validation: ValidateFlag,
    /// Render as if it were this time
    #[arg(long, value_name = "RFC3339")]
    pub now: Option<Timestamp>,
    #[command(flatten)]
    pub targets: TargetFlags,
    #[command(flatten)]
    pub access: ClusterFlags,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ManifestFormat {
    Yaml,
    Json,
}

#[derive(Args)]
pub struct Eval {
    /// A CEL expression
    #[arg(value_name = "EXPR", allow_hyphen_values = true)]
    pub expression: String,
    /// The object that `self` is, or `-`
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub rules: RuleFlags,
}

#[derive(Subcommand)]
pub enum Schemas {
    /// Write the schema of every kind that the cluster serves, for --schemas to read
    Pull {
        /// Where to write [default: standard output]
        file: Option<PathBuf>,
        /// The same as FILE
        #[arg(short, long, value_name = "FILE", conflicts_with = "file")]
        output: Option<PathBuf>,
        #[command(flatten)]
        access: ClusterFlags,
    },
}

#[derive(Args)]
pub struct Test {
    /// Test files or folders [default: from kmolt.yaml, else the current folder]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Run only the tests whose name, or whose file's name, holds this text
    #[arg(long, value_name = "TEXT")]
    pub filter: Option<String>,

    #[command(flatten)]
    pub validation: ValidateFlag,
    #[command(flatten)]
    pub rules: RuleFlags,
    #[command(flatten)]
    pub output: OutputFlags,
}

#[derive(Args)]
pub struct Fmt {
    /// Rule files or folders, or `-` [default: from kmolt.yaml, else the current folder]
    #[arg(value_name = "RULES")]
    pub paths: Vec<PathBuf>,
    /// Write nothing: print a diff, and exit with 1 if there is one
    #[arg(long)]
    pub check: bool,
}

#[derive(Args)]
pub struct Explain {
    /// A lint's code, or manifests. With neither, the codes are listed
    #[arg(value_name = "CODE|MANIFEST")]
    pub subjects: Vec<PathBuf>,
    #[command(flatten)]
    pub rules: RuleFlags,
    #[command(flatten)]
    pub access: ClusterFlags,
}

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Facts {
    #[command(subcommand)]
    pub command: Option<FactsCommand>,
    /// A kind, with or without its group. With none, the known projects are listed
    #[arg(value_name = "KIND")]
    pub kinds: Vec<String>,
    #[command(flatten)]
    pub rules: RuleFlags,
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "text")]
    pub format: FactsFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FactsFormat {
    Text,
    Json,
    Markdown,
}

#[derive(Subcommand)]
pub enum FactsCommand {
    /// Print `used by` and `alias` lines to review, guessed from CRDs
    Suggest(Suggest),
}

#[derive(Args)]
pub struct Suggest {
    /// CRDs: files, folders or `-` [default: `schemas` of kmolt.yaml]
    #[arg(value_name = "PATH", conflicts_with = "cluster")]
    pub paths: Vec<PathBuf>,
    /// The same as PATH
    #[arg(long, value_name = "PATH", conflicts_with = "cluster")]
    pub schemas: Vec<PathBuf>,
    /// Read the cluster's CRDs
    #[arg(long)]
    pub cluster: bool,
    #[command(flatten)]
    pub access: ClusterFlags,
}

#[derive(Args)]
pub struct Init {
    /// Where to write [default: the current folder]
    pub folder: Option<PathBuf>,
    /// Start from this CRD's kind
    #[arg(long, value_name = "CRD")]
    pub from: Option<PathBuf>,
}
