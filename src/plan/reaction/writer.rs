//! Turns one rule's intent into steps, each of which builds on the one before.

use super::intent::Intent;
use crate::diagnostic::Severity;
use crate::eval::Finding;
use crate::ir::Set;
use crate::object::{Object, Path};
use crate::plan::model::{Context, Phase, Plan, Step, World};
use crate::schema::Merge;

pub struct Writer<'a> {
    pub context: Context<'a>,
    pub world: &'a World,
    pub intent: &'a Intent<'a>,
    /// As the steps so far leave it.
    pub object: Object,
    pub plan: &'a mut Plan,
}

impl Writer<'_> {
    pub fn report(&mut self, severity: Severity, message: impl Into<String>, help: impl Into<String>) {
        self.plan.findings.push(Finding::new(self.intent.rule, severity, &self.object, message).help(help));
    }

    /// Each step gets a stage of its own, which keeps them in this order.
    pub fn next_phase(&self) -> Phase {
        Phase::Reactions(self.plan.steps.len())
    }

    pub fn push(&mut self, step: Step) {
        if let Some(after) = step.after.as_ref().filter(|after| after.key() == self.object.key()) {
            self.object = after.clone();
        }
        self.plan.push(step.by(&self.intent.rule.name));
    }

    /// Sets or, with `None`, removes marks.
    pub fn mark(&mut self, wanted: &[(String, Option<&str>)]) {
        let wanted: Vec<(&str, Option<&str>)> = wanted.iter().map(|(key, value)| (key.as_str(), *value)).collect();
        if let Some(step) = Step::marking(&self.object, &wanted, self.next_phase().into()) {
            self.push(step);
        }
    }

    /// Whether the field can be written; if not, that is reported. The server would drop one that the schema lacks, and
    /// we would write for ever.
    pub fn check_writable(&mut self, set: &Set) -> bool {
        let shape = self.context.catalog.shape_of(&self.object);
        let path = &set.path;
        if shape.at(&path.0).is_none() {
            let message = format!("`{path}` cannot be set: the schema does not declare it");
            self.report(Severity::Error, message, "add it to the CRD");
            return false;
        }
        let mut holders = (1..path.0.len()).map(|length| &path.0[..length]);
        let atomic = holders.find(|holder| shape.at(holder).is_some_and(|holder| holder.merge == Merge::Atomic));
        // `status` is written by a merge patch, to which no map is atomic.
        if let Some(holder) = atomic
            && !path.starts_at("status")
        {
            let message = format!("`{path}` cannot be set: `{}` is replaced whole", Path(holder.to_vec()));
            self.report(Severity::Error, message, "set all of that field");
            return false;
        }
        true
    }
}
