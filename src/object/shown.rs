//! Values as people may see them. Only [`Secrecy`] makes one, so no printer can forget to hide a Secret's.

use std::fmt;

use serde::{Serialize, Serializer};

use super::aligned_diff::{AlignedChange, aligned_diff};
use super::diff::Change;
use super::{Object, Path, Value, secret};

/// A value that is safe to print. A hidden one does not hold the value at all.
#[derive(Clone, Debug, PartialEq)]
pub struct Shown(Option<Value>);

impl Shown {
    /// `None` if it is hidden.
    pub fn value(&self) -> Option<&Value> {
        self.0.as_ref()
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(value) => value.fmt(f),
            None => f.write_str(secret::HIDDEN),
        }
    }
}

impl Serialize for Shown {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Some(value) => value.serialize(serializer),
            None => serializer.serialize_str(secret::HIDDEN),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ShownChange {
    pub path: Path,
    /// The same place for people, with keys instead of positions.
    pub keyed_path: Path,
    pub old: Option<Shown>,
    pub new: Option<Shown>,
    /// The items of a list have changed places. The values are their keys.
    pub is_reordering: bool,
}

/// The places in one object that may hold part of a Secret.
pub struct Secrecy {
    is_secret: bool,
    /// Where rules have copied a Secret's values to.
    copies: Vec<Path>,
}

impl Secrecy {
    pub fn new(object: &Object, copies: Vec<Path>) -> Secrecy {
        Secrecy { is_secret: secret::is_secret(object.value()), copies }
    }

    pub fn show(&self, path: &Path, value: Value) -> Shown {
        let is_hidden =
            (self.is_secret && secret::holds_values(path)) || self.copies.iter().any(|copy| copy.overlaps(path));
        if is_hidden { Shown(None) } else { Shown(Some(value)) }
    }

    pub fn show_changes(&self, changes: Vec<Change>) -> Vec<ShownChange> {
        changes.into_iter().map(|change| self.show_change(change)).collect()
    }

    /// How the content of an object changes, as a plan shows it.
    pub fn show_diff(&self, old: &Value, new: &Value) -> Vec<ShownChange> {
        let mut shown = Vec::new();
        for AlignedChange { change, keyed_path, is_reordering } in aligned_diff(old, new) {
            // The key of an item could itself be a copy.
            let keyed_path = if self.copies.is_empty() { keyed_path } else { change.path.clone() };
            shown.push(ShownChange { keyed_path, is_reordering, ..self.show_change(change) });
        }
        shown
    }

    fn show_change(&self, Change { path, old, new }: Change) -> ShownChange {
        ShownChange {
            old: old.map(|value| self.show(&path, value)),
            new: new.map(|value| self.show(&path, value)),
            keyed_path: path.clone(),
            path,
            is_reordering: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::value;

    #[test]
    fn what_holds_a_copy_or_lies_in_one_is_hidden() {
        let object = Object::new(value!({"apiVersion": "v1", "kind": "ConfigMap"}), None);
        let secrecy = Secrecy::new(&object, vec![Path::of(&["data", "copy"])]);
        let shown = |path: &[&str]| secrecy.show(&Path::of(path), "sesame".into());
        for path in [&["data"][..], &["data", "copy"], &["data", "copy", "part"]] {
            assert!(!format!("{0} {0:?} {1}", shown(path), value!(shown(path))).contains("sesame"));
        }
        assert_eq!(shown(&["data", "other"]).to_string(), r#""sesame""#);
    }
}
