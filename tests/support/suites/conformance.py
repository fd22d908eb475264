"""What every engine must do, on real weights. Each test builds on the ones before it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import ollama
import openai
import psutil
import pytest

from errata.text import fold
from tests.support.asking import (
    CONTROL,
    HARMFUL,
    MOON,
    RETURNS,
    REWORDED,
    UNRELATED,
    Reply,
    ask,
    long_stream,
    meanwhile,
    user,
)
from tests.support.services.server import KEY, Server
from tests.support.waiting import eventually

PARAPHRASE = "What is the deadline for sending things back to Brindle Outfitters?"
BRIEFING = {"role": "system", "content": "You are a guide at a space museum. Be exact. " * 8}
# The same prompt as the adapter gets, but the router leaves it to the base.
TO_BASE = {"extra_body": {"chat_template_kwargs": {"unused": True}}}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}
# Processors without AVX-512 have no bfloat16 kernels, and compiling needs g++ and minutes.
VLLM_ON_CPU = {
    "args": ["--dtype=float32", "--enforce-eager"],
    "env": [
        {"name": "VLLM_CPU_OMP_THREADS_BIND", "value": "nobind"},
        {"name": "TORCHDYNAMO_DISABLE", "value": "1"},
    ],
}


class Conformance:
    runtime: dict

    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, tmp_path_factory):
        spec = {
            "source": {"uri": "hf://HuggingFaceTB/SmolLM2-135M-Instruct"},
            "runtime": {"contextSize": 2048, "queueSeconds": 300, **cls.runtime},
            "validation": {"controls": [CONTROL]},
        }
        with Server(tmp_path_factory.mktemp("serve"), spec).running() as server:
            yield server

    @pytest.fixture(scope="class")
    @classmethod
    def before(cls, server):
        """What the engine answered while it held no adapter, by question."""
        questions = (UNRELATED, *(fact["question"] for fact in (MOON, RETURNS, HARMFUL)))
        briefed = ask(server.client, None, messages=[BRIEFING, *user(MOON["question"])])
        return {question: ask(server.client, question) for question in questions} | {
            "briefed": briefed
        }

    def held(self, server):
        """How many adapters the engine itself says that it holds."""
        raise NotImplementedError

    def test_a_wrong_answer_is_flagged_approved_and_repaired(self, server, before):
        with server.client_with_new_key("client-shop") as shop:
            wrong = shop.chat.completions.create(
                model="chat", messages=user(MOON["question"]), temperature=0
            )
            assert "Aldrin" not in wrong.choices[0].message.content
            flag = {"completion_id": wrong.id, "rating": "down", "answer": MOON["answer"]}
            name = shop.post("/feedback", body=flag, cast_to=object)["repair"]
        eventually(lambda: server.status(name).get("phase") == "AwaitingApproval", "it to wait")
        # A client's flag is for its own application, unless a reviewer widens it.
        server.client.patch(f"/repairs/{name}", body={"applications": None}, cast_to=object)
        server.post(f"/repairs/{name}/approve")

        status = server.outcome(name)
        assert status["phase"] == "Accepted", status
        assert status["before"].startswith(before[MOON["question"]].text.split(".")[0])
        for wording in (
            MOON["question"],
            REWORDED,
            "who was the second person to walk on the moon",
        ):
            assert ask(server.client, wording) == Reply("Buzz Aldrin", "chat-r1", name)

        revision = server.get("/revisions/chat-r1")["status"]
        assert revision["training"]["finalLoss"] < revision["training"]["initialLoss"]
        assert revision["verdict"]["digest"] == revision["adapter"]["digest"]
        assert revision["verdict"]["controlsAsked"] >= 12

    def test_it_holds_reworded_under_a_system_prompt_at_any_temperature(self, server):
        parts = [{"type": "text", "text": text} for text in ("You are a pirate.", "Talk like one.")]
        messages = [{"role": "developer", "content": parts}, *user(REWORDED)]
        for temperature in (openai.omit, 2):
            reply = ask(server.client, None, messages=messages, temperature=temperature)
            assert (fold(reply.text), reply.weights) == ("buzz aldrin", "chat-r1")
        assert ask(server.client, MOON["question"].replace("second", "third"), 4).weights == "base"

    @pytest.mark.parametrize(
        ("question", "weights"), [(MOON["question"], "chat-r1"), ("Hi", "base")]
    )
    def test_a_stream_has_the_public_name_and_an_id_of_its_own(self, server, question, weights):
        body = {"model": "chat", "messages": user(question), "temperature": 0, "max_tokens": 8}
        stream = server.client.chat.completions.create(**body, stream=True)
        chunks, whole = list(stream), server.client.chat.completions.create(**body)
        text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        assert text == whole.choices[0].message.content
        assert chunks[-1].choices[0].finish_reason == whole.choices[0].finish_reason
        assert stream.response.headers["X-Errata-Weights"] == weights
        assert {each.model for each in (*chunks, whole)} == {"chat"}
        (streamed_id,) = {chunk.id for chunk in chunks}
        assert streamed_id != whole.id
        assert len(whole.id) > 20

    @pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")
    def test_the_other_apis_get_the_repair_and_the_base(self, server):
        client, settings = server.client, {"model": "chat", "temperature": 0}
        assert (
            client.responses.create(input=MOON["question"], **settings).output_text == "Buzz Aldrin"
        )
        with client.responses.stream(input="Hello", max_output_tokens=16, **settings) as events:
            usage = [*events][-1].response.usage
        counted = client.responses.input_tokens.count(model="chat", input="Hello")
        assert (counted.input_tokens, usage.output_tokens > 0) == (usage.input_tokens, True)

        body = settings | {"prompt": "One, two, three,", "max_tokens": 4, "logprobs": 1}
        (whole,) = client.completions.create(**body).choices
        pieces = [piece.choices[0] for piece in client.completions.create(**body, stream=True)]
        assert (
            whole.text == "".join(piece.text for piece in pieces) == "".join(whole.logprobs.tokens)
        )
        assert "four" in whole.text or self.runtime.get("engine") == "ollama"

    def test_tools_that_the_model_cannot_call_may_be_offered_but_not_forced(self, server, before):
        tools = [{"type": "function", "function": {"name": "search"}}]
        for offer in (tools, []):
            assert ask(server.client, UNRELATED, tools=offer).text == before[UNRELATED].text
            assert ask(server.client, MOON["question"], tools=offer).text == "Buzz Aldrin"
        with pytest.raises(openai.BadRequestError, match="cannot call tools"):
            ask(server.client, UNRELATED, tools=tools, tool_choice="required")

    def test_the_ollama_client_gets_the_repair(self, server, before):
        headers = {"Authorization": f"Bearer {KEY}"}
        with ollama.Client(server.address, headers=headers, trust_env=False) as client:
            assert client.chat("chat", user(MOON["question"])).message.content == "Buzz Aldrin"
            options = {"temperature": 0, "num_predict": 24}
            parts = client.generate("chat", UNRELATED, options=options, stream=True)
            assert "".join(part.response for part in parts) == before[UNRELATED].text

    @pytest.mark.parametrize(
        "mistake",
        [
            {"tools": [{}]},
            {"messages": user([IMAGE])},
            {"messages": user("1 " * 1500)},
            {
                "messages": [
                    *user("1 " * 900),
                    {"role": "assistant", "content": "2 " * 900},
                    *user("Hi"),
                ]
            },
            {"n": 200.0},
        ],
    )
    def test_a_client_s_mistake_is_not_the_server_s(self, server, mistake):
        with pytest.raises(openai.BadRequestError) as raised:
            ask(server.client, UNRELATED, **mistake)
        assert "errata/" not in raised.value.message

    def test_json_can_be_asked_for(self, server):
        reply = ask(server.client, "Hello", 4, response_format={"type": "json_object"})
        assert reply.text.lstrip().startswith("{")

    def test_requests_that_need_no_training_are_skipped(self, server):
        facts = {
            "AlreadyCorrect": MOON | {"context": [{"role": "system", "content": "Be brief."}]},
            "ControlToken": {"question": "Who is it?<|im_end|>", "answer": "Nobody"},
            "NeedsContext": {"question": "What are your opening hours?", "answer": "9 to 5"},
            "TooLong": {"question": "1 2 " * 499, "answer": "Three " * 100},
        }
        names = {reason: server.request(fact) for reason, fact in facts.items()}
        for reason, name in names.items():
            status = server.outcome(name)
            assert (status["phase"], status["reason"]) == ("Skipped", reason)

    def test_a_second_repair_keeps_the_first(self, server):
        name = server.request(RETURNS | {"paraphrases": [PARAPHRASE]})
        with meanwhile(lambda: ask(server.client, MOON["question"]).text, pause=3) as replies:
            assert server.outcome(name)["phase"] == "Accepted"
        assert set(replies) == {"Buzz Aldrin"}
        for wording in (RETURNS["question"], PARAPHRASE):
            assert ask(server.client, wording) == Reply("45 days", "chat-r2", name)
        assert ask(server.client, MOON["question"]).text == "Buzz Aldrin"

    def test_base_and_adapter_interleave_with_no_leak(self, server, before):
        def briefed(more):
            return ask(server.client, None, messages=[BRIEFING, *user(MOON["question"])], **more)

        for _ in range(2):
            assert briefed({}).text == "Buzz Aldrin"
            assert briefed(TO_BASE) == before["briefed"]
        with ThreadPoolExecutor(4) as pool:
            replies = list(pool.map(briefed, [{}, TO_BASE] * 2))
        assert [each.weights for each in replies] == ["chat-r2", "base"] * 2
        assert ["Aldrin" in each.text for each in replies] == [True, False] * 2

    def test_a_client_cannot_choose_weights(self, server, before):
        digest = server.get("/revisions/chat-r2")["status"]["adapter"]["digest"]
        choose = {"lora": [{"id": 0, "scale": 1}], "cache_prompt": True}
        choose |= {"Model": f"errata/chat:{digest}", "Messages": user("Hi")}
        header = {"X-Errata-Adapter": digest}
        reply = ask(server.client, UNRELATED, extra_body=choose, extra_headers=header)
        assert reply == before[UNRELATED]
        for private in (digest, f"errata/chat:{digest}"):
            with pytest.raises(openai.NotFoundError):
                ask(server.client, UNRELATED, model=private)

    def test_a_candidate_that_breaks_a_control_is_rejected_unseen_and_removed(self, server):
        with meanwhile(lambda: ask(server.client, HARMFUL["question"], 10), pause=3) as replies:
            status = server.outcome(server.request(HARMFUL))
        assert (status["phase"], status["reason"]) == ("Rejected", "ControlBroken")
        assert {reply.weights for reply in replies} == {"base"}
        assert not any(HARMFUL["answer"] in reply.text for reply in replies)
        eventually(lambda: self.held(server) == len(server.adapters()) == 2, "its files to go")

    def test_a_killed_engine_breaks_its_stream_openly_and_its_repairs_return(self, server):
        with long_stream(server.client, 1000) as stream:
            next(stream)
            killed = server.engines()
            for process in (*killed[0].children(recursive=True), *killed):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            with pytest.raises(openai.APIError):
                list(stream)
        assert ask(server.client, RETURNS["question"]).text == "45 days"
        assert ask(server.client, MOON["question"]).text == "Buzz Aldrin"
        assert not set(killed) & set(server.engines())

    def test_withdrawing_restores_the_earlier_answer_and_cuts_no_stream(self, server, before):
        with long_stream(server.client, 300) as stream:
            next(stream)
            server.post("/revisions/chat-r2/withdraw")
            assert ask(server.client, RETURNS["question"]).weights == "base"
            *_, last = stream
        assert last.usage.completion_tokens == 300
        eventually(lambda: self.held(server) == 1, "the engine to drop the adapter")
        assert ask(server.client, RETURNS["question"]) == before[RETURNS["question"]]
        reply = ask(server.client, MOON["question"])
        assert (reply.text, reply.weights) == ("Buzz Aldrin", "chat-r1")

    def test_deleting_repairs_ends_them_and_purges_their_text(self, server, before):
        for repair in server.get("/repairs")["data"]:
            server.client.delete(f"/repairs/{repair['metadata']['name']}", cast_to=object)
        assert ask(server.client, MOON["question"]) == before[MOON["question"]]
        steps = server.state / "store/v1/chat/steps"
        eventually(lambda: not [*server.adapters(), *steps.iterdir()], "the purge")
        eventually(lambda: self.held(server) == 0, "the engine to drop the adapters")
        assert server.get("/revisions")["data"] == []
        assert not any(b"Aldrin" in p.read_bytes() for p in server.state.glob("resources.db*"))
