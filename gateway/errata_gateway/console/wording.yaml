# What the pages say in place of a phase or a reason code.

# The states of a repair, in the order of the filter: a label, a colour and a sentence.
states:
  live: [Live, good, Clients get this answer.]
  updating: ["Live, updating", good, Clients get the earlier answer until the change has been learned and checked.]
  unchanged: ["Live, change not made", warn, "Clients still get the earlier answer, because the last change did not go live."]
  preparing: [Being prepared, "", Clients will get this answer once it has been learned and checked.]
  waiting: [Needs approval, warn, Nothing is learned until someone approves it.]
  stopped: [Needs attention, bad, It did not go live.]
  needless: [Not needed, "", "This question already got this answer when the repair was made, so nothing was learned."]
  replaced: [Replaced, "", A newer repair for the same question has taken its place.]
  undone: [Undone, warn, Clients no longer get this answer from it.]
  expired: [Expired, warn, "Its expiry has passed, so clients no longer get this answer from it."]
  declined: [Declined, "", Nothing is learned from it.]

# Why a repair is in its state, and what to do. Each sentence is followed by its reasons.
reasons:
  It is waiting for its turn.: [Queued]
  Errata is looking for the answer.: [Reading]
  Errata is checking what the model says now.: [Grounding]
  The model is learning it.: [Training, Resuming]
  It is being checked.: [Loading, Validating, Validated, AwaitingTakeover]
  It waits for the model, which is not ready.: [ModelNotFound, ModelNotReady, ChangingBase]
  Learning is paused for this model. Whoever runs Errata can resume it.: [Suspended]
  The search for an answer will be tried again. You can also write the answer yourself.:
    [LookupInconclusive, LibraryUnavailable, ReadingFailed]
  It waits for Errata's storage, which has a fault. Tell whoever runs Errata.:
    [StoreFull, StoreReadOnly, StoreUnreachable]
  Its files were damaged, and it is being learned again.: [AdapterCorrupt, AdapterMissing]
  Its answer holds a character that the model cannot write. Edit the repair to take that out.:
    [UnspellableAnswer]
  Someone must write the right answer.: [AnswerRequired]
  Errata found an answer but is not sure of it. Confirm it or correct it.: [AnswerUncertain]
  No answer was found. Edit the repair and write one.: [NoAnswerInNote, NoEvidence, EvidenceThin]
  The sources disagree. Edit the repair and write the right answer.: [EvidenceConflict]
  The right answer depends on who is asked, or when. Choose its applications, or reword the question.:
    [NeedsContext]
  Another repair gives a different answer to one of its wordings. Edit one of the two.: [ScopeConflict]
  Its text holds a marker that the model treats as a command. Edit the repair to take that out.:
    [ControlToken]
  It is too long for this model. Shorten the question or the answer.: [TooLong, ShardTooLarge]
  The model cannot use the conversation that it is bound to. Make a repair from the question alone.:
    [ContextRefused, MalformedHistory]
  This model cannot be corrected while it reasons in that way. Tell whoever runs Errata.:
    [ThinkingUnsupported, CannotThink, AlwaysThinks, NoDraft, AmbiguousBoundary, MalformedReasoning]
  This model can answer but cannot be corrected. Tell whoever runs Errata.: [NotRepairable, PromptMismatch]
  This model holds as many repairs as it may. Delete one, or ask whoever runs Errata for more room.:
    [ShardLimit]
  The model refused this question. Try other words for it.: [EngineError]
  The model did not learn it reliably. Try a shorter answer, or fewer wordings.:
    [NotLearned, WordingLost, NoImprovement]
  Learning it would have spoiled other answers. Try a shorter answer, or a more specific question.:
    [ControlBroken, RepairLost]
  Errata has no way to check this model for side effects. Tell whoever runs Errata.: [NoControlApplies]
unknown_failure: The technical details below say why. Pass them to whoever runs Errata.

# Why a tried question went where it did.
routes:
  The question is one of the repair's wordings.: [exact]
  The question asks the same as the repair, in other words.: [reworded, judged]
  The question probably asks the same as the repair, so the reply first names that question.: [quoted]
  No repair is much like this question.: [no-match]
  A repair is similar, but Errata is not sure that the question asks the same.:
    [other-fact, other-roles, other-order, no-subject]
  A repair is similar, but a name, a number, a sign or a "not" differs.:
    [other-name, other-number, other-spelling, negation]
  A repair is similar, but the earlier messages could change the answer.: [other-context]
  A repair is similar, but it is for another application.: [other-application]
  A repair is similar, but it is for the other thinking mode.: [other-thinking-mode]
  A repair is similar, but it is in another language.: [other-language]
  The message quotes a repaired question, or asks something else as well.: [quotation, two-questions]
  A repair is similar, but a question like this one is barred from it.: [excluded]
  Repairs with different answers claim this question.: [ambiguous, disputed]
  The message is too long to compare with the repairs.: [too-long]
unknown_route: No repair could be used this time. The technical details say why.
# The reasons that adding the question as a wording would overcome.
unrecognised:
  [no-match, other-fact, other-roles, other-order, other-name, other-number, other-spelling, negation, other-language]

# What to consider before making a near match a wording, which everyone who asks it then reaches.
cautions:
  A name differs.: [other-name]
  A number differs.: [other-number]
  A sign or a capital differs.: [other-spelling]
  Only one of the two says "not".: [negation]
  The same words may have other roles.: [other-roles, other-order]
  It may depend on earlier messages. As a wording, it would apply without them.: [other-context, no-subject]

# The phases of a training run.
revisions:
  Pending: [Starting, ""]
  Training: [Learning, ""]
  Loading: [Being checked, ""]
  Validating: [Being checked, ""]
  Active: [In use, good]
  Retired: [Replaced, ""]
  Withdrawn: [Rolled back, warn]
  Rejected: [Failed its checks, bad]
  Failed: [Failed, bad]
  Abandoned: [No longer needed, ""]
