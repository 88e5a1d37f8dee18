//! Problems that only show in the checked rules as a whole. `docs/lints.md` has a page for each.

mod allow;
mod conflicting_rules;
mod constant_condition;
mod core_group_only;
mod deny_not_admissible;
mod duplicate_rule;
mod empty_selection;
mod idle_immutable;
mod literal_template;
mod no_referrers;
mod partial_path;
mod recreate_holds_data;
mod replace_on_metadata;
mod set_feeds_itself;
mod string_data;
mod subject;
mod unguarded_field;
mod unindexed_join;
mod unused;
mod waivers;
mod wildcard_key;

pub use subject::Subject;

use crate::diagnostic::Diagnostics;
use crate::ir::{Rule, RuleSet};

/// The warnings that look at one rule at a time.
const WARNINGS: [fn(&Subject<'_>, &Rule, &mut Diagnostics); 16] = [
    core_group_only::check,
    partial_path::check,
    wildcard_key::check,
    constant_condition::check,
    deny_not_admissible::check,
    empty_selection::check,
    idle_immutable::check,
    literal_template::check,
    recreate_holds_data::check,
    replace_on_metadata::check,
    set_feeds_itself::check,
    string_data::check,
    unguarded_field::check,
    unindexed_join::check,
    unused::check_lets,
    unused::check_statements,
];

pub fn run(subject: &Subject<'_>, diagnostics: &mut Diagnostics) {
    // A rule with errors lacks the parts that failed, which would draw warnings that fixing the errors takes away.
    let had_errors = diagnostics.has_errors();
    for rule in &subject.rules.rules {
        no_referrers::check(subject, rule, diagnostics);
    }
    if !had_errors {
        conflicting_rules::check(subject, diagnostics);
        duplicate_rule::check(subject, diagnostics);
        unused::check_items(subject, diagnostics);
        waivers::check_idle(subject, diagnostics);
        for rule in &subject.rules.rules {
            for check in WARNINGS {
                check(subject, rule, diagnostics);
            }
        }
    }
    remove_allowed(subject.rules, diagnostics);
}

/// The lints that depend on the date.
pub fn run_at(now: jiff::Timestamp, rules: &RuleSet, diagnostics: &mut Diagnostics) {
    waivers::check_expired(rules, now, diagnostics);
    remove_allowed(rules, diagnostics);
}

fn remove_allowed(rules: &RuleSet, diagnostics: &mut Diagnostics) {
    diagnostics.0.retain(|diagnostic| diagnostic.is_error() || !allow::is_allowed(diagnostic, rules));
}
