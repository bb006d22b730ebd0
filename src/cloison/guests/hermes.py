"""The plugin's child process: a call on each line of its input, and an answer on each of output."""

import sys
from contextlib import closing

from cloison.errors import CloisonError
from cloison.integrations.sessions.ipc_client import Answer, Call, IpcClient


def main(home: str) -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr  # So that no stray print passes for one.
    with closing(IpcClient(home)) as ipc:
        for asked in sys.stdin.buffer:
            try:
                answer = ipc.ask(Call.read(asked))
            except CloisonError as error:
                answer = Answer(error=str(error))
            answers.write(answer.line())
            answers.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
