; Every shape of kernel argument, and OpenCL's descriptions of them.
target triple = "amdgcn-amd-amdhsa"

; Copies each argument to an eight-byte slot of its own.
define amdgpu_kernel void @shapes(ptr addrspace(1) %out, i8 %byte, i1 %flag, i16 %short, <3 x i8> %bytes,
    <{ i8, i32, ptr addrspace(1) }> %packed, i24 %odd, <3 x i16> %shorts, double %wide,
    ptr addrspace(4) byref([2 x i32]) align 32 %pair, { ptr addrspace(1) } %wrapped, i8 %last) {
  store i8 %byte, ptr addrspace(1) %out
  %at1 = getelementptr i64, ptr addrspace(1) %out, i32 1
  %flag.byte = zext i1 %flag to i8
  store i8 %flag.byte, ptr addrspace(1) %at1
  %at2 = getelementptr i64, ptr addrspace(1) %out, i32 2
  store i16 %short, ptr addrspace(1) %at2
  %at3 = getelementptr i64, ptr addrspace(1) %out, i32 3
  store <3 x i8> %bytes, ptr addrspace(1) %at3
  %at4 = getelementptr i64, ptr addrspace(1) %out, i32 4
  %word = extractvalue <{ i8, i32, ptr addrspace(1) }> %packed, 1
  store i32 %word, ptr addrspace(1) %at4
  %at5 = getelementptr i64, ptr addrspace(1) %out, i32 5
  %pointer = extractvalue <{ i8, i32, ptr addrspace(1) }> %packed, 2
  store ptr addrspace(1) %pointer, ptr addrspace(1) %at5
  %at6 = getelementptr i64, ptr addrspace(1) %out, i32 6
  store i24 %odd, ptr addrspace(1) %at6
  %at7 = getelementptr i64, ptr addrspace(1) %out, i32 7
  store <3 x i16> %shorts, ptr addrspace(1) %at7
  %at8 = getelementptr i64, ptr addrspace(1) %out, i32 8
  store double %wide, ptr addrspace(1) %at8
  %at9 = getelementptr i64, ptr addrspace(1) %out, i32 9
  %both = load i64, ptr addrspace(4) %pair
  store i64 %both, ptr addrspace(1) %at9
  %at10 = getelementptr i64, ptr addrspace(1) %out, i32 10
  store { ptr addrspace(1) } %wrapped, ptr addrspace(1) %at10
  %at11 = getelementptr i64, ptr addrspace(1) %out, i32 11
  store i8 %last, ptr addrspace(1) %at11
  ret void
}

define amdgpu_kernel void @described(ptr addrspace(1) noalias writeonly %0, ptr addrspace(3) align 16 %1,
    ptr addrspace(4) %2, ptr %3, i8 %4) "uniform-work-group-size"="true" "amdgpu-flat-work-group-size"="64,64"
    "amdgpu-max-num-workgroups"="8,4,1" "denormal-fp-math-f32"="preserve-sign,preserve-sign"
    !kernel_arg_name !1 !kernel_arg_type !2 !kernel_arg_base_type !2 !kernel_arg_type_qual !3
    !kernel_arg_access_qual !4 !reqd_work_group_size !5 !work_group_size_hint !5 !vec_type_hint !6 {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  store ptr addrspace(4) %hidden, ptr addrspace(1) %0
  ret void
}

!opencl.ocl.version = !{!0}
!llvm.printf.fmts = !{!7}
!0 = !{i32 2, i32 0}
!1 = !{!"true", !"0x10", !"a: b # c ; d", !"\22caf\C3\A9\22\0A.end_amdgpu_metadata", !"n"}
!2 = !{!"int*", !"float4*", !"image2d_t", !"struct s*", !"char"}
!3 = !{!"restrict volatile", !"", !"", !"const", !""}
!4 = !{!"none", !"none", !"read_only", !"none", !"none"}
!5 = !{i32 8, i32 8, i32 1}
!6 = !{<4 x i16> poison, i32 0}
!7 = !{!"1:1:4:%d\5Cn"}
