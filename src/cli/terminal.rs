//! Standard output and standard error.

use std::io::{ErrorKind, IsTerminal, Write};

use super::annotations::start_at_repository_root;
use super::exit::{Exit, Status};
use super::flags::OutputFlags;
use crate::failure::Failure;
use crate::report::{Entry, Format, Palette, Report, printable};

pub fn palette(stream: &impl IsTerminal) -> Palette {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    Palette { coloured: !is_set("NO_COLOR") && (is_set("CLICOLOR_FORCE") || (stream.is_terminal() && !is_dumb)) }
}

/// A reader that has had enough, such as `head`, is no failure.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut output = std::io::stdout().lock();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::new(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes a line to standard error, where a failure has nowhere to be reported.
pub fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", text.trim_end());
}

pub fn warn(message: &str) {
    note(&format!("warning: {}", printable(message)));
}

pub fn note_entries(entries: Vec<Entry>) {
    if !entries.is_empty() {
        note(&Report { entries, ..Report::default() }.render(Format::Text, palette(&std::io::stderr())));
        note("");
    }
}

pub fn print_failure(failure: &Failure) {
    note_entries(failure.diagnostics.iter().map(Entry::from).collect());
    note(&format!("error: {}", printable(&failure.message)));
    if let Some(help) = &failure.help {
        note(&format!("  help: {}", printable(help)));
    }
}

/// Prints the report, and gives the exit status that it calls for.
pub fn finish(mut report: Report<'_>, output: &OutputFlags) -> Exit {
    if output.format.annotates_repository() {
        start_at_repository_root(&mut report.entries);
    }
    print(&report.render(output.format, palette(&std::io::stdout())))?;
    Ok(Status::failing_if(report.fails() || (output.deny_warnings && !report.entries.is_empty())))
}

pub enum Answer {
    Yes,
    No,
    NoTerminal,
}

pub fn confirm(question: &str) -> Answer {
    if !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
        return Answer::NoTerminal;
    }
    let _ = write!(std::io::stderr(), "{question} [y/N] ");
    let mut line = String::new();
    if std::io::stdin().read_line(&mut line).is_err() {
        return Answer::NoTerminal;
    }
    match line.trim().to_lowercase().as_str() {
        "y" | "yes" => Answer::Yes,
        _ => Answer::No,
    }
}
