//! Arguments and the terminal. Nothing here decides anything about objects.
#![allow(clippy::disallowed_methods, reason = "this layer faces the terminal, files and the clock")]

mod annotations;
mod apply;
mod arguments;
mod check;
mod cluster_arguments;
mod connected;
mod console;
mod deployment;
mod dry_run;
mod eval;
mod exit;
mod explain;
mod facts;
mod flags;
mod format;
mod init;
mod inputs;
mod install;
mod lint;
mod output_file;
mod plan;
mod progress;
mod render;
mod run;
mod schemas;
mod targets;
mod terminal;
mod test;
mod threads;
mod uninstall;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use self::arguments::{Arguments, Command};
use self::exit::{Exit, Status};
use self::threads::{block_on, on_large_stack};
use crate::compile;
use crate::failure::Failure;
use crate::report::Format;

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let status = parse_and_run().unwrap_or_else(|failure| {
        terminal::print_failure(&failure);
        Status::CouldNotRun
    });
    ExitCode::from(status as u8)
}

fn parse_and_run() -> Exit {
    let program = std::env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
    let is_plugin = program.file_stem().is_some_and(|name| name == "kubectl-kmolt");
    let command = Arguments::command().bin_name(if is_plugin { "kubectl kmolt" } else { "kmolt" });
    let matches = command.clone().get_matches();
    refuse_misplaced_format(&matches)?;
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let reads_manifests = matches!(arguments.command, Some(Command::Check(_) | Command::Plan(_) | Command::Render(_)));
    let preload = || {
        if reads_manifests {
            compile::preload();
        }
    };
    on_large_stack(move || run(arguments, command), preload)
}

fn run(arguments: Arguments, mut command: clap::Command) -> Exit {
    match arguments.command {
        Some(Command::Lint(arguments)) => lint::lint(arguments),
        Some(Command::Compile(arguments)) => lint::print_ir(arguments),
        Some(Command::Check(arguments)) => check::check(arguments),
        Some(Command::Plan(arguments)) => plan::plan(arguments),
        Some(Command::Apply(arguments)) => block_on(apply::apply(arguments)),
        Some(Command::Render(arguments)) => render::render(arguments),
        Some(Command::Run(arguments)) => block_on(run::run(arguments)),
        Some(Command::Install(arguments)) => block_on(install::install(arguments)),
        Some(Command::Uninstall(arguments)) => block_on(uninstall::uninstall(arguments)),
        Some(Command::Eval(arguments)) => eval::eval(arguments),
        Some(Command::Test(arguments)) => test::test(arguments),
        Some(Command::Fmt(arguments)) => format::format(arguments),
        Some(Command::Explain(arguments)) => explain::explain(arguments),
        Some(Command::Facts(arguments)) => facts::facts(arguments),
        Some(Command::Init(arguments)) => init::init(arguments),
        Some(Command::Lsp { schemas, .. }) => crate::lsp::serve(&schemas).map(|()| Status::Fine),
        Some(Command::Schemas(arguments)) => block_on(schemas::schemas(arguments)),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command, "kmolt", &mut script);
            terminal::print(&String::from_utf8_lossy(&script)).map(|()| Status::Fine)
        }
        None => run_without_arguments(command),
    }
}

/// The commands share one `-o`, and only `check` has findings about every object to waive.
fn refuse_misplaced_format(matches: &clap::ArgMatches) -> Result<(), Failure> {
    match matches.subcommand() {
        Some((name, flags)) if name != "check" && matches!(flags.try_get_one("format"), Ok(Some(Format::Waivers))) => {
            Err(Failure::new(format!("`{name}` cannot print waivers")).help("run `kmolt check -o waivers`"))
        }
        _ => Ok(()),
    }
}

/// kustomize and Helm 3 can run a program without arguments, and pipe manifests to it.
fn run_without_arguments(mut command: clap::Command) -> Exit {
    if !std::io::stdin().is_terminal()
        && let Some(status) = render::render_piped()?
    {
        return Ok(status);
    }
    terminal::note(&command.render_help().to_string());
    Ok(Status::CouldNotRun)
}
