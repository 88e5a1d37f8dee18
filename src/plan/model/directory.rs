//! What is known under a name in a namespace. Many namespaces use the same names, so a lookup reads only its own.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::object::{Key, Text};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Slot {
    /// Of the name. It settles most comparisons, and names need no order.
    hash: u64,
    name: Text,
    namespace: Text,
    /// Tells apart the entries that are filed under one name.
    key: Key,
}

impl Slot {
    fn new((name, namespace): (&str, &str), key: Key) -> Slot {
        Slot { hash: FixedState::default().hash_one(name), name: name.into(), namespace: namespace.into(), key }
    }
}

/// An address is a name and a namespace.
#[derive(Debug)]
pub struct Directory<T>(BTreeMap<Slot, T>);

impl<T> Default for Directory<T> {
    fn default() -> Self {
        Directory(BTreeMap::new())
    }
}

impl<T> Directory<T> {
    pub fn insert(&mut self, address: (&str, &str), key: &Key, entry: T) {
        self.0.insert(Slot::new(address, key.clone()), entry);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn remove(&mut self, address: (&str, &str), key: &Key) {
        self.0.remove(&Slot::new(address, key.clone()));
    }

    /// The entries that the name may mean in the namespace. The empty namespace meets every other.
    pub fn near<'d>(&'d self, (name, namespace): (&str, &str)) -> impl Iterator<Item = (&'d Key, &'d T)> + use<'d, T> {
        let is_anywhere = namespace.is_empty();
        let unplaced = self.starting_at(name, "").take_while(move |(slot, _)| is_anywhere || slot.namespace.is_empty());
        let wanted = Text::from(namespace);
        let local =
            self.starting_at(name, namespace).take_while(move |(slot, _)| !is_anywhere && slot.namespace == wanted);
        unplaced.chain(local).map(|(slot, entry)| (&slot.key, entry))
    }

    /// The entries of `name`, from `namespace` on.
    fn starting_at<'d>(&'d self, name: &str, namespace: &str) -> impl Iterator<Item = (&'d Slot, &'d T)> + use<'d, T> {
        let wanted = Text::from(name);
        self.0.range(Slot::new((name, namespace), Key::default())..).take_while(move |(slot, _)| slot.name == wanted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lookup_finds_its_own_namespace_and_the_empty_one() {
        let mut directory = Directory::default();
        for (number, address) in [("web", ""), ("web", "a"), ("web", "b"), ("webs", "a")].into_iter().enumerate() {
            directory.insert(address, &Key::default(), number);
        }
        let near = |address| directory.near(address).map(|(_, number)| *number).collect::<Vec<_>>();
        assert_eq!(near(("web", "a")), [0, 1]);
        assert_eq!(near(("web", "c")), [0]);
        assert_eq!(near(("web", "")), [0, 1, 2]);
        assert_eq!(near(("we", "a")), [0; 0]);
    }
}
