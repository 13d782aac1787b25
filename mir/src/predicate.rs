//! Comparison predicates.

macro_rules! predicates {
    ($($variant:ident $name:literal $inverse:ident $swapped:ident;)*) => {
        /// The condition of a `G_ICMP` or, for the variants that start with `F`, of a `G_FCMP`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Predicate { $($variant),* }

        impl Predicate {
            const ALL: &[Self] = &[$(Self::$variant),*];

            /// LLVM's spelling.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// The predicate that holds exactly when this one does not.
            pub fn inverse(self) -> Self {
                match self { $(Self::$variant => Self::$inverse),* }
            }

            /// The predicate that gives the same answer with the operands exchanged.
            pub fn swapped(self) -> Self {
                match self { $(Self::$variant => Self::$swapped),* }
            }
        }
    };
}

predicates! {
    Eq "eq" Ne Eq;
    Ne "ne" Eq Ne;
    Ugt "ugt" Ule Ult;
    Uge "uge" Ult Ule;
    Ult "ult" Uge Ugt;
    Ule "ule" Ugt Uge;
    Sgt "sgt" Sle Slt;
    Sge "sge" Slt Sle;
    Slt "slt" Sge Sgt;
    Sle "sle" Sgt Sge;
    FFalse "false" FTrue FFalse;
    FOeq "oeq" FUne FOeq;
    FOgt "ogt" FUle FOlt;
    FOge "oge" FUlt FOle;
    FOlt "olt" FUge FOgt;
    FOle "ole" FUgt FOge;
    FOne "one" FUeq FOne;
    FOrd "ord" FUno FOrd;
    FUno "uno" FOrd FUno;
    FUeq "ueq" FOne FUeq;
    FUgt "ugt" FOle FUlt;
    FUge "uge" FOlt FUle;
    FUlt "ult" FOge FUgt;
    FUle "ule" FOgt FUge;
    FUne "une" FOeq FUne;
    FTrue "true" FFalse FTrue;
}

impl Predicate {
    pub fn from_name(name: &str, float: bool) -> Option<Self> {
        Self::ALL.iter().copied().find(|known| known.is_float() == float && known.name() == name)
    }

    pub fn is_float(self) -> bool {
        self as u8 >= Self::FFalse as u8
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Sgt | Self::Sge | Self::Slt | Self::Sle)
    }
}
