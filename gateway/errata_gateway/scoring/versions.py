"""Naming what wrote an answer. A calibration belongs to one such version."""

from dataclasses import dataclass
from typing import Self

from errata.repair.ledgers import Route
from errata.resources import ModelSource, digest_of


@dataclass(frozen=True)
class Version:
    """The weights and settings that wrote an answer."""

    traffic: str
    """The kind of answers that it writes, such as `base` or `shard-2+thinking`. The next version
    has the same."""
    name: str
    """The traffic, and a digest of the weights, template, engine's settings and later stages."""

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(name.partition("@")[0], name)


def version(
    model: ModelSource, route: Route | None = None, *, thinking: bool = False, greedy: bool = False
) -> Version:
    """Returns the version that writes a route's answers or, without a route, the base's.

    A promotion changes the versions of one shard's traffic, and a change of base all of them.
    """
    weights = f"shard-{route.shard}" if route else "base"
    traffic = weights + ("+thinking" if thinking else "") + ("+greedy" if greedy else "")
    base, runtime = model.status.base, model.spec.runtime
    digest = digest_of(
        base and (base.fingerprint, base.template_digest),
        route and route.digest,
        (runtime.engine, runtime.args, runtime.ollama),
        (model.review.verifier, model.review.self_consistency),
    )
    return Version(traffic, f"{traffic}@{digest}")
