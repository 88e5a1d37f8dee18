//! The file that `kmolt schemas pull` writes: JSON, one kind or shape a line, equal shapes stored once.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Schema;
use super::kind::Definition;
use super::shape::Node;
use super::version::{KubernetesVersion, minor_version};
use crate::object::{GroupKind, Text};

const FORMAT: u64 = 1;
/// The key that tells a snapshot from any other JSON, and holds its format version.
pub const FORMAT_KEY: &str = "kmoltSchemas";

#[derive(Serialize, Deserialize)]
struct KindRecord {
    group: Text,
    version: Text,
    kind: Text,
    plural: Text,
    namespaced: bool,
    status: bool,
    scale: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    replicas: Vec<Text>,
    custom: bool,
    storage: bool,
    shape: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    definition: Option<Arc<Definition>>,
}

#[derive(Deserialize)]
struct File {
    #[serde(rename = "kmoltSchemas")]
    format: u64,
    #[serde(default)]
    kubernetes: String,
    kinds: Vec<KindRecord>,
    shapes: Vec<Node>,
}

#[derive(Debug, Default)]
pub struct Snapshot {
    pub schemas: Vec<Schema>,

    /// The nearest to that of the cluster, if it says.
    pub kubernetes: Option<KubernetesVersion>,
}

pub fn read(json: &str) -> Result<Snapshot, String> {
    let file: File = serde_json::from_str(json).map_err(|error| match declared_format(json) {
        Some(format) if format != FORMAT => other_format(format),
        _ => format!("the snapshot is damaged: {error}"),
    })?;
    if file.format != FORMAT {
        return Err(other_format(file.format));
    }
    let children = file.shapes.iter().flat_map(|node| node.fields.values().chain(&node.each));
    if children.chain(file.kinds.iter().map(|kind| &kind.shape)).any(|index| *index >= file.shapes.len()) {
        return Err("the snapshot is damaged: it names a shape that it does not hold".into());
    }
    let nodes: Arc<[Node]> = file.shapes.into();
    let schema = |record: KindRecord| Schema {
        kind: GroupKind { group: record.group, kind: record.kind },
        version: record.version,
        plural: record.plural,
        namespaced: record.namespaced,
        status: record.status,
        scale: record.scale,
        replicas: record.replicas,
        custom: record.custom,
        storage: record.storage,
        definition: record.definition,
        root: record.shape,
        nodes: nodes.clone(),
    };
    let kubernetes = minor_version(&file.kubernetes).map(KubernetesVersion::nearest);
    Ok(Snapshot { schemas: file.kinds.into_iter().map(schema).collect(), kubernetes })
}

/// The format of a snapshot that may not parse as this format.
fn declared_format(json: &str) -> Option<u64> {
    serde_json::from_str::<serde_json::Value>(json).ok()?[FORMAT_KEY].as_u64()
}

fn other_format(format: u64) -> String {
    format!("the snapshot has format {format}, and this kmolt reads format {FORMAT}; upgrade kmolt")
}

pub fn write(kubernetes_version: &str, schemas: &[Schema]) -> String {
    let mut schemas: Vec<&Schema> = schemas.iter().collect();
    schemas.sort_by_key(|schema| (&schema.kind, &schema.version));
    let mut shapes = Interner::default();
    let record = |schema: &Schema| KindRecord {
        group: schema.kind.group.clone(),
        version: schema.version.clone(),
        kind: schema.kind.kind.clone(),
        plural: schema.plural.clone(),
        namespaced: schema.namespaced,
        status: schema.status,
        scale: schema.scale,
        replicas: schema.replicas.clone(),
        custom: schema.custom,
        storage: schema.storage,
        definition: schema.definition.as_ref().map(|definition| definition.without_descriptions().into()),
        shape: shapes.intern(&schema.nodes, schema.root, &mut HashMap::new()),
    };
    let kinds: Vec<String> = schemas.into_iter().map(record).map(|record| to_json(&record)).collect();
    format!(
        "{{\"{FORMAT_KEY}\":{FORMAT},\"kubernetes\":{},\n\"kinds\":[\n{}\n],\n\"shapes\":[\n{}\n]}}\n",
        to_json(&kubernetes_version),
        kinds.join(",\n"),
        shapes.lines.join(",\n")
    )
}

fn to_json(value: &impl Serialize) -> String {
    // Only a map with keys that are not strings could fail, and these types have none.
    serde_json::to_string(value).unwrap_or_default()
}

#[derive(Default)]
struct Interner {
    lines: Vec<String>,
    known: HashMap<String, usize>,
}

impl Interner {
    /// `visited` holds `None` for a shape that is being written, until something inside it needs its index.
    fn intern(&mut self, nodes: &[Node], index: usize, visited: &mut HashMap<usize, Option<usize>>) -> usize {
        if let Some(place) = visited.get_mut(&index) {
            return *place.get_or_insert_with(|| self.reserve());
        }
        visited.insert(index, None);
        let mut node = nodes[index].clone();
        for child in node.fields.values_mut().chain(&mut node.each) {
            *child = self.intern(nodes, *child, visited);
        }
        let line = to_json(&node);
        let place = visited[&index].or_else(|| self.known.get(&line).copied()).unwrap_or_else(|| self.reserve());
        self.lines[place].clone_from(&line);
        self.known.insert(line, place);
        visited.insert(index, Some(place));
        place
    }

    fn reserve(&mut self) -> usize {
        self.lines.push(String::new());
        self.lines.len() - 1
    }
}
