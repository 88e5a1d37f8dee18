//! Findings and ordered steps.

use std::collections::BTreeSet;

use jiff::Timestamp;
use jiff::civil::Date;

use super::context::Context;
use super::review::{Removal, TargetName, Unexamined};
use super::step::{Action, Grounds, Step};
use crate::diagnostic::Severity;
use crate::eval::{Bucket, Finding};
use crate::object::{GroupKind, Key, Object, Text, marks};

/// Why a superseded revision is still there.
#[derive(Clone, Debug)]
pub struct Hold {
    pub revision: Object,
    pub rule: Text,
    pub holders: Vec<Key>,
    /// When its grace period ends, if nothing holds it.
    pub until: Option<Timestamp>,
}

/// A finding that a waiver has lifted.
#[derive(Clone, Debug)]
pub struct Waived {
    pub finding: Finding,
    pub reason: Text,
    pub until: Option<Date>,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// What it is a plan of, if that has a name.
    pub target: Option<TargetName>,
    pub findings: Vec<Finding>,
    pub waived: Vec<Waived>,
    pub steps: Vec<Step>,
    /// The steps that a denial has taken away.
    pub blocked: Vec<Step>,
    pub removed: Vec<Removal>,
    pub unexamined: Vec<Unexamined>,
    /// How many Kustomizations, releases and Applications were not rendered, as the change does not reach them.
    pub skipped: usize,
    pub holds: Vec<Hold>,
    /// Live objects with no record of what was applied, so that a removed field cannot be seen.
    pub untracked: Vec<Key>,
    /// The kinds of the objects that could not be validated, as their CRD is not known.
    pub unvalidated: BTreeSet<GroupKind>,

    /// The desired objects under their stored names, in the order given.
    pub stored: Vec<Object>,
    /// How many desired objects need no step.
    pub unchanged: usize,
    /// The rules that selected something, once for each object.
    pub selected: Vec<Text>,
    /// A finding about a desired object has taken all steps away.
    pub stopped: bool,
    /// kmolt only predicts the steps, so a denial does not keep them from being taken.
    pub is_of_other_deployer: bool,
    /// When time alone will change the plan.
    pub wake: Option<Timestamp>,
    /// The parts of the join index that the plan depends on.
    pub buckets: Vec<Bucket>,
    /// A `run` is waiting for a Job to end, or for its CronJob.
    pub awaits_jobs: bool,
    /// The deletions that are in the plan or are waiting for their time, and those that were held.
    pub considered: Vec<(Object, Grounds)>,
    /// An object is not pruned yet because of something that may pass, such as a Pod that still uses it.
    pub awaits_release: bool,
    /// Some desired objects are left out, because their API group does not answer.
    pub is_partial: bool,
}

impl Plan {
    pub fn of_finding(finding: Finding) -> Plan {
        Plan { findings: vec![finding], ..Plan::default() }
    }

    pub fn fails(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity.fails())
    }

    /// Its steps, or those that it would have but for a denial.
    pub fn proposed_steps(&self) -> &[Step] {
        if self.stopped { &self.blocked } else { &self.steps }
    }

    pub fn merge(&mut self, other: Plan) {
        self.findings.extend(other.findings);
        self.waived.extend(other.waived);
        self.steps.extend(other.steps);
        self.removed.extend(other.removed);
        self.holds.extend(other.holds);
        self.untracked.extend(other.untracked);
        self.unvalidated.extend(other.unvalidated);
        self.selected.extend(other.selected);
        self.buckets.extend(other.buckets);
        self.unchanged += other.unchanged;
        self.awaits_jobs |= other.awaits_jobs;
        self.considered.extend(other.considered);
        self.awaits_release |= other.awaits_release;
        if let Some(time) = other.wake {
            self.wake_at(time);
        }
    }

    /// Moves aside the findings that a waiver lifts. They are all about `seen`, which has its defaults.
    pub fn waive(&mut self, context: Context<'_>, seen: &Object) {
        if context.rules.waivers.is_empty() {
            return;
        }
        for finding in std::mem::take(&mut self.findings) {
            let waiver = if finding.is_waivable { context.waiver(finding.origin.name(), seen) } else { None };
            let Some(waiver) = waiver else {
                self.findings.push(finding);
                continue;
            };
            if let Some(end) = waiver.end() {
                self.wake_at(end);
            }
            self.waived.push(Waived { finding, reason: waiver.reason.clone(), until: waiver.until });
        }
    }

    pub fn wake_at(&mut self, time: Timestamp) {
        self.wake = Some(self.wake.map_or(time, |earlier| earlier.min(time)));
    }

    /// Adds a step, unless its object is paused and stays so.
    pub fn push(&mut self, step: Step) {
        let is_paused = step.live.as_ref().is_some_and(|live| live.is_paused() && !live.is_terminating());
        let unpauses = step.action == Action::Patch && step.after.as_ref().is_some_and(|after| !after.is_paused());
        if !is_paused || unpauses {
            self.steps.push(step);
        } else if step.action != Action::Mark {
            let verb = if step.action == Action::Set { "write to" } else { step.action.name() };
            let message = format!("the object is paused, so kmolt does not {verb} it");
            let finding = Finding::new(step.origin(), Severity::Warn, &step.object, message);
            self.findings.push(finding.help(format!("remove `{}` to resume", marks::PAUSED)));
        }
    }

    /// Takes all steps away.
    pub fn stop(&mut self) {
        self.blocked.append(&mut self.steps);
        self.holds.clear();
        self.untracked.clear();
        self.stopped = true;
        self.sort();
    }

    /// Puts everything in an order that does not depend on the order of the input.
    pub fn sort(&mut self) {
        self.findings.sort_by(|a, b| sort_key(a).cmp(&sort_key(b)));
        self.findings.dedup_by(|a, b| sort_key(a) == sort_key(b) && !a.object.has_generated_name());
        self.waived.sort_by(|a, b| sort_key(&a.finding).cmp(&sort_key(&b.finding)));
        self.waived
            .dedup_by(|a, b| sort_key(&a.finding) == sort_key(&b.finding) && !a.finding.object.has_generated_name());
        for steps in [&mut self.steps, &mut self.blocked] {
            steps.sort_by(|a, b| (a.stage, a.object.key()).cmp(&(b.stage, b.object.key())));
        }
        self.removed.sort_by(|a, b| a.object.key().cmp(b.object.key()));
        self.untracked.sort();
    }
}

fn sort_key(finding: &Finding) -> (&Key, &str, Option<usize>, &str) {
    let statement = finding.statement.as_ref().map(|site| site.span.start);
    (finding.object.key(), finding.origin.name(), statement, &finding.message)
}
