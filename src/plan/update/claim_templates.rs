//! How the sizes in a StatefulSet's claim templates change.

use crate::diagnostic::Severity;
use crate::eval::{Finding, Judge};
use crate::ir::Rule;
use crate::object::diff::{Additions, diff_under};
use crate::object::{Object, Path, Quantity, Segment, Text, Value};

pub const TEMPLATES: [&str; 2] = ["spec", "volumeClaimTemplates"];
/// In a template, and in a claim.
pub const SIZE: [&str; 4] = ["spec", "resources", "requests", "storage"];

/// The size that one claim template asks for.
pub struct TemplateSize {
    pub template: Text,
    pub path: Path,
    pub size: Quantity,
}

/// A template that both objects have, with different sizes.
pub struct Resize {
    pub old: Quantity,
    pub new: TemplateSize,
}

impl Resize {
    pub fn grows(&self) -> bool {
        self.new.size.nanos() > self.old.nanos()
    }
}

pub fn size_of(claim: &Value) -> Option<Quantity> {
    Quantity::of_field(claim.at(&SIZE)?)
}

pub fn template_sizes(set: &Object) -> Vec<TemplateSize> {
    if !set.kind().is("apps", "StatefulSet") {
        return Vec::new();
    }
    let size = |(position, template): (usize, &Value)| {
        let path = Path::of(&TEMPLATES).join(&[Segment::Index(position)]).join(&Path::of(&SIZE).0);
        Some(TemplateSize { template: template.str_at(&["metadata", "name"])?.into(), path, size: size_of(template)? })
    };
    set.value().items_at(&TEMPLATES).iter().enumerate().filter_map(size).collect()
}

pub fn resizes(old: &Object, new: &Object) -> Vec<Resize> {
    let earlier = template_sizes(old);
    let resize =
        |new: TemplateSize| Some(Resize { old: earlier.iter().find(|old| old.template == new.template)?.size, new });
    template_sizes(new).into_iter().filter_map(resize).filter(|resize| resize.old != resize.new.size).collect()
}

/// The paths of the sizes, if some are larger and the templates differ in nothing else.
pub fn only_larger_sizes(old: &Object, new: &Object) -> Option<Vec<Path>> {
    let larger: Vec<Path> = resizes(old, new).into_iter().filter(Resize::grows).map(|resize| resize.new.path).collect();
    let changes = diff_under(old.value(), new.value(), &Path::of(&TEMPLATES), Additions::Reported);
    (!larger.is_empty() && changes.iter().all(|change| larger.contains(&change.path))).then_some(larger)
}

pub fn deny_smaller_templates(judge: &Judge<'_>, rule: &Rule) -> Vec<Finding> {
    let (Some(expansion), Some((_, old))) = (&rule.expansion, judge.old) else { return Vec::new() };
    let denial = |Resize { old, new: TemplateSize { template, path, size } }| {
        let message = format!("the claim template `{template}` goes from {old} to {size}, and a claim cannot shrink");
        Finding::new(rule, Severity::Deny, judge.written, message)
            .at([path])
            .by(&expansion.site)
            .help("keep the size, or move the data to a new StatefulSet")
    };
    resizes(old, judge.new).into_iter().filter(|resize| !resize.grows()).map(denial).collect()
}
