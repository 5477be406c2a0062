"""Looking up the pieces that token counts rest on."""

from work_memory.knowledge.brief import tokens


def test_every_piece_is_found_and_nothing_else():
    pieces = {piece for line in tokens._lines() for piece in line.split()}
    assert all(map(tokens._is_piece, pieces))
    assert not any(map(tokens._is_piece, {piece[::-1] for piece in pieces} - pieces))
