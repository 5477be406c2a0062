"""Compare the token count of briefs with real tokenizers, or write the word pieces that it rests on.

Needs `pip install 'tokenizers<1' huggingface_hub bpe-openai`, and fetches GPT-2's tokenizer from the Hugging Face hub.
"""

import argparse
import json
import re
import statistics
import textwrap
from collections.abc import Callable
from pathlib import Path

from work_memory.knowledge.brief import tokens

CL100K_TOKENS = 100_256
PIECE = r" ?[A-Za-z]{2,16}| [A-Za-z]| ?[!-/:-@\[-^`{-~]{1,4}"
SAMPLE = 1_500
"""Characters in each sample: about one brief."""


def real_counters() -> dict[str, Callable[[str], int]]:
    from bpe_openai import get_encoding
    from tokenizers import Tokenizer

    gpt2, cl100k, o200k = (
        Tokenizer.from_pretrained("openai-community/gpt2"),
        *map(get_encoding, ("cl100k_base", "o200k_base")),
    )
    return {
        "gpt2": lambda text: len(gpt2.encode(text).ids),
        "cl100k": lambda text: len(cl100k.encode(text, disallowed_special=())),
        "o200k": lambda text: len(o200k.encode(text, disallowed_special=())),
    }


def write_pieces() -> None:
    """The runs of letters or of signs that every tokenizer takes as one token."""
    from bpe_openai import get_encoding

    cl100k, counters = get_encoding("cl100k_base"), real_counters().values()
    runs = (run for number in range(256, CL100K_TOKENS) if re.fullmatch(PIECE, run := cl100k.decode([number])))
    shared = [run.replace(" ", "_") for run in runs if all(count(run) == 1 for count in counters)]
    Path(tokens.__file__).with_name("word_pieces.txt").write_text(
        textwrap.fill(" ".join(sorted(shared)), 120, break_on_hyphens=False) + "\n", encoding="ascii"
    )


def compare(files: list[Path]) -> bool:
    counters, is_safe = real_counters(), True
    for file in files:
        text = " ".join(file.read_text(encoding="utf-8").split())
        samples = [text[at : at + SAMPLE] for at in range(0, len(text), SAMPLE)]
        for name, count in counters.items():
            ratios = [count(sample) / tokens.count_tokens(sample) for sample in samples]
            is_safe = is_safe and max(ratios) <= 1
            found = {"samples": len(ratios), "mean": round(statistics.mean(ratios), 3), "max": round(max(ratios), 3)}
            print(json.dumps({"file": file.name, "tokenizer": name} | found))
    return is_safe


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="text to count; prints real tokens over our count")
    parser.add_argument("--write", action="store_true", help="write word_pieces.txt again")
    args = parser.parse_args()
    if args.write:
        write_pieces()
    raise SystemExit(0 if compare(args.files) else 1)


if __name__ == "__main__":
    main()
