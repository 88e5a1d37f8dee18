//! `fmt`.

use std::path::Path;

use similar::TextDiff;

use super::arguments::Fmt;
use super::exit::{Exit, Status};
use super::flags::RuleFlags;
use super::output_file::{Readers, write_file};
use super::terminal;
use crate::project::RuleFiles;
use crate::project::file::is_standard_input;
use crate::report::{Entry, printable};
use crate::source::Source;
use crate::syntax;

pub fn format(arguments: Fmt) -> Exit {
    let config = RuleFlags::default().config_with(&arguments.paths)?;
    let is_filter = config.rules.iter().all(|path| is_standard_input(path));
    let mut is_broken = false;
    let mut fails_check = false;
    for source in RuleFiles::default().roots(&config.rules)? {
        let formatted = match syntax::format(&source) {
            // A checkout with CRLF line ends keeps them.
            Ok(formatted) if source.text.contains("\r\n") => formatted.replace('\n', "\r\n"),
            Ok(formatted) => formatted,
            Err(diagnostics) => {
                terminal::note_entries(diagnostics.0.iter().map(Entry::from).collect());
                is_broken = true;
                continue;
            }
        };
        let differs = formatted != source.text;
        if arguments.check {
            if differs {
                terminal::print(&diff(&source, &formatted))?;
                fails_check = true;
            }
        } else if is_filter {
            terminal::print(&formatted)?;
        } else if differs {
            write_file(Path::new(&*source.name), &formatted, Readers::Usual)?;
            terminal::note(&format!("Formatted {}", printable(&source.name)));
        }
    }
    Ok(if is_broken { Status::CouldNotRun } else { Status::failing_if(fails_check) })
}

fn diff(source: &Source, formatted: &str) -> String {
    let name = printable(&source.name);
    TextDiff::from_lines(source.text.as_str(), formatted)
        .unified_diff()
        .context_radius(1)
        .header(&name, &name)
        .to_string()
}
