//! Two statements that would fight over one object.

use super::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::Rule;
use crate::source::Site;

pub fn check(subject: &Subject<'_>, diagnostics: &mut Diagnostics) {
    let rules: Vec<&Rule> = subject.rules.rules.iter().filter(|rule| rule.reacts() || rule.rotate.is_some()).collect();
    for (index, later) in rules.iter().enumerate() {
        for earlier in rules[..=index].iter().filter(|earlier| surely_meet(earlier, later)) {
            let mut report = |first: &Site, second: &Site, what: String| {
                if earlier.name != later.name || first.span < second.span {
                    diagnostics
                        .add(Code::ConflictingRules, second.clone(), format!("rule `{}` also {what}", earlier.name))
                        .help(format!(
                            "remove this or the one at {}, or narrow the selections until they are disjoint",
                            first.place()
                        ));
                }
            };
            if let (Some(first), Some(second)) = (&earlier.rotate, &later.rotate)
                && first.paths != second.paths
            {
                report(&first.site, &second.site, "rotates these objects, on other paths".into());
            }
            // Two `when`s may well exclude each other, which only evaluation can tell.
            for (index, first) in earlier.all_sets().enumerate() {
                let rivals = if index < earlier.sets.len() { usize::MAX } else { later.sets.len() };
                for second in later.all_sets().take(rivals).filter(|second| second.path.overlaps(&first.path)) {
                    report(&first.site, &second.site, format!("sets `{}`", first.path));
                }
            }
            for first in &earlier.conditions {
                for second in later.conditions.iter().filter(|second| second.name == first.name) {
                    report(&first.site, &second.site, format!("keeps the condition `{}`", first.name));
                }
            }
        }
    }
}

/// Whether the two selections share objects for all that can be seen. A `where` may keep them apart.
fn surely_meet(a: &Rule, b: &Rule) -> bool {
    let filter = |rule: &Rule| rule.selection.filter.as_ref().map(ToString::to_string);
    let may_be_apart = filter(a) != filter(b);
    a.selection.overlaps(&b.selection) && !may_be_apart
}
