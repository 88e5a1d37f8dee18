//! Reads everything that the rules select, for `check --cluster`.

use std::collections::BTreeSet;

use super::error::ClusterError;
use super::reader::Reader;
use super::resource::Resource;
use crate::needs::{Namespaces, Need};
use crate::object::{Key, Object};
use crate::plan::{Context, World};

pub struct Survey {
    pub world: World,
    /// The objects that are to be judged. The others are only there for `all`.
    pub subjects: BTreeSet<Key>,
}

/// In `namespace`, or in all.
pub async fn survey(reader: Reader<'_>, namespace: Option<&str>) -> Result<Survey, ClusterError> {
    let within = namespace.map_or(Namespaces::All, |namespace| Namespaces::around([namespace]));
    let rules = &reader.context.rules.rules;
    let derive = reader.needs();
    let subjects: Vec<Need> = rules.iter().flat_map(|rule| derive.subjects(rule, &within)).collect();
    let joins: Vec<Need> = rules.iter().flat_map(|rule| derive.joins(rule, &within)).collect();
    let selected = reader.lists_for(&subjects);

    let mut survey = Survey { world: World::default(), subjects: BTreeSet::new() };
    for (list, reply) in reader.read_each(&selected | &reader.lists_for(&joins)).await {
        for object in reply? {
            if selected.contains(&list) {
                survey.subjects.insert(object.key().clone());
            }
            survey.add(reader.context, object);
        }
    }
    for crd in definitions(reader, &subjects).await? {
        survey.subjects.insert(crd.key().clone());
        survey.add(reader.context, crd);
    }
    reader.mark_unavailable(&mut survey.world);
    Ok(survey)
}

impl Survey {
    fn add(&mut self, context: Context<'_>, object: Object) {
        let is_other_version = self.world.get(object.key()).is_some_and(|known| known.version() != object.version());
        if is_other_version {
            self.world.set_view(context, object.key(), object.version(), Some(object.clone()));
        } else {
            self.world.insert(context, object);
        }
    }
}

/// The CRDs of the selected kinds, which `require` judges too. Not everyone may read them.
async fn definitions(reader: Reader<'_>, subjects: &[Need]) -> Result<Vec<Object>, ClusterError> {
    let catalog = reader.context.catalog;
    let is_custom =
        |resource: &&Resource| catalog.get(&resource.kind, &resource.version).is_some_and(|schema| schema.custom);
    let resources = subjects.iter().flat_map(|need| reader.discovery.matching(&need.kind, catalog));
    let keys: BTreeSet<Key> = resources.filter(is_custom).map(Resource::definition).collect();
    let mut crds = Vec::new();
    for key in keys {
        match reader.api.get(&Resource::crds(), &key).await {
            Err(error) if error.is_forbidden() => {}
            reply => crds.extend(reply?),
        }
    }
    Ok(crds)
}
