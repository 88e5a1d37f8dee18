//! Which statements have produced a finding or a step in some test.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::ir::{self, Rule, RuleSet, Set};
use crate::object::Path;
use crate::plan::{Action, Plan, Step};
use crate::source::{Site, Span};

#[derive(Default)]
pub struct Coverage(BTreeMap<(Arc<str>, Span), (Site, bool)>);

impl Coverage {
    pub fn record(&mut self, rules: &RuleSet, plan: &Plan) {
        for (site, triggered) in rules.rules.iter().flat_map(|rule| statements(rule, plan)) {
            self.0.entry(site.id()).or_insert((site.clone(), false)).1 |= triggered;
        }
    }

    pub fn untriggered(&self) -> impl Iterator<Item = &Site> {
        self.0.values().filter(|(_, triggered)| !triggered).map(|(site, _)| site)
    }
}

fn statements<'r>(rule: &'r Rule, plan: &Plan) -> Vec<(&'r Site, bool)> {
    let steps = |action: Action| {
        plan.steps.iter().filter(move |step| step.action == action && step.rule.as_ref() == Some(&rule.name))
    };
    let took = |action| steps(action).next().is_some();
    let changes = |step: &Step, path: &Path| step.changes.iter().any(|change| change.path.overlaps(path));
    let found = |site: &Site| {
        plan.findings
            .iter()
            .any(|finding| finding.statement.as_ref().is_some_and(|statement| statement.id() == site.id()))
    };
    let wrote = |set: &Set| steps(Action::Set).any(|step| changes(step, &set.path));
    let mut all: Vec<(&Site, bool)> = rule.checks.iter().map(|check| (&check.site, found(&check.site))).collect();
    all.extend(rule.rotate.iter().map(|rotate| (&rotate.site, took(Action::Rotate) || took(Action::Create))));
    all.extend(rule.collect_site.iter().map(|site| (site, took(Action::Collect))));
    all.extend(rule.recreates.iter().map(|recreate| {
        (
            &recreate.site,
            steps(Action::Recreate).any(|step| {
                recreate.fields.fact_fields || recreate.fields.paths.iter().any(|path| changes(step, path))
            }),
        )
    }));
    all.extend(rule.all_sets().map(|set| (&set.site, wrote(set))));
    all.extend(rule.conditions.iter().map(|condition| {
        (&condition.site, steps(Action::Set).any(|step| changes(step, &Path::of(&["status", "conditions"]))))
    }));
    all.extend(rule.whens.iter().map(|when| {
        let acted = when.actions.iter().any(|action| match action {
            ir::Action::Set(set) => wrote(set),
            ir::Action::Warn(_) => found(&when.site),
            ir::Action::Delete => took(Action::Delete),
            ir::Action::Run { .. } => took(Action::Run),
        });
        (&when.site, acted)
    }));
    all
}
