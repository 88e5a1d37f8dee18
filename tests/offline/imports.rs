//! Imports point one way: no file of `src/` depends on itself, however long the way round, and re-exports hide nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::support::{in_repository, read};

/// A module's path below `crate`.
type Module = Vec<String>;

/// The layers of `docs/architecture.md`, lowest first. A module may import those before it.
const LAYERS: [&str; 25] = [
    "wording",
    "object",
    "manifest",
    "schema",
    "source",
    "diagnostic",
    "failure",
    "syntax",
    "ir",
    "compile",
    "eval",
    "validation",
    "plan",
    "needs",
    "suggest",
    "report",
    "project",
    "library",
    "target",
    "cluster",
    "runtime",
    "install",
    "suite",
    "lsp",
    "cli",
];

static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^ *//.*$").unwrap());
static USE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^ *(pub(?:\([a-z]+\))? )?use ([^;]+);").unwrap());
static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[$A-Za-z0-9_]+(?:::[A-Za-z0-9_]+)+").unwrap());
/// The files that each file depends on.
static DEPENDENCIES: LazyLock<BTreeMap<Module, BTreeSet<Module>>> = LazyLock::new(dependencies);

struct File {
    /// Each path that the file imports or spells out, from `crate`.
    imports: Vec<Module>,
    /// The path behind each name that it re-exports.
    exports: BTreeMap<String, Module>,
}

/// `a::{b, c::{d as e}}` gives `a::b` and `a::c::d as e`.
fn flatten(tree: &str) -> Vec<String> {
    let Some((prefix, rest)) = tree.split_once('{') else { return vec![tree.trim().to_owned()] };
    let mut depth = 0;
    let branches = rest.trim_end().strip_suffix('}').unwrap().split(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ',' && depth == 0
    });
    let leaves = branches.filter(|branch| !branch.trim().is_empty()).flat_map(flatten);
    leaves.map(|leaf| format!("{}{leaf}", prefix.trim())).collect()
}

fn absolute(path: &str, within: &Module) -> Module {
    let mut module = within.clone();
    for part in path.split("::") {
        match part {
            "crate" => module.clear(),
            "super" => {
                module.pop();
            }
            "self" => {}
            name => module.push(name.to_owned()),
        }
    }
    module
}

fn parse(text: &str, module: &Module) -> File {
    let code = text.split("#[cfg(test)]\nmod tests").next().unwrap();
    let code = COMMENT.replace_all(code, "");
    let mut file = File { imports: Vec::new(), exports: BTreeMap::new() };
    for found in USE.captures_iter(&code) {
        for leaf in flatten(&found[2]) {
            let (path, alias) =
                leaf.split_once(" as ").map_or((leaf.as_str(), None), |(path, name)| (path, Some(name)));
            let path = absolute(path, module);
            if found.get(1).is_some() {
                file.exports.insert(alias.unwrap_or(path.last().unwrap()).to_owned(), path);
            } else {
                file.imports.push(path);
            }
        }
    }
    for path in PATH.find_iter(&USE.replace_all(&code, "")).map(|found| found.as_str()) {
        let (start, _) = path.split_once("::").unwrap();
        // A parent names its children without importing them.
        if ["crate", "super"].contains(&start) || code.contains(&format!("mod {start};")) {
            file.imports.push(absolute(path, module));
        }
    }
    file
}

fn files() -> BTreeMap<Module, File> {
    let root = in_repository("src");
    let mut files = BTreeMap::new();
    for entry in walkdir::WalkDir::new(&root) {
        let path = entry.unwrap().path().strip_prefix(&root).unwrap().to_string_lossy().into_owned();
        if let Some(stem) = path.strip_suffix(".rs") {
            let module: Module =
                stem.split('/').filter(|part| !["mod", "lib"].contains(part)).map(Into::into).collect();
            files.insert(module.clone(), parse(&read(format!("{root}/{path}")), &module));
        }
    }
    files
}

/// The file that defines what `path` names. `None` for another crate's item.
fn definition(path: &Module, importer: &Module, files: &BTreeMap<Module, File>) -> Option<Module> {
    let length = (0..=path.len()).rev().find(|length| files.contains_key(&path[..*length]))?;
    let (home, rest) = path.split_at(length);
    match rest.first().and_then(|name| files[home].exports.get(name)) {
        Some(target) => definition(&[target, &rest[1..]].concat(), &home.to_vec(), files),
        None if home == importer => None,
        None => Some(home.to_vec()),
    }
}

fn dependencies() -> BTreeMap<Module, BTreeSet<Module>> {
    let files = files();
    let of = |(module, file): (&Module, &File)| {
        (module.clone(), file.imports.iter().filter_map(|path| definition(path, module, &files)).collect())
    };
    files.iter().map(of).collect()
}

/// The shortest way from `start` back to itself.
fn circle_through(start: &Module, graph: &BTreeMap<Module, BTreeSet<Module>>) -> Option<String> {
    let mut ways = std::collections::VecDeque::from([vec![start]]);
    let mut seen = BTreeSet::new();
    while let Some(way) = ways.pop_front() {
        for next in &graph[*way.last().unwrap()] {
            if next == start {
                return Some(
                    way.iter().chain([&start]).map(|module| module.join("::")).collect::<Vec<_>>().join(" -> "),
                );
            }
            if seen.insert(next) {
                ways.push_back([&way[..], &[next]].concat());
            }
        }
    }
    None
}

#[test]
fn no_file_imports_itself_by_any_way() {
    let graph = &*DEPENDENCIES;
    assert!(graph.values().map(BTreeSet::len).sum::<usize>() > 500, "the imports were not found");
    let circles: Vec<String> = graph.keys().filter_map(|module| circle_through(module, graph)).collect();
    assert!(circles.is_empty(), "{}", circles.join("\n"));
}

#[test]
fn no_layer_imports_a_higher_one() {
    let height = |module: &Module| LAYERS.iter().position(|layer| Some(*layer) == module.first().map(String::as_str));
    let mut upward = Vec::new();
    for (module, imports) in &*DEPENDENCIES {
        for import in imports.iter().filter(|import| height(module).is_some_and(|own| Some(own) < height(import))) {
            upward.push(format!("{} -> {}", module.join("::"), import.join("::")));
        }
    }
    assert!(upward.is_empty(), "{}", upward.join("\n"));
}
