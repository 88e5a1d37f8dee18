//! Named items of one sort, from all files.

use std::collections::HashMap;

use super::load::{File, Library};

/// An item, and the file that it is in.
pub struct Defined<'c, T> {
    pub file: &'c File,
    pub item: &'c T,
}

impl<T> Clone for Defined<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Defined<'_, T> {}

/// A user's item may share its name with a standard one, so the standard files can gain items without breaking anyone.
pub struct Definitions<'c, T> {
    user: HashMap<&'c str, Defined<'c, T>>,
    standard: HashMap<&'c str, Defined<'c, T>>,
    of_projects: HashMap<&'c str, Defined<'c, T>>,
}

impl<T> Default for Definitions<'_, T> {
    fn default() -> Self {
        Definitions { user: HashMap::new(), standard: HashMap::new(), of_projects: HashMap::new() }
    }
}

impl<'c, T> Definitions<'c, T> {
    /// Of two with one name the first stays. `names.rs` reports the second.
    pub fn add(&mut self, name: &'c str, file: &'c File, item: &'c T) {
        let items = match file.library {
            Library::Standard => &mut self.standard,
            Library::Project => &mut self.of_projects,
            Library::User => &mut self.user,
        };
        items.entry(name).or_insert(Defined { file, item });
    }

    /// What `name` means in a file of `library`.
    pub fn find(&self, library: Library, name: &str) -> Option<Defined<'c, T>> {
        let own = match library {
            Library::Standard => None,
            Library::Project => self.of_projects.get(name),
            Library::User => self.user.get(name),
        };
        own.or(self.standard.get(name)).copied()
    }

    pub fn names(&self) -> impl Iterator<Item = &'c str> {
        self.user.keys().chain(self.standard.keys()).copied()
    }
}
