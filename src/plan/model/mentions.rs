//! Places that may name another object, though no fact says so.
//!
//! This is a guess. It only ever keeps an object or draws a warning, and never rewrites a name.

use crate::object::{GroupKind, Key, Object, Path, Segment, Text, Value};

/// A name is at most 253 characters, and may follow a namespace and a slash.
const LONGEST_MENTION: usize = 320;

/// Fields below which no name is a reference.
const WITHOUT_REFERENCES: [&str; 9] = [
    "labels",
    "matchLabels",
    "matchExpressions",
    "selector",
    "nodeSelector",
    "image",
    "apiVersion",
    "apiGroup",
    "kind",
];

/// Lists whose items have a `name` of their own.
const NAMED_ITEMS: [&str; 10] = [
    "containers",
    "initContainers",
    "ephemeralContainers",
    "env",
    "ports",
    "volumes",
    "volumeMounts",
    "groups",
    "rules",
    "steps",
];

/// A field that is called after one of these names such a thing, and nothing else.
const OTHER_THINGS: [&str; 11] = [
    "secret",
    "configmap",
    "serviceaccount",
    "claim",
    "cluster",
    "class",
    "node",
    "host",
    "container",
    "namespace",
    "port",
];

/// How much a field has to say before its value is taken for a name.
#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    /// The field has to say what kind it names.
    Strict,
    /// Any field will do, unless it says that it names something else.
    Loose,
}

#[derive(Clone, Debug)]
pub struct Mention {
    pub at: Path,
    pub name: Text,
    /// Empty if nothing says which, and the object has none.
    pub namespace: Text,
    /// The `kind` that stands beside a `name`.
    stated_kind: Option<Text>,
}

impl Mention {
    pub fn may_name(&self, key: &Key, search: Search) -> bool {
        let is_near = self.namespace == key.namespace || self.namespace.is_empty() || key.namespace.is_empty();
        if self.name != key.name || !is_near {
            return false;
        }
        if let Some(stated) = &self.stated_kind {
            return stated.eq_ignore_ascii_case(&key.kind.kind);
        }
        let kind = key.kind.kind.as_str().to_lowercase();
        let field = self.field();
        match OTHER_THINGS.iter().find(|thing| stem(&field).ends_with(*thing)) {
            Some(thing) => kind.ends_with(thing) || stem(&field).ends_with(&kind),
            None => field.contains(&kind) || (search == Search::Loose && !self.at.starts_at("metadata")),
        }
    }

    /// The field that says what is named, in lower case: `secretref` for `secretRef.name`.
    fn field(&self) -> String {
        let field = self.at.0.iter().rev().filter_map(Segment::as_field).find(|field| *field != "name");
        // The prefix of an annotation only says whose it is.
        let unprefixed = field.and_then(|field| field.rsplit('/').next()).unwrap_or_default();
        unprefixed.to_lowercase().replace(['-', '_'], "")
    }

    /// The fact that would describe it.
    pub fn as_fact(&self, referrer: &GroupKind, target: &GroupKind) -> String {
        let mut pattern: Vec<Segment> =
            self.at.0.iter().map(|segment| segment.as_field().map_or(Segment::Each, Segment::field)).collect();
        // A reference that is a map gives its kind and namespace too.
        if self.stated_kind.is_some() {
            pattern.pop();
        }
        format!("kind {target} {{ used by {referrer} at {} }}", Path(pattern))
    }
}

/// `secret` for `secretkeyrefs`.
fn stem(field: &str) -> &str {
    let mut stem = field;
    for ending in ["names", "name", "refs", "references", "ref", "reference", "key"] {
        stem = stem.strip_suffix(ending).unwrap_or(stem);
    }
    if stem.ends_with("ss") { stem } else { stem.strip_suffix('s').unwrap_or(stem) }
}

/// Every text in `object` that could be a name. A strict search leaves out the fields that no kind word can be in.
pub fn mentions(object: &Object, search: Search) -> Vec<Mention> {
    let mut walk = Walk { object, search, at: Path::default(), found: Vec::new() };
    walk.visit(object.value(), &Value::Null);
    walk.found
}

struct Walk<'o> {
    object: &'o Object,
    search: Search,
    at: Path,
    found: Vec<Mention>,
}

impl<'o> Walk<'o> {
    fn visit(&mut self, value: &'o Value, holder: &'o Value) {
        if let Some(text) = value.as_str() {
            self.read(text, holder);
        }
        for (segment, child) in value.children() {
            self.at.0.push(segment);
            if !self.is_left_out() {
                self.visit(child, value);
            }
            self.at.0.pop();
        }
    }

    fn is_left_out(&self) -> bool {
        match self.at.0.as_slice() {
            [Segment::Field(top)] if top == "status" => true,
            [Segment::Field(top), Segment::Field(field)] if top == "metadata" => field != "annotations",
            [.., Segment::Field(holder), Segment::Field(field)] if holder == "metadata" && field == "name" => true,
            [.., Segment::Field(list), Segment::Index(_), Segment::Field(field)] if field == "name" => {
                NAMED_ITEMS.contains(&list.as_str())
            }
            [.., Segment::Field(field)] => {
                WITHOUT_REFERENCES.contains(&field.as_str()) || field.starts_with("kmolt.dev/")
            }
            _ => false,
        }
    }

    fn read(&mut self, text: &'o str, holder: &'o Value) {
        let field = self.at.0.iter().rev().find_map(Segment::as_field).unwrap_or_default();
        let is_worth_reading =
            self.search == Search::Loose || field == "name" || field.ends_with("Name") || self.at.starts_at("metadata");
        if !is_worth_reading || text.is_empty() || text.len() > LONGEST_MENTION || text.contains(char::is_whitespace) {
            return;
        }
        let stated_kind = if field == "name" { holder.str_at(&["kind"]).map(Text::from) } else { None };
        let (name, namespaces) = match text.split_once('/') {
            Some((namespace, name)) => (name, vec![namespace]),
            None => (text, self.namespaces_beside(field, holder)),
        };
        for namespace in namespaces {
            let mention = Mention {
                at: self.at.clone(),
                name: name.into(),
                namespace: namespace.into(),
                stated_kind: stated_kind.clone(),
            };
            self.found.push(mention);
        }
    }

    /// The namespaces in which a name in `field` of `holder` may be meant.
    fn namespaces_beside(&self, field: &str, holder: &'o Value) -> Vec<&'o str> {
        let own = self.object.namespace();
        if field == "name"
            && let Some(namespace) = holder.str_at(&["namespace"])
        {
            return vec![namespace];
        }
        let beside =
            holder.entries_at(&[]).iter().filter(|(other, _)| *other == "namespace" || other.ends_with("Namespace"));
        beside.filter_map(|(_, value)| value.as_str()).chain([own]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::value;

    /// Whether a Widget in `shop` with this spec may name the `kind` called `web` in that namespace.
    fn names(spec: Value, kind: &str, search: Search) -> bool {
        let metadata = value!({"name": "web", "namespace": "shop", "labels": {"app": "web"}});
        let widget = Object::new(
            value!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, "spec": spec, "status": {"secretName": "web"}}),
            None,
        );
        let key = Key::new(GroupKind::new("", kind), "shop", "web");
        mentions(&widget, search).iter().any(|mention| mention.may_name(&key, search))
    }

    #[test]
    fn any_field_of_a_custom_kind_may_hold_a_name() {
        for spec in [
            value!({"credentials": "web"}),
            value!({"tls": [{"secretName": "web"}]}),
            value!({"from": {"name": "web", "kind": "Secret"}}),
            value!({"from": "shop/web"}),
            value!({"imagePullSecrets": ["web"]}),
            value!({"clusterSecretName": "web"}),
        ] {
            assert!(names(spec.clone(), "Secret", Search::Loose), "{spec}");
        }
    }

    #[test]
    fn a_field_that_names_something_else_does_not() {
        for spec in [
            value!({}),
            value!({"configMapKeyRef": {"name": "web"}}),
            value!({"clusterName": "web"}),
            value!({"from": {"name": "web", "kind": "Service"}}),
            value!({"secretRef": {"name": "web", "namespace": "other"}}),
            value!({"from": "other/web"}),
            value!({"selector": {"app": "web"}, "containers": [{"name": "web", "image": "web"}]}),
            value!({"template": {"metadata": {"name": "web"}}}),
        ] {
            assert!(!names(spec.clone(), "Secret", Search::Loose), "{spec}");
        }
    }

    #[test]
    fn a_strict_search_needs_the_kind_in_the_field() {
        assert!(names(value!({"serviceAccountName": "web"}), "ServiceAccount", Search::Strict));
        assert!(names(value!({"backend": {"service": {"name": "web"}}}), "Service", Search::Strict));
        assert!(names(value!({"storageClassName": "web"}), "StorageClass", Search::Strict));
        assert!(!names(value!({"serviceAccountName": "web"}), "Service", Search::Strict));
        assert!(!names(value!({"credentialsName": "web"}), "Secret", Search::Strict));
    }
}
