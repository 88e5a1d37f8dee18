//! YAML events to values.

use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};

use super::positions::position;
use super::scalar;
use crate::object::origin::Position;
use crate::object::{Map, Text, Value};

const MAX_DEPTH: usize = 120;
/// How many values and bytes aliases may add to a document.
const MAX_ALIASED_VALUES: usize = 1_000_000;
const MAX_ALIASED_BYTES: usize = 32 << 20;
/// Beyond this, aliases may add no more than `MAX_ALIAS_RATIO` times the text, so many small bombs fail as one big one.
const FREE_ALIASED_VALUES: usize = 10_000;
const MAX_ALIAS_RATIO: usize = 20;

/// The parser's anchor ID for a node that has no anchor.
const NO_ANCHOR: usize = 0;

pub struct ParseError {
    pub position: Position,
    pub cause: Cause,
}

pub enum Cause {
    /// The text is not YAML, or has no JSON form.
    Invalid(String),
    /// The text may be valid, but is too deep or too large.
    OverLimit(String),
}

impl Cause {
    fn invalid(message: impl Into<String>) -> Cause {
        Cause::Invalid(message.into())
    }

    fn too_deep() -> Cause {
        Cause::OverLimit(format!("nesting is deeper than the limit of {MAX_DEPTH} levels"))
    }
}

impl From<ScanError> for ParseError {
    fn from(error: ScanError) -> ParseError {
        let cause = match error.kind() {
            ErrorKind::RecursionLimitExceeded => Cause::too_deep(),
            ErrorKind::InputByteLimitExceeded { .. }
            | ErrorKind::DirectiveByteLimitExceeded { .. }
            | ErrorKind::TooManyReservedDirectiveParams { .. } => Cause::OverLimit(error.info()),
            // The anchor is not named: its name would be the text of an unquoted value that starts with `*`.
            ErrorKind::UnknownAnchor | ErrorKind::MissingAnchorOrAliasName => {
                Cause::invalid("an alias names no anchor; quote a value that starts with `*`")
            }
            _ => Cause::Invalid(error.info()),
        };
        ParseError { position: position(error.marker()), cause }
    }
}

/// The size of a value once its aliases are written out.
#[derive(Clone, Copy, Default)]
pub struct Size {
    values: usize,
    bytes: usize,
    depth: usize,
}

impl Size {
    /// Adds what aliases added to one more document of a file of `file_bytes`.
    pub fn add_in_file(&mut self, aliased: Size, file_bytes: usize) -> Result<(), String> {
        self.values += aliased.values;
        self.bytes += aliased.bytes;
        let values = MAX_ALIASED_VALUES + file_bytes;
        let bytes = MAX_ALIASED_BYTES + 4 * file_bytes;
        if self.values > values || self.bytes > bytes {
            return Err(format!("aliases expand beyond the limit of {values} values or {bytes} bytes in this file"));
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Collection {
    List,
    Map,
}

/// A list or map whose end has not been read yet.
struct Open {
    collection: Collection,
    /// Where its children start in the builder's `items` or `entries`.
    start: usize,
    anchor: usize,
    /// The key that waits for its value.
    key: Option<MapKey>,
    size: Size,
}

enum MapKey {
    Name(Text),
    /// `<<`
    Merge,
}

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    /// The children of all open lists, in one buffer, so that each list is allocated once.
    items: Vec<Value>,
    /// The same for open maps.
    entries: Vec<(Text, Value)>,
    anchors: HashMap<usize, (Value, Size)>,
    aliased: Size,
    alias_allowance: usize,
    documents: Vec<Value>,
}

/// The documents of `text`, and what aliases add to them.
pub fn parse(text: &str) -> Result<(Vec<Value>, Size), ParseError> {
    let alias_allowance = (FREE_ALIASED_VALUES + MAX_ALIAS_RATIO * text.len()).min(MAX_ALIASED_VALUES);
    let mut builder = Builder { alias_allowance, ..Builder::default() };
    for event in Parser::new_from_str(text) {
        let (event, span) = event?;
        builder.take(event).map_err(|cause| ParseError { position: position(&span.start), cause })?;
    }
    Ok((builder.documents, builder.aliased))
}

fn scalar_value(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, Cause> {
    let value = match tag {
        None if matches!(style, ScalarStyle::Plain { .. }) => scalar::resolve(text).unwrap_or_else(|| text.into()),
        _ => match tag.and_then(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:")) {
            Some(tag) => scalar::resolve_tagged(&tag, text)
                .ok_or_else(|| Cause::Invalid(format!("the value is not a `!!{tag}`")))?,
            None => text.into(),
        },
    };
    match value {
        Value::Double(number) if !number.is_finite() => {
            Err(Cause::invalid("JSON has no infinity or NaN; quote the value"))
        }
        value => Ok(value),
    }
}

impl Builder {
    fn take(&mut self, event: Event<'_>) -> Result<(), Cause> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                if let Some(Open { collection: Collection::Map, key: key @ None, .. }) = self.open.last_mut()
                    && matches!(style, ScalarStyle::Plain { .. })
                    && value == "<<"
                {
                    *key = Some(MapKey::Merge);
                    return Ok(());
                }
                let size = Size { values: 1, bytes: value.len(), depth: 0 };
                self.finish(scalar_value(&value, style, tag.as_deref())?, anchor_id, size)
            }
            Event::SequenceStart { anchor_id, .. } => self.begin(Collection::List, anchor_id),
            Event::MappingStart { anchor_id, .. } => self.begin(Collection::Map, anchor_id),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(),
            Event::Alias { anchor_id, .. } => self.alias(anchor_id),
            _ => Ok(()),
        }
    }

    fn begin(&mut self, collection: Collection, anchor: usize) -> Result<(), Cause> {
        let start = match collection {
            Collection::List => self.items.len(),
            Collection::Map => self.entries.len(),
        };
        self.open.push(Open { collection, start, anchor, key: None, size: Size { values: 1, ..Size::default() } });
        if self.open.len() > MAX_DEPTH { Err(Cause::too_deep()) } else { Ok(()) }
    }

    fn end(&mut self) -> Result<(), Cause> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let value = match open.collection {
            Collection::List => self.items.drain(open.start..).collect(),
            Collection::Map => Map::drain_from(&mut self.entries, open.start).into(),
        };
        self.finish(value, open.anchor, Size { depth: open.size.depth + 1, ..open.size })
    }

    fn alias(&mut self, anchor: usize) -> Result<(), Cause> {
        let Some((value, size)) = self.anchors.get(&anchor).cloned() else {
            return Err(Cause::invalid("an alias is inside its own anchor"));
        };
        self.aliased.values += size.values;
        self.aliased.bytes += size.bytes;
        if self.aliased.values > self.alias_allowance {
            let message = format!("aliases expand beyond the limit of {} values", self.alias_allowance);
            return Err(Cause::OverLimit(message));
        }
        if self.aliased.bytes > MAX_ALIASED_BYTES.min(100 * self.alias_allowance) {
            let message = "aliases expand beyond the limit of 100 bytes for each value allowed, or 32 MiB";
            return Err(Cause::OverLimit(message.into()));
        }
        if self.open.len() + size.depth > MAX_DEPTH {
            return Err(Cause::too_deep());
        }
        self.finish(value, NO_ANCHOR, size)
    }

    /// Adds a complete value to the list or map that is open, or else as a document.
    fn finish(&mut self, value: Value, anchor: usize, size: Size) -> Result<(), Cause> {
        if anchor != NO_ANCHOR {
            self.anchors.insert(anchor, (value.clone(), size));
        }
        let Some(parent) = self.open.last_mut() else {
            self.documents.push(value);
            return Ok(());
        };
        parent.size.values += size.values;
        parent.size.bytes += size.bytes;
        parent.size.depth = parent.size.depth.max(size.depth);
        if parent.collection == Collection::List {
            self.items.push(value);
            return Ok(());
        }
        match parent.key.take() {
            None => parent.key = Some(MapKey::Name(key_text(value)?)),
            Some(MapKey::Name(key)) => self.entries.push((key, value)),
            Some(MapKey::Merge) => self.merge(&value)?,
        }
        Ok(())
    }

    /// Adds the entries of the value of a `<<` to the open map.
    fn merge(&mut self, value: &Value) -> Result<(), Cause> {
        let maps = value.as_list().unwrap_or(std::slice::from_ref(value));
        // Of several merged maps the first wins, so it is added last.
        for map in maps.iter().rev() {
            let map = map.as_map().ok_or_else(|| Cause::invalid("`<<` merges a map or a list of maps"))?;
            self.entries.extend_from_slice(map.entries());
        }
        Ok(())
    }
}

fn key_text(key: Value) -> Result<Text, Cause> {
    match key {
        Value::String(text) => Ok(text),
        Value::Bool(_) | Value::Int(_) | Value::Double(_) => Ok(key.to_string().into()),
        other => Err(Cause::Invalid(format!("a key must be a string, not a {}", other.type_name()))),
    }
}
