//! Prometheus metrics. Names are a promise, and labels never name an object.

use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::cluster::Outcome;
use crate::eval::Finding;
use crate::ir::RuleSet;
use crate::object::Text;
use crate::plan::Step;

type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    registry: Registry,
    selected: Family<Labels, Gauge>,
    findings: Family<Labels, Gauge>,
    steps: Family<Labels, Counter>,
    planning: Family<Labels, Counter<f64, AtomicU64>>,
    pub queue_depth: Gauge,
    pub watched: Gauge,
    pub watches_down: Gauge,
    pub cache_stale: Gauge,
    pub rules_valid: Gauge,
    pub leader: Gauge,
    pub reaction: Histogram,
    /// Every watch has listed or failed once.
    pub is_ready: AtomicBool,
}

impl Metrics {
    pub fn new() -> Metrics {
        fn add<M: prometheus_client::registry::Metric + Clone>(
            registry: &mut Registry,
            name: &str,
            help: &str,
            metric: M,
        ) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let mut all = Registry::with_prefix("kmolt");
        let metrics = Metrics {
            selected: add(&mut all, "selected_objects", "Objects that each rule selects", Family::default()),
            findings: add(&mut all, "findings", "Current findings", Family::default()),
            steps: add(&mut all, "steps", "Steps that were carried out, or tried", Family::default()),
            planning: add(
                &mut all,
                "planning_seconds",
                "Time spent planning the objects that each rule selects",
                Family::default(),
            ),
            queue_depth: add(&mut all, "queue_depth", "Objects waiting to be planned", Gauge::default()),
            watched: add(&mut all, "watched_objects", "Objects in the cache", Gauge::default()),
            watches_down: add(
                &mut all,
                "watches_down",
                "Watches that are failing, as when RBAC forbids a kind",
                Gauge::default(),
            ),
            cache_stale: add(
                &mut all,
                "cache_stale",
                "1 while a watch cannot reach the API server, and nothing is deleted",
                Gauge::default(),
            ),
            rules_valid: add(
                &mut all,
                "rules_valid",
                "0 while the rule files do not compile, and the last good ones are in force",
                Gauge::default(),
            ),
            leader: add(&mut all, "leader", "1 while this replica may write", Gauge::default()),
            reaction: add(
                &mut all,
                "reaction_seconds",
                "From seeing a change to having written what follows from it",
                Histogram::new(exponential_buckets(0.005, 2.0, 14)),
            ),
            is_ready: AtomicBool::new(false),
            registry: all,
        };
        metrics.rules_valid.set(1);
        metrics
    }

    /// A rule that selects nothing shows as 0, not as no series.
    pub fn declare(&self, rules: &RuleSet) {
        for rule in &rules.rules {
            self.selected.get_or_create(&vec![("rule", rule.name.to_string())]).inc_by(0);
        }
    }

    pub fn count(&self, selected: &[Text], findings: &[Finding], change: i64) {
        for rule in selected {
            self.selected.get_or_create(&vec![("rule", rule.to_string())]).inc_by(change);
        }
        for finding in findings {
            self.findings
                .get_or_create(&vec![
                    ("rule", finding.origin.to_string()),
                    ("severity", finding.severity.name().into()),
                ])
                .inc_by(change);
        }
    }

    /// An object is planned once for all its rules, so each of them is charged the whole time.
    pub fn count_planning(&self, selected: &[Text], time: Duration) {
        for rule in selected {
            self.planning.get_or_create(&vec![("rule", rule.to_string())]).inc_by(time.as_secs_f64());
        }
    }

    pub fn count_step(&self, step: &Step, outcome: &Outcome) {
        let labels = vec![
            ("rule", step.rule.as_deref().unwrap_or_default().into()),
            ("action", step.action.name().into()),
            ("result", outcome.to_result().name().into()),
        ];
        self.steps.get_or_create(&labels).inc();
    }

    pub fn encode(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
