; Every kind of symbol, section and relocation that a code object can hold.
target triple = "amdgcn-amd-amdhsa"

@squares = internal addrspace(4) constant [4 x i32] [i32 0, i32 1, i32 4, i32 9]
@.str = private addrspace(4) constant [4 x i8] c"abc\00"
@0 = internal addrspace(1) global i32 3
@preemptible = addrspace(1) global i32 50
@"a name: with spaces" = protected addrspace(1) global [2 x i32] [i32 600, i32 0], align 64
@zeros = hidden addrspace(1) global [100 x i32] zeroinitializer
@replaceable = weak addrspace(1) global i32 7000
@v0 = protected addrspace(1) global i32 80000
@pointers = protected addrspace(4) constant [2 x ptr addrspace(1)]
  [ptr addrspace(1) @preemptible, ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @zeros, i64 8)]
@operations = internal addrspace(4) constant [2 x ptr] [ptr @double, ptr @negate]

define internal i32 @double(i32 %x) noinline {
  %y = shl i32 %x, 1
  ret i32 %y
}

define i32 @negate(i32 %x) noinline {
  %y = sub i32 0, %x
  ret i32 %y
}

define amdgpu_kernel void @"the kernel"(ptr addrspace(1) %out, i64 %which) {
  %square.at = getelementptr i32, ptr addrspace(4) @squares, i64 %which
  %square = load i32, ptr addrspace(4) %square.at
  %letter.at = getelementptr i8, ptr addrspace(4) @.str, i64 %which
  %letter = load i8, ptr addrspace(4) %letter.at
  %code = zext i8 %letter to i32
  %pointer.at = getelementptr ptr addrspace(1), ptr addrspace(4) @pointers, i64 %which
  %pointer = load ptr addrspace(1), ptr addrspace(4) %pointer.at
  %a = load volatile i32, ptr addrspace(1) %pointer
  %b = load volatile i32, ptr addrspace(1) @0
  %c = load i32, ptr addrspace(1) @"a name: with spaces"
  %d = load i32, ptr addrspace(1) @replaceable
  %e = load i32, ptr addrspace(1) @v0
  %s1 = add i32 %square, %code
  %s2 = add i32 %s1, %a
  %s3 = add i32 %s2, %b
  %s4 = add i32 %s3, %c
  %s5 = add i32 %s4, %d
  %sum = add i32 %s5, %e
  %operation.at = getelementptr ptr, ptr addrspace(4) @operations, i64 %which
  %operation = load ptr, ptr addrspace(4) %operation.at
  %result = call i32 %operation(i32 %sum)
  store i32 %result, ptr addrspace(1) %out
  ret void
}

define weak_odr hidden amdgpu_kernel void @empty() {
  ret void
}
