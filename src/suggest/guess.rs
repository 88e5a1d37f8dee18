//! Whether one field of a CRD holds the name of an object, and of which kind.

use super::field::Field;
use crate::object::{GroupKind, Path, Value};

/// The built-in kinds that are rotated, each with the word for it.
const CONFIGURATION: [(&str, &str); 2] = [("secret", "Secret"), ("configmap", "ConfigMap")];

/// What a reference can have beside its `name`, apart from the keys that it reads.
const REFERENCE_FIELDS: [&str; 14] = [
    "name",
    "namespace",
    "kind",
    "group",
    "apiGroup",
    "apiVersion",
    "optional",
    "items",
    "defaultMode",
    "fieldPath",
    "resourceVersion",
    "uid",
    "sectionName",
    "targetPath",
];

/// A description with one of these is of something that a controller writes.
const WRITING: [&str; 12] = [
    "will be created",
    "be automatically created",
    "to be created",
    "to create",
    "be written",
    "to write",
    "will be stored",
    "used to store",
    "be generated",
    "automatically generated",
    "be published",
    "resource to be managed",
];

/// A description with one of these is of a secret that is kept outside Kubernetes.
const ELSEWHERE: [&str; 5] = ["secrets manager", "secret manager", "key vault", "keyvault", "in vault"];

pub struct Guess {
    pub target: GroupKind,
    /// Of the map, if that has a kind or a namespace, and otherwise of the name.
    pub path: Path,
    pub has_namespace: bool,
    pub is_written: bool,
}

pub struct Guesser<'g> {
    pub referrer: &'g GroupKind,
    /// All that the CRDs define.
    pub kinds: Vec<&'g GroupKind>,
}

impl Guesser<'_> {
    pub fn guess(&self, field: &Field<'_>) -> Vec<Guess> {
        if !field.is_string() || field.schema.get("enum").is_some() {
            return Vec::new();
        }
        match field.parent {
            Some(map) if field.name == "name" => self.of_map(map, field),
            _ => self.of_string(field),
        }
    }

    /// A map such as `secretRef: {name: …}`.
    fn of_map(&self, map: &Field<'_>, name: &Field<'_>) -> Vec<Guess> {
        if is_elsewhere(name) {
            return Vec::new();
        }
        let mut targets = self.kinds_allowed(map);
        if targets.is_empty() {
            targets.extend(self.kind_in_name(map.name));
        }
        // A map with a `kind` can name anything, whatever its description mentions.
        if targets.is_empty()
            && looks_like_reference(map)
            && (map.property("kind").is_none() || !map.name.ends_with("Ref"))
        {
            let of_key = map.property("key").and_then(|key| key.str_at(&["description"])).unwrap_or_default();
            let sources = [map.description.clone(), of_key.to_lowercase()];
            targets
                .extend(named_in(&name.description).or_else(|| sources.iter().find_map(|text| first_mentioned(text))));
        }
        if targets.is_empty() && map.property("key").is_some() {
            targets.extend(first_mentioned(&map.name.to_lowercase()));
        }
        let has_namespace = map.property("namespace").is_some();
        let path = if has_namespace || map.property("kind").is_some() { &map.path } else { &name.path };
        let is_written = is_written(map) || is_written(name);
        targets.into_iter().map(|target| Guess { target, path: path.clone(), has_namespace, is_written }).collect()
    }

    /// A string such as `secretName`.
    fn of_string(&self, field: &Field<'_>) -> Vec<Guess> {
        let name = field.name.to_lowercase();
        let is_part_of_reference =
            ["key", "keys", "namespace", "path", "prefix", "type"].iter().any(|end| name.ends_with(end));
        if is_part_of_reference || is_elsewhere(field) {
            return Vec::new();
        }
        let says_name = ["name", "names", "ref", "refs"].iter().any(|end| name.ends_with(end));
        let by_name = self.kind_in_name(field.name).filter(|kind| says_name || kind.group.is_empty());
        let Some(target) = by_name.or_else(|| named_in(&field.description)) else { return Vec::new() };
        vec![Guess { target, path: field.path.clone(), has_namespace: false, is_written: is_written(field) }]
    }

    /// What the `kind` or `type` beside a name may be.
    fn kinds_allowed(&self, map: &Field<'_>) -> Vec<GroupKind> {
        let Some(kind) = map.property("kind").or(map.property("type")) else { return Vec::new() };
        let listed = kind.items_at(&["enum"]).iter().chain(kind.get("default")).filter_map(Value::as_str);
        let mut kinds: Vec<GroupKind> = listed.filter_map(|word| self.kind_called(word)).collect();
        if kind.get("enum").is_none() && map.property("kind").is_some() {
            // A description gives examples of other kinds too, so only these are believed.
            let words = kind.str_at(&["description"]).unwrap_or_default().split(|c: char| !c.is_ascii_alphanumeric());
            let stem = map.name.trim_end_matches('s').trim_end_matches("Ref").to_lowercase();
            let is_believed = |kind: &GroupKind| kind.group.is_empty() || kind.kind.to_lowercase().ends_with(&stem);
            kinds.extend(words.filter_map(|word| self.kind_called(word)).filter(is_believed));
            kinds.extend(self.nearest(|kind| kind.kind.eq_ignore_ascii_case(&format!("cluster{stem}"))));
            kinds.extend(self.nearest(|kind| kind.kind.eq_ignore_ascii_case(&stem)));
        }
        kinds.sort();
        kinds.dedup();
        kinds
    }

    fn kind_called(&self, word: &str) -> Option<GroupKind> {
        if CONFIGURATION.iter().any(|(_, kind)| *kind == word) {
            return Some(GroupKind::new("", word));
        }
        self.nearest(|kind| kind.kind == word)
    }

    /// The kind that a field such as `tlsSecretRef` or `poolName` is called after.
    fn kind_in_name(&self, field: &str) -> Option<GroupKind> {
        let lower = field.to_lowercase().replace(['_', '-'], "");
        let mut stem = lower.as_str();
        for ending in ["s", "name", "reference", "ref", "selector", "key", "source"] {
            stem = stem.strip_suffix(ending).unwrap_or(stem);
        }
        if let Some((_, kind)) = CONFIGURATION.iter().find(|(word, _)| stem.ends_with(word)) {
            return Some(GroupKind::new("", kind));
        }
        let stem = ["Names", "Name", "Refs", "Ref"].iter().find_map(|ending| field.strip_suffix(ending))?;
        self.nearest(|kind| kind.kind.eq_ignore_ascii_case(stem))
    }

    /// Of the kinds that fit, one in the referrer's own group, or else one of the same vendor.
    fn nearest(&self, fits: impl Fn(&GroupKind) -> bool) -> Option<GroupKind> {
        let vendor = |kind: &GroupKind| kind.group.rsplit('.').take(2).collect::<String>();
        let fitting = self.kinds.iter().filter(|kind| fits(kind) && vendor(kind) == vendor(self.referrer));
        fitting.min_by_key(|kind| kind.group != self.referrer.group).map(|kind| (*kind).clone())
    }
}

fn looks_like_reference(map: &Field<'_>) -> bool {
    map.property_names().all(|name| REFERENCE_FIELDS.contains(&name) || name.to_lowercase().contains("key"))
}

fn is_elsewhere(field: &Field<'_>) -> bool {
    ELSEWHERE.iter().any(|words| field.description.contains(words))
}

fn is_written(field: &Field<'_>) -> bool {
    field.name.starts_with("write") || WRITING.iter().any(|words| field.description.contains(words))
}

fn first_mentioned(description: &str) -> Option<GroupKind> {
    let mentioned = CONFIGURATION.iter().filter_map(|(word, kind)| Some((description.find(word)?, kind)));
    mentioned.min().map(|(_, kind)| GroupKind::new("", kind))
}

/// The kind in a phrase such as "the name of a TLS secret".
fn named_in(description: &str) -> Option<GroupKind> {
    let (_, rest) = description.split_once("name of ").or_else(|| description.split_once("names of "))?;
    let mut words = rest.split(' ').take(4).take_while(|word| !["key", "in", "of", "for", "to"].contains(word));
    words.find_map(|word| {
        let word = word.trim_matches(|c: char| !c.is_ascii_alphabetic()).trim_end_matches('s');
        let (_, kind) = CONFIGURATION.iter().find(|(wanted, _)| *wanted == word)?;
        Some(GroupKind::new("", kind))
    })
}
