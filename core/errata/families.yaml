# The model families that Errata repairs, by the `model_type` of their text model.
# families.py says what each field means. Every line must pass tests/trainer/fitting/test_shortcuts.py
# and tests/families, which run over this table.
llama: {name: LlamaForCausalLM, gguf: llama, permuted: true, rope: llama3}
mistral: {name: MistralForCausalLM, gguf: llama, wrappers: [mistral3], permuted: true}
ministral3:
  name: Ministral3ForCausalLM
  gguf: mistral3
  wrappers: [mistral3]
  permuted: true
  rope: yarn
qwen2: {name: Qwen2ForCausalLM, gguf: qwen2, rope: yarn}
qwen3: {name: Qwen3ForCausalLM, gguf: qwen3, rope: yarn}
qwen3_moe:
  name: Qwen3MoeForCausalLM
  gguf: qwen3moe
  sites: [self_attn.o_proj]
  additive: false
  rope: yarn
qwen3_5_text:
  name: Qwen3_5ForCausalLM
  gguf: qwen35
  wrappers: [qwen3_5]
  recurrent: linear_attn
  period: 4
qwen3_5_moe_text:
  name: Qwen3_5MoeForCausalLM
  gguf: qwen35moe
  wrappers: [qwen3_5_moe]
  recurrent: linear_attn
  sites: [mlp.shared_expert.down_proj]
  additive: false
  period: 4
gemma2: {name: Gemma2ForCausalLM, gguf: gemma2, additive: false, period: 2}
gemma3_text: {name: Gemma3ForCausalLM, gguf: gemma3, wrappers: [gemma3], additive: false, period: 6}
gemma4_text:
  name: Gemma4ForCausalLM
  gguf: gemma4
  wrappers: [gemma4]
  additive: false
  rope: proportional
  period: null
gpt_oss:
  name: GptOssForCausalLM
  gguf: gpt-oss
  sites: [self_attn.o_proj]
  additive: false
  rope: yarn
  period: 2
phi3: {name: Phi3ForCausalLM, gguf: phi3, rope: longrope}
granite: {name: GraniteForCausalLM, gguf: granite, permuted: true}
granitemoe:
  name: GraniteMoeForCausalLM
  gguf: granitemoe
  sites: [self_attn.o_proj]
  additive: false
  permuted: true
granitemoehybrid:
  name: GraniteMoeHybridForCausalLM
  gguf: granitehybrid
  recurrent: mamba
  sites: [shared_mlp.output_linear]
  permuted: true
  period: null
smollm3: {name: SmolLM3ForCausalLM, gguf: smollm3, permuted: true, rope: yarn}
olmo2: {name: Olmo2ForCausalLM, gguf: olmo2, additive: false}
olmo3: {name: Olmo3ForCausalLM, gguf: olmo2, additive: false, rope: yarn, period: 4}
llama4_text:
  name: Llama4ForCausalLM
  gguf: llama4
  wrappers: [llama4]
  sites: [feed_forward.shared_expert.down_proj, feed_forward.down_proj]
  rope: llama3
  period: 4
