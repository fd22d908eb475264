"""Tiny checkpoints in each quantised format, encoded here from the formats' descriptions."""

import re
import shutil
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from errata_trainer.checkpoint import WEIGHTS
from tests.support.checkpoints import edit_json

GROUP = 32
FP8 = torch.float8_e4m3fn
# The values of a 4-bit float, by its code.
FP4 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def _fp8(weight, scale):
    codes = (weight / scale).to(FP8)
    return codes, codes.float() * scale


def _fp8_blocks(name, weight):
    scale = weight.unflatten(1, (-1, GROUP)).unflatten(0, (-1, GROUP)).abs().amax(dim=(1, 3)) / 448
    codes, kept = _fp8(weight, scale.repeat_interleave(GROUP, 0).repeat_interleave(GROUP, 1))
    return {name: codes, f"{name}_scale_inv": scale}, kept


def _fp8_whole(name, weight):
    """As AutoFP8 writes it, with a scale for the activations too."""
    codes, kept = _fp8(weight, scale := weight.abs().max() / 448)
    activations = {name.replace(".weight", ".input_scale"): torch.tensor(0.1)}
    return {name: codes, f"{name}_scale": scale, **activations}, kept


def _fp8_rows(name, weight):
    codes, kept = _fp8(weight, scale := weight.abs().amax(dim=1, keepdim=True) / 448)
    return {name: codes, f"{name}_scale": scale}, kept


def _packed(codes, order=range(8)):
    """Eight 4-bit codes to a word, the first in its lowest bits."""
    eights = codes.long().unflatten(-1, (-1, 8))[..., list(order)]
    return (eights << 4 * torch.arange(8)).sum(dim=-1).int()


def _int4(name, weight):
    groups = weight.unflatten(1, (-1, GROUP))
    scale = groups.abs().amax(dim=2, keepdim=True) / 7
    codes = (groups / scale).round()
    return {
        f"{name}_packed": _packed(codes.flatten(1) + 8),
        f"{name}_scale": scale[..., 0],
        f"{name}_shape": torch.tensor(weight.shape),
    }, (codes * scale).flatten(1)


def _awq(name, weight):
    groups, order = weight.unflatten(1, (-1, GROUP)), (0, 2, 4, 6, 1, 3, 5, 7)
    least, most = groups.aminmax(dim=2, keepdim=True)
    scale = ((most - least) / 15).half().float()
    zero = (-least / scale).round().clamp(0, 15)
    codes = (groups / scale + zero).round().clamp(0, 15)
    module = name.removesuffix(".weight")
    return {
        f"{module}.qweight": _packed(codes.flatten(1).T, order),
        f"{module}.qzeros": _packed(zero[..., 0].T, order),
        f"{module}.scales": scale[..., 0].T.half(),
    }, ((codes - zero) * scale).flatten(1).half()


def _mxfp4(name, weight):
    groups = weight.mT.unflatten(2, (-1, GROUP))
    power = (groups.abs().amax(dim=3, keepdim=True) / 6).log2().ceil()
    codes = ((groups / 2**power)[..., None] - FP4).abs().argmin(dim=-1)
    return {
        f"{name}_blocks": (codes[..., ::2] | codes[..., 1::2] << 4).byte(),
        f"{name}_scales": (power[..., 0] + 127).byte(),
    }, (FP4[codes] * 2**power).flatten(2).mT


def _compressed(form, **weights):
    group = {"targets": ["Linear"], "weights": {"symmetric": True, **weights}}
    return {
        "quant_method": "compressed-tensors",
        "format": form,
        "quantization_status": "compressed",
        "ignore": ["lm_head"],
        "config_groups": {"group_0": group},
    }


_PROJECTIONS = r"layers\.\d+\..*_proj\.weight$"
# By a name for the test: the tensors that it covers, its encoder, and its part of config.json.
FORMATS = {
    "fp8-blocks": (
        _PROJECTIONS,
        _fp8_blocks,
        {"quant_method": "fp8", "activation_scheme": "dynamic", "weight_block_size": [GROUP] * 2},
    ),
    "fp8-whole": (_PROJECTIONS, _fp8_whole, {"quant_method": "fp8", "activation_scheme": "static"}),
    "compressed-fp8": (
        _PROJECTIONS,
        _fp8_rows,
        _compressed("float-quantized", num_bits=8, type="float", strategy="channel"),
    ),
    "compressed-int4": (
        _PROJECTIONS,
        _int4,
        _compressed("pack-quantized", num_bits=4, type="int", strategy="group", group_size=GROUP),
    ),
    "awq": (
        _PROJECTIONS,
        _awq,
        {"quant_method": "awq", "bits": 4, "group_size": GROUP, "zero_point": True}
        | {"version": "gemm"},
    ),
    "mxfp4": (
        r"experts\.\w+_proj$",
        _mxfp4,
        {"quant_method": "mxfp4", "modules_to_not_convert": ["model.layers.*.self_attn"]},
    ),
}


def quantise(source: Path, target: Path, form: str) -> Path:
    """Write a quantised copy. The source is left holding the values that the copy stands for."""
    pattern, encode, settings = FORMATS[form]
    shutil.copytree(source, target)
    stored, meant = {}, {}
    for name, weight in load_file(source / WEIGHTS).items():
        covered = re.search(pattern, name)
        parts, kept = encode(name, weight.float()) if covered else ({name: weight}, weight)
        stored |= {key: part.contiguous() for key, part in parts.items()}
        meant[name] = kept.clone().contiguous()
    save_file(stored, target / WEIGHTS, {"format": "pt"})
    save_file(meant, source / WEIGHTS, {"format": "pt"})
    edit_json(target / "config.json", quantization_config=settings)
    return target
