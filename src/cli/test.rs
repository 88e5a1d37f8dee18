//! `test`.

use super::arguments::Test;
use super::config::{Config, given_or};
use super::{Exit, terminal};
use crate::diagnostic::Severity;
use crate::files::{self, RuleFiles, TEST_ENDINGS};
use crate::report::{Entry, Report};
use crate::suite::{Defaults, Results, run_file};
use crate::wording::listed;

pub fn test(arguments: Test) -> Exit {
    let config = Config::with_flags(&arguments.rules)?;
    let paths = given_or(&arguments.paths, given_or(&config.tests, vec![config.root.join(".")]));
    let (schemas, rule_files) = (files::read_schemas(&config.schemas)?, RuleFiles::default());
    let defaults =
        Defaults { rules: &config.rules, schemas: &schemas, filter: arguments.filter.as_deref().unwrap_or_default() };
    let mut results = Results::default();
    for (file, _) in files::expand(&paths, &TEST_ENDINGS)? {
        run_file(&file, &defaults, &rule_files, &mut results)?;
    }
    let Results { passed, mut failed, coverage } = results;
    let mut notes: Vec<String> = Vec::new();
    // A filter leaves out tests that would trigger more.
    for site in coverage.untriggered().filter(|_| arguments.filter.is_none()) {
        notes.extend(notes.is_empty().then(|| "No test triggered:".into()));
        notes.push(format!("  {}  {}", site.place(), site.text().lines().next().unwrap_or_default()));
    }
    notes.push(format!("{} passed, {} failed", passed.len(), failed.len()));
    if passed.is_empty() && failed.is_empty() {
        let help = if arguments.filter.is_some() {
            "the filter matches part of a test's name, or of its file's"
        } else {
            "test files end in `.test.yaml`; `kmolt init` writes a first one"
        };
        let message =
            format!("there are no tests to run in {}", listed(paths.iter().map(|path| path.display()), 3, "or"));
        failed.push(Entry { help: Some(help.into()), ..Entry::new("test", Severity::Error, message, None) });
    }
    terminal::finish(
        &Report { command: "test", entries: failed, passed, notes, ..Report::default() },
        &arguments.output,
    )
}
