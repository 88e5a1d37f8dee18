//! Finds the file and the line that a field of a rendered object most likely comes from.

use std::sync::Arc;

use super::repository::Content;
use crate::manifest;
use crate::object::origin::{LazyPlace, Locate, Origin, Place, Position};
use crate::object::{Object, Path, Segment, Value};

/// A file of the repository, under the name that messages give it.
#[derive(Clone, Debug)]
pub struct SourceFile {
    pub name: Arc<str>,
    pub content: Arc<Content>,
}

impl SourceFile {
    pub fn text(&self) -> Result<String, manifest::ReadError> {
        manifest::decode(&self.name, &self.content.bytes)
    }

    pub fn start(&self) -> Place {
        self.place_of(0, "")
    }

    fn place_of(&self, index: usize, line: &str) -> Place {
        let column = line.len() - line.trim_start().len() + 1;
        Place { file: self.name.clone(), position: Position { line: index + 1, column } }
    }
}

/// Where the objects of one build come from.
#[derive(Debug)]
pub struct Sources {
    /// Kustomizations, patches and values, the outermost first.
    pub overlays: Vec<SourceFile>,
    /// For an object that no file of the repository has.
    pub fallback: LazyPlace,
}

#[derive(Debug)]
pub struct Rendered {
    pub value: Value,
    /// The manifest or the template that it is made from.
    pub file: Option<SourceFile>,
    pub sources: Arc<Sources>,
    pub helm_source: Option<String>,
}

impl Rendered {
    pub fn into_origin(self) -> Origin {
        Origin { document: Arc::new(self), within: Path::default() }
    }

    /// The object in a file that is YAML. Its name may have got a prefix or a suffix since.
    fn written_in(&self, file: &SourceFile) -> Option<Object> {
        let rendered = Object::new(self.value.clone(), None);
        let mut candidates = manifest::read(&file.name, file.text().ok()?).ok()?.objects;
        candidates.retain(|written| written.kind() == rendered.kind());
        let likeness = |written: &Object| (rendered.name().contains(written.name()), written.name().len());
        candidates.into_iter().max_by_key(likeness)
    }

    /// The line of an overlay that has the field's value, by preference beside the field's name.
    fn in_overlays(&self, path: &Path) -> Option<Place> {
        let value = path.get(&self.value).filter(|value| value.children().next().is_none())?.to_message();
        let field = path.0.iter().rev().find_map(Segment::as_field)?;
        let has_value =
            |line: &str| line.split_once(':').is_some_and(|(_, rest)| rest.trim().trim_matches(['"', '\'']) == value);
        let search = |is_wanted: &dyn Fn(&str) -> bool| {
            self.sources.overlays.iter().find_map(|file| {
                let text = file.text().ok()?;
                let (index, line) = text.lines().enumerate().find(|(_, line)| is_wanted(line))?;
                Some(file.place_of(index, line))
            })
        };
        let in_flow_map = format!("{field}: {value}");
        let in_json_patch = format!("/{field}, value: {value}");
        search(&|line| (line.contains(field) && has_value(line)) || line.contains(&in_flow_map))
            .or_else(|| search(&|line| line.contains(&in_json_patch)))
            .or_else(|| search(&|line| has_value(line) && !line.trim_start().starts_with("name")))
    }

    /// A template is no YAML, so this looks for the path's fields one after the other, from the object's kind on.
    fn in_template(&self, file: &SourceFile, path: &Path) -> Place {
        let text = file.text().unwrap_or_default();
        let lines: Vec<&str> = text.lines().collect();
        let kind = format!("kind: {}", self.value.str_at(&["kind"]).unwrap_or_default());
        let mut found = lines.iter().position(|line| line.trim_end() == kind).unwrap_or(0);
        for field in path.0.iter().filter_map(Segment::as_field) {
            let key = format!("{field}:");
            let has_key = |line: &&str| line.trim_start_matches([' ', '-']).starts_with(&key);
            let Some(offset) = lines[found..].iter().position(has_key) else { break };
            found += offset;
        }
        let line = lines.get(found).unwrap_or(&"");
        let in_values = if line.contains(".Values") { self.in_overlays(path) } else { None };
        in_values.unwrap_or(file.place_of(found, line))
    }
}

impl Locate for Rendered {
    fn locate(&self, path: &Path) -> Place {
        let Some(file) = &self.file else {
            return self.in_overlays(path).unwrap_or_else(|| self.sources.fallback.place());
        };
        let written = if self.helm_source.is_some() { None } else { self.written_in(file) };
        let Some(written) = written else { return self.in_template(file, path) };
        let is_as_written = path.0.is_empty() || path.get(written.value()) == path.get(&self.value);
        let patched = if is_as_written { None } else { self.in_overlays(path) };
        patched.or_else(|| written.locate(path)).unwrap_or(file.start())
    }

    fn helm_source(&self) -> Option<&str> {
        self.helm_source.as_deref()
    }
}
