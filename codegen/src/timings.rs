//! How long the passes take.

use std::sync::Mutex;
use std::time::{Duration, Instant};

/// The time that each pass took, summed over functions.
#[derive(Debug, Default)]
pub struct Timings(Mutex<Vec<(&'static str, Duration)>>);

impl Timings {
    /// Runs `work`, and adds its time to `name` if there are timings to keep.
    pub fn measure<T>(timings: Option<&Self>, name: &'static str, work: impl FnOnce() -> T) -> T {
        let Some(timings) = timings else { return work() };
        let start = Instant::now();
        let result = work();
        let elapsed = start.elapsed();
        let mut rows = timings.0.lock().expect("no thread panics while it holds the lock");
        match rows.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += elapsed,
            None => rows.push((name, elapsed)),
        }
        result
    }

    /// In the order that the passes first ran.
    pub fn into_rows(self) -> Vec<(&'static str, Duration)> {
        self.0.into_inner().expect("no thread panics while it holds the lock")
    }
}
