"""`errata chat`: a terminal client that can flag the last answer."""

import re
import sys
import time
from contextlib import suppress
from typing import Any

import openai

from errata_cli.client import explain, only_model
from errata_cli.terminal import plain_console, printable

HELP = """\
/flag [ANSWER]  the last answer is wrong; give the right one if you know it
/note TEXT      the last answer is wrong, and the right one is to be found in this
/good           the last answer is right
/new            forget the conversation
/quit           leave"""


class Chat:
    def __init__(self, client: openai.OpenAI, model: str | None, system: str | None) -> None:
        self._client = client
        self._model = model or only_model(client)
        self._opening: list[Any] = [{"role": "system", "content": system}] if system else []
        self._messages = self._before = self._opening
        self._last: str | None = None
        self._console = plain_console()

    def run(self) -> None:
        if sys.stdin.isatty():
            with suppress(ImportError):
                import readline  # noqa: F401 - importing it gives input() editing and history
        self._say(f"Talking to {self._model}. /help lists the commands.", "dim")
        while True:
            try:
                line = input("> ").strip()
            except (EOFError, KeyboardInterrupt):
                return
            if line == "/quit":
                return
            try:
                self._handle(line)
            except openai.APIError as error:
                self._say(f"\n{explain(error)}", "red")
            except KeyboardInterrupt:
                self._say("\n[interrupted]", "dim")

    def _handle(self, line: str) -> None:
        command, _, rest = line.partition(" ")
        if command == "/flag":
            self._rate("down", answer=rest)
        elif command == "/note":
            self._rate("down", note=rest)
        elif command == "/good":
            self._rate("up")
        elif command == "/new":
            self._messages = self._opening
        elif re.fullmatch(r"/[a-z]+", command):
            self._say(HELP, "dim")
        elif line:
            self._ask(line)

    def _ask(self, question: str) -> None:
        self._before = self._messages
        messages: list[Any] = [*self._messages, {"role": "user", "content": question}]
        answer, reasoned, finish, self._last = "", False, None, None
        with self._client.chat.completions.create(
            model=self._model, messages=messages, stream=True
        ) as stream:
            for chunk in stream:
                self._last = chunk.id
                for choice in chunk.choices:
                    extra, finish = choice.delta.model_extra or {}, choice.finish_reason or finish
                    if thought := extra.get("reasoning_content") or extra.get("reasoning"):
                        self._say(thought if reasoned else f"[reasoning] {thought}", "dim", end="")
                        reasoned = True
                    if text := choice.delta.content:
                        self._say(f"\n\n{text}" if reasoned and not answer else text, end="")
                        answer += text
        headers = stream.response.headers
        facts = [
            f"{name}: {headers[f'x-errata-{name}']}"
            for name in ("weights", "repair", "reason")
            if f"x-errata-{name}" in headers
        ]
        self._say(f"\n[{', '.join(facts)}{', cut short' if finish == 'length' else ''}]", "dim")
        self._messages = [*messages, {"role": "assistant", "content": answer}]

    def _rate(self, rating: str, **more: str) -> None:
        if self._last is None:
            self._say("There is no answer to rate yet.", "red")
            return
        body = {"completion_id": self._last, "rating": rating, **more}
        result: Any = self._client.post("/feedback", body=body, cast_to=object)
        self._say(result["message"], "dim")
        if result["repair"]:
            # The wrong answer would otherwise stay in the conversation, and be repeated.
            self._messages = self._before
            self._follow(result["repair"])

    def _follow(self, repair: str) -> None:
        shown = told = None
        while True:
            try:
                found: Any = self._client.get(f"/repairs/{repair}", cast_to=object)
            except openai.PermissionDeniedError:
                self._say("It is trained once a reviewer approves it.", "dim")
                return
            status = found.get("status", {})
            if (finding := _finding(status.get("evidence", {}))) not in (None, told):
                self._say(told := str(finding))
            if status.get("message") not in (None, shown):
                self._say(f"{status['phase']}: {(shown := status['message'])}", "dim")
            true = {each["type"] for each in status["conditions"] if each["status"] == "True"}
            if "Finished" in true or status.get("phase") == "AwaitingApproval":
                return
            time.sleep(0.5)

    def _say(self, text: str, style: str | None = None, end: str = "\n") -> None:
        self._console.print(printable(text), style=style, end=end)


def _finding(evidence: dict[str, Any]) -> str | None:
    if "answer" not in evidence or evidence["kind"] == "answer":
        return None
    heading = "Found" if evidence["outcome"] == "Found" else "Unsure"
    source = evidence.get("source", evidence["kind"])
    return f"{heading}: {evidence['answer']}\n  {source}: {evidence.get('quote', '')}"
