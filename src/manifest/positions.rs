//! YAML events to the positions of a document's fields.

use granit_parser::{Event, Marker, Parser};

use crate::object::origin::Position;
use crate::object::{Path, Segment, Text};

pub fn position(marker: &Marker) -> Position {
    Position { line: marker.line(), column: marker.col() + 1 }
}

/// Where a value starts, and likewise its children. A field starts at its key.
#[derive(Debug, Default)]
pub struct Positions {
    start: Position,
    items: Vec<Positions>,
    fields: Vec<(Text, Positions)>,
}

/// A list or map whose end has not been read yet.
#[derive(Default)]
struct Open {
    node: Positions,
    is_map: bool,
    /// The key that waits for its value, and where it starts.
    key: Option<(Text, Position)>,
}

impl Open {
    /// `text` is the child's own, if it is a scalar. It names the field if the child turns out to be a key.
    fn add(&mut self, child: Positions, text: Text) {
        if !self.is_map {
            self.node.items.push(child);
        } else if let Some((name, start)) = self.key.take() {
            self.node.fields.push((name, Positions { start, ..child }));
        } else {
            self.key = Some((text, child.start));
        }
    }
}

impl Positions {
    /// The positions of each document in `text`, which has been parsed once already.
    pub fn of_documents(text: &str) -> Vec<Positions> {
        let mut documents = Open::default();
        let mut open: Vec<Open> = Vec::new();
        for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
            let node = Positions { start: position(&span.start), ..Positions::default() };
            let (complete, text) = match event {
                Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                    open.push(Open { node, is_map: matches!(event, Event::MappingStart { .. }), key: None });
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    let Some(ended) = open.pop() else { break };
                    (ended.node, Text::default())
                }
                Event::Scalar { value, .. } => (node, value.into()),
                Event::Alias { .. } => (node, Text::default()),
                _ => continue,
            };
            open.last_mut().unwrap_or(&mut documents).add(complete, text);
        }
        documents.node.items
    }

    /// Where `path` starts, or its deepest ancestor that was written.
    pub fn find(&self, path: &Path) -> Position {
        let mut node = self;
        for segment in &path.0 {
            let child = match segment {
                Segment::Field(name) => node.fields.iter().rfind(|(key, _)| key == name).map(|(_, child)| child),
                Segment::Index(index) => node.items.get(*index),
                Segment::Each | Segment::Item(_) | Segment::ByKey(_) => None,
            };
            let Some(child) = child else { break };
            node = child;
        }
        node.start
    }
}
