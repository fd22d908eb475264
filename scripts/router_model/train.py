"""Writes pair-model.safetensors: a LoRA for the pinned entailment model, and a new last layer."""

import argparse
import random
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import peft
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from errata.pinned import ENTAILMENT
from errata_gateway.routing.models.pair_model import REACH, SAME
from errata_gateway.routing.words import dictionary
from errata_gateway.routing.words.text import Reader
from scripts.router_model import SHIPPED
from scripts.router_model.examples import Example, Examples

RANK, SCALE = 16, 2
LAYERS = range(3, 12)
WEIGHTS = SHIPPED / "pair-model.safetensors"
FIRST_RATE, SECOND_RATE = 8e-4, 4e-4
EPOCHS = 2
TOKENS_PER_BATCH = 800
LONGEST = 128
# A false route costs more than a missed one.
NEAR_MISS_WEIGHT = 1.5

Encoded = tuple[list[int], Example]


def network() -> peft.PeftModel:
    model = AutoModelForSequenceClassification.from_pretrained(
        ENTAILMENT.repository, revision=ENTAILMENT.commit
    )
    # A shorter table of distances, as in graph.py, is quicker to train and to run.
    encoder = model.deberta.encoder
    table = encoder.rel_embeddings.weight
    middle = len(table) // 2
    encoder.rel_embeddings = torch.nn.Embedding.from_pretrained(
        table[middle - REACH :][: 2 * REACH]
    )
    for part in encoder, *(layer.attention.self for layer in encoder.layer):
        part.position_buckets, part.max_relative_positions, part.pos_ebd_size = -1, REACH, REACH
    # "The same" starts as entailment, and "harmless" as no contradiction.
    mixture = torch.tensor([[-0.25, 0.5, -0.25], [-0.1, 0.1, 0.0]])
    head = torch.nn.Linear(model.classifier.in_features, 2)
    head.weight.data, head.bias.data = mixture @ model.classifier.weight.data, torch.zeros(2)
    model.classifier = head
    layers = "|".join(map(str, LAYERS))
    targets = rf".*layer\.({layers})\..*(query_proj|key_proj|value_proj|dense)|pooler\.dense"
    tuned = peft.get_peft_model(
        model, peft.LoraConfig(r=RANK, lora_alpha=RANK * SCALE, target_modules=targets)
    )
    head.requires_grad_(True)
    return tuned.eval()  # Without dropout, which costs a CPU much and so short a training nothing.


def batches(examples: list[Example], seed: int) -> list[list[Encoded]]:
    """Examples of about one length go together, so that little is padding."""
    tokenizer = AutoTokenizer.from_pretrained(ENTAILMENT.repository, revision=ENTAILMENT.commit)
    order, encoded = random.Random(seed), []
    for example in examples:
        texts = example.first, example.second
        turned = example.output == SAME and order.random() < 0.5
        ids = tokenizer(*(reversed(texts) if turned else texts))["input_ids"]
        encoded += [(ids, example)] if len(ids) <= LONGEST else []
    order.shuffle(encoded)
    found: list[list[Encoded]] = [[]]
    for ids, example in sorted(encoded, key=lambda item: len(item[0])):
        if (len(found[-1]) + 1) * len(ids) > TOKENS_PER_BATCH:
            found.append([])
        found[-1].append((ids, example))
    order.shuffle(found)
    return found


def loss_of(model: peft.PeftModel, batch: list[Encoded]) -> torch.Tensor:
    ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(ids) for ids, _ in batch], batch_first=True)
    scores = model(input_ids=ids, attention_mask=ids != 0).logits
    chosen = scores[range(len(batch)), [example.output for _, example in batch]]
    labels = torch.tensor([float(example.label) for _, example in batch])
    weights = torch.where(labels > 0, 1.0, NEAR_MISS_WEIGHT)
    return torch.nn.functional.binary_cross_entropy_with_logits(chosen, labels, weights)


def delta(model: peft.PeftModel) -> Iterator[tuple[str, torch.Tensor, int]]:
    """The trained weights, each with its name in the file and the factor that it has there."""
    for name, weight in model.base_model.model.named_parameters():
        if weight.requires_grad:
            name = name.replace("lora_A.default.weight", "down")
            name = name.replace("lora_B.default.weight", "up")
            yield name, weight.data, SCALE if name.endswith(".up") else 1


def first_stage(reader: Reader, public: Path) -> None:
    torch.manual_seed(0)
    model = network()
    steps = [
        batch
        for epoch in range(EPOCHS)
        for batch in batches(Examples(reader, public, calibrating=False, seed=epoch).all(), epoch)
    ]
    fit(model, steps, FIRST_RATE)


def second_stage(reader: Reader, public: Path) -> None:
    """Teaches the model that most earlier turns of a long chat are harmless."""
    model, saved = network(), load_file(WEIGHTS)
    for name, weight, factor in delta(model):
        weight.copy_(saved[name].float() / factor)
    examples = Examples(reader, public, calibrating=False, seed=EPOCHS).later_turns()
    fit(model, batches(examples, EPOCHS), SECOND_RATE)


def fit(model: peft.PeftModel, steps: list[list[Encoded]], rate: float) -> None:
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(trained, rate, weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 50, 1 - step / len(steps))
    )
    print(f"{sum(map(len, steps))} examples in {len(steps)} steps", flush=True)
    started, recent = time.monotonic(), 0.0
    for step, batch in enumerate(steps, 1):
        loss = loss_of(model, batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        recent += loss.item()
        if step % 50 == 0:
            print(
                f"step {step}: loss {recent / 50:.3f}, {time.monotonic() - started:.0f} s",
                flush=True,
            )
            recent = 0.0
    save_file({name: (weight * factor).half() for name, weight, factor in delta(model)}, WEIGHTS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public", type=Path, help="has pairs.jsonl and wikibigedit.jsonl")
    parser.add_argument("stage", choices=["first", "second"])
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        dictionary.write(Path(folder, dictionary.FILE))
        stage = first_stage if options.stage == "first" else second_stage
        stage(Reader(dictionary.Dictionary(Path(folder))), options.public)


if __name__ == "__main__":
    main()
