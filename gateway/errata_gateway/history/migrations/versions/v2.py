"""End users, the record of erasures, and what repairs are used for.

No row is rewritten. What an old row lacks is filled in while the gateway runs, which also serves
the rows of an old backup.
"""

import sqlalchemy as sa
from alembic import op

from errata_gateway.history.erasures import from_access

revision = "2"
down_revision = "1"

_Number = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _of(column: str) -> sa.ForeignKey:
    return sa.ForeignKey(f"errata_{column}", ondelete="CASCADE")


def upgrade() -> None:
    # The slow part comes first, since PostgreSQL keeps readers out of an altered table to the end.
    op.create_index(
        "ix_errata_completions_filters",
        "errata_completions",
        ["number", "created", "owner", "model", "weights", "repair", "reason"],
    )
    op.create_index("ix_errata_accesses_subject", "errata_accesses", ["subject", "number"])
    op.add_column("errata_accesses", sa.Column("detail", sa.Text))
    op.add_column("errata_feedback", sa.Column("question", sa.Text))
    op.create_index("ix_errata_feedback_question", "errata_feedback", ["question", "created"])
    op.add_column("errata_review_items", sa.Column("retention", sa.Text))
    op.add_column("errata_review_items", sa.Column("repair", sa.Text))
    op.create_index(
        "ix_errata_review_items_retention",
        "errata_review_items",
        ["retention", "cause", "probability"],
    )
    op.create_table(
        "errata_completion_users",
        sa.Column("completion", sa.Text, _of("completions.id"), primary_key=True),
        sa.Column("digest", sa.Text, primary_key=True, index=True),
    )
    op.create_table(
        "errata_review_users",
        sa.Column("item", _Number, _of("review_items.number"), primary_key=True),
        sa.Column("digest", sa.Text, primary_key=True, index=True),
    )
    op.create_table(
        "errata_matches",
        sa.Column("completion", sa.Text, _of("completions.id"), primary_key=True),
        sa.Column("request", sa.Text, nullable=False),
        sa.Column("routed", sa.Boolean, nullable=False),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.Index("ix_errata_matches_groups", "routed", "request", "question", "created"),
    )
    op.create_table(
        "errata_hits",
        sa.Column("request", sa.Text, primary_key=True),
        sa.Column("hits", sa.BigInteger, nullable=False),
        sa.Column("last_hit", sa.Double, nullable=False),
    )
    erasures = op.create_table(
        "errata_erasures",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("field", "digest", "owner")),
        sa.Column("created", sa.Double, primary_key=True, index=True),
        sa.Column("keep_repairs", sa.Boolean, nullable=False),
    )
    logged = sa.text("SELECT DISTINCT created, subject FROM errata_accesses WHERE action = 'erase'")
    entries = op.get_bind().execute(logged).all()
    op.bulk_insert(erasures, [row for entry in entries for row in from_access(*entry)])
