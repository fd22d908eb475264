"""The pair model, which says whether two questions ask the same.

Start with `pair_model.py`, which runs it. `graph.py` writes its ONNX file, once, when it is
downloaded.
"""
