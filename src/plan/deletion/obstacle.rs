//! Why an object may not be deleted.

use crate::object::{Object, marks};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeldBy {
    Data,
    User,
    /// Something could not be read.
    Gap,
    /// Its own marks, or what the manifests say.
    Other,
}

#[derive(Clone, Debug)]
pub struct Obstacle {
    pub held_by: HeldBy,
    /// A clause, such as "it holds data".
    pub reason: String,
    /// How to release the object.
    pub help: String,
}

impl Obstacle {
    pub fn new(held_by: HeldBy, reason: impl Into<String>, help: impl Into<String>) -> Obstacle {
        Obstacle { held_by, reason: reason.into(), help: help.into() }
    }

    /// Whether it may go away by itself, so that it is worth looking again.
    pub fn may_pass(&self) -> bool {
        matches!(self.held_by, HeldBy::User | HeldBy::Gap)
    }
}

/// The advice that ends a help: how to consent to the deletion of `object`.
pub fn consent(object: &Object) -> String {
    format!("annotate the live {} with `{}: \"true\"`", object.key(), marks::ALLOW_DELETE)
}
