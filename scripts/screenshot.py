#!/usr/bin/env python3
"""Makes assets/dashboard.svg: runs the search suite in tmux, and draws what tmux shows.

    scripts/screenshot.py [BENCHGATE [PICTURE]]
"""

import html
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COLUMNS, ROWS = 140, 34
WIDTH, HEIGHT, MARGIN = 8, 18, 12
BACKGROUND, FOREGROUND = "#15181e", "#d5dae2"
PALETTE = {"31": "#f07178", "32": "#8fd08a", "33": "#e6c170", "36": "#62c6d6"}
# The colours of the tools.
TOOLS = {32: "#0087d7", 172: "#d78700", 36: "#00af87", 175: "#d787af", 74: "#5fafd7"}
INDEXED = TOOLS | {int(code) - 30: colour for code, colour in PALETTE.items()}
PALETTE |= {f"38;5;{index}": colour for index, colour in INDEXED.items()}
BARS = "▁▂▃▄▅▆▇█"
# Fonts leave gaps between these, so they are drawn as rectangles: left, top, width and height within a cell.
SHAPES = {bar: (0, HEIGHT * (7 - index) / 8, WIDTH, HEIGHT * (index + 1) / 8) for index, bar in enumerate(BARS)}
SHAPES |= {"░": SHAPES["█"], "─": (0, 9, WIDTH, 1), "━": (0, 8, WIDTH, 2), "│": (4, 0, 1, HEIGHT)}
# Where each dot of a Braille sign is, by its bit.
DOTS = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]


def styled_runs(capture):
    """Yields the row, column, text and style of each run of `tmux capture-pane -e`."""
    style = {}
    for row, line in enumerate(capture.split("\n")):
        column = 0
        for codes, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", line):
            if text:
                yield row, column, text, style
                column += len(text)
                continue
            for code in re.findall(r"[34]8;5;\d+|\d+", codes or "0"):
                if code == "0":
                    style = {}
                elif code in ("1", "2"):
                    style = style | {"bold" if code == "1" else "dim": True}
                elif code.startswith("3"):
                    style = style | {"colour": PALETTE.get(code)}


def picture(capture, columns, rows):
    shapes, texts = [], []
    for row, start, text, style in styled_runs(capture):
        paint = f'fill="{style.get("colour") or FOREGROUND}"'
        for sign in re.finditer("[⠁-⣿]", text):
            x, y = MARGIN + (start + sign.start()) * WIDTH + 2, MARGIN + row * HEIGHT + 2
            dots = (dot for bit, dot in enumerate(DOTS) if ord(sign[0]) >> bit & 1)
            texts.extend(f'<circle cx="{x + 4 * across}" cy="{y + 4.5 * down:g}" r="1.2" {paint}/>' for across, down in dots)
        for piece in re.finditer(f"([{''.join(SHAPES)}])\\1*|[^ ⠁-⣿{''.join(SHAPES)}]+", text):
            x, y, word = MARGIN + (start + piece.start()) * WIDTH, MARGIN + row * HEIGHT, piece[0]
            faint = ' opacity=".16"' if word[0] == "░" else ' opacity=".55"' if style.get("dim") else ""
            if piece[1]:
                left, top, width, height = SHAPES[piece[1]]
                size = f'width="{width + WIDTH * (len(word) - 1)}" height="{height:g}"'
                shapes.append(f'<rect x="{x + left}" y="{y + top:g}" {size} {paint}{faint}/>')
            else:
                bold = ' font-weight="bold"' if style.get("bold") else ""
                place = f'x="{x}" y="{y + 14}" textLength="{len(word) * WIDTH}"'
                texts.append(f"<text {place} {paint}{faint}{bold}>{html.escape(word)}</text>")
    width, height = columns * WIDTH + 2 * MARGIN, rows * HEIGHT + 2 * MARGIN
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'role="img" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="13.3">',
        "<title>benchgate's dashboard during a run of the search suite</title>",
        f'<rect width="{width}" height="{height}" rx="8" fill="{BACKGROUND}"/>',
        '<g shape-rendering="crispEdges">', *shapes, "</g>", *texts, "</svg>\n",
    ])


def capture_dashboard(benchgate, folder):
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}

    def tmux(*arguments):
        command = ["tmux", "-u", "-f", os.devnull, "-S", f"{folder}/tmux", *arguments]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")

    def wait_for(what, is_there):
        for _ in range(3000):
            screen = tmux("capture-pane", "-p", "-e")
            if screen.returncode != 0:
                break
            if is_there(re.sub(r"\x1b\[[\d;]*m", "", screen.stdout)):
                return screen.stdout
            time.sleep(0.1)
        sys.exit(f"The dashboard never showed {what}. Try `{benchgate} run search` by hand.")

    def is_well_under_way(screen):
        runs = re.search(r"(\d+) / (\d+)", screen)
        is_far = "LIVE 1" in screen and runs and int(runs[1]) > 0.7 * int(runs[2])
        # The program's own path differs from one checkout to the next.
        return is_far and "As rounds were" in screen and benchgate not in screen

    size = ["-x", str(COLUMNS), "-y", str(ROWS)]
    tmux("new-session", "-d", *size, benchgate, "run", "search", "--auto", "--rounds", "20").check_returncode()
    try:
        return wait_for("its first stage well under way", is_well_under_way)
    finally:
        # An abort puts the host back, and tmux ends with it.
        tmux("send-keys", "q")
        while tmux("has-session").returncode == 0:
            time.sleep(0.1)


if __name__ == "__main__":
    program = Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "target/release/benchgate").resolve()
    if not program.is_file():
        sys.exit(f"{program} is missing. Run `cargo build --release` first.")
    with tempfile.TemporaryDirectory() as scratch:
        svg = picture(capture_dashboard(str(program), scratch), COLUMNS, ROWS)
    Path(sys.argv[2] if len(sys.argv) > 2 else ROOT / "assets/dashboard.svg").write_text(svg, encoding="utf-8")
