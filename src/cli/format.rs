//! `fmt`.

use super::arguments::{Fmt, RuleFlags};
use super::config::Config;
use super::{Exit, Status, terminal};
use crate::files::RuleFiles;
use crate::report::{Entry, printable};
use crate::syntax;

pub fn format(arguments: Fmt) -> Exit {
    let config = Config::with_rule_paths(&RuleFlags::default(), &arguments.paths)?;
    let is_filter = config.rules.iter().all(|path| path.as_os_str() == "-");
    let (mut is_broken, mut differs) = (false, false);
    for source in RuleFiles::default().roots(&config.rules)? {
        let formatted = match syntax::format(&source) {
            Ok(formatted) => formatted,
            Err(diagnostics) => {
                terminal::note_entries(diagnostics.0.iter().map(Entry::from).collect());
                is_broken = true;
                continue;
            }
        };
        // A checkout with CRLF line ends keeps them.
        let formatted = if source.text.contains("\r\n") { formatted.replace('\n', "\r\n") } else { formatted };
        differs |= formatted != source.text;
        if is_filter && !arguments.check {
            terminal::print(&formatted)?;
        } else if formatted != source.text && arguments.check {
            let name = printable(&source.name);
            terminal::print(
                &similar::TextDiff::from_lines(&source.text, &formatted)
                    .unified_diff()
                    .context_radius(1)
                    .header(&name, &name)
                    .to_string(),
            )?;
        } else if formatted != source.text {
            terminal::write_file(std::path::Path::new(&*source.name), &formatted, false)?;
            terminal::note(&format!("Formatted {}", printable(&source.name)));
        }
    }
    Ok(if is_broken { Status::CouldNotRun } else { Status::failing_if(differs && arguments.check) })
}
