//! An ApplicationSet's generators, each of which gives sets of parameters.

use std::collections::BTreeSet;

use globset::GlobMatcher;

use super::repositories::Repositories;
use super::template::{Syntax, fill, normalized};
use crate::object::labels::Selector;
use crate::object::{Text, Value, value};
use crate::target::helm::merge_values;
use crate::target::origin::SourceFile;
use crate::target::paths;
use crate::target::problem::Problem;
use crate::target::repository::Content;
use crate::target::tree::Tree;
use crate::target::work::{MAX_UNITS, Work, too_many_units};

#[derive(Clone, Copy)]
pub struct Generators<'g> {
    pub repositories: Repositories<'g>,
    pub syntax: Syntax,
}

/// The type of a generator, such as `list`, and its settings.
pub fn type_of(generator: &Value) -> Option<(&str, &Value)> {
    let mut entries = generator.entries_at(&[]).iter();
    entries.find(|(key, _)| *key != "selector").map(|(key, settings)| (key.as_str(), settings))
}

impl Generators<'_> {
    /// With the plain syntax, each set is flat.
    pub fn parameters(self, work: &mut Work<'_>, generator: &Value) -> Result<Vec<Value>, Problem> {
        let mut sets = match type_of(generator) {
            Some(("list", settings)) => self.of_list(work, settings)?,
            Some(("git", settings)) => self.of_git(work, settings)?,
            Some(("matrix", settings)) => self.of_matrix(work, settings)?,
            Some(("merge", settings)) => self.of_merge(work, settings)?,
            Some((other, _)) => {
                return Err(Problem::unexamined("it has a generator that asks a cluster or a service", other));
            }
            None => return Err(Problem::broken("a generator is empty")),
        };
        if let Some(selector) = generator.get("selector").map(Selector::of_field) {
            sets.retain(|set| selector.matches(&value!({"metadata": {"labels": flattened(set)}})));
        }
        Ok(sets)
    }

    fn in_syntax(self, set: Value) -> Value {
        if self.syntax == Syntax::Plain { flattened(&set) } else { set }
    }

    fn of_list(self, work: &mut Work<'_>, settings: &Value) -> Result<Vec<Value>, Problem> {
        let mut elements = settings.items_at(&["elements"]).to_vec();
        if let Some(text) = settings.str_at(&["elementsYaml"]) {
            let file = SourceFile { name: "`elementsYaml`".into(), content: Content::new(text) };
            elements.extend_from_slice(work.value_in(&file)?.items_at(&[]));
        }
        Ok(elements.into_iter().map(|element| self.in_syntax(element)).collect())
    }

    fn of_git(self, work: &mut Work<'_>, settings: &Value) -> Result<Vec<Value>, Problem> {
        let text = |field| settings.get(field).map(Value::to_message).unwrap_or_default();
        let tree = self.repositories.tree(&text("repoURL"), &text("revision"))?;
        let mut sets = Vec::new();
        if !settings.items_at(&["directories"]).is_empty() {
            for folder in matching_folders(&tree, settings.items_at(&["directories"]))? {
                sets.push(self.with_path(Value::empty_map(), &folder, None, &text("pathParamPrefix")));
            }
        } else {
            let patterns = Patterns::new(settings.items_at(&["files"]), Wildcards::MatchSlashes)?;
            for (path, file) in tree.files_below("").into_iter().filter(|(path, _)| patterns.select(path)) {
                let file = work.read(&tree, &file)?;
                let content = work.value_in(&file)?;
                for set in content.as_list().unwrap_or(std::slice::from_ref(&content)) {
                    let set = self.in_syntax(set.clone());
                    sets.push(self.with_path(
                        set,
                        paths::parent(&path),
                        Some(paths::file_name(&path)),
                        &text("pathParamPrefix"),
                    ));
                }
            }
        }
        if let Some(values) = settings.get("values") {
            for set in &mut sets {
                let values = value!({"values": fill(work, self.syntax, values, set)?});
                for (key, value) in self.in_syntax(values).entries_at(&[]) {
                    set.set_at(&[key], value.clone());
                }
            }
        }
        Ok(sets)
    }

    fn with_path(self, mut set: Value, folder: &str, file_name: Option<&str>, prefix: &str) -> Value {
        let folder = paths::shown(folder);
        let base_name = paths::file_name(folder);
        let names = value!({
            "basename": base_name, "basenameNormalized": normalized(base_name),
            "filename": file_name, "filenameNormalized": file_name.map(normalized),
        });
        let mut names = names.without_nulls();
        let keys = if prefix.is_empty() { vec!["path"] } else { vec![prefix, "path"] };
        if self.syntax != Syntax::Plain {
            names.set_at(&["path"], folder);
            names.set_at(&["segments"], folder.split('/').map(Value::from).collect::<Value>());
            set.set_at(&keys, names);
            return set;
        }
        let key = keys.join(".");
        set.set_at(&[&key], folder);
        for (name, text) in names.entries_at(&[]) {
            set.set_at(&[&format!("{key}.{name}")], text.clone());
        }
        for (index, segment) in folder.split('/').enumerate() {
            set.set_at(&[&format!("{key}[{index}]")], segment);
        }
        set
    }

    /// The second generator may use the parameters of the first, which also win.
    fn of_matrix(self, work: &mut Work<'_>, settings: &Value) -> Result<Vec<Value>, Problem> {
        let [first, second] = settings.items_at(&["generators"]) else {
            return Err(Problem::broken("a matrix needs two generators"));
        };
        let mut sets = Vec::new();
        for outer in self.parameters(work, first)? {
            let second = self.filled_generator(work, second, &outer)?;
            for mut inner in self.parameters(work, &second)? {
                merge_values(&mut inner, &outer);
                sets.push(inner);
            }
            if sets.len() > MAX_UNITS {
                return Err(Problem::Broken(too_many_units()));
            }
        }
        Ok(sets)
    }

    /// A git generator's `values` are filled in later, from its own parameters.
    fn filled_generator(self, work: &mut Work<'_>, generator: &Value, parameters: &Value) -> Result<Value, Problem> {
        let mut generator = generator.clone();
        let values = generator.remove_at(&["git", "values"]);
        let mut filled = fill(work, self.syntax, &generator, parameters)?;
        if let Some(values) = values {
            filled.set_at(&["git", "values"], values);
        }
        Ok(filled)
    }

    /// Later generators change the sets of the first, and add none.
    fn of_merge(self, work: &mut Work<'_>, settings: &Value) -> Result<Vec<Value>, Problem> {
        let Some((first, others)) = settings.items_at(&["generators"]).split_first() else { return Ok(Vec::new()) };
        let keys: Vec<&str> = settings.items_at(&["mergeKeys"]).iter().filter_map(Value::as_str).collect();
        let mut sets = self.parameters(work, first)?;
        for generator in others {
            for later in self.parameters(work, generator)? {
                for set in sets.iter_mut().filter(|set| keys.iter().all(|key| set.get(key) == later.get(key))) {
                    merge_values(set, &later);
                }
            }
        }
        Ok(sets)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Wildcards {
    /// As in Go's `path.Match`.
    MatchOneName,
    /// As in `git ls-files`, where a folder also stands for all that is in it.
    MatchSlashes,
}

struct Patterns {
    included: Vec<GlobMatcher>,
    excluded: Vec<GlobMatcher>,
}

impl Patterns {
    fn new(entries: &[Value], wildcards: Wildcards) -> Result<Patterns, Problem> {
        let mut patterns = Patterns { included: Vec::new(), excluded: Vec::new() };
        for entry in entries {
            let path = entry.str_at(&["path"]).unwrap_or_default().replace("**", "*");
            let spellings = match wildcards {
                Wildcards::MatchOneName => vec![path],
                Wildcards::MatchSlashes => {
                    let path = path.trim_start_matches("./").trim_end_matches('/');
                    vec![path.into(), format!("{path}/*")]
                }
            };
            for spelling in spellings {
                let glob = match wildcards {
                    Wildcards::MatchOneName => paths::glob(&spelling)?,
                    Wildcards::MatchSlashes => paths::deep_glob(&spelling)?,
                };
                if entry.is_true_at(&["exclude"]) { &mut patterns.excluded } else { &mut patterns.included }.push(glob);
            }
        }
        Ok(patterns)
    }

    fn select(&self, path: &str) -> bool {
        self.included.iter().any(|glob| glob.is_match(path)) && !self.excluded.iter().any(|glob| glob.is_match(path))
    }
}

/// Only folders that hold a file, as git has no others, and none that is hidden.
fn matching_folders(tree: &Tree, entries: &[Value]) -> Result<BTreeSet<String>, Problem> {
    let patterns = Patterns::new(entries, Wildcards::MatchOneName)?;
    let mut folders = BTreeSet::new();
    for (path, _) in tree.entries_below("") {
        let above = std::iter::successors(Some(paths::parent(&path)), |folder| Some(paths::parent(folder)));
        folders.extend(above.take_while(|folder| !folder.is_empty()).map(str::to_owned));
    }
    folders.retain(|folder| patterns.select(folder) && !paths::components(folder).any(|name| name.starts_with('.')));
    Ok(folders)
}

/// One string for each leaf, under its keys and positions joined by dots.
fn flattened(set: &Value) -> Value {
    fn add(value: &Value, key: &str, entries: &mut Vec<(Text, Value)>) {
        let below = |name: &str| if key.is_empty() { name.to_owned() } else { format!("{key}.{name}") };
        match value {
            Value::Map(map) => {
                for (name, member) in map.iter() {
                    add(member, &below(name), entries);
                }
            }
            Value::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    add(item, &below(&index.to_string()), entries);
                }
            }
            leaf => entries.push((key.into(), leaf.to_message().into())),
        }
    }
    let mut entries = Vec::new();
    add(set, "", &mut entries);
    entries.into_iter().collect()
}
