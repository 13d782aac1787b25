; Two kernels that halve numbers. The first can report an odd one to the host, so its metadata has
; hidden_hostcall_buffer. The second passes a constant that makes the report dead, and has none.
target triple = "amdgcn-amd-amdhsa"

; A device library's printf starts this way: the buffer's address is 80 bytes into the hidden arguments.
define internal ptr addrspace(1) @hostcall_buffer() noinline {
entry:
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %field = getelementptr inbounds i8, ptr addrspace(4) %hidden, i64 80
  %buffer = load ptr addrspace(1), ptr addrspace(4) %field
  ret ptr addrspace(1) %buffer
}

; An odd number becomes -1 if there is a host to tell.
define internal void @halve(ptr addrspace(1) %numbers, i1 %check) alwaysinline {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr inbounds i32, ptr addrspace(1) %numbers, i32 %lane
  %number = load i32, ptr addrspace(1) %at
  %half = ashr i32 %number, 1
  %odd = trunc i32 %number to i1
  %complain = and i1 %odd, %check
  br i1 %complain, label %report, label %done

report:
  %buffer = call ptr addrspace(1) @hostcall_buffer()
  %has.host = icmp ne ptr addrspace(1) %buffer, null
  %marked = select i1 %has.host, i32 -1, i32 %half
  br label %done

done:
  %result = phi i32 [ %half, %entry ], [ %marked, %report ]
  store i32 %result, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @checked(ptr addrspace(1) %numbers) #0 {
entry:
  call void @halve(ptr addrspace(1) %numbers, i1 true)
  ret void
}

define amdgpu_kernel void @unchecked(ptr addrspace(1) %numbers) #0 {
entry:
  call void @halve(ptr addrspace(1) %numbers, i1 false)
  ret void
}

attributes #0 = { "target-cpu"="gfx900" }
