//! What is shared while all the items are lowered.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::definitions::Definitions;
use super::load::{File, Library};
use super::types::Ty;
use crate::diagnostic::Diagnostics;
use crate::ir::{Alias, Expr, KindPattern};
use crate::object::{Path, Text};
use crate::schema::Catalog;
use crate::source::{Site, Span};
use crate::syntax::tree::{FieldSet, Function, Item, KindSet};

/// An `alias` fact.
pub struct AliasFact {
    pub kinds: Vec<KindPattern>,
    pub alias: Alias,
    pub library: Library,
    pub site: Site,
}

pub struct Context<'c> {
    pub catalog: &'c Catalog,
    pub diagnostics: Diagnostics,
    pub field_sets: Definitions<'c, FieldSet>,
    pub kind_sets: Definitions<'c, KindSet>,
    pub functions: Definitions<'c, Function>,
    pub params: Definitions<'c, Function>,
    /// The standard ones first.
    pub aliases: Vec<AliasFact>,
    /// The values that replace the defaults of params, with their types.
    pub param_values: HashMap<Text, (Expr, Ty<'c>)>,
    /// Where an expression depends on a param.
    pub param_uses: Vec<Site>,
    pub used_params: HashSet<Text>,
    /// The functions and params that have errors of their own, by the id of their name's site.
    pub broken_functions: HashSet<(Arc<str>, Span)>,
    /// How many nodes inlining has made so far.
    pub inlined_nodes: usize,
    pub used_sets: HashSet<Text>,
    /// Paths that some rule requires. A CRD may lack them without keeping the rules from loading.
    pub required: Vec<(KindPattern, Path)>,
    /// The defaults of standard sets, which are lowered once however many kinds use them.
    pub standard_defaults: HashMap<(Arc<str>, Span), Arc<Expr>>,
    /// How many `all`s have been lowered. Each takes its id from this.
    pub others_count: usize,
    /// About how much memory the regexes so far take.
    pub regex_bytes: usize,

    /// Patterns were written for the API server, so they are read exactly as Go reads them.
    pub has_go_patterns: bool,
}

impl<'c> Context<'c> {
    pub fn new(files: &'c [File], catalog: &'c Catalog, diagnostics: Diagnostics) -> Context<'c> {
        let mut context = Context {
            catalog,
            diagnostics,
            field_sets: Definitions::default(),
            kind_sets: Definitions::default(),
            functions: Definitions::default(),
            params: Definitions::default(),
            aliases: Vec::new(),
            param_values: HashMap::new(),
            param_uses: Vec::new(),
            used_params: HashSet::new(),
            broken_functions: HashSet::new(),
            inlined_nodes: 0,
            used_sets: HashSet::new(),
            required: Vec::new(),
            standard_defaults: HashMap::new(),
            others_count: 0,
            regex_bytes: 0,
            has_go_patterns: false,
        };
        for file in files {
            for item in file.items.iter() {
                match item {
                    Item::Fields(set) => context.field_sets.add(&set.name.text, file, set),
                    Item::Kinds(set) => context.kind_sets.add(&set.name.text, file, set),
                    Item::Function(function) => context.functions.add(&function.name.text, file, function),
                    Item::Param(param) => context.params.add(&param.name.text, file, param),
                    Item::Import { .. } | Item::Kind { .. } | Item::Rule(_) | Item::Waiver(_) => {}
                }
            }
        }
        context
    }
}
