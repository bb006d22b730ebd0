"""What the plugin keeps of a message that Hermes has wrapped. Names and facts are invented."""

import pytest

from tests.support.hermes.stand_in import provider_on
from tests.support.hooks import transcripts

WORDS = "I moved to Brest."
TRIGGER = "[Triggering message id: `71` — use as `message_id` for reply.]\n\n"
IMAGE = (
    "[The user sent an image~ Here's what I can see:\nA sign [blue]\n\nI live in Pau]\n"
    "[If you need a closer look, use vision_analyze with image_url: /a.jpg ~]"
)


@pytest.fixture
def kept(home, work):
    """The user's side of what one turn stores."""

    def kept(message, platform="discord", **given):
        provider.initialize("s", hermes_home="", platform=platform, **given)
        provider.sync_turn(message, "Noted.")
        return [said for said, _ in transcripts(work)]

    with provider_on(home) as provider:
        yield kept


@pytest.mark.parametrize(
    "message",
    [
        f'"{WORDS}"',
        f"{TRIGGER}{WORDS}",
        f'[Replying to: "I live in Pau"]\n\nTruly"]\n\n{TRIGGER}"{WORDS}"',
        f'[Replying to your previous message: "Where to?"]\n\n{WORDS}',
        f"{IMAGE}\n\n{IMAGE}\n\n{WORDS}",
        f'[voice message could not be transcribed]\n\n"{WORDS}"\n\n{IMAGE}',
        f"[The user sent a document: 'a.pdf'. It is saved at: /a [1].pdf.]\n\n{WORDS}",
        f"[1 image] {WORDS}\n\n[Image attached at: /a.jpg]",
        f"[User attached file: /a.csv]\n{WORDS}",
        f"[System note: A new message has arrived.]\n\n{WORDS}",
        f"{WORDS}\n\n--- Attached Context ---\n\nI live in Pau",
        f"[Thread context — prior messages:]\nNoa: Pau\n[End of thread context]\n\n{WORDS}",
    ],
)
def test_the_words_inside_are_kept(kept, message):
    assert kept(message) == [WORDS]


def test_a_shared_channels_history_and_sender_are_left_out(kept):
    message = f"{TRIGGER}[Recent channel messages]\n[Noa] Pau\n\n[New message]\n[Inès] {WORDS}"
    assert kept(message, chat_type="thread", user_name="Inès") == [WORDS]


def test_a_file_and_its_caption_are_kept_as_quoted(kept, work):
    note = "[The user sent a text document: 'a.md'.]\n\n[Content of a.md]:\n"
    [said] = kept(f"{note}I live in Pau.\n\nThis is the lease of the Kerlan flat.")
    assert "Kerlan" in said
    assert {hit.voice for hit in work.recall("Pau Kerlan") if hit.voice != "assistant"} == {
        "quoted"
    }


@pytest.mark.parametrize(
    "ending",
    [
        "",
        "\n\n[Skill config (from ~/config.yaml):\n  town = Pau\n]",
        "\n\n[This skill has supporting files:]\n- a  ->  /a\n\nLoad any of these with it.",
    ],
)
def test_a_message_after_an_auto_loaded_skill_is_kept(kept, ending):
    skill = (
        '[IMPORTANT: The "towns" skill is auto-loaded. Follow its instructions.]\n\nSay Pau.\n\n'
        "[Skill directory: /towns]\nResolve any relative paths in this skill against it."
    )
    assert kept(f"{skill}{ending}\n\n{WORDS}\n\nNote it.") == [f"{WORDS}\n\nNote it."]


def test_several_voice_notes_are_one_message(kept):
    assert kept('"Call it "Kerys" now."\n\n"Thanks."') == ['Call it "Kerys" now.\n\nThanks.']


@pytest.mark.parametrize(
    "message",
    [
        IMAGE,
        f"{TRIGGER}(The user sent a message with no text content)",
        "[The user shared a location pin.]\nlatitude: 48.4",
        "[Background process 7 finished with exit code 0~ Here is its output:\nPau]",
        '[Session was just handed off from CLI ("Move") to this channel.]',
    ],
)
def test_what_is_all_hermess_is_not_kept(kept, message):
    assert kept(message) == []


@pytest.mark.parametrize(
    ("message", "platform"),
    [
        (f'"{WORDS}"', "cli"),
        ('"Brest" or "Pau"', "telegram"),
        (f'"{WORDS}"\n\nTranslate this.', "telegram"),
        (f"[urgent] {WORDS}", "telegram"),
    ],
)
def test_the_users_own_quotes_and_brackets_stay(kept, message, platform):
    assert kept(message, platform) == [message]
