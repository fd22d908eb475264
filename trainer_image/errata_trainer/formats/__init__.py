"""Safetensors and GGUF: which models are supported, and converting either form to the other.

Start at `layout.py`, which says what the prepare step needs of a source. There are three layouts:
`safetensors_layout` (converted to GGUF by `convert`), `gguf_layout` (converted back by `from_gguf`)
and `embedding_layout`. `architecture` reads a model's configuration, and `weights` its tensors.

To add a model family, which Transformers and the pinned llama.cpp converter must both know:

1. Add an entry to `core/errata/families.yaml`. `errata.families.Family` explains the fields. For a
   family that is built like a listed one, that may be all.
2. If it has settings that a GGUF file cannot express, refuse them in
   `Architecture._refuse_variants`.
3. If its config.json does not follow from the usual GGUF keys, add a case to `from_gguf/config.py`.
4. If it splits text, marks reasoning or writes tool calls in a new way, add that to
   `tokens/splitting.py`, `tokens/frames.yaml` or `tool_formats.yaml`.
5. Run `tests/trainer/fitting/test_shortcuts.py` and `tests/families`, which go through the table.
   Their tiny models come from `tests/support/families.py`.
"""
