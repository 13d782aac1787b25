; LDS that kernels share with callees. Each kernel writes all its variables before it reads any,
; so two at one address would show.
target triple = "amdgcn-amd-amdhsa"

@wide = internal addrspace(3) global [25 x i32] poison, align 16
@common = internal addrspace(3) global i32 poison
@own = internal addrspace(3) global [49 x i32] poison
@other = internal addrspace(3) global i32 poison
@launch_sized = external addrspace(3) global [0 x i32], align 16

define internal void @fill_wide() noinline {
  store volatile i32 1, ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @wide, i32 24)
  ret void
}

define internal void @fill_common() noinline {
  store volatile i32 2, ptr addrspace(3) @common
  store volatile i32 4, ptr addrspace(3) @launch_sized
  ret void
}

define internal void @copy(ptr addrspace(1) %out, i32 %index, ptr addrspace(3) %from) noinline {
  %value = load volatile i32, ptr addrspace(3) %from
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %index
  store i32 %value, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @first(ptr addrspace(1) %out) {
  store volatile i32 3, ptr addrspace(3) @own
  call void @fill_wide()
  call void @fill_common()
  call void @copy(ptr addrspace(1) %out, i32 0, ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @wide, i32 24))
  call void @copy(ptr addrspace(1) %out, i32 1, ptr addrspace(3) @common)
  call void @copy(ptr addrspace(1) %out, i32 2, ptr addrspace(3) @own)
  call void @copy(ptr addrspace(1) %out, i32 3, ptr addrspace(3) @launch_sized)
  ret void
}

define amdgpu_kernel void @second(ptr addrspace(1) %out) {
  store volatile i32 5, ptr addrspace(3) @other
  call void @fill_common()
  call void @copy(ptr addrspace(1) %out, i32 1, ptr addrspace(3) @common)
  call void @copy(ptr addrspace(1) %out, i32 2, ptr addrspace(3) @other)
  call void @copy(ptr addrspace(1) %out, i32 3, ptr addrspace(3) @launch_sized)
  ret void
}

define amdgpu_kernel void @third() {
  store volatile i32 6, ptr addrspace(3) @other
  ret void
}

define amdgpu_kernel void @none() {
  ret void
}
