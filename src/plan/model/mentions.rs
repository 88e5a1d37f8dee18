//! Searching an object for its mentions.

use std::collections::HashSet;

use super::mention::{Mention, Placement, Search};
use crate::object::{Object, Path, Segment, Text, Value, marks};

/// A name is at most 253 characters, and may follow a namespace and a slash.
const LONGEST_MENTION: usize = 320;

/// A template with less literal text than this could give nearly any name.
const SHORTEST_LITERAL: usize = 4;

/// Fields below which no name is a reference.
const WITHOUT_REFERENCES: [&str; 14] = [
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
    "nameOverride",
    "fullnameOverride",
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

/// Fields in which a deployer's object has settings for what it deploys, perhaps into another namespace.
const DEPLOYED_SETTINGS: [&str; 4] = ["values", "valuesObject", "parameters", "substitute"];
/// Where Flux and Argo CD have that namespace.
const TARGET_NAMESPACES: [&[&str]; 3] = [
    &["spec", "targetNamespace"],
    &["spec", "destination", "namespace"],
    &["spec", "template", "spec", "destination", "namespace"],
];

/// Every text in `object` that could be a name. A strict search leaves out the fields that no kind word can be in.
pub fn mentions(object: &Object, search: Search) -> Vec<Mention> {
    Walk::over(object, if search == Search::Loose { Wanted::Values } else { Wanted::NameFields })
}

/// Where `object` has one of `names`: as a value, as what a template may give, in a flag, or on a `KEY: NAME` line.
pub fn mentions_of(object: &Object, names: &HashSet<&str>) -> Vec<Mention> {
    Walk::over(object, Wanted::Names(names))
}

#[derive(Clone, Copy)]
enum Wanted<'w> {
    NameFields,
    Values,
    Names(&'w HashSet<&'w str>),
}

struct Walk<'o> {
    object: &'o Object,
    wanted: Wanted<'o>,
    at: Path,
    found: Vec<Mention>,
}

impl<'o> Walk<'o> {
    fn over(object: &'o Object, wanted: Wanted<'o>) -> Vec<Mention> {
        let mut walk = Walk { object, wanted, at: Path::default(), found: Vec::new() };
        walk.visit(object.value(), &Value::Null);
        walk.found
    }

    fn visit(&mut self, value: &'o Value, holder: &'o Value) {
        if let Some(text) = value.as_str() {
            self.read(text, holder);
        }
        for (segment, child) in value.children() {
            self.at.0.push(segment);
            if !self.is_left_out() {
                // The items of a list of names stand beside the other fields of its map.
                let is_name_in_list = value.as_list().is_some() && child.as_str().is_some();
                self.visit(child, if is_name_in_list { holder } else { value });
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
                WITHOUT_REFERENCES.contains(&field.as_str()) || field.starts_with(marks::PREFIX)
            }
            _ => false,
        }
    }

    fn field(&self) -> &str {
        self.at.0.iter().rev().find_map(Segment::as_field).unwrap_or_default()
    }

    fn read(&mut self, text: &'o str, holder: &'o Value) {
        let is_worth_reading = match self.wanted {
            Wanted::NameFields => {
                self.field() == "name" || self.field().ends_with("Name") || self.at.starts_at("metadata")
            }
            Wanted::Values if self.field() == "values" && text.contains('\n') => return self.read_lines(text),
            Wanted::Values => true,
            Wanted::Names(names) => return self.read_parts(text, holder, names),
        };
        if is_worth_reading {
            self.add(text, holder, None);
        }
    }

    fn read_parts(&mut self, text: &'o str, holder: &'o Value, names: &HashSet<&'o str>) {
        let variable = if self.field() == "value" { holder.str_at(&["name"]) } else { None };
        if let Some((flag, value)) = text.strip_prefix("--").and_then(|argument| argument.split_once('=')) {
            self.add(value, &Value::Null, Some(flag));
        } else if text.contains('\n') {
            self.read_lines(text);
        } else if let Some((start, end)) = around_template(text) {
            let before = self.found.len();
            for name in names {
                let filled_in = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
                if filled_in.is_some_and(|value| !text.contains(".Release.Name") || self.may_be_release(value)) {
                    self.add(name, holder, variable);
                }
            }
            for mention in &mut self.found[before..] {
                mention.placement = Placement::Other;
            }
        } else {
            self.add(text, holder, variable.or_else(|| self.flag_before(holder)));
        }
    }

    fn read_lines(&mut self, text: &'o str) {
        for (key, value) in text.lines().filter_map(|line| line.split_once(": ")) {
            self.add(value.trim().trim_matches(['"', '\'']), &Value::Null, Some(key.trim()));
        }
    }

    /// The flag whose value is the argument at this place, as in `[--secret, NAME]`.
    fn flag_before(&self, holder: &'o Value) -> Option<&'o str> {
        let [.., Segment::Field(list), Segment::Index(position)] = self.at.0.as_slice() else { return None };
        let previous = holder.items_at(&[list]).get(position.checked_sub(1)?)?.as_str()?;
        previous.strip_prefix("--").filter(|flag| !flag.contains('='))
    }

    /// A deployer calls a Helm release after the object that describes it, unless that says otherwise.
    fn may_be_release(&self, name: &str) -> bool {
        name.contains(self.object.name()) || self.object.value().str_at(&["spec", "releaseName"]) == Some(name)
    }

    fn add(&mut self, text: &'o str, holder: &'o Value, label: Option<&'o str>) {
        if text.is_empty() || text.len() > LONGEST_MENTION {
            return;
        }
        let (prefix, name) = text.split_once('/').map_or((None, text), |(namespace, name)| (Some(namespace), name));
        if matches!(self.wanted, Wanted::Names(names) if !names.contains(name)) || text.contains(char::is_whitespace) {
            return;
        }
        let field = self.field();
        let namespaces = match prefix {
            // A container's own namespace is usually passed in a variable.
            Some(namespace) if namespace.starts_with("$(") => vec![(self.object.namespace(), Placement::Other)],
            Some(namespace) => vec![(namespace, Placement::Prefix)],
            None => self.namespaces_beside(field, holder),
        };
        let label = label.map(Text::from);
        let mut mentions = Vec::new();
        for stated_kind in stated_kinds(field, holder) {
            for (namespace, placement) in &namespaces {
                mentions.push(Mention {
                    at: self.at.clone(),
                    name: name.into(),
                    namespace: (*namespace).into(),
                    stated_kind: stated_kind.map(Text::from),
                    label: label.clone(),
                    placement: *placement,
                });
            }
        }
        self.found.extend(mentions);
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
        let deployed = self.target_namespace().map(|namespace| (namespace, Placement::Other));
        [(own, Placement::Implied)].into_iter().chain(stated).chain(deployed).collect()
    }

    /// The namespace that the settings at this place are for. It is empty, which is any, if a template gives it.
    fn target_namespace(&self) -> Option<&'o str> {
        if !self.at.0.iter().filter_map(Segment::as_field).any(|field| DEPLOYED_SETTINGS.contains(&field)) {
            return None;
        }
        let namespace = TARGET_NAMESPACES.iter().find_map(|place| self.object.value().str_at(place))?;
        Some(if namespace.contains('{') { "" } else { namespace })
    }
}

/// The literal start and end of a name such as `{{ .Release.Name }}-config` or `${APP}-config`, if they say enough.
fn around_template(text: &str) -> Option<(&str, &str)> {
    let (start, _) = text.split_once(['{', '$'])?;
    let (_, end) = text.rsplit_once('}')?;
    let is_part_of_name =
        |part: &str| part.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || ".-".contains(c));
    (start.len() + end.len() >= SHORTEST_LITERAL && is_part_of_name(start) && is_part_of_name(end))
        .then_some((start, end))
}

/// Each kind that `holder` says a name in `field` is of, or `None` once if it does not say.
fn stated_kinds<'v>(field: &str, holder: &'v Value) -> Vec<Option<&'v str>> {
    match field {
        "name" => vec![holder.str_at(&["kind"])],
        // A role grants access to these names, so something reads them.
        "resourceNames" => {
            let resources = holder.items_at(&["resources"]).iter().filter_map(Value::as_str);
            resources.map(|plural| Some(plural.strip_suffix('s').unwrap_or(plural))).collect()
        }
        _ => vec![None],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::{GroupKind, Key, value};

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
