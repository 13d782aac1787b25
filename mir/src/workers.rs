//! The threads of one compilation. Results never depend on how many there are.

use crate::{Error, SourceLoc};
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::cmp::Reverse;
use std::sync::{Arc, Mutex, OnceLock};

/// A request for more is a mistake, which should not exhaust the system.
const MOST_THREADS: usize = 256;

/// The caller's thread, and one pool of helpers for every stage. The pool is started by the first
/// that has work to share, and clones share it.
#[derive(Clone, Debug)]
pub struct Workers {
    threads: usize,
    first_task: Option<fn()>,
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
        Self { threads: threads.min(MOST_THREADS), first_task: None, pool: Arc::default() }
    }

    /// Has each helper run this when it starts.
    #[must_use]
    pub fn starting_with(self, first_task: Option<fn()>) -> Self {
        Self { first_task, ..self }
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
        let threads = self.threads.min(items.len());
        if threads < 2 {
            return items.iter_mut().map(work).collect();
        }
        let mut results: Vec<_> = items.iter().map(|_| None).collect();
        let mut queue: Vec<_> = items.iter_mut().zip(&mut results).collect();
        queue.sort_by_cached_key(|(item, _)| Reverse(size(item)));
        let queue = Mutex::new(queue.into_iter());
        let next = || queue.lock().expect("no thread panics while it holds the lock").next();
        self.on_threads(threads, &|| {
            while let Some((item, result)) = next() {
                *result = Some(work(item));
            }
        })?;
        results.into_iter().flatten().collect()
    }

    fn on_threads(&self, threads: usize, task: &(dyn Fn() + Sync)) -> Result<(), Error> {
        let first_task = self.first_task.unwrap_or(|| ());
        let start = || {
            let helpers = ThreadPoolBuilder::new().num_threads(self.threads - 1);
            let pool = helpers.start_handler(move |_| first_task()).build();
            pool.map_err(|error| format!("cannot start threads: {error}"))
        };
        let pool = self.pool.get_or_init(start).as_ref();
        pool.map_err(|why| Error::new(SourceLoc::UNKNOWN, why))?.in_place_scope(|scope| {
            (1..threads).for_each(|_| scope.spawn(|_| task()));
            task();
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering};

    #[test]
    fn results_keep_their_order_and_the_first_error_wins() {
        let (workers, mut items) = (Workers::new(3), Vec::from_iter(0..100));
        let doubled = workers.map_largest_first(&mut items, |&it| it % 7, |it| Ok(2 * *it));
        assert_eq!(doubled.unwrap(), Vec::from_iter((0..200).step_by(2)));
        let fail = |it: &mut usize| match *it % 40 {
            39 => Err(Error::new(SourceLoc::UNKNOWN, it.to_string())),
            _ => Ok(()),
        };
        assert_eq!(
            workers.map_largest_first(&mut items, |&it| it, fail).unwrap_err().message,
            "39"
        );
    }

    #[test]
    fn the_caller_works_too_and_only_helpers_have_a_first_task() {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let workers =
            Workers::new(3).starting_with(Some(|| _ = STARTED.fetch_add(1, Ordering::Relaxed)));
        let (all_busy, caller) = (Barrier::new(3), std::thread::current().id());
        let on_caller = workers.map(&mut [(); 3], |()| {
            all_busy.wait();
            Ok(std::thread::current().id() == caller)
        });
        assert_eq!(on_caller.unwrap().iter().filter(|&&it| it).count(), 1);
        assert_eq!(STARTED.load(Ordering::Relaxed), 2);
    }
}
