//! Which statements have produced a finding or a step in some test.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::ir::{self, Recreate, Rule, RuleSet, When};
use crate::object::Path;
use crate::plan::{Action, Plan, Step};
use crate::source::{Site, Span};

/// Every statement seen so far, by the id of its site.
#[derive(Default)]
pub struct Coverage(BTreeMap<(Arc<str>, Span), Statement>);

struct Statement {
    site: Site,
    triggered: bool,
}

impl Coverage {
    pub fn record(&mut self, rules: &RuleSet, plan: &Plan) {
        for rule in &rules.rules {
            self.record_rule(rule, &Effects { rule, plan });
        }
    }

    pub fn untriggered(&self) -> impl Iterator<Item = &Site> {
        self.0.values().filter(|statement| !statement.triggered).map(|statement| &statement.site)
    }

    fn record_rule(&mut self, rule: &Rule, effects: &Effects<'_>) {
        for check in &rule.checks {
            self.statement(&check.site).triggered |= effects.has_finding(&check.site);
        }
        if let Some(rotate) = &rule.rotate {
            self.statement(&rotate.site).triggered |=
                effects.has_step(Action::Rotate) || effects.has_step(Action::Create);
        }
        for undeletable in &rule.undeletables {
            self.statement(&undeletable.site).triggered |= effects.has_finding(&undeletable.site);
        }
        if let Some(restart) = &rule.restart {
            self.statement(&restart.site).triggered |= effects.has_step(Action::Restart);
        }
        if let Some(expansion) = &rule.expansion {
            self.statement(&expansion.site).triggered |=
                effects.has_step(Action::Recreate) || effects.has_finding(&expansion.site);
        }
        if let Some(site) = &rule.collect_site {
            self.statement(site).triggered |= effects.has_step(Action::Collect);
        }
        for recreate in &rule.recreates {
            self.statement(&recreate.site).triggered |= effects.recreates(recreate);
        }
        for set in rule.all_sets() {
            self.statement(&set.site).triggered |= effects.sets(&set.path);
        }
        for condition in &rule.conditions {
            self.statement(&condition.site).triggered |= effects.sets(&Path::of(&["status", "conditions"]));
        }
        for when in &rule.whens {
            self.statement(&when.site).triggered |= effects.acts(when);
        }
    }

    fn statement(&mut self, site: &Site) -> &mut Statement {
        self.0.entry(site.id()).or_insert_with(|| Statement { site: site.clone(), triggered: false })
    }
}

/// What one rule does in one plan.
struct Effects<'e> {
    rule: &'e Rule,
    plan: &'e Plan,
}

impl Effects<'_> {
    fn steps(&self, action: Action) -> impl Iterator<Item = &Step> {
        self.plan.steps.iter().filter(move |step| step.action == action && step.rule.as_ref() == Some(&self.rule.name))
    }

    fn has_step(&self, action: Action) -> bool {
        self.steps(action).next().is_some()
    }

    fn has_finding(&self, site: &Site) -> bool {
        let mut statements = self.plan.findings.iter().filter_map(|finding| finding.statement.as_ref());
        statements.any(|statement| statement.id() == site.id())
    }

    fn sets(&self, path: &Path) -> bool {
        self.steps(Action::Set).any(|step| changes(step, path))
    }

    fn recreates(&self, recreate: &Recreate) -> bool {
        let fields = &recreate.fields;
        self.steps(Action::Recreate)
            .any(|step| fields.fact_fields || fields.paths.iter().any(|path| changes(step, path)))
    }

    fn acts(&self, when: &When) -> bool {
        when.actions.iter().any(|action| match action {
            ir::Action::Set(set) => self.sets(&set.path),
            ir::Action::Warn(_) => self.has_finding(&when.site),
            ir::Action::Delete => self.has_step(Action::Delete),
            ir::Action::Run { .. } => self.has_step(Action::Run),
        })
    }
}

fn changes(step: &Step, path: &Path) -> bool {
    step.changes.iter().any(|change| change.path.overlaps(path))
}
