//! `lint` and `compile`.

use std::path::Path;

use super::arguments::{Compile, Lint};
use super::config::Config;
use super::inputs::{Project, catalog_of, compile_files};
use super::{Exit, Status, terminal};
use crate::compile::Compiled;
use crate::failure::Failure;
use crate::report::{Entry, Report};
use crate::schema::{Catalog, KubernetesVersion};
use crate::wording::counted;

/// One mend can bring the next problem to light.
const MAX_FIX_ROUNDS: usize = 20;

pub fn lint(arguments: Lint) -> Exit {
    let config = Config::with_rule_paths(&arguments.rules, &arguments.paths)?;
    let catalog = catalog_of(Catalog::new(KubernetesVersion::NEWEST), &config, [])?;
    let mut compiled = compile_files(&config, &catalog)?;
    let mut mended = 0;
    for _ in (0..MAX_FIX_ROUNDS).take_while(|_| arguments.fix) {
        match apply_fixes(&compiled)? {
            0 => break,
            count => mended += count,
        }
        compiled = compile_files(&config, &catalog)?;
    }
    let mut report = Report {
        command: "lint",
        entries: compiled.diagnostics.iter().map(Entry::from).collect(),
        ..Report::default()
    };
    let size =
        format!("{} in {}", counted(compiled.rules.rules.len(), "rule"), counted(compiled.sources.len(), "file"));
    report.notes.extend((mended > 0).then(|| format!("Mended {}.", counted(mended, "problem"))));
    report.notes.push(format!("{size}: {}.", report.tally().unwrap_or("no problems".into())));
    let fixable = compiled.diagnostics.iter().filter(|diagnostic| diagnostic.fix.is_some()).count();
    report.notes.extend((fixable > 0).then(|| format!("`kmolt lint --fix` can mend {fixable}.")));
    terminal::finish(&report, &arguments.output)
}

fn apply_fixes(compiled: &Compiled) -> Result<usize, Failure> {
    let mut count = 0;
    for source in compiled.sources.iter().filter(|source| Path::new(&*source.name).is_file()) {
        let own = compiled.diagnostics.iter().filter(|diagnostic| diagnostic.site.source.name == source.name);
        let mut fixes: Vec<_> = own.filter_map(|diagnostic| diagnostic.fix.as_ref()).collect();
        fixes.sort_by_key(|fix| std::cmp::Reverse(fix.span));
        let (mut text, mut untouched) = (source.text.clone(), source.text.len());
        for fix in fixes {
            if fix.span.end <= untouched {
                text.replace_range(fix.span.range(), &fix.text);
                (untouched, count) = (fix.span.start, count + 1);
            }
        }
        if text != source.text {
            terminal::write_file(Path::new(&*source.name), &text, false)?;
        }
    }
    Ok(count)
}

pub fn print_ir(arguments: Compile) -> Exit {
    let Compiled { mut rules, sources, .. } =
        Project::offline(&Config::with_rule_paths(&arguments.rules, &arguments.paths)?, [])?.compiled;
    rules.facts.retain(|facts| arguments.std || sources.iter().any(|source| source.name == facts.site.source.name));
    terminal::print(&(serde_json::to_string_pretty(&rules).unwrap_or_default() + "\n")).map(|()| Status::Fine)
}
