"""Reading the answer to a question out of one text.

Start at `reader.py`. It reads with two small models: `extractor` points at the words that may be
the answer, and `entailment` says whether one statement follows from another. `prose` uses them on
ordinary sentences, and `notes` on a person's correction. If the base passes a test, `base` has it
give a second opinion. An answer that is not sure waits for a person.
"""

from errata_trainer.reading.found import Found
from errata_trainer.reading.reader import Reader

__all__ = ["Found", "Reader"]
