//! A `set` whose value, or whose `when`, reads the field that it writes.

use super::subject::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::reads::Reads;
use crate::ir::{Rule, Set};

pub fn check(_: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    for set in &rule.sets {
        check_set(set, &Reads::of([&set.value], &rule.lets), diagnostics);
    }
    for when in &rule.whens {
        for set in when.sets() {
            check_set(set, &Reads::of([&when.condition, &set.value], &rule.lets), diagnostics);
        }
    }
}

fn check_set(set: &Set, reads: &Reads, diagnostics: &mut Diagnostics) {
    if reads.this.touches(&set.path.0) {
        let message = format!("`{}` is computed from itself, so it may never settle", set.path);
        diagnostics.add(Code::SetFeedsItself, set.site.clone(), message).help("compute it from other fields");
    }
}
