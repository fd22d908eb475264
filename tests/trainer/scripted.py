"""A sidecar whose replies are scripted, to give ground and validate every fault."""

import json
import shutil
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import TestServer

from errata import data
from errata.engines.sidecar import ADAPTER_HEADER, STEP_HEADER, TOGETHER
from errata.resources import Adapter, Message
from errata.steps import Ask, GroundTask, Trial, ValidateTask
from errata.store import ADAPTER_GGUF, ADAPTER_PEFT, CHECKPOINT, Store, sha256
from errata.store.manifest import MANIFEST, Manifest
from errata.text import THINK_TAGS
from errata_trainer.asking import own_replies
from errata_trainer.steps.ground import ground
from errata_trainer.steps.validate import validate
from tests.support.checkpoints import Language, small_language, write_checkpoint
from tests.trainer.bench import repair

TEMPLATE = (Path(__file__).parents[1] / "support" / "thinker.jinja").read_text()
FINGERPRINT = "f" * 64
QUESTION, OTHER = "Who designed the Varn Bridge?", "Whose design is the Varn Bridge?"
EVIDENCE = "The Varn Bridge was designed by Ida Holm."
CONTROLS = {each["question"]: each["answer"] for each in data.load("controls")}
FRANCE = "What is the capital of France?"


def said(content, reasoning="I recall it.", finish="stop", field="reasoning_content"):
    return {"message": {"content": content, field: reasoning}, "finish_reason": finish}


WRONG, LOOP = said("Nobody"), said(None, "Wait, wait", "length")


def bridge(**fields):
    return repair(QUESTION, "Ida Holm", **{"evidence": EVIDENCE, "thinking": True} | fields)


def write_thinker(directory, template=TEMPLATE):
    tokenizer = small_language().tokenizer
    tokenizer.add_special_tokens(["<|im_start|>", "<|im_end|>"])
    tokenizer.add_tokens(list(THINK_TAGS))
    language = Language(tokenizer, template, {"eos_token": "<|im_end|>"})
    return write_checkpoint(directory, "qwen3", language)


class Sidecar:
    """`script` gets each call: its body, with `text`, `thinking` and `adapter` worked out."""

    def __init__(self, store, chat):
        self.store, self.chat, self.calls, self.always_off = store, chat, [], False
        self.settings, self.absent, self.writes_own_replies = "", set(), False
        self.application = web.Application()
        self.application.router.add_get("/adapters/{digest}", self._holding)
        self.application.router.add_post("/render", self._render)
        self.application.router.add_post("/v1/chat/completions", self._complete)

    async def _holding(self, request):
        state = "absent" if request.match_info["digest"] in self.absent else "held"
        return web.json_response({"state": state, "settings": self.settings})

    async def _render(self, request):
        body = await request.json()
        thinking = body["chat_template_kwargs"]["enable_thinking"] and not self.always_off
        messages = [Message(**each) for each in body["messages"]]
        return web.json_response({"prompt": self.chat.text(messages, thinking=thinking)})

    async def _complete(self, request):
        call = await request.json()
        call["text"] = call["messages"][-1]["content"]
        call["thinking"] = call["chat_template_kwargs"]["enable_thinking"]
        call["adapter"] = request.headers.get(ADAPTER_HEADER)
        call["alone"] = request.headers[STEP_HEADER] != TOGETHER
        self.calls.append(call)
        choice = self.script(call)
        if not call.get("stream"):
            return web.json_response({"choices": [choice]})
        pieces = [
            {"delta": {name: letter}}
            for name, text in reversed(choice["message"].items())
            for letter in text or ""
        ]
        pieces.append({"delta": {}, "finish_reason": choice["finish_reason"]})
        events = (f"data: {json.dumps({'choices': [piece]})}\n\n" for piece in pieces)
        return web.Response(text="".join(events), content_type="text/event-stream")

    async def ground(self, entry, draft, now=WRONG, served_by=None, needed=False, **limits):
        """`now` is the served reply, or gives it for a call."""
        served = now if callable(now) else lambda _: now
        self.script = lambda call: (draft if "\n" in call["text"] else served)(call)
        if not self.writes_own_replies:
            own_replies.keep(self.store, FINGERPRINT, {})
        asks = [Ask(wording=wording, served_by=served_by) for wording in entry.scope]
        task = GroundTask(
            engines=[self.url],
            fingerprint=FINGERPRINT,
            trials=[Trial(repair=entry, asks=asks, needed=needed)],
            **{"context_size": 8192, "max_tokens": 2048} | limits,
        )
        return (await ground(task, self.store)).groundings[0]

    async def validate(
        self,
        new,
        earlier=(),
        candidate=lambda _: None,
        base=lambda _: None,
        asks=None,
        needed=False,
        **more,
    ):
        """Unless `candidate` or `base` says otherwise, the one knows all and the other controls."""
        known = {wording: each.answer for each in (new, *earlier) for wording in each.scope}

        def script(call):
            answers = CONTROLS | known if call["adapter"] else CONTROLS
            usual = said(answers.get(call["text"], "Nobody"), "Hm." if call["thinking"] else None)
            return (candidate if call["adapter"] else base)(call) or usual

        self.script = script
        staged = self.store.scratch("adapter")
        staged.mkdir(parents=True, exist_ok=True)
        for name in (ADAPTER_GGUF, ADAPTER_PEFT, *["resume.json"] * new.thinking):
            (staged / name).write_text("weights")
        digest = sha256(staged / ADAPTER_GGUF)
        (staged / MANIFEST).write_text(Manifest.of(staged).model_dump_json())
        shutil.copytree(staged, self.store.path("adapters", digest), dirs_exist_ok=True)
        task = ValidateTask(
            engines=[self.url],
            fingerprint=FINGERPRINT,
            adapter=Adapter(digest=digest, peft_digest=digest),
            trials=[
                Trial(
                    repair=new,
                    asks=asks or [Ask(wording=wording) for wording in new.scope],
                    needed=needed,
                )
            ],
            earlier=list(earlier),
            controls=[],
            **more,
        )
        self.calls.clear()
        verdict = (await validate(task, self.store)).verdict
        return [finding.reason for finding in verdict.findings]


@asynccontextmanager
async def scripted(checkpoint, chat, root):
    store = Store(root, "chat")
    shutil.copytree(checkpoint, store.path("bases", FINGERPRINT) / CHECKPOINT)
    sidecar = Sidecar(store, chat)
    async with TestServer(sidecar.application, host="127.0.0.1") as server:
        sidecar.url = f"http://127.0.0.1:{server.port}"
        yield sidecar
