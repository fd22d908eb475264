"""The tables as they are now. A change needs a migration, and a test compares the two."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()

_Number = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _required(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


# Users' text stands only inside JSON documents, because PostgreSQL cannot store a NUL in text.
completions = sa.Table(
    "errata_completions",
    metadata,
    sa.Column("number", _Number, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("created", sa.Double, nullable=False, index=True),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("weights", sa.Text, nullable=False),
    sa.Column("repair", sa.Text),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("document", sa.Text, nullable=False),
    sa.Column("request_id", sa.Text, index=True),
    sa.Index("ix_errata_completions_owner", "owner", "number"),
    # Every filter scans this index, which is a tenth of the table's size.
    sa.Index(
        "ix_errata_completions_filters",
        *("number", "created", "owner", "model", "weights", "repair", "reason"),
    ),
)

# The digests of the ids that a client gave for its end user.
completion_users = sa.Table(
    "errata_completion_users",
    metadata,
    sa.Column("completion", sa.ForeignKey(completions.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("digest", sa.Text, primary_key=True, index=True),
)

# A question that came near a repair, or reached it in other words.
matches = sa.Table(
    "errata_matches",
    metadata,
    sa.Column("completion", sa.ForeignKey(completions.c.id, ondelete="CASCADE"), primary_key=True),
    # The repair's UID.
    *_required(sa.Text, "request"),
    *_required(sa.Boolean, "routed"),
    # A digest, which is the same for questions that are counted as one.
    *_required(sa.Text, "question"),
    *_required(sa.Double, "created"),
    *_required(sa.Text, "document"),
    sa.Index("ix_errata_matches_groups", "routed", "request", "question", "created"),
)

hits = sa.Table(
    "errata_hits",
    metadata,
    sa.Column("request", sa.Text, primary_key=True),
    *_required(sa.BigInteger, "hits"),
    *_required(sa.Double, "last_hit"),
)

erasures = sa.Table(
    "errata_erasures",
    metadata,
    sa.Column("field", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, primary_key=True),
    # The key that the erasure of a user was limited to, or nothing.
    sa.Column("owner", sa.Text, primary_key=True),
    sa.Column("created", sa.Double, primary_key=True, index=True),
    *_required(sa.Boolean, "keep_repairs"),
)

feedback = sa.Table(
    "errata_feedback",
    metadata,
    sa.Column("completion", sa.ForeignKey(completions.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("sender", sa.Text, primary_key=True),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("document", sa.Text, nullable=False),
    # The spec of a RepairRequest that is yet to be made.
    sa.Column("queued", sa.Text),
    sa.Column("repair", sa.Text),
    # The repair's UID: its name may be used again.
    sa.Column("request", sa.Text, index=True),
    # The model, the digest of the flagged question, and the application. It is empty for a rating
    # that flags no question, and null until it has been worked out.
    sa.Column("question", sa.Text),
    sa.Index("ix_errata_feedback_question", "question", "created"),
)

evidence = sa.Table(
    "errata_evidence",
    metadata,
    sa.Column("request", sa.Text, primary_key=True),
    sa.Column("generation", sa.BigInteger, nullable=False),
    sa.Column("document", sa.Text, nullable=False),
)

# An answer that was chosen for review. Its text is apart, so that statistics read little.
items = sa.Table(
    "errata_review_items",
    metadata,
    sa.Column("number", _Number, primary_key=True),
    sa.Column("completion", sa.Text, nullable=False, unique=True),
    sa.Column("request_id", sa.Text, nullable=False, index=True),
    sa.Column("created", sa.Double, nullable=False, index=True),
    *_required(sa.Text, "owner", "model", "version", "weights", "cause", "features"),
    *_required(sa.Double, "probability"),
    *_required(sa.Boolean, "calibrated", "trainable", "twice", "fail_open", "disputed"),
    *_optional(sa.Double, "risk", "deadline"),
    # The risk in whole percent, rounded down.
    *_optional(sa.Integer, "percent"),
    # What the client got, and when the time limit decided that.
    *_required(sa.Text, "given"),
    sa.Column("lapsed", sa.Double, index=True),
    # The first decision sets this.
    *_optional(sa.Boolean, "wrong"),
    # A `Retention`, or null for an item from version 1.
    *_optional(sa.Text, "retention"),
    # For a hold that a repair answered, that repair's UID and the digest of its answer.
    *_optional(sa.Text, "repair"),
    sa.Index("ix_errata_review_items_retention", "retention", "cause", "probability"),
    sa.Index("ix_errata_review_items_owner", "owner"),
    sa.Index("ix_errata_review_items_holds", "given", "deadline"),
    sa.Index("ix_errata_review_items_labels", "model", "version", "wrong"),
    sa.Index(
        "ix_errata_review_items_cells",
        *("model", "cause", "probability", "calibrated", "percent", "given", "wrong"),
        *("created", "risk"),
    ),
)

texts = sa.Table(
    "errata_review_texts",
    metadata,
    sa.Column("item", sa.ForeignKey(items.c.number, ondelete="CASCADE"), primary_key=True),
    # The history's entry, with the draft in it.
    *_required(sa.Text, "document"),
    sa.Column("reply", sa.LargeBinary),
)

item_users = sa.Table(
    "errata_review_users",
    metadata,
    sa.Column("item", sa.ForeignKey(items.c.number, ondelete="CASCADE"), primary_key=True),
    sa.Column("digest", sa.Text, primary_key=True, index=True),
)

seeds = sa.Table(
    "errata_review_seeds",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    # The rejected draft that it is a copy of.
    sa.Column("item", sa.ForeignKey(items.c.number, ondelete="CASCADE"), index=True),
    *_required(sa.Text, "source", "document"),
    *_required(sa.Boolean, "ruled"),
    *_required(sa.Double, "created"),
    *_optional(sa.Text, "model"),
)

# The queue: one row for each review that is yet to be done. A seeded one has no item.
tasks = sa.Table(
    "errata_review_tasks",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("item", sa.ForeignKey(items.c.number, ondelete="CASCADE"), index=True),
    sa.Column("seed", sa.ForeignKey(seeds.c.id, ondelete="CASCADE"), index=True),
    *_required(sa.Text, "model", "cause", "rules"),
    *_required(sa.Boolean, "calibrated"),
    sa.Column("created", sa.Double, nullable=False, index=True),
    sa.Column("deadline", sa.Double, index=True),
    sa.Column("expires", sa.Double, nullable=False),
    *_optional(sa.Double, "risk", "leased", "skipped"),
    *_optional(sa.Text, "first_reviewer", "skipper", "token"),
    sa.Column("reviewer", sa.Text, index=True),
    sa.Index("ix_errata_review_tasks_model", "model", "created"),
)

decisions = sa.Table(
    "errata_review_decisions",
    metadata,
    sa.Column("number", _Number, primary_key=True),
    sa.Column("task", sa.Text, nullable=False, unique=True),
    sa.Column("item", sa.ForeignKey(items.c.number, ondelete="CASCADE"), index=True),
    sa.Column("seed", sa.Text, index=True),
    sa.Column("created", sa.Double, nullable=False, index=True),
    *_required(sa.Text, "token", "model", "reviewer", "verdict", "reasons", "document"),
    *_required(sa.Double, "seconds"),
    # In a second review, the verdict of the first.
    *_optional(sa.Text, "first_verdict", "repair"),
    sa.Index(
        "ix_errata_review_decisions_cells",
        *("model", "reviewer", "verdict", "first_verdict", "reasons", "seed"),
        *("created", "seconds"),
    ),
)

# The spec of a RepairRequest that is yet to be made.
outbox = sa.Table(
    "errata_review_outbox",
    metadata,
    sa.Column("task", sa.ForeignKey(decisions.c.task, ondelete="CASCADE"), primary_key=True),
    *_required(sa.Text, "spec"),
)

traffic = sa.Table(
    "errata_review_traffic",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("hour", sa.BigInteger, primary_key=True),
    # `certain` had a review probability of 1, and `reviews` is the sum of the probabilities.
    *_required(sa.Double, "answers", "certain", "held", "reviews"),
)

calibrations = sa.Table(
    "errata_review_calibrations",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("version", sa.Text, primary_key=True),
    *_required(sa.Double, "created"),
    *_required(sa.Text, "document"),
)

accesses = sa.Table(
    "errata_accesses",
    metadata,
    sa.Column("number", _Number, primary_key=True),
    sa.Column("created", sa.Double, nullable=False, index=True),
    *_required(sa.Text, "actor", "action", "subject"),
    *_optional(sa.Text, "detail"),
    sa.Index("ix_errata_accesses_subject", "subject", "number"),
)

sessions = sa.Table(
    "errata_sessions",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    *_required(sa.Double, "expires"),
    *_required(sa.Text, "document"),
)
