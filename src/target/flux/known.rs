//! The objects that Flux's controllers read from the cluster: sources, variables and values.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, PoisonError};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::object::{Object, Value};
use crate::target::rendering::{RenderedUnit, Wanted};

/// What `flux bootstrap` and the Flux Operator call the source that they make.
pub const BOOTSTRAP: &str = "flux-system";

/// The cluster, kind, namespace and name.
type Address = (Option<String>, String, String, String);

#[derive(Default)]
pub struct Known {
    objects: HashMap<Address, Object>,
}

impl Known {
    pub fn add(&mut self, rendered: &RenderedUnit) {
        for object in &rendered.objects {
            let kind = object.kind();
            let is_read = kind.is("", "ConfigMap") || kind.is("", "Secret") || kind.group == "source.toolkit.fluxcd.io";
            let is_generator = kind.is("source.extensions.fluxcd.io", "ArtifactGenerator");
            if !is_read && !is_generator {
                continue;
            }
            let object = rendered.placed(object);
            let address = |kind: &str, name: &str| {
                (rendered.unit.cluster.clone(), kind.into(), object.namespace().into(), name.into())
            };
            if is_read {
                self.objects.insert(address(&kind.kind, object.name()), object.clone());
                continue;
            }
            for name in
                object.value().items_at(&["spec", "artifacts"]).iter().filter_map(|artifact| artifact.str_at(&["name"]))
            {
                self.objects.insert(address("ExternalArtifact", name), object.clone());
            }
        }
    }
}

/// Reads what is known so far, and remembers its answers, since a later unit may change them.
pub struct Lookup<'k> {
    pub current: &'k Known,
    /// All that the pass before has found.
    pub earlier: &'k Known,
    pub cluster: Option<String>,
    pub answers: &'k Answers,
}

#[derive(Default)]
pub struct Answers(Mutex<Vec<(Address, Option<Object>)>>);

impl Answers {
    /// What was not there, other than the source that is often made by hand.
    pub fn wanted(&self) -> Vec<Wanted> {
        let answers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let missing = answers.iter().filter(|((.., name), answer)| answer.is_none() && name != BOOTSTRAP);
        let wanted = missing.map(|((_, kind, _, name), _)| Wanted {
            name: name.clone(),
            is_source: kind != "ConfigMap" && kind != "Secret",
        });
        wanted.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Whether each would be the same, now that everything is known.
    pub fn agree_with(self, known: &Known) -> bool {
        let answers = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        answers.iter().all(|(address, answer)| {
            answer.as_ref().map(Object::value) == known.objects.get(address).map(Object::value)
        })
    }
}

impl Lookup<'_> {
    /// For an ExternalArtifact, the ArtifactGenerator that makes it.
    pub fn get(&self, kind: &str, namespace: &str, name: &str) -> Option<Object> {
        // A reference that is not there names nothing, and every unit's files would seem to have that name.
        if name.is_empty() {
            return None;
        }
        let address = (self.cluster.clone(), kind.into(), namespace.into(), name.into());
        let answer = self.current.objects.get(&address).or(self.earlier.objects.get(&address)).cloned();
        self.answers.0.lock().unwrap_or_else(PoisonError::into_inner).push((address, answer.clone()));
        answer
    }
}

/// The keys of a ConfigMap or a Secret. A value that is encrypted is `None`.
pub fn entries_of(object: &Object) -> Vec<(String, Option<String>)> {
    let is_secret = object.kind().is("", "Secret");
    let decoded = |text: &str| String::from_utf8(STANDARD.decode(text.replace('\n', "")).ok()?).ok();
    let mut entries = Vec::new();
    for section in ["data", "stringData"] {
        for (key, value) in object.value().entries_at(&[section]) {
            let text = Value::to_message(value);
            let text = if is_secret && section == "data" { decoded(&text) } else { Some(text) };
            entries.push((key.to_string(), text.filter(|text| !text.contains("ENC[AES256_GCM"))));
        }
    }
    entries
}
