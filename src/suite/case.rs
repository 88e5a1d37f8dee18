//! Runs one test.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::coverage::Coverage;
use super::expectation;
use super::file::{Case, DEFAULT_TIME, TestFile};
use crate::compile::ParamValue;
use crate::eval::Finding;
use crate::failure::Failure;
use crate::manifest::Manifests;
use crate::object::origin::Origin;
use crate::object::{Object, Path as FieldPath, Segment, Value};
use crate::plan::{self, Context, Options, Plan, Pruning, World, judge_live};
use crate::project::{Draft, RuleFiles, Schemas, is_inline_rules, read_manifests};
use crate::source::Source;

pub struct Run<'r> {
    pub file: &'r TestFile,
    pub case: &'r Case,
    /// The test file's, which its paths start from.
    pub folder: &'r Path,
    /// The case as the manifest reader sees it.
    pub written: &'r Value,
    pub origin: Origin,
    pub params: Vec<ParamValue>,
    pub default_rules: &'r [PathBuf],
    pub validates: bool,
    pub rule_files: &'r RuleFiles,
}

impl Run<'_> {
    /// How the outcome differs from what the case expects.
    pub fn differences(&self, schemas: Schemas, coverage: &mut Coverage) -> Result<Vec<String>, Failure> {
        let case = self.case;
        let live = self.objects("live")?;
        let desired = self.objects("desired")?;
        if live.is_empty() && desired.is_empty() {
            return Ok(vec!["the test has no objects: give `desired`, `live` or both".into()]);
        }
        if case.prune && case.owner.is_none() {
            return Ok(vec!["`prune` needs an `owner`".into()]);
        }
        let draft = Draft::new(self.rules()?, self.rule_files.clone(), schemas, self.params.clone());
        let project = draft.for_objects(live.iter().chain(&desired)).compile_offline()?;
        let namespace = case.namespace.as_deref().filter(|namespace| !namespace.is_empty()).unwrap_or("default");
        let live = project.place(live, namespace)?;
        let desired = project.place(desired, namespace)?;
        let options = Options {
            owner: case.owner.as_deref().map(Into::into),
            pruning: if case.prune { Pruning::Everywhere } else { Pruning::Off },
            validator: self.validates.then(Arc::default),
            ..Options::offline(case.user.clone())
        };
        let context = project.context(&options, case.now.or(self.file.now).unwrap_or(DEFAULT_TIME));
        let (plan, world) = plan_case(context, &live, &desired);
        coverage.record(context.rules, &plan);
        let fields = self.written.items_at(&["expect", "fields"]);
        Ok(expectation::compare(&case.expect, fields, &plan, world.objects(), context))
    }

    /// `field` holds one item or a list, and each item is an object or a path.
    fn objects(&self, field: &str) -> Result<Vec<Object>, Failure> {
        let origin = self.origin.below(&[Segment::field(field)]);
        let items: Vec<(&Value, Origin)> = match self.written.get(field) {
            None | Some(Value::Null) => Vec::new(),
            Some(list @ Value::List(_)) => {
                list.children().map(|(segment, item)| (item, origin.below(&[segment]))).collect()
            }
            Some(single) => vec![(single, origin)],
        };
        let mut manifests = Manifests::default();
        for (item, origin) in items {
            match item.as_str() {
                Some(path) => manifests.objects.extend(read_manifests(&[self.folder.join(path)])?.objects),
                None => manifests.add(item.clone(), origin)?,
            }
        }
        manifests.refuse_skipped()?;
        Ok(manifests.objects)
    }

    /// The case's own rules, or else the file's, or else the project's.
    fn rules(&self) -> Result<Vec<Arc<Source>>, Failure> {
        if !self.case.rules.is_empty() {
            self.sources(&self.case.rules, &self.case.name)
        } else if !self.file.rules.is_empty() {
            self.sources(&self.file.rules, "")
        } else {
            self.rule_files.roots(self.default_rules)
        }
    }

    fn sources(&self, settings: &[String], case_name: &str) -> Result<Vec<Arc<Source>>, Failure> {
        let mut roots = Vec::new();
        for (index, setting) in settings.iter().enumerate() {
            if is_inline_rules(setting) {
                let file = self.origin.locate(&FieldPath::default()).file;
                // Imports start from the folder in this name, so it must gain no `/`.
                let name = format!("{file} ({})", format!("rules {index} {}", case_name.replace('/', " ")).trim_end());
                roots.push(Source::new(&name, setting.as_str()));
            } else {
                roots.extend(self.rule_files.roots(&[self.folder.join(setting)])?);
            }
        }
        Ok(roots)
    }
}

fn plan_case(context: Context<'_>, live: &[Object], desired: &[Object]) -> (Plan, World) {
    let mut world = World::new(context, live.iter().cloned());
    let mut reported = Plan::default();
    // With nothing desired, the test is of what the evaluator reports.
    if desired.is_empty() {
        for object in live {
            reported.merge(judge_live(context, &world, object.key(), None));
        }
    }
    let mut plan = plan::plan(context, desired, &mut world);
    plan.merge(reported);
    for finding in judge_status_writes(context, live, desired) {
        if !plan
            .findings
            .iter()
            .any(|known| known.object.key() == finding.object.key() && known.message == finding.message)
        {
            plan.findings.push(finding);
        }
    }
    plan.sort();
    (plan, world)
}

/// A plan never writes a status, so a check on how one changes could not be tested otherwise.
fn judge_status_writes(context: Context<'_>, live: &[Object], desired: &[Object]) -> Vec<Finding> {
    let checks = context.rules.rules.iter().flat_map(|rule| &rule.checks);
    let statements: Vec<_> =
        checks.filter(|check| check.uses.old && check.uses.status).map(|check| check.site.id()).collect();
    let mut findings = Vec::new();
    for object in desired {
        let Some(status) = object.value().get("status").filter(|status| !status.is_empty_collection()) else {
            continue;
        };
        let Some(old) = live.iter().find(|old| old.key() == object.key() && old.value().get("status") != Some(status))
        else {
            continue;
        };
        let new = old.edited(|value| value.set_at(&["status"], status.clone()));
        let others = live.iter().filter(|other| other.key() != object.key()).cloned();
        let world = World::new(context, others.chain([new]));
        findings.extend(judge_live(context, &world, object.key(), Some(old)).findings);
    }
    findings.retain(|finding| finding.statement.as_ref().is_some_and(|site| statements.contains(&site.id())));
    findings
}
