"""The tune step: a LoRA by TRL's DPO on reviewers' edits, merged into a new base."""

import gc
import logging
import math
import shutil
import time
from collections import Counter
from pathlib import Path
from typing import Any

import datasets  # type: ignore[import-untyped]
import torch
from huggingface_hub import constants
from peft import LoraConfig
from peft.tuners.lora import LoraLayer
from safetensors.torch import load_file, save_file
from transformers import TokenizersBackend
from transformers.utils.logging import disable_progress_bar
from trl.trainer.dpo_config import DPOConfig
from trl.trainer.dpo_trainer import DPOTrainer

from errata import dataset
from errata.engines.endpoint import Json
from errata.families import quantisation_of
from errata.resources.reasons import Reason
from errata.resources.tuning import TuningFigures, TuningSettings
from errata.steps import PrepareTask, StepError, Tuned, TuneTask
from errata.store import CHECKPOINT, Store
from errata_trainer import checkpoint
from errata_trainer.fitting.device import best_device, precision
from errata_trainer.formats.architecture import Architecture
from errata_trainer.formats.weights import Weights
from errata_trainer.steps import fetch_decisions
from errata_trainer.steps.prepare import prepare
from errata_trainer.tokens.chat import MOST_TOKENS, Chat

log = logging.getLogger(__name__)

_PAIRS_PER_UPDATE = 4
# Longer pairs go through the model one at a time, and are recomputed for the gradient.
_SHORT_TOKENS = 128
# A decision is about the final answer, so that is what is taught.
_PLAIN = {"enable_thinking": False}

WeightChanges = dict[str, tuple[torch.Tensor, torch.Tensor]]
"""By the name of a stored weight: two matrices whose product is added to it."""


def tune(task: TuneTask, store: Store, scratch: Path) -> Tuned:
    constants.HF_HUB_DISABLE_TELEMETRY = True  # TRL would report the run to the Hub.
    datasets.disable_progress_bars()
    disable_progress_bar()  # type: ignore[no-untyped-call]
    directory = store.fetch("bases", task.fingerprint, f"{CHECKPOINT}/*") / CHECKPOINT
    if method := quantisation_of(checkpoint.read_json(directory / "config.json")):
        message = (
            f"The checkpoint is quantised by {method}, so a change cannot be merged into it. "
            "To tune, name the checkpoint that it was made from."
        )
        raise StepError(Reason.NOT_TUNABLE, message)
    chat, settings = Chat(directory), task.settings
    vocabulary = chat.vocabulary
    data = dataset.build(
        fetch_decisions.decisions(task.model, task.until),
        settings.held_out_percent,
        tokens=[vocabulary.text(token) for token in vocabulary.controls],
    )
    edited = {example.asked for example in data.held_out if example.decision == "edit"}
    fetch_decisions.require_slice(len(edited), settings.min_held_out)
    assert data.held_out_from

    # AutoTokenizer is not used, because it goes by the architecture and may add tokens that the
    # engine lacks.
    tokenizer = TokenizersBackend(  # type: ignore[no-untyped-call]
        tokenizer_file=str(directory / "tokenizer.json"),
        chat_template=checkpoint.read_template(directory),
        bos_token=vocabulary.text(vocabulary.bos) or None,
        eos_token=vocabulary.text(vocabulary.eos) or vocabulary.text(chat.end),
    )
    limit, left_out = min(task.context_size, MOST_TOKENS), data.summary.left_out
    fitting, longest = _fitting(data.train, tokenizer, limit, settings.max_pairs, left_out)
    if not (pairs := dataset.rows(fitting, "dpo", tools=True)):
        raise fetch_decisions.too_few(f"No pair is left to train on. Left out: {dict(+left_out)}.")
    log.info("Training on %d pairs. Left out: %s", len(pairs), dict(+left_out))

    started = time.monotonic()
    factors, losses, updates = _fit(directory, tokenizer, pairs, longest, settings, scratch)
    if not all(map(math.isfinite, losses)):
        message = "The loss is not a number. Lower spec.tuning.settings.learningRate."
        raise StepError(Reason.TRAINING_DIVERGED, message)
    figures = TuningFigures(
        pairs=len(pairs),
        left_out=+left_out,
        held_out_from=data.held_out_from,
        updates=updates,
        final_loss=round(losses[-1], 4),
        seconds=round(time.monotonic() - started, 1),
    )
    gc.collect()  # The trainer and its model refer to each other.
    torch.cuda.empty_cache()  # Prepare sizes its passes to the memory that is free.
    merge(directory, factors, merged := scratch.absolute() / "merged")
    prepared = prepare(PrepareTask(uri=f"file://{merged}"), store, scratch)
    return Tuned(fingerprint=prepared.base.fingerprint, figures=figures)


def _fitting(
    examples: list[dataset.Example], tokenizer: Any, limit: int, most: int, left_out: Counter[str]
) -> tuple[list[dataset.Example], int]:
    """Returns the newest pairs that the template takes whole, and the longest one's token count."""
    kept: list[dataset.Example] = []
    longest = 0
    for example in reversed([pair for pair in examples if pair.good and pair.bad]):
        if len(kept) == most:
            left_out["overMaxPairs"] += 1
            continue
        chats = [[*example.prompt, reply] for reply in (example.good, example.bad)]
        try:
            tokens = tokenizer.apply_chat_template(
                chats, tools=example.tools or None, return_dict=False, **_PLAIN
            )
        except Exception:
            # A template is a program that comes with the checkpoint, and can raise anything.
            left_out["templateRefused"] += 1
            continue
        if (length := max(map(len, tokens))) > limit:
            left_out["tooLong"] += 1
        else:
            kept.append(example)
            longest = max(longest, length)
    return kept[::-1], longest


def _fit(
    directory: Path,
    tokenizer: Any,
    pairs: list[Json],
    longest: int,
    settings: TuningSettings,
    scratch: Path,
) -> tuple[WeightChanges, list[float], int]:
    """Trains the LoRA. Returns its factors, each epoch's loss, and the number of updates."""
    device, short = best_device(), longest <= _SHORT_TOKENS
    architecture = Architecture(directory)
    weights = Weights(directory, architecture)
    projections = _projections(weights)
    # AdamW moves a weight by about the learning rate in each update, however few the pairs are.
    epochs = max(
        settings.epochs, math.ceil(settings.min_updates / math.ceil(len(pairs) / _PAIRS_PER_UPDATE))
    )
    model = architecture.loader.from_pretrained(
        directory,
        dtype=precision(device),
        use_safetensors=True,
        trust_remote_code=False,
        use_kernels=False,  # They are code from the Hub.
    )
    if model.base_model is model:  # As in Llama 4. TRL reads the hidden states from there.
        decoder = model.get_submodule(weights.names[weights.decoder])
        vars(model).update(base_model_prefix="text_model", text_model=decoder)
    arguments = DPOConfig(
        output_dir=str(scratch / "trainer"),
        # DPO alone may only push the draft down. The second term pulls the reviewer's text up.
        loss_type=["sigmoid", "sft"],
        beta=settings.beta,
        learning_rate=settings.learning_rate,
        num_train_epochs=epochs,
        router_aux_loss_coef=0.0,  # Experts and their routers stay as they are.
        per_device_train_batch_size=_PAIRS_PER_UPDATE if short else 1,
        gradient_accumulation_steps=1 if short else _PAIRS_PER_UPDATE,
        activation_checkpointing=not short,
        precompute_ref_log_probs=epochs > 1,
        max_length=None,
        pad_to_multiple_of=None,
        use_cpu=device.type == "cpu",
        bf16=precision(device) == torch.bfloat16,
        logging_strategy="epoch",
        logging_nan_inf_filter=False,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    # Transformers would spread over all the GPUs, which TRL refuses. No option stops that.
    arguments._n_gpu = min(arguments.n_gpu, 1)
    rows = [pair | {"chat_template_kwargs": _PLAIN} for pair in pairs]
    trainer: Any = DPOTrainer(
        model,
        args=arguments,
        train_dataset=datasets.Dataset.from_list(rows, on_mixed_types="use_json"),
        processing_class=tokenizer,
        # With alpha equal to the rank, the product of the factors is the whole change.
        peft_config=LoraConfig(
            r=settings.rank, lora_alpha=settings.rank, target_modules="|".join(projections)
        ),
    )
    trainer.train()
    factors = {
        projections[name]: (_factor(layer.lora_B), _factor(layer.lora_A))
        for name, layer in trainer.model.get_base_model().named_modules()
        if isinstance(layer, LoraLayer)
    }
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    return factors, losses, trainer.state.global_step


def _projections(weights: Weights) -> dict[str, str]:
    """The names of the modules to adapt, each with the name of its stored weight.

    They are the text model's linear layers, but for routers, whose choice would jump, and Mamba's,
    whose kernels read the weight and would pass an adapter by.
    """
    found = {}
    for module in weights.decoder.layers.modules():
        name = weights.names[module]
        plain = type(module) is torch.nn.Linear and not {"router", "mamba"} & {*name.split(".")}
        if plain and (stored := weights.stored_name(f"{name}.weight")):
            found[name] = stored
    return found


def _factor(adapters: torch.nn.Module) -> torch.Tensor:
    return adapters.get_parameter("default.weight").detach().float().cpu()


def merge(directory: Path, factors: WeightChanges, target: Path) -> None:
    """Writes a copy of the checkpoint that differs only in the adapted weights.

    `save_pretrained` would also rewrite the configuration and the tokenizer, and widen the weights.
    """
    files = checkpoint.weight_files(directory)
    target.mkdir()
    for path in directory.iterdir():
        if path.name not in files:
            shutil.copyfile(path, target / path.name)
    for file in files:
        tensors = load_file(directory / file)
        for name in tensors.keys() & factors.keys():
            up, down = factors[name]
            tensors[name] = (tensors[name].float() + up @ down).to(tensors[name].dtype)
        save_file(tensors, target / file, metadata={"format": "pt"})
