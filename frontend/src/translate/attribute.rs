//! Attributes of functions, parameters and calls.

use super::{Call, Parameter, TypeId};
use crate::{Result, unsupported};
use std::borrow::Cow;
use wavelift_mir::Attributes;

pub(crate) struct Attribute<'a> {
    pub name: Cow<'a, str>,
    /// Empty for a flag.
    pub value: Cow<'a, str>,
    /// The type of a `byval` or a `byref`.
    pub pointee: Option<TypeId>,
}

impl<'a> Attribute<'a> {
    /// One whose name is a string. To LLVM, that is never the keyword of the same spelling.
    pub fn quoted(name: Cow<'a, str>, value: Cow<'a, str>) -> Self {
        let name = if is_attribute(&name) { format!("\"{name}\"").into() } else { name };
        Self { name, value, pointee: None }
    }

    pub fn add_to_result(&self, function: &mut Attributes) {
        function.set(&["return.", &self.name].concat(), &self.value);
    }

    pub fn add_to_parameter(&self, parameter: &mut Parameter) -> Result {
        if matches!(&*self.name, "inalloca" | "preallocated") {
            return unsupported(parameter.loc, format_args!("the attribute {}", self.name));
        }
        self.add_to(&mut parameter.attributes);
        parameter.pointee = parameter.pointee.or(self.pointee);
        Ok(())
    }

    /// It belongs to the argument that the call is given next.
    #[inline]
    pub fn add_to_argument(&self, call: &mut Call, pointee: Option<TypeId>) {
        let position = call.arguments.len();
        match (&*self.name, call.aligns.get_mut(position)) {
            ("inreg", _) => call.in_registers.push(position),
            ("signext", _) => call.sign_extended.push(position),
            ("byval", _) => call.note_byval(pointee),
            ("align", Some(align)) => *align = self.value.parse().ok(),
            _ => {}
        }
    }

    pub fn add_to(&self, attributes: &mut Attributes) {
        if self.name != "denormal_fpenv" {
            return attributes.set(&self.name, &self.value);
        }
        // The newer spelling of two string attributes: `ieee, float: preservesign|ieee`.
        for part in self.value.split(',') {
            let (name, modes) = match part.split_once(':') {
                Some((_, modes)) => ("denormal-fp-math-f32", modes),
                None => ("denormal-fp-math", part),
            };
            let modes = modes
                .trim()
                .replace("preservesign", "preserve-sign")
                .replace("positivezero", "positive-zero");
            attributes.set(name, &modes.replace('|', ","));
        }
    }
}

/// Whether the word is one of LLVM's attributes.
#[rustfmt::skip]
pub(crate) fn is_attribute(word: &str) -> bool {
    matches!(word,
        "align" | "alignstack" | "allocalign" | "allockind" | "allocptr" | "allocsize" | "alwaysinline"
        | "argmemonly" | "builtin" | "byref" | "byval" | "captures" | "cold" | "convergent"
        | "coro_elide_safe" | "coro_only_destroy_when_complete" | "dead_on_return" | "dead_on_unwind"
        | "denormal_fpenv" | "dereferenceable" | "dereferenceable_or_null"
        | "disable_sanitizer_instrumentation" | "elementtype" | "flatten" | "fn_ret_thunk_extern" | "hot"
        | "hybrid_patchable" | "immarg" | "inaccessiblemem_or_argmemonly" | "inaccessiblememonly"
        | "inalloca" | "initializes" | "inlinehint" | "inreg" | "jumptable" | "memory" | "minsize"
        | "mustprogress" | "naked" | "nest" | "noalias" | "nobuiltin" | "nocallback" | "nocapture"
        | "nocf_check" | "nocreateundeforpoison" | "nodivergencesource" | "noduplicate" | "noext"
        | "nofpclass" | "nofree" | "noimplicitfloat" | "noinline" | "noipa" | "nomerge" | "nonlazybind"
        | "nonnull" | "nooutline" | "noprofile" | "norecurse" | "noredzone" | "noreturn"
        | "nosanitize_bounds" | "nosanitize_coverage" | "nosync" | "noundef" | "nounwind"
        | "null_pointer_is_valid" | "optdebug" | "optforfuzzing" | "optnone" | "optsize" | "preallocated"
        | "presplitcoroutine" | "range" | "readnone" | "readonly" | "returned" | "returns_twice"
        | "safestack" | "sanitize_address" | "sanitize_alloc_token" | "sanitize_hwaddress"
        | "sanitize_memory" | "sanitize_memtag" | "sanitize_numerical_stability" | "sanitize_realtime"
        | "sanitize_realtime_blocking" | "sanitize_thread" | "sanitize_type" | "shadowcallstack"
        | "signext" | "skipprofile" | "speculatable" | "speculative_load_hardening" | "sret" | "ssp"
        | "sspreq" | "sspstrong" | "strictfp" | "swiftasync" | "swifterror" | "swiftself" | "uwtable"
        | "vscale_range" | "willreturn" | "writable" | "writeonly" | "zeroext")
}
