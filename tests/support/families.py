"""A tiny random checkpoint of each listed family, with the features of its published models."""

from pathlib import Path

from tests.support.checkpoints import Language, small_language, write_checkpoint

_WINDOW = {"sliding_window": 16}
_GRANITE = {
    "embedding_multiplier": 12.0,
    "residual_multiplier": 0.22,
    "attention_multiplier": 0.0625,
    "logits_scaling": 6.0,
    "tie_word_embeddings": True,
}
_EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
_QWEN_EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 64}
_QWEN3_5 = {
    "num_hidden_layers": 4,
    "head_dim": 32,
    "linear_key_head_dim": 32,
    "linear_value_head_dim": 32,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "rope_parameters": {"rope_type": "default", "rope_theta": 1e7, "partial_rotary_factor": 0.25}
    | {"mrope_section": [2, 1, 1], "mrope_interleaved": True},
}
_GEMMA = {"head_dim": 32, "query_pre_attn_scalar": 32, **_WINDOW}
_GEMMA4 = {
    "head_dim": 32,
    "global_head_dim": 64,
    "num_hidden_layers": 4,
    "layer_types": ["sliding_attention", "full_attention"] * 2,
    "final_logit_softcapping": 30.0,
    "hidden_size_per_layer_input": 0,
    "pad_token_id": 0,
    **_WINDOW,
}
_YARN = {"rope_type": "yarn", "rope_theta": 1e5, "factor": 4.0, "beta_fast": 32.0, "beta_slow": 1.0}
_YARN |= {"original_max_position_embeddings": 128}
_MINISTRAL = {
    "head_dim": 32,
    "rope_parameters": _YARN | {"mscale": 1.0, "mscale_all_dim": 1.0, "llama_4_scaling_beta": 0.1},
}
_LLAMA4 = {
    "head_dim": 32,
    "num_hidden_layers": 4,
    "intermediate_size_mlp": 512,
    "num_local_experts": 4,
}
_SIGHT = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
_SIGHT |= {"num_attention_heads": 2}
_LLAMA4_SIGHT = dict.fromkeys(
    ("vision_output_dim", "projector_input_dim", "projector_output_dim"), 32
)
_QWEN_SIGHT = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2}
_QWEN_SIGHT |= {"out_hidden_size": 64}


def _inside(wrapper, vision):
    return {"wrapper": {"model_type": wrapper, "vision_config": vision}}


# By a name for the test: the family's `model_type`, and what differs from the other tiny models.
MODELS = {
    "llama": ("llama", {}),
    "mistral": ("mistral", {}),
    "qwen2": ("qwen2", {}),
    "qwen3": ("qwen3", {}),
    "ministral3": ("ministral3", _MINISTRAL),
    "mistral3": ("ministral3", _MINISTRAL | _inside("mistral3", _SIGHT | {"head_dim": 16})),
    "qwen3_moe": ("qwen3_moe", _QWEN_EXPERTS | {"norm_topk_prob": True}),
    "qwen3_5": ("qwen3_5_text", _QWEN3_5 | _inside("qwen3_5", _QWEN_SIGHT)),
    "qwen3_5_moe": (
        "qwen3_5_moe_text",
        _QWEN3_5 | _QWEN_EXPERTS | _inside("qwen3_5_moe", _QWEN_SIGHT),
    ),
    "gemma2": ("gemma2", _GEMMA),
    "gemma3": ("gemma3_text", _GEMMA | {"num_hidden_layers": 6} | _inside("gemma3", _SIGHT)),
    "gemma4": ("gemma4_text", _GEMMA4 | _inside("gemma4", None)),
    "gemma4-per-layer": (
        "gemma4_text",
        _GEMMA4
        | {"hidden_size_per_layer_input": 32, "num_kv_shared_layers": 2}
        | {"vocab_size_per_layer_input": None},
    ),
    "gemma4-experts": (
        "gemma4_text",
        _GEMMA4
        | {"enable_moe_block": True, "num_experts": 4, "top_k_experts": 2}
        | {"moe_intermediate_size": 64},
    ),
    "gpt_oss": (
        "gpt_oss",
        _EXPERTS | _WINDOW | {"intermediate_size": 64, "rope_parameters": _YARN},
    ),
    "phi3": ("phi3", {"original_max_position_embeddings": 512}),
    "granite": ("granite", _GRANITE),
    "granitemoe": ("granitemoe", _GRANITE | _EXPERTS | {"intermediate_size": 64}),
    "granitemoehybrid": (
        "granitemoehybrid",
        _GRANITE
        | _EXPERTS
        | {"num_hidden_layers": 3, "layer_types": ["mamba", "attention", "mamba"]}
        | {"intermediate_size": 64, "shared_intermediate_size": 512}
        | {"mamba_n_heads": 4, "mamba_d_state": 16, "mamba_chunk_size": 16}
        | {"position_embedding_type": "nope"},
    ),
    "smollm3": ("smollm3", {"num_hidden_layers": 4}),
    "olmo2": ("olmo2", {}),
    "olmo3": ("olmo3", _WINDOW | {"num_hidden_layers": 4}),
    "llama4": ("llama4_text", _LLAMA4 | _inside("llama4", _SIGHT | _LLAMA4_SIGHT)),
}


def write_family(directory: Path, name: str, language: Language | None = None, **changes) -> Path:
    kind, settings = MODELS[name]
    language = language or small_language()
    if "vocab_size_per_layer_input" in settings:
        settings = settings | {"vocab_size_per_layer_input": language.tokenizer.get_vocab_size()}
    return write_checkpoint(directory, kind, language, **settings | changes)
