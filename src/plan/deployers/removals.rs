//! The objects that have left the manifests, or moved between units, and what the deletion gate says of them.

use std::collections::HashSet;

use super::doubts::doubts;
use super::fate::{Fate, Occasion, Units, protection, way_to_keep};
use crate::diagnostic::Severity;
use crate::eval::{Finding, FindingOrigin};
use crate::object::{Key, Object, helm, marks};
use crate::plan::deletion::gate::{Deletion, judge_each};
use crate::plan::deletion::provenance::has_consent;
use crate::plan::deletion::{HeldBy, Obstacle, obstacle_to_replacing, review_deletion};
use crate::plan::model::{
    Action, Context, Coverage, Delivery, Deployer, Grounds, Phase, Plan, Removal, RemovalOutcome, Step, Unit, World,
};

const UNEXAMINED: &str = "what it deploys was not examined, and may hold data";

pub struct Removals<'r> {
    pub context: Context<'r>,
    /// The earlier manifests, and who deployed them.
    pub earlier: &'r [Object],
    pub earlier_delivery: &'r Delivery,
    pub desired: &'r [Object],
}

/// An object that one of its units no longer has.
struct Departure<'r> {
    object: &'r Object,
    unit: &'r Unit,
    fate: Fate,
}

impl<'r> Removals<'r> {
    pub fn plan(&self) -> Plan {
        let desired: foldhash::HashSet<&Key> = self.desired.iter().map(Object::key).collect();
        let mut plan = Plan::default();
        let mut removed = Vec::new();
        for object in self.earlier.iter().filter(|object| !object.has_generated_name() && !helm::is_test(object)) {
            let is_desired = desired.contains(object.key()) && !self.is_left_by_flux(object);
            let Some(departure) = self.departure(object, is_desired) else { continue };
            if is_desired {
                self.add_move(&departure, &mut plan);
            } else {
                removed.push(departure);
            }
        }
        self.add_removals(&removed, &mut plan);
        plan
    }

    fn current_delivery(&self) -> &'r Delivery {
        &self.context.options.delivery
    }

    /// The folder that Flux used to start from is still rendered, though no Kustomization deploys it any more.
    fn is_left_by_flux(&self, object: &Object) -> bool {
        let unit = self.current_delivery().unit_of(object.key());
        unit.deployer == Deployer::Flux
            && unit.definition.is_none()
            && self.earlier_delivery.unit_of(object.key()).definition.is_some()
    }

    /// Of several, the one with the worst fate.
    fn departure(&self, object: &'r Object, is_desired: bool) -> Option<Departure<'r>> {
        let units = Units { earlier: self.earlier_delivery, current: self.current_delivery() };
        let still_has_it = |unit: &Unit| {
            // A target's own manifests only stand for whatever deploys them.
            let is_same = |current: &Unit| current.name == unit.name && current.release == unit.release;
            is_desired && (unit.definition.is_none() || units.current.units_of(object.key()).any(is_same))
        };
        let left = units.earlier.units_of(object.key()).filter(|unit| !still_has_it(unit));
        let departures = left.map(|unit| Departure { object, unit, fate: units.fate(unit, object) });
        departures.filter(|departure| departure.fate != Fate::Unknown).max_by(|a, b| a.fate.cmp(&b.fate))
    }

    /// The old unit deletes the object, unless the new one has taken it over first.
    fn add_move(&self, departure: &Departure<'_>, plan: &mut Plan) {
        let Departure { object, unit, .. } = *departure;
        let successor = self.current_delivery().unit_of(object.key());
        let is_reinstalled = successor.name == unit.name;
        let waits =
            self.current_delivery().named(&unit.name).is_some_and(|unit| unit.depends_on.contains(&successor.name));
        let mut reason =
            if is_reinstalled { format!("to a new release of {unit}") } else { format!("from {unit} to {successor}") };
        if matches!(departure.fate, Fate::Deleted(_)) && !waits {
            let risk = if is_reinstalled {
                "the old release is uninstalled first".into()
            } else {
                format!("{unit} deletes it if that happens first")
            };
            reason = format!("{reason}, and {risk}");
            let moved = self.desired.iter().find(|desired| desired.key() == object.key()).unwrap_or(object);
            let finding = match self.obstacle_to_move(object, 0) {
                Some(obstacle) => {
                    let message = format!("it moves {reason}, but {}", obstacle.reason);
                    Finding::new(FindingOrigin::Kmolt, Severity::Deny, moved, message)
                }
                None => Finding::new(FindingOrigin::Kmolt, Severity::Warn, moved, format!("it moves {reason}")),
            };
            let way = way_to_keep(unit).unwrap_or_default();
            plan.findings.push(finding.help(format!("first deploy {way}, then move it")));
        }
        plan.removed.push(Removal { object: object.clone(), outcome: RemovalOutcome::Moved, reason, renamed_to: None });
    }

    /// Looks inside a Kustomization, a release or an Application, if all of it is known.
    fn obstacle_to_move(&self, object: &Object, depth: usize) -> Option<Obstacle> {
        let delivery = self.earlier_delivery;
        let itemised =
            delivery.defined_by(object).filter(|unit| unit.coverage == Coverage::Whole && unit.cluster.is_none());
        let Some(unit) = itemised.filter(|_| depth < delivery.units.len()) else {
            let obstacle = obstacle_to_replacing(self.context, &World::default(), object)?;
            return Some(if delivery.defined_by(object).is_some() {
                Obstacle { reason: UNEXAMINED.into(), ..obstacle }
            } else {
                obstacle
            });
        };
        if !unit.cascades || has_consent(object) {
            return None;
        }
        let contents = self.earlier.iter().filter(|inside| {
            inside.key() != object.key()
                && delivery.unit_of(inside.key()).name == unit.name
                && protection(unit, inside, Occasion::Cascade).is_none()
        });
        for inside in contents {
            if let Some(obstacle) = self.obstacle_to_move(inside, depth + 1) {
                return Some(Obstacle {
                    reason: format!("{} goes with it, and {}", inside.key(), obstacle.reason),
                    ..obstacle
                });
            }
        }
        None
    }

    fn add_removals(&self, removed: &[Departure<'r>], plan: &mut Plan) {
        let mut endangered = Vec::new();
        for departure in removed {
            let (outcome, reason) = match &departure.fate {
                Fate::Deleted(reason) => (RemovalOutcome::Deleted, reason),
                Fate::AtRisk(reason) | Fate::Kept(reason) => (RemovalOutcome::Kept, reason),
                Fate::Unknown => continue,
            };
            let object = departure.object;
            plan.removed.push(Removal { object: object.clone(), outcome, reason: reason.clone(), renamed_to: None });
            if outcome == RemovalOutcome::Deleted {
                let step = Step::deleting(Action::Prune, object, Grounds::Removal, Phase::Prunes(0).into());
                plan.steps.push(Step { remark: Some(reason.clone()), ..step });
            }
            if !matches!(departure.fate, Fate::Kept(_)) {
                endangered.push((departure, reason));
            }
        }
        if endangered.is_empty() {
            return;
        }
        let world = self.world_with(removed);
        let going: HashSet<&Key> = endangered.iter().map(|(departure, _)| departure.object.key()).collect();
        let deletions: Vec<Deletion<'_>> = endangered
            .iter()
            .map(|(departure, _)| Deletion { object: departure.object, grounds: Grounds::Removal })
            .collect();
        for ((departure, reason), verdict) in endangered.iter().zip(judge_each(self.context, &world, &deletions)) {
            let obstacle = verdict.err().or_else(|| inhabitant(&world, departure.object, &going));
            plan.merge(self.findings(departure, reason, obstacle));
            if matches!(departure.fate, Fate::Deleted(_)) {
                plan.findings.extend(doubts(self.context, &world, departure.object, &going));
            }
        }
    }

    /// The cluster just before the deletions.
    fn world_with(&self, removed: &[Departure<'_>]) -> World {
        // A finalizer in a manifest does not say that its object will stay.
        let leaving = removed.iter().map(|departure| {
            departure.object.edited(|value| {
                value.remove_at(&["metadata", "finalizers"]);
            })
        });
        let mut world = World::new(self.context, self.desired.iter().cloned().chain(leaving));
        let itemised = self.earlier_delivery.units.iter().filter(|unit| unit.coverage == Coverage::Whole);
        world.evidence_mut().itemised =
            itemised.filter_map(|unit| Some(unit.definition.as_ref()?.key().clone())).collect();
        world
    }

    fn findings(&self, departure: &Departure<'_>, reason: &str, obstacle: Option<Obstacle>) -> Plan {
        let Departure { object, unit, .. } = *departure;
        let is_deleted = matches!(departure.fate, Fate::Deleted(_));
        let review = if is_deleted { review_deletion(self.context, object) } else { Plan::default() };
        let Some(obstacle) = obstacle.filter(|_| !review.fails()) else { return review };
        if obstacle.held_by == HeldBy::Data && self.has_consent_from_above(unit) {
            return review;
        }
        let is_unexamined =
            self.earlier_delivery.defined_by(object).is_some_and(|unit| unit.coverage != Coverage::Whole);
        let consent = format!("`{}: \"true\"`", marks::ALLOW_DELETE);
        let (cause, help) = match (obstacle.held_by, way_to_keep(unit)) {
            (HeldBy::Data, _) if is_unexamined => (
                UNEXAMINED.into(),
                format!("plan where that can be rendered, or first deploy the annotation {consent}"),
            ),
            (HeldBy::Data, Some(way)) => {
                (obstacle.reason, format!("to delete it, first deploy the annotation {consent}; to keep it, {way}"))
            }
            (HeldBy::Data | HeldBy::Other, _) => {
                (obstacle.reason, format!("to delete it, first deploy the annotation {consent}"))
            }
            (HeldBy::User | HeldBy::Gap, _) => (obstacle.reason, obstacle.help),
        };
        let finding = if is_deleted {
            Finding::new(
                FindingOrigin::Kmolt,
                Severity::Deny,
                object,
                format!("it has left the manifests, so {reason}, but {cause}"),
            )
        } else {
            Finding::new(
                FindingOrigin::Kmolt,
                Severity::Warn,
                object,
                format!("it has left the manifests, and {cause}; {reason}"),
            )
        };
        let mut plan = review;
        plan.findings.push(finding.help(help));
        plan
    }

    /// Consent to deleting a Kustomization, a release or an Application is consent to what goes with it.
    fn has_consent_from_above(&self, unit: &Unit) -> bool {
        let mut gone =
            self.earlier_delivery.lineage(unit).take_while(|unit| self.current_delivery().named(&unit.name).is_none());
        gone.any(|unit| unit.definition.as_ref().is_some_and(has_consent))
    }
}

/// Consent to deleting a Namespace or a CRD does not cover an object that is meant to stay.
fn inhabitant(world: &World, container: &Object, going: &HashSet<&Key>) -> Option<Obstacle> {
    let mut staying = world.objects().iter().filter(|object| !going.contains(object.key()));
    let inside = if container.kind().is("", "Namespace") {
        staying.find(|object| object.namespace() == container.name())?
    } else if container.kind().is_crd() {
        let kind = container.defined_kind();
        staying.find(|object| *object.kind() == kind)?
    } else {
        return None;
    };
    Some(Obstacle::new(HeldBy::User, format!("{} would go with it", inside.key()), "put it back, or remove both"))
}
