//! What a watch has delivered, so that later objects can share its memory.
//!
//! The Pods of one workload are mostly equal and are listed together. A new list repeats most of the last one, and would
//! otherwise be a second copy of it.

use crate::object::{Key, Object, Store, Value};

#[derive(Default)]
pub struct Seen {
    objects: Store,
    latest: Option<Object>,
}

impl Seen {
    /// An equal object that shares what it can with its earlier version, or else with the object before it.
    pub fn share(&mut self, object: Object) -> Object {
        let shared = match self.objects.get(object.key()).or(self.latest.as_ref()) {
            Some(similar) => similar.with_value(sharing(object.value(), similar.value())),
            None => object,
        };
        self.latest = Some(shared.clone());
        shared
    }

    pub fn replace_all(&mut self, objects: &[Object]) {
        self.objects = Store::default();
        for object in objects {
            self.insert(object);
        }
    }

    pub fn insert(&mut self, object: &Object) {
        self.objects.insert(object.clone());
    }

    pub fn remove(&mut self, key: &Key) {
        self.objects.remove(key);
    }
}

/// `value`, made of `similar`'s lists and maps wherever those are equal.
fn sharing(value: &Value, similar: &Value) -> Value {
    if value.is_same(similar) {
        return similar.clone();
    }
    let part = |part: &Value, similar: Option<&Value>| match similar {
        Some(similar) => sharing(part, similar),
        None => part.clone(),
    };
    match (value, similar) {
        (Value::Map(map), Value::Map(other)) => {
            map.iter().map(|(key, member)| (key.clone(), part(member, other.get(key)))).collect()
        }
        (Value::List(items), Value::List(others)) => {
            items.iter().enumerate().map(|(index, item)| part(item, others.get(index))).collect()
        }
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::value;

    fn pod(name: &str, images: &[&str]) -> Object {
        let containers: Vec<Value> = images.iter().map(|image| value!({"image": image})).collect();
        Object::new(value!({"kind": "Pod", "metadata": {"name": name}, "spec": {"containers": containers}}), None)
    }

    fn containers(pod: &Object) -> &[Value] {
        pod.value().items_at(&["spec", "containers"])
    }

    #[test]
    fn an_object_shares_what_it_has_in_common_with_the_one_before() {
        let mut seen = Seen::default();
        let first = seen.share(pod("a", &["web", "log", "proxy"]));
        for images in [&["web", "other"][..], &["web", "log", "proxy", "more"]] {
            let next = seen.share(pod("b", images));
            assert_eq!(next.name(), "b");
            assert_eq!(next.value(), pod("b", images).value());
            assert!(containers(&next)[0].is_shared_with(&containers(&first)[0]));
        }
    }

    #[test]
    fn an_object_that_is_listed_again_takes_no_memory_unless_it_has_changed() {
        let mut seen = Seen::default();
        let listed = [pod("a", &["web"]), pod("b", &["job"])];
        seen.replace_all(&listed);
        assert!(seen.share(pod("a", &["web"])).value().is_shared_with(listed[0].value()));
        assert_eq!(seen.share(pod("b", &["new"])).value(), pod("b", &["new"]).value());
    }
}
