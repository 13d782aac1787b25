; The bitcode beside this is what llvm-as 15 and 22 make of it. `@square` is left to another input.
target triple = "amdgcn-amd-amdhsa"

%pair = type { i16, float }

@table = internal addrspace(4) constant [2 x %pair] [%pair { i16 -1, float 0.5 }, %pair { i16 3, float 8.0 }]

declare hidden i32 @square(i32)
declare i32 @llvm.amdgcn.workitem.id.x()

define internal i32 @helper(i32 %x) noinline {
  %more = add nsw i32 %x, 100
  ret i32 %more
}

define amdgpu_kernel void @k(ptr addrspace(1) %out) !dbg !3 {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x(), !dbg !5
  %odd = and i32 %id, 1
  %row = getelementptr inbounds [2 x %pair], ptr addrspace(4) @table, i32 0, i32 %odd, i32 0
  %small = load i16, ptr addrspace(4) %row, !dbg !5
  %first = sext i16 %small to i32
  br label %loop

loop:
  %sum = phi i32 [ %first, %entry ], [ %next, %loop ]
  %i = phi i32 [ 0, %entry ], [ %0, %loop ]
  %term = call i32 @square(i32 %i), !dbg !6
  %next = add i32 %sum, %term
  %0 = add i32 %i, 1
  %again = icmp ule i32 %0, %id
  br i1 %again, label %loop, label %done

done:
  %result = call i32 @helper(i32 %next), !dbg !7
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %result, ptr addrspace(1) %at, !dbg !7
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "sq\22ares.c", directory: "src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "k", file: !1, line: 10, type: !4, unit: !0, spFlags: DISPFlagDefinition)
!4 = !DISubroutineType(types: !{})
!5 = !DILocation(line: 11, column: 3, scope: !3)
!6 = !DILocation(line: 12, column: 5, scope: !3)
!7 = !DILocation(line: 14, column: 1, scope: !3)
