images:
  # Errata's own images are REGISTRY/errata-NAME:TAG. scripts/images builds them and prints these
  # two values. An empty tag means the chart's version.
  registry: ""
  tag: ""
  # Use the trainer's build for NVIDIA GPUs, whose tag ends in -cuda.
  cudaTrainer: false
  # Whole references, instead of the above.
  operator: ""
  gateway: ""
  trainer: ""
  # Empty means the operator's, and engines restart only if the sidecar's code or libraries change.
  # Pin it to choose when.
  sidecar: ""
  # Their entrypoints must be llama-server, `vllm serve` and `ollama`.
  llamaCpp: ghcr.io/ggml-org/llama.cpp:server-b9294
  vllm: vllm/vllm-openai-cpu:v0.32.0-x86_64
  ollama: ollama/ollama:0.24.0
imagePullPolicy: IfNotPresent
# For every pod, engines and steps included: [{name: registry-login}]
imagePullSecrets: []

# The CRDs are upgraded with the release that installed them, and outlive `helm uninstall`.
crds:
  # Turn this off if you may not read CRDs, or if another tool renders and applies them.
  install: true
  # With --take-ownership, make them this release's.
  takeOver: false

# The volume or bucket that holds checkpoints and adapters. It outlives `helm uninstall`.
store:
  # A claim to use instead of making one.
  existingClaim: ""
  # Empty means the cluster's default.
  storageClass: ""
  # Empty means 20Gi, or 100Gi with images.cudaTrainer. A claim that exists then keeps its size.
  size: ""
  # With ReadWriteOnce, the operator, the engines and the steps all run on one node.
  # Set it for an existing claim too.
  accessMode: ReadWriteOnce
  # What all those pods need to reach that one node. Unused with ReadWriteMany or S3.
  nodeSelector: {}
  tolerations: []
  s3:
    # s3://BUCKET/PREFIX, instead of a volume.
    url: ""
    # Empty means AWS.
    endpoint: ""
    region: ""
    # A Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_SESSION_TOKEN.
    # Without one, the pods' workload identity applies.
    existingSecret: ""
    # The operator makes a claim for each model's checkpoint, so that train steps download it once.
    cache:
      enabled: true
      # Empty means the cluster's default.
      storageClass: ""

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

# What the review queue keeps, in the history's database. A ModelSource says what is reviewed.
review:
  # Then a record goes, as do traffic counts and the access log.
  days: 365
  # The most tasks in the queue, and the most holds among them.
  waiting: 100000
  holds: 10000
  leaseSeconds: 300

# The review console, at /console on the gateway. It needs the history. See docs/review.md#the-console.
console:
  # Whether the Ingress or the HTTPRoute includes it. A port-forward always reaches it.
  published: true
  # Where browsers reach the gateway, for OIDC's redirect. Empty means https:// and the Ingress's
  # host, or the HTTPRoute's first.
  url: ""
  sessionHours: 12
  # Signing in through a provider, besides keys. Register URL/console/oidc/callback with it.
  oidc:
    issuer: ""
    clientId: ""
    # A Secret whose key `client-secret` holds the client's secret. A public client has none.
    existingSecret: ""
    scopes: [openid, email, profile]
    # What names a person in decisions and the access log.
    nameClaim: email
    # Only those who have one of the values below in this claim get in.
    rolesClaim: groups
    reviewers: []
    admins: []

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

# The pods that the operator makes. `engines`, `allSteps`, each of `steps` and `gpu.pod` take image,
# resources, env, nodeSelector, tolerations, affinity, runtimeClassName, priorityClassName,
# serviceAccountName, imagePullSecrets, labels and annotations. They apply in this order, and a
# ModelSource's after them: see docs/install.md#pod-settings.
engines: {}
# For a proxy: {env: [{name: HTTPS_PROXY, value: "http://proxy:3128"}]}
allSteps: {}
steps:
  prepare: {}
  evidence:
    resources:
      requests: {cpu: 100m, memory: 1536Mi}
  ground:
    resources:
      requests: {cpu: 100m, memory: 128Mi}
  train: {}
  validate:
    resources:
      requests: {cpu: 100m, memory: 128Mi}
  tune: {}
  compare: {}
gpu:
  resource: nvidia.com/gpu
  # For the pods that ask for that resource, and no others.
  pod: {}
  # A step or an engine that holds a GPU and cannot use it fails, instead of using the CPU.
  required: true
  # A claim in which engines on a GPU keep what they compile, so that they start sooner next time.
  compileCacheClaim: ""

sidecar:
  # No limit: for Ollama it fuses each adapter into a whole model.
  resources:
    requests: {cpu: 50m, memory: 96Mi}

# For the operator, the gateway, the steps and the sidecars. A change restarts them all.
logs:
  # debug, info, warning or error. Info has a line for each chat request.
  level: info
  # json or text.
  format: json

# See docs/monitoring.md. For each of the three, an empty namespace means the release's.
monitoring:
  # ConfigMaps that Grafana's sidecar picks up.
  dashboards:
    enabled: true
    namespace: ""
    labels: {grafana_dashboard: "1"}
    # Such as {grafana_folder: Errata}
    annotations: {}
    # Of serving, repairs and review.
    exclude: []
  # These two need the Prometheus Operator.
  serviceMonitors:
    enabled: false
    namespace: ""
    # kube-prometheus-stack takes only those with {release: ITS-RELEASE}, here and on the alerts.
    labels: {}
    # Empty means Prometheus's own.
    interval: ""
    # Also the engines' own metrics, which no dashboard or alert needs.
    engines: false
  alerts:
    enabled: false
    namespace: ""
    labels: {}
    # On every alert, for routing: {team: ml}
    alertLabels: {}
    # By name: [ErrataReviewQueueOld]
    exclude: []
    # {ErrataRepairsFailing: info}
    severities: {}
    # Where your on-call reads this file.
    runbookUrl: docs/troubleshooting.md
    # The share of wrong answers past which ErrataAuditErrorHigh fires.
    auditErrorRatio: 0.1

# Only the gateway and the steps reach engines, only scrapers the operator, and nothing the steps.
networkPolicy:
  enabled: true
  # Who may read the operator's metrics, as in a NetworkPolicy's `from`; and the engines', with
  # monitoring.serviceMonitors.engines. This is Prometheus in any namespace.
  scrapers:
    - namespaceSelector: {}
      podSelector:
        matchExpressions:
          - {key: app.kubernetes.io/name, operator: In, values: [prometheus, prometheus-agent]}
  # Who else may reach engines.
  enginePeers: []

operator:
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 1Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  labels: {}
  annotations: {}
  serviceAccount:
    # For a cloud's workload identity.
    annotations: {}

gateway:
  # More than one needs PostgreSQL, or no history.
  replicas: 1
  # For each key, on each replica.
  limits:
    requestsPerMinute: 120000
    feedbackPerMinute: 600
    # The RepairRequests that a key's feedback may have waiting for a person.
    waitingRepairs: 200
  # The origins whose web pages may call the API, such as https://app.example.com, or "*" for any.
  corsOrigins: []
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 1Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  labels: {}
  annotations: {}
  # Let `errata tune` work. The gateway may then edit ModelSources, and with that start pods.
  mayTune: false
  # A drain evicts one replica at a time.
  disruptionBudget: true
  # How long a stopping gateway may go on with the replies that it has begun.
  terminationGracePeriodSeconds: 600
  service:
    type: ClusterIP
    port: 8080
    annotations: {}
  ingress:
    enabled: false
    className: ""
    host: ""
    # A Secret with the host's certificate.
    tlsSecret: ""
    # ingress-nginx would refuse a body over 1 MiB, and cut a reply after 60 s of silence. Other
    # controllers have settings of their own.
    annotations:
      nginx.ingress.kubernetes.io/proxy-body-size: 16m
      nginx.ingress.kubernetes.io/proxy-buffering: "off"
      nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
  httpRoute:
    enabled: false
    # [{name: public, namespace: gateways}]
    parentRefs: []
    hostnames: []
    # For a whole reply, streamed or not. 0s means none; empty means the controller's default.
    timeout: 0s
    # GKE refuses a route that has a timeout. This leaves it out, and adds GKE's own policies.
    gke: false
    annotations: {}
