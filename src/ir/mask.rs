//! Sets of fields, and cutting a value down to one.

use std::collections::BTreeMap;

use crate::object::{Path, Segment, Text, Value};

/// The field that stands for every item or value.
const EACH: &str = "*";

/// A tree of field names. Lists are looked through: the fields apply to each item.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mask {
    whole: bool,
    fields: BTreeMap<Text, Mask>,
}

impl Mask {
    /// The mask at `fields`, which is added if it is not there.
    pub(super) fn reach<'f>(&mut self, fields: impl IntoIterator<Item = &'f str>) -> &mut Mask {
        let mut mask = self;
        for field in fields {
            mask = mask.fields.entry(field.into()).or_default();
        }
        mask
    }

    pub(super) fn keep_whole(&mut self) {
        self.whole = true;
    }

    /// Keeps everything at and below `fields`.
    pub fn keep(&mut self, fields: &[&str]) {
        self.reach(fields.iter().copied()).keep_whole();
    }

    /// Keeps that the field is there, and nothing below it.
    pub fn keep_presence<'f>(&mut self, fields: impl IntoIterator<Item = &'f str>) {
        self.reach(fields);
    }

    pub fn keep_path(&mut self, path: &Path) {
        let mut mask = self;
        for segment in &path.0 {
            mask = mask.reach([segment.as_field().unwrap_or(EACH)]);
            if let Some(key) = segment.key_field() {
                mask.keep(&[key]);
            }
        }
        mask.keep_whole();
    }

    pub fn add(&mut self, other: &Mask) {
        self.whole |= other.whole;
        for (field, mask) in &other.fields {
            self.reach([field.as_str()]).add(mask);
        }
    }

    /// Whether anything at, above or below `path` is kept.
    pub fn touches(&self, path: &[Segment]) -> bool {
        if self.whole {
            return true;
        }
        let Some((first, rest)) = path.split_first() else { return true };
        match first.as_field() {
            // Below a list the names are its items' fields, not keys that `[*]` might stand for.
            Some(field) if is_known_list(field) && rest.first() == Some(&Segment::Each) => {
                self.fields.get(field).is_some_and(|list| list.touches_in_items(&rest[1..]))
                    || self.fields.get(EACH).is_some_and(|any| any.touches(&rest[1..]))
            }
            Some(field) => {
                [field, EACH].iter().filter_map(|name| self.fields.get(*name)).any(|mask| mask.touches(rest))
            }
            None => self.touches(rest) || self.fields.values().any(|mask| mask.touches(rest)),
        }
    }

    /// The same for a path into the items of this list, whose `[*]` stands for those and not for their fields.
    fn touches_in_items(&self, path: &[Segment]) -> bool {
        if self.whole {
            return true;
        }
        let Some((Segment::Field(name), rest)) = path.split_first() else {
            return self.touches(path);
        };
        self.fields.get(name).is_some_and(|field| field.touches(rest))
            || self.fields.get(EACH).is_some_and(|item| item.touches(path))
    }

    /// The deepest places that are kept.
    pub fn ends(&self) -> Vec<Path> {
        if self.whole {
            return vec![Path::default()];
        }
        let mut ends = Vec::new();
        for (field, mask) in &self.fields {
            let first = Path(vec![if field == EACH { Segment::Each } else { Segment::field(field) }]);
            if mask.fields.is_empty() {
                ends.push(first);
            } else {
                ends.extend(mask.ends().iter().map(|rest| first.join(&rest.0)));
            }
        }
        ends
    }

    /// `value` cut down to this mask.
    pub fn apply(&self, value: &Value) -> Value {
        cut(&[self], value)
    }
}

/// `value` cut down to what any of `masks` keeps.
fn cut(masks: &[&Mask], value: &Value) -> Value {
    if masks.iter().any(|mask| mask.whole) {
        return value.clone();
    }
    match value {
        Value::List(items) => {
            let masks = [masks, &masks_below(masks, EACH)].concat();
            items.iter().map(|item| cut(&masks, item)).collect()
        }
        Value::Map(map) => {
            let kept = map.iter().filter_map(|(field, member)| {
                let below = masks_below(masks, field);
                if below.is_empty() { None } else { Some((field.clone(), cut(&below, member))) }
            });
            kept.collect()
        }
        scalar => scalar.clone(),
    }
}

/// The masks that apply to `field`, by its name or through `*`.
fn masks_below<'m>(masks: &[&'m Mask], field: &str) -> Vec<&'m Mask> {
    masks.iter().flat_map(|mask| [mask.fields.get(field), mask.fields.get(EACH)]).flatten().collect()
}

/// Names under which Kubernetes keeps lists, not maps. A loop over anything else may be over keys, and needs them all.
pub(super) fn is_known_list(field: &str) -> bool {
    ["containers", "initContainers", "env", "ports", "volumes", "volumeMounts", "conditions", "ownerReferences"]
        .contains(&field)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::object::value;
    use crate::syntax::parse_path;

    fn mask(paths: &[impl AsRef<str>]) -> Mask {
        let mut mask = Mask::default();
        for path in paths {
            mask.keep_path(&parse_path(path.as_ref()).unwrap());
        }
        mask
    }

    fn touches(mask: &Mask, path: &str) -> bool {
        mask.touches(&parse_path(path).unwrap().0)
    }

    #[test]
    fn a_mask_keeps_everything_below_its_paths_and_nothing_else() {
        let object = value!({"spec": {"selector": {"app": "web"}, "replicas": 2}, "status": {}});
        assert_eq!(mask(&["spec.selector", "absent"]).apply(&object), value!({"spec": {"selector": {"app": "web"}}}));
        assert_eq!(Mask::default().apply(&object), value!({}));
    }

    #[test]
    fn lists_are_looked_through() {
        let object = value!({"ports": [{"name": "http", "port": 80}, {"port": 443}]});
        for path in ["ports.name", "ports[*].name", "ports[0].name"] {
            let kept = mask(&[path]).apply(&object);
            assert_eq!(parse_path("ports[0].name").unwrap().get(&kept), Some(&value!("http")), "{path}");
        }
        assert_eq!(mask(&["ports.name"]).apply(&object), value!({"ports": [{"name": "http"}, {}]}));
    }

    #[test]
    fn a_star_stands_for_every_key() {
        let object = value!({"a": {"x": 1, "y": 2}, "b": {"x": 3, "y": 4}});
        assert_eq!(mask(&["[*].x", "b.y"]).apply(&object), value!({"a": {"x": 1}, "b": {"x": 3, "y": 4}}));
    }

    #[test]
    fn a_mask_touches_what_is_above_and_below_its_paths() {
        let mask = mask(&["spec.selector"]);
        for path in ["spec", "spec.selector", "spec.selector.app", "spec[*].app"] {
            assert!(touches(&mask, path), "{path}");
        }
        for path in ["status", "spec.replicas"] {
            assert!(!touches(&mask, path), "{path}");
        }
    }

    #[test]
    fn a_star_after_a_known_list_stands_only_for_its_items() {
        assert!(touches(&mask(&["containers.image"]), "containers[*].image"));
        assert!(!touches(&mask(&["containers.image"]), "containers[*].name"));
        // `things` may be a map, with `image` as one of its keys.
        assert!(touches(&mask(&["things.image"]), "things[*].name"));
    }

    #[test]
    fn ends_are_the_kept_paths_that_no_other_covers() {
        let ends = mask(&["spec.ports[*].name", "metadata.labels.app", "metadata"]).ends();
        assert_eq!(ends.iter().map(Path::to_string).collect::<Vec<_>>(), ["metadata", "spec.ports[*].name"]);
    }

    fn any_paths() -> impl Strategy<Value = Vec<String>> {
        prop::collection::vec(r"[ab](\.[ab]|\[\*\]){0,2}", 0..4)
    }

    fn fixed_seed() -> ProptestConfig {
        ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
    }

    proptest! {
        #![proptest_config(fixed_seed())]

        #[test]
        fn cutting_by_a_sum_of_masks_loses_nothing_that_one_of_them_keeps(a in any_paths(), b in any_paths()) {
            let object = value!({"a": {"a": {"a": 1, "b": 2}, "b": [{"a": 3, "b": 4}]}, "b": [{"a": [5], "b": 6}]});
            let mut sum = mask(&a);
            sum.add(&mask(&b));
            prop_assert_eq!(&sum, &mask(&[a.clone(), b].concat()));
            prop_assert_eq!(mask(&a).apply(&sum.apply(&object)), mask(&a).apply(&object));
        }
    }
}
