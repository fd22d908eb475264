from contextlib import ExitStack

from hypothesis import given
from hypothesis import strategies as st

from errata_sidecar.slots import Slots


def chat(*turns):
    return {"messages": [{"role": "user", "content": turn} for turn in turns]}


def slot_of(slots, body, weights="base", *, worth_keeping=True):
    with slots.take(weights, body, "", worth_keeping=worth_keeping) as place:
        return place.slot


def test_conversations_keep_their_slots_among_short_questions_and_repaired_ones():
    slots, openings = Slots(4), [letter * 5000 for letter in "ab"]
    first = [slot_of(slots, chat(opening)) for opening in openings]
    for number in range(20):
        assert slot_of(slots, chat(f"Question {number}")) not in first
        assert slot_of(slots, chat(openings[0]), "adapter", worth_keeping=False) not in first
    assert [slot_of(slots, chat(opening, "And then?")) for opening in openings] == first
    assert len(set(first)) == 2


def test_a_prompt_that_differs_only_towards_its_end_takes_the_same_slot():
    slots, instructions = Slots(4), "Compare two questions. " * 100
    first = slot_of(slots, chat(instructions, "one"))
    slot_of(slots, chat("Hello"))
    assert slot_of(slots, chat(instructions, "two")) == first


def test_a_long_conversation_that_never_comes_back_gives_way():
    slots = Slots(2)
    old = slot_of(slots, chat("a" * 2000))
    assert old in {slot_of(slots, chat(str(number) * 200)) for number in range(30)}


def test_a_step_s_questions_together_leave_a_conversation_its_slot():
    slots = Slots(4)
    kept = slot_of(slots, chat("a" * 2000))
    for number in range(300):
        slot_of(slots, chat(f"Question {number}"), worth_keeping=False)
    slot_of(slots, chat("Hello"))
    with ExitStack() as stack:
        taken = {
            stack.enter_context(
                slots.take("base", chat(str(number)), None, worth_keeping=False)
            ).slot
            for number in range(slots.spare())
        }
    assert taken == {0, 1, 2, 3} - {kept}


@given(st.lists(st.one_of(st.integers(0, 9), st.tuples(st.text("ab"), st.sampled_from([1, 2])))))
def test_no_request_is_sent_to_a_slot_that_may_be_busy(events):
    slots, running = Slots(3), []
    for event in events:
        if isinstance(event, int):
            if running:
                running.pop(event % len(running))[1].close()
            continue
        (text, choices), stack, taken = event, ExitStack(), [slot for slot, _ in running]
        body = chat(text) | {"n": choices}
        slot = stack.enter_context(slots.take("base", body, "", worth_keeping=True)).slot
        assert (slot is None) == (choices > 1 or None in taken or len(taken) == 3)
        assert slot is None or slot not in taken
        running.append((slot, stack))


@given(st.lists(st.tuples(st.sampled_from(["shop", "bank", "", None]), st.integers(-3, 2))))
def test_a_slot_that_last_ran_for_another_sender_is_always_foreign(requests):
    slots, holders = Slots(3), {}
    for sender, engines_choice in requests:
        body = chat("The same opening") | {"n": 1 if engines_choice < 0 else 2}
        with slots.take("base", body, sender, worth_keeping=True) as place:
            slot = engines_choice if place.slot is None else place.slot
            assert place.foreign or holders.get(slot, sender) == sender
            holders[slot] = sender
