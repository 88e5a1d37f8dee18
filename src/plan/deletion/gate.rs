//! The one decision that every deletion passes. It fails closed: an open question holds the object.
//!
//! The planner asks it of the world that the plan has read. The executor asks it again of fresh reads, and needs the
//! [`Clearance`] to get the permit that the API's `delete` takes.

use std::collections::{HashMap, HashSet};

use super::contents::{foreign_contents, is_installed};
use super::data::{data_of_dependents, own_data};
use super::keep_marks::keep_mark;
use super::obstacle::{HeldBy, Obstacle, consent};
use super::provenance::{has_consent, has_own_owner_mark, why_copied};
use super::undeletable;
use super::users::{Fate, User, fate_of, is_idle, owned_keys, users_of, users_of_owned, users_that_deny_removal};
use crate::ir::RuleSet;
use crate::object::{GroupKind, Key, Object, marks};
use crate::plan::model::evidence::{Gap, Question};
use crate::plan::model::{Context, Grounds, Propagation, World, family_key};

#[derive(Clone, Copy)]
pub struct Deletion<'d> {
    pub object: &'d Object,
    pub grounds: Grounds,
}

/// The gate has let this object, at this resourceVersion, through.
#[derive(Debug)]
pub struct Clearance {
    object: Object,
    grounds: Grounds,
    /// Deletions that were judged with it and have to come first, because they take its users away.
    after: Vec<Key>,
}

impl Clearance {
    pub fn object(&self) -> &Object {
        &self.object
    }

    pub fn grounds(&self) -> Grounds {
        self.grounds
    }
}

pub type Verdict = Result<Clearance, Obstacle>;

impl Deletion<'_> {
    /// What has to be read before it can be judged.
    pub fn questions(self, rules: &RuleSet) -> Vec<Question> {
        let mut questions = Vec::new();
        match self.grounds {
            Grounds::Bookkeeping | Grounds::Recreation(Propagation::Orphaning) => {}
            // The replacement has the same name, so users lose nothing.
            Grounds::Recreation(Propagation::Cascading) => questions.push(Question::Dependents),
            Grounds::Collection | Grounds::Pruning | Grounds::Removal | Grounds::Rule | Grounds::Uninstall => {
                questions.extend([Question::Dependents, Question::Referrers]);
                let is_searched = !self.object.is_named_by_kmolt() && !is_used_by_nothing(rules, self.object.kind());
                if is_searched && !has_consent(self.object) {
                    questions.push(Question::Mentions);
                }
            }
        }
        questions
    }

    /// A Namespace or a CRD that `uninstall` deletes if nothing of a user's is in it.
    pub fn is_of_container(self) -> bool {
        self.grounds == Grounds::Uninstall && (self.object.kind().is("", "Namespace") || self.object.kind().is_crd())
    }

    /// A revision is kept for a rollback, so every reference holds it, even one from history.
    fn is_of_revision(self, rules: &RuleSet) -> bool {
        self.grounds == Grounds::Collection
            || self.object.revision_of().is_some()
            || family_key(rules, self.object).is_some()
    }
}

pub fn is_used_by_nothing(rules: &RuleSet, kind: &GroupKind) -> bool {
    rules.facts_of_kind(kind).any(|facts| facts.users_known) && rules.referrers_of(kind).next().is_none()
}

pub fn judge(context: Context<'_>, world: &World, deletion: Deletion<'_>) -> Verdict {
    Gate { context, world, together: &[], going: HashSet::from([deletion.object.key()]) }.judge(deletion)
}

/// One verdict for each. A user that is deleted too holds nothing, unless it is held itself.
pub fn judge_together(context: Context<'_>, world: &World, deletions: &[Deletion<'_>]) -> Vec<Verdict> {
    // A paused object gets no step.
    let unpaused = deletions.iter().filter(|deletion| !deletion.object.is_paused());
    let mut gate =
        Gate { context, world, together: deletions, going: unpaused.map(|deletion| deletion.object.key()).collect() };
    let mut verdicts: Vec<Verdict> = deletions.iter().map(|deletion| gate.judge(*deletion)).collect();
    loop {
        let going_before = gate.going.len();
        for (deletion, _) in deletions.iter().zip(&verdicts).filter(|(_, verdict)| verdict.is_err()) {
            gate.going.remove(deletion.object.key());
        }
        if gate.going.len() == going_before {
            return verdicts;
        }
        for (deletion, verdict) in deletions.iter().zip(&mut verdicts) {
            if verdict.as_ref().is_ok_and(|clearance| clearance.after.iter().any(|key| !gate.going.contains(key))) {
                *verdict = gate.judge(*deletion);
            }
        }
    }
}

/// One verdict for each, for a deployer that deletes them all whatever the verdicts are.
pub fn judge_each(context: Context<'_>, world: &World, deletions: &[Deletion<'_>]) -> Vec<Verdict> {
    let going = deletions.iter().map(|deletion| deletion.object.key()).collect();
    let gate = Gate { context, world, together: deletions, going };
    deletions.iter().map(|deletion| gate.judge(*deletion)).collect()
}

/// The wave in which each cleared object is deleted: after its users. Objects that use each other share the last one.
pub fn waves(verdicts: &[Verdict]) -> HashMap<Key, usize> {
    let mut waves = HashMap::new();
    let mut waiting: Vec<&Clearance> = verdicts.iter().flatten().collect();
    let mut wave = 0;
    while !waiting.is_empty() {
        let is_ready = |clearance: &&Clearance| clearance.after.iter().all(|key| waves.contains_key(key));
        let (mut ready, mut rest): (Vec<_>, Vec<_>) = waiting.into_iter().partition(is_ready);
        if ready.is_empty() {
            ready.append(&mut rest);
        }
        waves.extend(ready.into_iter().map(|clearance| (clearance.object.key().clone(), wave)));
        waiting = rest;
        wave += 1;
    }
    waves
}

/// A report or a record is kmolt's own, and nothing depends on it, so this needs no reads.
pub fn judge_bookkeeping(object: &Object) -> Verdict {
    if object.value().str_at(&marks::MANAGED_BY) != Some("kmolt") {
        return Err(Obstacle::new(
            HeldBy::Other,
            "kmolt did not write it",
            "delete it by hand if it is no longer needed",
        ));
    }
    check_keep_marks(object)?;
    Ok(Clearance { object: object.clone(), grounds: Grounds::Bookkeeping, after: Vec::new() })
}

struct Gate<'g> {
    context: Context<'g>,
    world: &'g World,
    /// All the deletions that were asked for with the one that is judged.
    together: &'g [Deletion<'g>],
    /// The objects that are deleted together, as far as is known yet.
    going: HashSet<&'g Key>,
}

impl Gate<'_> {
    fn judge(&self, deletion: Deletion<'_>) -> Verdict {
        let Deletion { object, grounds } = deletion;
        if grounds == Grounds::Bookkeeping {
            return judge_bookkeeping(object);
        }
        let questions = deletion.questions(self.context.rules);
        check_marks(deletion)?;
        if let Some(obstacle) = undeletable::obstacle(self.context, object) {
            return Err(obstacle);
        }
        let mut after = self.check_data(deletion, &questions)?;
        check_keep_marks(object)?;
        if questions.contains(&Question::Referrers) {
            after.extend(self.check_users(deletion, &questions)?);
            after.extend(self.check_users_of_owned(object)?);
        }
        self.check_gaps(deletion, &questions)?;
        after.retain(|key| key != object.key());
        Ok(Clearance { object: object.clone(), grounds, after })
    }

    /// Returns the deletions that have to come first.
    fn check_data(&self, deletion: Deletion<'_>, questions: &[Question]) -> Result<Vec<Key>, Obstacle> {
        let Gate { context, world, .. } = *self;
        let object = deletion.object;
        let mut after = Vec::new();
        let own = if deletion.is_of_container() {
            after.extend(self.going.iter().filter(|key| key.namespace == object.name()).map(|key| (*key).clone()));
            foreign_contents(world, object, |inside| self.going.contains(inside.key()))
        } else if world.evidence().itemised.contains(object.key()) {
            None
        } else if let Grounds::Recreation(propagation) = deletion.grounds {
            own_data(context, object, propagation)
        } else {
            own_data(context, object, Propagation::Cascading)
        };
        if let Some(obstacle) = own {
            return Err(obstacle);
        }
        after.extend(self.check_contents(object)?);
        if questions.contains(&Question::Dependents)
            && let Some(obstacle) = data_of_dependents(context, world, object)
        {
            return Err(obstacle);
        }
        Ok(after)
    }

    /// An object that is held must not go with its Namespace or its CRD. Returns those that go first.
    fn check_contents(&self, container: &Object) -> Result<Vec<Key>, Obstacle> {
        let all = self.together.iter().map(|deletion| deletion.object.key());
        let inside: Vec<&Key> = if container.kind().is("", "Namespace") {
            all.filter(|key| key.namespace == container.name()).collect()
        } else if container.kind().is_crd() {
            let kind = container.defined_kind();
            all.filter(|key| key.kind == kind).collect()
        } else {
            Vec::new()
        };
        match inside.iter().find(|key| !self.going.contains(**key)) {
            Some(held) => Err(Obstacle::new(
                HeldBy::Data,
                format!("that would delete {held}, which is held"),
                "release that first",
            )),
            None => Ok(inside.into_iter().cloned().collect()),
        }
    }

    /// Returns the deletions that have to come first.
    fn check_users(&self, deletion: Deletion<'_>, questions: &[Question]) -> Result<Vec<Key>, Obstacle> {
        let Gate { context, world, .. } = *self;
        let is_revision = deletion.is_of_revision(context.rules);
        let mut after = Vec::new();
        let mut users = users_of(context, world, deletion.object);
        if deletion.grounds == Grounds::Removal {
            users = users_that_deny_removal(context, users, deletion.object.key(), &self.going);
        }
        for user in users {
            if user.mention.is_some() && !questions.contains(&Question::Mentions) {
                continue;
            }
            if is_revision && user.mention.is_none() {
                return Err(held_by(deletion.object, &user));
            }
            if is_idle(user.object) {
                continue;
            }
            match fate_of(context, world, user.object, &self.going) {
                Fate::Stays => return Err(held_by(deletion.object, &user)),
                Fate::GoesWith(deletions) => after.extend(deletions.into_iter().cloned()),
            }
        }
        Ok(after)
    }

    /// The same for the users of what goes with `owner`, such as the Secret of an ExternalSecret.
    fn check_users_of_owned(&self, owner: &Object) -> Result<Vec<Key>, Obstacle> {
        let Gate { context, world, .. } = *self;
        let mut after = Vec::new();
        if has_consent(owner) {
            return Ok(after);
        }
        for key in owned_keys(context.rules, owner) {
            for user in users_of_owned(context, world, owner, &key).into_iter().filter(|user| !is_idle(user)) {
                let Fate::GoesWith(deletions) = fate_of(context, world, user, &self.going) else {
                    let reason = format!("{key} would be deleted with it, and {} refers to that", user.key());
                    let help = format!("it can go once that reference has gone; or {}", consent(owner));
                    return Err(Obstacle::new(HeldBy::User, reason, help));
                };
                after.extend(deletions.into_iter().cloned());
            }
        }
        Ok(after)
    }

    fn check_gaps(&self, deletion: Deletion<'_>, questions: &[Question]) -> Result<(), Obstacle> {
        let object = deletion.object;
        let is_revision = deletion.is_of_revision(self.context.rules);
        let mut gaps: Vec<Gap> = self.world.evidence().gaps.get(object.key()).cloned().unwrap_or_default();
        if is_revision {
            gaps.extend(self.unlisted_referrers(object.kind()));
        }
        for Gap { question, what, cause } in gaps.into_iter().filter(|gap| questions.contains(&gap.question)) {
            let risk = match question {
                Question::Referrers => "something may refer to it",
                Question::Mentions => "something may name it",
                Question::Dependents => "it may own data",
            };
            let reason = format!("{what}, so {risk}");
            // Every revision of an object has the same annotations, so none of them is consent to this one's deletion.
            if is_revision && question == Question::Referrers {
                return Err(Obstacle::new(HeldBy::Gap, reason, cause));
            }
            if !has_consent(object) {
                return Err(Obstacle::new(
                    HeldBy::Gap,
                    reason,
                    format!("{cause}; mend that or, to do without the check, {}", consent(object)),
                ));
            }
        }
        Ok(())
    }

    fn unlisted_referrers(&self, kind: &GroupKind) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for (unlisted, cause) in &self.world.unlisted {
            let mut referring = self.context.rules.referrers_of(kind).flat_map(|referrers| &referrers.kinds);
            if referring.any(|pattern| pattern.matches_kind(unlisted)) {
                gaps.push(Gap {
                    question: Question::Referrers,
                    what: format!("`{unlisted}` cannot be listed"),
                    cause: cause.clone(),
                });
            }
        }
        gaps
    }
}

/// Collection, pruning and `uninstall` rest on kmolt's marks, so those have to be the object's own.
fn check_marks(Deletion { object, grounds }: Deletion<'_>) -> Result<(), Obstacle> {
    let is_proven = match grounds {
        Grounds::Collection => why_copied(object).is_none(),
        Grounds::Pruning => has_own_owner_mark(object),
        Grounds::Uninstall => is_installed(object),
        Grounds::Removal | Grounds::Rule | Grounds::Recreation(_) | Grounds::Bookkeeping => true,
    };
    if is_proven {
        return Ok(());
    }
    let reason = why_copied(object).unwrap_or_else(|| format!("kmolt did not write its label `{}`", marks::OWNER));
    Err(Obstacle::new(
        HeldBy::Other,
        reason,
        "delete it by hand if it is no longer needed, or remove its `kmolt.dev/` marks",
    ))
}

fn check_keep_marks(object: &Object) -> Result<(), Obstacle> {
    match keep_mark(object) {
        Some(mark) if !has_consent(object) => Err(Obstacle::new(
            HeldBy::Other,
            format!("it is marked `{mark}`"),
            format!("remove that mark from the live object, or {}", consent(object)),
        )),
        _ => Ok(()),
    }
}

fn held_by(object: &Object, user: &User<'_>) -> Obstacle {
    let key = user.object.key();
    let Some(mention) = &user.mention else {
        return Obstacle::new(HeldBy::User, format!("{key} refers to it"), "it can go once that reference has gone");
    };
    let advice = match mention.as_fact(key, object.key()) {
        Some(fact) => format!("add `{fact}` to the rules"),
        None => "it can go once that has gone".into(),
    };
    Obstacle::new(
        HeldBy::User,
        format!("{key} has its name at `{}`", mention.at),
        format!("if that is a reference, {advice}; if not, {}", consent(object)),
    )
}
