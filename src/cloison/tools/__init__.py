"""What a model can do. Each tool is defined once, and none takes a profile or a bank."""

from dataclasses import replace

from cloison.errors import CloisonError, NotFoundError, WallError, choices
from cloison.records.messages import ToolCall
from cloison.tools import acting, consulting, remembering, sandbox
from cloison.tools.bench import Bench, Result
from cloison.tools.tool import Tool

__all__ = ["TOOLS", "offered", "sandbox", "use"]


def _no_bank_to_write(bench: Bench) -> str | None:
    return None if bench.handles.levels.banks.writable else "this profile retains into no bank"


def _no_bank_to_read(bench: Bench) -> str | None:
    return None if bench.handles.levels.banks.readable else "this profile recalls from no bank"


def _untrusted(bench: Bench) -> str | None:
    return None if bench.handles.trusted else "an untrusted conversation reads no other"


def _no_sandbox(bench: Bench) -> str | None:
    return sandbox.unavailable(bench.handles.agent.grants)


def _not_granted(bench: Bench) -> str | None:
    granted = bench.handles.agent.grants.fetch
    return None if granted else "it needs `fetch = true` under [tools] in profile.toml"


def _too_deep(bench: Bench) -> str | None:
    return None if bench.delegate else "the limit on the depth of delegation is reached"


# The most needed first: a small window takes as many as it has room for.
_TOOLS = (
    Tool(remembering.memory, writes=True),
    Tool(consulting.wiki_search),
    Tool(consulting.wiki_read),
    Tool(remembering.retain, writes=True, off=_no_bank_to_write),
    Tool(consulting.knowledge_search),
    Tool(remembering.recall, off=_no_bank_to_read),
    Tool(remembering.load_skill),
    Tool(consulting.table_lookup),
    Tool(consulting.wiki_write, writes=True),
    Tool(acting.read_file),
    Tool(acting.write_file, writes=True),
    Tool(acting.run, off=_no_sandbox),
    Tool(acting.fetch, off=_not_granted),
    Tool(remembering.conversation_search, off=_untrusted),
    Tool(remembering.conversation_read, off=_untrusted),
    Tool(acting.delegate, off=_too_deep),
)
_ACTIONS = (acting.run, acting.fetch, acting.delegate)


def _off_for_strangers(tool: Tool) -> Tool:
    def off(bench: Bench) -> str | None:
        return "an untrusted conversation only reads" if bench.read_only else tool.off(bench)

    return replace(tool, off=off) if tool.writes or tool.function in _ACTIONS else tool


TOOLS = {tool.name: _off_for_strangers(tool) for tool in _TOOLS}


async def use(bench: Bench, call: ToolCall) -> Result:
    """A write that is refused leaves a receipt, as one that is made does."""
    if call.name not in TOOLS:
        raise NotFoundError(f"There is no tool {call.name!r}. {choices(call.name, offered(bench))}")
    tool = TOOLS[call.name]
    try:
        if reason := tool.off(bench):
            raise WallError(f"The tool {tool.name} is off: {reason}.")
        return await tool.call(bench, call.arguments)
    except CloisonError as error:
        if tool.writes:
            bench.note(f"Not saved. {error}")
        raise


def offered(bench: Bench) -> list[str]:
    return [name for name, tool in TOOLS.items() if not tool.off(bench)]
