//! Arguments and the terminal. Nothing here decides anything about objects.
#![allow(clippy::disallowed_methods, reason = "this layer faces the terminal, files and the clock")]

mod apply;
mod arguments;
mod check;
mod cluster_arguments;
mod config;
mod deployment;
mod eval;
mod explain;
mod format;
mod git;
mod init;
mod inputs;
mod install;
mod lint;
mod plan;
mod render;
mod run;
mod schemas;
mod terminal;
mod test;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use self::arguments::{Arguments, Command};
use crate::failure::Failure;

/// Expressions and manifests are walked recursively, within limits that this much stack covers in any build.
const STACK_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Fine = 0,
    Findings = 1,
    CouldNotRun = 2,
    HasSteps = 3,
}

impl Status {
    fn failing_if(fails: bool) -> Status {
        if fails { Status::Findings } else { Status::Fine }
    }
}

type Exit = Result<Status, Failure>;

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run);
    let exit = worker
        .ok()
        .and_then(|worker| worker.join().ok())
        .unwrap_or_else(|| Err(Failure::new("kmolt has a bug; please report the message above")));
    ExitCode::from(exit.unwrap_or_else(|failure| {
        terminal::print_failure(&failure);
        Status::CouldNotRun
    }) as u8)
}

fn run() -> Exit {
    let program = std::env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
    let is_plugin = program.file_stem().is_some_and(|name| name == "kubectl-kmolt");
    let mut command = Arguments::command().bin_name(if is_plugin { "kubectl kmolt" } else { "kmolt" });
    let arguments = Arguments::from_arg_matches(&command.clone().get_matches()).unwrap_or_else(|error| error.exit());
    match arguments.command {
        Some(Command::Lint(arguments)) => lint::lint(arguments),
        Some(Command::Compile(arguments)) => lint::print_ir(arguments),
        Some(Command::Check(arguments)) => check::check(arguments),
        Some(Command::Plan(arguments)) => plan::plan(arguments),
        Some(Command::Apply(arguments)) => block_on(apply::apply(arguments)),
        Some(Command::Render(arguments)) => render::render(arguments),
        Some(Command::Run(arguments)) => block_on(run::run(arguments)),
        Some(Command::Install(arguments)) => block_on(install::install(arguments)),
        Some(Command::Uninstall(arguments)) => block_on(install::uninstall(arguments)),
        Some(Command::Eval(arguments)) => eval::eval(arguments),
        Some(Command::Test(arguments)) => test::test(arguments),
        Some(Command::Fmt(arguments)) => format::format(arguments),
        Some(Command::Explain(arguments)) => explain::explain(arguments),
        Some(Command::Init(arguments)) => init::init(arguments),
        Some(Command::Lsp { schemas, .. }) => crate::lsp::serve(&|folder| {
            let config = config::Config::find(folder.to_owned()).unwrap_or_default();
            (config.rules, config::given_or(&schemas, config.schemas))
        })
        .map(|()| Status::Fine),
        Some(Command::Schemas(arguments)) => block_on(schemas::schemas(arguments)),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command, "kmolt", &mut script);
            terminal::print(&String::from_utf8_lossy(&script)).map(|()| Status::Fine)
        }
        // kustomize and Helm 3 can run a program without arguments.
        None => match if std::io::stdin().is_terminal() { None } else { render::render_piped().transpose() } {
            Some(exit) => exit,
            None => {
                terminal::note(&command.render_help().to_string());
                Ok(Status::CouldNotRun)
            }
        },
    }
}

fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build();
    let runtime = runtime.map_err(|error| Failure::new(format!("cannot start: {error}")))?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}
