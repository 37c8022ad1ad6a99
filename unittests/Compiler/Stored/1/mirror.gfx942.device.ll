; ModuleID = 'heddle'
source_filename = "heddle"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@shared = internal addrspace(3) global [32 x i8] undef, align 16

; Function Attrs: convergent nounwind
define protected amdgpu_kernel void @heddle_kernel_0(ptr addrspace(1) noalias readonly %0, ptr addrspace(1) %1, ptr addrspace(1) %2, ptr addrspace(1) %3, i64 %4, i64 %5) #0 {
entry:
  %6 = call range(i32 0, 4) i32 @llvm.amdgcn.workitem.id.x()
  %7 = getelementptr i8, ptr addrspace(1) %3, i64 8
  %8 = load i64, ptr addrspace(1) %7, align 8
  %9 = icmp eq i64 %8, 0
  %10 = icmp eq i64 %8, %5
  %11 = or i1 %9, %10
  br i1 %11, label %then, label %common.ret, !prof !1

common.ret:                                       ; preds = %ok4, %then8, %entry, %leave5
  ret void

then:                                             ; preds = %entry
  %12 = zext nneg i32 %6 to i64
  %13 = call range(i32 0, 2147483647) i32 @llvm.amdgcn.workgroup.id.x()
  %14 = zext nneg i32 %13 to i64
  store <2 x i64> zeroinitializer, ptr addrspace(3) @shared, align 16, !tbaa !2
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %15 = shl nuw nsw i64 %14, 2
  %16 = or disjoint i64 %15, %12
  %17 = getelementptr i32, ptr addrspace(1) %0, i64 %16
  %18 = load i32, ptr addrspace(1) %17, align 4, !tbaa !2
  %19 = icmp slt i32 %18, 0
  br i1 %19, label %then1, label %join3

then1:                                            ; preds = %then
  store i64 1, ptr addrspace(3) getelementptr inbounds nuw (i8, ptr addrspace(3) @shared, i32 8), align 8, !tbaa !2
  br label %join3

join3:                                            ; preds = %then, %then1
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %20 = load i64, ptr addrspace(3) getelementptr inbounds nuw (i8, ptr addrspace(3) @shared, i32 8), align 8, !tbaa !2
  %.not = icmp eq i64 %20, 1
  br i1 %.not, label %leave5, label %ok4, !prof !5

leave5:                                           ; preds = %join3
  %21 = add i64 %4, 2
  %22 = cmpxchg ptr addrspace(1) %3, i64 0, i64 %21 syncscope("agent") monotonic monotonic, align 8
  store i64 %5, ptr addrspace(1) %7, align 8
  br label %common.ret

ok4:                                              ; preds = %join3
  %23 = getelementptr i32, ptr addrspace(3) getelementptr inbounds nuw (i8, ptr addrspace(3) @shared, i32 16), i32 %6
  store i32 %18, ptr addrspace(3) %23, align 4, !tbaa !6
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %24 = xor i32 %6, 3
  %25 = getelementptr i32, ptr addrspace(3) getelementptr inbounds nuw (i8, ptr addrspace(3) @shared, i32 16), i32 %24
  %26 = load i32, ptr addrspace(3) %25, align 4, !tbaa !6
  %27 = getelementptr i32, ptr addrspace(1) %1, i64 %16
  store i32 %26, ptr addrspace(1) %27, align 4, !tbaa !6
  %28 = icmp samesign ult i32 %6, 2
  %29 = shl nuw nsw i32 %6, 2
  %30 = add nuw nsw i32 %29, 8
  %31 = select i1 %28, i32 %30, i32 %29
  %32 = call i32 @llvm.amdgcn.ds.bpermute(i32 %31, i32 %18)
  %33 = select i1 %28, i32 %32, i32 0
  %34 = add i32 %18, %33
  %.not10 = icmp eq i32 %6, 3
  %35 = shl nuw nsw i32 %6, 2
  %36 = add nuw nsw i32 %35, 4
  %37 = select i1 %.not10, i32 12, i32 %36
  %38 = call i32 @llvm.amdgcn.ds.bpermute(i32 %37, i32 %34)
  %39 = select i1 %.not10, i32 0, i32 %38
  %40 = add i32 %34, %39
  %41 = call i32 @llvm.amdgcn.readlane.i32(i32 %40, i32 0)
  %42 = icmp eq i32 %6, 0
  br i1 %42, label %then8, label %common.ret

then8:                                            ; preds = %ok4
  %43 = atomicrmw add ptr addrspace(1) %2, i32 %41 syncscope("agent") monotonic, align 4
  br label %common.ret
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: convergent nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #2

; Function Attrs: convergent nocallback nofree nounwind willreturn memory(none)
declare i32 @llvm.amdgcn.ds.bpermute(i32, i32) #3

; Function Attrs: convergent nocallback nofree nounwind willreturn memory(none)
declare i32 @llvm.amdgcn.readlane.i32(i32, i32) #3

attributes #0 = { convergent nounwind "amdgpu-flat-work-group-size"="1,4" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "uniform-work-group-size"="true" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent nocallback nofree nounwind willreturn }
attributes #3 = { convergent nocallback nofree nounwind willreturn memory(none) }

!llvm.module.flags = !{!0}

!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!1 = !{!"branch_weights", i32 1048575, i32 1}
!2 = !{!3, !3, i64 0}
!3 = !{!"0", !4, i64 0}
!4 = !{!"arrays"}
!5 = !{!"branch_weights", i32 1, i32 1048575}
!6 = !{!7, !7, i64 0}
!7 = !{!"1", !4, i64 0}
