import pytest

from halfbeat.values.quotations import after_colon, quotations


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('Be brief. Say "Hi. Bye." Then wait.', [("Hi. Bye.", 'Say "X"')]),
        ("Don't wait, say 'It's the kids' menu.'", [("It's the kids' menu.", 'Don\'t wait, say "X"')]),
        ("Say ‘Hello’ warmly. Smile.", [("Hello", 'Say "X" warmly.')]),
        ("Output 'a' or 'b'.", [("a", "Output \"X\" or 'b'."), ("b", "Output 'a' or \"X\".")]),
        ("Read this out.\n“Good\nday”", [("Good day", 'Read this out. "X"')]),
        ("It's the members' lounge, isn't it?", []),
    ],
)
def test_quoted_words_and_the_sentence_that_brings_them_in(text, found):
    assert [*quotations(text)] == found


def test_words_after_a_colon():
    assert after_colon('Be kind. Say this:\nWelcome to "Elm".') == ('Welcome to "Elm".', 'Say this: "X"')
    assert after_colon('Say this: "Hello"') is after_colon("We open at 9:30") is None
