//! Global variables and their initialisers.

use super::*;
use wavelift_mir::{Linkage, Variable};

fn variable(module: &Module, name: &str) -> Variable {
    module.symbols.values().find(|symbol| symbol.name == name).unwrap().variable().unwrap().clone()
}

fn bytes(module: &Module, name: &str) -> Vec<u8> {
    variable(module, name).initializer.unwrap().bytes
}

#[test]
fn initialisers_are_laid_out_in_bytes() {
    let module = module(TOUR);
    assert_eq!(bytes(&module, "table"), [1, 0, 0, 0, 0xfe, 0, 0, 0xc0, 0x3f, 0, 0, 0x80, 0x3f]);
    assert_eq!(bytes(&module, "text"), b"a;\"\0");
    assert_eq!(bytes(&module, "wide")[15..], [0xff, 0b101, 0, 0, 0x3c]);
    let table = variable(&module, "table");
    assert_eq!((table.size, table.align, table.constant), (32, 16, true));
    assert_eq!(variable(&module, "lds").initializer, None);
}

#[test]
fn an_address_becomes_a_symbol_and_an_addend() {
    let module = module(TOUR);
    let [(0, symbol, 16)] = variable(&module, "pointer").initializer.unwrap().addresses[..] else {
        panic!()
    };
    assert_eq!(module.symbols[symbol].name, "table");
}

#[test]
fn null_in_lds_is_all_ones() {
    let module =
        module("@g = global ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3))");
    assert_eq!(bytes(&module, "g"), [0xff; 4]);
}

#[test]
fn what_the_host_may_write_is_not_constant() {
    assert!(!variable(&module("@g = externally_initialized constant i8 1"), "g").constant);
}

#[test]
fn a_call_through_an_alias_is_direct() {
    let module = module(TOUR);
    let kernel = &module.functions[module.find_function("kernel").unwrap()];
    let callee = &module.symbols[kernel.named_symbol(defining(kernel, "r")).unwrap()];
    assert_eq!((&*callee.name, callee.linkage), ("helper", Linkage::LinkOnceOdr));
}

#[test]
fn a_thread_local_variable_is_left_for_code_generation_to_refuse() {
    let module = module("@g = thread_local(localexec) global i8 0");
    assert_eq!(module.attributes.get("unsupported.g"), Some("a thread-local variable"));
}
