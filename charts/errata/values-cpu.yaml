# For nodes without GPUs. The requests suit a model of about 0.6 billion parameters; a larger one
# raises them in its ModelSource. The default images are the CPU builds.
engines:
  resources:
    # Most of it is the KV cache: 3.5 GiB for Qwen3-0.6B's default contexts, and 4 GiB on vLLM.
    requests: {cpu: 1, memory: 6Gi}
steps:
  prepare:
    resources:
      requests: {cpu: 500m, memory: 2Gi}
  train:
    resources:
      requests: {cpu: 1, memory: 3Gi}
  tune:
    resources:
      requests: {cpu: 1, memory: 6Gi}
