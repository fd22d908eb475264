"""What search results are worth: two independent sites must agree."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, permutations, zip_longest
from urllib.parse import urlsplit

from tldextract import TLDExtract

from errata.resources import Reading
from errata.text import words
from errata_trainer.evidence.findings import MOST_READINGS
from errata_trainer.evidence.formats import Outline
from errata_trainer.evidence.formats.markup import Line
from errata_trainer.evidence.formats.wrapping import tidy
from errata_trainer.evidence.matching import Index, Subject
from errata_trainer.evidence.passages import Passage, cut
from errata_trainer.evidence.search import SearchResponse
from errata_trainer.evidence.terms import listed

# The list of public suffixes that comes with the package: nothing is fetched or written.
_EXTRACT = TLDExtract(cache_dir=None, suffix_list_urls=())
_MOST_OF_ONE_SITE, _LONG_SENTENCE = 2, 15


@dataclass(frozen=True)
class _Site:
    name: str
    suffix: str


def _site(url: str) -> _Site | None:
    """The registrable domain of a web page."""
    try:
        parts = urlsplit(url.replace("\\", "/"))
        host = (parts.hostname or "").rstrip(".").encode("idna").decode()
    except ValueError:
        return None
    found = _EXTRACT(host)
    name, suffix = found.domain, found.suffix
    if not suffix:  # By the list's own rule, a last label that it does not know is a suffix.
        name, suffix = found.subdomain.rpartition(".")[2], found.domain
    if parts.scheme not in ("http", "https") or not name:
        return None
    return _Site("wikipedia", "org") if name in listed("wikipedia") else _Site(name, suffix)


def independent(one: str, other: str) -> bool:
    """Returns whether two URLs belong to different sites. shop.co.uk and shop.com count as one."""
    first, second = _site(one), _site(other)
    if first is None or second is None or first == second:
        return False
    national = any(len(site.suffix.rpartition(".")[2]) == 2 for site in (first, second))
    return first.name != second.name or not national


def excerpts(subject: Subject, responses: Sequence[SearchResponse]) -> list[tuple[Passage, bool]]:
    """Returns the results to keep, each service's best first, with whether each one matches."""
    kept: dict[str, tuple[Passage, bool]] = {}
    sites: Counter[_Site] = Counter()
    ranked = chain.from_iterable(zip_longest(*(response.results for response in responses)))
    for result in filter(None, ranked):
        site, body, url = _site(result.href), tidy(result.body), result.href
        if not site or not body or sites[site] == _MOST_OF_ONE_SITE:
            continue
        if url in kept and kept[url][1]:
            continue
        passages = cut(url, result.title, Outline("", [Line(body, kind="item")]))
        best = Index(passages).best(subject)
        kept[url] = (best or passages)[0], bool(best)
        sites[site] += bool(best)
    return sorted(kept.values(), key=lambda excerpt: not excerpt[1])[:MOST_READINGS]


def confirmed(
    readings: Sequence[Reading], agree: Callable[[Reading, Reading], bool]
) -> Reading | None:
    """Returns the first reading that an independent site agrees with."""
    pairs = (pair for pair in permutations(readings, 2) if not _copied(*pair))
    return next((a for a, b in pairs if independent(a.source, b.source) and agree(a, b)), None)


def _copied(one: Reading, other: Reading) -> bool:
    """Returns whether two sources have the same long sentence, which only copying would explain."""
    said = words(one.quote or "")
    return len(said) >= _LONG_SENTENCE and said == words(other.quote or "")
