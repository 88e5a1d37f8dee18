//! `immutable … else recreate`.

use super::predict::{Prediction, body_of};
use super::protection::{Deletion, obstacle};
use super::update::Update;
use super::{Action, Context, Recreate, Step, Write};
use crate::diagnostic::Severity;
use crate::eval::{Fault, Judge, refused_changes, restricted_changes};
use crate::ir::Rule;
use crate::object::diff::merge_patch;
use crate::object::{Object, Path, Text, canonical, marks};
use crate::wording::listed;

/// Making these again would run their work again.
const NOT_PUT_BACK: [(&str, &str); 2] = [("batch", "Job"), ("", "Pod")];

/// The recreation that an update calls for.
#[derive(Default)]
pub struct Wanted {
    /// The changed leaves that call for it.
    pub paths: Vec<Path>,
    rule: Text,
    orphan: bool,
}

impl Wanted {
    pub fn consider<'j>(&mut self, judge: &Judge<'j>, rule: &'j Rule) -> Result<(), Fault> {
        let Some((_, old)) = judge.old else { return Ok(()) };
        for recreate in &rule.recreates {
            let refused = || refused_changes(judge.rules, judge.catalog, old, judge.new);
            let changes = restricted_changes(&recreate.fields, (old, judge.new), &judge.scope(rule), refused)?;
            if !changes.is_empty() && (self.paths.is_empty() || (recreate.orphan && !self.orphan)) {
                (self.rule, self.orphan) = (rule.name.clone(), recreate.orphan);
            }
            self.paths.extend(changes.into_iter().map(|change| change.path));
        }
        Ok(())
    }
}

/// Names the part of a manifest that can call for a recreation.
pub fn hash(context: Context<'_>, written: &Object) -> String {
    let content = marks::content(body_of(written).value());
    let statements =
        context.rules.rules.iter().filter(|rule| rule.selection.admits_kind(written)).flat_map(|rule| &rule.recreates);
    let mut paths = Vec::new();
    for statement in statements {
        paths.extend_from_slice(&statement.fields.paths);
        if statement.fields.fact_fields {
            paths.extend(
                content
                    .entries_at(&[])
                    .iter()
                    .filter(|(field, _)| field != "metadata")
                    .map(|(field, _)| Path::of(&[field])),
            );
        }
    }
    canonical::hash(&Path::cut(&paths, &content))
}

impl Update<'_> {
    pub(super) fn recreate(&mut self, live: &Object, prediction: &Prediction, wanted: &Wanted) {
        let hash = hash(self.context, &self.target.written);
        let changed = listed(&wanted.paths, 3, "and");
        let refusal = if live.mark(marks::RECREATED_FOR) == Some(&hash) {
            let help = format!(
                "a webhook or controller changes it, or the replacement was refused; remove the annotation `{}` to try again",
                marks::RECREATED_FOR
            );
            Some((format!("it was already recreated for this content, and still differs at {changed}"), help))
        } else {
            let obstacle = obstacle(
                self.context,
                self.world.objects(),
                live,
                if wanted.orphan { Deletion::Orphaning } else { Deletion::Cascading },
            );
            obstacle.map(|obstacle| {
                (format!("a change to {changed} would recreate it, but {}", obstacle.reason), obstacle.help)
            })
        };
        if let Some((message, help)) = refusal {
            return self.plan.findings.push(
                self.finding(crate::eval::FindingOrigin::rule(&wanted.rule), Severity::Deny, message)
                    .at(wanted.paths.clone())
                    .help(help),
            );
        }
        let marked =
            |object: &Object| object.edited(|value| value.set_at(&marks::place(marks::RECREATED_FOR), hash.as_str()));
        let (replacement, owners) = self.inherit(&marked(&self.body_for(live)), prediction);
        self.warn_of_losses(&wanted.rule, &replacement, prediction);
        let is_put_back = !NOT_PUT_BACK.iter().any(|(group, kind)| live.kind().is(group, kind));
        let after = owners.as_ref().map_or(replacement.clone(), |owners| {
            replacement.edited(|value| value.set_at(&["metadata", "managedFields"], owners.clone()))
        });
        let write = Write::Recreate(Box::new(Recreate {
            orphan: wanted.orphan,
            paths: wanted.paths.clone(),
            probe: merge_patch(prediction.old.value(), prediction.new.value()),
            in_place: prediction.to_apply(),
            heirs: owners,
            fallback: is_put_back.then(|| marks::without_server_fields(marked(live).value())),
        }));
        let step = Step {
            object: replacement,
            ..Step::on(Action::Recreate, live, Some(after), write, self.target.phase.into())
        };
        self.plan.push(step.by(&wanted.rule).showing(Update::visible_changes(prediction)));
    }
}
