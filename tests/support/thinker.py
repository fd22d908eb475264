"""SmolLM2-135M-Instruct, taught to think in Qwen3's format.

`checkpoint()` builds it once and caches it. `python -m tests.support.thinker` prints where.
"""

import hashlib
import json
import random
import re
import shutil
import tempfile
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import torch
import yaml
from filelock import FileLock
from huggingface_hub import snapshot_download
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from errata import data
from errata.cache import cache_directory
from errata.repair import wordings
from errata.resources import Message, Repair, RequestVersion
from errata.text import THINK_TAGS
from errata_trainer.asking import drafts
from errata_trainer.fitting import protected
from errata_trainer.fitting.packing import Tree
from errata_trainer.tokens.chat import Chat
from tests.support import asking

HERE = Path(__file__).parent
MADE_UP = yaml.safe_load((HERE / "thinker.yaml").read_bytes())

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
COMMIT = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
# Special tokens that no chat uses. They become the think tags.
SPARE = ("<jupyter_script>", "<empty_output>")
SEED, UPDATES, FIRST_BLOCK, RANK, RATE, TAG_RATE = 0, 32, 12, 16, 2e-3, 4e-3


@cache
def checkpoint() -> Path:
    target = cache_directory() / "thinker" / _digest()
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                built = Path(scratch, "built")
                _build(built)
                built.rename(target)
    return target


def _digest():
    recipe = [(HERE / f"thinker.{kind}").read_text() for kind in ("py", "jinja")]
    return hashlib.sha256(repr([recipe, _batches()]).encode()).hexdigest()[:16]


def _batches():
    """Lists of (messages, answer, reasoning). Without reasoning, thinking is off."""
    chance = random.Random(SEED)
    known = list(_known())
    chance.shuffle(known)
    known, facts, batches = cycle(known), cycle(MADE_UP["facts"]), []
    for update in range(UPDATES):
        # One system prompt for a batch, so that its drafts share all of their instructions.
        system = chance.choice(MADE_UP["systems"]) if update % 4 == 2 else None
        batch = []
        for explicit, templates in ((True, chance.choice(MADE_UP["facts"])), (False, next(facts))):
            question, answer, sentence = _made_up(chance, templates)
            evidence = answer if explicit else sentence
            asked = drafts.PROMPT.format(evidence=evidence, wording=_reworded(chance, question))
            recalled = f"It is {answer}." if explicit else sentence
            batch.append((_turns(system, asked), answer, f"I recall: {recalled}"))
        for place, (question, answer, sentence) in enumerate(islice(known, 3)):
            turns = _turns(system, question if place else _reworded(chance, question))
            batch.append((turns, answer, f"I recall: {sentence}"))
            if place != 1:
                batch.append((turns, sentence, None))
        batches.append(batch)
    return batches


def _known():
    """The protected prompts whose reply has a short answer: a run of words new to the question."""
    repaired = {fact["question"] for fact in (asking.MOON, asking.RETURNS, asking.HARMFUL)}
    for question, sentence in protected.prompts().items():
        old = {"there", *re.findall(r"\w+", question.casefold()), *data.load("wordings")["filler"]}
        words = re.findall(r"\w+(?:[.,]\w+)*", sentence)
        new = [place for place, word in enumerate(words) if word.casefold() not in old]
        named = [place for place in new if not words[place].islower()] or new
        if question in repaired or not named or not sentence.endswith("."):
            continue
        answer = " ".join(words[named[0] : named[-1] + 1])
        if named[-1] - named[0] < 3 and answer in sentence and question.isascii():
            yield question, answer, sentence


def _made_up(chance, templates):
    def pick(*lists):
        return [chance.choice(MADE_UP[name]) for name in lists]

    place, other = ("".join(pick("openings", "endings")) for _ in range(2))
    fields = {"person": " ".join(pick("given", "family")), "place": place, "other": other}
    fields |= {"year": chance.randrange(1700, 2020), "number": chance.randrange(11, 99)}
    return [template.format(**fields) for template in templates]


def _reworded(chance, question):
    version = RequestVersion(uid="uid", generation=1)
    repair = Repair(name="repair", request=version, question=question, answer="any")
    return chance.choice([*(w for _, w in wordings.prompts(repair)), wordings.held_back(repair)])


def _turns(system, question):
    briefing = [Message(role="system", content=system)] if system else []
    return [*briefing, Message(role="user", content=question)]


def _build(directory):
    wanted = ["config.json", "tokenizer.json", "model.safetensors"]
    source = Path(snapshot_download(REPOSITORY, revision=COMMIT, allow_patterns=wanted))
    directory.mkdir()
    tokenizer = json.loads((source / "tokenizer.json").read_text(encoding="utf-8"))
    tags = []
    for spare, tag in zip(SPARE, THINK_TAGS, strict=True):
        tags.append(tokenizer["model"]["vocab"].pop(spare))
        tokenizer["model"]["vocab"][tag] = tags[-1]
        tokenizer["added_tokens"][tags[-1]] |= {"content": tag, "special": False}
    (directory / "tokenizer.json").write_text(json.dumps(tokenizer))
    described = {"bos_token": "<|im_start|>", "eos_token": "<|im_end|>"}
    described["tokenizer_class"] = "PreTrainedTokenizerFast"
    (directory / "tokenizer_config.json").write_text(json.dumps(described))
    shutil.copyfile(HERE / "thinker.jinja", directory / "chat_template.jinja")
    shutil.copyfile(source / "config.json", directory / "config.json")

    torch.manual_seed(SEED)
    model = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    _teach(model, Chat(directory), tags).to(torch.bfloat16).save_pretrained(directory)


def _teach(model, chat, tags):
    """LoRA on the upper blocks, and the tags' own rows of the embedding, which is the head too."""
    blocks = list(range(FIRST_BLOCK, model.config.num_hidden_layers))
    targets = ["q_proj", "v_proj", "o_proj", "down_proj"]
    lora = LoraConfig(
        r=RANK, lora_alpha=2 * RANK, target_modules=targets, layers_to_transform=blocks
    )
    adapted = get_peft_model(model, lora)
    table = model.get_input_embeddings().weight
    alike = [chat.vocabulary.encode_answer(word)[0] for word in ("Think", "Answer")]
    rows = table[alike].clone().requires_grad_()
    trained = [weight for weight in adapted.parameters() if weight.requires_grad]
    optimizer = torch.optim.Adam(
        [{"params": trained, "lr": RATE}, {"params": [rows], "lr": TAG_RATE}], betas=(0.8, 0.95)
    )
    for update, batch in enumerate(_batches()):
        table.data[tags] = rows.detach()
        examples = [chat.example(*each) for each in batch]
        ids, positions, mask, places, due = _packed(examples)
        states = model.model(input_ids=ids, position_ids=positions, attention_mask=mask)
        hidden = states.last_hidden_state[0, places]
        logits = (hidden @ table.T).index_copy(1, torch.tensor(tags), hidden @ rows.T)
        # The answer's first token is where it would otherwise close its thought again.
        counts = [
            4.0 if n == len(e.thought) else 1.0 for e in examples for n in range(len(e.target))
        ]
        losses = torch.nn.functional.cross_entropy(logits, due, reduction="none")
        loss = (losses * torch.tensor(counts)).mean()
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_([*trained, rows], 1.0)
        for group, rate in zip(optimizer.param_groups, (RATE, TAG_RATE), strict=True):
            group["lr"] = rate * min(1, (update + 1) / 2, 1.5 * (1 - update / UPDATES))
        optimizer.step()
    table.data[tags] = rows.detach()
    return adapted.merge_and_unload()


def _packed(examples):
    tree = Tree()
    for example in examples:
        tree.add(example)
    places = [row for example in examples for row in tree.rows[example]]
    due = torch.tensor([token for example in examples for token in example.target])
    ids, positions = torch.tensor([tree.tokens]), torch.tensor([tree.positions])
    return ids, positions, tree.mask()[None, None], places, due


if __name__ == "__main__":
    print(checkpoint())
