//! Syntax trees to the IR: imports, names, types and lints.

mod calls;
mod checks;
mod context;
mod duration;
mod expression;
mod facts;
pub mod kinds;
mod lets;
mod lints;
mod literal_arguments;
mod load;
mod names;
mod paths;
mod reactions;
mod required;
mod rules;
mod scope;
mod secrecy;
mod sets;
mod types;

use std::collections::HashSet;
use std::sync::Arc;

pub use load::{Loader, NoImports, importable_files};

use self::context::Context;
use self::load::{File, Import};
use self::scope::Scope;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::failure::Failure;
use crate::ir::{Expr, RuleSet};
use crate::schema::{Catalog, KubernetesVersion};
use crate::source::Source;
use crate::syntax::{self, tree::Item};

#[derive(Debug)]
pub struct Compiled {
    /// Not to be run if there are errors.
    pub rules: RuleSet,
    /// In order of file and position.
    pub diagnostics: Vec<Diagnostic>,
    /// The user's files, imported ones included.
    pub sources: Vec<Arc<Source>>,
    /// The `import` lines in them.
    imports: Vec<Import>,
}

impl Compiled {
    /// The name and text that each of the user's files would have side by side in one folder, in the same order.
    pub fn in_one_folder(&self) -> Vec<(String, String)> {
        let files =
            self.sources.iter().filter_map(|source| Some((self.flat_name(&source.name)?, self.flat_text(source))));
        files.collect()
    }

    /// What the file called `name` is called in that folder. `None` if it is not one of the user's.
    fn flat_name(&self, name: &str) -> Option<String> {
        let position = self.sources.iter().position(|source| *source.name == *name)?;
        let file_name = name.rsplit(['/', '\\']).next()?;
        let stem = file_name.trim_end_matches(".molt").replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        Some(format!("{position:03}-{stem:.100}.molt"))
    }

    /// The text of `source`, with its imports pointing into that folder.
    fn flat_text(&self, source: &Source) -> String {
        let mut text = source.text.clone();
        // The last comes first, so that a replacement does not move the spans of those still to do.
        for import in self.imports.iter().rev().filter(|import| import.site.source.name == source.name) {
            if let Some(name) = self.flat_name(&import.file_name) {
                text.replace_range(import.site.span.range(), &format!("import \"./{name}\""));
            }
        }
        text
    }

    /// The same, unless there are errors.
    pub fn checked(self) -> Result<Compiled, Failure> {
        if self.has_errors() { Err(Failure::of_rules(&self.diagnostics)) } else { Ok(self) }
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

pub fn compile(roots: &[Arc<Source>], loader: &dyn Loader, catalog: &Catalog) -> Compiled {
    let mut diagnostics = Diagnostics::default();
    let files = load::load(roots, loader, &mut diagnostics);
    names::check(&files, &mut diagnostics);
    let mut context = Context::new(&files, catalog, diagnostics);
    context.required = required::paths(&mut context, &files);
    let mut rules = lower(&mut context, &files);
    facts::mark_tracked(&mut rules);
    facts::mark_visible_defaults(&mut rules);
    secrecy::mark_secret_sets(&mut rules);

    let Context { used_sets, mut diagnostics, .. } = context;
    lints::run(&lints::Subject { rules: &rules, files: &files, used_sets: &used_sets, catalog }, &mut diagnostics);
    Compiled {
        rules,
        diagnostics: sorted_without_repeats(diagnostics),
        sources: files.iter().filter(|file| !file.standard).map(|file| file.source.clone()).collect(),
        imports: files.into_iter().flat_map(|file| file.imports).collect(),
    }
}

fn lower<'c>(context: &mut Context<'c>, files: &'c [File]) -> RuleSet {
    let mut rules = RuleSet::default();
    for file in files {
        for item in &file.items {
            match item {
                Item::Kind { kinds, body } => rules.facts.push(facts::lower(context, file, kinds, body)),
                Item::Rule(rule) => rules.rules.push(rules::lower(context, file, rule)),
                Item::Import { .. } | Item::Fields(_) => {}
            }
        }
    }
    rules.rules.sort_by(|a, b| a.name.cmp(&b.name));
    rules
}

/// A field set is checked at each use, so its problems can be reported several times.
fn sorted_without_repeats(Diagnostics(mut diagnostics): Diagnostics) -> Vec<Diagnostic> {
    let mut seen = HashSet::new();
    diagnostics.retain(|diagnostic| seen.insert((diagnostic.site.id(), diagnostic.message.clone())));
    diagnostics.sort_by_key(|diagnostic| diagnostic.site.id());
    diagnostics
}

/// One expression over `self`, whose types are found as it runs.
pub fn compile_expression(source: &Arc<Source>) -> Result<Expr, Vec<Diagnostic>> {
    let mut diagnostics = Diagnostics::default();
    let Some(parsed) = syntax::parse_expression(source, &mut diagnostics) else { return Err(diagnostics.0) };
    let catalog = Catalog::new(KubernetesVersion::NEWEST);
    let mut context = Context::new(&[], &catalog, diagnostics);
    let (expression, _) = Scope::unchecked(&mut context, source).about_object(&parsed);
    if context.diagnostics.has_errors() { Err(context.diagnostics.0) } else { Ok(expression) }
}
