//! What is known under a name in a namespace. Many namespaces use the same names, so a lookup reads only its own.

use std::collections::BTreeMap;

use crate::object::{Key, Text};

/// Each entry is filed under a name and a namespace, and told from its neighbours by a key.
#[derive(Debug)]
pub struct Directory<T>(BTreeMap<(Text, Text, Key), T>);

impl<T> Default for Directory<T> {
    fn default() -> Self {
        Directory(BTreeMap::new())
    }
}

impl<T> Directory<T> {
    pub fn insert(&mut self, (name, namespace): (&str, &str), key: &Key, entry: T) {
        self.0.insert((name.into(), namespace.into(), key.clone()), entry);
    }

    pub fn remove(&mut self, (name, namespace): (&str, &str), key: &Key) {
        self.0.remove(&(name.into(), namespace.into(), key.clone()));
    }

    /// The entries that `name` may mean in `namespace`. The empty namespace meets every other.
    pub fn near<'d>(&'d self, (name, namespace): (&str, &str)) -> impl Iterator<Item = (&'d Key, &'d T)> + use<'d, T> {
        let (name, namespace) = (Text::from(name), Text::from(namespace));
        let is_anywhere = namespace.is_empty();
        [Text::default()].into_iter().chain((!is_anywhere).then_some(namespace)).flat_map(move |namespace| {
            let name = name.clone();
            self.0
                .range((name.clone(), namespace.clone(), Key::default())..)
                .take_while(move |(place, _)| place.0 == name && (is_anywhere || place.1 == namespace))
                .map(|(place, entry)| (&place.2, entry))
        })
    }
}
