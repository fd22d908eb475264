"""Whether some words are one value, of the kind that a question asks for."""

import re
from importlib.resources import files

import yaml

from errata_trainer.reading.extractor import Extractor
from errata_trainer.reading.forms import ASKS_FOR_COMMAND, Form, form, measures, ruled_out
from errata_trainer.reading.words import pattern, used

_DECOYS: dict[str, str] = yaml.safe_load(files(__package__).joinpath("kinds.yaml").read_bytes())
# These leads are in logits, and were chosen on the tuning notes in benchmarks/data. Almost any name
# answers "which" or "where" a little, so there it needs a clear lead.
_LEAD, _CLEAR_LEAD = 1.0, 4.5


class Kinds:
    """Checks that an answer is of the kind that was asked for, such as a person or an amount."""

    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor

    def fits(self, question: str, answer: str, wrong: str) -> bool:
        shape = form(question, answer, wrong)
        if shape is None:
            return False
        if shape is Form.AMOUNT:
            return self._amount_fits(question, answer, wrong)
        if used("measuring", question):
            return False
        if used("person", question) and shape is not Form.NAME:
            return False
        if shape is Form.COMMAND or pattern(ASKS_FOR_COMMAND).search(question):
            return shape is Form.COMMAND
        open_ended = pattern(r"\b(?:which|where)\b").search(question)
        return self._lead(question, answer, shape) >= (_CLEAR_LEAD if open_ended else _LEAD)

    def _amount_fits(self, question: str, answer: str, wrong: str) -> bool:
        """Returns whether an amount fits.

        The flagged reply was wrong, but it shows what is measured.
        """
        own, flagged = measures(answer), measures(wrong)
        if used("naming", question) and not used("measuring", question):
            return False
        if own and (own & ruled_out(question) or (flagged and not own & flagged)):
            return False
        needs_unit = flagged or pattern(r"^(?:how long|when)\b").search(question)
        if (
            needs_unit
            and not own
            and not pattern(r"how many|\d(?:st|nd|rd|th)\b").search(f"{question} {answer}")
        ):
            return False
        if used("measuring", question) or own & flagged:
            return True
        if not own and re.search(r"\d", wrong):
            return True
        return self._lead(question, answer, Form.AMOUNT) >= _LEAD

    def _lead(self, question: str, answer: str, shape: Form) -> float:
        """How far the extractor prefers the answer to the best decoy, when it has to choose.

        Shown one candidate, it takes almost anything for an answer. A choice tells much more.
        """
        sorts = {
            "person": bool(used("person", question)),
            "place": not used("person", question) or " " in answer,
            "number": shape is Form.AMOUNT,
            "reference": shape is Form.AMOUNT,
            "email": "@" in answer,
            "link": bool(re.search(r"/|^[\w-]+\.[\w.-]+$", answer)),
        }
        decoys = [decoy for sort, decoy in _DECOYS.items() if not sorts.get(sort)]
        middle = len(decoys) // 2
        scores = self._extractor.rank(question, [*decoys[:middle], answer, *decoys[middle:]])
        own = scores.pop(middle)
        return own - max(scores)
