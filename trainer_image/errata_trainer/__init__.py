"""The steps, of which `__main__` runs one.

They are prepare, exam, evidence, ground, train, validate, tune and compare.

What they share is in packages by subject:

sources/  fetching a checkpoint's files
formats/  safetensors and GGUF: what is supported, and converting either to the other
tokens/   chat templates and tokenizers, as the engine runs them
fitting/  the frozen model, and the recipes that fit an adapter to it
asking/   putting questions to the engine
reading/  finding an answer in one text
"""

import os
import sys

# On CUDA, Transformers would download kernels from the Hub and import them. No commit pins them.
os.environ["USE_HUB_KERNELS"] = "NO"

# On CUDA, TRL and PyTorch use Triton if it can be imported, and then fail without a C compiler and
# Python's headers, which the image lacks. Without it they run the same code as on a CPU.
if "torch" not in sys.modules:
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
