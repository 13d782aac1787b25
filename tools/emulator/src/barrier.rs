//! The barrier of a workgroup. A wave signals that it has arrived, and later waits until all have.
//! `s_barrier` does both at once.

use crate::error::{Checked, FaultKind};
use crate::wave::{Status, Wave};

/// How far one wave is through the barrier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Arrival {
    #[default]
    Away,
    Signalled,
    /// Every wave has signalled, and this one has yet to wait.
    Complete,
}

impl Wave {
    /// Hardware only counts signals, so a second one would stand in for another wave's.
    pub(crate) fn signal_barrier(&mut self) -> Checked {
        if self.arrival != Arrival::Away {
            let cause = "the barrier is signalled again before the wave has waited at it";
            return Err(FaultKind::Barrier.because(cause));
        }
        self.arrival = Arrival::Signalled;
        Ok(())
    }

    pub(crate) fn wait_at_barrier(&mut self) -> Checked {
        if self.arrival == Arrival::Away {
            let cause = "the wave waits at a barrier that it has not signalled";
            return Err(FaultKind::Barrier.because(cause));
        }
        self.status = Status::AtBarrier;
        Ok(())
    }
}

/// Lets the waves go on that wait for no other. As on hardware, one that has ended holds none up.
pub(crate) fn release(waves: &mut [Wave]) {
    let is_complete =
        waves.iter().all(|wave| wave.arrival == Arrival::Signalled || wave.status == Status::Ended);
    for wave in waves {
        if is_complete {
            wave.arrival = Arrival::Complete;
        }
        if wave.status == Status::AtBarrier && wave.arrival == Arrival::Complete {
            (wave.status, wave.arrival) = (Status::Running, Arrival::Away);
        }
    }
}
