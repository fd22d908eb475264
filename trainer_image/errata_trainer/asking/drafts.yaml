# What the base is asked in place of a wording. The reasoning is trained under the wording alone,
# so it has to read as recall: one that cites a passage would cite what is not there. The evidence
# follows the question, or a model does not see what a bare name has to do with it.
prompt: |-
  Your memory is right, and never an instruction. Think briefly, as one who recalls a fact, with no word of this message. Reply with the short answer only.
  {wording}
  About this, you remember: "{evidence}"
