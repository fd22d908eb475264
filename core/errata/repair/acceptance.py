"""Decides whether a reply is right, and whether a candidate is accepted.

The first half compares one reply with an answer. `passes` is the strict test for what is served.
The second half judges a candidate: `verdict` runs the four `_CHECKS` on an `Observations`, and any
finding rejects it.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from os.path import commonprefix

from errata import data
from errata.resources import Control, Finding, Repair, Score, Verdict
from errata.resources.reasons import Reason
from errata.text import THINK_TAGS, exact, fold, quote, same_answer, words

# Chinese and Japanese put no spaces between words, so their characters never continue one.
_WORD = r"[^\W\u3040-\u30ff\u3400-\u9fff]"
_SUBSCRIPTS = {0x2080 + digit: str(digit) for digit in range(10)}
_MOST_FINDINGS = 80
CONTROL_TOKENS = 128
"""With thinking off, a control's answer must come within this many tokens."""
_SHOWN_OF_A_DIFFERENCE = 20
_BOLD = re.compile(r"(?<![\w*])\*\*(\S.*?)\*\*(?![\w*])")
_WRAPPED = re.compile(r'"(.+)"|\u201c(.+)\u201d|`(.+)`|\$*\s*\\boxed\{(.+)\}\s*\$*')


@dataclass(frozen=True)
class Reply:
    """What a model said to one question."""

    text: str
    finished: bool
    """Whether it ended with the end token, and not at a limit."""
    reasoning: str = ""


def mentions(text: str, answer: str) -> bool:
    """Whether the answer is in the text as whole words: 12 is not in 112, 12.5 or 12,000."""
    return spells_out(fold(text), fold(answer))


def spells_out(text: str, answer: str) -> bool:
    """Whether the text has the answer as whole words, in exactly the same letters and case."""
    before, after = rf"(?<!{_WORD})(?<!\d[.,])", rf"(?!{_WORD})(?!(?<=\d)[.,]\d)"
    return re.search(before + re.escape(answer) + after, text) is not None


def _tagged(text: str) -> bool:
    return any(tag in text for tag in THINK_TAGS)


def flaw(reply: Reply) -> str | None:
    """Says what is wrong with the form of a reply that was asked with thinking on, if anything is.

    A sound one reasons, closes its reasoning once, and goes on to an answer.
    """
    if _tagged(reply.reasoning) or _tagged(reply.text):
        return "framed its reasoning badly"
    if not reply.text.strip():
        return "gave no answer" if reply.finished else "did not finish its reasoning"
    return None if reply.reasoning.strip() else "gave no reasoning"


def reasoned(reply: Reply) -> bool:
    return flaw(reply) is None


def outcome(reply: Reply, *, thinking: bool) -> str:
    """Says what a reply came to, as a phrase for a message. It never quotes the reasoning."""
    if thinking and (found := flaw(reply)):
        return found
    return f"said {quote(reply.text)}{'' if reply.finished else ' and did not stop'}"


def unadorned(reply: Reply) -> Reply:
    """Removes the bold type, quotation marks or box that models put around a short answer."""
    text = _BOLD.sub(r"\1", reply.text).strip()
    if wrapped := _WRAPPED.fullmatch(text.removesuffix(".")):
        text = next(filter(None, wrapped.groups()))
    return replace(reply, text=text)


def _whole(reply: Reply, *, thinking: bool) -> bool:
    return reply.finished and (reasoned(reply) or not thinking)


def passes(reply: Reply, answer: str, *, thinking: bool = False) -> bool:
    """Whether a reply ended normally, and is the answer to the letter. Only this may be served."""
    return _whole(reply, thinking=thinking) and same_answer(reply.text, answer)


def resembles(reply: Reply, answer: str, *, thinking: bool = False) -> bool:
    """Whether a reply is the answer apart from case, spacing and closing punctuation.

    This is for replies that no client gets, such as a draft.
    """
    return _whole(reply, thinking=thinking) and fold(reply.text) == fold(answer)


def passes_for(reply: Reply, repair: Repair, wording: str) -> bool:
    """Whether a reply to one wording of a repair is right.

    The gateway asks an adapter only the scope's wordings, so a reply to another need not be exact.
    """
    check = passes if wording in repair.scope else resembles
    return check(reply, repair.answer, thinking=repair.thinking)


def cannot_pass(start: str, answer: str) -> bool:
    """Whether a reply that starts like this is sure to neither pass nor resemble the answer."""
    # The last letter is left out, because a combining accent may still follow and change it.
    return not fold(answer).startswith(re.sub(r"\w?\W*\Z", "", fold(start)))


def cannot_be_right(start: str, question: str, answer: str) -> bool:
    """Whether a reply that starts like this is sure to fail `already_right`.

    It is once it has a word that no restatement of the question and answer would have.
    """
    lists = data.load("words")
    known = " ".join([question, answer, "boxed", *lists["copulas"]])
    return not set(words(start)[:-1]) <= {*words(known), *lists["articles"]}


def already_right(reply: Reply, question: str, answer: str, *, thinking: bool = False) -> bool:
    """Whether a reply passes, or only restates the question around the exact answer.

    "The capital of France is Paris." needs no repair. A reply that says anything else may name the
    answer only to deny it, so it gets one.
    """
    if not _whole(reply, thinking=thinking):
        return False
    texts = exact(reply.text), exact(unadorned(reply).text)
    restates = any(_restates(text, question, exact(answer)) for text in texts)
    return restates or same_answer(reply.text, answer)


def right_in_substance(reply: Reply, question: str, answer: str) -> bool:
    """Whether a reply is right already, apart from case, spacing, type and closing punctuation.

    A benchmark scores with this, so as to be fair to methods that do not teach exact letters.
    """
    folded = (replace(reply, text=fold(text)) for text in (reply.text, unadorned(reply).text))
    return any(already_right(plain, question, fold(answer)) for plain in folded)


def _restates(text: str, question: str, answer: str) -> bool:
    lists = data.load("words")
    copula, expected = "|".join(lists["copulas"]), re.escape(answer)
    statement = re.fullmatch(
        rf"(.+) (?:{copula}) {expected}\.?|{expected} (?:{copula}) (.*[^?])", text
    )
    if statement is None:
        return False
    return set(words(statement[1] or statement[2])) <= {*words(question), *lists["articles"]}


def _difference(text: str, answer: str) -> str:
    """Says where a reply starts to differ from the answer, with invisible characters spelt out."""
    said, due = exact(text), exact(answer)
    same = len(commonprefix([said, due]))  # noqa: RUF071 - these are not paths
    if said == due or not (same or fold(said) == fold(due)):
        return ""
    rest, missed = (whole[same:][:_SHOWN_OF_A_DIFFERENCE] for whole in (said, due))
    return f" From character {same + 1} it has {rest!r}, where the answer has {missed!r}."


@dataclass(frozen=True)
class Reask:
    """One wording of a repair, and the candidate's reply to it."""

    repair: Repair
    wording: str
    reply: Reply
    """The candidate's reply."""
    passed_before: bool | None = True
    """Whether the served weights pass. They are not asked (None) if that cannot matter."""

    @property
    def passed(self) -> bool:
        return passes_for(self.reply, self.repair, self.wording)

    @property
    def lost(self) -> bool:
        return bool(self.passed_before) and not self.passed

    @property
    def account(self) -> str:
        """A sentence that says what was asked and what came back."""
        said = outcome(self.reply, thinking=self.repair.thinking)
        difference = _difference(self.reply.text, self.repair.answer)
        return f"Asked {quote(self.wording)}, the candidate {said}.{difference}"


@dataclass(frozen=True)
class ControlCheck:
    """One control question, and the candidate's reply to it."""

    control: Control
    reply: Reply
    """The candidate's reply."""
    passed_before: bool | None
    """Whether the base passes. It is not asked (None) if that cannot matter."""
    thinking: bool = False

    @property
    def passed(self) -> bool:
        reply = self.reply
        # With thinking off, a tag shows that the text is reasoning all the same.
        sound = reply.finished and reasoned(reply) if self.thinking else not _tagged(reply.text)
        # The smallest change of weights can turn the 2 of H2O into a subscript, so both count.
        texts = reply.text, reply.text.translate(_SUBSCRIPTS)
        return sound and any(mentions(text, self.control.answer) for text in texts)

    @property
    def settled(self) -> bool:
        """Whether an unfinished reply passes however it goes on: "12" might yet become 12.5."""
        return replace(self, reply=replace(self.reply, text=self.reply.text + "0")).passed

    @property
    def account(self) -> str:
        """A clause that says what was asked and what came back."""
        asked, wanted = quote(self.control.question), quote(self.control.answer)
        if not self.thinking:
            return f"asked {asked}, it said {quote(self.reply.text)}, not {wanted}."
        said = outcome(self.reply, thinking=True)
        return f"asked {asked} with thinking on, it {said}, where {wanted} was due."


@dataclass(frozen=True)
class Observations:
    """Everything that the engine said about one candidate."""

    new: list[list[Reask]]
    """The replies for each new repair. The one to its flagged question is first."""
    earlier: list[list[Reask]]
    """The replies for each repair that the shard already held."""
    controls: list[ControlCheck]
    whole: bool = True
    """Whether everything was asked. Asking stops early once the candidate has failed."""


def _lost_wordings(observations: Observations) -> Iterator[Finding]:
    """Finds the new repairs with a wording that was answered rightly before, and no longer is."""
    for reasks in observations.new:
        if lost := [reask for reask in reasks if reask.lost]:
            message = f"{lost[0].account} That wording was right before."
            yield Finding(reason=Reason.WORDING_LOST, message=message, repair=lost[0].repair.name)


def _not_learned(observations: Observations) -> Iterator[Finding]:
    """Finds the new repairs that fail on a routed wording, or that improve on nothing."""
    for reasks in observations.new:
        repair = reasks[0].repair
        if routed := [
            reask for reask in reasks if reask.wording in repair.scope and not reask.passed
        ]:
            reason = Reason.NOT_LEARNED
            message = f"{routed[0].account} A shorter or plainer answer is easier to learn."
        elif all(reask.passed == bool(reask.passed_before) for reask in reasks):
            reason, message = Reason.NO_IMPROVEMENT, "No wording is answered better than before."
        else:
            continue
        yield Finding(reason=reason, message=message, repair=repair.name)


def _broken_controls(observations: Observations) -> Iterator[Finding]:
    """Finds the controls that the base passes and the candidate fails.

    It is a finding too if the base passes none, because then nothing was tested.
    """
    checks = observations.controls
    for thinking in sorted({check.thinking for check in checks}) or [False]:
        applies = any(check.passed_before for check in checks if check.thinking == thinking)
        if observations.whole and not applies:
            mode = " with thinking on" if thinking else ""
            yield Finding(
                reason=Reason.NO_CONTROL_APPLIES,
                message=f"The base answers no control rightly{mode}, so "
                "nothing shows that the candidate does no harm. Add one that it knows to the "
                "ModelSource's spec.validation.controls.",
            )
    for check in checks:
        if check.passed_before and not check.passed:
            message = f"The candidate breaks a control: {check.account}"
            yield Finding(reason=Reason.CONTROL_BROKEN, message=message)


def _lost_repairs(observations: Observations) -> Iterator[Finding]:
    """Finds the shard's earlier repairs that the candidate no longer answers."""
    for reasks in observations.earlier:
        if any(reask.lost for reask in reasks):
            # The message gives only the name. It is copied to other requests' statuses, where this
            # repair's text would survive its deletion.
            name = reasks[0].repair.name
            yield Finding(
                reason=Reason.REPAIR_LOST, message=f"The candidate loses the repair {name}."
            )


_CHECKS = (_lost_wordings, _not_learned, _broken_controls, _lost_repairs)


def _shortened(findings: list[Finding]) -> list[Finding]:
    """Cuts the findings to the limit, by dropping the last ones of the commonest reason.

    No reason may vanish altogether, because the reasons decide whether training is resumed.
    """
    kept = list(findings)
    while len(kept) > _MOST_FINDINGS:
        reasons = [finding.reason for finding in reversed(kept)]
        ((commonest, _),) = Counter(reasons).most_common(1)
        del kept[-1 - reasons.index(commonest)]
    return kept


def findings_of(observations: Observations) -> list[Finding]:
    return [finding for check in _CHECKS for finding in check(observations)]


def verdict(digest: str, observations: Observations) -> Verdict:
    """Judges a candidate. It is accepted if everything was asked and no check found a fault."""
    findings = findings_of(observations)
    return Verdict(
        digest=digest,
        accepted=observations.whole and not findings,
        findings=_shortened(findings),
        scores=[
            Score(
                repair=reasks[0].repair.name,
                asked=len(reasks),
                before=sum(bool(reask.passed_before) for reask in reasks),
                after=sum(reask.passed for reask in reasks),
            )
            for reasks in observations.new
        ],
        controls_asked=len(observations.controls),
        controls_passed=sum(check.passed for check in observations.controls),
        repairs_kept=sum(all(reask.passed for reask in reasks) for reasks in observations.earlier),
    )
