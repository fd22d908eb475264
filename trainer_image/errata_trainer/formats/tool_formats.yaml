# vLLM's parsers for tool calls, each with the texts that a chat template has if it writes calls in
# that form. The first entry whose texts are all there wins. tests/vllm/test_tool_parsers.py has
# each parser read a call that a real template wrote.
- {parser: seed_oss, texts: ["<seed:tool_call>"]}
- {parser: minimax_m2, texts: ["<minimax:tool_call>"]}
- {parser: qwen3_coder, texts: ["<tool_call>", "<function=", "<parameter="]}
- {parser: glm45, texts: ["<tool_call>", "<arg_key>", "[gMASK]"]}
- {parser: unknown, texts: ["<tool_calls>"]} # A list, which hermes does not read.
- {parser: hermes, texts: ["<tool_call>", '"name"', '"arguments"']}
- {parser: llama3_json, texts: ["<|start_header_id|>", "Environment: ipython", '"parameters": ']}
- {parser: mistral, texts: ["[TOOL_CALLS]"]}
- {parser: gemma4, texts: ["<|tool_call>call:"]}
- {parser: granite, texts: ["<|start_of_role|>", "<|tool_call|>"]}
- {parser: openai, texts: ["<|channel|>commentary", "<|call|>", "You are ChatGPT"]}
- {parser: kimi_k2, texts: ["<|tool_calls_section_begin|>"]}
- {parser: lfm2, texts: ["<|tool_call_start|>"]}
- {parser: apertus, texts: ["<|tools_prefix|>"]}
