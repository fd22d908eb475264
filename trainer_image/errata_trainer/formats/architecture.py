"""The supported architectures, and how their tensors are named and laid out in GGUF."""

from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any

import gguf
import torch
import transformers
from transformers import CONFIG_MAPPING, AutoConfig, PreTrainedConfig

from errata.families import Family
from errata.resources.reasons import Reason
from errata_trainer.checkpoint import NotRepairable, invalid, read_json, unsupported
from errata_trainer.formats import listed

COMMONEST = ("llama", "mistral", "qwen2", "qwen3")
# Transformers imports a configuration's class only on first use, which takes a second. Using them
# here has that done once, before local mode forks its steps.
for _kind in COMMONEST:
    CONFIG_MAPPING[_kind]
HEAD = "lm_head.weight"
# The key that holds the GGUF architecture's name, in a config.json that was made from a GGUF file.
GGUF_NAME = "errata_gguf_architecture"
# This is Mistral 7B v0.1's window. Neither llama.cpp nor training applies a window, and that makes
# no difference to a text that is shorter than it.
_LEAST_WINDOW = 4096
_FULL = "full_attention"
_NO_ROPE_PERIOD = 4


class Architecture:
    """A checkpoint's configuration. It is refused unless its family is listed."""

    def __init__(self, directory: Path) -> None:
        raw = read_json(directory / "config.json")
        self.family, self.whole_config = _read_config(directory, raw)
        self.config = config = self.whole_config.get_text_config(decoder=True)
        """The text model's configuration. That model may stand inside a vision model."""
        self.wrapped = config is not self.whole_config
        self.name = listed.claimed_name(raw) if self.wrapped else self.family.name
        self.rope = dict(config.rope_parameters or {})
        self._refuse_variants()

    @property
    def head_size(self) -> int:
        config = self.config
        stated = getattr(config, "head_dim", None)
        return int(stated or config.hidden_size // config.num_attention_heads)

    @property
    def loader(self) -> Any:
        """The class whose `from_pretrained` names the modules as the engines expect."""
        auto = "AutoModelForImageTextToText" if self.wrapped else "AutoModelForCausalLM"
        return getattr(transformers, auto)

    @property
    def model_class(self) -> Any:
        """The model's class in Transformers.

        The first use imports its modules, which takes a second.
        """
        return self.loader._model_mapping[type(self.whole_config)]

    def skeleton(self, **options: Any) -> Any:
        """Builds the model's modules, without weights."""
        try:
            with torch.device("meta"):
                return self.loader.from_config(deepcopy(self.whole_config), **options)
        except (ArithmeticError, RuntimeError, TypeError) as error:
            raise invalid(f"The sizes do not make a {self.name}: {error}"[:300]) from error

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of every tensor, including a head that is tied to the embedding."""
        return {name: tuple(tensor.shape) for name, tensor in self.skeleton().state_dict().items()}

    @cached_property
    def gguf_name(self) -> str:
        """The architecture that llama.cpp's converter gives the model. An adapter must have it."""
        if named := getattr(self.config, GGUF_NAME, None):
            return str(named)
        if self.family.recurrent == "mamba" and set(self.config.layer_types) == {_FULL}:
            return "granitemoe" if self.config.num_experts_per_tok else "granite"
        return "mistral3" if self.whole_config.model_type == "mistral3" else self.family.gguf

    def tensor_name(self, name: str) -> str:
        """Returns a tensor's name in a GGUF file, which holds the text model alone."""
        own = name.replace("language_model.", "")
        if "shared_mlp" in own and not self.config.num_local_experts:
            own = own.replace("shared_mlp.output_linear", "mlp.down_proj")
        mapped = self._names.get_name(own, try_suffixes=(".weight", ".bias"))
        if mapped is None:
            raise unsupported(f"The tensor {name} has no place in a {self.name} model.")
        return mapped

    @cached_property
    def _names(self) -> gguf.TensorNameMap:
        kinds = {name: kind for kind, name in gguf.MODEL_ARCH_NAMES.items()}
        return gguf.get_tensor_name_map(kinds[self.gguf_name], self.config.num_hidden_layers)

    def arrange(self, name: str, rows: torch.Tensor) -> torch.Tensor:
        """Puts the output rows of a weight, a bias or a LoRA's B in the engine's order.

        For Llama and its kin the engine rotates neighbouring pairs of Q and K, where Transformers
        pairs each element with the one half a head away.
        """
        if not self.family.permuted or name.split(".")[-2] not in ("q_proj", "k_proj"):
            return rows
        halves = rows.reshape(-1, 2, self.head_size // 2, *rows.shape[1:])
        return halves.transpose(1, 2).reshape(rows.shape)

    def _refuse_variants(self) -> None:
        """Refuses settings that a GGUF file cannot express, and that the engine would ignore."""
        config, family = self.config, self.family
        listed.require_ropes(family, {"rope_parameters": self.rope})
        window = config.sliding_window if config.model_type == "mistral" else None
        setting = "hidden_activation" if hasattr(config, "hidden_activation") else "hidden_act"
        activation = getattr(config, setting)
        full = [kind == _FULL for kind in getattr(config, "layer_types", None) or []]
        rotated = getattr(config, "no_rope_layers", None) or []
        variants = {
            f"a sliding window of {window} tokens": window is not None
            and window < min(_LEAST_WINDOW, config.max_position_embeddings),
            f"the activation {activation}": activation != getattr(type(config), setting),
            "partial rotary embeddings": self.rope.get("partial_rotary_factor", 1) != 1
            and not (family.recurrent or family.gguf == "phi3"),
            "an unusual order of full and sliding-window or linear attention": family.period
            and full != _every(family.period, len(full)),
            "an unusual order of blocks without rope": [not rope for rope in rotated]
            != _every(_NO_ROPE_PERIOD, len(rotated)),
            "experts whose weights do not add up to 1": not getattr(config, "norm_topk_prob", True),
            "an unusual attention scale": hasattr(config, "query_pre_attn_scalar")
            and config.query_pre_attn_scalar != attention_scalar(config.to_dict()),
            "attention biases": family.gguf == "qwen3" and config.attention_bias,
            "heads that do not add up to its width": family.gguf == "qwen2"
            and self.head_size * config.num_attention_heads != config.hidden_size,
        }
        for variant, used in variants.items():
            if used:
                message = f"This {self.name} uses {variant}, which is not supported."
                raise NotRepairable(Reason.UNSUPPORTED_VARIANT, message)


def attention_scalar(config: dict[str, Any]) -> int:
    """The `query_pre_attn_scalar` that the engine assumes for Gemma 2 and 3, by their depth."""
    is_27b = config["num_hidden_layers"] == (46 if config["model_type"] == "gemma2" else 62)
    per_head = config["hidden_size"] // config["num_attention_heads"]
    return int(per_head if is_27b else config["head_dim"])


def _every(period: int, blocks: int) -> list[bool]:
    return [(block + 1) % period == 0 for block in range(blocks)]


def refuse_own_code(config: dict[str, Any], loader: str = "AutoModelForCausalLM") -> None:
    """Refuses a checkpoint that can only be run with the code that it brings."""
    kind = str(config.get("model_type"))
    # Some, such as Phi-3, still ship code that Transformers and vLLM have since built in. With the
    # commonest families, code of its own means that the model differs from them.
    built_in = kind in CONFIG_MAPPING and kind not in COMMONEST
    if not built_in and {"AutoConfig", loader} & set(config.get("auto_map") or ()):
        raise unsupported("The checkpoint brings its own model code, which Errata never runs.")


def _read_config(directory: Path, raw: dict[str, Any]) -> tuple[Family, PreTrainedConfig]:
    refuse_own_code(raw)
    kind, family = raw.get("model_type"), listed.require_family(raw)
    try:
        config: PreTrainedConfig = AutoConfig.from_pretrained(directory, trust_remote_code=False)
    except Exception as error:
        raise invalid(f"config.json is not a valid {kind} configuration: {error}") from error
    if config.model_type != kind:  # Transformers reads a Mistral with `layer_types` as another.
        raise listed.not_listed(config.model_type)
    return family, config
