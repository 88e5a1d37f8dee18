//! How the sizes in a StatefulSet's claim templates change.

use crate::diagnostic::Severity;
use crate::eval::{Finding, Judge};
use crate::ir::Rule;
use crate::object::diff::{Additions, diff_under};
use crate::object::{Object, Path, Quantity, Segment, Text, Value};

pub const TEMPLATES: [&str; 2] = ["spec", "volumeClaimTemplates"];
/// In a template, and in a claim.
pub const SIZE: [&str; 4] = ["spec", "resources", "requests", "storage"];

/// A template that both objects have, with different sizes.
pub struct Resize {
    pub template: Text,
    /// Of the size in the new object.
    pub path: Path,
    pub old: Quantity,
    pub new: Quantity,
}

impl Resize {
    pub fn grows(&self) -> bool {
        self.new.nanos() > self.old.nanos()
    }
}

pub fn size_of(claim: &Value) -> Option<Quantity> {
    Quantity::of_field(claim.at(&SIZE)?)
}

pub fn resizes(old: &Object, new: &Object) -> Vec<Resize> {
    if !new.kind().is("apps", "StatefulSet") {
        return Vec::new();
    }
    let resize = |(position, template): (usize, &Value)| {
        let name = template.str_at(&["metadata", "name"])?;
        let earlier = old
            .value()
            .items_at(&TEMPLATES)
            .iter()
            .find(|earlier| earlier.str_at(&["metadata", "name"]) == Some(name))?;
        let path = Path::of(&TEMPLATES).join(&[Segment::Index(position)]).join(&Path::of(&SIZE).0);
        Some(Resize { template: name.into(), path, old: size_of(earlier)?, new: size_of(template)? })
    };
    new.value()
        .items_at(&TEMPLATES)
        .iter()
        .enumerate()
        .filter_map(resize)
        .filter(|resize| resize.old != resize.new)
        .collect()
}

/// The paths of the sizes, if some are larger and the templates differ in nothing else.
pub fn only_larger_sizes(old: &Object, new: &Object) -> Option<Vec<Path>> {
    let larger: Vec<Path> = resizes(old, new).into_iter().filter(Resize::grows).map(|resize| resize.path).collect();
    let changes = diff_under(old.value(), new.value(), &Path::of(&TEMPLATES), Additions::Reported);
    (!larger.is_empty() && changes.iter().all(|change| larger.contains(&change.path))).then_some(larger)
}

pub fn deny_smaller_templates(judge: &Judge<'_>, rule: &Rule) -> Vec<Finding> {
    let (Some(expansion), Some((_, old))) = (&rule.expansion, judge.old) else { return Vec::new() };
    let denial = |Resize { template, path, old, new }| {
        let message = format!("the claim template `{template}` goes from {old} to {new}, and a claim cannot shrink");
        Finding::new(rule, Severity::Deny, judge.written, message)
            .at([path])
            .by(&expansion.site)
            .help("keep the size, or move the data to a new StatefulSet")
    };
    resizes(old, judge.new).into_iter().filter(|resize| !resize.grows()).map(denial).collect()
}
