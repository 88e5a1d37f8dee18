//! Follows imports. Each file is parsed once, however often it is named.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::diagnostic::{Code, Diagnostics};
use crate::schema::KubernetesVersion;
use crate::source::{Site, Source};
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
    "kubernetes/before-1.33",
    "kubernetes/cluster",
    "kubernetes/core",
    "kubernetes/networking",
    "kubernetes/pods",
    "kubernetes/rbac",
    "kubernetes/references",
    "kubernetes/storage",
    "safe-changes",
    "workloads"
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
        Err("these rules are not in a folder, so they can import only `std/…` files".into())
    }
}

pub struct File {
    pub source: Arc<Source>,
    pub items: Vec<Item>,
    /// Built in. The tests check these against the schemas, so that each run need not.
    pub standard: bool,
    pub imports: Vec<Import>,
}

impl File {
    pub fn library(&self) -> Library {
        if self.standard { Library::Standard } else { Library::User }
    }
}

/// An `import` line whose file was found.
#[derive(Debug)]
pub struct Import {
    pub site: Site,
    pub file_name: Arc<str>,
}

/// Where a file comes from, in the order in which files are lowered.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Library {
    Standard,
    User,
}

/// Every file, the standard ones first and then by name.
pub fn load(
    roots: &[Arc<Source>],
    loader: &dyn Loader,
    kubernetes: KubernetesVersion,
    diagnostics: &mut Diagnostics,
) -> Vec<File> {
    let mut walk = Walk { loader, diagnostics, files: BTreeMap::new(), chain: Vec::new() };
    if let Some(prelude) = loader.prelude().and_then(standard_file) {
        walk.visit(prelude, Library::Standard);
    }
    if kubernetes < KubernetesVersion::V1_33
        && let Some(older) = standard_file("std/kubernetes/before-1.33")
    {
        walk.visit(older, Library::Standard);
    }
    for root in roots {
        walk.visit(root.clone(), Library::User);
    }
    walk.files.into_values().collect()
}

fn standard_file(name: &str) -> Option<Arc<Source>> {
    STANDARD_FILES.iter().find(|(known, _)| *known == name).map(|(name, text)| Source::new(name, *text))
}

/// The standard file that another one imports by a relative path.
fn standard_part(importer: &Source, path: &str) -> Option<Arc<Source>> {
    let (folder, _) = importer.name.rsplit_once('/')?;
    standard_file(&format!("{folder}/{}", path.trim_start_matches("./").trim_end_matches(".molt")))
}

struct Walk<'w> {
    loader: &'w dyn Loader,
    diagnostics: &'w mut Diagnostics,
    files: BTreeMap<(Library, Arc<str>), File>,
    /// The files whose imports are being followed, the outermost first.
    chain: Vec<Arc<str>>,
}

impl Walk<'_> {
    fn visit(&mut self, source: Arc<Source>, library: Library) {
        let key = (library, source.name.clone());
        if self.files.contains_key(&key) {
            return;
        }
        let items = syntax::parse(&source, self.diagnostics);
        let mut imports = Vec::new();
        self.chain.push(source.name.clone());
        for item in &items {
            let Item::Import { path, span } = item else { continue };
            let imported = match library {
                Library::Standard => standard_part(&source, &path.text),
                Library::User => self.resolve(&source, &path.text, Site::new(&source, path.span)),
            };
            let Some(imported) = imported else { continue };
            imports.push(Import { site: Site::new(&source, *span), file_name: imported.name.clone() });
            self.visit(imported, if path.text.starts_with("std/") { Library::Standard } else { library });
        }
        self.chain.pop();
        self.files.insert(key, File { source, items, standard: library == Library::Standard, imports });
    }

    /// The file that a user's `import` names. Reports why, if it cannot be imported.
    fn resolve(&mut self, importer: &Source, path: &str, site: Site) -> Option<Arc<Source>> {
        if importable_files().any(|name| name == path) {
            return standard_file(path);
        }
        if !path.starts_with("./") && !path.starts_with("../") {
            self.report_not_standard(path, site);
            return None;
        }
        let source = match self.loader.load(importer, path) {
            Ok(source) => source,
            Err(cause) => {
                self.diagnostics
                    .add(Code::Import, site, format!("cannot import `{path}`: {cause}"))
                    .help("the path is relative to this file, and ends in `.molt`");
                return None;
            }
        };
        if let Some(start) = self.chain.iter().position(|name| *name == source.name) {
            let message = format!("import cycle: {} -> {}", self.chain[start..].join(" -> "), source.name);
            self.diagnostics.add(Code::Import, site, message).help(
                "imports are limited to a tree without cycles; remove this one, as every loaded file's names are visible",
            );
            return None;
        }
        if self.chain.len() >= MAX_IMPORT_DEPTH {
            self.diagnostics
                .add(Code::Limit, site, format!("imports nest deeper than the limit of {MAX_IMPORT_DEPTH} files"))
                .help("import the files from one place");
            return None;
        }
        Some(source)
    }

    fn report_not_standard(&mut self, path: &str, site: Site) {
        let wanted = format!("std/{}", path.trim_start_matches("std/").trim_end_matches(".molt"));
        let help = format!("write a relative path such as `./other.molt`, or {}", listed(importable_files(), 9, "or"));
        let diagnostic = self.diagnostics.add(Code::Import, site, format!("`{path}` is not a standard file"));
        diagnostic.suggest(&wanted, importable_files(), help);
    }
}
