//! A `set` whose value, or whose `when`, reads the field that it writes.

use super::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::Rule;
use crate::ir::reads::Reads;

pub fn check(_: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    let plain = rule.sets.iter().map(|set| (set, None));
    for (set, condition) in
        plain.chain(rule.whens.iter().flat_map(|when| when.sets().map(|set| (set, Some(&when.condition)))))
    {
        let reads = Reads::of(condition.into_iter().chain([&set.value]), &rule.lets);
        if reads.this.touches(&set.path.0) {
            diagnostics
                .add(
                    Code::SetFeedsItself,
                    set.site.clone(),
                    format!("`{}` is computed from itself, so it may never settle", set.path),
                )
                .help("compute it from other fields");
        }
    }
}
