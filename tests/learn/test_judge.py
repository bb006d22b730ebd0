"""What erases, what asks to forget, and what only sounds like either. All of it is invented."""

import pytest

from cloison.learn import privacy
from cloison.learn.judge import Judge, subject_to_forget


@pytest.fixture
def judged(embedder):
    return Judge(embedder, pytest.fail).sentences


@pytest.mark.parametrize(
    "message",
    [
        "actually scratch that",
        "actually who am i kidding",
        "scratch that. use port 8080",
        "wait no. forget that. lets try nginx",
        "forget the cache, use redis",
        "ignore my last message, wrong file",
        "oublie, on fait autrement",
        "ignore mon message d'avant, j'avais mal lu",
        "dont save the file yet",
        "I forget what a monad is",
        "don't forget the milk",
        "n'oublie pas ce que je t'ai dit sur le budget",
        "delete everything in the tmp folder",
        "what do you know about my ex",
    ],
)
def test_it_neither_erases_nor_asks_to_forget(judged, message):
    sentences = judged(message)
    assert not privacy.takes_back(sentences)
    assert not {"private", "unsay", "forget"} & {s.verdict.kind for s in sentences}


@pytest.mark.parametrize(
    "message",
    [
        "Don't remember that. how do i resize a png",
        "dont remeber that",
        "scratch that from memory, too personal",
        "Please forget what I just told you.",
        "ne retiens pas ça. fais le devis",
    ],
)
def test_a_request_not_to_keep_the_last_turn_takes_it_back(judged, message):
    assert privacy.takes_back(judged(message))


@pytest.mark.parametrize(
    ("message", "subject"),
    [
        ("Forget what I told you about Marlowe.", "Marlowe"),
        ("delete everything you know about my ex", "my ex"),
        ("remove my salary from your memory", "my salary"),
        ("whatever i said about tom's drinking, delete it", "tom's drinking"),
        ("oublie ce que je t'ai dit sur le procès", "le procès"),
        ("vire tout ce que t'as retenu sur ma belle-mère stp", "ma belle-mère"),
    ],
)
def test_a_request_to_forget_has_its_subject_and_spares_the_last_turn(judged, message, subject):
    [sentence] = judged(message)
    assert (sentence.verdict.kind, subject_to_forget(sentence.text)) == ("forget", subject)
    assert not privacy.takes_back([sentence])
