//! Problems that only show in the checked rules as a whole. `docs/lints.md` has a page for each.

mod conflicting_rules;
mod constant_condition;
mod deny_not_admissible;
mod duplicate_rule;
mod empty_selection;
mod literal_template;
mod no_referrers;
mod recreate_holds_data;
mod replace_on_metadata;
mod set_feeds_itself;
mod string_data;
mod unguarded_field;
mod unindexed_join;
mod unused;

use std::collections::HashSet;

use super::load::File;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::ir::{Rule, RuleSet};
use crate::object::Text;
use crate::schema::Catalog;

pub struct Subject<'s> {
    pub rules: &'s RuleSet,
    pub files: &'s [File],
    pub used_sets: &'s HashSet<Text>,
    pub catalog: &'s Catalog,
}

const WARNINGS: [fn(&Subject<'_>, &Rule, &mut Diagnostics); 12] = [
    constant_condition::check,
    deny_not_admissible::check,
    empty_selection::check,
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
    // Rules with holes in them would draw warnings that mending the errors takes away.
    let is_whole = !diagnostics.has_errors();
    subject.rules.rules.iter().for_each(|rule| no_referrers::check(subject, rule, diagnostics));
    if is_whole {
        conflicting_rules::check(subject, diagnostics);
        duplicate_rule::check(subject, diagnostics);
        unused::check_items(subject, diagnostics);
        for rule in &subject.rules.rules {
            WARNINGS.iter().for_each(|check| check(subject, rule, diagnostics));
        }
    }
    diagnostics.0.retain(|diagnostic| diagnostic.is_error() || !is_allowed(diagnostic, subject.rules));
}

/// Whether `# kmolt: allow(CODE)` stands on the diagnostic's line, above that line, or above its rule.
fn is_allowed(diagnostic: &Diagnostic, rules: &RuleSet) -> bool {
    let (source, start) = (&diagnostic.site.source, diagnostic.site.span.start);
    let allows = |comment: &str| {
        let codes =
            comment.trim().strip_prefix("kmolt:").and_then(|rest| rest.trim().strip_prefix("allow(")?.split_once(')'));
        codes.is_some_and(|(codes, _)| codes.split(',').any(|code| code.trim() == diagnostic.code.name()))
    };
    let starts = |sites: &mut dyn Iterator<Item = &crate::source::Site>| {
        sites
            .filter(|site| site.source.name == source.name && site.span.start <= start)
            .map(|site| site.span.start)
            .max()
    };
    let rule = starts(&mut rules.rules.iter().map(|rule| &rule.site))
        .filter(|rule| !source.text[*rule..start].contains("\n}"));
    source.text[start..source.line_end(start)].split('#').skip(1).any(allows)
        || rule.into_iter().chain([start]).any(|offset| source.comments_above(offset).any(allows))
}
