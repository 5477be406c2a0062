"""The server, and the way of one call from its arguments to its result."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import orjson
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.shared.message import ServerMessageMetadata
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from work_memory.errors import InputError, WorkMemoryError
from work_memory.mcp_server import resources
from work_memory.mcp_server.advice import reworded, with_reworded_advice
from work_memory.mcp_server.result_size import BUDGET, clip, fit, head, size
from work_memory.mcp_server.tool_sets import instructions, served_tools
from work_memory.mcp_server.tools.definition import Call, Tool
from work_memory.mcp_server.workspace import RootsNeeded, Window
from work_memory.model import Json
from work_memory.service import MemoryService

Context = ServerRequestContext[Any, Any]

_ROOTS_SECONDS = 10
_MESSAGE_BYTES = 2_000
# Apart, so that writes which wait for the lock never hold up a search. Few, since each keeps a database's cache.
_READERS, _WRITERS = ThreadPoolExecutor(3, "reader"), ThreadPoolExecutor(3, "writer")


def build_server(
    service: MemoryService, *, tool_set: str = "all", read_only: bool = False, shared: bool = False
) -> Server[Any]:
    """`shared` is for a server that many windows use, which cannot tell a caller's folder from its own."""
    prompts = [resources.QUERY_PLAN] if read_only else [resources.QUERY_PLAN, resources.DISTIL]
    tools = served_tools(tool_set, read_only)
    told: set[str] = set()
    service = service.for_agent()

    async def call_tool(
        ctx: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        window = Window(ctx.request, ctx.meta, _told_roots(ctx, params), shared)
        try:
            if params.name not in tools:
                reason = "; this server is read-only" if read_only else ""
                raise InputError(f"there is no tool {clip(params.name, 100)!r}{reason}. It has {', '.join(tools)}.")
            call = Call(service, window, _reporter(ctx), _agent_of(ctx))
            result = await _call(ctx, tools[params.name], call, params.arguments or {})
            if result is None:
                return types.InputRequiredResult(input_requests={"roots": types.ListRootsRequest()})
            return _success(with_reworded_advice(result, tools), service.notices, told)
        except (WorkMemoryError, OSError) as error:
            return _failure(reworded(str(error), tools))
        except Exception as error:
            logging.getLogger(__name__).exception("%s failed", params.name)
            message = f"{params.name} failed ({type(error).__name__}). `work-memory doctor` checks the store."
            return _failure(reworded(message, tools))

    async def get_prompt(
        ctx: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult | types.InputRequiredResult:
        if params.name not in (names := [each.name for each in prompts]):
            raise MCPError(types.INVALID_PARAMS, f"Unknown prompt. There is {' and '.join(names)}.")
        arguments = params.arguments or {}
        if params.name == resources.QUERY_PLAN.name:
            return resources.query_plan(arguments)
        window = Window(ctx.request, ctx.meta, _told_roots(ctx, params), shared)
        try:
            return await resources.distil_prompt(service, window, arguments)
        except RootsNeeded:
            if ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
                return types.InputRequiredResult(input_requests={"roots": types.ListRootsRequest()})
            return await resources.distil_prompt(service, replace(window, roots=await _ask_for_roots(ctx)), arguments)

    server = Server(
        "Work Memory",
        version=version("work-memory"),
        instructions=instructions(tools),
        get_tool_input_schema=lambda _: None,  # no argument travels in a header
        on_list_tools=_always(types.ListToolsResult(tools=[tool.listing() for tool in tools.values()])),
        on_call_tool=call_tool,
        on_list_resources=_always(types.ListResourcesResult(resources=[resources.STATUS])),
        on_list_resource_templates=_always(types.ListResourceTemplatesResult(resource_templates=[])),
        on_read_resource=partial(resources.read_resource, service),
        on_list_prompts=_always(types.ListPromptsResult(prompts=prompts)),
        on_get_prompt=get_prompt,
        on_completion=partial(resources.complete, service),
    )
    server.middleware.clear()  # the SDK's tracing: nothing about a call leaves this machine
    return server


async def _call(ctx: Context, tool: Tool, call: Call, given: Json) -> Json | None:
    """None if the client must call again with its roots, which is how the newer protocol asks for them."""
    arguments = tool.parse(given)
    try:
        return await _in_thread(tool, call, arguments)
    except RootsNeeded:
        if ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
            return None
        window = replace(call.window, roots=await _ask_for_roots(ctx))
        return await _in_thread(tool, replace(call, window=window), arguments)


def _success(result: Json, notices: list[str], told: set[str]) -> types.CallToolResult:
    """What the store has to tell the user, such as that it took in an old one, goes with the first result with room."""
    result, news = fit(result), [each for each in notices if each not in told]
    if news and size(fuller := result | {"tell_the_user": news}) <= BUDGET:
        result = fuller
        told.update(news)
    text = types.TextContent(type="text", text=orjson.dumps(result).decode())
    return types.CallToolResult(content=[text], structured_content=result, is_error=False)


def _in_thread(tool: Tool, call: Call, arguments: Json) -> asyncio.Future[Json]:
    threads = _READERS if tool.effect == "reads" else _WRITERS
    return asyncio.get_running_loop().run_in_executor(threads, partial(tool.handler, call, **arguments))


def _agent_of(ctx: Context) -> str:
    client = ctx.session.client_params
    return {"claude-code": "claude-code", "codex-mcp-client": "codex"}.get(
        client.client_info.name if client else "", ""
    )


def _told_roots(ctx: Context, params: types.CallToolRequestParams | types.GetPromptRequestParams) -> list[str] | None:
    """The roots that a repeated call brought along, or None if the client has yet to be asked."""
    if params.input_responses is not None:
        answer = params.input_responses.get("roots")
        return _uris(answer.roots) if isinstance(answer, types.ListRootsResult) else []
    capabilities = ctx.session.client_capabilities
    return None if capabilities and capabilities.roots is not None else []


async def _ask_for_roots(ctx: Context) -> list[str]:
    """Asked anew for each call, since a window can change its folder. A client that cannot answer has none."""
    try:
        answer = await ctx.session.send_request(
            types.ListRootsRequest(),
            types.ListRootsResult,
            request_read_timeout_seconds=_ROOTS_SECONDS,
            metadata=ServerMessageMetadata(related_request_id=ctx.request_id),
        )
    except (MCPError, ValidationError):
        return []
    return _uris(answer.roots)


def _uris(roots: Iterable[types.Root]) -> list[str]:
    return [str(root.uri) for root in roots]


def _reporter(ctx: Context) -> Callable[[int, int], None]:
    """Reports progress from a handler's thread."""
    loop = asyncio.get_running_loop()

    def report(done: int, total: int) -> None:
        asyncio.run_coroutine_threadsafe(ctx.session.report_progress(done, total), loop)

    return report


def _failure(message: str) -> types.CallToolResult:
    text = head(message.encode(errors="replace").decode(), _MESSAGE_BYTES)
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=True)


def _always(result: object) -> Any:
    async def answer(*_: object) -> object:
        return result

    return answer
