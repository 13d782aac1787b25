; Stands in for a control library. `llvm-as < version.ll > version.bc` makes the bitcode of this file.

@__oclc_ISA_version = linkonce_odr addrspace(4) constant i32 7
