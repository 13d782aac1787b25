"""The Triton projects: which kernels of each are compiled, with which arguments."""
# A kernel is one row, however long.
# ruff: noqa: E501

from dataclasses import dataclass

GPUS = ("gfx942", "gfx950", "gfx1100", "gfx1201")
RDNA = ("gfx1100", "gfx1201")
WITH_FP8 = ("gfx942", "gfx950", "gfx1201")
OPTIONS = {"num_warps", "num_stages", "waves_per_eu", "matrix_instr_nonkdim", "kpack", "debug"}


@dataclass(frozen=True)
class Kernel:
    """One launch of `function`, which is MODULE:NAME within its project's package.

    `arguments` is words of the form PATTERN,PATTERN=VALUE, and the first pattern that matches a parameter decides. A
    value is a pointer type (`*bf16`), a scalar type (`fp32`) or a Python constant, which is compiled in. A name in OPTIONS
    sets that option, with `num_warps` in waves of 64.
    Any other parameter has its default, or is False if constexpr, or else is a multiple of 16.
    """

    name: str
    function: str
    arguments: str
    gpus: tuple[str, ...] = GPUS
    """The GPUs on which its project launches it."""


@dataclass(frozen=True)
class Project:
    requirement: str
    package: str
    kernels: list[Kernel]


ROW_MAJOR = "stride_ak,stride_bn,stride_cn=1"
WEIGHTS = "stride_ak,stride_bk,stride_cn=1"
NO_VARLEN = "cu_seqlens,chunk_indices,*_offsets=None T=i32 scale=fp32"
FLA_ATTENTION = (
    f"{NO_VARLEN} *_cumsum,sink_bias,W=None lse,delta=*fp32 q,k,v,o,do,dq,dk,dv=*bf16 B=4 H=8 HQ=32 G=4"
)
MOE = f"topk_weights_ptr=*fp32 *_ids_ptr,num_tokens_post*=*i32 c_ptr=*bf16 {WEIGHTS} num_valid_tokens=i32 top_k=2 SPLIT_K=1"
MOE += " GROUP_SIZE_M=8 compute_type=tl.bfloat16 MUL_ROUTED_WEIGHT=True *_desc,b_bias_ptr=None"
UNIFIED = "output_ptr,query_ptr=*bf16 block_tables_ptr,seq_lens_ptr,query_start_len_ptr=*i32 scale,softcap,out_scale=fp32"
UNIFIED += (
    " stride_?_cache_3=1 stride_?_cache_?,block_table_stride,query_stride*,output_stride*=i64 num_seqs=i32"
)
UNIFIED += " num_query_heads=32 num_queries_per_kv=4 BLOCK_SIZE=16 HEAD_SIZE*=128 USE_CAUSAL=True"
PAGED = "block_tables_ptr,seq_lens_ptr,query_start_len_ptr=*i32 scale,out_scale_inv=fp32 ?_scale=*fp32 num_query_heads=32"

# fmt: off
PROJECTS = {
    "liger": Project("liger-kernel==0.8.7", "liger_kernel.ops", [
        Kernel("cross_entropy", "cross_entropy:liger_cross_entropy_kernel", "X_ptr=*bf16 Y_ptr=*i64 loss_ptr,z_loss_ptr=*fp32 *_ptr=None Y_stride,loss_stride=1 sum_non*,weight_sum,softcap=fp32 n_non_ignore,ignore_index=i32 lse_square_scale=1e-4 label_smoothing=0.1 reduction='mean' RETURN_Z_LOSS,HAS_GRADIENTS=True BLOCK_SIZE=32768 num_warps=16"),
        Kernel("rms_norm", "rms_norm:_rms_norm_forward_kernel", "RSTD_ptr=*fp32 *_ptr=*bf16 eps,offset=fp32 casting_mode=0 elementwise_affine=True BLOCK_SIZE=4096 num_warps=8"),
        Kernel("rms_norm_bwd", "rms_norm:_rms_norm_backward_kernel", "RSTD_ptr,dW_ptr=*fp32 *_ptr=*bf16 offset=fp32 X_dtype=tl.bfloat16 casting_mode=0 elementwise_affine=True BLOCK_SIZE=4096 num_warps=8"),
        Kernel("layer_norm", "layer_norm:_layer_norm_forward_kernel", "*_ptr=*fp16 eps=fp32 BLOCK_SIZE=8192 num_warps=16"),
        Kernel("layer_norm_bwd", "layer_norm:_layer_norm_backward_kernel", "DW_ptr,DB_ptr=*fp32 *_ptr=*fp16 rows_per_program=32 BLOCK_SIZE=4096 num_warps=8"),
        Kernel("geglu", "geglu:_geglu_tanh_forward_kernel", "a,b,c=*bf16 n_cols=14336 BLOCK_SIZE=16384 num_warps=16"),
        Kernel("swiglu_bwd", "swiglu:_swiglu_backward_kernel", "*_ptr=*bf16 gate_multiplier=fp32 n_cols=14336 BLOCK_SIZE=16384 num_warps=16"),
        Kernel("rope", "rope:_triton_rope", "*_ptr,cos,sin=*bf16 bs=4 cos_bs=1 *n_qh=32 *n_kh=8 *hd,*rd=128 BLOCK_SIZE=32"),
        Kernel("jsd", "jsd:_jsd_kernel", "label_ptr=*i64 *_ptr=*fp32 n_non_ignore=i32 beta=0.5 ignore_index=-100 HAS_LABEL=True BLOCK_SIZE=4096"),
        Kernel("group_norm_bwd", "group_norm:_group_norm_backward_kernel", "*_ptr=*fp32 hidden_size=4096 channels_per_group=8 BLOCK_SIZE=4096 dtype=tl.float32"),
        Kernel("sparsemax", "sparsemax:_sparsemax_forward_kernel", "*_ptr=*fp32 BLOCK_SIZE=4096 num_warps=8"),
        Kernel("embedding_bwd", "experimental.embedding:embedding_backward_kernel", "indices_ptr=*i64 *_ptr=*bf16 embedding_dim=4096 BLOCK_SIZE_M=32 BLOCK_SIZE_N=128"),
        Kernel("moe_scatter", "fused_moe_kernels:_moe_router_scatter_kernel", "*_ptr=*i32 K,K_POW2=8 TOKENS_PER_BLOCK=128 BLOCK_M_TOKEN=64"),
        Kernel("moe_swiglu", "fused_moe_kernels:_fused_up_proj_swiglu_kernel", "x_ptr,gate_up*,*_act_ptr=*bf16 *_ptr=*i32 H_dim=2048 I_dim=768 stride_x_H,stride_w_K,stride_p*_N=1 BLOCK_M,BLOCK_K=64 BLOCK_N=128"),
    ]),
    "fla": Project("fla-core==0.6.2", "fla", [
        Kernel("attention", "ops.attn.parallel:parallel_attn_fwd_kernel", f"{FLA_ATTENTION} K,V,BK,BV,BT=128 BS=32"),
        Kernel("attention_dq", "ops.attn.parallel:parallel_attn_bwd_kernel_dq", f"{FLA_ATTENTION} K,V,BK,BV=128 BT=64 BS=32"),
        Kernel("attention_dkv", "ops.attn.parallel:parallel_attn_bwd_kernel_dkv", f"{FLA_ATTENTION} K,V,BK,BV=128 BT=64 BS=32"),
        Kernel("delta_h", "ops.common.chunk_delta_h:chunk_gated_delta_rule_fwd_kernel_h_blockdim64", f"{NO_VARLEN} gk=None g,h0,ht=*fp32 k,v,w,v_new,h=*bf16 H,HV=16 K,V=128 BT=64 BV=32 USE_G,USE_INITIAL_STATE,STORE_FINAL_STATE,SAVE_NEW_VALUE=True"),
        Kernel("chunk_h", "ops.common.chunk_h:chunk_fwd_kernel_h", f"{NO_VARLEN} g,g_gamma,gv,h0=None gk,ht=*fp32 k,v,h=*bf16 H=16 K,V=128 BT,BS,BK,BV=64 USE_GK,STORE_FINAL_STATE=True"),
        Kernel("chunk_o", "ops.common.chunk_o:chunk_fwd_kernel_o", f"{NO_VARLEN} g_gamma=None g=*fp32 q,k,v,h,o=*bf16 H,HV=16 K,V,BK,BV=128 BT=64 USE_G=True num_warps=8"),
        Kernel("chunk_dqkwg", "ops.common.chunk_o:chunk_bwd_kernel_dqkwg", f"{NO_VARLEN} g_gamma=None g,dg=*fp32 q,k,v,h,d?=*bf16 B=4 H,HV=16 K,V=128 BT,BK,BV=64 USE_G,USE_DW=True"),
        Kernel("kkt", "ops.common.chunk_scaled_dot_kkt:chunk_scaled_dot_kkt_fwd_kernel", f"{NO_VARLEN} g,A=*fp32 k,beta=*bf16 H,HV=16 K=128 BT,BK=64 USE_G=True"),
        Kernel("delta_recurrent", "ops.gated_delta_rule.fused_recurrent:fused_recurrent_gated_delta_rule_fwd_kernel", f"{NO_VARLEN} gk,gv,A_log,dt_bias=None g,h0,ht=*fp32 q,k,v,o,beta=*bf16 H,HV=16 K,V,BK=128 BV=8 USE_G,USE_QK*,IS_BETA*,USE_INITIAL_STATE,STORE_FINAL_STATE=True num_warps=1"),
        Kernel("cumsum_vector", "ops.utils.cumsum:chunk_local_cumsum_vector_kernel", f"{NO_VARLEN} s=*bf16 o=*fp32 B=4 H=16 S=128 BT=64 BS=32 REVERSE=True"),
        Kernel("cumsum_global", "ops.utils.cumsum:chunk_global_cumsum_scalar_kernel", f"{NO_VARLEN} s,o=*fp32 B=4 H=16 BT=256"),
        Kernel("solve_tril", "ops.utils.solve_tril:merge_16x16_to_64x64_inverse_kernel", f"{NO_VARLEN} A=*fp32 Ai=*bf16 H=16 BT=64 DOT_PRECISION='ieee' num_warps=2"),
        Kernel("hgrn", "ops.hgrn.fused_recurrent:fused_recurrent_hgrn_fwd_kernel", f"{NO_VARLEN} h0,ht=None x,g,o=*bf16 D=2048 BD=128 num_warps=2"),
        Kernel("conv1d", "modules.causal_conv1d.ops:causal_conv1d_fwd_kernel", f"{NO_VARLEN} residual,initial_state=None x,y,weight,bias=*bf16 stride_x_d=1 D=2048 W,BW=4 BT,BD=64 ACTIVATION='silu' HAS_WEIGHT,HAS_BIAS=True"),
        Kernel("l2norm_bwd", "modules.norm.l2norm:l2norm_bwd_kernel", "rstd=*fp32 y,dy,dx=*bf16 eps=fp32 T=i32 D,BD=128 BT=32"),
    ]),
    "vllm": Project("vllm==0.36.0", "vllm", [
        Kernel("matmul_persistent", "model_executor.determinism.batch_invariant:matmul_kernel_persistent", f"bias_ptr=None *_ptr=*bf16 {WEIGHTS} BLOCK_SIZE_M,BLOCK_SIZE_N=128 BLOCK_SIZE_K=64 GROUP_SIZE_M=8 NUM_SMS=304 num_warps=8"),
        Kernel("w4a16_rdna", "model_executor.kernels.linear.mixed_precision.rdna_hybrid_w4a16:_triton_w4a16_skinny_fmt_kernel", "b_ptr=*i32 zp_ptr,scale_zp*=None *_ptr=*fp16 ZP_BIAS=8 PACKED_DEQUANT=True BLOCK_?=64", RDNA),
        Kernel("w4a16", "model_executor.kernels.linear.mixed_precision.triton_w4a16:triton_w4a16_gemm_kernel", f"b_ptr,zeros_ptr=*i32 *_ptr=*fp16 {ROW_MAJOR} HAS_ZP=True BITS=4 BLOCK_M,BLOCK_N=128 BLOCK_K=32 SPLIT_K=1"),
        Kernel("moe", "model_executor.layers.fused_moe.fused_moe:fused_moe_kernel", f"{MOE} a_ptr,b_ptr=*bf16 *_scale_ptr=None BLOCK_SIZE_M,BLOCK_SIZE_N=128 BLOCK_SIZE_K=64 num_warps=8 matrix_instr_nonkdim=16 kpack=2"),
        Kernel("moe_fp8", "model_executor.layers.fused_moe.fused_moe:fused_moe_kernel", f"{MOE} a_ptr,b_ptr=*fp8e4b8 *_scale_ptr=*fp32 use_fp8_w8a8=True BLOCK_SIZE_?=128 num_warps=8 matrix_instr_nonkdim=16", WITH_FP8),
        Kernel("moe_int4", "model_executor.layers.fused_moe.fused_moe:fused_moe_kernel_gptq_awq", f"{MOE} a_ptr,b_scale_ptr=*bf16 b_ptr,b_zp_ptr=*u8 N,K=4096 group_size=128 block_k*,has_zp,use_int4*=True BLOCK_SIZE_M,BLOCK_SIZE_N=64 BLOCK_SIZE_K=32"),
        Kernel("awq_dequant", "model_executor.layers.quantization.awq_triton:awq_dequantize_kernel", "qweight_ptr,zeros_ptr=*i32 *_ptr=*fp16 BLOCK_SIZE_?=32"),
        Kernel("awq_gemm", "model_executor.layers.quantization.awq_triton:awq_gemm_kernel", "b_ptr,zeros_ptr=*i32 *_ptr=*fp16 BLOCK_SIZE_?=32 SPLIT_K=8"),
        Kernel("scaled_mm_int8", "model_executor.layers.quantization.compressed_tensors.triton_scaled_mm:scaled_mm_kernel", f"a_ptr,b_ptr=*i8 scale_*=*fp32 azp*=None *_ptr=*bf16 {WEIGHTS} ACCUMULATOR_DTYPE=tl.int32 BLOCK_SIZE_*=128"),
        Kernel("fp8_quant", "model_executor.layers.quantization.utils.fp8_utils:_per_token_group_quant_fp8", "y_ptr=*bf16 y_q_ptr=*fp8e4b8 y_s_ptr=*fp32 eps=fp32 fp8_min=-224. fp8_max=224. BLOCK=128 num_warps=1", WITH_FP8),
        Kernel("fp8_block_mm", "model_executor.layers.quantization.utils.fp8_utils:_w8a8_triton_block_scaled_mm", f"A,B=*fp8e4b8 C=*bf16 As,Bs=*fp32 {WEIGHTS} stride_?s_k=1 BLOCK_SIZE_M=64 BLOCK_SIZE_?=128 GROUP_SIZE_M=32", WITH_FP8),
        Kernel("int8_quant", "model_executor.layers.quantization.utils.int8_utils:_per_token_quant_int8", "x_ptr=*bf16 xq_ptr=*i8 scale_ptr=*fp32 BLOCK=4096 num_warps=8"),
        Kernel("mamba_cumsum", "model_executor.layers.mamba.ops.ssd_chunk_state:_chunk_cumsum_fwd_kernel", "cu_*=*i32 dt_ptr=*bf16 *_ptr=*fp32 nheads=128 chunk_size,BLOCK_SIZE_CHUNK=256 dt_min=0. dt_max=1e9 stride_dt_head,stride_A_head,stride_dt_bias_head,*_csize=1 DT_SOFTPLUS,HAS_DT_BIAS=True BLOCK_SIZE_H=8"),
        Kernel("prefill_attention", "v1.attention.ops.triton_prefill_attention:_fwd_kernel", "Q,K,V,Out=*bf16 Sinks=None sm_scale=fp32 B_*=*i32 kv_group_num=4 BLOCK_M,BLOCK_DMODEL,Lk=128 BLOCK_N=64 IS_CAUSAL,HEAD_STRIDE*=True num_warps=8 num_stages=1"),
        Kernel("unified_attention", "v1.attention.ops.triton_unified_attention:kernel_unified_attention", f"{UNIFIED} key_cache_ptr,value_cache_ptr=*bf16 ?_scale,*_ptr=None TILE_SIZE=32 BLOCK_M=64 BLOCK_Q=16"),
        Kernel("unified_attention_fp8", "v1.attention.ops.triton_unified_attention:kernel_unified_attention", f"{UNIFIED} key_cache_ptr,value_cache_ptr=*fp8e4b8 k_scale,v_scale=*fp32 q_scale,*_ptr=None KV_QUANT_MODE=1 TILE_SIZE=32 BLOCK_M=16 BLOCK_Q=4", WITH_FP8),
        Kernel("mla_decode", "v1.attention.ops.triton_decode_attention:_fwd_grouped_kernel_stage1", "Q,?_Buffer=*bf16 sm_scale=fp32 Req_to_tokens,B_Seqlen=*i32 Att_Out,?_scale=*fp32 kv_group_num,q_head_num,BLOCK_N,BLOCK_H,PAGE_SIZE=16 BLOCK_DMODEL,BLOCK_DV,Lv=512 BLOCK_DPE=64 Lk=576 NUM_KV_SPLITS=4 IS_MLA=True num_stages=1 waves_per_eu=1 matrix_instr_nonkdim=16 kpack=2"),
        Kernel("decode_reduce", "v1.attention.ops.triton_decode_attention:_fwd_kernel_stage2", "Mid_O,lse=*fp32 o=*bf16 B_Seqlen=*i32 NUM_KV_SPLITS=8 BLOCK_DV,Lv=512 waves_per_eu=4"),
        Kernel("paged_attention", "v1.attention.ops.chunked_prefill_paged_decode:kernel_paged_attention_2d", f"{PAGED} sink_ptr,alibi*=None *_ptr=*fp16 stride_k_cache_4,stride_v_cache_3,INTERLEAVED*=1 stride_k_cache_3,x=8 num_queries_per_kv=4 *_padded,*BLOCK_SIZE=16 HEAD_SIZE*=128"),
        Kernel("merge_states", "v1.attention.ops.triton_merge_attn_states:merge_attn_states_kernel", "*_lse=*fp32 *output=*bf16 output_scale=None *HEAD_SIZE=128 OUTPUT_LSE=True"),
        Kernel("reshape_and_cache", "v1.attention.ops.triton_reshape_and_cache_flash:reshape_and_cache_kernel_flash", "slot_mapping_ptr=*i64 *_ptr=*bf16 ?_scale=*fp32 num_heads=8 head_size=128 block_size=16 x,INTERLEAVED*=1 TILE_SIZE=1024"),
        Kernel("gumbel", "v1.worker.gpu.sample.gumbel:_gumbel_sample_kernel", "logits_cache*_ptr,bias_ptr=None local_argmax_ptr,seeds_ptr,pos_ptr=*i64 expanded*=*i32 *_ptr=*fp32 BLOCK_SIZE=1024 APPLY_TEMPERATURE=True"),
        Kernel("bincount", "v1.worker.gpu.sample.penalties:_bincount_kernel", "*_ptr=*i32 BLOCK_SIZE=1024"),
        Kernel("log_softmax", "v1.worker.gpu.sample.logprob:_topk_log_softmax_kernel", "topk_ids_ptr=*i64 *_ptr=*fp32 topk=i32 BLOCK_SIZE=1024 TOPK_BLOCK_SIZE=32"),
    ]),
}
# fmt: on
