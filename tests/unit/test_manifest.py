from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from errata import crds, manifest
from errata.manifest import ManifestError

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
        return manifest.read(path)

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
        (REPAIR.encode("cp1252"), "save it as UTF-8"),
        (REPAIR + REPAIR, "is a `---` between resources missing"),
        (REPAIR.replace("  model", "\tmodel"), "not valid YAML"),
        (REPAIR.replace("answer", "anwser"), "spec.anwser: there is no such field"),
        (REPAIR.replace("Tromsø", "1.10"), "spec.answer: must be text; put it in quotes"),
        (REPAIR.replace("Tromsø", "No"), "spec.answer: must be text; put it in quotes"),
        (REPAIR.replace("RepairRequest", "Pod"), "kind must be"),
        pytest.param("[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * (manifest.MOST_BYTES + 1), "at most", id="large"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(read, content, cause):
    with pytest.raises(ManifestError, match=rf"(?s)repair\.yaml.*{cause}"):
        read(content)


@given(st.integers(0, len(REPAIR)), st.text(":{}[]&*!|>-?'\"#%\n ab1", max_size=6))
def test_damage_gives_a_resource_or_a_clear_error(read, at, damage):
    with suppress(ManifestError):
        assert read(REPAIR[:at] + damage + REPAIR[at:])[0].kind == "RepairRequest"


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=50))
def test_any_answer_survives_a_file(read, answer):
    document = yaml.safe_load(REPAIR)
    document["spec"]["answer"] = answer
    assert read(yaml.safe_dump(document, allow_unicode=True))[0].spec.answer == answer


@pytest.mark.parametrize("path", sorted(Path("examples").rglob("*.yaml")), ids=str)
def test_the_examples_load(path):
    assert manifest.read(path)[0].model_name == "chat"


@pytest.mark.parametrize("directory", ["crds", "charts/errata/definitions"])
def test_the_crds_match_the_models(directory):
    written = {path.name: path.read_text() for path in Path(directory).iterdir()}
    assert written == crds.files(), "run scripts/crds"
