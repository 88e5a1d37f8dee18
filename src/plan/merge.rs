//! Server-side apply, as the API server does it before defaulting.

use std::collections::{HashMap, HashSet};

use super::fields::{Fields, field_key, item_keys};
use super::ownership::{Owner, Ownership};
use crate::object::{Path, Segment, Text, Value};
use crate::schema::{Merge, Shape};

/// A field that someone else owns and the apply would change.
#[derive(Debug)]
pub struct Conflict<'o> {
    pub path: Path,
    /// The same place, as `managedFields` names it.
    pub keys: Vec<Text>,
    pub owner: &'o Owner,
}

pub fn merge<'o>(
    live: &Value,
    applied: &Value,
    ownership: &'o Ownership,
    shape: Shape<'_>,
) -> (Value, Vec<Conflict<'o>>) {
    let owners = Owners {
        ours: Some(&ownership.ours),
        others: ownership.others.iter().map(|owner| (owner, &owner.fields)).collect(),
    };
    let mut walk = Walk { path: Path::default(), keys: Vec::new(), conflicts: Vec::new() };
    (walk.node(Some(live), Some(applied), &owners, shape).unwrap_or_default(), walk.conflicts)
}

/// Who owns anything at or below one place.
struct Owners<'o> {
    ours: Option<&'o Fields>,
    others: Vec<(&'o Owner, &'o Fields)>,
}

impl<'o> Owners<'o> {
    fn below(&self, key: &str) -> Owners<'o> {
        Owners {
            ours: self.ours.and_then(|fields| fields.children.get(key)),
            others: self
                .others
                .iter()
                .filter_map(|(owner, fields)| Some((*owner, fields.children.get(key)?)))
                .collect(),
        }
    }
}

struct Walk<'o> {
    path: Path,
    keys: Vec<Text>,
    conflicts: Vec<Conflict<'o>>,
}

impl<'o> Walk<'o> {
    fn node(
        &mut self,
        live: Option<&Value>,
        applied: Option<&Value>,
        owners: &Owners<'o>,
        shape: Shape<'_>,
    ) -> Option<Value> {
        let Some(live) = live else { return applied.cloned() };
        if applied.is_none() {
            // A field survives while anyone owns anything in it; a list item only while someone owns the item.
            let is_item = matches!(self.path.0.last(), Some(Segment::Index(_)));
            if owners.ours.is_none() {
                return Some(live.clone());
            } else if !owners.others.iter().any(|(_, fields)| fields.member || !is_item) {
                return None;
            }
        }
        let merged = match (live, applied) {
            (Value::Map(_), None | Some(Value::Map(_))) if shape.merge != Merge::Atomic => {
                Some(self.map(live, applied, owners, shape))
            }
            (Value::List(live), None) => self.list(live, &[], owners, shape),
            (Value::List(live), Some(Value::List(applied))) => self.list(live, applied, owners, shape),
            _ => None,
        };
        if merged.is_none() && applied.is_some_and(|applied| applied != live) {
            let conflict =
                |(owner, _): &(&'o Owner, _)| Conflict { path: self.path.clone(), keys: self.keys.clone(), owner };
            self.conflicts.extend(owners.others.iter().map(conflict).collect::<Vec<_>>());
        }
        merged.or_else(|| Some(applied.unwrap_or(live).clone()))
    }

    fn child(
        &mut self,
        (segment, key): (Segment, Text),
        sides: [Option<&Value>; 2],
        owners: &Owners<'o>,
        shape: Shape<'_>,
    ) -> Option<Value> {
        let owners = owners.below(&key);
        self.path.0.push(segment);
        self.keys.push(key);
        let merged = self.node(sides[0], sides[1], &owners, shape);
        self.path.0.pop();
        self.keys.pop();
        merged
    }

    fn map(&mut self, live: &Value, applied: Option<&Value>, owners: &Owners<'o>, shape: Shape<'_>) -> Value {
        let added = applied
            .map_or(&[][..], |applied| applied.entries_at(&[]))
            .iter()
            .filter(|(name, _)| live.get(name).is_none());
        let kept = live.entries_at(&[]).iter().filter_map(|(name, member)| {
            let sides = [Some(member), applied.and_then(|applied| applied.get(name))];
            Some((
                name.clone(),
                self.child((Segment::Field(name.clone()), field_key(name)), sides, owners, shape.field_or_any(name))?,
            ))
        });
        kept.chain(added.cloned()).collect()
    }

    /// `None` if the list is replaced whole. Applied items take the applied order; the others keep their places.
    fn list(&mut self, live: &[Value], applied: &[Value], owners: &Owners<'o>, shape: Shape<'_>) -> Option<Value> {
        let (live_keys, applied_keys) = (item_keys(live, shape)?, item_keys(applied, shape)?);
        let live_at: HashMap<&Text, usize> = live_keys.iter().zip(0..).collect();
        let is_applied: HashSet<&Text> = applied_keys.iter().collect();
        if is_applied.len() < applied.len() {
            return None;
        }
        let mut merged = Vec::new();
        let mut next_live = 0;
        for position in 0..=applied.len() {
            // Foreign items go out up to the next applied item that is live too.
            let anchor =
                applied_keys[position..].iter().find_map(|key| live_at.get(key)).copied().unwrap_or(live.len());
            let anchor = if anchor < next_live { live.len() } else { anchor };
            for index in (next_live..anchor).filter(|index| !is_applied.contains(&live_keys[*index])) {
                merged.extend(self.child(
                    (Segment::Index(index), live_keys[index].clone()),
                    [Some(&live[index]), None],
                    owners,
                    shape.item(),
                ));
            }
            next_live = anchor;
            if let Some(key) = applied_keys.get(position) {
                let index = live_at.get(key).copied();
                let sides = [index.map(|index| &live[index]), Some(&applied[position])];
                merged.extend(self.child(
                    (Segment::Index(index.unwrap_or(position)), key.clone()),
                    sides,
                    owners,
                    shape.item(),
                ));
            }
        }
        Some(merged.into())
    }
}
