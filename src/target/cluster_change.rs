//! What a target deploys to one cluster, before and after a change, in the form that the planner takes.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::rendering::RenderedUnit;
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::failure::Failure;
use crate::manifest;
use crate::object::placeholder::is_placeholder;
use crate::object::{Key, Object, Path, helm};
use crate::plan::{Delivery, Deployer, Unexamined, Unit};
use crate::schema::Catalog;

pub struct ClusterChange<'c> {
    /// `None` for the target's own.
    pub cluster: Option<String>,
    /// The units of all clusters. There are no earlier ones without a baseline.
    pub(super) earlier: &'c [RenderedUnit],
    pub(super) current: &'c [RenderedUnit],
    pub unexamined: Vec<Unexamined>,
    pub findings: Vec<Finding>,
    /// How many units the change does not reach, which were not rendered.
    pub skipped: usize,
}

/// The objects at one commit, each once and in its namespace.
pub struct Side {
    pub objects: Vec<Object>,
    pub delivery: Delivery,
}

/// Each unit's copy of one object, with the unit's position.
type Copies = Vec<(usize, Object)>;

struct Placed {
    units: Vec<Unit>,
    /// In the order of their first copies.
    keys: Vec<Key>,
    copies: HashMap<Key, Copies>,
}

impl ClusterChange<'_> {
    /// As they are rendered, the earlier ones first.
    pub fn objects(&self) -> impl Iterator<Item = &Object> + Clone {
        let units = self.earlier.iter().chain(self.current);
        units.filter(|rendered| rendered.unit.cluster == self.cluster).flat_map(|rendered| &rendered.objects)
    }

    /// Why an object's absence proves nothing, if something is missing.
    pub fn skipped_input(&self) -> Option<String> {
        let part = self.unexamined.first()?;
        Some(part.detail.as_ref().map_or(part.reason.clone(), |detail| format!("{} ({detail})", part.reason)))
    }

    /// The earlier side and the current one. `namespace` is for objects to which nothing gives one.
    pub fn sides(&mut self, catalog: &Catalog, namespace: &str) -> Result<(Side, Side), Failure> {
        let mut earlier = self.place(self.earlier, catalog, namespace)?;
        let mut current = self.place(self.current, catalog, namespace)?;
        for (key, copies) in current.copies.iter_mut().filter(|(_, copies)| copies.len() > 1) {
            let before = earlier.copies.get_mut(key);
            let is_changed = put_changed_copy_first(copies, &current.units, before, &earlier.units);
            if is_changed
                && let Some((position, _)) = copies.iter().find(|(_, other)| other.value() != copies[0].1.value())
            {
                let message = format!(
                    "{} deploys it too, with other content, so each will undo the other",
                    current.units[*position]
                );
                self.findings.push(Finding::new(FindingOrigin::Kmolt, Severity::Warn, &copies[0].1, message));
            }
        }
        let sides = (earlier.into_side(), current.into_side());
        if !self.earlier.is_empty() && self.skipped == 0 {
            self.findings.extend(in_unknown_namespaces(&sides.0, &sides.1));
        }
        Ok(sides)
    }

    fn place(&self, units: &[RenderedUnit], catalog: &Catalog, namespace: &str) -> Result<Placed, Failure> {
        let mut placed = Placed { units: Vec::new(), keys: Vec::new(), copies: HashMap::new() };
        for (position, rendered) in units.iter().enumerate() {
            let mut unit = rendered.unit.clone();
            let objects = if unit.cluster == self.cluster { rendered.objects.as_slice() } else { &[] };
            let mut own = Vec::new();
            for written in objects {
                let object = catalog.place(written.clone(), rendered.namespace.as_deref().unwrap_or(namespace));
                let lacks_namespace =
                    written.namespace().is_empty() && catalog.is_namespaced(written.kind()) == Some(true);
                if lacks_namespace && rendered.namespace.is_none() && unit.definition.is_some() {
                    unit.unplaced.insert(object.key().clone());
                }
                own.push(object);
            }
            for object in each_once(own, &unit)? {
                let copies = placed.copies.entry(object.key().clone()).or_default();
                if copies.is_empty() {
                    placed.keys.push(object.key().clone());
                }
                copies.push((position, object));
            }
            placed.units.push(unit);
        }
        Ok(placed)
    }
}

/// One warning for each namespace that Flux or Argo CD deploys to for the first time, if nothing creates it.
fn in_unknown_namespaces(earlier: &Side, current: &Side) -> Vec<Finding> {
    let mut known: HashSet<&str> = HashSet::from(["", "default", "kube-system", "kube-public"]);
    known.extend(earlier.objects.iter().map(Object::namespace));
    for object in &current.objects {
        if object.kind().is("", "Namespace") {
            known.insert(object.name());
        } else if current.delivery.unit_of(object.key()).creates_namespace {
            known.insert(object.namespace());
        }
    }
    let mut findings = Vec::new();
    for object in current.objects.iter().filter(|object| current.delivery.unit_of(object.key()).definition.is_some()) {
        if !is_placeholder(object.namespace()) && known.insert(object.namespace()) {
            let message = "nothing was deployed to its namespace before, and nothing that was rendered creates that";
            findings.push(
                Finding::new(FindingOrigin::Kmolt, Severity::Warn, object, message)
                    .at([Path::of(&["metadata", "namespace"])]),
            );
        }
    }
    findings
}

/// Argo CD takes the last of an object's copies. Helm runs a hook beside the object of the same name.
fn each_once(objects: Vec<Object>, unit: &Unit) -> Result<Vec<Object>, Failure> {
    if unit.definition.is_none() && unit.deployer == Deployer::Kmolt {
        return Ok(manifest::placed(objects, |object| object)?);
    }
    let mut positions: HashMap<Key, usize> = HashMap::new();
    let mut kept: Vec<Object> = Vec::new();
    for object in objects {
        match positions.get(object.key()) {
            Some(_) if helm::is_hook(&object) => {}
            Some(position) => kept[*position] = object,
            None => {
                positions.insert(object.key().clone(), kept.len());
                kept.push(object);
            }
        }
    }
    Ok(kept)
}

/// Of several units that deploy one object, the plan compares one whose copy is new or has changed, if there is one.
/// Returns whether there is.
fn put_changed_copy_first(
    copies: &mut Copies,
    units: &[Unit],
    earlier: Option<&mut Copies>,
    earlier_units: &[Unit],
) -> bool {
    let Some(earlier) = earlier else { return true };
    let positions: BTreeMap<&str, usize> = earlier
        .iter()
        .enumerate()
        .map(|(index, (position, _))| (earlier_units[*position].name.as_str(), index))
        .collect();
    let earlier_index = |position: usize| positions.get(units[position].name.as_str()).copied();
    let changed = copies.iter().position(|(position, copy)| {
        earlier_index(*position).is_none_or(|index| earlier[index].1.value() != copy.value())
    });
    copies.swap(0, changed.unwrap_or(0));
    earlier.swap(0, earlier_index(copies[0].0).unwrap_or(0));
    changed.is_some()
}

impl Placed {
    fn into_side(mut self) -> Side {
        let mut objects = Vec::new();
        let mut owners = HashMap::new();
        for key in self.keys {
            let copies = self.copies.remove(&key).unwrap_or_default();
            owners.insert(key, copies.iter().map(|(position, _)| *position).collect());
            objects.extend(copies.into_iter().next().map(|(_, object)| object));
        }
        if self.units.is_empty() {
            self.units.push(Unit::default());
        }
        Side { objects, delivery: Delivery { units: self.units, owners } }
    }
}
