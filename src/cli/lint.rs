//! `lint` and `compile`.

use std::cmp::Reverse;
use std::path::Path;

use jiff::Timestamp;

use super::arguments::{Compile, Lint};
use super::exit::{Exit, Status};
use super::inputs::compile_offline;
use super::output_file::{Readers, write_file};
use super::terminal;
use crate::compile::Compiled;
use crate::failure::Failure;
use crate::project::read_draft;
use crate::report::{Entry, Report, json};
use crate::wording::counted;

/// One mend can bring the next problem to light.
const MAX_FIX_ROUNDS: usize = 20;

pub fn lint(arguments: Lint) -> Exit {
    let config = arguments.rules.config_with(&arguments.paths)?;
    let read_and_compile = || -> Result<Compiled, Failure> {
        let mut compiled = read_draft(&config)?.compile_with(&[]).compiled;
        compiled.warn_of_expired_waivers(Timestamp::now());
        Ok(compiled)
    };
    let mut compiled = read_and_compile()?;
    let mut mended = 0;
    if arguments.fix {
        for _ in 0..MAX_FIX_ROUNDS {
            match apply_fixes(&compiled)? {
                0 => break,
                count => mended += count,
            }
            compiled = read_and_compile()?;
        }
    }
    terminal::finish(report(&compiled, mended), &arguments.output)
}

fn report(compiled: &Compiled, mended: usize) -> Report<'static> {
    let entries = compiled.diagnostics.iter().map(Entry::from).collect();
    let mut report = Report { command: "lint", entries, ..Report::default() };
    if mended > 0 {
        report.notes.push(format!("Mended {}.", counted(mended, "problem")));
    }
    let size =
        format!("{} in {}", counted(compiled.rules.names().len(), "rule"), counted(compiled.sources.len(), "file"));
    report.notes.push(format!("{size}: {}.", report.tally().unwrap_or("no problems".into())));
    let fixable = compiled.diagnostics.iter().filter(|diagnostic| diagnostic.fix.is_some()).count();
    if fixable > 0 {
        report.notes.push(format!("`kmolt lint --fix` can mend {fixable}."));
    }
    report
}

/// Returns how many were applied. One that overlaps another waits for the next round.
fn apply_fixes(compiled: &Compiled) -> Result<usize, Failure> {
    let mut count = 0;
    for source in compiled.sources.iter().filter(|source| Path::new(&*source.name).is_file()) {
        let own = compiled.diagnostics.iter().filter(|diagnostic| diagnostic.site.source.name == source.name);
        let mut fixes: Vec<_> = own.filter_map(|diagnostic| diagnostic.fix.as_ref()).collect();
        // From the end, so that the offsets of the others stay right.
        fixes.sort_by_key(|fix| Reverse(fix.span));
        let mut text = source.text.clone();
        let mut untouched = text.len();
        for fix in fixes {
            if fix.span.end <= untouched {
                text.replace_range(fix.span.range(), &fix.text);
                untouched = fix.span.start;
                count += 1;
            }
        }
        if text != source.text {
            write_file(Path::new(&*source.name), &text, Readers::Usual)?;
        }
    }
    Ok(count)
}

pub fn print_ir(arguments: Compile) -> Exit {
    let config = arguments.rules.config_with(&arguments.paths)?;
    let Compiled { mut rules, sources, .. } = compile_offline(&config, [])?.compiled;
    if !arguments.std {
        rules.facts.retain(|facts| sources.iter().any(|source| source.name == facts.site.source.name));
    }
    terminal::print(&json::pretty(&rules)?)?;
    Ok(Status::Fine)
}
