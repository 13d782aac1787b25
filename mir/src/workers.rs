//! The threads of one compilation. Results never depend on how many there are.

use crate::{Error, SourceLoc};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

/// A request for more is a mistake, which should not exhaust the system.
const MOST_THREADS: usize = 256;

/// One pool for every stage. It is started by the first that has work to share, and clones share it.
#[derive(Clone, Debug)]
pub struct Workers {
    threads: usize,
    pool: Arc<OnceLock<Result<ThreadPool, String>>>,
}

impl Default for Workers {
    /// The caller's thread alone.
    fn default() -> Self {
        Self::new(1)
    }
}

impl Workers {
    pub fn new(threads: usize) -> Self {
        Self { threads: threads.min(MOST_THREADS), pool: Arc::default() }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// The results in order, or the error of the first item that has one.
    pub fn map<T: Send, R: Send>(
        &self,
        items: &mut [T],
        work: impl Fn(&mut T) -> Result<R, Error> + Sync,
    ) -> Result<Vec<R>, Error> {
        self.map_largest_first(items, |_| 0, work)
    }

    /// The same, started in an order that leaves no thread alone with a large item at the end.
    pub fn map_largest_first<T: Send, R: Send>(
        &self,
        items: &mut [T],
        size: impl Fn(&T) -> usize,
        work: impl Fn(&mut T) -> Result<R, Error> + Sync,
    ) -> Result<Vec<R>, Error> {
        if self.threads.min(items.len()) < 2 {
            return items.iter_mut().map(work).collect();
        }
        let mut queue: Vec<_> = items.iter_mut().enumerate().collect();
        queue.sort_by_cached_key(|(_, item)| Reverse(size(item)));
        let numbered = |(index, item)| (index, work(item));
        let mut results: Vec<_> =
            self.pool()?.install(|| queue.into_iter().par_bridge().map(numbered).collect());
        results.sort_unstable_by_key(|result| result.0);
        results.into_iter().map(|result| result.1).collect()
    }

    fn pool(&self) -> Result<&ThreadPool, Error> {
        let start = || {
            let pool = ThreadPoolBuilder::new().num_threads(self.threads).build();
            pool.map_err(|error| format!("cannot start threads: {error}"))
        };
        self.pool.get_or_init(start).as_ref().map_err(|why| Error::new(SourceLoc::UNKNOWN, why))
    }
}
