//! What a revision is called. FROZEN: any change to a name would roll every user's machines.

use crate::ir::Rule;
use crate::object::marks::{self, revision_name};
use crate::object::{Object, Path, Value, canonical, secret};

pub fn revision_hash(name: &str, object: &Value, paths: &[Path]) -> String {
    let mut object = object.without_nulls();
    secret::fold_string_data(&mut object);
    let rotated = Path::cut(&stored_paths(&object, paths), &object);
    canonical::short_hash(&format!("{name}\n{}", canonical::to_json(&rotated)))
}

/// A Secret's `stringData` is stored in `data`, so a path into the one means the other.
fn stored_paths(object: &Value, paths: &[Path]) -> Vec<Path> {
    if secret::is_secret(object) { paths.iter().map(secret::stored_path).collect() } else { paths.to_vec() }
}

pub fn rotated_paths(rule: &Rule, object: &Object) -> Vec<Path> {
    stored_paths(object.value(), rule.rotate.as_ref().map_or(&[], |rotate| &rotate.paths))
}

/// `written` as the revision that its content names.
pub fn as_revision(rule: &Rule, written: &Object) -> Object {
    let hash = revision_hash(written.name(), written.value(), &rotated_paths(rule, written));
    written.edited(|value| {
        value.set_at(&["metadata", "name"], revision_name(written.name(), &hash));
        value.set_at(&marks::place(marks::REVISION), hash);
        value.set_at(&marks::place(marks::REVISION_OF), written.name());
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::value;

    // Each hash is `printf 'NAME\nJSON' | sha256sum`, worked out apart from this code. These may never change.
    #[test]
    fn revision_names_are_frozen() {
        let template =
            value!({"metadata": {"labels": {"a": "b"}}, "spec": {"template": {"spec": {"cpus": 4, "gone": null}}}});
        assert_eq!(revision_hash("workers", &template, &[Path::of(&["spec"])]), "4a8fe4ba00");
        let secret = value!({"apiVersion": "v1", "kind": "Secret", "data": {"a": "eA=="}, "stringData": {"b": "y"}});
        assert_eq!(revision_hash("keys", &secret, &[Path::of(&["data"]), Path::of(&["type"])]), "e76838df65");
        assert_eq!(revision_hash("empty", &value!({}), &[Path::of(&["data"])]), "4c78da58f8");
    }

    #[test]
    fn long_names_are_cut_and_stripped() {
        let name = format!("{}.-tail", "a".repeat(50));
        assert_eq!(revision_name(&name, "0123456789"), format!("{}-0123456789", "a".repeat(50)));
    }
}
