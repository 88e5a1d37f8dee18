//! What a target comes to at one commit.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::problem::Gap;
use super::repository::Content;
use crate::failure::Failure;
use crate::object::origin::{LazyPlace, Place};
use crate::object::{Object, Value};
use crate::plan::Unit;

#[derive(Clone)]
pub struct RenderedUnit {
    pub unit: Unit,
    /// Where its target is described.
    pub target_place: Place,
    /// For the objects that name none.
    pub namespace: Option<String>,
    pub objects: Vec<Object>,
    pub gaps: Vec<Gap>,
    pub failure: Option<Failure>,
    /// The failure is not this change's fault, and so no error.
    pub is_excused: bool,
    /// Mistakes that do not stop the rendering.
    pub warnings: Vec<String>,
    /// The digest of each file that it was made from, by its path, and of any other input.
    pub inputs: BTreeMap<String, [u8; 32]>,
    /// If Flux reinstalls the release when its chart gets another name.
    pub chart_name: Option<String>,
    pub has_remote_chart: bool,
    /// A local chart that Flux packages again only when its version changes.
    pub packaged_chart: Option<PackagedChart>,
    /// If no tool has been run for it, so that it has no objects: what the tools would have been given.
    pub skipped: Option<Vec<Arc<Content>>>,
    /// What the target's units have looked for and not found. Only the first unit has these.
    pub wanted: Vec<Wanted>,
}

/// A ConfigMap, a Secret or a source that Flux reads.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wanted {
    pub name: String,
    pub is_source: bool,
}

#[derive(Clone, PartialEq)]
pub struct PackagedChart {
    pub version: String,
    pub digests: Vec<[u8; 32]>,
}

impl RenderedUnit {
    pub fn new(unit: Unit, target_place: Place) -> RenderedUnit {
        RenderedUnit {
            unit,
            target_place,
            namespace: None,
            objects: Vec::new(),
            gaps: Vec::new(),
            failure: None,
            is_excused: false,
            warnings: Vec::new(),
            inputs: BTreeMap::new(),
            chart_name: None,
            has_remote_chart: false,
            packaged_chart: None,
            skipped: None,
            wanted: Vec::new(),
        }
    }

    /// A unit that `definition` describes, which `parent` deploys.
    pub fn defined_by(definition: &Object, parent: &RenderedUnit, mut unit: Unit) -> RenderedUnit {
        unit.name = match &parent.unit.cluster {
            Some(cluster) => format!("{} on {cluster}", definition.key()),
            None => definition.key().to_string(),
        };
        unit.definition = Some(definition.clone());
        unit.parent = Some(parent.unit.name.clone());
        unit.cluster = unit.cluster.or(parent.unit.cluster.clone());
        RenderedUnit::new(unit, parent.target_place.clone())
    }

    /// Whether the two are made from the same files and settings.
    pub fn has_inputs_of(&self, other: &RenderedUnit) -> bool {
        self.inputs == other.inputs
            && self.spec() == other.spec()
            && self.namespace == other.namespace
            && self.gaps == other.gaps
            && self.skipped.is_some() == other.skipped.is_some()
    }

    fn spec(&self) -> Option<&Value> {
        self.unit.definition.as_ref()?.value().get("spec")
    }

    /// Where it is described.
    pub fn fallback(&self) -> LazyPlace {
        match self.unit.definition.as_ref().and_then(Object::origin) {
            Some(origin) => LazyPlace::Of(origin.clone()),
            None => LazyPlace::Known(self.target_place.clone()),
        }
    }

    /// `object`, of a kind that is known to have a namespace, with the one that it gets here.
    pub fn placed(&self, object: &Object) -> Object {
        if !object.namespace().is_empty() {
            return object.clone();
        }
        object.edited(|value| value.set_at(&["metadata", "namespace"], self.namespace.as_deref().unwrap_or("default")))
    }
}

pub fn by_name(units: &[RenderedUnit]) -> HashMap<&str, &RenderedUnit> {
    units.iter().map(|rendered| (rendered.unit.name.as_str(), rendered)).collect()
}
