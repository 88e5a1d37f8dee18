//! Which objects of a kind are meant.

use std::collections::BTreeSet;

use crate::ir::Selection;
use crate::object::labels::Selector;
use crate::object::{Glob, Object, Text};

/// It says nothing of a cluster-scoped kind, whose objects are always all meant.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Namespaces {
    #[default]
    All,
    Only(BTreeSet<Text>),
}

impl Namespaces {
    /// Where the neighbours of objects in `namespaces` are. Those of a cluster-scoped object may be anywhere.
    pub fn around<'n>(namespaces: impl IntoIterator<Item = &'n str>) -> Namespaces {
        let names: BTreeSet<Text> = namespaces.into_iter().map(Text::from).collect();
        if names.contains("") { Namespaces::All } else { Namespaces::Only(names) }
    }

    fn of_globs(globs: &[Glob]) -> Namespaces {
        match globs.iter().map(Glob::literal).collect::<Option<Vec<_>>>() {
            Some(names) if !names.is_empty() => Namespaces::around(names),
            _ => Namespaces::All,
        }
    }

    pub fn union(&self, other: &Namespaces) -> Namespaces {
        match (self, other) {
            (Namespaces::Only(ours), Namespaces::Only(theirs)) => Namespaces::Only(ours | theirs),
            _ => Namespaces::All,
        }
    }

    pub fn intersection(&self, other: &Namespaces) -> Namespaces {
        match (self, other) {
            (Namespaces::Only(ours), Namespaces::Only(theirs)) => Namespaces::Only(ours & theirs),
            (Namespaces::All, narrower) | (narrower, Namespaces::All) => narrower.clone(),
        }
    }

    /// Each namespace to make a request in, for a kind that is or is not `namespaced`. `None` is all of them at once.
    pub fn each(&self, namespaced: bool) -> Vec<Option<&str>> {
        match self {
            Namespaces::Only(names) if namespaced => names.iter().map(|name| Some(name.as_str())).collect(),
            _ => vec![None],
        }
    }
}

/// The default is every object.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    pub namespaces: Namespaces,
    pub labels: Selector,
    pub name: Option<Text>,
}

impl Scope {
    pub fn within(namespaces: Namespaces) -> Scope {
        Scope { namespaces, ..Scope::default() }
    }

    /// As much of `selection` as the API server can select by.
    pub fn of_selection(selection: &Selection) -> Scope {
        Scope {
            namespaces: Namespaces::of_globs(&selection.namespaces),
            labels: selection.labels.clone(),
            name: if let [only] = selection.names.as_slice() { only.literal().map(Text::from) } else { None },
        }
    }

    /// Widens this scope until it covers `other` too.
    pub fn include(&mut self, other: &Scope) {
        self.namespaces = self.namespaces.union(&other.namespaces);
        self.labels.0.retain(|requirement| other.labels.0.contains(requirement));
        if self.name != other.name {
            self.name = None;
        }
    }
}

/// The part of the cluster that one evaluator acts on. It still sees every referrer.
#[derive(Clone, Debug, Default)]
pub struct Shard {
    /// Empty for all.
    pub namespaces: BTreeSet<Text>,
    pub labels: Selector,
}

impl Shard {
    pub fn has_namespace(&self, namespace: &str) -> bool {
        self.namespaces.is_empty() || self.namespaces.contains(namespace)
    }

    pub fn holds(&self, object: &Object) -> bool {
        self.has_namespace(object.namespace()) && self.labels.matches(object.value())
    }

    pub(super) fn as_namespaces(&self) -> Namespaces {
        if self.namespaces.is_empty() { Namespaces::All } else { Namespaces::Only(self.namespaces.clone()) }
    }
}
