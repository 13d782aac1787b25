//! Checks the operands of one instruction against its opcode.

use crate::{Function, Inst, Opcode, Operand, Stage, Symbols, Type};

type Check = Result<(), &'static str>;

fn require(holds: bool, fault: &'static str) -> Check {
    if holds { Ok(()) } else { Err(fault) }
}

pub(super) fn check(function: &Function, symbols: &Symbols, inst: Inst) -> Check {
    let (defs, sources) = (function.defs(inst), function.sources(inst));
    require(
        defs.iter()
            .all(|def| matches!(def, Operand::Reg(_) | Operand::Fixed(..) | Operand::Phys(_))),
        "a def is not a whole register",
    )?;
    for &operand in defs.iter().chain(sources) {
        require(
            function.stage < Stage::SgprsAssigned || operand.reg().is_none(),
            "a virtual register is left after allocation",
        )?;
        match operand {
            Operand::Sub { .. } | Operand::Fixed(..) | Operand::Phys(_)
                if function.stage < Stage::Selected =>
            {
                return Err("parts of registers and physical registers come only after selection");
            }
            Operand::Sub { reg, offset, dwords } if function.ty(reg) != Type::S1 => {
                require(
                    dwords > 0
                        && u32::from(offset) + u32::from(dwords) <= function.ty(reg).dwords(),
                    "a subregister is out of range",
                )?;
            }
            Operand::Symbol { symbol, .. } => {
                require(symbols.is_valid(symbol), "a symbol is not declared")?
            }
            _ => {}
        }
    }
    if defs.len() > 1 {
        let mut regs: Vec<_> = function.def_regs(inst).collect();
        regs.sort_unstable();
        require(regs.windows(2).all(|pair| pair[0] != pair[1]), "a register is defined twice")?;
    }
    let opcode = function.opcode(inst);
    let needs_access = opcode.is_atomic()
        || (opcode.loads() || opcode.stores())
            && !matches!(
                opcode,
                Opcode::Call | Opcode::CallFixed | Opcode::InlineAsm | Opcode::Unsupported
            );
    require(!needs_access || function.access(inst).is_some(), "the memory access is missing")?;
    require(
        function.stage >= Stage::Selected || !matches!(opcode, Opcode::Target(_)),
        "it comes only after selection",
    )?;
    check_shape(function, inst)?;
    if opcode.is_buffer_access() {
        let operands = crate::BufferOperands::of(function, inst).ok_or("the data is missing")?;
        let mut address = operands.index.into_iter().chain([operands.offset]);
        require(address.all(|reg| function.ty(reg) == Type::S32), "a buffer address is of s32s")?;
    }
    if opcode.is_image_access() {
        require(
            crate::ImageOperands::of(function, inst).is_some(),
            "expected an image's operands",
        )?;
    }
    if opcode.is_image_access()
        || matches!(opcode, Opcode::BufferLoadFormat | Opcode::BufferStoreFormat)
    {
        let mut regs = function.def_regs(inst).chain(function.source_regs(inst));
        require(regs.all(|reg| function.ty(reg) == Type::S32), "every register must be an s32")?;
    }
    if opcode == Opcode::Phi {
        require(
            sources.len() % 2 == 0
                && sources.iter().skip(1).step_by(2).all(|from| from.block().is_some()),
            "expected pairs of a value and a block",
        )?;
    }
    if function.stage < Stage::Selected { Generic { function, inst }.check() } else { Ok(()) }
}

fn check_shape(function: &Function, inst: Inst) -> Check {
    let (def_shape, source_shape) =
        function.opcode(inst).shape().split_once("<-").unwrap_or_default();
    let mut same_types = [None; 2];
    for (shape, operands) in
        [(def_shape, function.defs(inst)), (source_shape, function.sources(inst))]
    {
        let letters = shape.trim_end_matches('*');
        let open = letters.len() < shape.len();
        require(
            operands.len() == letters.len() || open && operands.len() > letters.len(),
            "the number of operands is wrong",
        )?;
        for (letter, &operand) in letters.bytes().zip(operands) {
            match (letter, operand) {
                (b't' | b'u', Operand::Reg(reg)) => {
                    let ty = function.ty(reg);
                    require(
                        *same_types[usize::from(letter - b't')].get_or_insert(ty) == ty,
                        "the operands' types differ",
                    )?;
                }
                (b'c', Operand::Reg(reg)) => {
                    require(function.ty(reg).element() == Type::S1, "a condition must be an s1")?
                }
                (b'p', Operand::Reg(reg)) => {
                    require(
                        function.stage > Stage::Generic || function.ty(reg).is_pointer(),
                        "an address must be a pointer",
                    )?;
                }
                (b'r', Operand::Reg(_) | Operand::Fixed(..))
                | (b'i', Operand::Imm(_))
                | (b'b', Operand::Block(_)) => {}
                (b'P', Operand::Predicate(_)) | (b'x', _) => {}
                _ => return Err("an operand is of the wrong kind"),
            }
        }
    }
    Ok(())
}

/// The rules that a shape cannot state, for code that is not selected yet.
struct Generic<'f> {
    function: &'f Function,
    inst: Inst,
}

impl Generic<'_> {
    fn check(&self) -> Check {
        let Self { function, inst } = *self;
        let sources = function.sources(inst);
        let all_regs = |operands: &[Operand]| {
            require(operands.iter().all(|operand| operand.reg().is_some()), "expected registers")
        };
        match function.opcode(inst) {
            Opcode::Copy => all_regs(sources).and_then(|()| self.sources_are(self.result())),
            Opcode::Phi => require(
                function.phi_inputs(inst).count() * 2 == sources.len(),
                "expected registers",
            )
            .and(self.sources_are(self.result())),
            Opcode::Merge | Opcode::BuildVector => all_regs(sources)
                .and_then(|()| self.check_parts(function.source_regs(inst), self.result())),
            Opcode::Unmerge => self.check_parts(function.def_regs(inst), self.source(0)),
            Opcode::Shuffle => self.check_shuffle(),
            Opcode::GlobalValue => {
                require(function.named_symbol(inst).is_some(), "expected a symbol")
            }
            Opcode::FrameIndex => {
                require(matches!(sources[0], Operand::Slot(_)), "expected a stack slot")
            }
            Opcode::Intrinsic => {
                let intrinsic = function.intrinsic(inst).ok_or("expected an intrinsic")?;
                let results = intrinsic.results();
                require(
                    sources.len() == 1 + intrinsic.arguments(),
                    "the number of arguments is wrong",
                )
                .and(require(
                    results.is_none_or(|count| count == function.defs(inst).len()),
                    "the number of results is wrong",
                ))
                .and(all_regs(&sources[1..]))
            }
            Opcode::Call => require(
                matches!(sources[0], Operand::Reg(_) | Operand::Symbol { .. }),
                "expected a callee",
            )
            .and(match &sources[2..] {
                [arguments @ .., Operand::Text(_)] | arguments => all_regs(arguments),
            }),
            Opcode::InlineAsm => require(
                matches!(sources, [Operand::Text(_), Operand::Text(_), ..]),
                "expected two texts",
            )
            .and(all_regs(&sources[2..])),
            Opcode::GuardedLoad | Opcode::GuardedStore => require(
                self.source(0) == Type::S1 && self.source(1).is_pointer(),
                "expected one flag and one pointer",
            ),
            Opcode::Unsupported => {
                require(matches!(sources[0], Operand::Text(_)), "expected a name")
            }
            Opcode::Switch => {
                let is_case =
                    |pair: &[Operand]| matches!(*pair, [Operand::Reg(_), Operand::Block(_)]);
                require(
                    sources[2..].chunks(2).all(is_case),
                    "expected pairs of a value and a block",
                )
                .and(self.sources_are(self.source(0)))
            }
            Opcode::Return => {
                let types = function.source_regs(inst).map(|reg| function.ty(reg));
                all_regs(sources).and(require(
                    types.eq(function.returns.iter().copied()),
                    "the values are not of the function's result type",
                ))
            }
            Opcode::RegSequence
            | Opcode::LiveIns
            | Opcode::CallFixed
            | Opcode::PcRelative
            | Opcode::BranchDivergent
            | Opcode::BranchScc
            | Opcode::BranchExec => Err("it comes only after selection"),
            opcode => require(self.types_fit(opcode), "the types do not fit the operation"),
        }
    }

    fn result(&self) -> Type {
        self.function.ty(self.function.result(self.inst))
    }

    fn source(&self, index: usize) -> Type {
        self.function.ty(self.function.source(self.inst, index))
    }

    fn sources_are(&self, ty: Type) -> Check {
        require(
            self.function.source_regs(self.inst).all(|reg| self.function.ty(reg) == ty),
            "the operands' types differ",
        )
    }

    fn check_parts(&self, parts: impl Iterator<Item = crate::Reg>, whole: Type) -> Check {
        let types: Vec<Type> = parts.map(|reg| self.function.ty(reg)).collect();
        let bits: u64 = types.iter().map(|ty| u64::from(ty.bits())).sum();
        let elements = self.function.opcode(self.inst) != Opcode::BuildVector
            || types.first() == Some(&whole.element());
        require(
            elements && bits == u64::from(whole.bits()) && types.iter().all(|&ty| ty == types[0]),
            "the parts do not make up the whole",
        )
    }

    fn check_shuffle(&self) -> Check {
        let indices = &self.function.sources(self.inst)[2..];
        let in_range = |index: &Operand| {
            index
                .imm()
                .is_some_and(|index| (-1..2 * i64::from(self.source(0).lanes())).contains(&index))
        };
        let fits = self.result().element() == self.source(0).element()
            && indices.len() == self.result().lanes() as usize;
        require(fits && indices.iter().all(in_range), "the indices do not fit the vectors")
    }

    fn types_fit(&self, opcode: Opcode) -> bool {
        let same_lanes = |index| self.result().lanes() == self.source(index).lanes();
        let is_pointer = |ty: Type| ty.address_space().is_some();
        match opcode {
            Opcode::Trunc | Opcode::FpTrunc | Opcode::Bf16Trunc => {
                same_lanes(0) && self.result().bits() < self.source(0).bits()
            }
            Opcode::ZExt | Opcode::SExt | Opcode::AnyExt | Opcode::FpExt | Opcode::Bf16Ext => {
                same_lanes(0) && self.result().bits() > self.source(0).bits()
            }
            Opcode::Bitcast => self.result().bits() == self.source(0).bits(),
            Opcode::PtrToInt => same_lanes(0) && is_pointer(self.source(0)),
            Opcode::IntToPtr => same_lanes(0) && is_pointer(self.result()),
            Opcode::AddrSpaceCast => {
                same_lanes(0) && is_pointer(self.source(0)) && is_pointer(self.result())
            }
            Opcode::PtrAdd => same_lanes(1) && is_pointer(self.result()),
            Opcode::Shl | Opcode::LShr | Opcode::AShr | Opcode::FLdexp => same_lanes(1),
            Opcode::FpToSi | Opcode::FpToUi | Opcode::FpToSiSat | Opcode::FpToUiSat => {
                same_lanes(0)
            }
            Opcode::SiToFp | Opcode::UiToFp | Opcode::IsFpClass => same_lanes(0),
            Opcode::ICmp | Opcode::FCmp => {
                same_lanes(1)
                    && self
                        .function
                        .predicate(self.inst)
                        .is_some_and(|predicate| predicate.is_float() == (opcode == Opcode::FCmp))
            }
            Opcode::Select => same_lanes(0) || self.source(0) == Type::S1,
            Opcode::BrCond | Opcode::Assume => self.source(0) == Type::S1,
            Opcode::SExtInReg => {
                let bits = self.function.sources(self.inst)[1].imm().unwrap_or_default();
                (1..=i64::from(self.result().element().bits())).contains(&bits)
            }
            Opcode::ExtractElement => {
                self.result() == self.source(0).element() && self.source(1).is_scalar()
            }
            Opcode::InsertElement => {
                self.source(1) == self.result().element() && self.source(2).is_scalar()
            }
            Opcode::Load | Opcode::SExtLoad => self.holds_access(self.result()),
            Opcode::Store => self.holds_access(self.source(0)),
            _ => true,
        }
    }

    fn holds_access(&self, ty: Type) -> bool {
        self.function
            .access(self.inst)
            .is_some_and(|access| (1..=ty.bytes()).contains(&access.bytes))
    }
}
