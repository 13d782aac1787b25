//! Translates the bodies of a large file on several threads.
//!
//! A body only reads the rest of the module. So each thread takes a run of bodies and a copy of the
//! reader and the unit, whose types and constants are of no use afterwards.

use super::Unit;
use crate::Result;
use wavelift_mir::{FuncId, Function, Workers};

/// Less text is read before a thread has made its copy.
const LEAST_SIZE: usize = 128 << 10;
/// Each thread copies all the headers, so more would gain nothing.
const MOST_THREADS: usize = 8;
/// So many of the largest bodies, at most, keep room to grow in.
const FEW_BODIES: usize = 3;

/// A body that is yet to be translated.
pub(crate) struct Unread<T> {
    pub id: FuncId,
    /// About the bytes that it takes as text.
    pub size: usize,
    /// What its reader finds it by.
    pub source: T,
}

impl Unit {
    /// Calls `read` for each body, and returns the results in order. Every global must be declared.
    pub fn read_bodies<R: Clone + Sync, T: Sync, Found: Send>(
        &mut self,
        reader: &mut R,
        bodies: &[Unread<T>],
        workers: &Workers,
        read: impl Fn(&mut R, &mut Unit, &Unread<T>) -> Result<Found> + Sync,
    ) -> Result<Vec<Found>> {
        let size: usize = bodies.iter().map(|body| body.size).sum();
        let read = |reader: &mut R, unit: &mut Unit, body: &Unread<T>| {
            let found = read(reader, unit, body)?;
            // With room of its own, each function would grow into fresh pages. Without, it takes
            // those that the one before has left.
            if body.size < size / FEW_BODIES {
                unit.module.functions[body.id].trim();
            }
            Ok(found)
        };
        let threads = workers.threads().min(MOST_THREADS).min(bodies.len()).min(size / LEAST_SIZE);
        if threads < 2 {
            return bodies.iter().map(|body| read(reader, self, body)).collect();
        }
        let (share, mut before) = (size.div_ceil(threads), 0);
        let ends_share = |body: &Unread<T>| {
            before += body.size;
            before / share != (before - body.size) / share
        };
        let mut runs: Vec<_> = bodies.split_inclusive(ends_share).collect();
        let read_run = |run: &mut &[Unread<T>]| {
            let (mut reader, mut unit) = (reader.clone(), self.clone());
            let take = |body: &Unread<T>| {
                let found = read(&mut reader, &mut unit, body).map_err(|error| *error)?;
                Ok((unit.take_function(body.id), found))
            };
            run.iter().map(take).collect::<std::result::Result<Vec<(Function, Found)>, _>>()
        };
        let results = workers.map(&mut runs, read_run)?.into_iter().flatten();
        let put_back = |(body, (function, found)): (&Unread<T>, _)| {
            self.module.functions[body.id] = function;
            found
        };
        Ok(bodies.iter().zip(results).map(put_back).collect())
    }
}
