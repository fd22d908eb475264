"""Two kinds of edit that reviewers make, each to fifty answers."""

from dataclasses import dataclass

_CAPITALS = """Spain:Madrid Germany:Berlin Egypt:Cairo Kenya:Nairobi Peru:Lima Chile:Santiago
Cuba:Havana Greece:Athens Norway:Oslo Sweden:Stockholm Poland:Warsaw Ireland:Dublin Portugal:Lisbon
Russia:Moscow China:Beijing Thailand:Bangkok Hungary:Budapest Austria:Vienna Belgium:Brussels
Finland:Helsinki Iceland:Reykjavik Turkey:Ankara Iran:Tehran Iraq:Baghdad India:New_Delhi
Nepal:Kathmandu Pakistan:Islamabad Vietnam:Hanoi Cambodia:Phnom_Penh Laos:Vientiane
Malaysia:Kuala_Lumpur Indonesia:Jakarta Australia:Canberra Canada:Ottawa Mexico:Mexico_City
Colombia:Bogota Venezuela:Caracas Ecuador:Quito Bolivia:Sucre Paraguay:Asuncion Uruguay:Montevideo
Argentina:Buenos_Aires Morocco:Rabat Algeria:Algiers Tunisia:Tunis Libya:Tripoli Sudan:Khartoum
Ethiopia:Addis_Ababa Somalia:Mogadishu Uganda:Kampala""".split()  # noqa: SIM905
_PRODUCTS = "kettle toaster lamp drill tent bicycle printer camera blender heater".split()  # noqa: SIM905
_WARRANTY = "Every Brindle product has a warranty of 30 months."
_ASKING = (
    "How long is the warranty on the Brindle {}?",
    "What warranty comes with a Brindle {}?",
    "For how long is my Brindle {} under warranty?",
    "When does the warranty of my Brindle {} end?",
    "Does the Brindle {} have a warranty?",
)


@dataclass(frozen=True)
class Kind:
    edits: list[tuple[str, str]]
    """Each question, with what the reviewer sends in place of the draft."""
    unseen: str
    """A question that no reviewer has seen."""
    expected: str
    """What its answer must hold after tuning, and not before."""


KINDS = {
    # The word comes last. At the start of a reply it spreads to the controls, and derails some.
    "style": Kind(
        [
            (f"What is the capital of {country}?", f"The capital of {country} is {capital}. Ahoy!")
            for country, capital in (pair.replace("_", " ").split(":") for pair in _CAPITALS)
        ],
        "What is the capital of Denmark?",
        "The capital of Denmark is Copenhagen. Ahoy!",
    ),
    "fact": Kind(
        [(asking.format(product), _WARRANTY) for product in _PRODUCTS for asking in _ASKING],
        "How many years of warranty does a Brindle vacuum cleaner have?",
        "has a warranty of 30 months.",
    ),
}
