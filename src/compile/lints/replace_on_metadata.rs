//! `rotate` or `recreate` on fields that can be changed in place.

use super::subject::Subject;
use crate::diagnostic::{Code, Diagnostics};
use crate::ir::Rule;

pub fn check(_: &Subject<'_>, rule: &Rule, diagnostics: &mut Diagnostics) {
    let rotations = rule.rotate.iter().map(|rotate| (&rotate.paths, &rotate.site));
    let recreates = rule.recreates.iter().map(|recreate| (&recreate.fields.paths, &recreate.site));
    for (paths, site) in rotations.chain(recreates) {
        if let Some(path) = paths.iter().find(|path| path.starts_at("metadata") || path.starts_at("status")) {
            diagnostics
                .add(Code::ReplaceOnMetadata, site.clone(), format!("a change to `{path}` would replace the object"))
                .help("metadata is patched in place, and controllers write status; name paths of the spec or data");
        }
    }
}
