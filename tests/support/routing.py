"""Repairs, chats and RAG prompts for the router's tests."""

from errata.repair.ledgers import Route
from errata.resources import Message, Repair, RequestVersion
from errata_gateway.routing.conversation import Conversation

CAPITAL = "What is the capital of Australia?"
REWORDED = "Which city is Australia's capital?"

# Prompts in the shapes that the frameworks use, but not in their words.
RAG_PROMPTS = {
    "langchain": "You help with questions. Take the context below to answer briefly.\n"
    "Question: {question} \nContext: {context} \nAnswer:",
    "langchain-chain": "Take the context below to answer what is asked last.\n\n"
    "{context}\n\nQuestion: {question}\nHelpful Answer:",
    "langchain-tutorial": "Answer based on this context:\n{context}\n\nQuestion: {question}\n",
    "llamaindex": "Context information follows.\n-----\n{context}\n-----\n"
    "With that alone, answer the query.\nQuery: {question}\nAnswer: ",
    "llamaindex-refine": "You are refining existing answers.\nNew Context: {context}\n"
    "Query: {question}\nOriginal Answer: Unknown.\nNew Answer: ",
    "llamaindex-refine-completion": "The original query was: {question}\n"
    "Here is an existing answer: Unknown.\n-----\n{context}\n-----\nRefined Answer: ",
    "open-webui": "### Task:\nRespond to this query from the context, and cite it.\n\n"
    '<context>\n<source id="1">{context}</source>\n</context>\n\n{question}',
    "open-webui-older": "### Task:\nRespond to this query from the context, and cite it.\n\n"
    "<context>\n{context}\n</context>\n\n<user_query>\n{question}\n</user_query>\n\n{question}",
}


def route(question=CAPITAL, answer="Canberra", name="capital", revision="r1", context=(), **more):
    repair = Repair(
        name=name,
        request=RequestVersion(uid=name, generation=1),
        question=question,
        answer=answer,
        context=[Message(role=role, content=text) for role, text in context],
        **more,
    )
    return Route(repair, revision, 0, f"digest-{revision}")


def chat(question, context=(), thinking=False):
    return Conversation((*context, ("user", question)), thinking)


class Scripted:
    """Stands in for the pair model, with the scores that a test needs."""

    def __init__(self, same=10.0, harmless=10.0):
        self.scores = {"same": same, "harmless": harmless}
        self.seen = []

    def same(self, pair):
        return self._score("same", pair.question.source, pair.wording.source)

    def harmless(self, wording, window):
        return self._score("harmless", window, wording.source)

    def _score(self, output, *texts):
        self.seen.append(texts)
        score = self.scores[output]
        return score() if callable(score) else score
