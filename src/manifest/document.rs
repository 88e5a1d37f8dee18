//! A file's documents. As in kubectl a `---` line always ends one, so they can be parsed in parallel.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use rayon::prelude::*;

use super::positions::Positions;
use super::tree::{self, Cause, ParseError, Size};
use super::{ReadError, fast};
use crate::object::origin::{Locate, Origin, Place, Position};
use crate::object::{Object, Path, Value};

/// Below this, starting threads costs more than it saves.
const PARALLEL_BYTES: usize = 64 << 10;

/// The positions of a smaller document are cheaper to find again than to keep.
const REMEMBERED_BYTES: usize = 4 << 10;

/// The API server takes 3 MiB. Reading far more as one object would only run out of memory.
const MAX_OBJECT_BYTES: usize = 8 << 20;

const HELM_SOURCE: &str = "# Source: ";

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
    /// Where the name in its `# Source:` comment is.
    helm_source: Option<Range<usize>>,
}

#[derive(Debug)]
struct Document {
    section: Section,
    index: usize,
    /// The section has no other document.
    is_alone: bool,
    positions: OnceLock<Box<Positions>>,
}

impl Locate for Document {
    fn helm_source(&self) -> Option<&str> {
        self.section.helm_source.clone().map(|bytes| &self.section.file.text[bytes])
    }

    fn text(&self) -> Option<&str> {
        self.is_alone.then(|| self.section.text())
    }

    fn locate(&self, path: &Path) -> Place {
        let parse = || Positions::of_documents(self.section.text()).into_iter().nth(self.index).unwrap_or_default();
        let position = if self.section.bytes.len() < REMEMBERED_BYTES {
            parse().find(path)
        } else {
            self.positions.get_or_init(|| parse().into()).find(path)
        };
        self.section.place(position)
    }
}

/// The documents of one section.
struct Parsed {
    documents: Vec<(Value, Origin)>,
    /// What aliases added to them.
    aliased: Size,
}

/// Documents that have been parsed, by their text. The two sides of a plan have most of theirs in common.
#[derive(Default)]
pub struct KnownDocuments<'o>(HashMap<&'o str, &'o Value>);

impl<'o> KnownDocuments<'o> {
    /// `objects` must be as they were read.
    pub fn of(objects: &'o [Object]) -> KnownDocuments<'o> {
        let whole_document = |object: &'o Object| {
            let origin = object.origin().filter(|origin| origin.within.0.is_empty())?;
            Some((origin.document.text()?, object.value()))
        };
        KnownDocuments(objects.iter().filter_map(whole_document).collect())
    }
}

/// Every document of `text` that is not empty.
pub fn read_documents(name: &Arc<str>, text: String) -> Result<Vec<(Value, Origin)>, ReadError> {
    read_documents_with(&KnownDocuments::default(), name, text)
}

/// The same, without parsing those that are `known` again.
pub fn read_documents_with(
    known: &KnownDocuments<'_>,
    name: &Arc<str>,
    text: String,
) -> Result<Vec<(Value, Origin)>, ReadError> {
    let file = Arc::new(File { name: name.clone(), text });
    let sections = json_sections(&file).unwrap_or_else(|| yaml_sections(&file));
    let parsed: Vec<_> = if file.text.len() < PARALLEL_BYTES {
        sections.iter().map(|section| section.parse(known)).collect()
    } else {
        sections.par_iter().map(|section| section.parse(known)).collect()
    };
    let mut documents = Vec::with_capacity(parsed.len());
    let mut aliased = Size::default();
    for (section, parsed) in sections.iter().zip(parsed) {
        let parsed = parsed?;
        aliased.add_in_file(parsed.aliased, file.text.len()).map_err(|cause| section.error_at_start(cause))?;
        documents.extend(parsed.documents);
    }
    Ok(documents)
}

/// JSON values one after another, as `jq` prints them, which YAML cannot read.
fn json_sections(file: &Arc<File>) -> Option<Vec<Section>> {
    if !file.text.trim_start().starts_with('{') {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(&file.text).into_iter::<serde::de::IgnoredAny>();
    let mut sections = Vec::new();
    let mut start = 0;
    let mut lines_before = 0;
    while let Some(value) = values.next() {
        value.ok()?;
        let bytes = start..values.byte_offset();
        start = bytes.end;
        let lines = file.text[bytes.clone()].matches('\n').count();
        sections.push(Section { file: file.clone(), bytes, lines_before, helm_source: None });
        lines_before += lines;
    }
    Some(sections)
}

fn yaml_sections(file: &Arc<File>) -> Vec<Section> {
    let mut sections = Vec::new();
    let mut current = Section { file: file.clone(), bytes: 0..0, lines_before: 0, helm_source: None };
    // A directive belongs to the document that the next `---` starts.
    let mut after_directive = false;
    let line_ends = memchr::memchr_iter(b'\n', file.text.as_bytes()).map(|line_break| line_break + 1);
    for (number, end) in line_ends.chain([file.text.len()]).enumerate() {
        let line = &file.text[current.bytes.end..end];
        let is_separator =
            line.strip_prefix("---").is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace));
        if is_separator && !after_directive {
            let start = current.bytes.end;
            // Helm names a file of `crds/` once, however many documents it has.
            let helm_source = current.helm_source.clone().filter(|name| file.text[name.clone()].contains("/crds/"));
            let next = Section { file: file.clone(), bytes: start..start, lines_before: number, helm_source };
            sections.push(std::mem::replace(&mut current, next));
        }
        if number < current.lines_before + 3
            && let Some(name) = line.strip_prefix(HELM_SOURCE)
        {
            let start = current.bytes.end + HELM_SOURCE.len();
            current.helm_source = Some(start..start + name.trim_end().len());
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

    fn error_at_start(&self, cause: impl Into<String>) -> ReadError {
        ReadError::new(self.place(Position::default()), cause)
    }

    fn parse(&self, known: &KnownDocuments<'_>) -> Result<Parsed, ReadError> {
        if let Some(value) = known.0.get(self.text()) {
            return Ok(self.parsed(vec![(*value).clone()], Size::default()));
        }
        if is_too_large(self.text()) {
            return Err(self.error_at_start("the document is larger than the limit of 8 MiB for an object"));
        }
        let (values, aliased) = parse_values(self.text()).map_err(|error| self.explain(error))?;
        Ok(self.parsed(values, aliased))
    }

    fn parsed(&self, values: Vec<Value>, aliased: Size) -> Parsed {
        let is_alone = values.len() == 1;
        let origin = |index| {
            let document = Document { section: self.clone(), index, is_alone, positions: OnceLock::new() };
            Origin { document: Arc::new(document), within: Path::default() }
        };
        let written = values.into_iter().enumerate().filter(|(_, value)| !value.is_null());
        Parsed { documents: written.map(|(index, value)| (value, origin(index))).collect(), aliased }
    }

    fn explain(&self, error: ParseError) -> ReadError {
        let message = match error.cause {
            Cause::OverLimit(message) => return ReadError::new(self.place(error.position), message),
            Cause::Invalid(message) => message,
        };
        if let Some(index) = self.text().lines().position(has_template_action)
            && index <= error.position.line
        {
            let place = self.place(Position { line: index + 1, column: 1 });
            return ReadError::new(place, "this is an unrendered Helm template, not YAML")
                .help("render it first: `helm template CHART | kmolt … -`");
        }
        ReadError::new(self.place(error.position), format!("invalid YAML: {message}"))
    }
}

/// Whether `text` holds an object above the limit. A `List` may be larger: it has a `metadata` for each of its items.
fn is_too_large(text: &str) -> bool {
    text.len() > MAX_OBJECT_BYTES
        && text.contains("apiVersion")
        && text.len() / MAX_OBJECT_BYTES >= text.matches("metadata").count()
}

/// The values in `text`, and what aliases added to them.
fn parse_values(text: &str) -> Result<(Vec<Value>, Size), ParseError> {
    if text.trim_start().starts_with('{')
        && let Ok(value) = serde_json::from_str(text)
    {
        return Ok((vec![value], Size::default()));
    }
    if let Some(value) = fast::parse(text) {
        return Ok((vec![value], Size::default()));
    }
    // Files that were joined with `cat` have byte order marks in the middle.
    if text.contains("\n\u{feff}") {
        return tree::parse(&text.replace("\n\u{feff}", "\n"));
    }
    tree::parse(text)
}

/// Whether `line` has a Go template's `{{ … }}` outside quotes and comments.
fn has_template_action(line: &str) -> bool {
    if line.trim_start().starts_with('#') {
        return false;
    }
    line.split_once("{{").is_some_and(|(before, after)| !before.contains(['"', '\'']) && after.contains("}}"))
}
