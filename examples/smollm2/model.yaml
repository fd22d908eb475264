# A model that is small enough to repair on a laptop. It needs no cluster:
#   errata serve -f examples/smollm2/model.yaml -f examples/smollm2/repair.yaml
apiVersion: errata.dev/v1alpha1
kind: ModelSource
metadata:
  name: chat # the OpenAI `model`
spec:
  source:
    uri: hf://HuggingFaceTB/SmolLM2-360M-Instruct
