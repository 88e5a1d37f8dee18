//! Keeps track of what the evaluator cannot have seen, so that the planner does not trust a mark across it.

use super::state::Engine;
use crate::ir::{Rule, RuleSet};
use crate::object::{Text, value};
use crate::plan::Mode;

impl Engine {
    /// Call it when a watch has listed anew.
    pub(super) fn note_unwatched_time(&mut self) {
        self.shared.observation.borrow_mut().since = Some(self.shared.api.clock().now());
        self.options = self.shared.options(Mode::Evaluator).into();
    }

    /// Call it when the rules have been reloaded.
    pub(super) fn note_new_rules(&mut self, old: &RuleSet) {
        let now = self.shared.api.clock().now();
        for rule in &self.setup.rules.rules {
            let selects_the_same =
                |earlier: &&Rule| earlier.name == rule.name && value!(earlier.selection) == value!(rule.selection);
            let known = old.rules.iter().find(selects_the_same).map(waits_of).unwrap_or_default();
            for name in waits_of(rule).into_iter().filter(|name| !known.contains(name)) {
                self.shared.observation.borrow_mut().added.insert(name.clone(), now);
            }
        }
        self.options = self.shared.options(Mode::Evaluator).into();
    }
}

/// The rule's name if it collects, and the id of each of its `when`s.
fn waits_of(rule: &Rule) -> Vec<&Text> {
    let mut names: Vec<&Text> = rule.whens.iter().map(|when| &when.id).collect();
    if rule.grace.is_some() {
        names.push(&rule.name);
    }
    names
}
