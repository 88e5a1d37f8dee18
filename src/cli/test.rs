//! `test`.

use std::path::PathBuf;

use super::arguments::Test;
use super::exit::Exit;
use super::terminal;
use crate::diagnostic::Severity;
use crate::project::RuleFiles;
use crate::project::config::given_or;
use crate::project::disk::Disk;
use crate::project::file::{FileSource, TESTS};
use crate::report::{Entry, Report};
use crate::suite::{Coverage, Results, Suite};
use crate::wording::listed;

pub fn test(arguments: Test) -> Exit {
    let config = arguments.rules.config()?;
    let paths = given_or(&arguments.paths, &given_or(&config.tests, &[config.root.join(".")]));
    let suite = Suite {
        rules: &config.rules,
        params: &config.params,
        schemas: config.read_schemas()?,
        validates: arguments.validation.off_by_default(&config).is_some(),
        filter: arguments.filter.as_deref().unwrap_or_default(),
        rule_files: RuleFiles::default(),
    };
    let mut results = Results::default();
    for file in Disk.find_all(&paths, TESTS)? {
        suite.run_file(&file.path, &mut results)?;
    }
    let Results { passed, mut failed, coverage } = results;
    // A filter leaves out tests that would trigger more.
    let mut notes = if arguments.filter.is_none() { coverage_notes(&coverage) } else { Vec::new() };
    notes.push(format!("{} passed, {} failed", passed.len(), failed.len()));
    if passed.is_empty() && failed.is_empty() {
        failed.push(no_tests(&arguments, &paths));
    }
    terminal::finish(Report { command: "test", entries: failed, passed, notes, ..Report::default() }, &arguments.output)
}

fn coverage_notes(coverage: &Coverage) -> Vec<String> {
    let mut notes = Vec::new();
    for site in coverage.untriggered() {
        notes.push(format!("  {}  {}", site.place(), site.text().lines().next().unwrap_or_default()));
    }
    if !notes.is_empty() {
        notes.insert(0, "No test triggered:".into());
    }
    notes
}

fn no_tests(arguments: &Test, paths: &[PathBuf]) -> Entry {
    let help = if arguments.filter.is_some() {
        "the filter matches part of a test's name, or of its file's"
    } else {
        "test files end in `.test.yaml`; `kmolt init NEW_FOLDER` writes an example"
    };
    let message = format!("there are no tests to run in {}", listed(paths.iter().map(|path| path.display()), 3, "or"));
    Entry { help: Some(help.into()), ..Entry::new("test", Severity::Error, message, None) }
}
