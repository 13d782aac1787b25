//! The library's interface.

use super::{Folder, KERNEL};
use wavelift::{Compiler, Emit, Error, ErrorKind};

#[test]
fn the_library_writes_what_the_command_writes() {
    let folder = Folder::new();
    folder.run("compile fill.ll -O0 --mattr -xnack --code-object-version 5 -o a.hsaco").success();
    let compiler =
        Compiler::new().optimize(false).features("-xnack").code_object_version(5).verify(true);
    assert_eq!(compiler.compile("fill.ll", KERNEL, Emit::Hsaco).unwrap(), folder.read("a.hsaco"));
}

#[test]
fn an_error_has_its_kind_its_cause_and_its_place() {
    let error = Compiler::new().compile("a.ll", "\n@é = global i8 @x", Emit::Asm).unwrap_err();
    assert_eq!(
        (error.kind(), error.message(), error.position()),
        (ErrorKind::Input, "@x is not defined", Some((2, 16)))
    );
    assert!(error.to_string().contains("a.ll:2:16"));
    for compiler in [Compiler::new().gpu("sm_80"), Compiler::new().code_object_version(7)] {
        let error = compiler.compile("a.ll", "", Emit::Asm).unwrap_err();
        assert_eq!((error.kind(), error.position()), (ErrorKind::Options, None));
    }
}

#[test]
fn an_error_can_be_shown_wherever_the_input_is_cut_off() {
    let text = "\u{feff}define void @\"日本\"() {\r\n\t%x = add i32 1, 2\r\n\n\tret void\r\n}";
    for (end, _) in text.char_indices().skip(2) {
        let error = Compiler::new().compile("a.ll", &text[..end], Emit::Asm).unwrap_err();
        let (line, column) = error.position().unwrap();
        assert!(error.to_string().contains(&format!("a.ll:{line}:{column}")), "{error}");
    }
}

#[test]
fn the_types_can_cross_threads() {
    fn shared<T: Send + Sync + 'static>(value: T) -> T {
        value
    }
    let compiler = shared(Compiler::new());
    let outcome: Result<_, Error> =
        std::thread::spawn(move || compiler.compile("", "?", Emit::Obj)).join().unwrap();
    assert_eq!(shared(outcome).unwrap_err().position(), Some((1, 1)));
}
