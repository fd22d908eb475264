# For nodes without GPUs. The requests suit a model of about 0.6 billion parameters; a larger one
# raises them in its ModelSource. The default images are the CPU builds.
engines:
  resources:
    requests: {cpu: 1, memory: 2Gi}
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
