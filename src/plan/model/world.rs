//! The live objects, indexed by what they refer to, what they are revisions of, and what `all` asks for.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::OnceLock;

use super::directory::Directory;
use super::evidence::{Evidence, Neighbours};
use super::family::family_key;
use super::record;
use super::references::{Reference, references};
use super::{Context, Grounds, Propagation, Step};
use crate::eval::{Bucket, Joins};
use crate::ir::{Others, Selection};
use crate::object::{GroupKind, Key, Object, Store, Text, marks};

#[derive(Debug, Default)]
pub struct World {
    objects: Store,
    /// The same objects at other versions, for rules that name one.
    views: HashMap<Key, Vec<Object>>,
    /// For each name, the objects that refer to something called so.
    referrers: Directory<()>,
    /// The names of the objects that may be revisions of each key.
    families: BTreeMap<Key, BTreeSet<Text>>,
    /// For each name, the sources and possible revisions that are called so.
    revised: Directory<()>,
    pub joins: Joins,
    /// Kinds that could not be listed, and why. While one may refer to a revision, that revision stays.
    pub unlisted: BTreeMap<GroupKind, String>,
    /// API groups that did not answer, and why.
    pub unavailable_groups: BTreeMap<Text, String>,
    /// The records of recreations, by their label.
    records: BTreeMap<Text, BTreeSet<Key>>,
    evidence: Evidence,
    /// Over the objects and the evidence. Few plans delete anything, so it is built when it is first asked.
    neighbours: OnceLock<Neighbours>,
}

/// What a change to the world may affect.
#[derive(Debug, Default)]
pub struct Touched {
    pub previous: Option<Object>,
    pub buckets: Vec<Bucket>,
}

impl World {
    pub fn new(context: Context<'_>, objects: impl IntoIterator<Item = Object>) -> World {
        let objects = objects.into_iter();
        let mut world = World::default();
        world.objects.reserve(objects.size_hint().0);
        for object in objects {
            world.insert(context, object);
        }
        world
    }

    pub fn objects(&self) -> &Store {
        &self.objects
    }

    pub fn get(&self, key: &Key) -> Option<&Object> {
        self.objects.get(key)
    }

    /// The object at a version that `selection` reads.
    pub fn view(&self, key: &Key, selection: &Selection) -> Option<&Object> {
        self.get(key)
            .into_iter()
            .chain(self.views.get(key).into_iter().flatten())
            .find(|object| selection.admits_kind(object))
    }

    pub fn insert(&mut self, context: Context<'_>, object: Object) -> Touched {
        let mut touched = self.remove(context, object.key());
        touched.buckets.extend(self.index(context, &object));
        self.objects.insert(object);
        touched
    }

    /// Adds `object` to every index, and returns the buckets that have changed.
    fn index(&mut self, context: Context<'_>, object: &Object) -> Vec<Bucket> {
        for reference in references(context.rules, object) {
            self.referrers.insert(reference.address(), object.key(), ());
        }
        let family = family_key(context.rules, object);
        if family.is_some() || object.is_source() {
            self.revised.insert(object.key().address(), object.key(), ());
        }
        if let Some(family) = family {
            self.families.entry(family).or_default().insert(object.name().into());
        }
        if let Some(label) = object.mark(marks::RECREATION) {
            self.records.entry(label.into()).or_default().insert(object.key().clone());
        }
        if let Some(neighbours) = self.neighbours.get_mut() {
            neighbours.insert(context, object);
        }
        if is_joined(context, object) {
            self.joins.insert(context.rules, &context.seen(object), |_| true)
        } else {
            Vec::new()
        }
    }

    pub fn remove(&mut self, context: Context<'_>, key: &Key) -> Touched {
        self.evidence.objects.remove(key);
        let Some(object) = self.objects.remove(key) else { return Touched::default() };
        if let Some(neighbours) = self.neighbours.get_mut() {
            neighbours.remove(context, &object);
        }
        if let Some(label) = object.mark(marks::RECREATION)
            && let Some(keys) = self.records.get_mut(label)
        {
            keys.remove(key);
            if keys.is_empty() {
                self.records.remove(label);
            }
        }
        for reference in references(context.rules, &object) {
            self.referrers.remove(reference.address(), key);
        }
        self.revised.remove(key.address(), key);
        if let Some(family) = family_key(context.rules, &object)
            && let Some(names) = self.families.get_mut(&family)
        {
            names.remove(&key.name);
            if names.is_empty() {
                self.families.remove(&family);
            }
        }
        let buckets = if is_joined(context, &object) {
            self.joins.remove(context.rules, &context.seen(&object), |_| true)
        } else {
            Vec::new()
        };
        Touched { previous: Some(object), buckets }
    }

    /// Replaces or, with `None`, removes the object as it reads at another version.
    pub fn set_view(&mut self, context: Context<'_>, key: &Key, version: &str, view: Option<Object>) -> Touched {
        let names_version =
            |others: &Others| others.selection.kinds.iter().any(|kind| kind.version.as_deref() == Some(version));
        let views = self.views.entry(key.clone()).or_default();
        let previous = views.iter().position(|known| known.version() == version).map(|index| views.remove(index));
        views.extend(view.clone());
        if views.is_empty() {
            self.views.remove(key);
        }
        let mut buckets = Vec::new();
        if let Some(previous) = &previous {
            buckets.extend(self.joins.remove(context.rules, previous, names_version));
        }
        if let Some(view) = &view {
            buckets.extend(self.joins.insert(context.rules, view, names_version));
        }
        Touched { previous, buckets }
    }

    pub fn view_at(&self, key: &Key, version: &str) -> Option<&Object> {
        self.views.get(key)?.iter().find(|view| view.version() == version)
    }

    /// The sources and possible revisions that `reference` names.
    pub fn named_by<'w>(&'w self, reference: &'w Reference<'_>) -> impl Iterator<Item = &'w Object> {
        self.revised
            .near(reference.address())
            .filter(|(key, ())| reference.names(key))
            .filter_map(|(key, ())| self.get(key))
    }

    pub fn views_of<'w>(&'w self, kind: &'w GroupKind, version: &'w str) -> impl Iterator<Item = &'w Object> {
        self.views.values().flatten().filter(move |view| view.kind() == kind && view.version() == version)
    }

    /// Changes the world as the steps would.
    pub fn execute(&mut self, context: Context<'_>, steps: &[Step]) {
        for step in steps {
            let orphans = step.grounds() == Some(Grounds::Recreation(Propagation::Orphaning));
            if step.grounds().is_some()
                && !orphans
                && let Some(uid) = step.live.as_ref().and_then(Object::uid)
            {
                self.evidence.gone.insert(uid.into());
            }
            match &step.after {
                Some(after) => self.insert(context, after.clone()),
                None => self.remove(context, step.object.key()),
            };
        }
    }

    /// Each object that names `key`, with the places where it does.
    pub fn referrers_of<'w, 'r>(&'w self, context: Context<'r>, key: &Key) -> Vec<(&'w Object, Vec<Reference<'r>>)> {
        let candidates: BTreeSet<&Key> = self.referrers.near(key.address()).map(|(referrer, ())| referrer).collect();
        let mut referrers = Vec::new();
        for referrer in candidates.into_iter().filter(|other| *other != key).filter_map(|other| self.get(other)) {
            let mut naming = references(context.rules, referrer);
            naming.retain(|reference| reference.names(key));
            if !naming.is_empty() {
                referrers.push((referrer, naming));
            }
        }
        referrers
    }

    /// Whether a `used by` referrer names `key`.
    pub fn is_in_use(&self, context: Context<'_>, key: &Key) -> bool {
        self.referrers_of(context, key)
            .iter()
            .any(|(_, references)| references.iter().any(|reference| reference.follows(key)))
    }

    /// The objects that are labelled as records of a recreation of `key`.
    pub fn records_of(&self, key: &Key) -> Vec<&Object> {
        if self.records.is_empty() {
            return Vec::new();
        }
        self.records.get(record::label_of(key).as_str()).into_iter().flatten().filter_map(|key| self.get(key)).collect()
    }

    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    pub fn evidence_mut(&mut self) -> &mut Evidence {
        self.neighbours.take();
        &mut self.evidence
    }

    /// A live object, whether the plan may act on it or it is only evidence.
    pub fn known(&self, key: &Key) -> Option<&Object> {
        self.get(key).or_else(|| self.evidence.objects.get(key))
    }

    pub fn neighbours(&self, context: Context<'_>) -> &Neighbours {
        self.neighbours.get_or_init(|| {
            let mut neighbours = Neighbours::default();
            for object in self.objects.iter().chain(self.evidence.objects.iter()).chain(self.evidence.unapplied.iter())
            {
                neighbours.insert(context, object);
            }
            neighbours
        })
    }

    pub fn families(&self) -> impl Iterator<Item = &Key> {
        self.families.keys()
    }

    /// The objects whose marks or names say that they are revisions of `family`. No rule has been asked yet.
    pub fn candidates_of<'w>(&'w self, family: &'w Key) -> impl Iterator<Item = &'w Object> {
        self.families.get(family).into_iter().flatten().filter_map(|name| self.get(&family.named(name)))
    }
}

fn is_joined(context: Context<'_>, object: &Object) -> bool {
    context.rules.others().any(|others| others.selection.admits_kind(object))
}
