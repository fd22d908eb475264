"""Every reason that Errata gives in a status, a condition or an Event.

`scripts/generate` turns the members' docstrings into the manual's tables. Resources hold a reason
as plain text, because Kubernetes and later releases can give reasons that are not listed here.
"""

from enum import Enum, StrEnum
from typing import Self


class Outlook(Enum):
    """What happens next to a resource that has a reason."""

    ORDINARY = "Nothing is wrong"
    """These mark the ordinary course of things, which includes waiting for a person's approval."""
    WAIT = "Errata waits"
    """Errata goes on by itself once the cause is gone, though you may have to remove the cause."""
    RETRY = "Errata tries again"
    """The work is attempted again a few times. If it still fails, the resource keeps the reason."""
    STALL = "Errata stops"
    """Another attempt would end the same way, so nothing happens until you change something."""


class Reason(StrEnum):
    outlook: Outlook

    def __new__(cls, value: str, outlook: Outlook) -> Self:
        reason = str.__new__(cls, value)
        reason._value_, reason.outlook = value, outlook
        return reason

    PREPARING = "Preparing", Outlook.ORDINARY
    """The checkpoint is being fetched and converted."""
    ENGINE_STARTING = "EngineStarting", Outlook.ORDINARY
    """The base is prepared, and no engine takes requests yet."""
    SERVING = "Serving", Outlook.ORDINARY
    """An engine serves the base."""
    SUPPORTED = "Supported", Outlook.ORDINARY
    """Adapters can be trained for the base."""
    SUSPENDED = "Suspended", Outlook.ORDINARY
    """The ModelSource has `spec.suspend` set, so nothing is trained or promoted."""
    SCALED_TO_ZERO = "ScaledToZero", Outlook.ORDINARY
    """`spec.runtime.replicas` is 0."""
    YIELDING = "Yielding", Outlook.ORDINARY
    """An engine is giving up its GPU for a step."""
    YIELDED = "Yielded", Outlook.ORDINARY
    """An engine has lent its GPU to a step, and comes back when the step ends."""
    JOB_SUSPENDED = "JobSuspended", Outlook.ORDINARY
    """A step's Job waits to be admitted by a queue such as Kueue."""
    CHANGING_BASE = "ChangingBase", Outlook.ORDINARY
    """The old base serves while its repairs are retrained on the new one. New repairs wait."""
    AWAITING_TAKEOVER = "AwaitingTakeover", Outlook.ORDINARY
    """It passed validation on the new base, and is served once that base takes over."""
    TUNING = "Tuning", Outlook.ORDINARY
    """A round of tuning is under way. `status.tuning` says how far it is."""
    COMPARING = "Comparing", Outlook.ORDINARY
    """The tuned base is being compared with the one that serves."""
    RETRAINING = "Retraining", Outlook.ORDINARY
    """The served repairs are being trained again on the tuned base."""
    CANCELLED = "Cancelled", Outlook.ORDINARY
    """The round of tuning was cancelled, or its base is being replaced."""
    UNDONE = "Undone", Outlook.ORDINARY
    """The tuned base is no longer served."""
    QUEUED = "Queued", Outlook.ORDINARY
    """It waits for the next batch or revision."""
    MODEL_NOT_READY = "ModelNotReady", Outlook.ORDINARY
    """The request waits for its ModelSource to be Ready."""
    APPROVAL_REQUIRED = "ApprovalRequired", Outlook.ORDINARY
    """A person must approve the request, or the tuned base."""
    ANSWER_REQUIRED = "AnswerRequired", Outlook.ORDINARY
    """No answer was found, and the web may not be searched. Set `answer` or `lookup`."""
    ANSWER_UNCERTAIN = "AnswerUncertain", Outlook.ORDINARY
    """`status.answer` is only a proposal. Confirm or correct it in `spec.answer`."""
    READING = "Reading", Outlook.ORDINARY
    """The answer is being looked for in the note, the documents or the web."""
    GROUNDING = "Grounding", Outlook.ORDINARY
    """The model is being asked what it answers now."""
    ALREADY_CORRECT = "AlreadyCorrect", Outlook.ORDINARY
    """Another repair serves this answer already. Or nobody flagged the base's reply, and the base
    gives the answer to the letter, also when sampled."""
    TRAINING = "Training", Outlook.ORDINARY
    """An adapter, or a tuned base, is being trained."""
    RESUMING = "Resuming", Outlook.ORDINARY
    """The candidate broke nothing but has not improved enough, so training goes on."""
    LOADING = "Loading", Outlook.ORDINARY
    """The engine is loading the candidate, or the candidate waits for its turn."""
    VALIDATING = "Validating", Outlook.ORDINARY
    """The candidate is being questioned on the serving engine."""
    VALIDATED = "Validated", Outlook.ORDINARY
    """The candidate passed every check, and is about to be promoted."""
    ROUTE_NOT_LIVE = "RouteNotLive", Outlook.ORDINARY
    """The repair is promoted, but the gateway that was asked does not route to it yet."""
    PROMOTED = "Promoted", Outlook.ORDINARY
    """It is being served."""
    SUPERSEDED = "Superseded", Outlook.ORDINARY
    """A newer request for the same question has taken its place."""
    WITHDRAWN = "Withdrawn", Outlook.ORDINARY
    """It has `spec.withdrawn` set."""
    DECLINED = "Declined", Outlook.ORDINARY
    """The request was withdrawn without ever having been approved."""
    REVISION_WITHDRAWN = "RevisionWithdrawn", Outlook.ORDINARY
    """The revision that introduced the repair was withdrawn. Edit it to train again."""
    EXPIRED = "Expired", Outlook.ORDINARY
    """The time in `spec.expires` has passed."""
    RETIRED = "Retired", Outlook.ORDINARY
    """A newer revision serves the shard."""
    ABANDONED = "Abandoned", Outlook.ORDINARY
    """The candidate's requests or base changed before it was promoted."""
    JUDGING = "Judging", Outlook.ORDINARY
    """The model in `status.judge.model` judges questions for this one."""
    AWAITING_EXAM = "AwaitingExam", Outlook.ORDINARY
    """The judge's base takes the exam once it is ready and idle."""
    DISABLED = "Disabled", Outlook.ORDINARY
    """`spec.routing.judge` is `none`."""

    MODEL_NOT_FOUND = "ModelNotFound", Outlook.WAIT
    """No ModelSource has the name in the request's `spec.model`."""
    JUDGE_NOT_FOUND = "JudgeNotFound", Outlook.WAIT
    """`spec.routing.judge` names a ModelSource that does not exist."""
    RESTORING = "Restoring", Outlook.WAIT
    """`errata restore` has not finished. If it was interrupted, run it again."""
    SHARD_LIMIT = "ShardLimit", Outlook.WAIT
    """All of `training.maxShards` are full. Delete a repair, or raise the limit."""
    NO_ROOM_FOR_BOTH = "NoRoomForBoth", Outlook.WAIT
    """The new base's engine has no room beside the old one. Make room, or set `spec.baseChange` to
    `replace`."""
    UNSCHEDULABLE = "Unschedulable", Outlook.WAIT
    """No node has room for a pod. The message is Kubernetes' own."""
    FAILED_CREATE = "FailedCreate", Outlook.WAIT
    """A quota or a policy refuses a pod. The message is Kubernetes' own."""
    FAILED_MOUNT = "FailedMount", Outlook.WAIT
    """A pod's volume cannot be mounted. The message is Kubernetes' own."""
    FAILED_ATTACH_VOLUME = "FailedAttachVolume", Outlook.WAIT
    """A pod's volume cannot be attached. The message is Kubernetes' own."""
    IMAGE_PULL_FAILED = "ImagePullFailed", Outlook.WAIT
    """Check the chart's `images` and the pull secrets."""
    CONTAINER_CANNOT_START = "ContainerCannotStart", Outlook.WAIT
    """Check the image, and any Secret or ConfigMap that you named."""
    CACHE_UNAVAILABLE = "CacheUnavailable", Outlook.WAIT
    """The volume that caches an S3 store cannot be used. The message says why."""
    ENGINE_CANNOT_START = "EngineCannotStart", Outlook.WAIT
    """In local mode, the engine's program does not run."""
    LM_STUDIO_FAILED = "LmStudioFailed", Outlook.WAIT
    """LM Studio's command failed, or its server stopped answering."""
    STORE_FULL = "StoreFull", Outlook.WAIT
    """The store has no space or quota left. Enlarge it."""
    STORE_READ_ONLY = "StoreReadOnly", Outlook.WAIT
    """The store is mounted read-only, or the operator may not write to it."""
    STORE_UNREACHABLE = "StoreUnreachable", Outlook.WAIT
    """The store gives no connection, times out, or fails with a server or I/O error."""
    STORE_REFUSED = "StoreRefused", Outlook.WAIT
    """S3 refuses the store's keys. Check them, their permissions and the region."""
    STORE_NOT_FOUND = "StoreNotFound", Outlook.WAIT
    """The store's bucket does not exist."""
    STORE_MISCONFIGURED = "StoreMisconfigured", Outlook.WAIT
    """The store's address, endpoint or region is malformed."""
    STORE_NOT_OWNED = "StoreNotOwned", Outlook.WAIT
    """The store's files under this model's name belong to another installation."""
    STATE_UNWRITABLE = "StateUnwritable", Outlook.WAIT
    """In local mode, the state directory cannot be written."""
    RESOURCES_VANISHING = "ResourcesVanishing", Outlook.WAIT
    """The namespace or the CRDs are being deleted, so no file is removed."""
    ADAPTER_CORRUPT = "AdapterCorrupt", Outlook.WAIT
    """An adapter does not match its digest. It is trained again from its ledger."""
    ADAPTER_MISSING = "AdapterMissing", Outlook.WAIT
    """An adapter is not in the store. It is trained again from its ledger."""
    BASE_CORRUPT = "BaseCorrupt", Outlook.WAIT
    """The base does not match its digests. It is prepared again, at the same commit."""
    BASE_MISSING = "BaseMissing", Outlook.WAIT
    """The base is not in the store. Unless it was tuned, it is prepared again."""
    ACTION_FAILED = "ActionFailed", Outlook.WAIT
    """An Event: the operator could not make a change, and keeps trying. Look for a quota, a policy
    or a missing permission."""

    HUB_UNREACHABLE = "HubUnreachable", Outlook.RETRY
    """The hub cannot be reached. Give steps a route out, or a proxy in `allSteps.env`."""
    SOURCE_UNREACHABLE = "SourceUnreachable", Outlook.RETRY
    """The server of an `s3://` source gave no proper answer."""
    SOURCE_CHANGED = "SourceChanged", Outlook.RETRY
    """A file of the checkpoint was replaced while it was being fetched."""
    DOWNLOAD_STALLED = "DownloadStalled", Outlook.RETRY
    """Less than 4 MiB came from the hub or S3 in a minute."""
    CONVERTER_UNAVAILABLE = "ConverterUnavailable", Outlook.RETRY
    """Local mode could not download llama.cpp's converter."""
    READER_UNAVAILABLE = "ReaderUnavailable", Outlook.RETRY
    """The evidence step could not fetch its two reading models."""
    LOOKUP_INCONCLUSIVE = "LookupInconclusive", Outlook.RETRY
    """The web search failed or was empty. It runs again at `status.retryAt`."""
    LIBRARY_UNAVAILABLE = "LibraryUnavailable", Outlook.RETRY
    """A ConfigMap or folder of the library cannot be read. The message names it."""
    READING_FAILED = "ReadingFailed", Outlook.RETRY
    """The engine refused to read this request's evidence, or reading it crashed."""
    GATEWAY_UNREACHABLE = "GatewayUnreachable", Outlook.RETRY
    """A step of tuning could not reach the gateway for the reviewers' decisions."""
    GATEWAY_REFUSED = "GatewayRefused", Outlook.RETRY
    """The gateway refused to give a step of tuning the reviewers' decisions."""
    ENGINE_UNREACHABLE = "EngineUnreachable", Outlook.RETRY
    """The engine did not answer a step. Read its log and its sidecar's, and check that
    NetworkPolicies let steps reach it."""
    ENGINE_ERROR = "EngineError", Outlook.RETRY
    """The engine refused a question. If it answered the rest of the batch, only that request is
    Skipped."""
    ADAPTER_NOT_LOADED = "AdapterNotLoaded", Outlook.RETRY
    """The engine no longer held the adapter that a step was asking."""
    LOAD_FAILED = "LoadFailed", Outlook.RETRY
    """The engine refused the adapter. Its repairs try a smaller batch or an empty shard."""
    FUSE_FAILED = "FuseFailed", Outlook.RETRY
    """The adapter could not be fused into the base for Ollama or LM Studio."""
    ENGINE_DISK_FULL = "EngineDiskFull", Outlook.RETRY
    """The engine's disk has no room for a fused model."""
    OTHER_BASE = "OtherBase", Outlook.RETRY
    """The adapter was trained for another base than the engine serves."""
    FILE_CORRUPT = "FileCorrupt", Outlook.RETRY
    """A file in the store is missing, does not match its digest, or is from a newer release."""
    FILES_MISSING = "FilesMissing", Outlook.RETRY
    """An engine cannot find its files in the store."""
    RESULT_MISSING = "ResultMissing", Outlook.RETRY
    """A step ended without writing a result."""
    RESULT_CORRUPT = "ResultCorrupt", Outlook.RETRY
    """A step's result is damaged."""
    OUT_OF_MEMORY = "OutOfMemory", Outlook.RETRY
    """A step or an engine ran out of memory. Raise the `resources` that the message names."""
    DEADLINE_EXCEEDED = "DeadlineExceeded", Outlook.RETRY
    """A step, or loading a candidate, took longer than `training.deadlineSeconds`."""
    CRASHED = "Crashed", Outlook.RETRY
    """A step or an engine exited with an error. Read the message and its log."""
    KILLED = "Killed", Outlook.RETRY
    """In local mode, a step or an engine was killed, perhaps for want of memory."""
    POD_LOST = "PodLost", Outlook.RETRY
    """A step's pod was deleted."""
    EVICTED = "Evicted", Outlook.RETRY
    """Kubernetes evicted a pod. The message is its own."""

    HUB_REFUSED = "HubRefused", Outlook.STALL
    """Check the model's name and revision. A gated model needs `source.tokenSecret`."""
    SOURCE_NOT_FOUND = "SourceNotFound", Outlook.STALL
    """The source's bucket, folder or file does not exist."""
    SOURCE_UNREADABLE = "SourceUnreadable", Outlook.STALL
    """The source cannot be read. In a pod, user 65532 must be able to read it."""
    SOURCE_REFUSED = "SourceRefused", Outlook.STALL
    """S3 refuses the source's keys. Check them, their permissions and the region."""
    SOURCE_MISCONFIGURED = "SourceMisconfigured", Outlook.STALL
    """The address, endpoint or region of an `s3://` source is malformed."""
    INVALID_CHECKPOINT = "InvalidCheckpoint", Outlook.STALL
    """A file is damaged, incomplete or a Git LFS pointer, or the tensors hold NaN or contradict the
    configuration. The message names the file."""
    UNSUPPORTED_CHECKPOINT = "UnsupportedCheckpoint", Outlook.STALL
    """The checkpoint cannot be served, for example because it holds pickles, its own model code or
    an adapter. The message names the feature."""
    ENGINE_CANNOT_LOAD = "EngineCannotLoad", Outlook.STALL
    """Set `runtime.engine` to one that the message names."""
    UNSUPPORTED_ARCHITECTURE = "UnsupportedArchitecture", Outlook.STALL
    """The model's family is not listed, so it is served but not repaired."""
    QUANTISED = "Quantised", Outlook.STALL
    """The checkpoint's quantisation, such as GPTQ, is served but not repaired."""
    UNSUPPORTED_QUANTISATION = "UnsupportedQuantisation", Outlook.STALL
    """A tensor type cannot be dequantised, so the model is only served."""
    UNSUPPORTED_VARIANT = "UnsupportedVariant", Outlook.STALL
    """The model has a rope, window or activation that the engine would not apply to its family, so
    it is only served."""
    UNSUPPORTED_TOKENIZER = "UnsupportedTokenizer", Outlook.STALL
    """The engine would split text differently from the trainer, so the model is only served."""
    NO_CHAT_TEMPLATE = "NoChatTemplate", Outlook.STALL
    """The GGUF file has no chat template, so the model is only served."""
    UNSUPPORTED_TEMPLATE = "UnsupportedTemplate", Outlook.STALL
    """The chat template does not render a question, so the model is only served."""
    EMBEDDING_MODEL = "EmbeddingModel", Outlook.STALL
    """An embedding model can be neither repaired nor a judge."""
    NOT_REPAIRABLE = "NotRepairable", Outlook.STALL
    """The request's model can only be served. Its `Repairable` condition says why."""
    INVALID_POD_SETTINGS = "InvalidPodSettings", Outlook.STALL
    """Kubernetes refuses the pod settings. Correct the field that the message names."""
    GPU_UNUSABLE = "GpuUnusable", Outlook.STALL
    """A pod holds a GPU that it cannot use. Check the image and the driver."""
    YIELD_FAILED = "YieldFailed", Outlook.STALL
    """An engine gave up its GPU three times, and the step did not get it."""
    TOO_LARGE = "TooLarge", Outlook.STALL
    """An Event: the request leaves no room for a status, and is ignored. Shorten or delete it."""
    UNEXPLAINED_FILES = "UnexplainedFiles", Outlook.STALL
    """An Event: the store holds files that no resource explains. They are kept."""
    NO_ANSWER_IN_NOTE = "NoAnswerInNote", Outlook.STALL
    """The note holds no answer. Put the answer in it, or remove it."""
    NO_EVIDENCE = "NoEvidence", Outlook.STALL
    """No document answers the question, and web search is switched off. Set `answer`."""
    EVIDENCE_CONFLICT = "EvidenceConflict", Outlook.STALL
    """Two sources disagree, and the message names them. Set `answer`."""
    EVIDENCE_THIN = "EvidenceThin", Outlook.STALL
    """The search had results, but no two sites agree. Set `answer`."""
    NEEDS_CONTEXT = "NeedsContext", Outlook.STALL
    """The answer may depend on who asks. Set `applications` or `context`, or reword the
    question."""
    SCOPE_CONFLICT = "ScopeConflict", Outlook.STALL
    """Another repair gives one of these wordings another answer."""
    SHARD_TOO_LARGE = "ShardTooLarge", Outlook.STALL
    """The repair's shard has no room for this much text. Delete it and make it anew."""
    TOO_LONG = "TooLong", Outlook.STALL
    """The conversation, reasoning and answer do not fit the model's context or token limit."""
    CONTROL_TOKEN = "ControlToken", Outlook.STALL
    """The text spells one of the model's control tokens."""
    UNSPELLABLE_ANSWER = "UnspellableAnswer", Outlook.STALL
    """The answer holds a think tag, or a character that the tokenizer cannot write."""
    CONTEXT_REFUSED = "ContextRefused", Outlook.STALL
    """The chat template refuses the messages in `context`."""
    TEMPLATE_REFUSED = "TemplateRefused", Outlook.STALL
    """The chat template refused a training example. Change or remove `context`."""
    NOTHING_TO_LEARN = "NothingToLearn", Outlook.STALL
    """The train step could make no example of the repair. Change or remove `context`."""
    MALFORMED_HISTORY = "MalformedHistory", Outlook.STALL
    """An assistant's turn in `context` has unbalanced think tags, or no final answer."""
    PROMPT_MISMATCH = "PromptMismatch", Outlook.STALL
    """The engine renders the question differently from the trainer."""
    THINKING_UNSUPPORTED = "ThinkingUnsupported", Outlook.STALL
    """The request asks for thinking, and the chat template has no thinking mode."""
    CANNOT_THINK = "CannotThink", Outlook.STALL
    """The chat template does not mark reasoning in a known way."""
    ALWAYS_THINKS = "AlwaysThinks", Outlook.STALL
    """The model reasons although thinking is off. Such a model cannot judge either."""
    NO_DRAFT = "NoDraft", Outlook.STALL
    """The base wrote no usable reasoning. If it was cut short, raise `runtime.maxTokens`."""
    AMBIGUOUS_BOUNDARY = "AmbiguousBoundary", Outlook.STALL
    """The prompt or the answer is split into other tokens beside the reasoning than alone."""
    MALFORMED_REASONING = "MalformedReasoning", Outlook.STALL
    """The reasoning or the answer holds a think tag or a control token, or the template starts the
    reply with more than an open think tag."""
    RESUME_REFUSED = "ResumeRefused", Outlook.STALL
    """Training could not go on from the earlier adapter. Start the request again."""
    TRAINING_DIVERGED = "TrainingDiverged", Outlook.STALL
    """The loss was not a number. Start the request again."""
    ADAPTER_HAS_NO_EFFECT = "AdapterHasNoEffect", Outlook.STALL
    """The engine loaded the adapter, but answers exactly as the base does."""
    VERDICT_MISMATCH = "VerdictMismatch", Outlook.STALL
    """A verdict was for another adapter, so nothing was promoted. Start the request again."""
    NOT_LEARNED = "NotLearned", Outlook.STALL
    """The candidate does not give the answer to one of the wordings. Shorten the answer, or drop
    the paraphrase that the message names."""
    WORDING_LOST = "WordingLost", Outlook.STALL
    """The candidate fails on a wording that was answered rightly before."""
    NO_IMPROVEMENT = "NoImprovement", Outlook.STALL
    """Adapters already give this answer to every wording, so nothing got better."""
    CONTROL_BROKEN = "ControlBroken", Outlook.STALL
    """The base answers a control rightly, and the candidate or tuned base does not."""
    NO_CONTROL_APPLIES = "NoControlApplies", Outlook.STALL
    """The base answers no control rightly. Add one to `spec.validation.controls`."""
    REPAIR_LOST = "RepairLost", Outlook.STALL
    """The candidate no longer answers an earlier repair of its shard."""
    RETRAIN_FAILED = "RetrainFailed", Outlook.STALL
    """A shard could not be retrained without its undone repairs. The message says how to try
    again."""
    REPAIRS_WOULD_BE_LOST = "RepairsWouldBeLost", Outlook.STALL
    """Served repairs are not accepted on the new base. Edit or delete those that the message names,
    or set `spec.baseChange` to `replace`."""
    EXAM_FAILED = "ExamFailed", Outlook.STALL
    """The judge's base did not pass the exam. Its `status.exam.message` says why."""
    UNKNOWN_APPROVAL = "UnknownApproval", Outlook.STALL
    """`spec.tuning.approved` names no base that can be served. Set it as the message says, or run
    `errata tune cancel`."""
    TUNING_KEY_MISSING = "TuningKeyMissing", Outlook.STALL
    """A step of tuning has no key for the reviewers' decisions."""
    TRAINING_FORBIDDEN = "TrainingForbidden", Outlook.STALL
    """`spec.review.forbidTraining` is set."""
    NOT_TUNABLE = "NotTunable", Outlook.STALL
    """This base cannot be tuned. The message says why."""
    TOO_FEW_DECISIONS = "TooFewDecisions", Outlook.STALL
    """Reviewers have made too few edits to tune on and to hold out."""
    NO_CHANGE = "NoChange", Outlook.STALL
    """Tuning changed no weight. Raise `spec.tuning.settings.learningRate`."""
    NOT_BETTER = "NotBetter", Outlook.STALL
    """The tuned base is not clearly better on the held-out prompts."""
    PARTLY_WORSE = "PartlyWorse", Outlook.STALL
    """The tuned base is worse for one reason code or kind of decision."""


_OUTLOOKS: dict[str | None, Outlook] = {reason: reason.outlook for reason in Reason}


def outlook_of(reason: str | None) -> Outlook | None:
    """The outlook of a stored reason, or None if this release does not know the reason."""
    return _OUTLOOKS.get(reason)
