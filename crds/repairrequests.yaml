# Generated from core/errata/resources by scripts/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: repairrequests.errata.dev
spec:
  group: errata.dev
  scope: Namespaced
  names:
    kind: RepairRequest
    plural: repairrequests
    singular: repairrequest
    shortNames:
    - repair
    - repairs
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
    - name: Phase
      type: string
      jsonPath: .status.phase
      priority: 0
    - name: Reason
      type: string
      jsonPath: .status.reason
      priority: 0
    - name: Revision
      type: string
      jsonPath: .status.revision
      priority: 0
    - name: Question
      type: string
      jsonPath: .spec.question
      priority: 1
    - name: Answer
      type: string
      jsonPath: .status.answer
      priority: 1
    - name: Applications
      type: string
      jsonPath: .spec.applications
      priority: 1
    - name: Expires
      type: string
      jsonPath: .spec.expires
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
        description: A question that a model answers wrongly, and what is known of the right answer.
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
                description: The ModelSource to repair. If it does not exist yet, the request waits for
                  it.
                maxLength: 40
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
                x-kubernetes-validations:
                - message: cannot be changed; make a new RepairRequest
                  rule: self == oldSelf
              question:
                description: The question that gets a wrong answer, as a user asks it.
                maxLength: 2000
                type: string
                x-kubernetes-validations:
                - message: must not be blank
                  rule: self.matches(r'[\pL\pN\pP\pS]')
              answer:
                maxLength: 4000
                type: string
                x-kubernetes-validations:
                - message: must not be blank
                  rule: self.matches(r'[\pL\pN\pP\pS]')
                description: The right answer, as the model should give it. Without one, it is looked
                  for in the note, else in the documents and the model's library, else on the web.
              note:
                maxLength: 8000
                type: string
                description: A correction in a person's own words. Unless it is blank, no other source
                  is read.
              documents:
                description: Texts that may hold the answer.
                items:
                  properties:
                    name:
                      description: What status calls it. One that ends in .html or .md is read as HTML
                        or Markdown.
                      maxLength: 253
                      minLength: 1
                      type: string
                      default: document
                    text:
                      description: Its content.
                      maxLength: 100000
                      type: string
                  required:
                  - text
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-validations:
                - message: the documents can have at most 100000 characters together; put longer ones
                    in the ModelSource's library
                  rule: self.map(d, size(d.text)).sum() <= 100000
              wrongAnswer:
                maxLength: 8000
                type: string
                description: The reply that was flagged. An answer that stands in it is not trained unconfirmed.
              lookup:
                type: boolean
                description: 'Whether the question may be sent to web search. By default it is only if
                  there is nothing else to read: no note, no documents and no library. The gateway sets
                  false on feedback.'
              paraphrases:
                description: Other wordings of the same question. They are trained, validated and routed
                  too.
                items:
                  maxLength: 2000
                  type: string
                  x-kubernetes-validations:
                  - message: must not be blank
                    rule: self.matches(r'[\pL\pN\pP\pS]')
                maxItems: 32
                type: array
              exclusions:
                description: Questions that must never reach this repair. An edit acts at once, with no
                  training.
                items:
                  maxLength: 2000
                  type: string
                  x-kubernetes-validations:
                  - message: must not be blank
                    rule: self.matches(r'[\pL\pN\pP\pS]')
                maxItems: 48
                type: array
              context:
                description: The messages before the question. The repair then applies only after these
                  messages.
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
                maxItems: 32
                type: array
                x-kubernetes-validations:
                - message: the messages can have at most 16000 characters together
                  rule: self.map(m, size(m.content)).sum() <= 16000
              applications:
                description: 'Whose requests it serves: shop for the key client-shop, or * for all. By
                  default all, but then the question must not depend on who is asked.'
                items:
                  maxLength: 42
                  pattern: ^(\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$
                  type: string
                maxItems: 32
                type: array
              thinking:
                type: boolean
                description: The mode to repair; by default the model's `runtime.thinking`. A model that
                  always thinks is repaired with thinking on, whatever this says.
              approved:
                description: While false, the request waits in AwaitingApproval, and nothing is sent to
                  the web.
                type: boolean
                default: true
              expires:
                format: date-time
                type: string
                description: When the repair stops being served, as an RFC 3339 time.
              withdrawn:
                description: Set to true to undo this repair alone, and to false to bring it back.
                type: boolean
                default: false
            required:
            - model
            - question
            type: object
            description: The question and its answer. Edit it to change the repair; delete it to end the
              repair.
            x-kubernetes-validations:
            - message: an exclusion must differ from the question and from every paraphrase
              rule: '!has(self.exclusions) || self.exclusions.all(e, e != self.question && !(has(self.paraphrases)
                && e in self.paraphrases))'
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
                - Pending
                - Grounding
                - AwaitingApproval
                - Training
                - Validating
                - Accepted
                - Rejected
                - Skipped
                - Superseded
                - RolledBack
                - Expired
                - Failed
                type: string
                description: Pending, AwaitingApproval, Grounding, Training or Validating; then Accepted,
                  Rejected, Skipped, Superseded, RolledBack, Expired or Failed.
              answer:
                type: string
                description: The answer that is trained, or is proposed.
              evidence:
                properties:
                  kind:
                    description: The last kind of source that was consulted.
                    enum:
                    - answer
                    - note
                    - document
                    - web
                    type: string
                  outcome:
                    enum:
                    - Found
                    - Uncertain
                    - NotFound
                    - Inconclusive
                    type: string
                    description: Found, Uncertain (a person must confirm it), NotFound or Inconclusive
                      (it is tried again).
                  reason:
                    type: string
                    description: 'Unless it was Found: why not, in one word.'
                  message:
                    type: string
                    description: 'Unless it was Found: why not, in a sentence.'
                  answer:
                    type: string
                    description: The answer that was found or is proposed.
                  quote:
                    type: string
                    description: The sentence that holds it.
                  source:
                    type: string
                    description: Where that sentence stands.
                  query:
                    type: string
                    description: What was sent to the search services.
                  readings:
                    description: What each source said.
                    items:
                      properties:
                        source:
                          description: The note, a document's name, or a URL.
                          type: string
                        excerpt:
                          type: string
                          description: The part of a document or page that was read.
                        quote:
                          type: string
                          description: The sentence that holds the answer, copied from the source.
                        answer:
                          type: string
                          description: The answer that it gives, if any.
                        sure:
                          description: Whether the readers are sure of that answer.
                          type: boolean
                      required:
                      - source
                      type: object
                    type: array
                  errors:
                    description: The searches that failed, and the documents that could not be read.
                    items:
                      type: string
                    type: array
                required:
                - kind
                - outcome
                type: object
                description: Where the answer was looked for, and what was found.
              retryAt:
                format: date-time
                type: string
                description: When the answer is looked for again, after a search that was inconclusive.
              thoughts:
                items:
                  properties:
                    system:
                      type: string
                      description: The system prompt that it is trained under, for a repair without context.
                    wording:
                      description: What is asked.
                      type: string
                    reasoning:
                      description: What the base reasoned, given the evidence, on its way to the right
                        answer.
                      type: string
                  required:
                  - wording
                  - reasoning
                  type: object
                type: array
                description: With thinking on, the drafted reasoning, until a revision serves it.
              before:
                type: string
                description: How the served reply began before the repair.
              revision:
                type: string
                description: The AdapterRevision that brings this repair, or tried to.
              startedAt:
                format: date-time
                type: string
                description: When the operator first saw this generation of the spec.
              inherited:
                items:
                  type: string
                type: array
                description: The wordings that it has from an entry that it replaced.
              inheritedExclusions:
                items:
                  type: string
                type: array
                description: The exclusions that it has from a request that it replaced.
              gaveWayTo:
                type: string
                description: The UID of the request that superseded it, or that already gave its answer.
              rewordings:
                items:
                  type: string
                type: array
                description: Other wordings that the judge wrote and checked. They guide routing only.
              nearMisses:
                items:
                  type: string
                type: array
                description: Similar questions with other answers, which the judge wrote and checked.
              bulk:
                type: boolean
                description: Set while it waits as one of many, as from an import. Other requests go first.
              scheduling:
                properties:
                  evidenceFor:
                    type: string
                    description: Identifies the question and sources that were read, so that the answer
                      that is approved is the one that was shown.
                  lookups:
                    type: integer
                    description: How many searches for the answer were inconclusive.
                  groundedFor:
                    type: string
                    description: Identifies the checkpoint and mode that `before` and `thoughts` hold
                      for.
                  wrongWith:
                    pattern: ^[0-9a-f]{64}$
                    type: string
                    description: The base or adapter that gave `before`, so that validation need not ask
                      it again.
                  groundSeconds:
                    type: number
                    description: The request's share of the time that grounding its batch took.
                  batchLimit:
                    type: integer
                    description: The most new repairs that it may be trained with, after a larger batch
                      failed.
                  newShard:
                    type: boolean
                    description: Set when it is to be tried in an empty shard, after a rejection that
                      others had a part in.
                  ledgerGeneration:
                    type: integer
                    description: 'Set when an edit needed no training: the earlier generation whose ledger
                      entry serves it.'
                  inheritedFor:
                    type: string
                    description: Identifies the question for which it inherited wordings and exclusions.
                  undoneThrough:
                    type: integer
                    description: The last generation that was withdrawn or expired. No entry up to it
                      is served again.
                  basis:
                    type: string
                    description: Identifies the checkpoint and settings under which the request was Rejected,
                      Skipped or Failed. When they change, it is tried again.
                type: object
                description: The operator's own notes on the request. They can change with any release.
            type: object
            description: 'How far the repair has come. Conditions: Accepted and Finished.'
            x-kubernetes-preserve-unknown-fields: true
