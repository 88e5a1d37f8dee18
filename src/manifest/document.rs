//! A file's documents. As in kubectl a `---` line always ends one, so they can be parsed in parallel.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::ReadError;
use super::tree::{self, Positions, Problem, Weight};
use crate::object::origin::{Locate, Origin, Place, Position};
use crate::object::{Path, Value};

/// Below this, starting threads costs more than it saves.
const PARALLEL_BYTES: usize = 64 << 10;

/// The positions of a smaller document are cheaper to find again than to keep.
const REMEMBERED_BYTES: usize = 4 << 10;

/// The API server takes 3 MiB. Reading far more as one object would only run out of memory.
const MAX_OBJECT_BYTES: usize = 8 << 20;

#[derive(Debug)]
struct File {
    name: Arc<str>,
    text: String,
}

#[derive(Clone, Debug)]
struct Section {
    file: Arc<File>,
    bytes: Range<usize>,
    lines_before: usize,
}

#[derive(Debug)]
struct Document {
    section: Section,
    index: usize,
    positions: OnceLock<Box<Positions>>,
}

impl Locate for Document {
    fn locate(&self, path: &Path) -> Place {
        let parse = || Positions::of_documents(self.section.text()).into_iter().nth(self.index).unwrap_or_default();
        self.section.place(match self.section.bytes.len() < REMEMBERED_BYTES {
            true => parse().find(path),
            false => self.positions.get_or_init(|| parse().into()).find(path),
        })
    }
}

/// Every document of `text` that is not empty.
pub fn read_documents(name: &Arc<str>, text: String) -> Result<Vec<(Value, Origin)>, ReadError> {
    let file = Arc::new(File { name: name.clone(), text });
    let sections = json_sections(&file).unwrap_or_else(|| yaml_sections(&file));
    let parsed: Vec<_> = match file.text.len() < PARALLEL_BYTES {
        true => sections.iter().map(Section::parse).collect(),
        false => sections.par_iter().map(Section::parse).collect(),
    };
    let (mut documents, mut aliased) = (Vec::with_capacity(parsed.len()), Weight::default());
    for (section, parsed) in sections.iter().zip(parsed) {
        let (values, weight) = parsed?;
        aliased
            .add_in_file(weight, file.text.len())
            .map_err(|cause| ReadError::new(section.place(Position::default()), cause))?;
        documents.extend(values);
    }
    Ok(documents)
}

/// JSON values one after another, as `jq` prints them, which YAML cannot read.
fn json_sections(file: &Arc<File>) -> Option<Vec<Section>> {
    if !file.text.trim_start().starts_with('{') {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(&file.text).into_iter::<serde::de::IgnoredAny>();
    let (mut sections, mut start, mut lines_before) = (Vec::new(), 0, 0);
    while let Some(value) = values.next() {
        value.ok()?;
        let bytes = start..values.byte_offset();
        start = bytes.end;
        let lines = file.text[bytes.clone()].matches('\n').count();
        sections.push(Section { file: file.clone(), bytes, lines_before });
        lines_before += lines;
    }
    Some(sections)
}

fn yaml_sections(file: &Arc<File>) -> Vec<Section> {
    let mut sections = Vec::new();
    let mut current = Section { file: file.clone(), bytes: 0..0, lines_before: 0 };
    let mut after_directive = false;
    for (number, line) in file.text.split_inclusive('\n').enumerate() {
        let is_separator =
            line.strip_prefix("---").is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace));
        if is_separator && !after_directive {
            let start = current.bytes.end;
            let next = Section { file: file.clone(), bytes: start..start, lines_before: number };
            sections.push(std::mem::replace(&mut current, next));
        }
        after_directive = line.starts_with("%YAML") || line.starts_with("%TAG") || (after_directive && !is_separator);
        current.bytes.end += line.len();
    }
    sections.push(current);
    sections
}

impl Section {
    fn text(&self) -> &str {
        &self.file.text[self.bytes.clone()]
    }

    fn place(&self, position: Position) -> Place {
        let position = Position { line: self.lines_before + position.line.max(1), column: position.column.max(1) };
        Place { file: self.file.name.clone(), position }
    }

    fn parse(&self) -> Result<(Vec<(Value, Origin)>, Weight), ReadError> {
        let text = self.text();
        // A `List` has a `metadata` for each of its items.
        if text.len() > MAX_OBJECT_BYTES
            && text.contains("apiVersion")
            && text.len() / MAX_OBJECT_BYTES >= text.matches("metadata").count()
        {
            return Err(ReadError::new(
                self.place(Position::default()),
                "the document is larger than the limit of 8 MiB for an object",
            ));
        }
        // Files that were joined with `cat` have byte order marks in the middle.
        let joined = text.contains("\n\u{feff}").then(|| text.replace("\n\u{feff}", "\n"));
        let json = text.trim_start().starts_with('{').then(|| serde_json::from_str(text).ok()).flatten();
        let (values, aliased) = match json {
            Some(value) => (vec![value], Weight::default()),
            None => tree::parse(joined.as_deref().unwrap_or(text)).map_err(|problem| self.explain(problem))?,
        };
        let origin = |index| {
            let document = Document { section: self.clone(), index, positions: OnceLock::new() };
            Origin { document: Arc::new(document), within: Path::default() }
        };
        let written = values.into_iter().enumerate().filter(|(_, value)| !value.is_null());
        Ok((written.map(|(index, value)| (value, origin(index))).collect(), aliased))
    }

    fn explain(&self, problem: Problem) -> ReadError {
        let is_limit = problem.cause.contains("limit");
        let is_action = |line: &str| {
            let code = line.trim_start();
            !code.starts_with('#')
                && line
                    .split_once("{{")
                    .is_some_and(|(before, after)| !before.contains(['"', '\'']) && after.contains("}}"))
        };
        match self.text().lines().position(is_action).filter(|line| !is_limit && *line <= problem.position.line) {
            Some(line) => ReadError::new(
                self.place(Position { line: line + 1, column: 1 }),
                "this is an unrendered Helm template, not YAML",
            )
            .help("render it first: `helm template CHART | kmolt … -`"),
            None if is_limit => ReadError::new(self.place(problem.position), problem.cause),
            None => ReadError::new(self.place(problem.position), format!("invalid YAML: {}", problem.cause)),
        }
    }
}
