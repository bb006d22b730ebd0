"""The input line: history, completion of commands, and several lines."""

from collections.abc import Callable, Iterable

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.styles import Style

from cloison.cli.chat.sitting import CHANNEL, COMMANDS, Sitting

_LINES_OF_HISTORY = 500


def reader(sitting: Sitting) -> Callable[[str], str]:
    """Reads one message under a status line.

    Its history is what was said in this profile's chats, so there is no second copy to keep apart,
    to clear of secrets or to delete.
    """
    said = sitting.profile.handles().conversations.said_by_user(CHANNEL, _LINES_OF_HISTORY)
    session: PromptSession[str] = PromptSession(
        [("bold", f"{sitting.profile.name}> ")],
        history=InMemoryHistory(said),
        completer=_Commands(sitting),
        key_bindings=_keys(),
        multiline=True,
        reserve_space_for_menu=4,
        style=Style.from_dict({"bottom-toolbar": "noreverse ansibrightblack"}),
    )
    return lambda status: session.prompt(bottom_toolbar=status)


class _Commands(Completer):
    def __init__(self, sitting: Sitting) -> None:
        self._names = [*COMMANDS, *sitting.skill_commands()]

    def get_completions(self, document: Document, _: CompleteEvent) -> Iterable[Completion]:
        typed = document.text_before_cursor
        names = (name for name in self._names if typed and name.startswith(typed))
        return [Completion(name, -len(typed)) for name in names]


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter")
    def send(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        else:
            buffer.validate_and_handle()

    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    return keys
