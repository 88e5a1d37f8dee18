//! Pod specs that a CRD embeds.

use super::field::Field;
use super::guess::Guess;
use crate::ir::RuleSet;
use crate::object::{GroupKind, Path, Segment};
use crate::schema::Schema;

/// The path of the pod spec that `field` is, or holds without declaring it.
pub fn pod_spec_at(field: &Field<'_>) -> Option<Path> {
    let container = field.property("containers").and_then(|containers| containers.at(&["items", "properties"]));
    if container.is_some_and(|fields| fields.get("image").is_some()) && field.property("volumes").is_some() {
        return Some(field.path.clone());
    }
    let name = field.name.to_lowercase();
    let is_template = name.ends_with("podtemplate")
        || name.ends_with("podtemplatespec")
        || (name == "template" && field.description.contains("pod"));
    (field.is_schemaless() && is_template).then(|| field.path.child("spec"))
}

/// The template around a pod spec, if an alias can stand for it.
pub fn template_of(spec: &Path) -> Option<Path> {
    let (last, template) = spec.0.split_last()?;
    let is_plain = template.iter().all(|segment| segment.as_field().is_some());
    (*last == Segment::field("spec") && is_plain && !template.is_empty()).then(|| Path(template.to_vec()))
}

/// A field set of `std/kubernetes` that lists the references of a pod spec to one kind.
pub struct PodSet {
    pub name: &'static str,
    pub target: GroupKind,
    paths: Vec<Path>,
}

pub struct PodSets([PodSet; 2]);

impl PodSets {
    /// The sets' paths are read off the facts about a PodTemplate, which has nothing else.
    pub fn of(built_in: &RuleSet) -> PodSets {
        let pod_template = GroupKind::new("", "PodTemplate");
        let set = |name, kind| {
            let target = GroupKind::new("", kind);
            let facts = built_in
                .referrers_of(&target)
                .filter(|fact| fact.kinds.iter().any(|kind| kind.matches_kind(&pod_template)));
            let paths = facts.flat_map(|fact| &fact.paths).map(|path| Path(path.0[2..].to_vec())).collect();
            PodSet { name, target, paths }
        };
        PodSets([set("pod-config-map-references", "ConfigMap"), set("pod-secret-references", "Secret")])
    }

    /// A set with a path that the schema lacks would be an error.
    pub fn that_fit<'s>(&'s self, schema: &'s Schema, spec: &'s Path) -> impl Iterator<Item = &'s PodSet> {
        self.0.iter().filter(|set| set.paths.iter().all(|path| schema.shape().at(&spec.join(&path.0).0).is_some()))
    }
}

impl PodSet {
    /// Whether the set, under `spec`, has the place that was guessed.
    pub fn has(&self, spec: &Path, guess: &Guess) -> bool {
        guess.target == self.target && self.paths.iter().any(|path| guess.path.covers(&spec.join(&path.0)))
    }
}
