//! Everyone else who writes to the cluster.

use fastrand::Rng;

use super::cluster::{Cluster, blank, merged};
use super::manifests::{Part, claim_of, user_of_settings};
use super::oracle::{Oracle, checksum_on, is_record, size_of, used_by};
use crate::object::{Object, Value, marks, value};

pub struct Others<'o> {
    pub cluster: &'o mut Cluster,
    pub oracle: &'o mut Oracle,
    pub random: &'o mut Rng,
    pub part: Part,
}

fn owned_by(owner: &Object) -> Value {
    let reference = value!({"apiVersion": owner.api_version(), "kind": owner.kind().kind, "name": owner.name(), "uid": owner.uid(), "controller": true});
    value!({"metadata": {"ownerReferences": [reference]}})
}

impl Others<'_> {
    /// Something that may happen between any two of kmolt's requests.
    pub fn act(&mut self) {
        self.oracle.note_users(self.cluster);
        match (self.random.u8(..16), self.part) {
            (0..6, _) => self.run_controllers(),
            (6..8, Part::Scale) => self.scale("autoscaler/scale"),
            (6..8, Part::Claims) => {
                self.scale("autoscaler/scale");
                self.run_controllers();
            }
            (6, Part::Rotation | Part::Keys) => self.add_key(),
            (7, Part::Rotation) => self.roll_back(),
            (8, Part::Rotation | Part::Pruning | Part::Timer) => self.name_in_widget(),
            (9, _) => self.add_label(),
            _ => {}
        }
    }

    /// Something that people do while kmolt is not running.
    pub fn act_between_runs(&mut self) {
        self.oracle.note_users(self.cluster);
        match (self.random.u8(..16), self.part) {
            (0, Part::Rotation | Part::Pruning) => self.copy(),
            (1, Part::Rotation | Part::Pruning) => self.pause(),
            (2..5, Part::Rotation) => self.edit_by_hand(),
            (0..3, Part::Restart) => self.edit_settings(),
            (3..5 | 6..9, Part::Restart) => self.add_user(),
            (0, Part::Scale) => self.scale("kubectl-patch"),
            (1..3, Part::Scale | Part::Keys) | (3, Part::Pruning) => self.restore(),
            (5, _) if self.random.bool() => self.mark_to_keep(),
            (5, _) => self.add_database(),
            _ => self.act(),
        }
    }

    /// The workload controllers and the garbage collector.
    pub fn run_controllers(&mut self) {
        self.cluster.collect_garbage();
        self.make_claims();
        let Some(web) = self.cluster.lasting("Deployment", "web") else { return };
        let name = format!("web-{}", used_by(&web).unwrap().name);
        if self.cluster.lasting("ReplicaSet", &name).is_none() {
            let spec = value!({"spec": {"replicas": 1, "template": web.value().at(&["spec", "template"])}});
            self.cluster.write(
                "kube-controller-manager",
                None,
                &merged(&merged(&blank("ReplicaSet", &name), &spec), &owned_by(&web)),
            );
            return;
        }
        let Some(old) = self.cluster.of_kind("ReplicaSet").find(|set| set.name() != name).cloned() else { return };
        if old.value().at(&["spec", "replicas"]) == Some(&Value::Int(0)) {
            self.cluster.remove(&old);
        } else {
            self.cluster.write("kube-controller-manager", Some(&old), &value!({"spec": {"replicas": 0}}));
        }
    }

    fn make_claims(&mut self) {
        let Some(set) = self.cluster.lasting("StatefulSet", "db") else { return };
        let Some(size) = size_of(&set) else { return };
        for ordinal in 0..self.oracle.replicas.unwrap_or(1) {
            let name = format!("data-db-{ordinal}");
            if self.cluster.lasting("PersistentVolumeClaim", &name).is_none() {
                self.cluster.write(
                    "kube-controller-manager",
                    None,
                    &merged(&blank("PersistentVolumeClaim", &name), &claim_of(size)),
                );
            }
        }
    }

    /// To a content that it has never had. A change from before kmolt first saw the rule is not one that it owes a restart for.
    fn edit_settings(&mut self) {
        let Some(old) = self.cluster.lasting("ConfigMap", "settings") else { return };
        if checksum_on(&old).is_some() {
            let new = self.cluster.write(
                "kubectl",
                Some(&old),
                &value!({"data": {"level": format!("edit{}", self.cluster.version)}}),
            );
            self.oracle.note_update(self.cluster, Some(&old), &new);
        }
    }

    fn add_user(&mut self) {
        let user = merged(&blank("Deployment", &format!("user{}", self.cluster.version)), &user_of_settings());
        let new = self.cluster.write("kubectl", None, &user);
        self.oracle.note_update(self.cluster, None, &new);
    }

    /// One of the objects that kmolt may delete.
    fn subject(&mut self) -> Option<Object> {
        let is_subject = |object: &&Object| {
            let is_lasting = !object.is_terminating() && !is_record(object) && object.namespace() == "shop";
            is_lasting && ["ConfigMap", "Secret", "StatefulSet"].contains(&object.kind().kind.as_str())
        };
        self.random.choice(self.cluster.objects.iter().filter(is_subject).cloned().collect::<Vec<_>>())
    }

    fn scale(&mut self, manager: &str) {
        let Some(set) = self.cluster.lasting("StatefulSet", "db") else { return };
        let replicas = self.oracle.replicas.unwrap_or(1) + 1;
        self.cluster.write(manager, Some(&set), &value!({"spec": {"replicas": replicas}}));
        self.oracle.replicas = Some(replicas);
        self.oracle.has_conflict = !manager.ends_with("/scale");
    }

    fn add_key(&mut self) {
        let Some(subject) = self.subject() else { return };
        let key = format!("generated-{}-", self.cluster.version);
        self.cluster.write("operator", Some(&subject), &value!({"data": {key.as_str(): "eA=="}}));
        self.oracle.added_keys.insert(key);
    }

    fn add_label(&mut self) {
        if let Some(subject) = self.subject() {
            self.cluster.write(
                "labeller",
                Some(&subject),
                &value!({"metadata": {"labels": {"seen": self.random.u8(..).to_string()}}}),
            );
        }
    }

    fn point_web_at(&mut self, name: &str) {
        let Some(web) = self.cluster.lasting("Deployment", "web") else { return };
        let volumes = value!([{"name": "main", "configMap": {"name": name}}]);
        self.cluster.write("kubectl", Some(&web), &value!({"spec": {"template": {"spec": {"volumes": volumes}}}}));
    }

    fn roll_back(&mut self) {
        let history: Vec<_> = self.cluster.of_kind("ReplicaSet").filter_map(used_by).collect();
        if let Some(earlier) = self.random.choice(history) {
            self.point_web_at(&earlier.name);
        }
    }

    fn edit_by_hand(&mut self) {
        if let Some(revision) = self.subject().filter(|subject| subject.name().starts_with("settings")) {
            self.point_web_at(revision.name());
        }
    }

    /// People write only the names that they chose themselves.
    fn name_in_widget(&mut self) {
        let Some(subject) = self.subject().filter(|subject| !subject.name().contains('-')) else { return };
        let field = if subject.kind().kind == "Secret" { "credentials" } else { "config" };
        match self.cluster.lasting("Widget", "user") {
            Some(widget) => self.cluster.remove(&widget),
            None => {
                self.cluster.write(
                    "kubectl",
                    None,
                    &merged(&blank("Widget", "user"), &value!({"spec": {field: subject.name()}})),
                );
            }
        }
    }

    fn pause(&mut self) {
        if let Some(web) = self.cluster.lasting("Deployment", "web") {
            let mark = if web.is_paused() { Value::Null } else { "true".into() };
            self.cluster.write(
                "kubectl-annotate",
                Some(&web),
                &value!({"metadata": {"annotations": {marks::PAUSED: mark}}}),
            );
        }
    }

    fn mark_to_keep(&mut self) {
        if let Some(subject) = self.subject() {
            self.cluster.write(
                "kubectl-annotate",
                Some(&subject),
                &value!({"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}}),
            );
            self.oracle.untouchable.insert(subject.uid().unwrap().into());
        }
    }

    /// A Database, a few owners below a subject.
    fn add_database(&mut self) {
        let Some(mut owner) = self.subject() else { return };
        for _ in 0..*self.random.choice(&[0, 1, 7]).unwrap() {
            let between = blank("Widget", &format!("between{}", self.cluster.version));
            owner = self.cluster.write("operator", None, &merged(&between, &owned_by(&owner)));
        }
        let database = blank("Database", &format!("data{}", self.cluster.version));
        self.cluster.write("operator", None, &merged(&database, &owned_by(&owner)));
    }

    /// A copy with all marks and managers, under another name or in another namespace.
    fn copy(&mut self) {
        let Some(subject) = self.subject() else { return };
        let place = if self.random.bool() {
            value!({"name": format!("clone-{}", self.cluster.version)})
        } else {
            value!({"namespace": "elsewhere"})
        };
        let copy = merged(&merged(subject.value(), &value!({"metadata": {"uid": null}})), &value!({"metadata": place}));
        let copy = self.cluster.store(copy);
        self.oracle.untouchable.insert(copy.uid().unwrap().into());
    }

    /// `kubectl get`, then `kubectl create`: a new UID, and no record of who wrote what.
    fn restore(&mut self) {
        let is_plain = |subject: &Object| !self.oracle.untouchable.contains(subject.uid().unwrap());
        let Some(subject) =
            self.cluster.objects.iter().find(|object| ["db", "keys", "token0"].contains(&object.name())).cloned()
        else {
            return;
        };
        if !subject.is_terminating() && is_plain(&subject) {
            self.cluster.write("kubectl-create", None, &marks::without_server_fields(subject.value()));
            self.oracle.has_conflict = false;
            self.oracle.has_doubtful_record |= self.cluster.objects.iter().any(is_record);
        }
    }

    pub fn flip_idle(&mut self) {
        let Some(scratch) = self.cluster.lasting("ConfigMap", "scratch") else { return };
        self.oracle.idle_since = if self.oracle.idle_since.is_some() { None } else { Some(self.cluster.now()) };
        let idle = if self.oracle.idle_since.is_some() { "yes" } else { "no" };
        self.cluster.write("kubectl-label", Some(&scratch), &value!({"metadata": {"labels": {"idle": idle}}}));
    }
}
