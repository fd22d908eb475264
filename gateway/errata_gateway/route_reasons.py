"""Why a request was answered by a repair's adapter, or by the base."""

from enum import StrEnum


class RouteReason(StrEnum):
    """The values of `Decision.reason`, and so of the header `X-Errata-Reason`.

    They also appear in the history, the log and the metrics, so a value must never change.
    `Decision` belongs to the core, which cannot import this enum and writes a few of these values
    as plain strings. So compare a reason with `==`, never with `is`.
    """

    # A repair answers.
    EXACT = "exact"
    REWORDED = "reworded"
    JUDGED = "judged"
    QUOTED = "quoted"

    # The request is of a kind that no repair can answer. See protocols/request.py.
    NO_QUESTION = "no-question"
    NOT_TEXT = "not-text"
    UNKNOWN_ROLE = "unknown-role"
    MALFORMED_HISTORY = "malformed-history"
    TEMPLATE_OPTIONS = "template-options"
    CONSTRAINED_OUTPUT = "constrained-output"
    FORCED_TOOL = "forced-tool"

    # The request controls thinking in a way that no repair was validated with. See the core's
    # `thinking.mode`.
    THINKING_UNREADABLE = "thinking-unreadable"
    THINKING_CONFLICT = "thinking-conflict"
    THINKING_BUDGET = "thinking-budget"
    REASONING_FORMAT = "reasoning-format"
    REASONING_HIDDEN = "reasoning-hidden"

    # No repair asks the same question, or the one that does is not for this request.
    NO_MATCH = "no-match"
    OTHER_FACT = "other-fact"
    OTHER_CONTEXT = "other-context"
    OTHER_APPLICATION = "other-application"
    OTHER_THINKING_MODE = "other-thinking-mode"
    EXCLUDED = "excluded"
    AMBIGUOUS = "ambiguous"
    DISPUTED = "disputed"
    TOO_LONG = "too-long"

    # A veto rules out the nearest repair. See routing/vetoes.py.
    OTHER_LANGUAGE = "other-language"
    OTHER_NUMBER = "other-number"
    OTHER_SPELLING = "other-spelling"
    NEGATION = "negation"
    OTHER_NAME = "other-name"
    NO_SUBJECT = "no-subject"
    OTHER_ROLES = "other-roles"
    OTHER_ORDER = "other-order"
    QUOTATION = "quotation"
    TWO_QUESTIONS = "two-questions"

    # The router could not decide. `check` means the pair model.
    INDEXING = "indexing"
    NO_ROUTER_MODEL = "no-router-model"
    CHECK_OVERLOADED = "check-overloaded"
    CHECK_TIMEOUT = "check-timeout"
    CHECK_FAILED = "check-failed"
    MALFORMED_VERDICT = "malformed-verdict"
    JUDGE_OVERLOADED = "judge-overloaded"
    JUDGE_TIMEOUT = "judge-timeout"
    JUDGE_FAILED = "judge-failed"
    ROUTER_ERROR = "router-error"

    # A repair matched, but its adapter did not give the answer. See chat/checked_reply.py.
    ADAPTER_NOT_LOADED = "adapter-not-loaded"
    WRONG_REPLY = "wrong-reply"
    REASONING_CUT = "reasoning-cut"
