//! Standard output and standard error.

use std::io::{ErrorKind, IsTerminal, Write};

use super::arguments::OutputFlags;
use super::{Exit, Status};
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
    failure.help.iter().for_each(|help| note(&format!("  help: {}", printable(help))));
}

/// Prints the report, and gives the exit status that it calls for.
pub fn finish(report: &Report<'_>, output: &OutputFlags) -> Exit {
    print(&report.render(output.format, palette(&std::io::stdout())))?;
    Ok(Status::failing_if(report.fails() || (output.deny_warnings && !report.entries.is_empty())))
}

/// Asks on the terminal. `None` if there is none.
pub fn confirm(question: &str) -> Option<bool> {
    if !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
        return None;
    }
    let _ = write!(std::io::stderr(), "{question} [y/N] ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).ok()?;
    Some(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

/// Replaces a file whole or not at all. `private` keeps other users from reading a new one.
pub fn write_file(path: &std::path::Path, text: &str, private: bool) -> Result<(), Failure> {
    let failed = |error| crate::files::cannot("write", path, &error);
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let existing = std::fs::metadata(&target).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return std::fs::write(path, text).map_err(failed);
    }
    let draft = target.with_file_name(format!(".kmolt-{}.tmp", std::process::id()));
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if private { 0o600 } else { 0o666 });
    let written = options.write(true).create(true).truncate(true).open(&draft).and_then(|mut file| {
        existing.filter(|_| !private).map_or(Ok(()), |metadata| file.set_permissions(metadata.permissions()))?;
        file.write_all(text.as_bytes())
    });
    written
        .and_then(|()| std::fs::rename(&draft, &target))
        .inspect_err(|_| drop(std::fs::remove_file(&draft)))
        .map_err(failed)
}
