//! What is shared while all the items are lowered.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::load::File;
use crate::diagnostic::Diagnostics;
use crate::ir::{Expr, KindPattern};
use crate::object::{Path, Text};
use crate::schema::Catalog;
use crate::source::Span;
use crate::syntax::tree::{FieldSet, Item};

/// A field set, and the file that defines it.
#[derive(Clone, Copy)]
pub struct DefinedSet<'c> {
    pub file: &'c File,
    pub set: &'c FieldSet,
}

pub struct Context<'c> {
    pub catalog: &'c Catalog,
    pub diagnostics: Diagnostics,
    /// A user's set may share its name with one of `std/kubernetes`, which can then gain sets without breaking anyone.
    pub user_sets: HashMap<&'c str, DefinedSet<'c>>,
    pub standard_sets: HashMap<&'c str, DefinedSet<'c>>,
    pub used_sets: HashSet<Text>,
    /// Paths that some rule requires. A CRD may lack them without keeping the rules from loading.
    pub required: Vec<(KindPattern, Path)>,
    /// The defaults of standard sets, which are lowered once however many kinds use them.
    pub standard_defaults: HashMap<(Arc<str>, Span), Arc<Expr>>,
    /// How many `all`s have been lowered. Each takes its id from this.
    pub others_count: usize,
    /// About how much memory the regexes so far take.
    pub regex_bytes: usize,
}

impl<'c> Context<'c> {
    pub fn new(files: &'c [File], catalog: &'c Catalog, diagnostics: Diagnostics) -> Context<'c> {
        let mut context = Context {
            catalog,
            diagnostics,
            user_sets: HashMap::new(),
            standard_sets: HashMap::new(),
            used_sets: HashSet::new(),
            required: Vec::new(),
            standard_defaults: HashMap::new(),
            others_count: 0,
            regex_bytes: 0,
        };
        for file in files {
            let sets = if file.standard { &mut context.standard_sets } else { &mut context.user_sets };
            for item in &file.items {
                if let Item::Fields(set) = item {
                    sets.entry(&set.name.text).or_insert(DefinedSet { file, set });
                }
            }
        }
        context
    }
}
