import re
from contextlib import suppress
from pathlib import Path

import ftfy.badness
import pytest
import yaml
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from errata.inputs import manifests
from errata.inputs.manifests import ManifestError

REPAIR = """\
apiVersion: errata.dev/v1alpha1
kind: RepairRequest
metadata: {name: born}
spec:
  model: chat
  question: Where was she born?
  answer: Tromsø
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("manifests") / "repair.yaml"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return manifests.read(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        REPAIR.encode("utf-8-sig"),
        REPAIR.encode("utf-16"),
        REPAIR.replace("\n", "\r\n"),
        f"---\n# A comment\n{REPAIR}\n---\n",
        REPAIR.replace("born}", "born, uid: x, namespace: y}") + "status: {phase: Accepted}",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == read(REPAIR)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no resource"),
        (REPAIR.encode("cp1252"), "[Ss]ave it as UTF-8"),
        (REPAIR + REPAIR, "is a `---` between resources missing"),
        (REPAIR.replace("  model", "\tmodel"), "not valid YAML"),
        (REPAIR.replace("answer", "anwser"), "spec.anwser: there is no such field"),
        (REPAIR.replace("chat", "1.10"), "spec.model: must be text; put it in quotes"),
        (
            REPAIR.replace("Tromsø", "x" * 4049),
            "answer: it has 4,049 characters; the limit is 4,000",
        ),
        (REPAIR.replace("RepairRequest", "Pod"), "kind must be"),
        pytest.param("[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * (manifests.MOST_BYTES + 1), "at most", id="large"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(read, content, cause):
    with pytest.raises(ManifestError, match=rf"(?s)repair\.yaml.*{cause}"):
        read(content)


@pytest.mark.parametrize(
    "answer",
    ["No", "on", "1.10", "007", "0x1F", "1e3", "1_000", "12:30", "2024-01-02", "NULL", "C#", "="],
)
def test_text_stays_as_it_was_typed(read, answer):
    text = REPAIR.replace("Tromsø", answer) + f"  paraphrases:\n  - {answer}\n  approved: no\n"
    spec = read(text)[0].spec
    assert (spec.answer, spec.paraphrases, spec.approved) == (answer, [answer], False)


@pytest.mark.parametrize(
    "answer",
    [
        *("Use #help", "C #", "#42", "Press # to go on", "Use  #help", "Use\n    #help"),
        *("&co Ltd", "!important", "! Stop", "!!int 7", "*star*", "@ann", "~", "null", "a: b"),
        '"Hello" said Ann',
    ],
)
def test_text_that_yaml_would_change_is_refused(read, answer):
    with pytest.raises(ManifestError, match=r"repair.yaml, line 7: .*single quotes"):
        read(REPAIR.replace("Tromsø", answer))
    assert read(REPAIR.replace("Tromsø", f"'{answer}'"))[0].spec.answer == answer.replace(
        "\n   ", ""
    )


@pytest.mark.parametrize(
    "spec",
    [
        "{model: chat, question: Where, answer: Paris, France}",
        "\n  model: chat\n  question: Who?\n  paraphrases:\n  - Who is #1?",
        "\n  model: chat\n  question: Who?\n  context:\n  - role: user\n    content: See #4",
    ],
)
def test_every_field_of_free_text_is_guarded(read, spec):
    with pytest.raises(ManifestError, match="single quotes"):
        read(f"kind: RepairRequest\nmetadata: {{name: a}}\nspec: {spec}")


@pytest.mark.parametrize(
    ("plain", "commented"),
    [
        ("chat", "chat #ours"),
        ("Tromsø", "Tromsø  # checked"),
        ("Tromsø", "'Tromsø' #checked"),
        ("Tromsø", "Tromsø\n  #note: none\n    # checked"),
        ("Tromsø", "!!str Tromsø"),
        ("born?", "born? # as asked"),
        ("spec:", "spec: # the repair"),
    ],
)
def test_comments_that_cannot_be_text_are_comments(read, plain, commented):
    assert read(REPAIR.replace(plain, commented)) == read(REPAIR)


def test_an_anchor_that_is_used_is_an_anchor(read):
    spec = read(REPAIR.replace("Tromsø", "&town Tromsø") + "  note: *town\n")[0].spec
    assert (spec.answer, spec.note) == ("Tromsø", "Tromsø")


@settings(derandomize=True)
@given(st.lists(st.sampled_from([*"&!#*~:-?,[]{}@%.1", " ", "co", "No", "null"]), max_size=6))
def test_a_plain_answer_is_read_whole_or_refused(read, pieces):
    answer = " ".join("".join(pieces).split())
    assume(answer and not re.search(r"[.?!] #", answer))
    with suppress(ManifestError):
        assert read(REPAIR.replace("Tromsø", answer))[0].spec.answer == answer


@given(st.integers(0, len(REPAIR)), st.text(":{}[]&*!|>-?'\"#%\n ab1", max_size=6))
def test_damage_gives_a_resource_or_a_clear_error(read, at, damage):
    with suppress(ManifestError):
        assert read(REPAIR[:at] + damage + REPAIR[at:])[0].kind == "RepairRequest"


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=50))
def test_any_answer_survives_a_file(read, answer):
    document = yaml.safe_load(REPAIR)
    document["spec"]["answer"] = answer
    # Text that looks garbled is taken only when it is written with escapes.
    garbled = "\ufffd" in answer or ftfy.badness.is_bad(f" {answer} ")
    assert read(yaml.safe_dump(document, allow_unicode=not garbled))[0].spec.answer == answer


@pytest.mark.parametrize("path", sorted(Path("examples").rglob("*.yaml")), ids=str)
def test_the_examples_load(path):
    assert manifests.read(path)[0].model_name == "chat"
