# The ways in which models set their reasoning apart from their answer. The first entry whose texts
# are all in a chat template is that template's.
#
#   parser    vLLM's parser for such replies. tests/vllm/test_reasoning_parsers.py runs each one.
#   tags      What marks the start and the end of the reasoning, without the space around it.
#   opening,  What a reply has before its reasoning, and between that and its answer. A template
#   closing   that can render a turn with reasoning overrides these.
#   unasked   The model reasons although nothing in its prompt shows that it will.

- parser: openai_gptoss
  texts: ["<|channel|>analysis<|message|>", "<|channel|>final<|message|>"]
  tags: ["<|channel|>analysis<|message|>", "<|channel|>final<|message|>"]
  opening: "<|channel|>analysis<|message|>"
  closing: "<|end|><|start|>assistant<|channel|>final<|message|>"
  unasked: true

- parser: gemma4
  texts: ["<|channel>", "<channel|>"]
  tags: ["<|channel>thought", "<channel|>"]
  opening: "<|channel>thought\n"
  closing: "<channel|>"

- parser: mistral
  texts: ["[THINK]", "[/THINK]"]
  tags: ["[THINK]", "[/THINK]"]
  opening: "[THINK]"
  closing: "[/THINK]"

# DeepSeek-R1 and its distillations. Their first templates left the opening tag to the model.
- &think
  parser: qwen3
  texts: ["<\uFF5CAssistant\uFF5C>", "split('</think>')"]
  tags: ["<think>", "</think>"]
  opening: "<think>\n"
  closing: "\n</think>\n\n"
  unasked: true

- <<: *think
  texts: ["think>"]
  unasked: false
