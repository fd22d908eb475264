# For nodes with NVIDIA GPUs. Build the trainer with `scripts/images --cuda`.
# The nodes need driver 580 or newer, and cards from Turing on.
images:
  cudaTrainer: true
  llamaCpp: ghcr.io/ggml-org/llama.cpp:server-cuda-b9294
  vllm: vllm/vllm-openai:v0.32.0

engines:
  resources:
    requests: {cpu: 1, memory: 4Gi}
    limits: {nvidia.com/gpu: 1}
steps:
  prepare:
    resources:
      requests: {cpu: 500m, memory: 4Gi}
      limits: {nvidia.com/gpu: 1}
  train:
    resources:
      requests: {cpu: 1, memory: 4Gi}
      limits: {nvidia.com/gpu: 1}
  tune:
    resources:
      requests: {cpu: 1, memory: 6Gi}
      limits: {nvidia.com/gpu: 1}
gpu:
  pod:
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}

# A ReadWriteOnce store holds every pod to the operator's node, so that node must have the GPUs.
# ReadWriteMany and S3 ignore this. NVIDIA's GPU Operator sets the label.
store:
  nodeSelector: {nvidia.com/gpu.present: "true"}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
