; Adds n numbers into *total. Each workgroup of 128 sums its share as a tree in LDS, and then adds
; that to the total atomically.
target triple = "amdgcn-amd-amdhsa"

@partial = internal addrspace(3) global [128 x i32] poison

define amdgpu_kernel void @sum(ptr addrspace(1) %total, ptr addrspace(1) %numbers, i32 %n) #0 {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %first = mul i32 %group, 128
  %i = add i32 %first, %lane
  %in.range = icmp ult i32 %i, %n
  br i1 %in.range, label %fetch, label %share

fetch:
  %at = getelementptr inbounds i32, ptr addrspace(1) %numbers, i32 %i
  %number = load i32, ptr addrspace(1) %at
  br label %share

share:
  %own = phi i32 [ %number, %fetch ], [ 0, %entry ]
  %mine = getelementptr inbounds i32, ptr addrspace(3) @partial, i32 %lane
  store i32 %own, ptr addrspace(3) %mine
  br label %round

round:
  %stride = phi i32 [ 64, %share ], [ %half, %next ]
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %adds = icmp ult i32 %lane, %stride
  br i1 %adds, label %add, label %next

add:
  %theirs = getelementptr inbounds i32, ptr addrspace(3) %mine, i32 %stride
  %x = load i32, ptr addrspace(3) %mine
  %y = load i32, ptr addrspace(3) %theirs
  %both = add i32 %x, %y
  store i32 %both, ptr addrspace(3) %mine
  br label %next

next:
  %half = lshr i32 %stride, 1
  %again = icmp ne i32 %half, 0
  br i1 %again, label %round, label %finish

finish:
  %leads = icmp eq i32 %lane, 0
  br i1 %leads, label %publish, label %done

publish:
  %share.sum = load i32, ptr addrspace(3) @partial
  %old = atomicrmw add ptr addrspace(1) %total, i32 %share.sum syncscope("agent") monotonic
  br label %done

done:
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="128,128" "target-cpu"="gfx900" }
