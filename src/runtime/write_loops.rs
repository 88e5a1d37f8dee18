//! Notices the same write being needed again and again, because another writer keeps undoing it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::object::{Key, Segment, Text, Value, canonical, value};
use crate::plan::{Action, Step};

const MOST_REPEATS: u32 = 5;
/// Writes of changing values count too, much more slowly: a `set` that feeds itself never repeats.
const MOST_WRITES_A_SECOND: u32 = 20;
/// How long after the last write the field is left alone.
pub const COOLDOWN: Duration = Duration::from_secs(600);
/// It is new in every write of a condition, so it is left out of the comparison.
const TRANSITION_TIME: &str = "lastTransitionTime";

/// One rule's writes to one object, in `status` or outside it.
#[derive(PartialEq, Eq, Hash)]
struct Target {
    object: Key,
    rule: Option<Text>,
    is_status: bool,
}

struct History {
    /// A hash of what was last written.
    content: String,
    repeats: u32,
    last_write: Instant,
    second_began: Instant,
    writes_this_second: u32,
}

impl History {
    fn is_repeated_by(&self, content: &str) -> bool {
        self.content == content && self.last_write.elapsed() < COOLDOWN
    }

    fn is_same_second(&self) -> bool {
        self.second_began.elapsed() < Duration::from_secs(1)
    }
}

#[derive(Default)]
pub struct WriteLoopDetector(HashMap<Target, History>);

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Write,
    Contested,
    TooFast,
}

impl WriteLoopDetector {
    pub fn judge(&self, step: &Step) -> Verdict {
        let Some((target, content)) = identify(step) else { return Verdict::Write };
        let Some(history) = self.0.get(&target) else { return Verdict::Write };
        if history.is_repeated_by(&content) && history.repeats >= MOST_REPEATS {
            Verdict::Contested
        } else if history.is_same_second() && history.writes_this_second >= MOST_WRITES_A_SECOND {
            Verdict::TooFast
        } else {
            Verdict::Write
        }
    }

    pub fn record(&mut self, step: &Step) {
        let Some((target, content)) = identify(step) else { return };
        let now = Instant::now();
        let mut history = History { content, repeats: 1, last_write: now, second_began: now, writes_this_second: 1 };
        if let Some(earlier) = self.0.get(&target) {
            if earlier.is_repeated_by(&history.content) {
                history.repeats += earlier.repeats;
            }
            if earlier.is_same_second() {
                history.second_began = earlier.second_began;
                history.writes_this_second += earlier.writes_this_second;
            }
        }
        self.0.insert(target, history);
    }

    pub fn forget_old(&mut self) {
        self.0.retain(|_, history| history.last_write.elapsed() < COOLDOWN);
    }
}

/// What `step` writes to, and a hash of what it writes. `None` for a step that cannot loop.
fn identify(step: &Step) -> Option<(Target, String)> {
    if !matches!(step.action, Action::Set | Action::Repoint | Action::Restart) {
        return None;
    }
    let after = step.after.as_ref()?;
    let mut written = Vec::new();
    for change in &step.changes {
        if change.path.0.last().and_then(Segment::as_field) != Some(TRANSITION_TIME) {
            // The step's own changes hide Secret values, so the value comes from the object.
            written.push(value!([change.path, change.path.get(after.value()).map(without_transition_times)]));
        }
    }
    let is_status = step.changes.iter().any(|change| change.path.starts_at("status"));
    let target = Target { object: step.object.key().clone(), rule: step.rule.clone(), is_status };
    Some((target, canonical::hash(&value!([after.uid(), written]))))
}

fn without_transition_times(value: &Value) -> Value {
    match value {
        Value::Map(map) => map
            .iter()
            .filter(|(name, _)| name != TRANSITION_TIME)
            .map(|(name, member)| (name.clone(), without_transition_times(member)))
            .collect(),
        Value::List(items) => items.iter().map(without_transition_times).collect(),
        other => other.clone(),
    }
}
