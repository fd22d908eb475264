"""The check that lists an architecture: export an adapter, fuse it, reload, compare with PEFT."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
from peft import PeftModel

from errata.gguf.fuse import fuse
from errata.store import ADAPTER_GGUF, BASE_GGUF
from errata_trainer.export import Lora, export
from tests.trainer.bench import Bench, ask

LIMIT = 0.01


def random_adapter(bench: Bench, projections: tuple[str, ...], size: float = 1) -> str:
    torch.manual_seed(1)
    loras = {
        name.removesuffix(".weight"): Lora(
            torch.randn(4, shape[1]) / shape[1] ** 0.5, torch.randn(shape[0], 4) * size / 2
        )
        for name, shape in bench.architecture().shapes.items()
        if name.endswith(tuple(f".{projection}.weight" for projection in projections))
        and name.replace("language_model.", "").startswith("model.layers.")
    }
    staged = Path(tempfile.mkdtemp(dir=bench.root))
    digest = export(loras, bench.architecture(), bench.base.fingerprint, staged).digest
    bench.store.publish(staged, "adapters", digest)
    return digest


@torch.no_grad()
def error(
    bench: Bench, digest: str, base: torch.nn.Module, reload: Callable[[Path], torch.nn.Module]
) -> float:
    """The largest gap between two logits, over the largest change that the adapter makes to one."""
    ids = torch.tensor([bench.chat().prompt(ask("Who was the second person to walk on the Moon?"))])
    adapter, fused = bench.store.path("adapters", digest), bench.root / "fused.gguf"
    fuse(bench.directory / BASE_GGUF, adapter / ADAPTER_GGUF, fused)
    plain = base(ids).logits
    expected = PeftModel.from_pretrained(base, adapter)(ids).logits
    return float(
        (reload(fused)(ids).logits - expected).abs().max() / (expected - plain).abs().max()
    )
