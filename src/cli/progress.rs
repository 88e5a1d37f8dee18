//! Shows that targets are being rendered: a spinner on a terminal, and a line now and then in a log.

use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::terminal;
use crate::report::printable;

const LOG_INTERVAL: Duration = Duration::from_secs(5);

pub struct Progress(ProgressBar);

impl Progress {
    pub fn new() -> Progress {
        let style = ProgressStyle::with_template("{spinner} {pos}: {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        Progress(ProgressBar::new_spinner().with_style(style))
    }

    pub fn listener(&self) -> Box<dyn Fn(&str) + Send + Sync> {
        let bar = self.0.clone();
        let logged = Mutex::new(Instant::now());
        Box::new(move |activity| {
            bar.set_message(printable(activity).into_owned());
            bar.inc(1);
            let mut logged = logged.lock().unwrap_or_else(PoisonError::into_inner);
            if !std::io::stderr().is_terminal() && logged.elapsed() >= LOG_INTERVAL {
                *logged = Instant::now();
                terminal::note(&format!("kmolt: step {}: {}", bar.position(), printable(activity)));
            }
        })
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
