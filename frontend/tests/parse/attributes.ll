; `llvm-as < attributes.ll > attributes.bc` makes the bitcode of this file.
declare nonnull ptr @f(ptr noalias nonnull, i32 inreg range(i32 -1, 8), ptr addrspace(5) byval(i64) align 16) convergent
