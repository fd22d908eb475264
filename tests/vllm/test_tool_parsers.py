"""The parser that is chosen for a real chat template reads the call that the template writes."""

import json
import shutil
import subprocess
from contextlib import suppress
from importlib.resources import files
from os.path import commonprefix
from pathlib import Path

import yaml
from jinja2.exceptions import SecurityError
from transformers.utils.chat_template_utils import render_jinja_template

from errata_trainer.formats.tool_formats import tool_format
from tests.support.asking import user
from tests.support.suites.tool_calls import QUESTION, TOOLS
from tests.trainer.upstream import models_directory

FUNCTION = {"name": "get_weather", "arguments": {"city": "Boston"}}
CALL = {"id": "abcdefghi", "type": "function", "function": FUNCTION}
# vLLM reads gpt-oss's calls from token ids, so its parser cannot be given text.
NOT_FROM_TEXT = {"none", "unknown", "openai"}
# Granite 3's template cannot write a call. Its documentation gives this form.
DOCUMENTED = {"granite": f"<|tool_call|>[{json.dumps(FUNCTION)}]"}


def written_call(template):
    def render(messages, **options):
        tokens = {"bos_token": "", "eos_token": ""}
        found = render_jinja_template([messages], TOOLS, None, template, **tokens, **options)
        return found[0][0].rpartition(QUESTION)[2]

    prompt = render(user(QUESTION), add_generation_prompt=True)
    whole = render([*user(QUESTION), {"role": "assistant", "content": "", "tool_calls": [CALL]}])
    # Back to the start of a tag that the two only begin alike.
    shared = commonprefix([prompt, whole])  # noqa: RUF071 - they are not paths.
    start = shared.rfind("<") if shared.rfind("<") > shared.rfind(">") else len(shared)
    # Mistral Small's template adds the id that the server gave, which the model does not write.
    return whole[start:].replace(f"[CALL_ID]{CALL['id']}", "")


def test_each_parser_reads_the_calls_of_the_templates_that_choose_it():
    replies = {}
    for path in (models_directory() / "templates").glob("*.jinja"):
        template = path.read_text(encoding="utf-8")
        if (parser := tool_format(template)) not in NOT_FROM_TEXT:
            with suppress(SecurityError):  # vLLM cannot render such a template either.
                reply = DOCUMENTED.get(parser) or written_call(template)
                replies[path.stem] = parser, reply, template
    done = subprocess.run(
        [Path(shutil.which("vllm")).with_name("python"), Path(__file__).with_name("read_calls.py")],
        input=json.dumps({"tools": TOOLS, "replies": replies}),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    read = json.loads(done.stdout.splitlines()[-1])
    wrong = {
        name: (*replies[name][:2], calls)
        for name, calls in read["calls"].items()
        if calls != [list(FUNCTION.values())]
    }
    assert not wrong, json.dumps(wrong, indent=1)
    table = yaml.safe_load(
        files("errata_trainer.formats").joinpath("tool_formats.yaml").read_text()
    )
    listed = {entry["parser"] for entry in table} - {"unknown"}
    assert listed <= set(read["known"])
    assert listed - NOT_FROM_TEXT == {parser for parser, *_ in replies.values()}
