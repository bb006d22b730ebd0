"""What the agent sends: its first request, and 200 turns in a window of 4,096 tokens.

The model is a scripted server that counts a token for every four characters. The text is invented.
"""

import argparse
import tempfile
from itertools import count, islice
from pathlib import Path

import cloison
from tests.support.agents import agent_on, chat, is_summary
from tests.support.chat_server import ChatServer, tokens_in
from tests.support.homes import folder, write

WINDOW, TURNS = 4096, 200
CLIENTS = ("Orvanne", "Belcastel", "Tessier", "Maubuisson", "Kerlouan", "Valdrôme", "Aubrac")
SENTENCE = "Bien compris : je prépare cela, et je vous préviens dès que le brouillon est prêt. "
SKILL = "---\nname: relance\ndescription: Relancer un impayé.\ntriggers: relance\n---\n"


def first_request(path: Path) -> int:
    with cloison.Home.create(path) as home, ChatServer() as server:
        agent_on(home, server).ask("hello")
        return len(server.raw[0].decode())


def long_conversation(path: Path, sentences: int) -> str:
    with cloison.Home.create(path) as home, ChatServer(window=WINDOW) as server:
        work = home.profile("work")
        for file in work.handles().memory.files:
            facts = (f"- Le fait {n:02} façonne presque chaque réponse ici.\n" for n in count())
            write(folder(home) / file.name, "".join(islice(facts, file.budget // 49)))
        write(folder(home) / "skills/relance/SKILL.md", SKILL + SENTENCE * 5)
        work.retain([f"{c} a réglé la facture {n} en retard" for c in CLIENTS for n in range(4)])
        server.respond = lambda body: SENTENCE * (5 if is_summary(body) else sentences)
        questions = (f"Prépare la relance {n} de {CLIENTS[n % 7]}" for n in range(TURNS))
        conversation = chat(agent_on(home, server, window=WINDOW), questions)
        compactions = work.handles().conversations.get(conversation).view.compactions
        largest = max(map(tokens_in, server.requests))
        return (
            f"{compactions} compactions, largest prompt {largest:,}, {len(server.rejected)} refused"
        )


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(f"first request for 'hello': {first_request(Path(scratch, 'fresh')):,} characters")
        for sentences in (1, 6):
            result = long_conversation(Path(scratch, str(sentences)), sentences)
            print(f"replies of {len(SENTENCE) * sentences // 4} tokens: {result}", flush=True)


if __name__ == "__main__":
    main()
