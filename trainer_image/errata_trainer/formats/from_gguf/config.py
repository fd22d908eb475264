"""The config.json that a GGUF file's metadata implies, as the engine reads that metadata."""

from typing import Any

from gguf import GGMLQuantizationType as Quantisation
from transformers import CONFIG_MAPPING

from errata.families import FAMILIES
from errata.gguf.file import Header
from errata.resources.reasons import Reason
from errata_trainer.checkpoint import NotRepairable, invalid
from errata_trainer.formats.architecture import GGUF_NAME, attention_scalar
from errata_trainer.formats.from_gguf import rope
from errata_trainer.formats.listed import not_listed

EMBEDDING, HEAD = "token_embd.weight", "output.weight"
_REQUIRED = {
    "hidden_size": "embedding_length",
    "num_hidden_layers": "block_count",
    "num_attention_heads": "attention.head_count",
    "max_position_embeddings": "context_length",
}
# A family takes those of these settings that its configuration has and the file gives.
_OPTIONAL = {
    "intermediate_size": "feed_forward_length",
    "num_key_value_heads": "attention.head_count_kv",
    "rms_norm_eps": "attention.layer_norm_rms_epsilon",
    "sliding_window": "attention.sliding_window",
    "attn_logit_softcapping": "attn_logit_softcapping",
    "final_logit_softcapping": "final_logit_softcapping",
    "attention_multiplier": "attention.scale",
    "embedding_multiplier": "embedding_scale",
    "residual_multiplier": "residual_scale",
    "logits_scaling": "logit_scale",
    "num_experts": "expert_count",
    "num_local_experts": "expert_count",
    "num_experts_per_tok": "expert_used_count",
    "top_k_experts": "expert_used_count",
    "moe_intermediate_size": "expert_feed_forward_length",
    "shared_expert_intermediate_size": "expert_shared_feed_forward_length",
    "shared_intermediate_size": "expert_shared_feed_forward_length",
    "interleave_moe_layer_step": "interleave_moe_layer_step",
    "num_kv_shared_layers": "attention.shared_kv_layers",
    "hidden_size_per_layer_input": "embedding_length_per_layer_input",
    "linear_conv_kernel_dim": "ssm.conv_kernel",
    "linear_key_head_dim": "ssm.state_size",
    "linear_num_key_heads": "ssm.group_count",
    "linear_num_value_heads": "ssm.time_step_rank",
    "mamba_d_conv": "ssm.conv_kernel",
    "mamba_d_state": "ssm.state_size",
    "mamba_n_groups": "ssm.group_count",
    "mamba_n_heads": "ssm.time_step_rank",
}


def config_of(header: Header) -> dict[str, Any]:
    """Returns the configuration, without the rope factors, which are stored among the weights."""
    kind, tensors = header.architecture, header.tensors
    metadata = {key.removeprefix(f"{kind}."): value for key, value in header.metadata.items()}
    model_type = _model_type(kind, metadata)
    for key in _REQUIRED.values():
        if not isinstance(metadata.get(key), int) or metadata[key] < 1:
            raise invalid(f"The GGUF file gives no number for {kind}.{key}.")
    config: dict[str, Any] = {name: metadata[key] for name, key in _REQUIRED.items()}
    if EMBEDDING not in tensors or config["num_hidden_layers"] > len(tensors):
        raise invalid("The GGUF file lacks tensors that its metadata implies.")
    heads = config["num_attention_heads"]
    config |= {
        "architectures": [FAMILIES[model_type].name],
        "model_type": model_type,
        GGUF_NAME: kind,
        "dtype": dtype_of(header),
        "vocab_size": tensors[EMBEDDING].shape[0],
        "tie_word_embeddings": HEAD not in tensors,
        "num_key_value_heads": heads,
        "head_dim": metadata.get("attention.key_length", config["hidden_size"] // heads),
        # Transformers' defaults are other tokens.
        "bos_token_id": metadata.get("tokenizer.ggml.bos_token_id"),
        "eos_token_id": metadata.get("tokenizer.ggml.eos_token_id"),
        "pad_token_id": None,
    }
    try:
        for name, key in _OPTIONAL.items():
            if key in metadata and hasattr(CONFIG_MAPPING[model_type], name):
                # Where the file gives a value for each block, the first that is not 0 is taken.
                values = metadata[key] if isinstance(metadata[key], list) else [metadata[key]]
                config[name] = next(filter(None, values), 0)
        config["rope_parameters"] = _rope(metadata, config["head_dim"], rope.TENSOR in tensors)
        return config | _particular(header, metadata, config)
    except (LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise variant(f"metadata that {kind} does not usually have ({error!r})") from error


def _model_type(kind: str, metadata: dict[str, Any]) -> str:
    """Returns the family of a GGUF architecture.

    Where several share one, it is the first listed, unless the metadata shows otherwise.
    """
    if kind == "olmo2" and metadata.get("attention.sliding_window"):
        return "olmo3"
    if kind == "mistral3" and not metadata.get("attention.temperature_scale"):
        return "mistral"
    listed = next((name for name, family in FAMILIES.items() if family.gguf == kind), None)
    if listed is None:
        raise not_listed(kind)
    has_experts = any(hasattr(CONFIG_MAPPING[listed], f"num_{x}experts") for x in ("", "local_"))
    if metadata.get("expert_count") and not has_experts:
        raise not_listed(f"{kind} with experts")
    return str(listed)


def _particular(header: Header, metadata: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    """The settings that the file gives in another form, or that the engine takes for granted."""
    tensors, turning = header.tensors, config["rope_parameters"]
    local = {"rope_type": "default", "rope_theta": metadata.get("rope.freq_base_swa", 10_000.0)}
    match config["model_type"]:
        case "llama":
            return {
                "attention_bias": "blk.0.attn_output.bias" in tensors,
                "mlp_bias": "blk.0.ffn_down.bias" in tensors,
            }
        case "mistral" | "qwen2" | "qwen3" | "smollm3":
            return {"sliding_window": None}
        case "ministral3":
            scale = metadata["rope.scaling.yarn_log_multiplier"]
            beta = {"llama_4_scaling_beta": metadata["attention.temperature_scale"]}
            return {"rope_parameters": turning | beta | {"mscale": 1.0, "mscale_all_dim": scale}}
        case "qwen3_moe":
            return {"norm_topk_prob": True, "num_experts": metadata["expert_count"]}
        case "qwen3_5_text" | "qwen3_5_moe_text":
            sections = {"mrope_section": metadata["rope.dimension_sections"][:3]}
            return {
                "num_hidden_layers": metadata["block_count"]
                - metadata.get("nextn_predict_layers", 0),
                "full_attention_interval": metadata.get("full_attention_interval", 4),
                "linear_value_head_dim": metadata["ssm.inner_size"]
                // metadata["ssm.time_step_rank"],
                "rope_parameters": turning | sections | {"mrope_interleaved": True},
            }
        case "gemma2":
            return {"query_pre_attn_scalar": attention_scalar(config)}
        case "gemma3_text":
            return {
                "query_pre_attn_scalar": attention_scalar(config),
                "sliding_window": metadata["attention.sliding_window"],
                "rope_parameters": {"full_attention": turning, "sliding_attention": local},
            }
        case "gemma4_text":
            ropes = {"full_attention": turning, "sliding_attention": local}
            return _gemma4(header, metadata, config) | {"rope_parameters": ropes}
        case "olmo3":
            local["rope_theta"] = metadata.get("rope.freq_base_swa", turning["rope_theta"])
            return {"rope_parameters": {"full_attention": turning, "sliding_attention": local}}
        case "phi3":
            original = metadata["rope.scaling.original_context_length"]
            return {"sliding_window": None, "original_max_position_embeddings": original}
        case "granitemoehybrid":
            kinds = metadata["attention.head_count_kv"]
            rotates = metadata.get("rope.scaling.finetuned", True)
            return {
                "layer_types": ["attention" if heads else "mamba" for heads in kinds],
                "mamba_expand": metadata["ssm.inner_size"] // config["hidden_size"],
                "num_local_experts": metadata.get("expert_count", 0),
                "num_experts_per_tok": metadata.get("expert_used_count", 0),
                "position_embedding_type": "rope" if rotates else "nope",
            }
        case "llama4_text":
            return {
                "intermediate_size": metadata["expert_feed_forward_length"],
                "intermediate_size_mlp": metadata["feed_forward_length"],
                "use_qk_norm": metadata["expert_count"] != 128,
            }
    return {}


def _gemma4(header: Header, metadata: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    sliding, heads = (
        metadata["attention.sliding_window_pattern"],
        metadata["attention.head_count_kv"],
    )
    widths, full = metadata["feed_forward_length"], sliding.index(False)
    return {
        "layer_types": ["sliding_attention" if slides else "full_attention" for slides in sliding],
        "head_dim": metadata["attention.key_length_swa"],
        "global_head_dim": config["head_dim"],
        "num_global_key_value_heads": heads[full] if isinstance(heads, list) else heads,
        "attention_k_eq_v": f"blk.{full}.attn_v.weight" not in header.tensors,
        "use_double_wide_mlp": isinstance(widths, list) and len(set(widths)) > 1,
        "enable_moe_block": bool(metadata.get("expert_count")),
        "vocab_size_per_layer_input": config["vocab_size"],
    }


def _rope(metadata: dict[str, Any], head_size: int, has_factors: bool) -> dict[str, Any]:
    plain = {"rope_type": "default", "rope_theta": metadata.get("rope.freq_base", 10_000.0)}
    if (turned := metadata.get("rope.dimension_count", head_size)) != head_size:
        plain["partial_rotary_factor"] = turned / head_size
    kind = metadata.get("rope.scaling.type", "linear")
    factor = metadata.get("rope.scaling.factor", metadata.get("rope.scale_linear")) or 1
    # Phi-3's follows from its two context lengths, in Transformers too.
    if (
        metadata.get("rope.scaling.attn_factor", 1) != 1
        and metadata["general.architecture"] != "phi3"
    ):
        raise variant("a rope attention factor")
    if kind in ("none", "longrope") or (kind == "linear" and factor == 1):
        return plain
    if kind not in ("linear", "yarn") or has_factors:
        raise variant(f"the rope scaling {kind}")
    scaled = plain | {"rope_type": kind, "factor": float(factor)}
    if kind == "yarn":
        original = metadata.get("rope.scaling.original_context_length", metadata["context_length"])
        scaled["original_max_position_embeddings"] = original
        scaled["beta_fast"] = metadata.get("rope.scaling.yarn_beta_fast", 32.0)
        scaled["beta_slow"] = metadata.get("rope.scaling.yarn_beta_slow", 1.0)
    return scaled


def dtype_of(header: Header) -> str:
    """Returns the dtype to dequantise to: the file's own, or float16 if the file is quantised.

    F16 rounds eight times less than BF16.
    """
    kinds = {tensor.quantisation for tensor in header.tensors.values()} - {Quantisation.F32}
    return "float32" if not kinds else "bfloat16" if kinds == {Quantisation.BF16} else "float16"


def variant(what: str) -> NotRepairable:
    """Returns the error for a file with a feature that Errata cannot train."""
    return NotRepairable(
        Reason.UNSUPPORTED_VARIANT, f"The GGUF file has {what}, which is not supported."
    )
