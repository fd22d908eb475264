"""Completions, feedback, evidence and review."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

_Number = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _required(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _of(column: str) -> sa.ForeignKey:
    return sa.ForeignKey(f"errata_review_{column}", ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "errata_completions",
        sa.Column("number", _Number, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("created", sa.Double, nullable=False, index=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("owner", "model", "weights")),
        sa.Column("repair", sa.Text),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("reason", "document")),
        sa.Column("request_id", sa.Text, index=True),
    )
    op.create_index("ix_errata_completions_owner", "errata_completions", ["owner", "number"])
    completion = sa.ForeignKey("errata_completions.id", ondelete="CASCADE")
    op.create_table(
        "errata_feedback",
        sa.Column("completion", sa.Text, completion, primary_key=True),
        sa.Column("sender", sa.Text, primary_key=True),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("queued", "repair")),
        sa.Column("request", sa.Text, index=True),
    )
    op.create_table(
        "errata_evidence",
        sa.Column("request", sa.Text, primary_key=True),
        sa.Column("generation", sa.BigInteger, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
    )
    op.create_table(
        "errata_review_items",
        sa.Column("number", _Number, primary_key=True),
        sa.Column("completion", sa.Text, nullable=False, unique=True),
        sa.Column("request_id", sa.Text, nullable=False, index=True),
        sa.Column("created", sa.Double, nullable=False, index=True),
        *_required(sa.Text, "owner", "model", "version", "weights", "cause", "features"),
        *_required(sa.Double, "probability"),
        *_required(sa.Boolean, "calibrated", "trainable", "twice", "fail_open", "disputed"),
        *_optional(sa.Double, "risk", "deadline"),
        *_optional(sa.Integer, "percent"),
        *_required(sa.Text, "given"),
        sa.Column("lapsed", sa.Double, index=True),
        *_optional(sa.Boolean, "wrong"),
        sa.Index("ix_errata_review_items_owner", "owner"),
        sa.Index("ix_errata_review_items_holds", "given", "deadline"),
        sa.Index("ix_errata_review_items_labels", "model", "version", "wrong"),
        sa.Index(
            "ix_errata_review_items_cells",
            *("model", "cause", "probability", "calibrated", "percent", "given", "wrong"),
            *("created", "risk"),
        ),
    )
    op.create_table(
        "errata_review_texts",
        sa.Column("item", _Number, _of("items.number"), primary_key=True),
        *_required(sa.Text, "document"),
        sa.Column("reply", sa.LargeBinary),
    )
    op.create_table(
        "errata_review_seeds",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("item", _Number, _of("items.number"), index=True),
        *_required(sa.Text, "source", "document"),
        *_required(sa.Boolean, "ruled"),
        *_required(sa.Double, "created"),
        *_optional(sa.Text, "model"),
    )
    op.create_table(
        "errata_review_tasks",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("item", _Number, _of("items.number"), index=True),
        sa.Column("seed", sa.Text, _of("seeds.id"), index=True),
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
    op.create_table(
        "errata_review_decisions",
        sa.Column("number", _Number, primary_key=True),
        sa.Column("task", sa.Text, nullable=False, unique=True),
        sa.Column("item", _Number, _of("items.number"), index=True),
        sa.Column("seed", sa.Text, index=True),
        sa.Column("created", sa.Double, nullable=False, index=True),
        *_required(sa.Text, "token", "model", "reviewer", "verdict", "reasons", "document"),
        *_required(sa.Double, "seconds"),
        *_optional(sa.Text, "first_verdict", "repair"),
        sa.Index(
            "ix_errata_review_decisions_cells",
            *("model", "reviewer", "verdict", "first_verdict", "reasons", "seed"),
            *("created", "seconds"),
        ),
    )
    op.create_table(
        "errata_review_outbox",
        sa.Column("task", sa.Text, _of("decisions.task"), primary_key=True),
        *_required(sa.Text, "spec"),
    )
    op.create_table(
        "errata_review_traffic",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("hour", sa.BigInteger, primary_key=True),
        *_required(sa.Double, "answers", "certain", "held", "reviews"),
    )
    op.create_table(
        "errata_review_calibrations",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("version", sa.Text, primary_key=True),
        *_required(sa.Double, "created"),
        *_required(sa.Text, "document"),
    )
    op.create_table(
        "errata_accesses",
        sa.Column("number", _Number, primary_key=True),
        sa.Column("created", sa.Double, nullable=False, index=True),
        *_required(sa.Text, "actor", "action", "subject"),
    )
    op.create_table(
        "errata_sessions",
        sa.Column("digest", sa.Text, primary_key=True),
        *_required(sa.Double, "expires"),
        *_required(sa.Text, "document"),
    )
