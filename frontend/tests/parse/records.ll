; A record of each kind that is read. `llvm-as < records.ll > records.bc` makes the bitcode of this file.
source_filename = "records"
target datalayout = "A5-p3:32:32-p5:32:32"
target triple = "amdgcn-amd-amdhsa"

%pair = type { i8, i32 }

@text = private addrspace(4) constant [3 x i8] c"a\01\00", section ".rodata.text", align 4
@table = hidden addrspace(4) constant [2 x half] [half 0xH3C00, half 0xHC000]
@wide = addrspace(1) externally_initialized global i100 -3
@mixed = weak addrspace(1) global { <2 x i16>, %pair, ptr addrspace(4) } { <2 x i16> <i16 1, i16 -1>, %pair { i8 1, i32 2 }, ptr addrspace(4) getelementptr inbounds (i8, ptr addrspace(4) @table, i64 2) }
@shared = external addrspace(3) global [0 x i32]
@llvm.used = appending global [1 x ptr] [ptr addrspacecast (ptr addrspace(4) @text to ptr)], section "llvm.metadata"

@other = alias i32 (i8, ptr addrspace(5)), ptr @callee
@movable = weak alias i100, ptr addrspace(1) @wide

define internal fastcc signext i32 @callee(i8 inreg signext %small, ptr addrspace(5) byval(%pair) align 8 %copy) noinline align 64 {
  %1 = sext i8 %small to i32
  ret i32 %1
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare i64 @llvm.read_register.i64(metadata)

define amdgpu_kernel void @kernel(ptr addrspace(1) noalias %out, ptr %0, <2 x float> %v) "target-cpu"="gfx900" !reqd_work_group_size !0 !dbg !5 {
entry:
  %slot = alloca %pair, align 8, addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x(), !dbg !6
  %many = alloca i32, i32 %id, align 4, addrspace(5), !dbg !6
  %mask = call i64 @llvm.read_register.i64(metadata !1)
  br label %loop

late:
  %1 = add nuw nsw i32 %early, 1
  %"odd name" = select i1 %more, i32 %1, i32 %i
  %2 = call fastcc signext i32 @other(i8 inreg signext 1, ptr addrspace(5) byval(%pair) align 8 %slot)
  %3 = call i32 %0(i8 signext -1) convergent
  call void asm sideeffect "", "~{memory}"()
  switch i32 %2, label %done [
    i32 1, label %loop
    i32 -7, label %never
  ]

loop:
  %i = phi i32 [ 0, %entry ], [ %"odd name", %late ]
  %sum = phi fast <2 x float> [ <float 1.0, float 2.0>, %entry ], [ %mixed, %late ]
  %early = lshr exact i32 %i, 2, !dbg !7
  %lane = extractelement <2 x float> %sum, i32 %i
  %negated = fneg nnan float %lane
  %ratio = fdiv arcp float %negated, 2.5, !fpmath !2
  %changed = insertelement <2 x float> %v, float %ratio, i64 1
  %mixed = shufflevector <2 x float> %changed, <2 x float> zeroinitializer, <2 x i32> <i32 3, i32 poison>
  %less = fcmp olt float %ratio, 0.0
  %index = zext nneg i32 %i to i64
  %address = getelementptr inbounds %pair, ptr addrspace(1) %out, i64 %index, i32 1
  %loaded = load volatile i32, ptr addrspace(1) %address, align 4, !nontemporal !3
  store atomic i32 %loaded, ptr addrspace(3) @shared syncscope("workgroup") release, align 4
  %old = atomicrmw umax ptr addrspace(1) @movable, i32 %loaded syncscope("agent") monotonic, align 4
  %swap = cmpxchg ptr %0, i32 %old, i32 5 acq_rel acquire, align 4
  %swapped = extractvalue { i32, i1 } %swap, 1
  %again = insertvalue { i32, i1 } %swap, i1 %less, 1
  fence seq_cst
  %frozen = freeze i1 %swapped
  %more = icmp samesign ult i32 %i, 9
  br i1 %frozen, label %late, label %done

never:
  unreachable

done:
  ret void
}

!llvm.module.flags = !{!4}
!llvm.dbg.cu = !{!9}

!0 = !{i32 64, i32 1, i32 1}
!1 = !{!"exec"}
!2 = !{float 2.5}
!3 = !{i32 1}
!4 = !{i32 2, !"Debug Info Version", i32 3}
!5 = distinct !DISubprogram(name: "kernel", file: !8, line: 3, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !9)
!6 = !DILocation(line: 4, column: 2, scope: !5)
!7 = !DILocation(line: 9, column: 1, scope: !10)
!8 = !DIFile(filename: "k.c", directory: "src")
!9 = distinct !DICompileUnit(language: DW_LANG_C, file: !8, emissionKind: LineTablesOnly)
!10 = distinct !DILexicalBlock(scope: !5, file: !DIFile(filename: "k.h", directory: "src"))
