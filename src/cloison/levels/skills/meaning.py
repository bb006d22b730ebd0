"""How close a message is to each skill in meaning, whatever their languages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from cloison.levels.skills.cues import Cues
from cloison.search.calibration import normalised, without

Vectors = NDArray[np.float32]

PHRASE_SHARE = 0.3
"""Of the closeness, what the nearest phrase gives. The whole description gives the rest."""

# Any request resembles any description a little, as both speak of doing things. The direction in
# which these requests about nothing lie is taken out of every vector, which leaves the subject.
_GENERIC_REQUESTS = """
    Can you help me with this? | Write something for me | Make a list | Prepare it for tomorrow
    | I need this done | What should I do? | Explain it to me | Give me an example | Show me how
    | Check this | Tell me more | Find it for me | Change that | Do it again | Give me some ideas
    | Answer this question | Use this when the user asks for it | Thanks, that is all
    | Peux-tu m'aider ? | Écris-moi un texte | Fais-le pour moi | Prépare ça | Comment faire ?
    | Il me faut autre chose | Explique-moi ça | Donne-moi un exemple | Vérifie ça | Dis-m'en plus
    | Rédige une réponse | Propose quelque chose | À utiliser quand on le demande
    | Qu'en penses-tu ?
"""


@dataclass(frozen=True)
class Meanings:
    generic: Vectors
    rows: Vectors
    """For each skill in turn: its whole description, then its phrases."""
    starts: Sequence[int]

    @classmethod
    def of(cls, cues: Sequence[Cues], embed: Callable[[Sequence[str]], Vectors]) -> "Meanings":
        requests = [request.strip() for request in _GENERIC_REQUESTS.split("|")]
        texts = [text for cue in cues for text in (cue.whole, *cue.phrases)]
        of_requests, of_texts = np.split(embed([*requests, *texts]), [len(requests)])
        generic = normalised(of_requests.mean(axis=0))
        starts = list(accumulate((1 + len(cue.phrases) for cue in cues[:-1]), initial=0))
        return cls(generic, without(of_texts, generic), starts)

    def closeness(self, message: Vectors) -> list[float]:
        # Not `@`: BLAS would wake its threads, which then spin against the embedder's.
        cosines = np.einsum("ij,j", self.rows, without(message, self.generic))
        wholes, nearest = cosines[self.starts], np.maximum.reduceat(cosines, self.starts)
        return [float(value) for value in wholes + PHRASE_SHARE * (nearest - wholes)]
