//! Work on many functions at once, with results that do not depend on the number of threads.

use crate::Options;
use rayon::prelude::*;
use wavelift_mir::{Error, SourceLoc};

/// The threads for some items. With one thread or one item, that is the caller's.
pub(crate) struct Workers(Option<rayon::ThreadPool>);

impl Workers {
    pub fn new(options: &Options, items: usize) -> Result<Self, Error> {
        let threads = options.threads.min(items);
        let pool =
            (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build());
        let failed =
            |error| Error::new(SourceLoc::UNKNOWN, format!("cannot start threads: {error}"));
        pool.transpose().map(Self).map_err(failed)
    }

    /// The results in order, or the error of the first item that has one.
    pub fn map<T: Send, R: Send>(
        &self,
        items: &mut [T],
        work: impl Fn(&mut T) -> Result<R, Error> + Sync,
    ) -> Result<Vec<R>, Error> {
        let Some(pool) = &self.0 else { return items.iter_mut().map(work).collect() };
        // Items differ much in cost, so none is tied to its neighbour.
        let results: Vec<_> =
            pool.install(|| items.par_iter_mut().with_max_len(1).map(&work).collect());
        results.into_iter().collect()
    }
}
