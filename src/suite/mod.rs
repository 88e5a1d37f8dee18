//! `*.test.yaml` files: objects, a time, and what the rules should make of them.

mod case;
mod coverage;
mod expectation;
mod file;

use std::path::{Path, PathBuf};

pub use coverage::Coverage;

use self::case::Run;
use self::file::TestFile;
use crate::compile::ParamValue;
use crate::diagnostic::Severity;
use crate::failure::Failure;
use crate::manifest;
use crate::object::{Path as FieldPath, Segment, Value};
use crate::project::disk::read_text;
use crate::project::file::{TESTS, name_of};
use crate::project::params::{made_optional, params_in};
use crate::project::{RuleFiles, Schemas, read_schemas};
use crate::report::Entry;
use crate::source::Source;

/// What all test files share.
pub struct Suite<'s> {
    /// For a test file that names none.
    pub rules: &'s [PathBuf],
    pub params: &'s [ParamValue],
    pub schemas: Schemas,
    pub validates: bool,
    /// Part of the name of a test, or of its file.
    pub filter: &'s str,
    pub rule_files: RuleFiles,
}

#[derive(Default)]
pub struct Results {
    pub passed: Vec<String>,
    pub failed: Vec<Entry>,
    pub coverage: Coverage,
}

impl Suite<'_> {
    pub fn run_file(&self, path: &Path, results: &mut Results) -> Result<(), Failure> {
        let name = name_of(path);
        let text = read_text(path, TESTS)?;
        // Objects in a test must read as they would in a manifest, so they come from the manifest reader.
        let documents = manifest::read_documents(&name, text.clone())?;
        let parsed: Option<TestFile> =
            serde_yaml::from_str(&text).map_err(|error| Failure::new(format!("{name}: {error}")).help(file::FORM))?;
        let file = parsed.unwrap_or_default();
        let (document, origin) = match documents.first() {
            Some(first) if !file.tests.is_empty() => first,
            _ => {
                let entry = Entry::new("test", Severity::Error, format!("`{name}` has no tests"), None);
                results.failed.push(Entry { help: Some(file::FORM.into()), ..entry });
                return Ok(());
            }
        };
        let source = Source::new(&name, text);
        let of_file = params_in(document, origin, &source);
        let folder = path.parent().unwrap_or(Path::new(""));
        let own_schemas: Vec<PathBuf> = file.schemas.iter().map(|schemas| folder.join(schemas)).collect();
        let schemas = self.schemas.clone().with(read_schemas(&own_schemas)?.schemas);

        for (index, case) in file.tests.iter().enumerate() {
            if !case.name.contains(self.filter) && !name.contains(self.filter) {
                continue;
            }
            let written = document.items_at(&["tests"]).get(index).unwrap_or(&Value::Null);
            let origin = origin.below(&[Segment::field("tests"), Segment::Index(index)]);
            // Params that were given for other rules than the case's own need not be among those.
            let has_own_rules = !case.rules.is_empty();
            let mut params =
                if has_own_rules || !file.rules.is_empty() { made_optional(self.params) } else { self.params.to_vec() };
            params.extend(if has_own_rules { made_optional(&of_file) } else { of_file.clone() });
            params.extend(params_in(written, &origin, &source));
            let run = Run {
                params,
                file: &file,
                case,
                folder,
                written,
                origin,
                default_rules: self.rules,
                validates: self.validates,
                rule_files: &self.rule_files,
            };
            let details = run.differences(schemas.clone(), &mut results.coverage)?;
            if details.is_empty() {
                results.passed.push(format!("{name}: {}", case.name));
            } else {
                let place = run.origin.locate(&FieldPath::default());
                let entry = Entry::new("test", Severity::Error, format!("`{}` failed", case.name), Some(place));
                results.failed.push(Entry { details, ..entry });
            }
        }
        Ok(())
    }
}
