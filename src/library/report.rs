use std::fmt;
use std::time::SystemTime;

use super::object::Object;
use crate::diagnostic::Severity;
use crate::plan::{self, Action, Plan};
use crate::report::{self, Entry, Palette};
use crate::{eval, object};

/// Something that a rule, or the API server, has against an object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The rule's name. It is `server` for what the API server would refuse, and `kmolt` for kmolt's own safeguards.
    pub rule: String,
    pub severity: Severity,
    pub message: String,
    pub help: Option<String>,
    /// The fields that it is about, written as in a rule.
    pub paths: Vec<String>,
    pub object: Object,
}

impl Finding {
    fn of(finding: &eval::Finding) -> Finding {
        Finding {
            rule: finding.origin.name().into(),
            severity: finding.severity,
            message: finding.message.clone(),
            help: finding.help.clone(),
            paths: finding.paths.iter().map(ToString::to_string).collect(),
            object: Object::of(&finding.object),
        }
    }
}

/// One thing to do to one object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    pub action: Action,
    /// The rule that calls for the step, if one does.
    pub rule: Option<String>,
    /// The fields that change, written as in a rule.
    pub paths: Vec<String>,
    /// The manifest to write for a create, patch, rotate, recreate or run, and otherwise the live object.
    pub object: Object,
    /// The object that the step was planned against. Make its `uid` and `resourceVersion` preconditions of a delete.
    pub before: Option<Object>,
    /// The object as it is expected to be afterwards. `None` if it is deleted.
    pub after: Option<Object>,
}

impl Step {
    fn of(step: &plan::Step) -> Step {
        Step {
            action: step.action,
            rule: step.rule.as_deref().map(str::to_owned),
            paths: step.changes.iter().map(|change| change.path.to_string()).collect(),
            object: Object::of(&step.object),
            before: step.live.as_ref().map(Object::of),
            after: step.after.as_ref().map(Object::of),
        }
    }
}

/// Findings and steps. It displays as a text plan.
pub struct Report {
    plan: Plan,
    findings: Vec<Finding>,
    steps: Vec<Step>,
    objects: Vec<Object>,
}

impl Report {
    pub(super) fn new<'o>(plan: Plan, objects: impl IntoIterator<Item = &'o object::Object>) -> Report {
        Report {
            findings: plan.findings.iter().map(Finding::of).collect(),
            steps: plan.steps.iter().map(Step::of).collect(),
            objects: objects.into_iter().map(Object::of).collect(),
            plan,
        }
    }

    /// Whether there is a `deny` or an `error` finding.
    pub fn fails(&self) -> bool {
        self.plan.fails()
    }

    /// Whether applying would write anything.
    pub fn has_steps(&self) -> bool {
        !self.steps.is_empty()
    }

    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// In the order in which they must be carried out. A denial of a desired object leaves none.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// After a plan, every live object as it would be once the steps are done. After a check, the objects that were
    /// checked.
    pub fn objects(&self) -> &[Object] {
        &self.objects
    }

    /// When to plan again even if nothing changes, because a grace period or the `for` of a `when` ends.
    pub fn requeue_at(&self) -> Option<SystemTime> {
        self.plan.wake?.try_into().ok()
    }

    /// The report as `-o json` prints it.
    pub fn to_json(&self) -> String {
        report::json::render(&self.content())
    }

    fn content(&self) -> report::Report<'_> {
        // In the order of `findings()`.
        report::Report {
            entries: Entry::of_findings(&self.plan.findings),
            ..report::Report::of_plans("plan", [&self.plan])
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&report::text::render(&self.content(), Palette::default()))
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Report").field("findings", &self.findings).field("steps", &self.steps).finish_non_exhaustive()
    }
}
