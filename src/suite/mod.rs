//! `*.test.yaml` files: objects, a time, and what the rules should make of them.

mod coverage;
mod expectation;
mod file;

use std::path::Path;

pub use coverage::Coverage;

use self::file::{Case, TestFile};
use crate::compile::compile;
use crate::diagnostic::Severity;
use crate::failure::Failure;
use crate::files::{self, RuleFiles};
use crate::manifest::{self, Manifests};
use crate::object::origin::Origin;
use crate::object::{Object, Path as FieldPath, Segment, Value};
use crate::plan::{self, Context, Options, World, judge_live};
use crate::report::Entry;
use crate::schema::{Catalog, KubernetesVersion, Schema};
use crate::source::Source;

/// What a test file falls back on.
pub struct Defaults<'d> {
    pub rules: &'d [std::path::PathBuf],
    pub schemas: &'d [Schema],
    pub filter: &'d str,
}

#[derive(Default)]
pub struct Results {
    pub passed: Vec<String>,
    pub failed: Vec<Entry>,
    pub coverage: Coverage,
}

pub fn run_file(
    path: &Path,
    defaults: &Defaults<'_>,
    rule_files: &RuleFiles,
    results: &mut Results,
) -> Result<(), Failure> {
    let (name, text) = (files::name_of(path), files::read_text(path)?);
    // Objects in a test must read as they would in a manifest, so they come from the manifest reader.
    let documents = manifest::read_documents(&name, text.clone())?;
    let file: TestFile = serde_yaml::from_str::<Option<TestFile>>(&text)
        .map_err(|error| Failure::new(format!("{name}: {error}")).help(file::FORM))?
        .unwrap_or_default();
    let Some((document, origin)) = documents.first().filter(|_| !file.tests.is_empty()) else {
        results.failed.push(Entry {
            help: Some(file::FORM.into()),
            ..Entry::new("test", Severity::Error, format!("`{name}` has no tests"), None)
        });
        return Ok(());
    };
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut catalog = Catalog::new(KubernetesVersion::NEWEST);
    catalog.extend(defaults.schemas.iter().cloned());
    catalog.extend(files::read_schemas(&file.schemas.iter().map(|schemas| folder.join(schemas)).collect::<Vec<_>>())?);
    for (index, case) in file
        .tests
        .iter()
        .enumerate()
        .filter(|(_, case)| case.name.contains(defaults.filter) || name.contains(defaults.filter))
    {
        let at = [Segment::field("tests"), Segment::Index(index)];
        let run = Run {
            file: &file,
            case,
            folder,
            written: FieldPath(at.to_vec()).get(document).unwrap_or(&Value::Null),
            origin: origin.below(&at),
        };
        let details = run.differences(defaults, catalog.clone(), rule_files, &mut results.coverage)?;
        match details.is_empty() {
            true => results.passed.push(format!("{name}: {}", case.name)),
            false => results.failed.push(Entry {
                details,
                ..Entry::new(
                    "test",
                    Severity::Error,
                    format!("`{}` failed", case.name),
                    Some(run.origin.locate(&FieldPath::default())),
                )
            }),
        }
    }
    Ok(())
}

struct Run<'r> {
    file: &'r TestFile,
    case: &'r Case,
    folder: &'r Path,
    /// The case as the manifest reader sees it.
    written: &'r Value,
    origin: Origin,
}

impl Run<'_> {
    fn objects(&self, field: &str) -> Result<Vec<Object>, Failure> {
        let mut manifests = Manifests::default();
        let origin = self.origin.below(&[Segment::field(field)]);
        let items: Vec<(&Value, Origin)> = match self.written.get(field) {
            None | Some(Value::Null) => Vec::new(),
            Some(list @ Value::List(_)) => {
                list.children().map(|(segment, item)| (item, origin.below(&[segment]))).collect()
            }
            Some(single) => vec![(single, origin)],
        };
        for (item, origin) in items {
            match item.as_str() {
                Some(path) => manifests.objects.extend(files::read_manifests(&[self.folder.join(path)])?.objects),
                None => manifests.add(item.clone(), origin)?,
            }
        }
        manifests.refuse_skipped()?;
        Ok(manifests.objects)
    }

    fn rules(&self, defaults: &Defaults<'_>, rule_files: &RuleFiles) -> Result<Vec<std::sync::Arc<Source>>, Failure> {
        let (given, owner) = if self.case.rules.is_empty() {
            (&self.file.rules, "")
        } else {
            (&self.case.rules, self.case.name.as_str())
        };
        let mut roots = if given.is_empty() { rule_files.roots(defaults.rules)? } else { Vec::new() };
        for (index, rules) in given.iter().enumerate() {
            match files::is_inline_rules(rules) {
                true => roots.push(Source::new(
                    &format!(
                        "{} (rules {index}{})",
                        self.origin.locate(&FieldPath::default()).file,
                        owner.replace('/', " ")
                    ),
                    rules.as_str(),
                )),
                false => roots.extend(rule_files.roots(&[self.folder.join(rules)])?),
            }
        }
        Ok(roots)
    }

    /// How the outcome differs from what the case expects.
    fn differences(
        &self,
        defaults: &Defaults<'_>,
        mut catalog: Catalog,
        rule_files: &RuleFiles,
        coverage: &mut Coverage,
    ) -> Result<Vec<String>, Failure> {
        let (case, live, desired) = (self.case, self.objects("live")?, self.objects("desired")?);
        if live.is_empty() && desired.is_empty() {
            return Ok(vec!["the test has no objects: give `desired`, `live` or both".into()]);
        }
        if case.prune && case.owner.is_none() {
            return Ok(vec!["`prune` needs an `owner`".into()]);
        }
        catalog.add_crds(live.iter().chain(&desired));
        let rules = compile(&self.rules(defaults, rule_files)?, rule_files, &catalog).checked()?.rules;
        let namespace = case.namespace.as_deref().unwrap_or("default");
        let (live, desired) = (
            manifest::placed(live, |object| catalog.place(object, namespace))?,
            manifest::placed(desired, |object| catalog.place(object, namespace))?,
        );
        let options = Options {
            caller: Some(case.user.clone()),
            owner: case.owner.as_deref().map(Into::into),
            prune: case.prune,
            ..Options::default()
        };
        let context = Context {
            rules: &rules,
            catalog: &catalog,
            now: case.now.or(self.file.now).unwrap_or(file::DEFAULT_TIME),
            options: &options,
        };
        let mut world = World::new(context, live.iter().cloned());
        // With nothing desired, the test is of what the evaluator reports.
        let judged: Vec<_> = live
            .iter()
            .filter(|_| desired.is_empty())
            .map(|object| judge_live(context, &world, object.key(), None))
            .collect();
        let mut plan = plan::plan(context, &desired, &mut world);
        judged.into_iter().for_each(|part| plan.absorb(part));
        plan.sort();
        coverage.record(&rules, &plan);
        Ok(expectation::compare(
            &case.expect,
            self.written.items_at(&["expect", "fields"]),
            &plan,
            world.objects(),
            &catalog,
        ))
    }
}
