//! Syntax trees to the IR: imports, names, types and lints.

mod aliases;
mod calls;
mod checks;
mod context;
mod definitions;
mod duration;
mod expression;
mod facts;
mod growth;
mod inlining;
mod joins;
mod kind_sets;
pub mod kinds;
mod lets;
mod lints;
mod literal_arguments;
mod load;
mod names;
pub mod outline;
mod params;
mod paths;
mod project_facts;
pub mod projects;
mod reactions;
mod required;
mod rules;
mod scope;
mod secrecy;
mod sets;
mod types;
mod waivers;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

pub use load::{Loader, NoImports, importable_files, preload};
pub use params::ParamValue;

use self::context::Context;
use self::load::{File, Import};
use self::projects::{KnownProject, ProjectSet};
use self::scope::{Local, Scope};
use self::types::Ty;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::failure::Failure;
use crate::ir::{Expr, RuleSet};
use crate::object::{Text, Value};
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
    pub definitions: Vec<outline::Definition>,
    /// The params whose defaults were replaced.
    pub params: BTreeMap<Text, Value>,
    /// Those whose facts are loaded.
    pub projects: ProjectSet,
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

    /// Adds the warnings that depend on the date.
    pub fn warn_of_expired_waivers(&mut self, now: Timestamp) {
        let mut diagnostics = Diagnostics(std::mem::take(&mut self.diagnostics));
        lints::run_at(now, &self.rules, &mut diagnostics);
        self.diagnostics = sorted_without_repeats(diagnostics);
    }

    /// The same, unless there are errors.
    pub fn checked(self) -> Result<Compiled, Failure> {
        if self.has_errors() { Err(Failure::of_rules(&self.diagnostics)) } else { Ok(self) }
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// Besides `projects`, the facts of those that `catalog` has CRDs of, or that the rules name, are loaded.
pub fn compile(
    roots: &[Arc<Source>],
    loader: &dyn Loader,
    catalog: &Catalog,
    params: &[ParamValue],
    mut projects: ProjectSet,
) -> Compiled {
    for kind in catalog.supplied_kinds() {
        projects.add_kind(&kind.group, &kind.kind);
    }
    let mut diagnostics = Diagnostics::default();
    let files = load::load(roots, loader, catalog.kubernetes(), &mut projects, &mut diagnostics);
    names::check(&files, &mut diagnostics);
    let mut context = Context::new(&files, catalog, diagnostics);
    aliases::gather(&mut context, &files);
    inlining::check_definitions(&mut context, &files);
    let params = params::replace_defaults(&mut context, params);
    context.required = required::paths(&mut context, &files);
    let mut rules = lower(&mut context, &files);
    rules.described_groups = projects.iter().flat_map(KnownProject::groups).map(Text::from).collect();
    project_facts::yield_to_users(&mut rules);
    facts::mark_tracked(&mut rules);
    facts::mark_visible_defaults(&mut rules);
    secrecy::mark_secret_sets(&mut rules);

    let definitions = outline::definitions(&mut context, &files);
    let Context { used_sets, used_params, param_uses, mut diagnostics, .. } = context;
    lints::run(
        &lints::Subject {
            rules: &rules,
            files: &files,
            used_sets: &used_sets,
            used_params: &used_params,
            param_uses: &param_uses,
            catalog,
        },
        &mut diagnostics,
    );
    Compiled {
        rules,
        definitions,
        params,
        projects,
        diagnostics: sorted_without_repeats(diagnostics),
        sources: files.iter().filter(|file| !file.is_standard()).map(|file| file.source.clone()).collect(),
        imports: files.into_iter().flat_map(|file| file.imports).collect(),
    }
}

fn lower<'c>(context: &mut Context<'c>, files: &'c [File]) -> RuleSet {
    let mut rules = RuleSet::default();
    for file in files {
        for item in file.items.iter() {
            match item {
                Item::Kind { kinds, body } => rules.facts.extend(facts::lower(context, file, kinds, body)),
                Item::Rule(rule) => rules.rules.extend(rules::lower(context, file, rule)),
                Item::Waiver(waiver) => rules.waivers.extend(waivers::lower(context, files, file, waiver)),
                Item::Import { .. } | Item::Fields(_) | Item::Kinds(_) | Item::Function(_) | Item::Param(_) => {}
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

/// A rule of a schema. It may read `oldSelf` and `variables`, and its patterns are the server's. Also returns about
/// how many bytes those take.
pub fn compile_schema_rule(text: &str, variables: &[&str]) -> Result<(Expr, usize), String> {
    let first_error = |diagnostics: Diagnostics| diagnostics.0.into_iter().next().map(|first| first.message);
    let source = Source::new("rule", text);
    let mut diagnostics = Diagnostics::default();
    let Some(parsed) = syntax::parse_expression(&source, &mut diagnostics) else {
        return Err(first_error(diagnostics).unwrap_or("it does not parse".into()));
    };
    let catalog = Catalog::new(KubernetesVersion::NEWEST);
    let mut context = Context { has_go_patterns: true, ..Context::new(&[], &catalog, diagnostics) };
    let mut scope = Scope::unchecked(&mut context, &source);
    scope.locals = variables.iter().map(|name| Local { name: (*name).into(), ty: Ty::Dyn }).collect();
    let (expression, _) = scope.about_change(&parsed);
    match first_error(context.diagnostics) {
        Some(error) => Err(error),
        None => Ok((expression, context.regex_bytes)),
    }
}
