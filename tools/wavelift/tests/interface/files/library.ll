; Stands in for a device library. `llvm-as < library.ll > library.bc` makes the bitcode of this file.

@__oclc_ISA_version = external addrspace(4) constant i32
@offsets = internal addrspace(4) constant [2 x i32] [i32 1000, i32 2000]

@__ocml_same = linkonce_odr alias i32 (i32), ptr @__ocml_offset

define linkonce_odr i32 @__ocml_offset(i32 %x) {
  %bit = and i32 %x, 1
  %address = getelementptr i32, ptr addrspace(4) @offsets, i32 %bit
  %offset = load i32, ptr addrspace(4) %address
  ret i32 %offset
}

define linkonce_odr i32 @__ocml_version(i32 %x) {
  %version = load i32, ptr addrspace(4) @__oclc_ISA_version
  %offset = call i32 @__ocml_offset(i32 %x)
  %sum = add i32 %version, %offset
  ret i32 %sum
}

; Translation refuses the scope, so nothing that compiles has had this body translated.
define linkonce_odr i32 @__ocml_refused(i32 %x) {
  %first = add i32 %x, 1
  fence syncscope("galaxy") acquire
  ret i32 %first
}

define linkonce_odr i32 @__ocml_assembly(i32 %x) {
  %first = add i32 %x, 1
  %second = call i32 asm "v_frob", "=v"()
  ret i32 %second
}
