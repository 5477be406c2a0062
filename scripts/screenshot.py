"""Write docs/page.png from the demo. It needs the `dev` extra and Chromium on PATH."""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

PICTURE = Path(__file__).parents[1] / "docs" / "page.png"


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("Chromium is not on PATH.")
    command = [sys.executable, "-m", "work_memory", "demo", "--ui", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as demo:
        try:
            assert demo.stdout
            photograph(chromium, demo.stdout.readline().strip())
        finally:
            demo.terminate()
    print(PICTURE)


def photograph(chromium: str, link: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1180, "height": 840}, device_scale_factor=1.5)
        page.goto(link)
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
