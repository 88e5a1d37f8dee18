//! Notices a tug of war: the same write needed again and again, because another writer keeps undoing it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::object::{Key, Text, canonical};
use crate::plan::{Action, Step};

const MOST_REPEATS: u32 = 5;
/// Writes of changing values count too, much more slowly: a `set` that feeds itself never repeats.
const MOST_WRITES_A_SECOND: u32 = 20;
/// How long after the last write the field is left alone.
pub const TRUCE: Duration = Duration::from_secs(600);

/// The object, the rule, and whether the write is to its status.
type Rope = (Key, Option<Text>, bool);

struct Record {
    content: String,
    repeats: u32,
    last: Instant,
    burst: (Instant, u32),
}

#[derive(Default)]
pub struct Tugs(HashMap<Rope, Record>);

pub enum Verdict {
    Write,
    Contested,
    TooFast,
}

fn identify(step: &Step) -> Option<(Rope, String)> {
    let written = step.after.as_ref().filter(|_| matches!(step.action, Action::Set | Action::Repoint))?;
    // The step's own changes hide Secret values, so the content comes from the object.
    let changes = step.changes.iter().filter(|change| !change.path.to_string().ends_with("lastTransitionTime"));
    let mut content: String = changes
        .map(|change| format!("{}={}\n", change.path, change.path.get(written.value()).cloned().unwrap_or_default()))
        .collect();
    while let Some(start) = content.find("\"lastTransitionTime\":") {
        content.drain(start..content[start..].find(['}', ',']).map_or(content.len(), |length| start + length));
    }
    let is_status = step.changes.iter().any(|change| change.path.starts_at("status"));
    Some((
        (step.object.key().clone(), step.rule.clone(), is_status),
        canonical::short_hash(&format!("{}\n{content}", written.uid().unwrap_or_default())),
    ))
}

impl Tugs {
    pub fn judge(&self, step: &Step) -> Verdict {
        match identify(step).and_then(|(identity, content)| Some((self.0.get(&identity)?, content))) {
            Some((record, content))
                if record.content == content && record.repeats >= MOST_REPEATS && record.last.elapsed() < TRUCE =>
            {
                Verdict::Contested
            }
            Some((record, _))
                if record.burst.1 >= MOST_WRITES_A_SECOND && record.burst.0.elapsed() < Duration::from_secs(1) =>
            {
                Verdict::TooFast
            }
            _ => Verdict::Write,
        }
    }

    pub fn record(&mut self, step: &Step) {
        let Some((identity, content)) = identify(step) else { return };
        let (now, earlier) = (Instant::now(), self.0.remove(&identity));
        let repeats = earlier
            .as_ref()
            .filter(|earlier| earlier.content == content && earlier.last.elapsed() < TRUCE)
            .map_or(0, |earlier| earlier.repeats);
        let (since, writes) = earlier
            .map(|earlier| earlier.burst)
            .filter(|(since, _)| since.elapsed() < Duration::from_secs(1))
            .unwrap_or((now, 0));
        self.0.insert(identity, Record { content, repeats: repeats + 1, last: now, burst: (since, writes + 1) });
    }

    pub fn forget_old(&mut self) {
        self.0.retain(|_, record| record.last.elapsed() < TRUCE);
    }
}
