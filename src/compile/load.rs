//! Follows imports. Each file is parsed once, however often it is named.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::projects::{KNOWN_PROJECTS, ProjectSet, has_project_header};
use crate::diagnostic::{Code, Diagnostics};
use crate::object::Text;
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
    "projects/cluster-api-templates",
    "projects/common",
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
#[derive(Clone, Debug)]
pub struct NoImports;

impl Loader for NoImports {
    fn load(&self, _: &Source, _: &str) -> Result<Arc<Source>, String> {
        Err("these rules are not in a folder, so they can import only `std/…` files".into())
    }
}

pub struct File {
    pub source: Arc<Source>,
    pub items: Arc<[Item]>,
    pub library: Library,
    /// The title of the project that it was loaded for.
    pub project: Option<Text>,
    pub imports: Vec<Import>,
}

impl File {
    /// Built in. The tests check these against the schemas, so that each run need not.
    pub fn is_standard(&self) -> bool {
        self.library != Library::User
    }

    /// Whether it may use the forms that only a project's facts have. Such a file is also linted from the disk.
    pub fn describes_project(&self) -> bool {
        has_project_header(&self.source.text)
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
    /// Standard too, but loaded because its project is there. Users do not see its names.
    Project,
    User,
}

/// Every file, the standard ones first and then by name. `projects` gains those that the user's files name.
pub fn load(
    roots: &[Arc<Source>],
    loader: &dyn Loader,
    kubernetes: KubernetesVersion,
    projects: &mut ProjectSet,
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
    for file in walk.files.values().filter(|file| !file.is_standard()) {
        projects.add_named_in(&file.source.text);
    }
    // A project's facts use the sets of the prelude.
    if loader.prelude().is_none() {
        *projects = ProjectSet::default();
    }
    for project in projects.iter() {
        walk.visit(Source::new(project.file_name, project.text), Library::Project);
    }
    walk.files.into_values().collect()
}

/// Parses the files that every compilation needs, which a command can have done while it reads its manifests.
pub fn preload() {
    load(&[], &NoImports, KubernetesVersion::NEWEST, &mut ProjectSet::default(), &mut Diagnostics::default());
}

/// A standard file never changes, so a process parses it once, however many targets and reloads it compiles for.
fn parse_standard(source: &Arc<Source>, diagnostics: &mut Diagnostics) -> Arc<[Item]> {
    static PARSED: Mutex<BTreeMap<Arc<str>, Arc<[Item]>>> = Mutex::new(BTreeMap::new());
    let mut parsed = PARSED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(items) = parsed.get(&source.name) {
        return items.clone();
    }
    let reported = diagnostics.0.len();
    let items: Arc<[Item]> = syntax::parse(source, diagnostics).into();
    // A mistake has to be reported each time.
    if diagnostics.0.len() == reported {
        parsed.insert(source.name.clone(), items.clone());
    }
    items
}

fn standard_file(name: &str) -> Option<Arc<Source>> {
    let of_projects = KNOWN_PROJECTS.iter().map(|project| (project.file_name, project.text));
    let (name, text) = STANDARD_FILES.iter().copied().chain(of_projects).find(|(known, _)| *known == name)?;
    Some(Source::new(name, text))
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
        let is_imported = library == Library::Project && self.files.contains_key(&(Library::Standard, key.1.clone()));
        if is_imported || self.files.contains_key(&key) {
            return;
        }
        let items = match library {
            Library::Standard | Library::Project => parse_standard(&source, self.diagnostics),
            Library::User => syntax::parse(&source, self.diagnostics).into(),
        };
        let mut imports = Vec::new();
        self.chain.push(source.name.clone());
        for item in items.iter() {
            let Item::Import { path, span } = item else { continue };
            let imported = match library {
                Library::Standard | Library::Project => standard_part(&source, &path.text),
                Library::User => self.resolve(&source, &path.text, Site::new(&source, path.span)),
            };
            let Some(imported) = imported else { continue };
            imports.push(Import { site: Site::new(&source, *span), file_name: imported.name.clone() });
            self.visit(imported, if path.text.starts_with("std/") { Library::Standard } else { library });
        }
        let project = if library == Library::Project { self.innermost_project() } else { None };
        self.chain.pop();
        self.files.insert(key, File { source, items, library, project, imports });
    }

    /// The title of the project whose file is being loaded, or has imported the one that is.
    fn innermost_project(&self) -> Option<Text> {
        let project_of = |name: &Arc<str>| KNOWN_PROJECTS.iter().find(|project| project.file_name == &**name);
        Some(self.chain.iter().rev().find_map(project_of)?.title().into())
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
