; Each work-item adds up the numbers to its id.
	.amdgcn_target "amdgcn-amd-amdhsa--gfx900"
	.set WORD_SHIFT, 2

	.text
	.globl triangle
	.p2align 8
	.type triangle,@function
triangle:
	s_load_dwordx2 s[4:5], s[0:1], 0
	v_lshlrev_b32 v2, WORD_SHIFT, v0
	v_mov_b32 v1, 0
	s_mov_b64 s[2:3], exec
1:	v_add_u32 v1, v1, v0
	v_cmp_ne_u32 vcc, 0, v0
	v_add_u32 v0, -1, v0
	s_and_b64 exec, exec, vcc
	s_cbranch_execnz 1b
	s_mov_b64 exec, s[2:3]
	s_waitcnt lgkmcnt(0)
	global_store_dword v2, v1, s[4:5]
	s_endpgm
	.size triangle, .-triangle

	.rodata
	.p2align 6
	.amdhsa_kernel triangle
		.amdhsa_kernarg_size 8
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
		.amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
	.end_amdhsa_kernel

	.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: triangle
    .symbol: triangle.kd
    .args:
      - { .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global }
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .max_flat_workgroup_size: 256
    .wavefront_size: 64
    .sgpr_count: 12
    .vgpr_count: 3
	.end_amdgpu_metadata
