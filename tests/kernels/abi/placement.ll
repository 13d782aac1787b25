; Sections that the input names, and aliases of every kind.
target triple = "amdgcn-amd-amdhsa"

@first = addrspace(1) global i32 1, section "listed"
@second = addrspace(1) global i32 0, section "listed"
@third = addrspace(1) global i32 20, section "listed"
@__start_listed = external addrspace(1) global i32
@__stop_listed = external hidden addrspace(1) global i32
@table = protected addrspace(4) constant [4 x i32] [i32 0, i32 300, i32 4000, i32 0], section "my constants"
@near = internal addrspace(4) constant [2 x i32] [i32 50000, i32 0], section ".rodata.near", align 128
@pointer = addrspace(4) constant ptr addrspace(1) @counter, section "pointers"
@counter = addrspace(1) global i32 600000, section ".data.counter"
@plain = addrspace(1) global i32 0
@zero = addrspace(1) global i64 0, section ".bss.zero"

@whole = alias [4 x i32], ptr addrspace(4) @table
@part = hidden alias i32, ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @table, i64 4)
@replaceable = weak alias i32, ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @table, i64 8)
@of_local = alias i32, ptr addrspace(4) @near
@twice = protected alias i32 (i32), ptr @double
@hook = weak alias i32 (i32), ptr @negate

define internal i32 @double(i32 %x) noinline section ".text.hot" {
  %y = shl i32 %x, 1
  ret i32 %y
}

define internal i32 @negate(i32 %x) section "cold" {
  %y = sub i32 0, %x
  ret i32 %y
}

define amdgpu_kernel void @k(ptr addrspace(1) %out) section ".text.k" {
  %last = getelementptr i32, ptr addrspace(1) @__stop_listed, i64 -1
  %a = load i32, ptr addrspace(1) @__start_listed
  %b = load i32, ptr addrspace(1) %last
  %c = load i32, ptr addrspace(4) @part
  %d = load i32, ptr addrspace(4) @replaceable
  %e = load volatile i32, ptr addrspace(4) @of_local
  %p = load volatile ptr addrspace(1), ptr addrspace(4) @pointer
  %f = load i32, ptr addrspace(1) %p
  %s1 = add i32 %a, %b
  %s2 = add i32 %s1, %c
  %s3 = add i32 %s2, %d
  %s4 = add i32 %s3, %e
  %sum = add i32 %s4, %f
  %doubled = call i32 @twice(i32 %sum)
  %result = call i32 @hook(i32 %doubled)
  store i32 %result, ptr addrspace(1) %out
  ret void
}
