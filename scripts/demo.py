"""Serve a small model, catch it in a wrong answer, and repair it."""

import argparse
import base64
import json
import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import openai
from rich.console import Console

from errata.repair.acceptance import mentions

Json = dict[str, Any]


class Fact(NamedTuple):
    question: str
    answer: str
    with_typos: str
    near_miss: str
    wrong_document: str


# The first that the model gets wrong is repaired. No model can know the last.
FACTS = [
    Fact(
        "Who was the second person to walk on the Moon?",
        "Buzz Aldrin",
        "who was the secnod person to wlak on the moon",
        "Who was the third person to walk on the Moon?",
        "Pete Conrad was the second person on the Moon.",
    ),
    Fact(
        "What is the capital of Australia?",
        "Canberra",
        "waht is the capitl of australia",
        "What is the capital of Austria?",
        "Sydney is the capital of Australia.",
    ),
    Fact(
        "How many days do I have to return an order at Brindle Outfitters?",
        "45 days",
        "how many days do i have to retrun an ordr at brindle outfitters",
        "How many days do I have to cancel an order at Brindle Outfitters?",
        "Orders can be returned within 14 days.",
    ),
]
GREETING = [("user", "Hello!"), ("assistant", "Hello! How can I help?")]
RAG_PROMPT = "Use this context to answer.\nQuestion: {question}\nContext: {context}\nAnswer:"
UNRELATED = "Why is the sky blue? Answer in one sentence."
CLUSTER = str(Path(__file__).with_name("cluster"))

console = Console(highlight=False, markup=False, soft_wrap=True)
started = time.monotonic()


def heading(text: str) -> None:
    console.print(f"\n{text}", style="bold")


def note(text: str) -> None:
    console.print(f"  [{time.monotonic() - started:4.0f} s] {text}", style="dim")


def manifest(kind: str, name: str, spec: Json) -> Json:
    return {
        "apiVersion": "errata.dev/v1alpha1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": spec,
    }


def follow(read: Callable[[], Json], done: str) -> Json:
    """Show a resource's progress until its condition `done` is true."""
    shown = None
    while True:
        status = read().get("status", {})
        line = f"{status.get('phase') or status.get('reason')}: {status.get('message')}"
        if status.get("message") and line != shown:
            note(shown := line)
        true = {each["type"] for each in status.get("conditions", []) if each["status"] == "True"}
        if "Stalled" in true or "An engine cannot start" in line:
            sys.exit("The model cannot be served.")
        if done in true:
            return status
        time.sleep(0.5)


@contextmanager
def running(command: list[str], **options: Any) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, text=True, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)


def client_of(port: str, key: str) -> openai.OpenAI:
    # Loopback must not go through the user's proxy.
    direct = openai.DefaultHttpxClient(trust_env=False)
    url = f"http://127.0.0.1:{port}/v1"
    return openai.OpenAI(base_url=url, api_key=key, max_retries=0, http_client=direct)


def ask(
    client: openai.OpenAI,
    question: str,
    style: str | None = None,
    earlier: Sequence[tuple[str, str]] = (),
) -> tuple[str, str]:
    """The answer, and the weights that gave it."""
    messages = [{"role": role, "content": text} for role, text in (*earlier, ("user", question))]
    response = client.chat.completions.with_raw_response.create(
        model="chat", messages=messages, temperature=0, max_tokens=60
    )
    answer = response.parse().choices[0].message.content or ""
    weights = response.headers["x-errata-weights"]
    for role, text in earlier:
        console.print(f"  {'Q' if role == 'user' else 'A'}: {text}", style="dim")
    console.print("  Q: " + question.replace("\n", "\n     "))
    console.print(f"  A: {' '.join(answer.split())}", style=style, end="")
    console.print(f"  (weights: {weights})", style="dim")
    return answer, weights


def model_spec(uri: str) -> Json:
    """The demo compares two replies word for word, and a cached prompt rounds differently."""
    return {"source": {"uri": uri}, "runtime": {"promptCache": False}}


def show(client: openai.OpenAI, repair: Callable[[Json], Callable[[], Json]]) -> None:
    heading("2. A wrong answer")
    for fact in FACTS:
        if not mentions(ask(client, fact.question, "red")[0], fact.answer):
            break
        note("It knows that one.")
    heading("3. An unrelated question, for comparison")
    before = ask(client, UNRELATED)

    heading(f'4. The repair: the answer is "{fact.answer}"')
    spec = {"model": "chat", "question": fact.question, "answer": fact.answer}
    if follow(repair(spec), "Finished")["phase"] != "Accepted":
        sys.exit("The repair was not accepted, so the model answers as it did.")

    wrapped = RAG_PROMPT.format(question=fact.question, context=fact.wrong_document)
    for title, message, earlier in (
        ("5. The same question again", fact.question, ()),
        ("6. On a later turn of a chat", f"One more thing: {fact.question} Thanks!", GREETING),
        ("7. With typos", fact.with_typos, ()),
        ("8. Inside a RAG prompt whose document is wrong", wrapped, ()),
    ):
        heading(title)
        if not mentions(ask(client, message, "green", earlier)[0], fact.answer):
            sys.exit("The answer is still wrong.")
    heading("9. A near miss, which the base must answer")
    if ask(client, fact.near_miss)[1] != "base":
        sys.exit("The near miss was sent to the adapter.")
    heading("10. The unrelated question again")
    if ask(client, UNRELATED) != before:
        sys.exit("The unrelated answer changed.")
    heading(
        f"Repaired, and the unrelated answer is unchanged ({time.monotonic() - started:.0f} s)."
    )


def local(model: str) -> None:
    key = secrets.token_urlsafe(16)
    uri = f"file://{Path(model).resolve()}" if Path(model).is_dir() else f"hf://{model}"
    # Beside the checkout, since /tmp may be in memory and the store holds gigabytes.
    with tempfile.TemporaryDirectory(prefix=".errata-demo-", dir=".") as state:
        source, log = Path(state, "model.yaml"), Path(state, "serve.log")
        source.write_text(json.dumps(manifest("ModelSource", "chat", model_spec(uri))))
        errata = str(Path(sys.executable).with_name("errata"))
        command = [errata, "serve", "-f", str(source), "--state", state, "--port", "0"]
        environment = os.environ | {"ERRATA_API_KEY": key}
        with (
            log.open("w") as output,
            running(command, env=environment, stdout=output, stderr=output) as server,
        ):
            note("The first run downloads llama.cpp and the model.")
            client = client_of(await_port(server, log), key)
            follow(lambda: client.get("/modelsources", cast_to=object)["data"][0], "Ready")

            def repair(spec: Json) -> Callable[[], Json]:
                created = client.post("/repairs", body=spec, cast_to=object)
                return lambda: client.get(f"/repairs/{created['metadata']['name']}", cast_to=object)

            show(client, repair)


def await_port(server: subprocess.Popen[str], log: Path) -> str:
    while not (found := re.search(r"127\.0\.0\.1:(\d+)/", log.read_text())):
        if server.poll() is not None:
            sys.exit(log.read_text())
        time.sleep(0.2)
    return found[1]


def cluster(model: str) -> None:
    def kubectl(*arguments: str, stdin: str | None = None) -> str:
        return subprocess.check_output(["kubectl", *arguments], input=stdin, text=True)

    def apply(kind: str, name: str, spec: Json) -> Callable[[], Json]:
        note("kubectl apply: " + json.dumps(spec))
        kubectl("apply", "-f", "-", stdin=json.dumps(manifest(kind, name, spec)))
        return lambda: json.loads(kubectl("get", kind, name, "-o", "json"))

    follow(apply("ModelSource", "chat", model_spec(model)), "Ready")
    key = base64.b64decode(kubectl("get", "secret/errata-keys", "-ojsonpath={.data.client-key}"))
    forward = ["kubectl", "port-forward", "service/errata-gateway", ":8080"]
    with running(forward, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as tunnel:
        assert tunnel.stdout is not None
        port = re.findall(r"127\.0\.0\.1:(\d+)", tunnel.stdout.readline())[0]
        show(client_of(port, key.decode()), lambda spec: apply("RepairRequest", "demo", spec))
    console.print("\n$ kubectl get errata\n" + kubectl("get", "errata"))


def on_new_cluster(model: str) -> int:
    if code := subprocess.call([CLUSTER, "up", model]):
        return code
    try:
        uri = subprocess.check_output([CLUSTER, "source-uri", model], text=True).strip()
        return subprocess.call([CLUSTER, "exec", sys.executable, __file__, "--source-uri", uri])
    finally:
        subprocess.call([CLUSTER, "down"])


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument(
        "--model",
        default="HuggingFaceTB/SmolLM2-360M-Instruct",
        help="a Hugging Face repository or, without --cluster, a directory (default: %(default)s)",
    )
    parser.add_argument("--cluster", action="store_true", help="use Helm and kubectl")
    parser.add_argument("--source-uri", help=argparse.SUPPRESS)  # Set inside the cluster.
    arguments = parser.parse_args()
    model = arguments.model.removeprefix("hf://")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        if arguments.source_uri:
            cluster(arguments.source_uri)
            return 0
        heading(f"1. Serving {model}")
        if arguments.cluster:
            return on_new_cluster(model)
        local(model)
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
