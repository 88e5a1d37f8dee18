//! Input that was rendered before and has been edited since, as when an overlay patches a rendered base.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use crate::diagnostic::Severity;
use crate::eval::Finding;
use crate::ir::Rule;
use crate::object::{Key, Object, Text, marks};
use crate::plan::deletion::keep_marks::is_added_by_render;
use crate::plan::model::references::references;
use crate::plan::model::{Context, Directory};
use crate::plan::rotation::{refuse_unknown_content, revision_hash, rotated_paths, rotating_rule};

/// A revision's name covers the names that it refers to, so one new name can call for another.
const MAX_DEPTH: usize = 32;

/// `objects` with each revision under the hash that its content has now, and with their users following.
pub fn rehash<'o>(context: Context<'_>, objects: &'o [Object]) -> (Cow<'o, [Object]>, Vec<Finding>) {
    let mut revisions = Vec::new();
    for (position, object) in objects.iter().enumerate().filter(|(_, object)| object.is_named_by_kmolt()) {
        if let Ok(Some(rule)) = rotating_rule(context, object) {
            revisions.push((position, rule));
        }
    }
    if revisions.is_empty() {
        return (Cow::Borrowed(objects), Vec::new());
    }
    let mut rehashed = objects.to_vec();
    let mut new_names = names_for_new_users(objects, &revisions);
    for _ in 0..MAX_DEPTH {
        repoint(context, &mut rehashed, &new_names);
        new_names = Directory::default();
        for (position, rule) in &revisions {
            let old = &rehashed[*position];
            if let Some(new) = with_current_hash(rule, old) {
                new_names.insert(old.key().address(), old.key(), new.name().into());
                rehashed[*position] = new;
            }
        }
        if new_names.is_empty() {
            let findings = judge_new_names(context, objects, &rehashed, &revisions);
            return (Cow::Owned(rehashed), findings);
        }
    }
    let unsettled = revisions.iter().find(|(position, _)| rehashed[*position].name() != objects[*position].name());
    let findings = unsettled.map(|(position, rule)| {
        let message = "it is in, or refers to, a cycle of rotated objects, so it can have no name";
        Finding::new(*rule, Severity::Error, &objects[*position], message)
    });
    (Cow::Borrowed(objects), findings.into_iter().collect())
}

/// An overlay can add a user that has the plain name. It means the revision, unless there are several.
fn names_for_new_users(objects: &[Object], revisions: &[(usize, &Rule)]) -> Directory<Text> {
    let present: HashSet<&Key> = objects.iter().map(Object::key).collect();
    let mut families: HashMap<Key, Vec<&str>> = HashMap::new();
    for revision in revisions.iter().map(|(position, _)| &objects[*position]) {
        let plain = revision.key().named(revision.revision_of().unwrap_or_default());
        families.entry(plain).or_default().push(revision.name());
    }
    let mut names = Directory::default();
    for (plain, members) in &families {
        if let [only] = members.as_slice()
            && !present.contains(plain)
        {
            names.insert(plain.address(), plain, Text::from(*only));
        }
    }
    names
}

fn repoint(context: Context<'_>, objects: &mut [Object], new_names: &Directory<Text>) {
    for object in objects {
        for reference in references(context.rules, object).iter().filter(|reference| reference.can_be_rewritten()) {
            if let Some((_, name)) = new_names.near(reference.address()).find(|(key, _)| reference.names(key)) {
                *object = object.edited(|value| reference.at.set(value, reference.spelling(name).into()));
            }
        }
    }
}

/// `None` if `revision` has it already.
fn with_current_hash(rule: &Rule, revision: &Object) -> Option<Object> {
    let plain = revision.revision_of()?;
    let as_written = revision.renamed(plain).edited(|value| {
        marks::retain(value, |key| !marks::is_bookkeeping(key) && !is_added_by_render(key));
    });
    let hash = revision_hash(plain, as_written.value(), &rotated_paths(rule, revision));
    let name = marks::revision_name(plain, &hash);
    if name == revision.name() {
        return None;
    }
    let renamed = revision.renamed(&name);
    Some(renamed.edited(|value| value.set_at(&marks::place(marks::REVISION), hash)))
}

fn judge_new_names(
    context: Context<'_>,
    written: &[Object],
    rehashed: &[Object],
    revisions: &[(usize, &Rule)],
) -> Vec<Finding> {
    let mut counts: HashMap<&Key, usize> = HashMap::new();
    for object in rehashed {
        *counts.entry(object.key()).or_default() += 1;
    }
    let mut findings = Vec::new();
    for (position, rule) in revisions {
        let old = &written[*position];
        let new = &rehashed[*position];
        if old.name() == new.name() {
            continue;
        }
        findings.extend(refuse_unknown_content(context, rule, old));
        if counts[new.key()] > 1 {
            let message = format!("its content now has the name `{}`, which another object has too", new.name());
            findings.push(Finding::new(*rule, Severity::Error, old, message).help("remove one of the two"));
        }
    }
    findings
}
