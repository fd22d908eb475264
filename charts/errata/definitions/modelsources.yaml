# Generated from core/errata/resources by scripts/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: modelsources.errata.dev
spec:
  group: errata.dev
  scope: Namespaced
  names:
    kind: ModelSource
    plural: modelsources
    singular: modelsource
    shortNames:
    - ms
    categories:
    - errata
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
      scale:
        specReplicasPath: .spec.runtime.replicas
        statusReplicasPath: .status.replicas
        labelSelectorPath: .status.selector
    additionalPrinterColumns:
    - name: Engine
      type: string
      jsonPath: .spec.runtime.engine
      priority: 0
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
      priority: 0
    - name: Reason
      type: string
      jsonPath: .status.reason
      priority: 0
    - name: Repairs
      type: integer
      jsonPath: .status.repairs
      priority: 0
    - name: Source
      type: string
      jsonPath: .spec.source.uri
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
      priority: 0
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: A language model that Errata serves and repairs. Its name is the OpenAI `model`.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              source:
                properties:
                  uri:
                    description: 'A safetensors checkpoint or a GGUF file: hf://OWNER/REPO[@REVISION][/FILE.gguf],
                      pvc://CLAIM[/PATH], s3://BUCKET[/PATH] or file:///PATH. It is copied into the store
                      once.'
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: must be hf://OWNER/REPO[@REVISION][/FILE.gguf], pvc://CLAIM[/PATH], s3://BUCKET[/PATH]
                        or file:///PATH
                      rule: self.matches(r'^(hf://[A-Za-z0-9][A-Za-z0-9_.-]*/[A-Za-z0-9][A-Za-z0-9_.-]*(@[A-Za-z0-9_.-]+)?((/[A-Za-z0-9_][A-Za-z0-9_.+-]*)+\.gguf|/)?|pvc://[a-z0-9]([-a-z0-9.]*[a-z0-9])?(/.*)?|s3://[a-z0-9][-a-z0-9.]*(/.*)?|file:///.+)$')
                  tokenSecret:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                    description: A Secret whose key `token` holds a Hugging Face token, for gated or private
                      models.
                  s3Secret:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                    description: A Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_ENDPOINT_URL
                      and AWS_DEFAULT_REGION, for an s3:// source. Without it, the store's settings are
                      used.
                required:
                - uri
                type: object
                description: Where the checkpoint comes from.
              runtime:
                properties:
                  engine:
                    description: The program that serves the model. After a change, every repair is trained
                      and validated again.
                    enum:
                    - llama.cpp
                    - vllm
                    - ollama
                    - lmstudio
                    type: string
                    x-kubernetes-validations:
                    - message: lmstudio works only in local mode
                      rule: '!(self in [''lmstudio''])'
                    default: llama.cpp
                  args:
                    description: More arguments for llama-server, vLLM or `lms load`, such as `--tensor-parallel-size=2`.
                    items:
                      maxLength: 4096
                      type: string
                    maxItems: 100
                    type: array
                  ollama:
                    properties:
                      template:
                        maxLength: 32000
                        type: string
                        description: A Go template, instead of the one that is derived from the checkpoint's.
                          Tool calls need one. It must render plain conversations as the checkpoint's
                          does.
                      system:
                        maxLength: 16000
                        type: string
                        description: The system prompt of a request that has none. It must be the checkpoint's
                          own.
                      parameters:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        description: Modelfile parameters, such as `top_k`.
                    type: object
                    description: What the base and every repaired model are created with, on Ollama.
                  contextSize:
                    description: The tokens of prompt and reply that one request can have.
                    maximum: 1048576
                    minimum: 256
                    type: integer
                    default: 8192
                  slots:
                    maximum: 1024
                    minimum: 1
                    type: integer
                    description: How many requests an engine runs at once; others queue. vLLM chooses
                      for itself. On the others the default is 4, and each takes a context's memory.
                  thinking:
                    description: Whether a chat request that does not say otherwise gets thinking, if
                      the model can think.
                    type: boolean
                    default: false
                  promptCache:
                    description: Reuse the start of an earlier prompt, so that a conversation is not read
                      again on each turn. That rounds differently, so a base reply at temperature 0 can
                      change with what was asked before. Repaired answers and validation do not depend
                      on it.
                    type: boolean
                    default: true
                  image:
                    maxLength: 512
                    minLength: 1
                    type: string
                    description: The container's image, instead of the chart's.
                  resources:
                    properties:
                      requests:
                        additionalProperties:
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$
                          x-kubernetes-int-or-string: true
                        type: object
                        description: What the container is guaranteed, such as `cpu` and `memory`.
                      limits:
                        additionalProperties:
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$
                          x-kubernetes-int-or-string: true
                        type: object
                        description: The most that the container may use, such as `memory` and `nvidia.com/gpu`.
                    type: object
                    description: The container's resources.
                  env:
                    items:
                      properties:
                        name:
                          description: The variable's name.
                          pattern: ^[ -<>-~]+$
                          type: string
                        value:
                          type: string
                          description: Its value. A number needs quotes.
                        valueFrom:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          description: Where its value comes from, as in a pod.
                      required: &id001
                      - name
                      type: object
                    type: array
                    description: More environment variables.
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                    description: The labels of the nodes that it may run on.
                  tolerations:
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                    description: The taints that it tolerates, as in a pod.
                  affinity:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    description: Its affinity, as in a pod.
                  runtimeClassName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                    description: Its RuntimeClass, such as `nvidia`.
                  priorityClassName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                    description: Its PriorityClass.
                  serviceAccountName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                    description: Its ServiceAccount, for a cloud's workload identity. It gets no Kubernetes
                      token.
                  imagePullSecrets:
                    items:
                      properties:
                        name:
                          description: The Secret's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required: &id002
                      - name
                      type: object
                    type: array
                    description: Pull secrets, beside the chart's.
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                    description: More labels for the pod and its Job or Deployment, such as a Kueue queue.
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                    description: More annotations for the pod.
                  replicas:
                    description: How many engine pods serve the model. The scale subresource sets it.
                    maximum: 1000
                    minimum: 0
                    type: integer
                    default: 1
                  maxTokens:
                    description: The longest reply, in tokens. A client can ask for less.
                    maximum: 1048576
                    minimum: 1
                    type: integer
                    default: 2048
                  queueSeconds:
                    description: How long a request waits while no engine is ready, before it gets 503
                      with Retry-After.
                    maximum: 3600
                    minimum: 0
                    type: integer
                    default: 120
                type: object
                description: How the model is served.
                x-kubernetes-validations:
                - message: Ollama takes no args; use env, or ollama.parameters
                  rule: '!(self.engine in [''ollama'']) || !has(self.args) || size(self.args) == 0'
                default: {}
              training:
                properties:
                  device:
                    description: 'Where the train step runs. auto: on a GPU if its resources name one
                      and one is free, else on the CPU. gpu: it waits for a free one. yield: if none is
                      free, an engine gives up its own.'
                    enum:
                    - auto
                    - cpu
                    - gpu
                    - yield
                    type: string
                    default: auto
                  recipe:
                    description: 'targeted: one projection, kept away from other questions; it takes seconds.
                      classic: rank 8 on every projection of the last 8 blocks, by AdamW.'
                    enum:
                    - targeted
                    - classic
                    type: string
                    default: targeted
                  deadlineSeconds:
                    description: How long one attempt at a step, or loading a candidate into the engine,
                      may take.
                    maximum: 604800
                    minimum: 10
                    type: integer
                    default: 3600
                  shardSize:
                    description: How many repairs one adapter takes before the next one opens.
                    maximum: 64
                    minimum: 1
                    type: integer
                    default: 16
                  parallel:
                    description: How many shards are worked on at once. Raise it where steps and engines
                      do not share their cores. An urgent repair gets a place beyond them. With device
                      yield, it is one at a time.
                    maximum: 32
                    minimum: 1
                    type: integer
                    default: 1
                  maxShards:
                    minimum: 1
                    type: integer
                    description: The most shards. On Ollama and LM Studio each costs a whole model, and
                      the default is 4.
                type: object
                description: How its adapters are trained.
                default: {}
              steps:
                properties:
                  prepare:
                    properties:
                      image:
                        maxLength: 512
                        minLength: 1
                        type: string
                        description: The container's image, instead of the chart's.
                      resources:
                        properties:
                          requests:
                            additionalProperties:
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type: object
                            description: What the container is guaranteed, such as `cpu` and `memory`.
                          limits:
                            additionalProperties:
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type: object
                            description: The most that the container may use, such as `memory` and `nvidia.com/gpu`.
                        type: object
                        description: The container's resources.
                      env:
                        items:
                          properties:
                            name:
                              description: The variable's name.
                              pattern: ^[ -<>-~]+$
                              type: string
                            value:
                              type: string
                              description: Its value. A number needs quotes.
                            valueFrom:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              description: Where its value comes from, as in a pod.
                          required: *id001
                          type: object
                        type: array
                        description: More environment variables.
                      nodeSelector:
                        additionalProperties:
                          type: string
                        type: object
                        description: The labels of the nodes that it may run on.
                      tolerations:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                        description: The taints that it tolerates, as in a pod.
                      affinity:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        description: Its affinity, as in a pod.
                      runtimeClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its RuntimeClass, such as `nvidia`.
                      priorityClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its PriorityClass.
                      serviceAccountName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its ServiceAccount, for a cloud's workload identity. It gets no Kubernetes
                          token.
                      imagePullSecrets:
                        items:
                          properties:
                            name:
                              description: The Secret's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required: *id002
                          type: object
                        type: array
                        description: Pull secrets, beside the chart's.
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                        description: More labels for the pod and its Job or Deployment, such as a Kueue
                          queue.
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                        description: More annotations for the pod.
                    type: object
                    description: The pod that fetches and converts the checkpoint.
                  evidence:
                    properties:
                      image:
                        maxLength: 512
                        minLength: 1
                        type: string
                        description: The container's image, instead of the chart's.
                      resources:
                        properties:
                          requests:
                            additionalProperties:
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type: object
                            description: What the container is guaranteed, such as `cpu` and `memory`.
                          limits:
                            additionalProperties:
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type: object
                            description: The most that the container may use, such as `memory` and `nvidia.com/gpu`.
                        type: object
                        description: The container's resources.
                      env:
                        items:
                          properties:
                            name:
                              description: The variable's name.
                              pattern: ^[ -<>-~]+$
                              type: string
                            value:
                              type: string
                              description: Its value. A number needs quotes.
                            valueFrom:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              description: Where its value comes from, as in a pod.
                          required: *id001
                          type: object
                        type: array
                        description: More environment variables.
                      nodeSelector:
                        additionalProperties:
                          type: string
                        type: object
                        description: The labels of the nodes that it may run on.
                      tolerations:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                        description: The taints that it tolerates, as in a pod.
                      affinity:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        description: Its affinity, as in a pod.
                      runtimeClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its RuntimeClass, such as `nvidia`.
                      priorityClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its PriorityClass.
                      serviceAccountName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its ServiceAccount, for a cloud's workload identity. It gets no Kubernetes
                          token.
                      imagePullSecrets:
                        items:
                          properties:
                            name:
                              description: The Secret's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required: *id002
                          type: object
                        type: array
                        description: Pull secrets, beside the chart's.
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                        description: More labels for the pod and its Job or Deployment, such as a Kueue
                          queue.
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                        description: More annotations for the pod.
                    type: object
                    description: The pod that looks for the answer to a request that gives none.
                  ground:
                    properties:
                      image:
                        maxLength: 512
                        minLength: 1
                        type: string
                        description: The container's image, instead of the chart's.
                      resources:
                        properties:
                          requests:
                            additionalProperties:
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type: object
                            description: What the container is guaranteed, such as `cpu` and `memory`.
                          limits:
                            additionalProperties:
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type: object
                            description: The most that the container may use, such as `memory` and `nvidia.com/gpu`.
                        type: object
                        description: The container's resources.
                      env:
                        items:
                          properties:
                            name:
                              description: The variable's name.
                              pattern: ^[ -<>-~]+$
                              type: string
                            value:
                              type: string
                              description: Its value. A number needs quotes.
                            valueFrom:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              description: Where its value comes from, as in a pod.
                          required: *id001
                          type: object
                        type: array
                        description: More environment variables.
                      nodeSelector:
                        additionalProperties:
                          type: string
                        type: object
                        description: The labels of the nodes that it may run on.
                      tolerations:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                        description: The taints that it tolerates, as in a pod.
                      affinity:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        description: Its affinity, as in a pod.
                      runtimeClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its RuntimeClass, such as `nvidia`.
                      priorityClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its PriorityClass.
                      serviceAccountName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its ServiceAccount, for a cloud's workload identity. It gets no Kubernetes
                          token.
                      imagePullSecrets:
                        items:
                          properties:
                            name:
                              description: The Secret's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required: *id002
                          type: object
                        type: array
                        description: Pull secrets, beside the chart's.
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                        description: More labels for the pod and its Job or Deployment, such as a Kueue
                          queue.
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                        description: More annotations for the pod.
                    type: object
                    description: The pod that asks the engine what it answers now, and the one that gives
                      the exam.
                  train:
                    properties:
                      image:
                        maxLength: 512
                        minLength: 1
                        type: string
                        description: The container's image, instead of the chart's.
                      resources:
                        properties:
                          requests:
                            additionalProperties:
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type: object
                            description: What the container is guaranteed, such as `cpu` and `memory`.
                          limits:
                            additionalProperties:
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type: object
                            description: The most that the container may use, such as `memory` and `nvidia.com/gpu`.
                        type: object
                        description: The container's resources.
                      env:
                        items:
                          properties:
                            name:
                              description: The variable's name.
                              pattern: ^[ -<>-~]+$
                              type: string
                            value:
                              type: string
                              description: Its value. A number needs quotes.
                            valueFrom:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              description: Where its value comes from, as in a pod.
                          required: *id001
                          type: object
                        type: array
                        description: More environment variables.
                      nodeSelector:
                        additionalProperties:
                          type: string
                        type: object
                        description: The labels of the nodes that it may run on.
                      tolerations:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                        description: The taints that it tolerates, as in a pod.
                      affinity:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        description: Its affinity, as in a pod.
                      runtimeClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its RuntimeClass, such as `nvidia`.
                      priorityClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its PriorityClass.
                      serviceAccountName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its ServiceAccount, for a cloud's workload identity. It gets no Kubernetes
                          token.
                      imagePullSecrets:
                        items:
                          properties:
                            name:
                              description: The Secret's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required: *id002
                          type: object
                        type: array
                        description: Pull secrets, beside the chart's.
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                        description: More labels for the pod and its Job or Deployment, such as a Kueue
                          queue.
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                        description: More annotations for the pod.
                    type: object
                    description: The pod that trains an adapter.
                  validate:
                    properties:
                      image:
                        maxLength: 512
                        minLength: 1
                        type: string
                        description: The container's image, instead of the chart's.
                      resources:
                        properties:
                          requests:
                            additionalProperties:
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type: object
                            description: What the container is guaranteed, such as `cpu` and `memory`.
                          limits:
                            additionalProperties:
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type: object
                            description: The most that the container may use, such as `memory` and `nvidia.com/gpu`.
                        type: object
                        description: The container's resources.
                      env:
                        items:
                          properties:
                            name:
                              description: The variable's name.
                              pattern: ^[ -<>-~]+$
                              type: string
                            value:
                              type: string
                              description: Its value. A number needs quotes.
                            valueFrom:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              description: Where its value comes from, as in a pod.
                          required: *id001
                          type: object
                        type: array
                        description: More environment variables.
                      nodeSelector:
                        additionalProperties:
                          type: string
                        type: object
                        description: The labels of the nodes that it may run on.
                      tolerations:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                        description: The taints that it tolerates, as in a pod.
                      affinity:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        description: Its affinity, as in a pod.
                      runtimeClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its RuntimeClass, such as `nvidia`.
                      priorityClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its PriorityClass.
                      serviceAccountName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its ServiceAccount, for a cloud's workload identity. It gets no Kubernetes
                          token.
                      imagePullSecrets:
                        items:
                          properties:
                            name:
                              description: The Secret's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required: *id002
                          type: object
                        type: array
                        description: Pull secrets, beside the chart's.
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                        description: More labels for the pod and its Job or Deployment, such as a Kueue
                          queue.
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                        description: More annotations for the pod.
                    type: object
                    description: The pod that puts questions to the candidate.
                  tune:
                    properties:
                      image:
                        maxLength: 512
                        minLength: 1
                        type: string
                        description: The container's image, instead of the chart's.
                      resources:
                        properties:
                          requests:
                            additionalProperties:
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type: object
                            description: What the container is guaranteed, such as `cpu` and `memory`.
                          limits:
                            additionalProperties:
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type: object
                            description: The most that the container may use, such as `memory` and `nvidia.com/gpu`.
                        type: object
                        description: The container's resources.
                      env:
                        items:
                          properties:
                            name:
                              description: The variable's name.
                              pattern: ^[ -<>-~]+$
                              type: string
                            value:
                              type: string
                              description: Its value. A number needs quotes.
                            valueFrom:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              description: Where its value comes from, as in a pod.
                          required: *id001
                          type: object
                        type: array
                        description: More environment variables.
                      nodeSelector:
                        additionalProperties:
                          type: string
                        type: object
                        description: The labels of the nodes that it may run on.
                      tolerations:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                        description: The taints that it tolerates, as in a pod.
                      affinity:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        description: Its affinity, as in a pod.
                      runtimeClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its RuntimeClass, such as `nvidia`.
                      priorityClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its PriorityClass.
                      serviceAccountName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its ServiceAccount, for a cloud's workload identity. It gets no Kubernetes
                          token.
                      imagePullSecrets:
                        items:
                          properties:
                            name:
                              description: The Secret's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required: *id002
                          type: object
                        type: array
                        description: Pull secrets, beside the chart's.
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                        description: More labels for the pod and its Job or Deployment, such as a Kueue
                          queue.
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                        description: More annotations for the pod.
                    type: object
                    description: The pod that tunes a new base on reviewers' decisions.
                  compare:
                    properties:
                      image:
                        maxLength: 512
                        minLength: 1
                        type: string
                        description: The container's image, instead of the chart's.
                      resources:
                        properties:
                          requests:
                            additionalProperties:
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type: object
                            description: What the container is guaranteed, such as `cpu` and `memory`.
                          limits:
                            additionalProperties:
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$
                              x-kubernetes-int-or-string: true
                            type: object
                            description: The most that the container may use, such as `memory` and `nvidia.com/gpu`.
                        type: object
                        description: The container's resources.
                      env:
                        items:
                          properties:
                            name:
                              description: The variable's name.
                              pattern: ^[ -<>-~]+$
                              type: string
                            value:
                              type: string
                              description: Its value. A number needs quotes.
                            valueFrom:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              description: Where its value comes from, as in a pod.
                          required: *id001
                          type: object
                        type: array
                        description: More environment variables.
                      nodeSelector:
                        additionalProperties:
                          type: string
                        type: object
                        description: The labels of the nodes that it may run on.
                      tolerations:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                        description: The taints that it tolerates, as in a pod.
                      affinity:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        description: Its affinity, as in a pod.
                      runtimeClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its RuntimeClass, such as `nvidia`.
                      priorityClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its PriorityClass.
                      serviceAccountName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: Its ServiceAccount, for a cloud's workload identity. It gets no Kubernetes
                          token.
                      imagePullSecrets:
                        items:
                          properties:
                            name:
                              description: The Secret's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required: *id002
                          type: object
                        type: array
                        description: Pull secrets, beside the chart's.
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                        description: More labels for the pod and its Job or Deployment, such as a Kueue
                          queue.
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                        description: More annotations for the pod.
                    type: object
                    description: The pod that puts held-out prompts to the current base and the tuned
                      one.
                type: object
                description: The pods of each step, over the chart's settings.
                default: {}
              validation:
                properties:
                  controls:
                    description: Questions that no adapter may break, asked beside the built-in ones.
                    items:
                      properties:
                        question:
                          description: A question that the model already answers rightly.
                          maxLength: 2000
                          type: string
                          x-kubernetes-validations:
                          - message: must not be blank
                            rule: self.matches(r'[\pL\pN\pP\pS]')
                        answer:
                          description: Whole words that a right reply contains.
                          maxLength: 1000
                          type: string
                          x-kubernetes-validations:
                          - message: must not be blank
                            rule: self.matches(r'[\pL\pN\pP\pS]')
                      required:
                      - question
                      - answer
                      type: object
                    maxItems: 100
                    type: array
                type: object
                description: What a candidate must not break.
                default: {}
              evidence:
                properties:
                  library:
                    properties:
                      configMaps:
                        description: ConfigMaps whose keys are text, Markdown, HTML or PDF files. Only
                          in a cluster.
                        items:
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        maxItems: 16
                        type: array
                      folders:
                        description: Folders of such files, under library/ in the store.
                        items:
                          maxLength: 253
                          pattern: ^[A-Za-z0-9_][A-Za-z0-9_. -]*(/[A-Za-z0-9_][A-Za-z0-9_. -]*)*/?$
                          type: string
                        maxItems: 16
                        type: array
                    type: object
                    description: The model's own documents.
                    default: {}
                  web:
                    properties:
                      enabled:
                        description: Search the web for an approved request that no note or document answers.
                        type: boolean
                        default: true
                      backends:
                        description: The search services that get the question. By default, any of them.
                        items:
                          enum:
                          - duckduckgo
                          - yahoo
                          - startpage
                          - wikipedia
                          - grokipedia
                          type: string
                        maxItems: 5
                        type: array
                      region:
                        description: Country and language of the search.
                        maxLength: 5
                        pattern: ^[a-z]{2}-[a-z]{2}$
                        type: string
                        default: us-en
                    type: object
                    description: Web search.
                    default: {}
                type: object
                description: Where to look for the answer to a request that gives none.
                default: {}
              routing:
                properties:
                  wrappers:
                    description: The prompt templates that your applications put around a user's question.
                      Each has {question} once, and {...} or {name} wherever other text is filled in.
                    items:
                      maxLength: 8000
                      type: string
                      x-kubernetes-validations:
                      - message: must contain {question} exactly once
                        rule: size(self.split('{question}')) == 2
                      - message: must contain some text besides its placeholders, or it would match every
                          message
                        rule: '!self.matches(r''^(?:\{(?:\.\.\.|[A-Za-z_][A-Za-z0-9_]*)\}|[ \t\r\n])*$'')'
                      - message: must have text or a line break between {question} and any other placeholder
                        rule: '!self.matches(r''\{(?:\.\.\.|[A-Za-z_][A-Za-z0-9_]*)\}\{question\}|\{question\}\{(?:\.\.\.|[A-Za-z_][A-Za-z0-9_]*)\}'')'
                    maxItems: 16
                    type: array
                  judge:
                    description: 'The model that is asked whether two questions ask the same. auto: this
                      model''s base. none: no model. Otherwise the name of another ModelSource. It must
                      have passed the exam.'
                    maxLength: 40
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                    default: auto
                  whenUnsure:
                    description: 'What a likely but uncertain match gets. base: the base''s reply. quote:
                      the repaired answer, in a reply that first names the question that it answers.'
                    enum:
                    - base
                    - quote
                    type: string
                    default: base
                type: object
                description: How the gateway finds a question, and decides whether it is a repaired one.
                default: {}
              review:
                properties:
                  rules:
                    description: An answer that one of these matches needs review, whatever its risk.
                    items:
                      properties:
                        name:
                          description: What reviewers see as the reason.
                          maxLength: 40
                          pattern: ^[a-z0-9]([-_a-z0-9]*[a-z0-9])?$
                          type: string
                        pattern:
                          maxLength: 1000
                          minLength: 1
                          type: string
                          x-kubernetes-validations:
                          - message: must be a regular expression without look-around or backreferences
                            rule: '''''.find(self) == '''''
                          description: A regular expression, found anywhere in the text. It can have no
                            look-around and no backreferences. Start it with (?i) to ignore case.
                        phrases:
                          description: Whole words or phrases, in any case. One of them is enough.
                          items:
                            maxLength: 200
                            type: string
                            x-kubernetes-validations:
                            - message: must not be blank
                              rule: self.matches(r'[\pL\pN\pP\pS]')
                          maxItems: 200
                          type: array
                        where:
                          description: 'The text to search. answer: all that the model wrote, with reasoning
                            and tool calls. question: every one of the user''s turns.'
                          enum:
                          - answer
                          - question
                          - either
                          type: string
                          default: answer
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: a rule needs a pattern or phrases, and not both
                        rule: has(self.pattern) != (has(self.phrases) && size(self.phrases) > 0)
                    maxItems: 50
                    type: array
                  logprobs:
                    description: Whether the engine is asked for log-probabilities, which give the first
                      estimate of risk.
                    type: boolean
                    default: true
                  band:
                    properties:
                      low:
                        description: The least risk that is borderline.
                        maximum: 1
                        minimum: 0
                        type: number
                        default: 0.2
                      high:
                        description: The greatest risk that is borderline.
                        maximum: 1
                        minimum: 0
                        type: number
                        default: 0.8
                    type: object
                    description: The risks that are borderline, and so worth the later stages.
                    x-kubernetes-validations:
                    - message: band.low must not be above band.high
                      rule: '!has(self.low) || !has(self.high) || self.low <= self.high'
                    default: {}
                  verifier:
                    properties:
                      model:
                        description: The ModelSource that is asked whether a borderline answer is right.
                        maxLength: 40
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - model
                    type: object
                    description: The second stage, for borderline answers.
                  selfConsistency:
                    properties:
                      samples:
                        description: How many more times the model is asked.
                        maximum: 16
                        minimum: 1
                        type: integer
                        default: 3
                      temperature:
                        description: The temperature of those requests.
                        maximum: 2
                        minimum: 0.1
                        type: number
                        default: 0.8
                    type: object
                    description: 'The last stage, for answers that are still borderline: do other samples
                      agree?'
                  calibration:
                    properties:
                      method:
                        description: How signals become a probability. isotonic can fit any rising curve,
                          but needs about a thousand labels.
                        enum:
                        - logistic
                        - isotonic
                        type: string
                        default: logistic
                      minLabels:
                        description: How many decisions a model version needs. Until then its risk is
                          "uncalibrated".
                        maximum: 100000
                        minimum: 10
                        type: integer
                        default: 50
                    type: object
                    description: How risk is fitted to reviewers' decisions.
                    default: {}
                  holdThreshold:
                    description: An answer with this risk or more needs review. While risk is uncalibrated,
                      the raw score stands in for it.
                    maximum: 1
                    minimum: 0
                    type: number
                    default: 0.8
                  holds:
                    properties:
                      enabled:
                        description: Whether an answer that needs review is kept from the client until
                          a reviewer decides. It also delays every other reply, streams too, until the
                          whole of it has been scored.
                        type: boolean
                        default: false
                      waitSeconds:
                        description: 'How long a client waits for the decision before it gets a ticket
                          to poll. 0: a ticket at once.'
                        maximum: 3600
                        minimum: 0
                        type: integer
                        default: 120
                      onTimeLimit:
                        description: 'What happens to a hold that is past timeLimitSeconds, or cannot
                          be stored. failClosed: the client is refused. failOpen: it gets the draft, which
                          stays in the queue.'
                        enum:
                        - failClosed
                        - failOpen
                        type: string
                        default: failClosed
                      raisedAuditRate:
                        description: The audit rate, if it is higher than auditRate, while holds are failing
                          open.
                        maximum: 1
                        minimum: 0
                        type: number
                        default: 0.05
                    type: object
                    description: Whether, and how, clients wait for review. By default answers are released
                      first.
                    default: {}
                  timeLimitSeconds:
                    description: How long a held answer waits for a reviewer. Any other item is overdue
                      after this time, but stays in the queue.
                    maximum: 2592000
                    minimum: 1
                    type: integer
                    default: 900
                  pilot:
                    description: Queue every answer, to gather the first labels. It holds no more answers
                      than before.
                    type: boolean
                    default: false
                  auditRate:
                    description: The share of the other answers that is reviewed after release.
                    maximum: 1
                    minimum: 0
                    type: number
                    default: 0.005
                  doubleReviewShare:
                    description: The share of items that goes to two reviewers, to measure how well they
                      agree.
                    maximum: 1
                    minimum: 0
                    type: number
                    default: 0.05
                  seededShare:
                    description: How often a reviewer is given a task that is known to be bad, to measure
                      what they catch.
                    maximum: 0.5
                    minimum: 0
                    type: number
                    default: 0.01
                  reasonCodes:
                    description: What reviewers choose from when they edit or reject.
                    items:
                      maxLength: 40
                      pattern: ^[a-z0-9]([-_a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 30
                    minItems: 1
                    type: array
                    default:
                    - wrong-fact
                    - made-up
                    - incomplete
                    - off-topic
                    - unsafe
                    - style
                    - other
                  forbidTraining:
                    description: Keep this model's traffic out of every exported dataset and all tuning.
                    type: boolean
                    default: false
                  backgroundKeys:
                    description: The names of keys, such as client-webui, that may mark a request as a
                      background task with the header X-Errata-Task. Such a request is not scored, held
                      or queued.
                    items:
                      maxLength: 60
                      pattern: ^(client|reviewer|admin)(-[-a-z0-9]+)?$
                      type: string
                    maxItems: 100
                    type: array
                type: object
                description: How answers are scored and sent to reviewers. Without it nothing is scored
                  or held, and 0.5% of answers are audited.
              baseChange:
                description: 'What a new source.uri does. overlap: the old base serves until the repairs
                  are retrained on the new one, which takes room for both engines. replace: the old one
                  ends at once; requests wait for the new engine, and get no repair until it is retrained.'
                enum:
                - overlap
                - replace
                type: string
                default: overlap
              tuning:
                properties:
                  run:
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                    description: The name of a round of tuning. A new name starts one; removing it calls
                      the round off.
                  approved:
                    pattern: ^[0-9a-f]{64}$
                    type: string
                    description: The fingerprint of the tuned base that clients are to get. An earlier
                      one, or none, undoes the tuning since then.
                  settings:
                    properties:
                      heldOutPercent:
                        description: The newest part of the decisions, which is kept out of training to
                          judge the result.
                        maximum: 90
                        minimum: 1
                        type: integer
                        default: 20
                      minHeldOut:
                        description: The fewest held-out prompts with an edited answer. With fewer, the
                          round is rejected.
                        maximum: 500
                        minimum: 5
                        type: integer
                        default: 20
                      maxPairs:
                        description: The most pairs to train on. The newest are taken.
                        maximum: 1000000
                        minimum: 1
                        type: integer
                        default: 10000
                      epochs:
                        description: How many times each pair is trained on, unless minUpdates needs more.
                        maximum: 100
                        minimum: 1
                        type: integer
                        default: 3
                      minUpdates:
                        description: The fewest updates, of four pairs each. A few pairs get more epochs
                          to make them up.
                        maximum: 100000
                        minimum: 1
                        type: integer
                        default: 60
                      learningRate:
                        description: AdamW's learning rate at the start. It falls to zero.
                        maximum: 0.1
                        minimum: 1.0e-08
                        type: number
                        default: 0.0002
                      rank:
                        description: The rank of the LoRA, which covers every projection.
                        maximum: 256
                        minimum: 1
                        type: integer
                        default: 16
                      beta:
                        description: DPO's beta. A larger one keeps the model closer to what it was.
                        maximum: 10
                        minimum: 0.001
                        type: number
                        default: 0.1
                    type: object
                    description: The settings of the rounds that start from now on.
                    default: {}
                type: object
                description: Tuning the base itself on reviewers' decisions. Nothing starts by default.
                default: {}
              suspend:
                description: Start no training and promote nothing. Serving, deleting and withdrawing
                  go on.
                type: boolean
                default: false
            required:
            - source
            type: object
            description: The checkpoint, and how it is served and repaired.
          status:
            properties:
              reason:
                type: string
                description: Why the resource is in this state, in one word.
              message:
                type: string
                description: What is happening, or what happened and what to do about it.
              observedGeneration:
                type: integer
                description: The generation of the spec that this status describes.
              conditions:
                description: The state in the form that `kubectl wait` reads.
                items:
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: Why, in one word.
                      type: string
                    message:
                      description: Why, in a sentence.
                      type: string
                    observedGeneration:
                      description: The generation of the spec that this describes.
                      type: integer
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              base:
                properties:
                  uri:
                    description: The source that was prepared.
                    type: string
                  fingerprint:
                    description: The SHA-256 over weights, configuration, tokenizer and chat template.
                    pattern: ^[0-9a-f]{64}$
                    type: string
                  architecture:
                    description: The checkpoint's architecture.
                    type: string
                  commit:
                    type: string
                    description: The commit that an hf:// source resolved to.
                  canThink:
                    description: Whether the chat template has a thinking mode.
                    type: boolean
                  alwaysThinks:
                    description: Whether thinking cannot be turned off. Every request and repair is then
                      in that mode.
                    type: boolean
                  reasoningFormat:
                    type: string
                    description: 'How it marks its reasoning, if it can think: the name of vLLM''s parser,
                      or `unknown`.'
                  templateDigest:
                    pattern: ^[0-9a-f]{64}$
                    type: string
                    description: The SHA-256 of the chat template, which holds the default system prompt
                      too.
                  toolFormat:
                    type: string
                    description: 'How the chat template writes tool calls: the name of vLLM''s parser
                      for them, `unknown`, or `none` if it has no place for tools.'
                  embeddingTokens:
                    type: integer
                    description: 'Set for an embedding model: the most tokens that it reads of one input.'
                  positions:
                    type: integer
                    description: The most tokens that the model was trained to hold, if its configuration
                      is plain about it. On vLLM, they cap runtime.contextSize.
                  adaptedProjection:
                    type: string
                    description: The name of the projection that the targeted recipe adapts, unless that
                      is down_proj.
                  engines:
                    items:
                      enum: &id003
                      - llama.cpp
                      - vllm
                      - ollama
                      - lmstudio
                      type: string
                    type: array
                    description: The only engines that can load it, unless all can.
                  unrepairable:
                    properties:
                      reason:
                        description: Why the base cannot be repaired, in one word.
                        type: string
                      message:
                        description: Why the base cannot be repaired, in a sentence.
                        type: string
                      release:
                        type: string
                        description: The release of Errata that found this.
                      retry:
                        type: string
                        description: What the annotation errata.dev/retry was then. After an upgrade,
                          another value has the base prepared again.
                    required: &id004
                    - reason
                    - message
                    type: object
                    description: Why it can be served but not repaired.
                  tunedFrom:
                    items:
                      pattern: ^[0-9a-f]{64}$
                      type: string
                    type: array
                    description: If it was tuned, the earlier bases that are kept for undoing that. The
                      source's is first.
                required: &id005
                - uri
                - fingerprint
                - architecture
                type: object
                description: The prepared checkpoint that is being served.
              activeRevisions:
                items:
                  properties:
                    shard:
                      description: The shard's number.
                      type: integer
                    revision:
                      description: The AdapterRevision that serves the shard.
                      type: string
                    previous:
                      type: string
                      description: The revision that takes over if that one is withdrawn. The engine keeps
                        it loaded.
                  required: &id006
                  - shard
                  - revision
                  type: object
                type: array
                description: What the gateway routes to, one entry per shard. Changing it is the promotion.
              successor:
                properties:
                  base:
                    properties:
                      uri:
                        description: The source that was prepared.
                        type: string
                      fingerprint:
                        description: The SHA-256 over weights, configuration, tokenizer and chat template.
                        pattern: ^[0-9a-f]{64}$
                        type: string
                      architecture:
                        description: The checkpoint's architecture.
                        type: string
                      commit:
                        type: string
                        description: The commit that an hf:// source resolved to.
                      canThink:
                        description: Whether the chat template has a thinking mode.
                        type: boolean
                      alwaysThinks:
                        description: Whether thinking cannot be turned off. Every request and repair is
                          then in that mode.
                        type: boolean
                      reasoningFormat:
                        type: string
                        description: 'How it marks its reasoning, if it can think: the name of vLLM''s
                          parser, or `unknown`.'
                      templateDigest:
                        pattern: ^[0-9a-f]{64}$
                        type: string
                        description: The SHA-256 of the chat template, which holds the default system
                          prompt too.
                      toolFormat:
                        type: string
                        description: 'How the chat template writes tool calls: the name of vLLM''s parser
                          for them, `unknown`, or `none` if it has no place for tools.'
                      embeddingTokens:
                        type: integer
                        description: 'Set for an embedding model: the most tokens that it reads of one
                          input.'
                      positions:
                        type: integer
                        description: The most tokens that the model was trained to hold, if its configuration
                          is plain about it. On vLLM, they cap runtime.contextSize.
                      adaptedProjection:
                        type: string
                        description: The name of the projection that the targeted recipe adapts, unless
                          that is down_proj.
                      engines:
                        items:
                          enum: *id003
                          type: string
                        type: array
                        description: The only engines that can load it, unless all can.
                      unrepairable:
                        properties:
                          reason:
                            description: Why the base cannot be repaired, in one word.
                            type: string
                          message:
                            description: Why the base cannot be repaired, in a sentence.
                            type: string
                          release:
                            type: string
                            description: The release of Errata that found this.
                          retry:
                            type: string
                            description: What the annotation errata.dev/retry was then. After an upgrade,
                              another value has the base prepared again.
                        required: *id004
                        type: object
                        description: Why it can be served but not repaired.
                      tunedFrom:
                        items:
                          pattern: ^[0-9a-f]{64}$
                          type: string
                        type: array
                        description: If it was tuned, the earlier bases that are kept for undoing that.
                          The source's is first.
                    required: *id005
                    type: object
                    description: The prepared checkpoint that is to take over.
                  activeRevisions:
                    description: The revisions that have passed validation on it so far.
                    items:
                      properties:
                        shard:
                          description: The shard's number.
                          type: integer
                        revision:
                          description: The AdapterRevision that serves the shard.
                          type: string
                        previous:
                          type: string
                          description: The revision that takes over if that one is withdrawn. The engine
                            keeps it loaded.
                      required: *id006
                      type: object
                    type: array
                required:
                - base
                type: object
                description: Set during a change of base. Nothing is routed to it.
              tuning:
                properties:
                  run:
                    description: The spec.tuning.run that started it.
                    type: string
                  phase:
                    enum:
                    - Pending
                    - Training
                    - Comparing
                    - Retraining
                    - AwaitingApproval
                    - Promoted
                    - Rejected
                    - Failed
                    - Cancelled
                    - Undone
                    type: string
                    description: Pending, Training, Comparing, Retraining, AwaitingApproval; then Promoted,
                      Rejected, Failed, Cancelled or Undone.
                  reason:
                    description: Why, in one word.
                    type: string
                  message:
                    description: What is happening, or what happened and what to do about it.
                    type: string
                  since:
                    description: When it entered this phase.
                    format: date-time
                    type: string
                  startedAt:
                    format: date-time
                    type: string
                    description: Decisions that were made after this are not used.
                  settings:
                    properties:
                      heldOutPercent:
                        description: The newest part of the decisions, which is kept out of training to
                          judge the result.
                        maximum: 90
                        minimum: 1
                        type: integer
                      minHeldOut:
                        description: The fewest held-out prompts with an edited answer. With fewer, the
                          round is rejected.
                        maximum: 500
                        minimum: 5
                        type: integer
                      maxPairs:
                        description: The most pairs to train on. The newest are taken.
                        maximum: 1000000
                        minimum: 1
                        type: integer
                      epochs:
                        description: How many times each pair is trained on, unless minUpdates needs more.
                        maximum: 100
                        minimum: 1
                        type: integer
                      minUpdates:
                        description: The fewest updates, of four pairs each. A few pairs get more epochs
                          to make them up.
                        maximum: 100000
                        minimum: 1
                        type: integer
                      learningRate:
                        description: AdamW's learning rate at the start. It falls to zero.
                        maximum: 0.1
                        minimum: 1.0e-08
                        type: number
                      rank:
                        description: The rank of the LoRA, which covers every projection.
                        maximum: 256
                        minimum: 1
                        type: integer
                      beta:
                        description: DPO's beta. A larger one keeps the model closer to what it was.
                        maximum: 10
                        minimum: 0.001
                        type: number
                    type: object
                    description: The settings that the round started with.
                  parent:
                    pattern: ^[0-9a-f]{64}$
                    type: string
                    description: The fingerprint of the base that it started from.
                  fingerprint:
                    pattern: ^[0-9a-f]{64}$
                    type: string
                    description: The tuned base's fingerprint. Put it in spec.tuning.approved to approve
                      it.
                  training:
                    properties:
                      pairs:
                        description: How many pairs it was trained on.
                        type: integer
                      leftOut:
                        additionalProperties:
                          type: integer
                        description: How many decisions were not used, by cause.
                        type: object
                      heldOutFrom:
                        description: Answers that were given from then on are held out.
                        format: date-time
                        type: string
                      updates:
                        description: How many times the weights were changed.
                        type: integer
                      finalLoss:
                        description: The mean loss of the last pass over the pairs.
                        type: number
                      seconds:
                        description: How long training took.
                        type: number
                    required:
                    - pairs
                    - heldOutFrom
                    - updates
                    - finalLoss
                    - seconds
                    type: object
                    description: What training did.
                  comparison:
                    properties:
                      decisions:
                        description: The held-out prompts, by what the reviewer decided.
                        items:
                          properties:
                            name:
                              description: A reason code, or a decision.
                              type: string
                            prompts:
                              description: How many held-out prompts have it.
                              type: integer
                            better:
                              description: On how many the tuned base did better.
                              type: integer
                            worse:
                              description: On how many it did worse.
                              type: integer
                            before:
                              description: The current base's mean score, from 0 to 1.
                              type: number
                            after:
                              description: The tuned base's mean score, from 0 to 1.
                              type: number
                          required: &id007
                          - name
                          - prompts
                          - better
                          - worse
                          - before
                          - after
                          type: object
                        type: array
                      reasons:
                        description: The held-out prompts, by the reviewer's reason code.
                        items:
                          properties:
                            name:
                              description: A reason code, or a decision.
                              type: string
                            prompts:
                              description: How many held-out prompts have it.
                              type: integer
                            better:
                              description: On how many the tuned base did better.
                              type: integer
                            worse:
                              description: On how many it did worse.
                              type: integer
                            before:
                              description: The current base's mean score, from 0 to 1.
                              type: number
                            after:
                              description: The tuned base's mean score, from 0 to 1.
                              type: number
                          required: *id007
                          type: object
                        type: array
                      chance:
                        description: 'How likely a base that is no better would win that often: a one-sided
                          sign test.'
                        type: number
                      refused:
                        description: Held-out prompts that an engine would not take.
                        type: integer
                      controls:
                        description: How many controls the current base answers rightly.
                        type: integer
                      controlsKept:
                        description: How many of those controls the tuned base answers rightly too.
                        type: integer
                    required:
                    - decisions
                    - reasons
                    - chance
                    - controls
                    - controlsKept
                    type: object
                    description: How the two bases answered on the serving engine.
                  comparedOn:
                    type: string
                    description: Identifies the engine and controls of that comparison. With others, it
                      is made again.
                  repairsKept:
                    type: integer
                    description: How many served repairs have passed on the tuned base.
                required:
                - run
                - phase
                - reason
                - message
                - since
                type: object
                description: The latest round of tuning.
              exam:
                properties:
                  passed:
                    description: Whether it may judge.
                    type: boolean
                  threshold:
                    description: The log-odds that few near misses exceed.
                    type: number
                  spread:
                    description: 'The unit of its log-odds: dividing by it puts any judge''s on one scale.'
                    type: number
                  right:
                    description: How many items it judged rightly.
                    type: integer
                  total:
                    description: How many items it was asked. The exam ends early for a model that cannot
                      pass.
                    type: integer
                  message:
                    description: The result in a sentence.
                    type: string
                  fingerprint:
                    description: The base that took the exam. The result holds for no other.
                    pattern: ^[0-9a-f]{64}$
                    type: string
                  basis:
                    description: Identifies the exam's edition and the engine. When they change, it is
                      taken again.
                    type: string
                required:
                - passed
                - fingerprint
                - basis
                type: object
                description: How the base did in the exam that decides whether it may judge questions.
              judge:
                properties:
                  model:
                    type: string
                    description: The ModelSource whose base judges for this model, if there is one.
                  reason:
                    description: Judging, Disabled, AwaitingExam, ExamFailed, JudgeNotFound, EmbeddingModel
                      or AlwaysThinks.
                    type: string
                  message:
                    description: Which model judges, or why none does, in a sentence.
                    type: string
                required:
                - reason
                - message
                type: object
                description: Which model judges questions for this one, or why none does.
              lastRevision:
                description: The number of the newest revision, so that no name is used twice.
                type: integer
              repairs:
                description: How many repairs are being served.
                type: integer
              replicas:
                description: How many engine pods there are.
                type: integer
              selector:
                type: string
                description: The label selector of the engine pods, for autoscalers.
              readyReplicas:
                description: How many engine pods take requests.
                type: integer
              failedAttempt:
                type: string
                description: Identifies the spec whose preparation failed, so that it is not tried again
                  unchanged.
            type: object
            description: 'What is being served. Conditions: Ready, Reconciling, Stalled and Repairable.'
        x-kubernetes-validations:
        - rule: size(self.metadata.name) <= 40
          message: a ModelSource's name can have at most 40 characters
