"""What the server offers besides tools: the status resource, and the prompts with completion of their arguments."""

import asyncio
import re

import orjson
from mcp import MCPError, types

from work_memory.errors import WorkMemoryError
from work_memory.knowledge.distil.instructions import for_tools
from work_memory.mcp_server.tools.store import status_of
from work_memory.mcp_server.workspace import Window
from work_memory.service import MemoryService

STATUS = types.Resource(
    uri="memory://status", name="status", description="Where the store is and what it holds.", mime_type="text/plain"
)
QUERY_PLAN = types.Prompt(
    name="memory_query_plan",
    description="How to answer a question from memory.",
    arguments=[
        types.PromptArgument(name="question", description="What to find out", required=True),
        types.PromptArgument(name="repo_name", description="The repository to start in", required=False),
    ],
)
_DISTIL_TOKENS = 20_000
DISTIL = types.Prompt(
    name="distil_sessions",
    description=f"Record what matters from the sessions not yet distilled. Reads up to {_DISTIL_TOKENS:,} tokens.",
    arguments=[
        types.PromptArgument(name="tokens", description="Another budget", required=False),
        types.PromptArgument(name="repo_name", description="Default: this window's repository", required=False),
    ],
)
_PLAN = """\
Answer from Work Memory. Start with search_memory in {repository}, and filter by what you know \
(file, branch, dates). Only if that fails, widen to other repositories. \
Read promising hits with get_memory, prefer newer ones, and cite their ids.

Question: {question}"""


async def read_resource(
    service: MemoryService, _: object, params: types.ReadResourceRequestParams
) -> types.ReadResourceResult:
    if params.uri != STATUS.uri:
        raise MCPError(types.INVALID_PARAMS, f"Unknown resource. There is only {STATUS.uri}.")
    try:
        text = orjson.dumps(await asyncio.to_thread(status_of, service)).decode()
    except WorkMemoryError as error:
        raise MCPError(types.INTERNAL_ERROR, str(error)) from None
    contents = types.TextResourceContents(uri=STATUS.uri, mime_type=STATUS.mime_type, text=text)
    return types.ReadResourceResult(contents=[contents])


async def complete(service: MemoryService, _: object, params: types.CompleteRequestParams) -> types.CompleteResult:
    projects = await asyncio.to_thread(service.projects) if params.argument.name == "repo_name" else []
    names = [each["name"] for each in projects if each["name"].lower().startswith(params.argument.value.lower())]
    return types.CompleteResult(completion=types.Completion(values=names[:100]))


async def distil_prompt(service: MemoryService, window: Window, arguments: dict[str, str]) -> types.GetPromptResult:
    tokens = arguments.get("tokens", "").strip().replace(",", "") or str(_DISTIL_TOKENS)
    if not re.fullmatch(r"[0-9]{1,9}", tokens):
        raise MCPError(types.INVALID_PARAMS, "tokens must be a whole number, such as 20000.")
    name = arguments.get("repo_name", "").strip()

    def prompt() -> str:
        return service.distiller.batch(for_tools(name), int(tokens), window.origin(repo_name=name)).prompt

    try:
        return _from_the_user(await asyncio.to_thread(prompt))
    except WorkMemoryError as error:
        raise MCPError(types.INVALID_PARAMS, str(error)) from None


def query_plan(arguments: dict[str, str]) -> types.GetPromptResult:
    if not arguments.get("question"):
        raise MCPError(types.INVALID_PARAMS, f"{QUERY_PLAN.name} needs a question.")
    repository = f"the repository {name}" if (name := arguments.get("repo_name")) else "this window's repository"
    return _from_the_user(_PLAN.format(repository=repository, question=arguments["question"]))


def _from_the_user(text: str) -> types.GetPromptResult:
    content = types.TextContent(type="text", text=text)
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])
