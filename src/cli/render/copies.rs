//! Input that has an object more than once. Helm 4 sends a post-renderer its hooks too, and wants every document back.

use crate::failure::Failure;
use crate::manifest::{duplicate_error, repeated};
use crate::object::{Object, helm};
use crate::plan::Plan;

const MOST_COPIES: usize = 100;

/// Calls `render` on inputs that have each object once, until every copy has been rendered.
pub fn render_each_copy(
    objects: &[Object],
    render: impl Fn(&[Object]) -> (Vec<Object>, Plan),
) -> Result<(Vec<Object>, Plan), Failure> {
    let groups = repeated(objects);
    let Some(largest) = groups.iter().max_by_key(|copies| copies.len()) else { return Ok(render(objects)) };
    if largest.len() > MOST_COPIES {
        let key = objects[largest[0]].key();
        return Err(Failure::new(format!("{key} is in the input more often than the limit of {MOST_COPIES} times")));
    }
    let mut is_repeated = vec![false; objects.len()];
    for copies in &groups {
        let first = &objects[copies[0]];
        for position in copies {
            let copy = &objects[*position];
            if !helm::is_hook(copy) && !helm::are_copies(first, copy) {
                return Err(duplicate_error(first, copy).into());
            }
            is_repeated[*position] = true;
        }
    }

    let mut results = objects.to_vec();
    let mut findings = Plan::default();
    for pass in 0..largest.len() {
        let mut positions: Vec<usize> = (0..objects.len()).filter(|position| !is_repeated[*position]).collect();
        positions.extend(groups.iter().map(|copies| copies[pass.min(copies.len() - 1)]));
        let input: Vec<Object> = positions.iter().map(|position| objects[*position].clone()).collect();
        let (rendered, mut plan) = render(&input);
        // An early hook is rendered by the last pass, so only that one's findings are about it.
        plan.findings.retain(|finding| {
            pass + 1 == largest.len() || finding.severity.fails() || !helm::is_pre_hook(&finding.object)
        });
        findings.merge(plan);
        for (position, object) in positions.into_iter().zip(rendered) {
            // The first pass has the release's own objects. A hook that runs before those exist needs the last, of hooks.
            if pass == 0 || is_repeated[position] || helm::is_pre_hook(&object) {
                results[position] = object;
            }
        }
    }
    findings.sort();
    Ok((results, findings))
}
