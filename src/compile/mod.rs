//! Syntax trees to the IR: imports, names, types and lints.

mod calls;
mod context;
mod expression;
mod facts;
pub mod kinds;
mod lints;
mod load;
mod paths;
mod reactions;
mod rules;
mod sets;
mod types;

use std::collections::HashSet;
use std::sync::Arc;

pub use load::{Loader, NoImports, importable_files};

use self::context::Context;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::ir::{Expr, RuleSet};
use crate::schema::{Catalog, KubernetesVersion};
use crate::source::{Site, Source};
use crate::syntax::{self, tree::Item};

pub struct Compiled {
    /// Not to be run if there are errors.
    pub rules: RuleSet,
    /// In order of file and position.
    pub diagnostics: Vec<Diagnostic>,
    /// The user's files, imported ones included.
    pub sources: Vec<Arc<Source>>,
    /// Each `import` line in them, and the name of the file that it brings in.
    imports: Vec<(Site, Arc<str>)>,
}

impl Compiled {
    /// The name and text that each of the user's files would have side by side in one folder, in the same order.
    pub fn in_one_folder(&self) -> Vec<(String, String)> {
        let flat_name = |name: &str| {
            let position = self.sources.iter().position(|source| *source.name == *name)?;
            let base = name
                .rsplit(['/', '\\'])
                .next()?
                .trim_end_matches(".molt")
                .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            Some(format!("{position:03}-{base:.100}.molt"))
        };
        let flatten = |source: &Arc<Source>| {
            let mut text = source.text.clone();
            for (site, imported) in self.imports.iter().rev().filter(|(site, _)| site.source.name == source.name) {
                flat_name(imported)
                    .iter()
                    .for_each(|name| text.replace_range(site.span.range(), &format!("import \"./{name}\"")));
            }
            Some((flat_name(&source.name)?, text))
        };
        self.sources.iter().filter_map(flatten).collect()
    }

    /// The same, unless there are errors.
    pub fn checked(self) -> Result<Compiled, crate::failure::Failure> {
        if self.has_errors() { Err(crate::failure::Failure::of_rules(&self.diagnostics)) } else { Ok(self) }
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

pub fn compile(roots: &[Arc<Source>], loader: &dyn Loader, catalog: &Catalog) -> Compiled {
    let mut diagnostics = Diagnostics::default();
    let files = load::load(roots, loader, &mut diagnostics);
    let mut context = Context::new(&files, catalog, diagnostics);
    let mut rules = RuleSet::default();
    for file in &files {
        for item in &file.items {
            match item {
                Item::Kind { kinds, body } => rules.facts.push(facts::lower(&mut context, file, kinds, body)),
                Item::Rule(rule) => rules.rules.push(rules::lower(&mut context, file, rule)),
                Item::Import { .. } | Item::Fields(_) => {}
            }
        }
    }
    rules.rules.sort_by(|a, b| a.name.cmp(&b.name));
    let revised: Vec<_> =
        rules.rules.iter().filter(|rule| rule.grace.is_some()).flat_map(|rule| &rule.selection.kinds).collect();
    for facts in &mut rules.facts {
        facts.tracked = facts.kinds.iter().any(|kind| revised.iter().any(|revised| kind.overlaps(revised)));
    }
    facts::mark_visible_defaults(&mut rules);
    let used_sets = context.used_sets;
    let mut diagnostics = context.diagnostics;
    lints::run(&lints::Subject { rules: &rules, files: &files, used_sets: &used_sets, catalog }, &mut diagnostics);

    // A field set is checked at each use, and would repeat itself.
    let mut seen = HashSet::new();
    let mut diagnostics = diagnostics.0;
    diagnostics.retain(|diagnostic| seen.insert((diagnostic.site.id(), diagnostic.message.clone())));
    diagnostics.sort_by_key(|diagnostic| diagnostic.site.id());
    let sources = files.iter().filter(|file| !file.standard).map(|file| file.source.clone()).collect();
    let imports = files
        .iter()
        .flat_map(|file| file.imports.iter().map(|(span, name)| (Site::new(&file.source, *span), name.clone())))
        .collect();
    Compiled { rules, diagnostics, sources, imports }
}

/// One expression over `self`, whose types are found as it runs.
pub fn compile_expression(source: &Arc<Source>) -> Result<Expr, Vec<Diagnostic>> {
    let mut diagnostics = Diagnostics::default();
    let parsed = syntax::parse_expression(source, &mut diagnostics);
    let catalog = Catalog::new(KubernetesVersion::NEWEST);
    let mut context = Context::new(&[], &catalog, diagnostics);
    let expression = parsed.map(|parsed| context::Scope::new(&mut context, source, false).about_object(&parsed).0);
    expression.filter(|_| !context.diagnostics.has_errors()).ok_or(context.diagnostics.0)
}
