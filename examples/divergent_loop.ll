; Replaces each number by the count of its digits in a base. Lanes leave the loop at different
; times: %count is the same in all the lanes that are still in it, and differs after it.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @count_digits(ptr addrspace(1) %numbers, i32 %base) #0 {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr inbounds i32, ptr addrspace(1) %numbers, i32 %lane
  %number = load i32, ptr addrspace(1) %at
  br label %loop

loop:
  %before = phi i32 [ 0, %entry ], [ %count, %loop ]
  %left = phi i32 [ %number, %entry ], [ %rest, %loop ]
  %count = add i32 %before, 1
  %rest = udiv i32 %left, %base
  %more = icmp ne i32 %rest, 0
  br i1 %more, label %loop, label %done

done:
  %digits = phi i32 [ %count, %loop ]
  store i32 %digits, ptr addrspace(1) %at
  ret void
}

attributes #0 = { "target-cpu"="gfx900" }
