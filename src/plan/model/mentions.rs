//! Places that may name another object, though no fact says so.
//!
//! This is a guess. It only ever keeps an object or draws a warning, and never rewrites a name.

use crate::object::{Key, Object, Path, Segment, Text, Value};

/// A name is at most 253 characters, and may follow a namespace and a slash.
const LONGEST_MENTION: usize = 320;

/// Fields below which no name is a reference.
const WITHOUT_REFERENCES: [&str; 12] = [
    "labels",
    "matchLabels",
    "matchExpressions",
    "selector",
    "nodeSelector",
    "apiVersion",
    "apiGroup",
    "kind",
    "commonName",
    "dnsNames",
    "displayName",
    "description",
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
    placement: Placement,
}

/// What says in which namespace a name is meant.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Placement {
    /// Nothing, so it is that of the object that has the name.
    Implied,
    /// The `namespace` beside a `name`.
    InMap,
    /// A prefix of the name, or some other field, neither of which a fact can describe.
    Other,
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
            None => field.contains(&kind) || (search == Search::Loose && !self.is_among_other_names()),
        }
    }

    /// Annotations and images often repeat an application's name.
    fn is_among_other_names(&self) -> bool {
        self.at.starts_at("metadata") || self.at.0.contains(&Segment::field("image"))
    }

    /// The field that says what is named, in lower case: `secretref` for `secretRef.name`.
    fn field(&self) -> String {
        let field = self.at.0.iter().rev().filter_map(Segment::as_field).find(|field| *field != "name");
        // The prefix of an annotation only says whose it is.
        let unprefixed = field.and_then(|field| field.rsplit('/').next()).unwrap_or_default();
        unprefixed.to_lowercase().replace(['-', '_'], "")
    }

    /// The fact that would describe it as a reference to `target`, if a fact can.
    pub fn as_fact(&self, referrer: &Key, target: &Key) -> Option<String> {
        if self.placement == Placement::Other {
            return None;
        }
        let mut pattern: Vec<Segment> =
            self.at.0.iter().map(|segment| segment.as_field().map_or(Segment::Each, Segment::field)).collect();
        // A reference that is a map gives its kind and namespace too.
        if self.stated_kind.is_some() || self.placement == Placement::InMap {
            pattern.pop();
        }
        // A name with no namespace would be moved to the revisions of whichever namespace has that name.
        let is_ambiguous = self.namespace.is_empty() && !target.namespace.is_empty();
        let verb = if is_ambiguous { "held" } else { "used" };
        Some(format!("kind {} {{ {verb} by {} at {} }}", target.kind, referrer.kind, Path(pattern)))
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
            Some((namespace, name)) => (name, vec![(namespace, Placement::Other)]),
            None => (text, self.namespaces_beside(field, holder)),
        };
        for (namespace, placement) in namespaces {
            let mention = Mention {
                at: self.at.clone(),
                name: name.into(),
                namespace: namespace.into(),
                stated_kind: stated_kind.clone(),
                placement,
            };
            self.found.push(mention);
        }
    }

    /// The namespaces in which a name in `field` of `holder` may be meant.
    fn namespaces_beside(&self, field: &str, holder: &'o Value) -> Vec<(&'o str, Placement)> {
        let own = self.object.namespace();
        if field == "name"
            && let Some(namespace) = holder.str_at(&["namespace"])
        {
            return vec![(namespace, Placement::InMap)];
        }
        let beside =
            holder.entries_at(&[]).iter().filter(|(other, _)| *other == "namespace" || other.ends_with("Namespace"));
        let stated = beside.filter_map(|(_, value)| Some((value.as_str()?, Placement::Other)));
        [(own, Placement::Implied)].into_iter().chain(stated).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::{GroupKind, value};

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
            value!({"image": {"pullSecrets": ["web"]}}),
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
            value!({"commonName": "web", "image": {"repository": "web"}}),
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
    fn a_name_in_an_object_with_no_namespace_only_holds() {
        let issuer = value!({"apiVersion": "example.com/v1", "kind": "Issuer", "metadata": {"name": "a"}, "spec": {"secretName": "ca"}});
        let issuer = Object::new(issuer, None);
        let secret = Key::new(GroupKind::new("", "Secret"), "shop", "ca");
        assert_eq!(
            mentions(&issuer, Search::Loose)[0].as_fact(issuer.key(), &secret).unwrap(),
            "kind Secret { held by example.com/Issuer at spec.secretName }"
        );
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
