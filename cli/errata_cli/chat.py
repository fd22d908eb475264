"""`errata chat`: a terminal client that can flag the last answer."""

import re
import sys
from contextlib import suppress
from typing import Any

import openai

from errata.resources import Evidence, RepairRequest
from errata_cli.connect.gateway import Gateway
from errata_cli.connect.http import GatewayError
from errata_cli.errors import CommandError
from errata_cli.output.terminal import plain_console, printable
from errata_cli.repairs.following import watch

HELP = """\
/flag [ANSWER]  the last answer is wrong; give the right one if you know it
/note TEXT      the last answer is wrong, and the right one is to be found in this
/good           the last answer is right
/new            forget the conversation
/quit           leave"""


class Chat:
    """One conversation at a terminal. `client` is the gateway's `chat_client()`."""

    def __init__(
        self, gateway: Gateway, client: openai.OpenAI, model: str | None, system: str | None
    ) -> None:
        self._gateway, self._client = gateway, client
        self._model = model or gateway.only_model()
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
                self._say(f"\n{_explain(error)}", "red")
            except CommandError as error:
                self._say(f"\n{error}", "red")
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
            self._gateway.refuse_web_page(stream.response)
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
        result = self._gateway.send_feedback(self._last, rating, **more)
        self._say(result["message"], "dim")
        if result["repair"]:
            # The wrong answer would otherwise stay in the conversation, and be repeated.
            self._messages = self._before
            self._follow(result["repair"])

    def _follow(self, name: str) -> None:
        """Shows the repair's progress, if this key may read it."""
        try:
            first = self._gateway.read(RepairRequest, f"/repairs/{name}")
        except GatewayError as error:
            if error.status != 403:
                raise
            self._say("It is trained once a reviewer approves it.", "dim")
            return
        last_finding = last_message = None
        for repair in watch(self._gateway, first):
            status = repair.status
            if (finding := _finding(status.evidence)) and finding != last_finding:
                self._say(last_finding := finding)
            if status.message not in (None, last_message):
                last_message = status.message
                self._say(f"{status.phase}: {status.message}", "dim")

    def _say(self, text: str, style: str | None = None, end: str = "\n") -> None:
        self._console.print(printable(text), style=style, end=end)


def _finding(evidence: Evidence | None) -> str | None:
    """Describes the answer that was found in a note, a document or on the web, if any."""
    if evidence is None or evidence.answer is None or evidence.kind == "answer":
        return None
    heading = "Found" if evidence.outcome == "Found" else "Unsure"
    source = evidence.source or evidence.kind
    return f"{heading}: {evidence.answer}\n  {source}: {evidence.quote or ''}"


def _explain(error: openai.APIError) -> str:
    if isinstance(error, openai.APIConnectionError):
        return f"cannot reach {error.request.url}"
    return str(error.body.get("message")) if isinstance(error.body, dict) else error.message
