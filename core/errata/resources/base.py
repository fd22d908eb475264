"""`ModelSource.status.base`: what preparing a checkpoint has found out about it."""

from errata.engines.traits import EngineName
from errata.release import RELEASE
from errata.resources.common import Digest, Model


class Unrepairable(Model):
    reason: str
    """Why the base cannot be repaired, in one word."""
    message: str
    """Why the base cannot be repaired, in a sentence."""
    release: str | None = None
    """The release of Errata that found this."""
    retry: str | None = None
    """What the annotation errata.dev/retry was then. After an upgrade, another value has the base
    prepared again."""


class Base(Model):
    uri: str
    """The source that was prepared."""
    fingerprint: Digest
    """The SHA-256 over weights, configuration, tokenizer and chat template."""
    architecture: str
    """The checkpoint's architecture."""
    commit: str | None = None
    """The commit that an hf:// source resolved to."""
    can_think: bool = False
    """Whether the chat template has a thinking mode."""
    always_thinks: bool = False
    """Whether thinking cannot be turned off. Every request and repair is then in that mode."""
    reasoning_format: str | None = None
    """How it marks its reasoning, if it can think: the name of vLLM's parser, or `unknown`."""
    template_digest: Digest | None = None
    """The SHA-256 of the chat template, which holds the default system prompt too."""
    tool_format: str | None = None
    """How the chat template writes tool calls: the name of vLLM's parser for them, `unknown`, or
    `none` if it has no place for tools."""
    embedding_tokens: int | None = None
    """Set for an embedding model: the most tokens that it reads of one input."""
    positions: int | None = None
    """The most tokens that the model was trained to hold, if its configuration is plain about it.
    On vLLM, they cap runtime.contextSize."""
    adapted_projection: str | None = None
    """The name of the projection that the targeted recipe adapts, unless that is down_proj."""
    engines: list[EngineName] | None = None
    """The only engines that can load it, unless all can."""
    unrepairable: Unrepairable | None = None
    """Why it can be served but not repaired."""
    tuned_from: list[Digest] | None = None
    """If it was tuned, the earlier bases that are kept for undoing that. The source's is first."""

    @property
    def outdated_finding(self) -> Unrepairable | None:
        """Why another release could not repair this base, if one could not. That may have
        changed."""
        finding = None if self.embedding_tokens else self.unrepairable
        return finding if finding and finding.release != RELEASE else None

    def loads_on(self, engine: EngineName) -> bool:
        return self.engines is None or engine in self.engines
