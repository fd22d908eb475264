"""Turns the rows that Azure's question answering and Dify export into Errata's."""

import re
from dataclasses import replace
from typing import Any

from errata.resources import MOST_PARAPHRASES
from errata.text import quote
from errata_cli.rows.records import Parsed, Record, UnclearColumns, column

# What Azure keeps about a dialogue, which means nothing to a repair.
_AZURE_ONLY = ("qnaid", "iscontextonly", "prompts", "suggestedquestions")


def translate(parsed: Parsed) -> Parsed:
    names = {column(heading): heading for heading in parsed.headings or ()}
    if {"question", "answer", "qnaid"} <= names.keys():
        return _from_azure(parsed, names)
    if {"index", "content"} <= names.keys() and "question" not in names:
        indexes = (
            record.fields.get(names["index"], "") for record in parsed.records if record.fields
        )
        if next(indexes, "").isdigit():  # FastGPT has the question there.
            raise UnclearColumns("it has no question column; its `index` only numbers the rows")
    return replace(parsed, records=list(map(_from_chat, parsed.records)))


def _from_azure(parsed: Parsed, names: dict[str, str]) -> Parsed:
    """Joins Azure's rows, one for each wording, and turns its backslash-n into line breaks."""
    question, answer = names["question"], names["answer"]
    kept = [heading for name, heading in names.items() if name not in _AZURE_ONLY]
    result = Parsed([], parsed.notices, parsed.unit, [*kept, "paraphrases"])
    repairs: dict[tuple[str, str], dict[str, Any]] = {}
    for record in parsed.records:
        if record.problem:
            result.add(record)
            continue
        given = record.fields
        fields = {name: given[name] for name in kept if given.get(name, "[]") != "[]"}
        for name in fields.keys() & {question, answer}:
            if "\\n" in fields[name]:
                fields[name] = re.sub(r"(?:\\r)?\\n", "\n", fields[name])
        identity = given.get(names["qnaid"], f"row {record.number}"), fields.get(answer, "")
        first = repairs.get(identity)
        if given.get(names.get("iscontextonly"), "").lower() == "true":
            result.notices.append(
                f"leaving out {parsed.unit} {record.number}, {quote(fields.get(question, ''))}: "
                "it is marked IsContextOnly, so it holds only after another answer"
            )
        elif first and question in fields and len(first["paraphrases"]) < MOST_PARAPHRASES:
            first["paraphrases"].append(fields[question])
        else:
            repairs[identity] = fields | {"paraphrases": []}
            result.add(Record(record.number, repairs[identity]))
    return result


def _from_chat(record: Record) -> Record:
    """Turns a conversation, as Dify and fine-tuning sets write them, into a row."""
    fields = record.fields
    if (
        not isinstance(fields, dict)
        or "messages" not in fields
        or "question" in map(column, fields)
    ):
        return record
    match fields["messages"]:
        case [*earlier, {"role": "user", "content": asked}, {"role": "assistant", "content": said}]:
            context = [turn for turn in earlier if turn != {"role": "system", "content": ""}]
            others = {name: value for name, value in fields.items() if name != "messages"}
            return Record(
                record.number, others | {"question": asked, "answer": said, "context": context}
            )
    return Record(record.number, problem="messages: must end with a user's, then an assistant's")
