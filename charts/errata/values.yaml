# Errata's three images are not published. Build them from the Dockerfiles: see docs/install.md.
images:
  operator: errata-operator:0.1.0
  gateway: errata-gateway:0.1.0
  trainer: errata-trainer:0.1.0
  # Any image whose entrypoint is llama-server, and which has sh, sleep, grep and curl.
  engine: ghcr.io/ggml-org/llama.cpp:server-b9294
imagePullPolicy: IfNotPresent
# For every pod, engines and steps included: [{name: registry-login}]
imagePullSecrets: []

# The volume that holds checkpoints and adapters. It outlives `helm uninstall`.
store:
  # A claim to use instead of making one.
  existingClaim: ""
  # Empty means the cluster's default.
  storageClass: ""
  size: 20Gi
  # With ReadWriteOnce, the operator, the engines and the steps all run on one node.
  # Set it for an existing claim too.
  accessMode: ReadWriteOnce

# What was asked and answered. Feedback needs it.
history:
  enabled: true
  # An entry goes when it is this old, or when this many newer ones exist.
  days: 30
  entries: 1000000
  # The default, for one gateway replica. Its volume outlives `helm uninstall`, and must not be a
  # network file system.
  sqlite:
    existingClaim: ""
    # Empty means store.storageClass.
    storageClass: ""
    size: 10Gi
  postgresql:
    # A Secret whose key `uri` holds postgresql://USER:PASSWORD@HOST/DATABASE.
    existingSecret: ""

keys:
  # A Secret with engine-key and the callers' keys, to use instead of generating one.
  # Tools that only render the chart need it: they would get new keys at every sync.
  existingSecret: ""

# For every pod, engines and steps included. They share files in the store, so they share a user.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  # Otherwise every pod's start would walk the whole store.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault

# Environment variables for the steps, such as HTTPS_PROXY or HF_ENDPOINT: [{name: A, value: b}]
stepEnv: []

# The resources of engines and steps are set in each ModelSource.
operator:
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 1Gi}

gateway:
  # More than one needs PostgreSQL, or no history.
  replicas: 1
  # For each key, on each replica.
  limits:
    requestsPerMinute: 120000
    feedbackPerMinute: 600
    # The RepairRequests that a key's feedback may have waiting for a person.
    waitingRepairs: 200
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 1Gi}
  # How long a stopping gateway may go on with the replies that it has begun.
  terminationGracePeriodSeconds: 600
  service:
    type: ClusterIP
    port: 8080
