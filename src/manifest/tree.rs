//! YAML events to values, and to the positions of their fields.

use std::collections::HashMap;

use granit_parser::{Event, Marker, Parser, ScalarStyle, StrInput, Tag};

use super::scalar;
use crate::object::origin::Position;
use crate::object::{Map, Path, Segment, Text, Value};

pub const MAX_DEPTH: usize = 120;
/// How many values and bytes aliases may add to a document.
const MAX_ALIASED_VALUES: usize = 1_000_000;
const MAX_ALIASED_BYTES: usize = 32 << 20;
/// Beyond this, aliases may add no more than `MAX_ALIAS_RATIO` times the text, so many small bombs fail as one big one.
const FREE_ALIASED_VALUES: usize = 10_000;
const MAX_ALIAS_RATIO: usize = 20;

pub struct Problem {
    pub position: Position,
    pub cause: String,
}

fn position(marker: &Marker) -> Position {
    Position { line: marker.line(), column: marker.col() + 1 }
}

fn events(text: &str) -> Parser<'_, StrInput<'_>> {
    Parser::new_from_str(text)
}

/// What a value costs once its aliases are written out.
#[derive(Clone, Copy, Default)]
pub struct Weight {
    values: usize,
    bytes: usize,
    depth: usize,
}

impl Weight {
    /// Adds what aliases added to one more document of a file of `file_bytes`.
    pub fn add_in_file(&mut self, aliased: Weight, file_bytes: usize) -> Result<(), String> {
        (self.values, self.bytes) = (self.values + aliased.values, self.bytes + aliased.bytes);
        let (values, bytes) = (MAX_ALIASED_VALUES + file_bytes, MAX_ALIASED_BYTES + 4 * file_bytes);
        match self.values <= values && self.bytes <= bytes {
            true => Ok(()),
            false => Err(format!("aliases expand beyond the limit of {values} values or {bytes} bytes in this file")),
        }
    }
}

struct Open {
    is_map: bool,
    start: usize,
    anchor: usize,
    key: Option<MapKey>,
    weight: Weight,
}

enum MapKey {
    Name(Text),
    Merge,
}

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    items: Vec<Value>,
    entries: Vec<(Text, Value)>,
    anchors: HashMap<usize, (Value, Weight)>,
    aliased: Weight,
    alias_allowance: usize,
    documents: Vec<Value>,
}

/// The documents of `text`, and what aliases add to them.
pub fn parse(text: &str) -> Result<(Vec<Value>, Weight), Problem> {
    let alias_allowance = (FREE_ALIASED_VALUES + MAX_ALIAS_RATIO * text.len()).min(MAX_ALIASED_VALUES);
    let mut builder = Builder { alias_allowance, ..Builder::default() };
    for event in events(text) {
        let (event, span) = event.map_err(|error| {
            let cause = match error.info() {
                info if info.contains("recursion limit") => too_deep(),
                // The name would be the text of an unquoted value that starts with `*`.
                info if info.contains("anchor") => {
                    "an alias names no anchor; quote a value that starts with `*`".into()
                }
                info => info,
            };
            Problem { position: position(error.marker()), cause }
        })?;
        builder.take(event).map_err(|cause| Problem { position: position(&span.start), cause })?;
    }
    Ok((builder.documents, builder.aliased))
}

fn too_deep() -> String {
    format!("nesting is deeper than the limit of {MAX_DEPTH} levels")
}

fn scalar_value(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, String> {
    let value = match tag {
        None if matches!(style, ScalarStyle::Plain { .. }) => scalar::resolve(text).unwrap_or_else(|| text.into()),
        _ => match tag.and_then(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:")) {
            Some(tag) => scalar::resolve_tagged(&tag, text).ok_or_else(|| format!("the value is not a `!!{tag}`"))?,
            None => text.into(),
        },
    };
    match value {
        Value::Double(number) if !number.is_finite() => Err("JSON has no infinity or NaN; quote the value".into()),
        value => Ok(value),
    }
}

impl Builder {
    fn take(&mut self, event: Event<'_>) -> Result<(), String> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                if let Some(Open { is_map: true, key: key @ None, .. }) = self.open.last_mut()
                    && matches!(style, ScalarStyle::Plain { .. })
                    && value == "<<"
                {
                    *key = Some(MapKey::Merge);
                    return Ok(());
                }
                let weight = Weight { values: 1, bytes: value.len(), depth: 0 };
                self.finish(scalar_value(&value, style, tag.as_deref())?, anchor_id, weight)
            }
            Event::SequenceStart { anchor_id, .. } => self.begin(false, anchor_id),
            Event::MappingStart { anchor_id, .. } => self.begin(true, anchor_id),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(open) = self.open.pop() else { return Ok(()) };
                let value = match open.is_map {
                    true => Map::drain_from(&mut self.entries, open.start).into(),
                    false => self.items.drain(open.start..).collect(),
                };
                self.finish(value, open.anchor, Weight { depth: open.weight.depth + 1, ..open.weight })
            }
            Event::Alias { anchor_id, .. } => self.alias(anchor_id),
            _ => Ok(()),
        }
    }

    fn begin(&mut self, is_map: bool, anchor: usize) -> Result<(), String> {
        let start = if is_map { self.entries.len() } else { self.items.len() };
        self.open.push(Open { is_map, start, anchor, key: None, weight: Weight { values: 1, ..Weight::default() } });
        if self.open.len() > MAX_DEPTH { Err(too_deep()) } else { Ok(()) }
    }

    fn alias(&mut self, anchor: usize) -> Result<(), String> {
        let (value, weight) = self.anchors.get(&anchor).cloned().ok_or("an alias is inside its own anchor")?;
        self.aliased.values += weight.values;
        self.aliased.bytes += weight.bytes;
        if self.aliased.values > self.alias_allowance {
            return Err(format!("aliases expand beyond the limit of {} values", self.alias_allowance));
        }
        if self.aliased.bytes > MAX_ALIASED_BYTES.min(100 * self.alias_allowance) {
            return Err("aliases expand beyond the limit of 100 bytes for each value allowed, or 32 MiB".into());
        }
        if self.open.len() + weight.depth > MAX_DEPTH { Err(too_deep()) } else { self.finish(value, 0, weight) }
    }

    fn finish(&mut self, value: Value, anchor: usize, weight: Weight) -> Result<(), String> {
        if anchor != 0 {
            self.anchors.insert(anchor, (value.clone(), weight));
        }
        let Some(parent) = self.open.last_mut() else {
            self.documents.push(value);
            return Ok(());
        };
        parent.weight.values += weight.values;
        parent.weight.bytes += weight.bytes;
        parent.weight.depth = parent.weight.depth.max(weight.depth);
        match parent.key.take() {
            _ if !parent.is_map => self.items.push(value),
            None => parent.key = Some(MapKey::Name(key_text(value)?)),
            Some(MapKey::Name(key)) => self.entries.push((key, value)),
            Some(MapKey::Merge) => {
                // Of several merged maps the first wins, so it is added last.
                for merged in value.as_list().unwrap_or(std::slice::from_ref(&value)).iter().rev() {
                    self.entries
                        .extend_from_slice(merged.as_map().ok_or("`<<` merges a map or a list of maps")?.entries());
                }
            }
        }
        Ok(())
    }
}

fn key_text(key: Value) -> Result<Text, String> {
    match key {
        Value::String(text) => Ok(text),
        Value::Bool(_) | Value::Int(_) | Value::Double(_) => Ok(key.to_string().into()),
        other => Err(format!("a key must be a string, not a {}", other.type_name())),
    }
}

/// Where a value starts, and likewise its children. A field starts at its key.
#[derive(Debug, Default)]
pub struct Positions {
    start: Position,
    items: Vec<Positions>,
    fields: Vec<(Text, Positions)>,
}

impl Positions {
    /// The positions of each document in `text`, which has been parsed once already.
    pub fn of_documents(text: &str) -> Vec<Positions> {
        let mut open = vec![(Positions::default(), false, None::<(Text, Position)>)];
        for (event, span) in events(text).map_while(Result::ok) {
            let node = Positions { start: position(&span.start), ..Positions::default() };
            let (mut node, name) = match event {
                Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                    open.push((node, matches!(event, Event::MappingStart { .. }), None));
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    (open.pop().map(|(node, ..)| node).unwrap_or_default(), Text::default())
                }
                Event::Scalar { value, .. } => (node, value.into()),
                Event::Alias { .. } => (node, Text::default()),
                _ => continue,
            };
            let Some((parent, is_map, key)) = open.last_mut() else { break };
            match key.take() {
                _ if !*is_map => parent.items.push(node),
                None => *key = Some((name, node.start)),
                Some((name, start)) => {
                    node.start = start;
                    parent.fields.push((name, node));
                }
            }
        }
        open.into_iter().next().map(|(root, ..)| root.items).unwrap_or_default()
    }

    pub fn find(&self, path: &Path) -> Position {
        let mut node = self;
        for segment in &path.0 {
            let child = match segment {
                Segment::Field(name) => node.fields.iter().rfind(|(key, _)| key == name).map(|(_, child)| child),
                Segment::Index(index) => node.items.get(*index),
                Segment::Each => None,
            };
            let Some(child) = child else { break };
            node = child;
        }
        node.start
    }
}
