//! Documents to Kubernetes objects.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use super::ReadError;
use super::document::{KnownDocuments, read_documents_with};
use crate::object::origin::{Origin, Place};
use crate::object::{Object, Path, Segment, Text, Value, helm, split_api_version};

#[derive(Debug, Default)]
pub struct Manifests {
    pub objects: Vec<Object>,
    /// Where documents that are not Kubernetes objects start.
    pub skipped: Vec<Place>,
    /// What may have been meant to hold objects and gave none. While there is any, an object's absence proves nothing.
    pub omissions: Vec<Omission>,
}

#[derive(Debug)]
pub enum Omission {
    /// It is no object, nor the configuration of a tool that is known.
    Document(Place),
    /// A file with not even a comment in it, as after a command that failed, or a named folder with no manifests.
    Empty(Arc<str>),
    /// A link to nothing, a pipe or a device, which is not read.
    Irregular(Arc<str>, &'static str),
}

impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Omission::Document(place) => write!(f, "`{place}` is not a Kubernetes object"),
            Omission::Empty(name) => write!(f, "`{name}` is empty"),
            Omission::Irregular(name, what) => write!(f, "`{name}` is {what}"),
        }
    }
}

pub fn read(name: &Arc<str>, text: String) -> Result<Manifests, ReadError> {
    read_with(&KnownDocuments::default(), name, text)
}

pub fn read_with(known: &KnownDocuments<'_>, name: &Arc<str>, text: String) -> Result<Manifests, ReadError> {
    let mut manifests = Manifests::default();
    let has_comment = memchr::memchr(b'#', text.as_bytes()).is_some();
    let documents = read_documents_with(known, name, text)?;
    if documents.is_empty() && !has_comment {
        manifests.omissions.push(Omission::Empty(name.clone()));
    }
    for (value, origin) in documents {
        manifests.add(value, origin)?;
    }
    Ok(manifests)
}

impl Manifests {
    /// For input that was named outright, where a document that is no object is a mistake.
    pub fn refuse_skipped(&self) -> Result<(), ReadError> {
        let Some(place) = self.skipped.first() else { return Ok(()) };
        Err(ReadError::new(place.clone(), "this document is not a Kubernetes object")
            .help("an object has `apiVersion`, `kind` and `metadata.name`; render charts and kustomizations first"))
    }

    pub fn append(&mut self, other: Manifests) {
        self.objects.extend(other.objects);
        self.skipped.extend(other.skipped);
        self.omissions.extend(other.omissions);
    }

    pub fn add(&mut self, value: Value, origin: Origin) -> Result<(), ReadError> {
        if let Some(item_kind) = item_kind(&value) {
            self.add_items(&value, item_kind, &origin)?;
        } else if value.as_list().is_some_and(|items| items.iter().any(looks_like_object)) {
            for (segment, item) in value.children() {
                self.add(item.clone(), origin.below(&[segment]))?;
            }
        } else if looks_like_object(&value) {
            self.objects.push(to_object(value, origin)?);
        } else if !is_pull_report(&value) {
            let place = origin.locate(&Path::default());
            if !is_tool_configuration(&value) {
                self.omissions.push(Omission::Document(place.clone()));
            }
            self.skipped.push(place);
        }
        Ok(())
    }

    fn add_items(&mut self, list: &Value, item_kind: &str, origin: &Origin) -> Result<(), ReadError> {
        if list.get("items").is_some_and(|items| !items.is_null() && items.as_list().is_none()) {
            return Err(ReadError::new(origin.locate(&Path::of(&["items"])), "`items` must be a list"));
        }
        let mut fields = list.entries_at(&[]).iter().map(|(field, _)| field.as_str());
        if list.get("items").is_none()
            && let Some(field) = fields.find(|field| !["apiVersion", "kind", "metadata"].contains(field))
        {
            let error = ReadError::new(origin.locate(&Path::of(&[field])), "this `List` has no `items`");
            return Err(error.help("its objects go under `items`; check the spelling of this field"));
        }
        for (index, item) in list.items_at(&["items"]).iter().enumerate() {
            let mut item = item.clone();
            // The server leaves the type out of the items of a `PodList`.
            if item.get("kind").is_none()
                && let Some(api_version) = list.get("apiVersion")
            {
                item.set_at(&["kind"], item_kind);
                item.set_at(&["apiVersion"], api_version.clone());
            }
            self.add(item, origin.below(&[Segment::field("items"), Segment::Index(index)]))?;
        }
        Ok(())
    }
}

/// `Pod` for a `PodList`, an empty string for a `List`, and `None` for anything that is no list of objects.
fn item_kind(value: &Value) -> Option<&str> {
    let kind = value.str_at(&["kind"])?.strip_suffix("List")?;
    // A custom resource's kind may end in `List` too, but such an object has a name.
    let is_list = kind.is_empty() || (value.get("items").is_some() && value.at(&["metadata", "name"]).is_none());
    is_list.then_some(kind)
}

fn is_tool_configuration(value: &Value) -> bool {
    let group = split_api_version(value.str_at(&["apiVersion"]).unwrap_or_default()).0;
    (group.ends_with("config.k8s.io") && value.get("metadata").is_none())
        || ["kustomize.config.k8s.io", "skaffold", "kind.x-k8s.io"].contains(&group)
}

/// The lines that `helm template` prints before a chart from an OCI registry.
fn is_pull_report(value: &Value) -> bool {
    let is_line = |(key, text): &(Text, Value)| matches!(key.as_str(), "Pulled" | "Digest") && text.as_str().is_some();
    value.get("Pulled").is_some() && value.entries_at(&[]).iter().all(is_line)
}

/// Two of the three fields make a broken object, which must be reported. Fewer make another tool's file.
fn looks_like_object(value: &Value) -> bool {
    !is_tool_configuration(value)
        && ["apiVersion", "kind", "metadata"].iter().filter(|field| value.get(field).is_some()).count() >= 2
}

fn to_object(value: Value, origin: Origin) -> Result<Object, ReadError> {
    let is_generated = value.at(&["metadata", "name"]).is_none() && value.at(&["metadata", "generateName"]).is_some();
    let name = if is_generated { "generateName" } else { "name" };
    check_string(&value, &["apiVersion"], Presence::Required, &origin)?;
    check_string(&value, &["kind"], Presence::Required, &origin)?;
    check_string(&value, &["metadata", name], Presence::Required, &origin)?;
    check_string(&value, &["metadata", "namespace"], Presence::Optional, &origin)?;
    Ok(Object::new(value, Some(origin)))
}

#[derive(PartialEq)]
enum Presence {
    Required,
    Optional,
}

fn check_string(object: &Value, field: &[&str], presence: Presence, origin: &Origin) -> Result<(), ReadError> {
    let cause = match object.at(field) {
        Some(Value::String(text)) if !text.is_empty() => return Ok(()),
        None | Some(Value::Null | Value::String(_)) if presence == Presence::Optional => return Ok(()),
        None | Some(Value::Null | Value::String(_)) => format!("the object has no `{}`", Path::of(field)),
        Some(other) => format!("`{}` must be a string, not a {}; quote it", Path::of(field), other.type_name()),
    };
    Err(ReadError::new(origin.locate(&Path::of(field)), cause))
}

/// `objects`, each in the namespace that `place` gives it, and each once.
///
/// Charts print some objects twice, or as a hook too. Any other two with one identity are refused, since either could be
/// the one that is meant.
pub fn placed(objects: Vec<Object>, place: impl Fn(Object) -> Object) -> Result<Vec<Object>, ReadError> {
    let mut placed: Vec<Object> = objects.into_iter().map(place).collect();
    let mut repeats = HashSet::new();
    for copies in repeated(&placed) {
        let kept = &placed[copies[0]];
        if let Some(other) = copies[1..].iter().find(|other| !helm::are_copies(kept, &placed[**other])) {
            return Err(duplicate_error(kept, &placed[*other]));
        }
        repeats.extend(copies[1..].iter().copied());
    }
    if !repeats.is_empty() {
        let kept = placed.into_iter().enumerate().filter(|(position, _)| !repeats.contains(position));
        placed = kept.map(|(_, object)| object).collect();
    }
    Ok(placed)
}

/// The positions of the objects that share an identity, for each that is shared. Helm's hooks come last in each.
pub fn repeated(objects: &[Object]) -> Vec<Vec<usize>> {
    let mut first_at = HashMap::with_capacity(objects.len());
    let mut by_first: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (position, object) in objects.iter().enumerate().filter(|(_, object)| !object.has_generated_name()) {
        let first = *first_at.entry(object.key()).or_insert(position);
        if first != position {
            by_first.entry(first).or_insert_with(|| vec![first]).push(position);
        }
    }
    let mut groups: Vec<Vec<usize>> = by_first.into_values().collect();
    for copies in &mut groups {
        copies.sort_by_key(|position| helm::is_hook(&objects[*position]));
    }
    groups
}

pub fn duplicate_error(first: &Object, second: &Object) -> ReadError {
    let place = |object: &Object| {
        object.locate(&Path::default()).unwrap_or(Place { file: "input".into(), position: Default::default() })
    };
    let cause = format!("duplicate object: {} is also defined at {}, with other content", second.key(), place(first));
    let help = if helm::is_hook(second) {
        "give the hook a name of its own, or leave hooks out with `helm template --no-hooks`"
    } else {
        "remove or rename one of the two"
    };
    ReadError::new(place(second), cause).help(help)
}
