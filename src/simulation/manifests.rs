//! What is deployed. Each history is about one part of an application, which keeps it short.

use fastrand::Rng;

use super::cluster::{blank, merged};
use crate::object::{Object, Value, value};

pub const GRACE_SECONDS: i64 = 60;
pub const IDLE_SECONDS: i64 = 180;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// A ConfigMap that is rotated, and a Deployment that uses it and is sometimes recreated.
    Rotation,
    /// A ConfigMap that is rotated, though a controller reads it by name.
    ByName,
    /// A StatefulSet that is recreated with `orphan`.
    Scale,
    /// A Secret that is recreated.
    Keys,
    /// A Secret that is renamed or dropped, the Deployment that uses it, and a Widget.
    Pruning,
    /// A ConfigMap that a rule deletes when it has been idle.
    Timer,
    /// A ConfigMap whose change restarts a desired Deployment, and others that are only live.
    Restart,
    /// A StatefulSet whose claims are enlarged.
    Claims,
}

impl Part {
    pub const ALL: [Part; 8] = [
        Part::Rotation,
        Part::ByName,
        Part::Scale,
        Part::Keys,
        Part::Pruning,
        Part::Timer,
        Part::Restart,
        Part::Claims,
    ];

    /// No fact describes a Widget.
    pub fn rules(self) -> String {
        let rules = match self {
            Part::Rotation | Part::ByName => format!(
                "rule config for ConfigMap {{ rotate on data change\n collect after {GRACE_SECONDS}s }}
rule web for apps/Deployment {{ immutable spec.selector else recreate }}"
            ),
            Part::Scale => {
                "rule db for apps/StatefulSet { immutable spec.serviceName, spec.selector else recreate orphan }".into()
            }
            Part::Keys => "rule keys for Secret { immutable data.edition else recreate }".into(),
            Part::Pruning => String::new(),
            Part::Restart => "rule config for ConfigMap { restart users on data change }".into(),
            Part::Claims => "rule disks for apps/StatefulSet { expand claims }".into(),
            Part::Timer => format!(
                "rule idle for ConfigMap {{ when self.label(\"idle\") == \"yes\" for {IDLE_SECONDS}s {{ delete }} }}"
            ),
        };
        rules + "\nkind example.com/Database { holds data }"
    }
}

/// What the manifests are made from. There are few values, so that A to B to A is common.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Edition {
    pub content: u8,
    pub label: u8,
    pub selector: u8,
    /// A manifest has a mistake that has to be refused.
    pub is_mistaken: bool,
}

impl Edition {
    pub fn edited(mut self, random: &mut Rng) -> Edition {
        match random.u8(..8) {
            0..5 => self.content = random.u8(..3),
            5 => self.label = random.u8(..3),
            _ => {
                self.content = random.u8(..3);
                self.selector = random.u8(..2);
            }
        }
        Edition { is_mistaken: random.u8(..16) == 0, ..self }
    }

    /// Of the claim template.
    pub fn size(self) -> i64 {
        1 + i64::from(self.content)
    }

    fn object(self, kind: &str, name: &str, content: Value) -> Value {
        let labelled =
            merged(&blank(kind, name), &value!({"metadata": {"labels": {"edition": self.label.to_string()}}}));
        merged(&labelled, &content)
    }

    pub fn manifests(self, part: Part) -> Vec<Object> {
        let objects = match part {
            Part::Rotation => vec![
                self.object("ConfigMap", "settings", value!({"data": {"level": self.content.to_string()}})),
                self.object("Deployment", "web", workload(self.selector, value!({"configMap": {"name": "settings"}}))),
            ],
            Part::ByName => {
                vec![self.object("ConfigMap", "auth", value!({"data": {"level": self.content.to_string()}}))]
            }
            Part::Scale => {
                // The Pods that are there could not be adopted with another selector.
                let spec = workload(self.is_mistaken.into(), value!({"emptyDir": {}}));
                let rest = value!({"spec": {"replicas": 1, "serviceName": format!("db{}", self.content)}});
                vec![self.object("StatefulSet", "db", merged(&spec, &rest))]
            }
            Part::Keys => {
                let data =
                    if self.is_mistaken { value!("edition:0") } else { value!({"edition": self.content.to_string()}) };
                vec![self.object("Secret", "keys", value!({"stringData": data}))]
            }
            Part::Restart => vec![
                self.object("ConfigMap", "settings", value!({"data": {"level": self.content.to_string()}})),
                self.object("Deployment", "web", user_of_settings()),
            ],
            Part::Claims => {
                let template = merged(&value!({"metadata": {"name": "data"}}), &claim_of(self.size()));
                let rest = value!({"spec": {"replicas": 1, "volumeClaimTemplates": [template]}});
                vec![self.object("StatefulSet", "db", merged(&workload(0, value!({"emptyDir": {}})), &rest))]
            }
            Part::Pruning => self.pruned_manifests(),
            Part::Timer => Vec::new(),
        };
        objects.into_iter().map(|object| Object::new(object, None)).collect()
    }

    fn pruned_manifests(self) -> Vec<Value> {
        let mut objects = vec![self.object("Widget", "gadget", value!({"spec": {"size": 1}}))];
        if self.content < 2 {
            let name = format!("token{}", self.content);
            objects.push(self.object("Deployment", "web", workload(0, value!({"secret": {"secretName": name}}))));
            objects.push(self.object("Secret", &name, value!({"data": {"token": "eA=="}})));
        }
        objects
    }
}

pub fn user_of_settings() -> Value {
    workload(0, value!({"configMap": {"name": "settings"}}))
}

pub fn claim_of(size: i64) -> Value {
    value!({"spec": {"storageClassName": "fast", "resources": {"requests": {"storage": size.to_string()}}}})
}

fn workload(selector: u8, volume: Value) -> Value {
    let labels = value!({"app": selector.to_string()});
    let pod =
        value!({"metadata": {"labels": labels}, "spec": {"volumes": [merged(&volume, &value!({"name": "main"}))]}});
    value!({"spec": {"selector": {"matchLabels": labels}, "template": pod}})
}
