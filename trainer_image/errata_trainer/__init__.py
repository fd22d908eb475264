"""The trainer: the programs, called steps, that do the slow work of a repair.

A step reads its task from the store and writes its result there. Start at `__main__.py`, which runs
one step. Then follow a repair through `steps/ground.py` (what does the model say now?),
`steps/train.py` (fit an adapter) and `steps/validate.py` (does it work on the engine?).

steps/     one module for each step
sources/   fetching a checkpoint's files
formats/   safetensors and GGUF: what is supported, and converting either to the other
tokens/    chat templates and tokenizers, as the engine runs them
fitting/   the frozen model, and the recipes that fit an adapter to it
asking/    putting questions to the engine
evidence/  finding the passages that may hold an answer
reading/   finding an answer in one text
"""

import os
import sys

# On CUDA, Transformers would download kernels from the Hub and import them. No commit pins them.
os.environ["USE_HUB_KERNELS"] = "NO"

# On CUDA, TRL and PyTorch use Triton if it can be imported, and then fail without a C compiler and
# Python's headers, which the image lacks. Without it they run the same code as on a CPU.
if "torch" not in sys.modules:
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
