import pytest

from errata.repair.scopes import situational


@pytest.mark.parametrize(
    ("question", "leaning"),
    [
        ("What is your name?", {"your"}),
        ("Your opening hours?", {"your"}),
        ("WHAT IS YOUR NAME?", {"your"}),
        ("What Is Your Name?", {"your"}),
        ("Hello. Your return policy in Canada?", {"your"}),
        ("Can you tell me who made you?", {"you"}),
        ("Do you ship to Peru?", {"you"}),
        ("Is our office open today?", {"our", "today"}),
        ("Does this plan include Brindle Plus?", {"this"}),
        ("How do I reset my password?", {"my"}),
        ("How do I reset my Brindle password?", set()),
        ("Can you tell me the capital of Australia? Thank you!", set()),
        ("Do you know who wrote Emma?", set()),
        ("How do you say cat in French?", set()),
        ("Who publishes USA Today?", set()),
        ('Who sang "You Are My Sunshine"?', set()),
    ],
)
def test_a_question_leans_on_words_that_differ_between_applications(question, leaning):
    assert situational(question) == leaning
