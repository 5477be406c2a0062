"""Reading the page's HTML and submitting its forms, without a browser."""

import re
from html import unescape


def links(page):
    return {unescape(each).partition("#")[0] for each in re.findall(r'<a [^>]*href="(/[^"]*)"', page.text)}


def hits(client, **asked):
    return [
        unescape(each)
        for each in re.findall(r'class="hit [^>]*href="([^"]+)"', client.get("/search", params=asked).text)
    ]


def words(page):
    """What a reader sees of it."""
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", page.text.partition("<main")[2].partition(">")[2])).split())


def press(client, page, label, **typed):
    """Submit the form of the button with this label, as a browser would."""
    form = next(
        each for each in re.findall(r'<form [^>]*method="post".*?</form>', page.text, re.S) if f">{label}<" in each
    )
    hidden = {name: unescape(value) for name, value in re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form)}
    action = re.search(f'formaction="([^"]+)"[^>]*>{label}<', form) or re.search(r'action="([^"]+)"', form)
    return client.post(unescape(action[1]), data=hidden | typed)
