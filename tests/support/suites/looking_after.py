"""What the command must do alike on a gateway and on a cluster. No lifecycle runs meanwhile."""

import json

from typer.testing import CliRunner

from errata.resources import COMPLETION_ANNOTATION, LEANS_ANNOTATION
from errata_cli.main import app
from errata_cli.output import terminal

POLICY = "What is your return policy?"


class Command:
    def __init__(self, monkeypatch, program="errata"):
        self._monkeypatch, self._program = monkeypatch, program

    def __call__(self, *arguments, typed=None):
        """With `typed`, as on a terminal."""
        self._monkeypatch.setattr(terminal, "attended", lambda: typed is not None)
        return CliRunner().invoke(
            app, arguments, typed, prog_name=self._program, catch_exceptions=False
        )

    def json(self, *arguments):
        result = self(*arguments, "-o", "json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    def spec(self, name):
        return self.json("describe", name)["resource"]["spec"]

    def names(self):
        return {row["name"] for row in self.json("status")["repairs"]}


def fill(world):
    world.repair("all", POLICY, "14 days", applications=["*"])
    world.repair("shop", POLICY, "30 days", applications=["shop"])
    world.repair("old", "Who leads Acme?", "Ann")
    world.repair("new", "Who leads Acme?", "Bo")
    world.requests["shop"].metadata.annotations = {"owner": "Sam"}
    for name, question, mark in [
        ("order", "Where is my order?", "asker"),
        ("price", "How much is it?", "earlier-turns"),
    ]:
        world.apply(name, question, "Ask us.", approved=False, applications=["shop"])
        marks = {COMPLETION_ANNOTATION: "chatcmpl-gone", LEANS_ANNOTATION: mark}
        world.requests[name].metadata.annotations = marks
    world.settle()


def a_repair_has_one_identity_and_its_scope(errata):
    def request(question, *more):
        return errata.json("repair", question, "--no-wait", *more)["name"]

    assert request(POLICY.lower(), "-a", "30 days", "--application", "shop") == "shop"
    more = "--application", "blog,app", "--expires", "2099-03-01", "--wrong-answer", "Never"
    name = request(POLICY, "-a", "30 days", *more)
    assert request(POLICY, "-a", "30 days", *more) == name
    spec = errata.spec(name)
    assert (spec["applications"], spec["wrongAnswer"]) == (["blog", "app"], "Never")
    assert (spec["expires"], "lookup" in spec) == ("2099-03-01T00:00:00Z", False)
    repeated = errata("repair", "Who leads Acme?", "-a", "Bo", "--expires", "9d", "--no-wait")
    assert "errata edit new --expires" in repeated.stderr
    listed = errata("status").stdout
    assert all(text in listed for text in ("blog,app", "EXPIRES", "owner=Sam"))


def a_bare_question_is_not_searched_in_silence(errata):
    before, ask = errata.names(), ("repair", "--no-wait")
    refused = errata(*ask, "Who won?", typed="n\n")
    assert (refused.exit_code, errata.names()) == (1, before)
    assert "for web search" in refused.stderr
    scripted = errata(*ask, "Who won?", "-o", "json")
    assert "the question leaves" in scripted.stderr
    assert "lookup" not in json.loads(scripted.stdout)["resource"]["spec"]
    for flag in ("--lookup", "--yes"):
        assert errata(*ask, "Who lost?", flag, typed="").exit_code == 0
    for flags in (["--no-lookup"], ["-a", "Her"], ["--note", "It is Her."]):
        quiet = errata(*ask, "Who drew?", *flags, typed="")
        assert (quiet.exit_code, "web search" in quiet.stderr) == (0, False)


def a_rollback_undoes_one_repair_and_says_what_answers(errata):
    for name, kind, answer in [
        ("shop", "other", "14 days"),
        ("new", "earlier", "Ann"),
        ("all", "base", None),
    ]:
        instead = errata.json("rollback", name, "--dry-run")["instead"]
        assert (instead["kind"], instead["answer"]) == (kind, answer)
    assert 'answers "Bo"' in errata("rollback", "old").stderr
    assert 'No. Without it, the repair new answers "Bo"' in errata("describe", "old").stdout
    assert errata("rollback", "shop", typed="n\n").exit_code == 1
    served = errata.json("status")["models"][0]["served"]
    assert "`errata reinstate shop`" in errata("rollback", "shop").stdout
    assert errata.json("status")["models"][0]["served"] == served - 1
    assert "withdrawn already" in errata("rollback", "shop").stdout
    assert not errata.json("reinstate", "shop")["withdrawn"]
    again = errata.json("reinstate", "old")
    assert (again["name"] != "old", again["answer"]) == (True, "Ann")


def a_deletion_is_confirmed_and_stops_at_an_unknown_name(errata):
    before = errata.names()
    assert "no model, repair or revision" in errata("delete", "shop", "shpo").stderr
    assert "errata rollback chat-r4" in errata("delete", "chat-r4").stderr
    assert errata("delete", "shop", typed="n\n").exit_code == 1
    assert 'answers "14 days"' in errata("delete", "shop", "--dry-run").stdout
    assert errata.names() == before
    deleted = errata.json("delete", "repairs", "shop", "all", "new")
    assert [repair["instead"]["kind"] for repair in deleted["repairs"]] == ["base"] * 3
    assert errata.names() == before - {"shop", "all", "new"}


def an_edit_changes_only_what_it_names(errata):
    before, wording, barred = errata.spec("shop"), "Can I send things back?", "Any refunds?"
    for flags, complaint in [
        ((), "give --answer"),
        (("-a", "60 days", "--bar", POLICY), "own question"),
        (("--remove", wording), "none of its own"),
        (("-p", "Who\udcff?"), "not UTF-8"),
    ]:
        assert complaint in errata("edit", "shop", *flags).stderr
    assert "another answer" in errata("edit", "all", "-p", "Who leads Acme?").stderr
    assert errata.spec("shop") == before

    flags = "-a", "60 days", "--application", "blog", "-p", wording, "--bar", barred
    assert "UTC (in 30d)" in errata("edit", "shop", *flags, "--expires", "30d").stderr
    assert "Its earlier answer: 30 days" in errata("describe", "shop").stdout
    errata("edit", "shop", "--expires", "never")
    changed = {"answer": "60 days", "applications": ["blog"], "paraphrases": [wording]}
    assert errata.spec("shop") == before | changed | {"exclusions": [barred]}
    errata("edit", "shop", "--remove", barred)
    assert errata.spec("shop") == before | changed


def a_question_that_leans_is_reworded_confirmed_or_declined(errata):
    for name in ("order", "price"):
        stopped = errata("approve", name, "--yes")
        assert (stopped.exit_code, errata.spec(name)["approved"]) == (1, False)
        assert "everyone who asks it in shop would get this answer" in stopped.stderr
    assert "history" in errata("approve", "price", "--keep-context").stderr
    assert errata.json("decline", "price")["withdrawn"]
    assert "errata reinstate price" in errata("approve", "price", "--as-is").stderr
    assert "waits for approval again" in errata("reinstate", "price").stderr

    reworded = "How much is the Acme kettle?"
    assert errata.json("approve", "price", "--question", reworded)["question"] == reworded
    assert (
        "Who gets it:  everyone who asks it in shop" in errata("approve", "order", "--as-is").stderr
    )
    for name in ("order", "price"):
        resource = errata.json("describe", name)["resource"]
        assert resource["spec"]["approved"]
        assert LEANS_ANNOTATION not in resource["metadata"]["annotations"]
    assert "errata rollback" in errata("decline", "shop").stderr


SCENARIOS = [
    a_repair_has_one_identity_and_its_scope,
    a_bare_question_is_not_searched_in_silence,
    a_rollback_undoes_one_repair_and_says_what_answers,
    a_deletion_is_confirmed_and_stops_at_an_unknown_name,
    an_edit_changes_only_what_it_names,
    a_question_that_leans_is_reworded_confirmed_or_declined,
]
