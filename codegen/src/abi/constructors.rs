//! `add-constructor-kernels`: has the runtime call the global constructors and destructors.
//!
//! Each entry of `llvm.global_ctors` becomes a pointer in `.init_array`, which the linker sorts by
//! priority. A kernel for one work-item calls all between that section's bounds, and the runtime
//! launches it after loading. It is the same as llc's and weak, so one serves every linked object.
//! Destructors are alike, and run backwards.

use crate::Options;
use wavelift_mir::{
    AddressSpace, Builder, Convention, Error, Function, Initializer, Linkage, MemAccess, Module,
    Opcode, Operand, Predicate, Symbol, SymbolData, SymbolKind, Type, Variable, Visibility,
};

/// An entry is a priority, a function, and a key that only matters to COMDATs.
const ENTRY_BYTES: u64 = 24;
const DEFAULT_PRIORITY: u32 = 65535;

pub(crate) fn concerns(module: &Module) -> bool {
    module.symbols.values().any(|it| it.defined && it.name.starts_with("llvm.global_"))
}

pub(crate) fn run(module: &mut Module, _: &Options) -> Result<(), Error> {
    for (list, kind) in [("llvm.global_ctors", "init"), ("llvm.global_dtors", "fini")] {
        // Linking gives the lists of later inputs a suffix.
        let is_list =
            |&it: &Symbol| module.symbols[it].defined && module.symbols[it].name.starts_with(list);
        let lists: Vec<Symbol> = module.symbols.keys().filter(is_list).collect();
        let entries: Vec<_> = lists.into_iter().flat_map(|it| take_entries(module, it)).collect();
        for (number, &(priority, function, addend)) in entries.iter().enumerate() {
            let mut variable = Variable::new(AddressSpace::GLOBAL, 8, 8);
            variable.initializer =
                Some(Initializer { bytes: vec![0; 8], addresses: vec![(0, function, addend)] });
            let mut entry = SymbolData::new(
                &format!("__{kind}_array_entry.{number}"),
                SymbolKind::Variable(variable),
            );
            (entry.linkage, entry.defined, entry.used) = (Linkage::Internal, true, true);
            entry.section = Some(match priority {
                DEFAULT_PRIORITY => format!(".{kind}_array"),
                _ => format!(".{kind}_array.{priority}"),
            });
            module.symbols.push(entry);
        }
        let name = ["amdgcn.device.", kind].concat();
        if !entries.is_empty() && module.find_function(&name).is_none() {
            let bounds =
                ["start", "end"].map(|end| bound(module, &format!("__{kind}_array_{end}")));
            let id = module.declare_function(&name);
            let kernel = &mut module.functions[id];
            kernel.convention = Convention::Kernel;
            kernel.attributes.set(&format!("device-{kind}"), "");
            kernel.attributes.set("amdgpu-flat-work-group-size", "1,1");
            call_each(kernel, bounds, kind == "fini");
            let symbol = &mut module.symbols[kernel.symbol];
            (symbol.linkage, symbol.visibility, symbol.defined) =
                (Linkage::WeakOdr, Visibility::Protected, true);
        }
    }
    Ok(())
}

/// Makes a list a declaration, and gives the priority and the address of each function in it.
fn take_entries(module: &mut Module, list: Symbol) -> Vec<(u32, Symbol, i64)> {
    let data = &mut module.symbols[list];
    let SymbolKind::Variable(variable) = &mut data.kind else { return Vec::new() };
    let Initializer { bytes, mut addresses } = variable.initializer.take().unwrap_or_default();
    (data.defined, data.used) = (false, false);
    addresses.retain(|&(offset, ..)| offset % ENTRY_BYTES == 8);
    let priority =
        |at: u64| bytes.get(at as usize..)?.first_chunk().copied().map(u32::from_le_bytes);
    addresses
        .into_iter()
        .map(|(at, symbol, addend)| (priority(at - 8).unwrap_or(0), symbol, addend))
        .collect()
}

/// A symbol that the linker defines.
fn bound(module: &mut Module, name: &str) -> Symbol {
    module.symbols.keys().find(|&it| module.symbols[it].name == name).unwrap_or_else(|| {
        let variable = Variable::new(AddressSpace::GLOBAL, 0, 8);
        let mut data = SymbolData::new(name, SymbolKind::Variable(variable));
        data.visibility = Visibility::Hidden;
        module.symbols.push(data)
    })
}

/// The array has at least this module's entry.
#[inline(never)]
fn call_each(kernel: &mut Function, bounds: [Symbol; 2], backwards: bool) {
    let pointer = Type::pointer(AddressSpace::GLOBAL);
    let blocks @ [entry, body, exit] = [(); 3].map(|()| kernel.new_block());
    kernel.layout.extend(blocks);
    let mut builder = Builder::new(kernel);
    let [start, end] = bounds.map(|symbol| {
        let address = builder.value(Opcode::GlobalValue, pointer, &[Operand::symbol(symbol)]);
        builder.cast(Opcode::PtrToInt, Type::S64, address)
    });
    let (first, last, step) = if backwards { (end, start, -8i64) } else { (start, end, 8) };
    builder.branch(body);
    builder.finish(entry);

    let (next, step) =
        (builder.function.new_reg(Type::S64), builder.constant(Type::S64, step as u64));
    let current = builder.phi(Type::S64, [(first, entry), (next, body)]);
    builder.inst(Opcode::Add, &[next.into()], &[current.into(), step.into()]);
    let address = builder.cast(Opcode::IntToPtr, pointer, if backwards { next } else { current });
    let access = MemAccess { invariant: true, ..MemAccess::new(AddressSpace::GLOBAL, 8, 8) };
    let callee = builder.load(Type::pointer(AddressSpace::FLAT), address, access);
    builder.inst(Opcode::Call, &[], &[callee.into(), Operand::Imm(0)]);
    let goes_on = builder.compare(Predicate::Ne, next, last);
    builder.branch_if(goes_on, body, exit);
    builder.finish(body);

    builder.inst(Opcode::Return, &[], &[]);
    builder.finish(exit);
}
