//! Follows imports. Each file is parsed once, however often it is named.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::diagnostic::{Code, Diagnostics};
use crate::source::{Site, Source, Span};
use crate::syntax::{self, tree::Item};
use crate::wording::listed;

const MAX_IMPORT_DEPTH: usize = 32;
pub const ALWAYS_LOADED: &str = "std/kubernetes";

macro_rules! standard_files {
    ($($name:literal),*) => {
        /// The files of `rules/`, by the name that imports them.
        const STANDARD_FILES: &[(&str, &str)] = &[$((concat!("std/", $name), include_str!(concat!("../../rules/", $name, ".molt")))),*];
    };
}

standard_files!(
    "cluster-api",
    "kubernetes",
    "kubernetes/apps",
    "kubernetes/batch",
    "kubernetes/cluster",
    "kubernetes/core",
    "kubernetes/networking",
    "kubernetes/pods",
    "kubernetes/rbac",
    "kubernetes/references",
    "kubernetes/storage"
);

/// The standard files that users may import. The others are parts of these.
pub fn importable_files() -> impl Iterator<Item = &'static str> {
    STANDARD_FILES.iter().map(|(name, _)| *name).filter(|name| name.matches('/').count() == 1)
}

pub trait Loader {
    /// The file at `path`, relative to `importer`. One file must always get the same name.
    fn load(&self, importer: &Source, path: &str) -> Result<Arc<Source>, String>;

    /// The standard file that needs no import.
    fn prelude(&self) -> Option<&'static str> {
        Some(ALWAYS_LOADED)
    }
}

/// For rules that are not files.
pub struct NoImports;

impl Loader for NoImports {
    fn load(&self, _: &Source, _: &str) -> Result<Arc<Source>, String> {
        Err("these rules are not in a folder".into())
    }
}

pub struct File {
    pub source: Arc<Source>,
    pub items: Vec<Item>,
    /// Built in. The tests check these against the schemas, so that each run need not.
    pub standard: bool,
    /// Each `import` line, and the name of the file that it brings in.
    pub imports: Vec<(Span, Arc<str>)>,
}

/// Every file, the standard ones first and then by name.
pub fn load(roots: &[Arc<Source>], loader: &dyn Loader, diagnostics: &mut Diagnostics) -> Vec<File> {
    let mut walk = Walk { loader, diagnostics, files: BTreeMap::new(), chain: Vec::new() };
    loader.prelude().and_then(standard).into_iter().for_each(|source| walk.visit(source, true));
    roots.iter().for_each(|source| walk.visit(source.clone(), false));
    walk.files.into_values().collect()
}

fn standard(name: &str) -> Option<Arc<Source>> {
    STANDARD_FILES.iter().find(|(known, _)| *known == name).map(|(name, text)| Source::new(name, *text))
}

struct Walk<'w> {
    loader: &'w dyn Loader,
    diagnostics: &'w mut Diagnostics,
    files: BTreeMap<(bool, Arc<str>), File>,
    chain: Vec<Arc<str>>,
}

impl Walk<'_> {
    fn visit(&mut self, source: Arc<Source>, standard: bool) {
        let key = (!standard, source.name.clone());
        if self.files.contains_key(&key) {
            return;
        }
        let items = syntax::parse(&source, self.diagnostics);
        let mut imports = Vec::new();
        self.chain.push(source.name.clone());
        for item in &items {
            let Item::Import { path, span } = item else { continue };
            if let Some(imported) = self.resolve(&source, standard, &path.text, Site::new(&source, path.span)) {
                imports.push((*span, imported.name.clone()));
                self.visit(imported, standard || path.text.starts_with("std/"));
            }
        }
        self.chain.pop();
        self.files.insert(key, File { source, items, standard, imports });
    }

    fn resolve(&mut self, importer: &Source, from_standard: bool, path: &str, site: Site) -> Option<Arc<Source>> {
        if from_standard {
            let folder = importer.name.rsplit_once('/')?.0;
            return standard(&format!("{folder}/{}", path.trim_start_matches("./").trim_end_matches(".molt")));
        }
        if importable_files().any(|name| name == path) {
            return standard(path);
        }
        if !path.starts_with("./") && !path.starts_with("../") {
            let help =
                format!("write a relative path such as `./other.molt`, or {}", listed(importable_files(), 9, "or"));
            let wanted = format!("std/{}", path.trim_start_matches("std/").trim_end_matches(".molt"));
            self.diagnostics.add(Code::Import, site, format!("`{path}` is not a standard file")).suggest(
                &wanted,
                importable_files(),
                help,
            );
            return None;
        }
        let (code, problem, help) = match self.loader.load(importer, path) {
            Err(cause) => (
                Code::Import,
                format!("cannot import `{path}`: {cause}"),
                "the path is relative to this file, and ends in `.molt`",
            ),
            Ok(source) if self.chain.contains(&source.name) => {
                let cycle: Vec<&str> =
                    self.chain.iter().skip_while(|name| **name != source.name).map(|name| &**name).collect();
                let problem = format!("import cycle: {} -> {}", cycle.join(" -> "), source.name);
                (
                    Code::Import,
                    problem,
                    "imports are limited to a tree without cycles; remove this one, as every loaded file's names are visible",
                )
            }
            Ok(_) if self.chain.len() >= MAX_IMPORT_DEPTH => (
                Code::Limit,
                format!("imports nest deeper than the limit of {MAX_IMPORT_DEPTH} files"),
                "import the files from one place",
            ),
            Ok(source) => return Some(source),
        };
        self.diagnostics.add(code, site, problem).help(help);
        None
    }
}
