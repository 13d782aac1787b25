//! Reads the bodies of a large file on several threads.
//!
//! A body only reads the rest of the module. So each thread takes a run of bodies and a copy of the
//! reader and the unit, whose types and constants are of no use afterwards.

use super::Reader;
use super::function::Definition;
use crate::Result;
use crate::translate::Unit;
use wavelift_mir::{FuncId, Function, SourceLoc, Workers};

/// Less text is read before a thread has made its copy.
const LEAST_BYTES: usize = 128 << 10;
/// Each thread copies all the headers, so more would gain nothing.
const MOST_THREADS: usize = 8;

/// A body, and where its text ends.
pub(super) type Unread<'a> = (Definition<'a>, usize);

/// What one thread has read.
struct Share {
    functions: Vec<(FuncId, Function)>,
    debug: Vec<(SourceLoc, usize)>,
}

impl<'a> Reader<'a> {
    pub(super) fn bodies(
        &mut self,
        unit: &mut Unit,
        bodies: &[Unread<'a>],
        workers: &Workers,
    ) -> Result {
        let (Some(first), Some(last)) = (bodies.first(), bodies.last()) else { return Ok(()) };
        let (start, bytes) = (first.0.body, last.1.saturating_sub(first.0.body));
        let threads =
            workers.threads().min(MOST_THREADS).min(bodies.len()).min(bytes / LEAST_BYTES);
        if threads < 2 {
            return bodies
                .iter()
                .try_for_each(|(definition, end)| self.body(unit, definition, *end));
        }
        let share_of = |body: &Unread| body.0.body.saturating_sub(start) / bytes.div_ceil(threads);
        let runs = bodies.chunk_by(|a, b| share_of(a) == share_of(b));
        let read =
            |run: &mut &[Unread<'a>]| self.clone().share(unit.clone(), run).map_err(|it| *it);
        for Share { functions, debug } in workers.map(&mut runs.collect::<Vec<_>>(), read)? {
            functions.into_iter().for_each(|(id, function)| unit.module.functions[id] = function);
            self.debug.instructions.extend(debug);
        }
        Ok(())
    }

    fn share(mut self, mut unit: Unit, bodies: &[Unread<'a>]) -> Result<Share> {
        self.bodies(&mut unit, bodies, &Workers::default())?;
        let take = |(Definition { id, .. }, _): &Unread| {
            let slot = &mut unit.module.functions[*id];
            (*id, std::mem::replace(slot, Function::new(slot.symbol)))
        };
        Ok(Share { functions: bodies.iter().map(take).collect(), debug: self.debug.instructions })
    }
}
