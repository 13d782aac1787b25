//! Calls of functions and of inline assembly.

use super::address::flag_if;
use super::global::convention_named;
use super::{Access, Body, Builtin, Cast, Constant, ConstantKind, Kind, TypeId, Value};
use crate::Result;
use smallvec::SmallVec;
use wavelift_mir::{Convention, Flags, FuncId, Function, Opcode, Operand, Ordering, Scope};

/// What the attributes of a function or of a call promise about the call.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Effects {
    /// `CONVERGENT`, `NO_DIVERGENCE_SOURCE` and `NO_INLINE`.
    flags: Flags,
    no_reads: bool,
    no_writes: bool,
    returns: bool,
    pub(super) reads_arguments: bool,
}

impl Effects {
    /// What a function that has been translated promises.
    pub fn of(function: &Function) -> Self {
        let reads_arguments = function.params.iter().any(|param| param.attributes.has("byval"));
        let mut effects = Self { reads_arguments, ..Self::default() };
        function.attributes.iter().for_each(|(name, value)| effects.add_attribute(name, value));
        effects
    }

    pub fn add_attribute(&mut self, name: &str, value: &str) {
        match name {
            "convergent" => self.flags |= Flags::CONVERGENT,
            "nodivergencesource" => self.flags |= Flags::NO_DIVERGENCE_SOURCE,
            "noinline" => self.flags |= Flags::NO_INLINE,
            "willreturn" => self.returns = true,
            "readonly" => self.no_writes = true,
            "readnone" => (self.no_reads, self.no_writes) = (true, true),
            "memory" => {
                self.no_writes = !value.contains("write");
                self.no_reads = !value.contains("read");
            }
            _ => {}
        }
    }

    /// Both sets of promises hold.
    pub fn merge(&mut self, other: Self) {
        self.flags |= other.flags;
        self.no_reads |= other.no_reads;
        self.no_writes |= other.no_writes;
        self.returns |= other.returns;
        self.reads_arguments |= other.reads_arguments;
    }

    pub fn flags(self) -> Flags {
        let read_only = self.no_writes && self.returns;
        let read_none = read_only && self.no_reads && !self.reads_arguments;
        self.flags | flag_if(read_only, Flags::READ_ONLY) | flag_if(read_none, Flags::READ_NONE)
    }
}

pub(crate) enum Callee<'a> {
    Constant(Constant),
    Pointer(Value),
    Intrinsic(&'a str, Builtin),
    Asm(InlineAsm<'a>),
}

pub(crate) struct InlineAsm<'a> {
    pub text: &'a str,
    pub constraints: &'a str,
    pub has_side_effects: bool,
}

pub(crate) struct Call {
    pub result: TypeId,
    pub arguments: SmallVec<[Value; 8]>,
    /// The positions of the `inreg` arguments.
    pub in_registers: SmallVec<[usize; 2]>,
    /// The positions of the `signext` arguments.
    pub sign_extended: SmallVec<[usize; 2]>,
    /// The stated alignments of the first two arguments.
    pub aligns: [Option<u32>; 2],
    /// Fast-math flags.
    pub flags: Flags,
    pub effects: Effects,
    pub must_tail: bool,
    /// Something about the call that code generation refuses.
    refusal: Option<&'static str>,
    /// The text in the node that is the first argument, if that is metadata.
    pub named: Option<String>,
    /// The arguments that are metadata strings.
    pub words: Vec<String>,
    /// If the callee is variadic, how many parameters it names.
    pub fixed: Option<usize>,
    /// The positions of the `byval` arguments, with the types of those that are variadic.
    pub(super) by_value: Vec<(usize, Option<TypeId>)>,
}

impl Call {
    pub fn new(result: TypeId, flags: Flags) -> Self {
        let (arguments, in_registers, aligns, effects, refusal, named) = Default::default();
        Self {
            result,
            arguments,
            in_registers,
            sign_extended: SmallVec::new(),
            aligns,
            flags,
            effects,
            must_tail: false,
            refusal,
            named,
            words: Vec::new(),
            fixed: None,
            by_value: Vec::new(),
        }
    }

    /// Whether the metadata strings of a call of this intrinsic mean anything.
    pub fn takes_words(name: &str) -> bool {
        is_constrained(name) || name.starts_with("llvm.fptrunc.round")
    }

    pub fn note_convention(&mut self, name: Option<&str>) {
        if convention_named(name) != Convention::Callable {
            self.refusal = Some("a call with this calling convention");
        }
    }

    /// A convergence token is dropped, so the operands of a bundle never matter.
    pub fn note_bundle(&mut self, tag: &str) {
        if tag != "convergencectrl" {
            self.refusal = Some("an operand bundle");
        }
    }

    pub(super) fn note_byval(&mut self, pointee: Option<TypeId>) {
        self.effects.reads_arguments = true;
        self.by_value.push((self.arguments.len(), pointee));
    }
}

fn is_constrained(name: &str) -> bool {
    name.strip_prefix("llvm.").is_some_and(|it| it.starts_with(super::builtin::CONSTRAINED))
}

impl Body<'_> {
    pub fn call(&mut self, callee: Callee, call: &mut Call) -> Result<Value> {
        if !matches!(callee, Callee::Intrinsic(..) | Callee::Asm(_)) {
            self.pack_variadic_arguments(call)?;
        }
        let target = match callee {
            Callee::Intrinsic(name, builtin) if is_constrained(name) => {
                return self.constrained(name, builtin, call);
            }
            Callee::Intrinsic(name, builtin) => return self.intrinsic(name, builtin, call),
            Callee::Asm(asm) => return self.inline_asm(&asm, call),
            Callee::Pointer(pointer) => self.reg(pointer)?.into(),
            Callee::Constant(constant) => self.constant_callee(constant, call)?,
        };
        if !call.by_value.is_empty() && target.reg().is_some() {
            call.refusal = Some("a byval argument in an indirect call");
        }
        // A known callee's own parameters say how it wants them extended.
        for &position in call.sign_extended.iter().filter(|_| target.reg().is_some()) {
            let argument = &mut call.arguments[position];
            if matches!(self.unit.types[argument.ty].kind, Kind::Int(..32)) {
                *argument = self.cast(Cast::SExt, Flags::NONE, *argument, TypeId::I32)?;
            }
        }
        let mut sources = self.operands(&call.arguments);
        let mask = self.register_mask(call);
        let flags = call.effects.flags() | flag_if(call.must_tail, Flags::MUST_TAIL);
        if let Some(name) = call.refusal {
            return self.unsupported(name, call.result, &call.arguments, flags);
        }
        sources.insert_from_slice(0, &[target, Operand::Imm(mask)]);
        if let Some(offsets) = self.unit.types.result_offsets(call.result, self.out.loc)? {
            sources.push(Operand::Text(self.out.function.add_name(&offsets)));
        }
        self.op_giving(Opcode::Call, flags, call.result, &sources)
    }

    /// A call is direct only if its types are the callee's, so no pass has to check them.
    fn constant_callee(&mut self, callee: Constant, call: &mut Call) -> Result<Operand> {
        if let ConstantKind::Address(symbol) = callee.kind
            && let Some(id) = self.unit.module.symbols[symbol].function()
        {
            let signature = &self.unit.signatures[id];
            call.effects.merge(signature.effects);
            call.refusal = call.refusal.or(self.refusal_to_call(id));
            let types = call.arguments.iter().map(|argument| argument.ty);
            if signature.result == call.result && types.eq(signature.params.iter().copied()) {
                // A direct call need not repeat what its callee says.
                call.in_registers.extend_from_slice(&signature.in_registers);
                call.in_registers.sort_unstable();
                return Ok(Operand::symbol(symbol));
            }
        }
        let pointer = self.constant(callee)?;
        Ok(self.reg(pointer)?.into())
    }

    fn refusal_to_call(&self, id: FuncId) -> Option<&'static str> {
        let module = &self.unit.module;
        let callee = if id == self.id { &*self.out.function } else { &module.functions[id] };
        if callee.convention == Convention::Kernel { Some("calling a kernel") } else { None }
    }

    /// A bit for each register of the arguments, set if it is `inreg`.
    fn register_mask(&self, call: &mut Call) -> i64 {
        let (mut mask, mut next) = (0u64, 0);
        for (position, argument) in call.arguments.iter().enumerate() {
            let leaves = next..next + self.unit.types[argument.ty].leaves;
            next = leaves.end;
            if call.in_registers.binary_search(&position).is_ok() {
                if leaves.end > u64::BITS {
                    call.refusal = Some("an inreg argument after the 64th");
                    break;
                }
                leaves.for_each(|leaf| mask |= 1 << leaf);
            }
        }
        mask as i64
    }

    /// Empty assembly is a barrier to the optimiser, and hands its tied inputs through.
    #[inline(never)]
    fn inline_asm(&mut self, asm: &InlineAsm, call: &Call) -> Result<Value> {
        if let Some(result) = self.empty_asm_result(asm, call) {
            if asm.has_side_effects || asm.constraints.contains("~{memory}") {
                let (ordering, scope) = (Ordering::SeqCst, Scope::SingleThread);
                self.fence(Access { ordering, scope, ..Access::default() })?;
            }
            return Ok(result);
        }
        let promises = flag_if(asm.has_side_effects, Flags::READ_ONLY | Flags::READ_NONE);
        // Whatever its attributes say, its instructions may read other lanes.
        let flags = call.effects.flags().difference(promises) | Flags::CONVERGENT;
        let texts = [asm.text, asm.constraints].map(|spelling| {
            self.out.function.add_name(&String::from_utf8_lossy(&crate::text::unescape(spelling)))
        });
        let mut sources = self.operands(&call.arguments);
        sources.insert_from_slice(0, &texts.map(Operand::Text));
        self.op_giving(Opcode::InlineAsm, flags, call.result, &sources)
    }

    fn empty_asm_result(&mut self, asm: &InlineAsm, call: &Call) -> Option<Value> {
        if !asm.text.trim().is_empty() {
            return None;
        }
        let mut outputs = SmallVec::<[Option<Value>; 4]>::new();
        let mut inputs = call.arguments.iter().copied();
        for constraint in asm.constraints.split(',') {
            match constraint {
                "" | "~{memory}" => {}
                "=v" | "=&v" => outputs.push(None),
                "v" | "s" | "r" => drop(inputs.next()?),
                tied => *outputs.get_mut(tied.parse::<usize>().ok()?)? = inputs.next(),
            }
        }
        let outputs: SmallVec<[Value; 4]> = outputs.into_iter().collect::<Option<_>>()?;
        let regs: SmallVec<[_; 4]> = outputs.iter().flat_map(|&value| self.regs(value)).collect();
        let leaves = self.leaf_types(call.result).ok()?;
        let same = leaves.iter().map(|&(ty, _)| ty).eq(regs.iter().map(|&reg| self.out.ty(reg)));
        same.then(|| self.value_of(call.result, &regs))
    }
}
