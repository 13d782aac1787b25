//! One small module, written in each form and loaded again.

use super::*;
use crate::Target;
use crate::abi::{
    ArgKind, ArgMetadata, CodeObjectVersion, InitialSgpr, KernelDescriptor, KernelMetadata,
    RegisterUse,
};

const BASE: u64 = 0x7f00_0000_0000;
const S_ENDPGM: u32 = 0xbf81_0000;
const S_ADD_U32_LITERAL: u32 = 0x8004_ff04;

fn symbol(name: &str, binding: Binding, definition: Definition) -> Symbol {
    Symbol { name: name.into(), binding, visibility: Visibility::Default, definition }
}

/// A kernel that refers to a local table directly and to a global through the GOT, and a
/// constant that holds the addresses of both and of an undefined symbol.
fn module() -> Contents {
    let target = Target::default();
    let refer = |offset, kind, symbol, addend| Relocation { offset, kind, symbol, addend };
    let registers = RegisterUse { vgprs: 5, agprs: 0, sgprs: 7, vcc: true, flat_scratch: false };
    let mut descriptor = KernelDescriptor::with_initial_sgprs([InitialSgpr::KernargSegmentPtr]);
    descriptor.set_registers(&target, registers);
    let arg =
        ArgMetadata { name: Some("no: 1".into()), ..ArgMetadata::new(ArgKind::ByValue, 0, 4) };
    let metadata =
        KernelMetadata { args: vec![arg], kernarg_segment_size: 4, ..Default::default() };
    let code = [S_ADD_U32_LITERAL, 0, S_ADD_U32_LITERAL, 0, S_ENDPGM];
    let text = "\ts_add_u32 s4, s4, table@rel32@lo+2\n\ts_add_u32 s4, s4, count@gotpcrel32@lo\n\ts_endpgm\n";
    let kernel = Function {
        code: code.into_iter().flat_map(u32::to_le_bytes).collect(),
        relocations: vec![
            refer(4, RelocationKind::Rel32Lo, 1, 2),
            refer(12, RelocationKind::GotPcRel32Lo, 2, 0),
        ],
        assembly: Some(text.into()),
        align: 1,
        section: None,
        kernel: Some(Box::new(Kernel { descriptor, registers, metadata })),
        source: None,
    };
    let table = Data { bytes: vec![1, 2, 3], size: 6, align: 2, ..Data::default() };
    let count = Data { size: 4, align: 4, writable: true, ..Data::default() };
    let relocations =
        [1, 2, 4].iter().zip(0..).map(|(&s, i)| refer(8 * i, RelocationKind::Abs64, s, 1));
    let pointers =
        Data { size: 24, align: 8, relocations: relocations.collect(), ..Data::default() };
    let symbols = vec![
        symbol("my kernel", Binding::Global, Definition::Function(kernel)),
        symbol("table", Binding::Local, Definition::Data(table)),
        symbol("count", Binding::Global, Definition::Data(count)),
        symbol("pointers", Binding::Weak, Definition::Data(pointers)),
        symbol("elsewhere", Binding::Global, Definition::Undefined),
        symbol("unused", Binding::Global, Definition::Undefined),
    ];
    Contents { symbols, ..Contents::new(target, CodeObjectVersion::V5) }
}

fn both_forms(contents: &Contents) -> [Vec<u8>; 2] {
    [contents.to_object().unwrap(), contents.to_linked_object().unwrap()]
}

#[test]
fn both_forms_load_with_every_reference_resolved() {
    let contents = module();
    for file in both_forms(&contents) {
        let object = CodeObject::load(&file, BASE).unwrap();
        let address = |name| object.symbol(name).unwrap().address;
        let quad = |at| u64::from_le_bytes(object.bytes(at, 8).unwrap().try_into().unwrap());
        let relative = |at: u64| at.wrapping_add_signed((quad(at) as i32).into());
        let kernel = object.kernel("my kernel").unwrap();
        assert_eq!(kernel.metadata, contents.metadata().kernels[0]);
        assert_eq!(
            (kernel.entry, kernel.entry % 256, kernel.code_bytes),
            (address("my kernel"), 0, 20)
        );
        assert_eq!(kernel.descriptor.allocated_vgprs(&object.target), 8);
        assert_eq!(object.bytes(relative(kernel.entry + 4), 4), Some(&[3, 0, 0, 0][..]));
        assert_eq!(quad(relative(kernel.entry + 12)), address("count"));
        let pointers = [0, 8, 16].map(|offset| quad(address("pointers") + offset));
        assert_eq!(pointers, [address("table") + 1, address("count") + 1, 1]);
        assert_eq!(
            (object.version, &object.undefined[..]),
            (contents.version, &["elsewhere".into()][..])
        );
        let home =
            |name| object.segments.iter().find(|s| s.addresses.contains(&address(name))).unwrap();
        assert!(home("count").writable && !home("table").writable && !home("table").executable);
    }
}

#[test]
fn arrays_of_functions_are_joined_by_priority() {
    let mut contents = module();
    let address =
        |offset, symbol, addend| Relocation { offset, kind: RelocationKind::Abs64, symbol, addend };
    let data = |section: Option<&str>, relocations: Vec<Relocation>| {
        let (size, section) = (8 * relocations.len() as u64, section.map(String::from));
        Definition::Data(Data {
            size,
            align: 8,
            writable: true,
            section,
            relocations,
            bytes: vec![],
        })
    };
    let first = contents.symbols.len();
    for name in ["init_array_start", "init_array_end", "fini_array_start", "fini_array_end"] {
        let bound = symbol(&format!("__{name}"), Binding::Global, Definition::Undefined);
        contents.symbols.push(Symbol { visibility: Visibility::Hidden, ..bound });
    }
    let bounds = (0..4).map(|index| address(8 * index as u64, first + index, 0)).collect();
    contents.symbols.push(symbol("bounds", Binding::Global, data(None, bounds)));
    for (section, addend) in
        [(".init_array", 3), (".init_array.101", 2), (".fini_array.5", 4), (".init_array.7", 1)]
    {
        let entry = data(Some(section), vec![address(0, 1, addend)]);
        contents.symbols.push(symbol(&format!("entry{addend}"), Binding::Local, entry));
    }
    assert!(contents.to_assembly().unwrap().contains(".section .init_array.7,\"aw\",@init_array"));
    for file in both_forms(&contents) {
        let object = CodeObject::load(&file, BASE).unwrap();
        let address = |name| object.symbol(name).unwrap().address;
        let quad = |at| u64::from_le_bytes(object.bytes(at, 8).unwrap().try_into().unwrap());
        let array = |at| -> Vec<u64> {
            (quad(at)..quad(at + 8)).step_by(8).map(|it| quad(it) - address("table")).collect()
        };
        assert_eq!(array(address("bounds")), [1, 2, 3]);
        assert_eq!(array(address("bounds") + 16), [4]);
    }
}

#[test]
fn a_damaged_file_is_an_error_or_an_object() {
    for mut file in both_forms(&module()) {
        let mut errors = 0;
        for index in 0..file.len() {
            assert!(CodeObject::load(&file[..index], BASE).is_err());
            // Flips that claim megabytes of memory would only make the test slow.
            let flip = if index % 4 < 2 { 0xff } else { 0xc0 * (index as u8 & 1) };
            file[index] ^= flip;
            errors += usize::from(CodeObject::load(&file, BASE).is_err());
            file[index] ^= flip;
        }
        assert!(errors > 100);
    }
}

#[test]
fn what_cannot_be_written_is_refused_by_name() {
    let mut contents = module();
    contents.symbols[4].visibility = Visibility::Hidden;
    assert!(contents.to_linked_object().unwrap_err().contains("`elsewhere` is undefined"));
    assert!(contents.to_object().is_ok());
    contents.symbols[1].name = "my kernel.kd".into();
    assert!(contents.to_assembly().unwrap_err().contains("descriptor"));
}
