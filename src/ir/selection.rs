//! Which objects a rule, a fact or an `all` is about.

use std::fmt;

use serde::Serialize;

use super::expr::Expr;
use crate::object::labels::Selector;
use crate::object::{Glob, GroupKind, Object, Text, marks};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KindPattern {
    pub group: Text,
    pub version: Option<Text>,
    pub kind: Glob,
}

impl KindPattern {
    pub fn exactly(kind: &GroupKind) -> KindPattern {
        KindPattern { group: kind.group.clone(), version: None, kind: Glob::new(&kind.kind) }
    }

    #[inline]
    pub fn matches_kind(&self, kind: &GroupKind) -> bool {
        self.kind.matches(&kind.kind) && self.group == kind.group
    }

    pub fn matches_version(&self, kind: &GroupKind, version: &str) -> bool {
        self.matches_kind(kind) && self.version.as_ref().is_none_or(|pinned| pinned == version)
    }

    #[inline]
    pub fn matches(&self, object: &Object) -> bool {
        self.matches_kind(object.kind()) && self.version.as_ref().is_none_or(|pinned| pinned == object.version())
    }

    /// Whether one object can be both, at whatever version.
    pub fn overlaps(&self, other: &KindPattern) -> bool {
        self.group == other.group && self.kind.overlaps(&other.kind)
    }

    /// Whether it selects everything that `other` does.
    pub fn covers(&self, other: &KindPattern) -> bool {
        self.group == other.group
            && self.kind.matches(other.kind.as_str())
            && (self.version.is_none() || self.version == other.version)
    }

    pub fn literal(&self) -> Option<GroupKind> {
        self.kind.literal().map(|kind| GroupKind::new(&self.group, kind))
    }
}

impl fmt::Display for KindPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [self.group.as_str(), self.version.as_deref().unwrap_or_default(), self.kind.as_str()];
        f.write_str(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/"))
    }
}

impl Serialize for KindPattern {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Selection {
    pub kinds: Vec<KindPattern>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<Glob>,
    #[serde(rename = "notIn", skip_serializing_if = "Vec::is_empty")]
    pub excluded_namespaces: Vec<Glob>,
    #[serde(flatten, serialize_with = "one_name_or_several")]
    pub names: Vec<Glob>,
    pub labels: Selector,
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    pub filter: Option<Expr>,
}

/// A single name keeps the key that it has always had in JSON.
fn one_name_or_several<S: serde::Serializer>(names: &[Glob], serializer: S) -> Result<S::Ok, S::Error> {
    if names.len() > 1 {
        serializer.collect_map([("names", names)])
    } else {
        serializer.collect_map(names.iter().map(|name| ("name", name)))
    }
}

impl Selection {
    /// Everything but `where`.
    pub fn admits(&self, object: &Object) -> bool {
        self.admits_kind(object)
            && self.admits_namespace(object)
            && self.admits_name(object)
            && self.admits_labels(object)
    }

    pub fn admits_kind(&self, object: &Object) -> bool {
        self.kinds.iter().any(|pattern| pattern.matches(object))
    }

    pub fn admits_namespace(&self, object: &Object) -> bool {
        self.has_namespace(object.namespace())
    }

    /// `not in` leaves out no cluster-scoped object.
    pub fn has_namespace(&self, namespace: &str) -> bool {
        let is_among = |globs: &[Glob]| globs.iter().any(|glob| glob.matches(namespace));
        (self.namespaces.is_empty() || is_among(&self.namespaces))
            && (namespace.is_empty() || !is_among(&self.excluded_namespaces))
    }

    /// A revision also answers to the name that it stands for.
    pub fn admits_name(&self, object: &Object) -> bool {
        let matches =
            |glob: &Glob| glob.matches(object.name()) || object.revision_of().is_some_and(|of| glob.matches(of));
        self.names.is_empty() || self.names.iter().any(matches)
    }

    /// Whether `not in` leaves out every one of `namespaces`, of which there are some.
    pub fn excludes_all(&self, namespaces: &[Glob]) -> bool {
        let is_excluded = |glob: &Glob| self.excluded_namespaces.iter().any(|excluded| excluded.matches(glob.as_str()));
        !namespaces.is_empty() && namespaces.iter().all(is_excluded)
    }

    /// A source's revisions lack the source label, yet belong to the rule that selects by it.
    pub fn admits_labels(&self, object: &Object) -> bool {
        let is_excused = |key: &str| key == marks::SOURCE && object.revision_of().is_some();
        self.labels.0.iter().all(|requirement| requirement.matches(object.value()) || is_excused(&requirement.key))
    }

    /// Whether one object can meet both selections, as far as that shows without `where`.
    pub fn overlaps(&self, other: &Selection) -> bool {
        let both_labels = || Selector([self.labels.0.as_slice(), &other.labels.0].concat());
        self.kinds.iter().any(|a| other.kinds.iter().any(|b| a.overlaps(b)))
            && globs_overlap(&self.namespaces, &other.namespaces)
            && !self.excludes_all(&other.namespaces)
            && !other.excludes_all(&self.namespaces)
            && globs_overlap(&self.names, &other.names)
            && both_labels().is_satisfiable()
    }
}

/// Whether some name is allowed by both lists. An empty list allows every name.
fn globs_overlap(a: &[Glob], b: &[Glob]) -> bool {
    a.is_empty() || b.is_empty() || a.iter().any(|a| b.iter().any(|b| a.overlaps(b)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;
    use crate::compile::kinds;
    use crate::object::value;

    fn kind(token: &str) -> KindPattern {
        kinds::parse(token).unwrap()
    }

    fn config_map(metadata: serde_json::Value) -> Object {
        Object::new(value!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}), None)
    }

    fn config_maps() -> Selection {
        Selection { kinds: vec![kind("ConfigMap")], ..Selection::default() }
    }

    fn in_namespaces(globs: &[&str]) -> Selection {
        Selection { namespaces: globs.iter().copied().map(Glob::new).collect(), ..config_maps() }
    }

    fn named(glob: &str) -> Selection {
        Selection { names: vec![Glob::new(glob)], ..config_maps() }
    }

    fn labelled(selector: &str) -> Selection {
        Selection { labels: Selector::parse(selector).unwrap(), ..config_maps() }
    }

    #[test]
    fn a_kind_pattern_matches_group_kind_and_pinned_version() {
        let deployment = Object::new(value!({"apiVersion": "apps/v1", "kind": "Deployment"}), None);
        for token in ["apps/Deployment", "apps/v1/Deployment", "apps/*", "apps/De*t"] {
            assert!(kind(token).matches(&deployment), "{token}");
        }
        for token in ["Deployment", "*", "apps/v2/Deployment", "apps/*Set"] {
            assert!(!kind(token).matches(&deployment), "{token}");
        }
        assert!(kind("apps/v2/Deployment").matches_kind(deployment.kind()));
    }

    #[test]
    fn kind_patterns_overlap_whatever_their_versions() {
        assert!(kind("apps/v1/Deployment").overlaps(&kind("apps/v2/Deployment")));
        assert!(kind("apps/*Set").overlaps(&kind("apps/Stateful*")));
        assert!(!kind("apps/*Set").overlaps(&kind("apps/Deployment")));
        assert!(!kind("apps/*").overlaps(&kind("batch/*")));
    }

    #[test]
    fn only_a_pattern_without_a_wildcard_is_one_kind() {
        assert_eq!(kind("batch/v1/Job").literal(), Some(GroupKind::new("batch", "Job")));
        assert_eq!(kind("batch/*Job").literal(), None);
    }

    #[test]
    fn each_clause_narrows_a_selection() {
        let object = config_map(json!({"namespace": "team-a", "name": "settings", "labels": {"app": "web"}}));
        for selection in [config_maps(), in_namespaces(&["other", "team-*"]), named("set*"), labelled("app=web")] {
            assert!(selection.admits(&object), "{selection:?}");
        }
        for selection in [Selection::default(), in_namespaces(&["team"]), named("set"), labelled("app=web,tier")] {
            assert!(!selection.admits(&object), "{selection:?}");
        }
    }

    #[test]
    fn a_revision_is_selected_as_its_source_is() {
        let unmarked = config_map(json!({"name": "settings-abc"}));
        let revision = unmarked.edited(|value| {
            value.set_at(&marks::place(marks::REVISION), "abc");
            value.set_at(&marks::place(marks::REVISION_OF), "settings");
        });
        for selection in [named("settings"), labelled("kmolt.dev/source=true")] {
            assert!(selection.admits(&revision), "{selection:?}");
            assert!(!selection.admits(&unmarked), "{selection:?}");
        }
        assert!(!labelled("app=web").admits(&revision));
    }

    #[test]
    fn one_clause_keeps_selections_apart() {
        assert!(!in_namespaces(&["a", "b-*"]).overlaps(&in_namespaces(&["c-*"])));
        assert!(!named("a-*").overlaps(&named("b")));
        assert!(!labelled("app=web").overlaps(&labelled("!app")));

        assert!(in_namespaces(&["a", "b-*"]).overlaps(&in_namespaces(&["*-c"])));
        assert!(labelled("app in (web,db)").overlaps(&labelled("app!=web")));
        assert!(named("a").overlaps(&in_namespaces(&["b"])));
    }

    #[test]
    fn not_in_leaves_out_namespaces_and_no_cluster_scoped_object() {
        let outside = |glob: &str| Selection { excluded_namespaces: vec![Glob::new(glob)], ..config_maps() };
        assert!(outside("kube-*").has_namespace("shop"));
        assert!(!outside("kube-*").has_namespace("kube-system"));
        assert!(outside("*").has_namespace(""));
        assert!(!outside("kube-*").overlaps(&in_namespaces(&["kube-system", "kube-p*"])));
        assert!(outside("kube-system").overlaps(&in_namespaces(&["kube-*"])));
    }

    fn any_selection() -> impl Strategy<Value = Selection> {
        let namespaces = prop::collection::vec("[ab*]{1,2}", 0..3);
        let names = prop::collection::vec("[ab*]{1,2}", 0..3);

        (namespaces, names, "(app|!app|app=[ab]|app!=[ab])?").prop_map(|(namespaces, names, selector)| Selection {
            namespaces: namespaces.iter().map(|glob| Glob::new(glob)).collect(),

            names: names.iter().map(|glob| Glob::new(glob)).collect(),
            ..labelled(&selector)
        })
    }

    /// Enough objects that any two of those selections that can share one do.
    fn witnesses() -> Vec<Object> {
        let names = ["a", "b", "aa", "ab", "ba", "bb"];
        let mut objects = Vec::new();
        for namespace in names {
            for name in names {
                for app in [None, Some("a"), Some("b"), Some("c")] {
                    objects.push(config_map(json!({"namespace": namespace, "name": name, "labels": {"app": app}})));
                }
            }
        }
        objects
    }

    fn fixed_seed() -> ProptestConfig {
        ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
    }

    proptest! {
        #![proptest_config(fixed_seed())]

        #[test]
        fn selections_overlap_exactly_if_some_object_meets_both(a in any_selection(), b in any_selection()) {
            let share_one = witnesses().iter().any(|object| a.admits(object) && b.admits(object));
            prop_assert_eq!(a.overlaps(&b), share_one);
            prop_assert_eq!(b.overlaps(&a), share_one);
        }
    }
}
