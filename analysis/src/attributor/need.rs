//! The things that a function can need from its launch.

use wavelift_mir::{Attributes, Intrinsic};

const PROMISE_PREFIX: &str = "amdgpu-no-";

macro_rules! needs {
    ($($(#[$doc:meta])* $variant:ident $name:literal;)*) => {
        /// An input register, or a hidden argument that the runtime sets up only on request.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Need { $($(#[$doc])* $variant,)* }

        impl Need {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The attribute that promises to do without it.
            pub fn attribute(self) -> &'static str {
                match self { $(Self::$variant => concat!("amdgpu-no-", $name),)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

needs! {
    WorkitemIdX "workitem-id-x";
    WorkitemIdY "workitem-id-y";
    WorkitemIdZ "workitem-id-z";
    WorkgroupIdX "workgroup-id-x";
    WorkgroupIdY "workgroup-id-y";
    WorkgroupIdZ "workgroup-id-z";
    DispatchPtr "dispatch-ptr";
    DispatchId "dispatch-id";
    QueuePtr "queue-ptr";
    ImplicitArgPtr "implicitarg-ptr";
    LdsKernelId "lds-kernel-id";
    /// Flat instructions can reach scratch.
    FlatScratchInit "flat-scratch-init";
    Hostcall "hostcall-ptr";
    Heap "heap-ptr";
    MultigridSync "multigrid-sync-arg";
    DefaultQueue "default-queue";
    CompletionAction "completion-action";
}

impl Need {
    /// What follows `amdgpu-no-` in its attribute.
    pub fn name(self) -> &'static str {
        &self.attribute()[PROMISE_PREFIX.len()..]
    }

    /// The input that an intrinsic reads.
    pub fn of_intrinsic(intrinsic: Intrinsic) -> Option<Self> {
        Some(match intrinsic {
            Intrinsic::WorkitemIdX => Self::WorkitemIdX,
            Intrinsic::WorkitemIdY => Self::WorkitemIdY,
            Intrinsic::WorkitemIdZ => Self::WorkitemIdZ,
            Intrinsic::WorkgroupIdX => Self::WorkgroupIdX,
            Intrinsic::WorkgroupIdY => Self::WorkgroupIdY,
            Intrinsic::WorkgroupIdZ => Self::WorkgroupIdZ,
            Intrinsic::DispatchPtr => Self::DispatchPtr,
            Intrinsic::DispatchId => Self::DispatchId,
            Intrinsic::QueuePtr => Self::QueuePtr,
            Intrinsic::ImplicitArgPtr => Self::ImplicitArgPtr,
            Intrinsic::LdsKernelId => Self::LdsKernelId,
            _ => return None,
        })
    }

    /// The dimension of a work-item id.
    pub fn workitem_dimension(self) -> Option<usize> {
        [Self::WorkitemIdX, Self::WorkitemIdY, Self::WorkitemIdZ].iter().position(|&id| id == self)
    }
}

/// A set of [`Need`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs(u32);

impl Needs {
    /// Everything that no `amdgpu-no-*` attribute rules out. Once the attributor has run, this is
    /// what the function is given.
    pub fn allowed_by(attributes: &Attributes) -> Self {
        let promised = attributes
            .iter()
            .filter_map(|(name, _)| Need::from_name(name.strip_prefix(PROMISE_PREFIX)?));
        Self(promised.fold((1 << Need::ALL.len()) - 1, |set, need| set & !(1 << need as u32)))
    }

    pub fn contains(self, need: Need) -> bool {
        self.0 >> need as u32 & 1 != 0
    }

    pub(super) fn insert(&mut self, need: Need) {
        self.0 |= 1 << need as u32;
    }

    pub fn iter(self) -> impl Iterator<Item = Need> {
        Need::ALL.iter().copied().filter(move |&need| self.contains(need))
    }
}
