"""What `spec.routing` and `spec.exclusions` accept, and exclusions in imports and exports."""

import pytest
from pydantic import ValidationError

from errata.resources import RepairRequest, RepairRequestSpec, Routing, split_wrapper
from errata_cli.rows import exporting, reading


def test_a_wrapper_is_split_into_literals_and_placeholders():
    parts = split_wrapper('{context}\nReply as {"a": 1}. Q: {question}?{...}')
    assert [(part.kind, part.text) for part in parts] == [
        ("other", "{context}"),
        ("literal", '\nReply as {"a": 1}. Q: '),
        ("question", "{question}"),
        ("literal", "?"),
        ("other", "{...}"),
    ]


@pytest.mark.parametrize(
    ("wrapper", "message"),
    [
        ("Q: {query}", "exactly once"),
        ("Q: {question} and {question}", "exactly once"),
        ("{context}\n{question}\n", "some text besides"),
        ("Use {...}{question}", "between"),
        ("Q: {question}" + "x" * 8000, "at most 8000"),
    ],
)
def test_a_wrapper_that_cannot_work_is_refused(wrapper, message):
    with pytest.raises(ValidationError, match=message):
        Routing(wrappers=[wrapper])


@pytest.mark.parametrize("exclusion", ["Who?", "who", "Which  one"])
def test_an_exclusion_must_not_be_a_wording(exclusion):
    with pytest.raises(ValidationError, match="must differ"):
        RepairRequestSpec(
            model="chat", question="Who?", paraphrases=["Which one?"], exclusions=[exclusion]
        )


def test_what_the_api_server_has_stored_loads():
    spec = {"model": "chat", "question": "Who?", "exclusions": ["who", "Why?"]}
    stored = {"metadata": {"name": "a", "resourceVersion": "1"}, "spec": spec}
    assert RepairRequest.model_validate(stored).spec.exclusions == ["Why?"]


@pytest.mark.parametrize("form", ["csv", "jsonl", "yaml", "manifests"])
def test_exclusions_survive_export_and_import(world, tmp_path, form):
    world.repair("a", "Q?", "A", paraphrases=["P?"], exclusions=["X?"])
    world.repair("b", "Q?", "B")
    world.repair("b", "Q?", "B", exclusions=["P?"])
    path = tmp_path / f"rows.{form.replace('manifests', 'yaml')}"
    path.write_text(exporting.render([world.requests["b"]], form))
    (entry,) = reading.read([path], None, lambda: "chat").entries
    assert (entry.row.spec.exclusions, entry.row.spec.paraphrases) == (["P?", "X?"], [])


def test_repeated_rows_add_up_their_exclusions(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("question,answer,Exclusion 1,exclusions\nQ?,A,X?,Y? | Z?\nQ?,A,W?,X?\n")
    (entry,) = reading.read([path], "chat", None).entries
    assert entry.row.spec.exclusions == ["X?", "Y?", "Z?", "W?"]
