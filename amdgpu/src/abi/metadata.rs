//! The metadata note: what the runtime needs to know to launch each kernel.
//!
//! One list of keys for each map drives both reading, from a MessagePack tree, and writing.

use rmpv::{Value, ValueRef};

use super::{ArgAccess, ArgAddressSpace, ArgKind, yaml};

type Written = Result<(), rmp::encode::ValueWriteError>;

/// A Rust type that stands for a node of the tree.
trait Node: Sized {
    /// Whether its key is written.
    fn is_present(&self) -> bool {
        true
    }
    fn write(&self, out: &mut Vec<u8>) -> Written;
    fn read(value: &Value) -> Result<Self, String>;
}

macro_rules! scalar_node {
    ($($type:ty: $what:literal, $write:expr, $read:expr;)*) => {$(
        impl Node for $type {
            fn write(&self, out: &mut Vec<u8>) -> Written {
                let write: fn(&Self) -> ValueRef<'_> = $write;
                rmpv::encode::write_value_ref(out, &write(self))
            }

            fn read(value: &Value) -> Result<Self, String> {
                let read: fn(&Value) -> Option<Self> = $read;
                read(value).ok_or_else(|| format!("{value} is not {}", $what))
            }
        }
    )*};
}

scalar_node! {
    u32: "a 32-bit count", |&n| n.into(), |v| v.as_u64()?.try_into().ok();
    bool: "a boolean", |&b| ValueRef::Boolean(b), Value::as_bool;
    String: "a string", |s| s.as_str().into(), |v| Some(String::from_utf8_lossy(v.as_slice()?).into());
    ArgKind: "a kind of argument", |k| k.name().into(), |v| Self::parse(v.as_str()?);
    ArgAccess: "an access qualifier", |a| a.name().into(), |v| Self::parse(v.as_str()?);
    ArgAddressSpace: "an address space", |a| a.name().into(), |v| Self::parse(v.as_str()?);
}

impl<T: Node> Node for Option<T> {
    fn is_present(&self) -> bool {
        self.is_some()
    }

    fn write(&self, out: &mut Vec<u8>) -> Written {
        self.iter().try_for_each(|node| node.write(out))
    }

    fn read(value: &Value) -> Result<Self, String> {
        T::read(value).map(Some)
    }
}

fn write_list(nodes: &[impl Node], out: &mut Vec<u8>) -> Written {
    rmp::encode::write_array_len(out, nodes.len() as u32)?;
    nodes.iter().try_for_each(|node| node.write(out))
}

impl<T: Node> Node for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) -> Written {
        write_list(self, out)
    }

    fn read(value: &Value) -> Result<Self, String> {
        value.as_array().ok_or("expected a list")?.iter().map(T::read).collect()
    }
}

impl<const N: usize> Node for [u32; N] {
    fn write(&self, out: &mut Vec<u8>) -> Written {
        write_list(self, out)
    }

    fn read(value: &Value) -> Result<Self, String> {
        Vec::read(value)?.try_into().map_err(|_| format!("expected {N} numbers"))
    }
}

/// Declares a struct that stands for a map. Keys are listed in byte order, as LLVM writes them,
/// so that equal content gives equal bytes. A key marked `if_set` is left out at its default.
macro_rules! map_node {
    ($(#[$doc:meta])* $name:ident {
        $($(#[$field_doc:meta])* $key:literal $($if_set:ident)? => $field:ident: $type:ty,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }

        impl Node for $name {
            fn write(&self, out: &mut Vec<u8>) -> Written {
                $(let $field = self.$field.is_present() $(&& $if_set(&self.$field))?;)*
                rmp::encode::write_map_len(out, 0 $(+ u32::from($field))*)?;
                $(if $field {
                    rmp::encode::write_str(out, $key)?;
                    self.$field.write(out)?;
                })*
                Ok(())
            }

            fn read(value: &Value) -> Result<Self, String> {
                let mut map = Self::default();
                for (key, value) in value.as_map().ok_or("expected a map")? {
                    match key.as_str() {
                        $(Some($key) => {
                            map.$field = Node::read(value).map_err(|e| format!("{}: {e}", $key))?
                        })*
                        // Vendors may add keys.
                        _ => {}
                    }
                }
                Ok(map)
            }
        }
    };
}

fn if_set<T: Default + PartialEq>(value: &T) -> bool {
    *value != T::default()
}

map_node! {
    /// The metadata of a code object.
    Metadata {
        "amdhsa.kernels" => kernels: Vec<KernelMetadata>,
        /// OpenCL's printf formats, each as `ID:N:SIZE...:FORMAT`.
        "amdhsa.printf" if_set => printf: Vec<String>,
        "amdhsa.target" => target: String,
        "amdhsa.version" => version: [u32; 2],
    }
}

map_node! {
    /// The metadata of one kernel.
    KernelMetadata {
        ".agpr_count" => agpr_count: Option<u32>,
        ".args" => args: Vec<ArgMetadata>,
        ".device_enqueue_symbol" => device_enqueue_symbol: Option<String>,
        ".group_segment_fixed_size" => group_segment_fixed_size: u32,
        ".kernarg_segment_align" => kernarg_segment_align: u32,
        ".kernarg_segment_size" => kernarg_segment_size: u32,
        /// `init` or `fini` for a kernel that the loader runs.
        ".kind" => kind: Option<String>,
        ".language" => language: Option<String>,
        ".language_version" => language_version: Option<[u32; 2]>,
        ".max_flat_workgroup_size" => max_flat_workgroup_size: u32,
        ".max_num_workgroups_x" => max_num_workgroups_x: Option<u32>,
        ".max_num_workgroups_y" => max_num_workgroups_y: Option<u32>,
        ".max_num_workgroups_z" => max_num_workgroups_z: Option<u32>,
        ".name" => name: String,
        ".private_segment_fixed_size" => private_segment_fixed_size: u32,
        ".reqd_workgroup_size" => reqd_workgroup_size: Option<[u32; 3]>,
        /// Includes the SGPRs behind VCC, flat scratch and the XNACK mask.
        ".sgpr_count" => sgpr_count: u32,
        ".sgpr_spill_count" => sgpr_spill_count: u32,
        /// The name of the descriptor's symbol.
        ".symbol" => symbol: String,
        ".uniform_work_group_size" => uniform_work_group_size: Option<u32>,
        ".uses_dynamic_stack" => uses_dynamic_stack: Option<bool>,
        ".vec_type_hint" => vec_type_hint: Option<String>,
        ".vgpr_count" => vgpr_count: u32,
        ".vgpr_spill_count" => vgpr_spill_count: u32,
        ".wavefront_size" => wavefront_size: u32,
        ".workgroup_processor_mode" => workgroup_processor_mode: Option<u32>,
        ".workgroup_size_hint" => workgroup_size_hint: Option<[u32; 3]>,
    }
}

map_node! {
    /// The metadata of one kernel argument, explicit or hidden.
    ArgMetadata {
        ".access" => access: Option<ArgAccess>,
        ".actual_access" => actual_access: Option<ArgAccess>,
        ".address_space" => address_space: Option<ArgAddressSpace>,
        ".is_const" if_set => is_const: bool,
        ".is_pipe" if_set => is_pipe: bool,
        ".is_restrict" if_set => is_restrict: bool,
        ".is_volatile" if_set => is_volatile: bool,
        ".name" => name: Option<String>,
        ".offset" => offset: u32,
        ".pointee_align" => pointee_align: Option<u32>,
        ".size" => size: u32,
        ".type_name" => type_name: Option<String>,
        ".value_kind" => kind: ArgKind,
    }
}

impl ArgMetadata {
    pub fn new(kind: ArgKind, offset: u32, size: u32) -> Self {
        Self { kind, offset, size, ..Self::default() }
    }
}

/// Known metadata nests five deep; the limit keeps a hostile note from exhausting the stack.
const MAX_DEPTH: usize = 64;

impl Metadata {
    pub(crate) fn from_msgpack(mut bytes: &[u8]) -> Result<Self, String> {
        let tree = rmpv::decode::read_value_with_max_depth(&mut bytes, MAX_DEPTH);
        Self::read(&tree.map_err(|error| error.to_string())?)
    }

    pub(crate) fn to_msgpack(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes).expect("writing to a Vec cannot fail");
        bytes
    }

    /// The body of an `.amdgpu_metadata` directive.
    pub(crate) fn to_yaml(&self) -> String {
        let tree = rmpv::decode::read_value(&mut &self.to_msgpack()[..]);
        yaml::document(&tree.expect("what was written can be read"))
    }
}
