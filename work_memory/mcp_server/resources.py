"""What the server offers besides tools: the status resource, and the prompt with completion of its arguments."""

import asyncio

import orjson
from mcp import MCPError, types

from work_memory.errors import WorkMemoryError
from work_memory.mcp_server.tools.store import status_of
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
_PLAN = """\
Answer from Work Memory. Start with recall_project_memory in {repository}, and filter by what you know \
(file, branch, dates). Only if that fails, widen to other repositories with search_memory. \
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


async def get_prompt(_: object, params: types.GetPromptRequestParams) -> types.GetPromptResult:
    arguments = params.arguments or {}
    if params.name != QUERY_PLAN.name or not arguments.get("question"):
        raise MCPError(types.INVALID_PARAMS, f"The one prompt is {QUERY_PLAN.name}, and it needs a question.")
    repository = f"the repository {name}" if (name := arguments.get("repo_name")) else "this window's repository"
    plan = types.TextContent(type="text", text=_PLAN.format(repository=repository, question=arguments["question"]))
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=plan)])
