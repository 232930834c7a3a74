"""A researcher's first tool calls. Its later ones come with its reading, as its queries do."""

from pydantic import BaseModel

from longdive.activities.asking import decide
from longdive.activities.prompting import Prompt
from longdive.activities.tools import CALLS_A_STEP, ToolCallReply, checked_calls, offered_tools
from longdive.activities.work import Work
from longdive.core.errors import BudgetSpent, LocalError
from longdive.core.replies import up_to
from longdive.core.research import Topic
from longdive.core.tools import Tool, ToolCall


class CallsReply(BaseModel):
    calls: list[ToolCallReply] = up_to(CALLS_A_STEP)


def first_calls(work: Work, topic_id: str) -> list[ToolCall]:
    if not (tools := offered_tools(work)):
        return []
    topic = work.get(topic_id, Topic)
    if work.has_model("summarization"):
        values = {"topic": topic, "tools": tools, "most": CALLS_A_STEP}
        prompt = Prompt("summarization", "choose_tools", 1000, values)
        try:
            return decide(work, topic_id, prompt, CallsReply, lambda reply: checked_calls(tools, reply.calls))
        except BudgetSpent:
            pass  # The reading call reports it.
        except LocalError as error:
            work.say(f"tools/{topic_id}", "warning", f"The model chose no tools: {error}", topic_id=topic_id)
    return [call for tool in tools if (call := _as_search(tool, topic))][:CALLS_A_STEP]


def _as_search(tool: Tool, topic: Topic) -> ToolCall | None:
    """Without a model, a read-only tool that needs just one text is taken for a search."""
    match tool.parameters:
        case {"required": [str(name)], "properties": dict(properties)} if tool.read_only and topic.queries:
            if isinstance(wanted := properties.get(name), dict) and wanted.get("type") == "string":
                return ToolCall(tool=tool.name, arguments={name: topic.queries[0]})
    return None
