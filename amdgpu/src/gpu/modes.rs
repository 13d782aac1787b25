//! The modes that code is compiled for, and the lists of LLVM features that choose them.

use super::{Feature, Setting, Target, features, llvm_names};

/// A departure from the default that one function can make, whatever the others do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// A workgroup stays on one compute unit of a pair.
    ComputeUnit,
    /// The waves of a workgroup may run on any compute units, and have no LDS.
    SplitWorkgroups,
    /// Each memory instruction is waited for, so that a fault is reported at its cause.
    PreciseMemory,
    /// The hardware ignores the low bits of an address that is not aligned.
    AlignedAccess,
    /// `s_trap` may do nothing.
    NoTrapHandler,
    NoPackedF32,
    NoDualIssue,
}

/// Each mode, the feature that turns it on, and what a GPU needs for it to make a difference.
const MODES: [(Mode, &str, Option<Feature>); 7] = [
    (Mode::ComputeUnit, "+cumode", Some(Feature::WorkgroupProcessors)),
    (Mode::SplitWorkgroups, "+tgsplit", Some(Feature::WorkgroupSplit)),
    (Mode::PreciseMemory, "+precise-memory", None),
    (Mode::AlignedAccess, "-unaligned-access-mode", None),
    (Mode::NoTrapHandler, "-trap-handler", None),
    (Mode::NoPackedF32, "-packed-fp32-ops", Some(Feature::PackedF32)),
    (Mode::NoDualIssue, "-vopd", Some(Feature::DualIssue)),
];

/// The modes that a launch sets, for the kernel and all that it calls.
const OF_LAUNCH: u8 = 1 << Mode::ComputeUnit as u8 | 1 << Mode::SplitWorkgroups as u8;

const WAVE32: &str = "wavefrontsize32";
const WAVE64: &str = "wavefrontsize64";
const FLAT_SCRATCH: &str = "enable-flat-scratch";

/// The features that [`Target::set`] acts on.
fn choices() -> impl Iterator<Item = &'static str> {
    let modes = MODES.iter().map(|row| &row.1[1..]);
    modes.chain([WAVE32, WAVE64, FLAT_SCRATCH, "xnack", "sramecc"])
}

/// Each name of `+a,-b`, and whether it is turned on.
fn entries(list: &str) -> impl Iterator<Item = Result<(&str, bool), String>> {
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty()).map(|entry| {
        let name = entry.strip_prefix(['+', '-']);
        let name = name.ok_or_else(|| format!("feature `{entry}` needs a `+` or a `-`"))?;
        Ok((name, entry.starts_with('+')))
    })
}

fn unknown(name: &str) -> String {
    let known = choices().chain(llvm_names::all());
    let nearest = known.min_by_key(|known| strsim::damerau_levenshtein(name, known));
    format!("unknown feature `{name}`; the nearest is `{}`", nearest.unwrap_or_default())
}

/// Whether a name is not LLVM's, and is within a slip or two of one that changes the code.
fn is_mistyped(name: &str) -> bool {
    let is_near = |choice: &str| {
        choice.bytes().next() == name.bytes().next()
            && choice.len().abs_diff(name.len()) <= 1
            && strsim::damerau_levenshtein(name, choice) <= 1 + choice.len() / 12
    };
    choices().any(is_near) && llvm_names::all().all(|known| known != name)
}

impl Target {
    pub fn is_in(&self, mode: Mode) -> bool {
        self.modes >> mode as u8 & 1 != 0
    }

    /// This target with a mode on or off. One that means nothing on the GPU stays off.
    pub fn with_mode(self, mode: Mode, on: bool) -> Self {
        let needs = MODES[mode as usize].2;
        let on = on && needs.is_none_or(|feature| self.gpu.features & features(&[feature]) != 0);
        self.with_modes(self.modes & !(1 << mode as u8) | u8::from(on) << mode as u8)
    }

    fn with_modes(mut self, modes: u8) -> Self {
        (self.modes, self.features) = (modes, self.gpu.features);
        for (mode, feature) in
            [(Mode::NoPackedF32, Feature::PackedF32), (Mode::NoDualIssue, Feature::DualIssue)]
        {
            if self.is_in(mode) {
                self.features &= !features(&[feature]);
            }
        }
        self
    }

    /// This target with features that the user gives. Each must be one of LLVM's, and one that states
    /// a fact about the hardware must be true of the GPU. To allow instructions is always harmless.
    pub fn with_features(mut self, list: &str) -> Result<Self, String> {
        for entry in entries(list) {
            let (name, on) = entry?;
            if self.set(name, on)? {
                continue;
            }
            match llvm_names::holds(&self, name) {
                Some(true) if !on => {
                    return Err(format!(
                        "turning `{name}` off on {} is not supported",
                        self.name()
                    ));
                }
                Some(false) if on && !name.contains("-inst") => return Err(self.lacks(name)),
                None if llvm_names::all().all(|known| known != name) => return Err(unknown(name)),
                _ => {}
            }
        }
        self.with_wave_size_of(list)
    }

    /// This target with a function's `"target-features"`, which do not override a target id's settings.
    ///
    /// Such a list describes the GPU that the front end compiled for, in the names of its own LLVM.
    /// Our GPU may be another, so facts about hardware and unknown names are passed over.
    pub fn with_stated_features(mut self, list: &str) -> Result<Self, String> {
        let before = self;
        for entry in entries(list) {
            let (name, on) = entry?;
            if !self.set(name, on)? && is_mistyped(name) {
                return Err(unknown(name));
            }
        }
        for (now, before) in [(&mut self.xnack, before.xnack), (&mut self.sramecc, before.sramecc)]
        {
            if before != Setting::Any {
                *now = before;
            }
        }
        self.with_wave_size_of(list)
    }

    /// The wave size that a list asks for: the last that it turns on, or the one that it leaves.
    pub fn wave_size_in(list: &str) -> Option<u32> {
        let (mut chosen, mut off) = (None, [false; 2]);
        for (name, on) in entries(list).flatten() {
            if let Some(index) = [WAVE32, WAVE64].iter().position(|&size| size == name) {
                off[index] = !on;
                chosen = if on { Some(index) } else { chosen.filter(|&other| other != index) };
            }
        }
        let left = (off[0] != off[1]).then_some(usize::from(off[0]));
        chosen.or(left).map(|index| 32 << index)
    }

    /// Whether a list turns a mode either on or off.
    pub fn decides(list: &str, mode: Mode) -> bool {
        entries(list).flatten().any(|(name, _)| name == &MODES[mode as usize].1[1..])
    }

    fn with_wave_size_of(self, list: &str) -> Result<Self, String> {
        let lanes = Self::wave_size_in(list).unwrap_or(self.wave_size());
        self.with_wave_size(lanes).ok_or_else(|| self.lacks(WAVE32))
    }

    fn lacks(&self, feature: &str) -> String {
        format!("{} does not support `{feature}`", self.name())
    }

    /// Returns whether the feature is one of the [`choices`].
    pub(super) fn set(&mut self, feature: &str, on: bool) -> Result<bool, String> {
        let setting = match feature {
            "xnack" => &mut self.xnack,
            "sramecc" => &mut self.sramecc,
            // It changes what the stack pointer counts, so the code could not call or be called.
            FLAT_SCRATCH if on && !self.has(Feature::ArchitectedFlatScratch) => {
                return Err(format!("`{feature}` on {} is not supported", self.name()));
            }
            WAVE32 | WAVE64 | FLAT_SCRATCH => return Ok(true),
            _ => {
                let row = MODES.iter().find(|row| &row.1[1..] == feature);
                row.inspect(|row| *self = self.with_mode(row.0, on == row.1.starts_with('+')));
                return Ok(row.is_some());
            }
        };
        match *setting {
            Setting::Unsupported if on => return Err(self.lacks(feature)),
            Setting::Unsupported => {}
            _ => *setting = if on { Setting::On } else { Setting::Off },
        }
        Ok(true)
    }

    /// The LLVM features that choose this target's wave size and modes, as [`Target::parse`] reads them.
    pub fn mode_features(&self) -> String {
        let lanes = (self.wave_size() != self.gpu.wave_size)
            .then(|| format!("+wavefrontsize{}", self.wave_size()));
        let modes = MODES.iter().filter(|row| self.is_in(row.0)).map(|row| row.1);
        lanes.as_deref().into_iter().chain(modes).collect::<Vec<_>>().join(",")
    }

    /// A list of features, with its choices replaced by this target's.
    pub fn restate(&self, list: &str) -> String {
        let is_choice = |entry: &str| choices().any(|name| entry.trim().get(1..) == Some(name));
        let modes = self.mode_features();
        let kept = list.split(',').filter(|entry| !is_choice(entry)).chain([&*modes]);
        kept.filter(|entry| !entry.is_empty()).collect::<Vec<_>>().join(",")
    }

    /// This target with another's `xnack` and `sramecc` where it leaves them open. `None` if they clash.
    pub fn with_settings_of(self, other: &Self) -> Option<Self> {
        let join = |ours, theirs| match (ours, theirs) {
            (Setting::Any, setting) | (setting, Setting::Any) => Some(setting),
            _ => (ours == theirs).then_some(ours),
        };
        let (xnack, sramecc) = (join(self.xnack, other.xnack)?, join(self.sramecc, other.sramecc)?);
        Some(Self { xnack, sramecc, ..self })
    }

    /// The target of a function of this target when `caller` calls it: the caller's wave size and
    /// launch, and the restrictions of both.
    pub fn called_by(self, caller: &Self) -> Self {
        caller.with_modes(caller.modes | self.modes & !OF_LAUNCH)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mode_is_read_and_written_under_its_name() {
        for (index, (mode, feature, needs)) in MODES.into_iter().enumerate() {
            assert_eq!(index, mode as usize);
            for plain in Target::all() {
                let target = plain.with_features(feature).unwrap();
                assert_eq!(target.is_in(mode), needs.is_none_or(|it| plain.has(it)), "{feature}");
                assert_eq!(Target::parse(plain.name(), &target.mode_features()), Ok(target));
            }
        }
    }

    #[test]
    fn a_wave_size_is_chosen_in_any_order() {
        for (list, lanes) in [
            ("-wavefrontsize64,-wavefrontsize32", None),
            ("+wavefrontsize64,-wavefrontsize32", Some(64)),
            ("+wavefrontsize32,-wavefrontsize64", Some(32)),
            ("-wavefrontsize32", Some(64)),
            ("+wavefrontsize64,-wavefrontsize64", Some(32)),
        ] {
            assert_eq!(Target::wave_size_in(list), lanes, "{list}");
        }
    }
}
