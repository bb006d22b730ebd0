"""The forms are each client's. Names and facts are invented."""

import time

import pytest

from cloison.context.items import EPISODES_FRAME, framed
from cloison.language.wrapping import unwrapped

WORDS = "I moved to Brest.\n\n  It rains: a lot."
STAMP = "[Mon 2026-03-02 09:10 GMT+1]"
JSON = '```json\n{\n  "sender": "Inès",\n\n  "body": "I live in Pau"\n}\n```'
METADATA = f"Conversation info (untrusted metadata):\n{JSON}"
MEDIA = (
    "[media attached: 2 files]\n[media attached 1/2: /in/a [1].jpg (image/jpeg) | /in/a.jpg]\n"
    "To send an image back, prefer the message tool (media/path/filePath). Keep it short."
)
FRAMES = "\n\n".join([*(framed(n, "a.md", "Pau") for n in range(4)), EPISODES_FRAME.format("- x")])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "wrapped",
    [
        f"{STAMP} @",
        "[Tue 2026-04-28 13:40:53 CEST] @",
        "[Telegram Inès (@ines) id:42 +28s 2026-02-03 22:16 PST] @\n[message_id: 2962]",
        "[WhatsApp Inès +5m] Inès: @",
        f"{MEDIA}\n{METADATA}\n\nSender (untrusted metadata):\n{JSON}\n\n{STAMP} @",
        f"Replied message (untrusted, for context):\n{JSON}\n\n@",
        f"Sender: ⟦openclaw:ctx⟧\n{JSON}\n\nChat history: ⟦openclaw:ctx⟧\n#1 Noa: hi\n\n@",
        "@\n\nContext: ⟦openclaw:ctx⟧\nThe topic.\n\nMore of it.",
        "Context:\n<active_memory_plugin>\nPau\n</active_memory_plugin>\n\n@",
        "System: [2026-02-03 22:14:38 PST] Exec completed (code 0)\n\n@",
        "[Chat messages since your last reply - for context]\nNoa: hi\n"
        "[Current message - respond to this]\nPau\n\n[Current message - respond to this]\n@",
        f"[Queued messages while agent was busy]\n\n---\nQueued #1\n{METADATA}\n\n{STAMP} @",
        "[Audio] User text: [Telegram Inès id:42] <media:audio> Transcript: @",
        "[Image]\nUser text:\n[Telegram Inès id:42] @\nDescription:\nA sign for Pau.",
        '@\n<file name="a.txt" mime="text/plain">\nPau\n</file>',
        "@\n\n[Replying to Noa id:7]\nI live in Pau\n[/Replying]",
        "@\n<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\nPau\n<<<END_OPENCLAW_INTERNAL_CONTEXT>>>",
        "[Image #1] [Image #2]\n@ [Pasted text #1 +20 lines]",
        "<ide_selection>Pau</ide_selection>@<system-reminder>\n```\nPau\n</system-reminder>",
        '<system-reminder id="a">Pau</system-reminder id="a">\n@\n<system-reminder>\nCut sh',
        "# AGENTS.md instructions for /a\n\n<INSTRUCTIONS>\nPau\n</INSTRUCTIONS>\n"
        "<environment_context>\n  <cwd>/a</cwd>\n</environment_context>\n@",
        "# Context from my IDE setup:\n\n## Active file: a.py\n\n## My request for Codex:\n@",
        f"{FRAMES}\n\n@\n\n{FRAMES}\n\nLeft out by cloison for lack of room: MEMORY.md.",
        f"@\n\n<memory-context>\n[System note: recalled.]\n\n{FRAMES}\n</memory-context>",
        '[Replying to: "Pau"]\n\nPau"]\n\n[Triggering message id: `7` — use it.]\n\n@',
    ],
)
def test_the_words_come_out_of_their_wrapping(wrapped, newline):
    """The last `@` stands for the words."""
    before, _, after = wrapped.rpartition("@")
    message = f"{before}{WORDS}{after}".replace("\n", newline)
    assert unwrapped(message) == WORDS.replace("\n", newline)


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("See [Image #1] and [Image #2] here\n[Image #3]\nthen", "See and here\nthen"),
        (f"{STAMP} [urgent] Call Noa", "[urgent] Call Noa"),
        ("[Telegram Inès id:42] Todo: call Noa", "Todo: call Noa"),
        (f"{STAMP} ```\n[Image #1]\n```\n[message_id: 3]", "```\n[Image #1]\n```"),
        (f"{STAMP} Why?\n[Mon 2026-03-02 09:08:11] down", "Why?\n[Mon 2026-03-02 09:08:11] down"),
        (
            "[Queued messages while agent was busy]\n\n---\nQueued #1\nOne\n\n"
            f"---\nQueued #2 (from Inès)\n{STAMP} Two",
            "One\n\nTwo",
        ),
    ],
)
def test_only_the_wrapping_goes(message, words):
    assert unwrapped(message) == unwrapped(words) == words


@pytest.mark.parametrize(
    "message",
    [
        "",
        MEDIA,
        FRAMES,
        f"{STAMP} [cron:4f2a Morning brief] I want the news.",
        "System: [2026-02-03 22:14:38 PST] Done\n\nRead HEARTBEAT.md if it exists. Follow it.",
        "Pre-compaction memory flush. Store what lasts.",
        "<system-reminder>x</system-reminder>\nThis session is being continued from another.",
        "[CONTEXT COMPACTION — REFERENCE ONLY] I live in Pau.",
        "<task-notification>\nDone\n</task-notification>\nRead its output.",
        "<turn_aborted>\nStopped.\n</turn_aborted>",
        "[Image]\nDescription:\nA sign for Pau.",
        "[Chat messages since your last reply - for context]\nNoa: I live in Pau",
    ],
)
def test_a_hosts_message_has_no_words(message):
    assert unwrapped(message) == ""


@pytest.mark.parametrize(
    "message",
    [
        "[urgent] Call Noa",
        "[IMPORTANT: never deploy on Fridays]",
        "[Signal Hill] is where we met",
        "[Meeting 2026-03-02 09:10] We chose Brest",
        "[cron] fails at night",
        "- [ ] todo\n- [x] done",
        "[[Note]], [[Image #1]] and [Image #2](a.png)",
        "[2026-03-02 09:10:11] ERROR disk full",
        "[Mon 2026-03-02 09:10:11 CET] up\n[Tue 2026-03-03 09:10:12 CET] down",
        f"It printed:\n{STAMP} down",
        f"Why?\n````\n{METADATA}\n{FRAMES}\n<system-reminder>\n````\nTell me.",
        "~~~\n[message_id: 3]",
        f'<pasted_content id="c9">\n</pasted_content>\n{MEDIA}\n</pasted_content id="c9">\nRead it',
        "What are `[Image #1]` and `<system-reminder>x</system-reminder>`?",
        "<system-reminder> keeps showing, as does <ide_selection>.",
        "#include <memory>\n<memory unit='KiB'>4</memory>\n<a>\n  <skill>Go</skill>\n</a>",
        "<channel>\n<title>Feed</title>\n</channel>",
        f"My settings:\n{JSON}",
        "Why does it say Read HEARTBEAT.md if it exists?",
    ],
)
def test_the_users_own_is_left_alone(message):
    assert unwrapped(message) == message


@pytest.mark.parametrize("opening", ["", "Hello\n"])
@pytest.mark.parametrize(
    "piece",
    [
        *("[", "`", "`a", " ", "\n", "```a`\n", "<memory>\n", "<skill></skill>", "[Image #1"),
        *("[Image #1]", "[media attached: ", "[media attached: a]b", "a <system-reminder>"),
        *("[Telegram a ", STAMP, "[System note:", '[Replying to: "', "a (untrusted metadata):"),
        *("<pasted_content>", "<media:a> ", "[Image] User text:", "<turn_aborted></turn_aborted"),
    ],
)
def test_hostile_input_takes_linear_time(opening, piece):
    def seconds(size):
        message = opening + piece * (size // len(piece))
        start = time.process_time()
        unwrapped(message)
        return time.process_time() - start

    assert seconds(200_000) < 25 * seconds(20_000) + 0.1
