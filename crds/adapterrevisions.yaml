# Generated from core/errata/resources by scripts/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: adapterrevisions.errata.dev
spec:
  group: errata.dev
  scope: Namespaced
  names:
    kind: AdapterRevision
    plural: adapterrevisions
    singular: adapterrevision
    shortNames:
    - rev
    categories:
    - errata
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Model
      type: string
      jsonPath: .spec.model
      priority: 0
    - name: Shard
      type: integer
      jsonPath: .spec.shard
      priority: 0
    - name: Parent
      type: string
      jsonPath: .spec.parent
      priority: 0
    - name: Phase
      type: string
      jsonPath: .status.phase
      priority: 0
    - name: Reason
      type: string
      jsonPath: .status.reason
      priority: 0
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
        description: One version of one shard's adapter. The operator makes it; only `withdrawn` can change.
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
              model:
                description: The ModelSource that this revision belongs to.
                maxLength: 40
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              number:
                description: Its place among the model's revisions.
                type: integer
              shard:
                description: The shard that it is a version of.
                type: integer
              parent:
                type: string
                description: The revision that served the shard when this one was made.
              baseFingerprint:
                description: The one checkpoint that the adapter fits.
                pattern: ^[0-9a-f]{64}$
                type: string
              engine:
                description: The one engine that its verdict holds for.
                enum:
                - llama.cpp
                - vllm
                - ollama
                - lmstudio
                type: string
                default: llama.cpp
              recipe:
                description: How the adapter is trained.
                enum:
                - targeted
                - classic
                type: string
                default: targeted
              repairs:
                description: 'The ledger: every repair that the adapter holds, with its scope.'
                items:
                  description: A ledger entry.
                  properties:
                    name:
                      description: The RepairRequest's name.
                      type: string
                    request:
                      properties:
                        uid:
                          description: The RepairRequest's UID.
                          type: string
                        generation:
                          description: The generation of its spec.
                          type: integer
                      required: &id001
                      - uid
                      - generation
                      type: object
                      description: The exact request that this entry came from.
                    question:
                      description: The flagged question.
                      type: string
                    answer:
                      description: The answer that the adapter gives.
                      type: string
                    evidence:
                      type: string
                      description: The sentence that the answer was found in. None if the request gave
                        the answer.
                    source:
                      type: string
                      description: 'Where that sentence stands: the note, a document or a URL.'
                    paraphrases:
                      description: The other wordings in the scope. Each must pass validation.
                      items:
                        type: string
                      type: array
                    exclusions:
                      description: The request's exclusions when this entry was made. An edit of them
                        needs no new entry, so the router goes by the request's own list.
                      items:
                        type: string
                      type: array
                    inheritedExclusions:
                      description: The exclusions of the requests whose place this one took. They still
                        apply.
                      items:
                        type: string
                      type: array
                    rewordings:
                      description: Other wordings that the judge wrote. They guide routing, and are not
                        trained or validated.
                      items:
                        type: string
                      type: array
                    nearMisses:
                      description: Similar questions with other answers, which the judge wrote. They guide
                        routing.
                      items:
                        type: string
                      type: array
                    context:
                      description: The messages that must come before the question.
                      items:
                        properties:
                          role:
                            description: Who speaks.
                            enum:
                            - system
                            - user
                            - assistant
                            type: string
                          content:
                            description: What is said.
                            maxLength: 16000
                            type: string
                        required:
                        - role
                        - content
                        type: object
                      type: array
                    applications:
                      description: The applications whose requests it serves. An empty list means all
                        of them.
                      items:
                        type: string
                      type: array
                    thinking:
                      description: The mode that the repair holds in.
                      type: boolean
                      default: false
                    thoughts:
                      description: With thinking on, the reasoning that each wording is trained with.
                      items:
                        properties:
                          system:
                            type: string
                            description: The system prompt that it is trained under, for a repair without
                              context.
                          wording:
                            description: What is asked.
                            type: string
                          reasoning:
                            description: What the base reasoned, given the evidence, on its way to the
                              right answer.
                            type: string
                        required:
                        - wording
                        - reasoning
                        type: object
                      type: array
                    introducedBy:
                      description: The revision that first held this entry. Withdrawing it rolls the repair
                        back.
                      type: string
                      default: ''
                    replaces:
                      properties:
                        uid:
                          description: The RepairRequest's UID.
                          type: string
                        generation:
                          description: The generation of its spec.
                          type: integer
                      required: *id001
                      type: object
                      description: The request whose entry this one took the place of.
                  required:
                  - name
                  - request
                  - question
                  - answer
                  type: object
                maxItems: 64
                type: array
              withdrawn:
                description: Set to true to roll back the repairs that this revision introduced. It cannot
                  be unset.
                type: boolean
                default: false
            required:
            - model
            - number
            - shard
            - baseFingerprint
            - repairs
            type: object
            description: What the adapter is trained on.
            x-kubernetes-validations:
            - rule: self.withdrawn || !oldSelf.withdrawn
              message: a withdrawal cannot be undone
            - rule: self.model == oldSelf.model
              message: model cannot be changed; only withdrawn can
            - rule: self.number == oldSelf.number
              message: number cannot be changed; only withdrawn can
            - rule: self.shard == oldSelf.shard
              message: shard cannot be changed; only withdrawn can
            - rule: has(self.parent) == has(oldSelf.parent) && (!has(self.parent) || self.parent == oldSelf.parent)
              message: parent cannot be changed; only withdrawn can
            - rule: self.baseFingerprint == oldSelf.baseFingerprint
              message: baseFingerprint cannot be changed; only withdrawn can
            - rule: has(self.engine) == has(oldSelf.engine) && (!has(self.engine) || self.engine == oldSelf.engine)
              message: engine cannot be changed; only withdrawn can
            - rule: has(self.recipe) == has(oldSelf.recipe) && (!has(self.recipe) || self.recipe == oldSelf.recipe)
              message: recipe cannot be changed; only withdrawn can
            - rule: self.repairs == oldSelf.repairs
              message: repairs cannot be changed; only withdrawn can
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
              phase:
                enum:
                - Training
                - Loading
                - Validating
                - Active
                - Retired
                - Withdrawn
                - Rejected
                - Failed
                - Abandoned
                type: string
                description: Training, Loading or Validating; then Active, Retired (a newer revision serves),
                  Withdrawn, Rejected, Failed or Abandoned (its requests changed before it was promoted).
              adapter:
                properties:
                  digest:
                    description: The SHA-256 of the GGUF adapter, and the name of its directory in the
                      store.
                    pattern: ^[0-9a-f]{64}$
                    type: string
                  peftDigest:
                    description: The SHA-256 of the PEFT adapter's weights.
                    pattern: ^[0-9a-f]{64}$
                    type: string
                required:
                - digest
                - peftDigest
                type: object
                description: The trained files.
              training:
                properties:
                  initialLoss:
                    description: The mean loss per answer token before the first update.
                    type: number
                  finalLoss:
                    description: The mean loss per answer token after the last update.
                    type: number
                  updates:
                    description: How many times the optimizer stepped.
                    type: integer
                  stopReason:
                    description: Why training ended.
                    type: string
                  optimizer:
                    description: The optimizer and its settings.
                    type: string
                  seconds:
                    description: How long training took, without loading the model.
                    type: number
                  device:
                    description: What it ran on.
                    type: string
                  examples:
                    description: How many prompts it was trained on.
                    type: integer
                  rank:
                    description: The adapter's rank.
                    type: integer
                  resumable:
                    description: Whether training can go on from here with a larger budget of updates.
                    type: boolean
                required:
                - initialLoss
                - finalLoss
                - updates
                - stopReason
                - optimizer
                - seconds
                - device
                - examples
                - rank
                type: object
                description: How training went. These figures never decide the verdict.
              seconds:
                properties:
                  ground:
                    type: number
                    description: Asking what was answered before, for the repairs that it introduces.
                  train:
                    type: number
                    description: From starting the train step to its result.
                  load:
                    type: number
                    description: From the train step's result until validation started, with any wait
                      for its turn.
                  validate:
                    type: number
                    description: From starting the validate step to its result.
                type: object
                description: The wall time of each stage; of the last round, if training was resumed.
              trainedAt:
                format: date-time
                type: string
                description: When the train step ended.
              resumed:
                type: integer
                description: How many times training went on, because validation found only that it had
                  not improved.
              resumedFrom:
                pattern: ^[0-9a-f]{64}$
                type: string
                description: The adapter that it last went on from.
              loadDeadline:
                format: date-time
                type: string
                description: When the engine must have loaded the candidate.
              verdict:
                properties:
                  digest:
                    description: The adapter that was judged.
                    pattern: ^[0-9a-f]{64}$
                    type: string
                  accepted:
                    description: Whether every check passed.
                    type: boolean
                  findings:
                    description: The checks that failed.
                    items:
                      properties:
                        reason:
                          description: The check that failed.
                          type: string
                        message:
                          description: What was asked, and what came back.
                          type: string
                        repair:
                          type: string
                          description: The new repair that is at fault, if the check points to one.
                      required:
                      - reason
                      - message
                      type: object
                    type: array
                  scores:
                    description: The re-ask score of each new repair.
                    items:
                      properties:
                        repair:
                          description: The RepairRequest's name.
                          type: string
                        asked:
                          description: How many wordings were asked.
                          type: integer
                        before:
                          description: How many are known to have passed as the gateway served them.
                          type: integer
                        after:
                          description: How many passed with the candidate.
                          type: integer
                      required:
                      - repair
                      - asked
                      - before
                      - after
                      type: object
                    type: array
                  controlsAsked:
                    description: How many controls were put to the candidate.
                    type: integer
                  controlsPassed:
                    description: How many of them it answered rightly.
                    type: integer
                  repairsKept:
                    description: How many earlier repairs still pass.
                    type: integer
                required:
                - digest
                - accepted
                type: object
                description: What free generation on the serving engine showed.
              damage:
                properties:
                  reason:
                    description: What became of the files.
                    enum:
                    - AdapterCorrupt
                    - AdapterMissing
                    type: string
                  message:
                    description: What was found.
                    type: string
                required:
                - reason
                - message
                type: object
                description: Set if its files were lost after its promotion. Nothing is routed to it,
                  and a new revision is trained from its ledger.
            type: object
            description: 'Digests, training figures and the verdict. Conditions: Active and Finished.'
