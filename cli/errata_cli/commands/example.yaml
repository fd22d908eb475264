# Serve it with `errata serve -f FILE`, or on a cluster with `kubectl apply -f FILE`.
apiVersion: errata.dev/v1alpha1
kind: ModelSource
metadata:
  name: chat # the OpenAI `model`
spec:
  source:
    # A safetensors checkpoint or a GGUF file: hf://, file://, s3:// or pvc://
    uri: $source
  runtime:
    engine: llama.cpp # or vllm, ollama
