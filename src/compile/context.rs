//! What is known while one item is lowered.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::load::{ALWAYS_LOADED, File};
use super::types::Ty;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::ir::{Expr, KindPattern, Let};
use crate::object::{Path, Text};
use crate::schema::{Catalog, Shape};
use crate::source::{Site, Source, Span};
use crate::syntax::tree::{FieldSet, Item, Word};

/// Shared by all items.
pub struct Context<'c> {
    pub catalog: &'c Catalog,
    pub diagnostics: Diagnostics,
    /// A user's set may share its name with one of `std/kubernetes`, which can then gain sets without breaking anyone.
    pub user_sets: HashMap<&'c str, (&'c File, &'c FieldSet)>,
    pub standard_sets: HashMap<&'c str, (&'c File, &'c FieldSet)>,
    pub used_sets: HashSet<Text>,
    /// Paths that some rule requires. A CRD may lack them without keeping the rules from loading.
    pub required: Vec<(KindPattern, Path)>,
    /// The defaults of standard sets, which are lowered once however many kinds use them.
    pub standard_defaults: HashMap<(Arc<str>, Span), Arc<Expr>>,
    pub next_others_id: usize,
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
            next_others_id: 0,
            regex_bytes: 0,
        };
        let mut names = HashMap::new();
        for file in files {
            for item in &file.items {
                let (sort, name) = match item {
                    Item::Fields(set) => {
                        let sets = if file.standard { &mut context.standard_sets } else { &mut context.user_sets };
                        sets.entry(&set.name.text).or_insert((file, set));
                        ("field set", &set.name)
                    }
                    Item::Rule(rule) => ("rule", &rule.name),
                    Item::Import { .. } | Item::Kind { .. } => continue,
                };
                if !(file.standard && file.source.name.starts_with(ALWAYS_LOADED)) {
                    context.claim_name(&mut names, sort, name, Site::new(&file.source, name.span));
                }
            }
        }
        context.required = super::paths::required_paths(&mut context, files);
        context
    }

    fn claim_name(&mut self, names: &mut HashMap<(&str, Text), Site>, sort: &'static str, name: &Word, site: Site) {
        const LONGEST: usize = 63;
        let is_part =
            |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit());
        let text = &name.text;
        if let Some(first) = names.insert((sort, text.clone()), site.clone()) {
            self.diagnostics
                .add(Code::Name, site, format!("there is already a {sort} named `{text}`"))
                .help(format!("rename this one or the one at {}", first.place()));
        } else if !text.split('-').all(is_part) {
            self.diagnostics
                .add(Code::Name, site, format!("`{text}` is not lower-case letters and digits joined by `-`"))
                .help(format!("write `{}`", kebab_case(text)));
        } else if sort == "rule" && text.len() > LONGEST {
            self.diagnostics
                .add(Code::Limit, site, format!("the name is longer than the limit of {LONGEST} characters"))
                .help("shorten it: it has to fit in a label");
        } else if sort == "rule" && text == "server" {
            self.diagnostics
                .add(Code::Name, site, "`server` is the name of the API server's own refusals")
                .help("choose another name");
        }
    }
}

fn kebab_case(name: &str) -> String {
    let mut spaced = String::new();
    for character in name.chars() {
        if character.is_ascii_uppercase() && spaced.ends_with(|c: char| c.is_ascii_lowercase()) {
            spaced.push(' ');
        }
        spaced.push(if character.is_ascii_alphanumeric() { character } else { ' ' });
    }
    spaced.to_lowercase().split_whitespace().collect::<Vec<_>>().join("-")
}

/// The kinds that paths and `self` refer to.
#[derive(Clone)]
pub struct Target<'c> {
    pub kinds: Vec<KindPattern>,
    pub shapes: Vec<Shape<'c>>,
    /// One of the kinds comes from a CRD.
    pub custom: bool,
}

impl Default for Target<'_> {
    fn default() -> Self {
        Target { kinds: Vec::new(), shapes: vec![Shape::any()], custom: false }
    }
}

/// One item's view.
pub struct Scope<'s, 'c> {
    pub context: &'s mut Context<'c>,
    pub source: Arc<Source>,
    /// Whether kinds, paths and types are checked.
    pub checked: bool,
    pub target: Target<'c>,
    pub it: Option<Ty<'c>>,
    pub lets: Vec<Let>,
    /// The type of each `let`, and how deep its evaluation goes.
    pub let_types: Vec<(Ty<'c>, usize)>,
    /// Every `let` of the rule, defined yet or not.
    pub let_names: Vec<Text>,
    pub locals: Vec<(Text, Ty<'c>)>,
    /// A statement did not parse, so an unknown name may be its fault.
    pub incomplete: bool,
}

impl<'s, 'c> Scope<'s, 'c> {
    pub fn new(context: &'s mut Context<'c>, source: &Arc<Source>, checked: bool) -> Scope<'s, 'c> {
        Scope {
            context,
            source: source.clone(),
            checked,
            target: Target::default(),
            it: None,
            lets: Vec::new(),
            let_types: Vec::new(),
            let_names: Vec::new(),
            locals: Vec::new(),
            incomplete: false,
        }
    }

    pub fn site(&self, span: Span) -> Site {
        Site::new(&self.source, span)
    }

    pub fn report(&mut self, code: Code, span: Span, message: impl Into<String>) -> &mut Diagnostic {
        let site = self.site(span);
        self.context.diagnostics.add(code, site, message)
    }

    /// Whether some rule requires `path`, or something below it, of a custom kind of the target.
    pub fn is_required(&self, path: &Path) -> bool {
        let applies = |kind: &KindPattern| self.target.kinds.iter().any(|own| own.overlaps(kind));
        self.target.custom
            && !path.starts_at("metadata")
            && self.context.required.iter().any(|(kind, required)| applies(kind) && path.covers(required))
    }
}
