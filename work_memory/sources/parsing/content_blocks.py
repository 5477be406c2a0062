"""Content blocks as Anthropic's API spells them, which several agents store as they are."""

from collections.abc import Iterator
from typing import Any

from work_memory.model import Json

_TEXT_TYPES = ("text", "input_text", "output_text", "Text", None)


def block_texts(content: Any) -> list[str]:
    """The texts of a string, one block or a list of either. Reasoning, tool calls and media have none."""
    if isinstance(content, str):
        return [content]
    texts = []
    for block in content if isinstance(content, list) else [content]:
        text = block.get("text") if isinstance(block, dict) and block.get("type") in _TEXT_TYPES else block
        if text and isinstance(text, str):
            texts.append(text)
    return texts


def block_text(content: Any) -> str:
    return "\n\n".join(block_texts(content))


def blocks_of(content: Any, kind: str) -> Iterator[Json]:
    """The blocks of one type, such as `tool_use` or `tool_result`."""
    if isinstance(content, list):
        yield from (block for block in content if isinstance(block, dict) and block.get("type") == kind)
