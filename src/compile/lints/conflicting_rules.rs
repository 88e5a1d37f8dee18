//! Two statements that would fight over one object.

use super::subject::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::{Rule, Set, When};
use crate::source::Site;

struct Conflict<'r> {
    first: &'r Site,
    second: &'r Site,
    /// What the first statement does, to follow "rule `NAME` also".
    what: String,
}

pub fn check(subject: &Subject<'_>, diagnostics: &mut Diagnostics) {
    let rules: Vec<&Rule> = subject
        .rules
        .rules
        .iter()
        .filter(|rule| rule.reacts() || rule.rotate.is_some() || rule.restart.is_some())
        .collect();
    for (index, later) in rules.iter().enumerate() {
        // A rule is compared with itself too, because two of its own statements can conflict.
        for earlier in rules[..=index].iter().filter(|earlier| surely_overlap(earlier, later)) {
            for Conflict { first, second, what } in conflicts(earlier, later) {
                // Within one rule each statement meets itself, and each pair comes up in both orders.
                if earlier.name == later.name && first.span >= second.span {
                    continue;
                }
                diagnostics
                    .add(Code::ConflictingRules, second.clone(), format!("rule `{}` also {what}", earlier.name))
                    .help(format!(
                        "remove this or the one at {}, or narrow the selections until they are disjoint",
                        first.place()
                    ));
            }
        }
    }
}

fn conflicts<'r>(earlier: &'r Rule, later: &'r Rule) -> Vec<Conflict<'r>> {
    let mut conflicts = Vec::new();
    if let (Some(first), Some(second)) = (&earlier.rotate, &later.rotate)
        && first.paths != second.paths
    {
        let what = "rotates these objects, on other paths".into();
        conflicts.push(Conflict { first: &first.site, second: &second.site, what });
    }
    if let (Some(first), Some(second)) = (&earlier.rotate, &later.restart) {
        conflicts.push(Conflict {
            first: &first.site,
            second: &second.site,
            what: "rotates these objects, which rolls their users already".into(),
        });
    }
    if let (Some(first), Some(second)) = (&earlier.restart, &later.rotate) {
        conflicts.push(Conflict {
            first: &first.site,
            second: &second.site,
            what: "restarts the users of these objects, which needs them to keep their names".into(),
        });
    }
    for first in &earlier.sets {
        conflicts.extend(later.all_sets().filter_map(|second| set_conflict(first, second)));
    }
    // Two `when`s may well exclude each other, which only evaluation can tell, so they are not compared.
    for first in earlier.whens.iter().flat_map(When::sets) {
        conflicts.extend(later.sets.iter().filter_map(|second| set_conflict(first, second)));
    }
    for first in &earlier.conditions {
        for second in later.conditions.iter().filter(|second| second.name == first.name) {
            let what = format!("keeps the condition `{}`", first.name);
            conflicts.push(Conflict { first: &first.site, second: &second.site, what });
        }
    }
    conflicts
}

fn set_conflict<'r>(first: &'r Set, second: &'r Set) -> Option<Conflict<'r>> {
    // Their `if`s may exclude each other.
    let guard = |set: &Set| set.guard.as_ref().map(ToString::to_string);
    let may_take_turns = first.guard.is_some() && second.guard.is_some() && guard(first) != guard(second);
    if may_take_turns || !first.path.overlaps(&second.path) {
        return None;
    }
    Some(Conflict { first: &first.site, second: &second.site, what: format!("sets `{}`", first.path) })
}

/// Whether the two selections share objects for all that can be seen. A `where` may keep them apart.
fn surely_overlap(a: &Rule, b: &Rule) -> bool {
    let filter = |rule: &Rule| rule.selection.filter.as_ref().map(ToString::to_string);
    let may_be_apart = filter(a) != filter(b);
    a.selection.overlaps(&b.selection) && !may_be_apart
}
