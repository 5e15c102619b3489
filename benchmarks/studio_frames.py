"""Frames a second in the Growth view, at its default speed, in real Chromium."""

from itertools import pairwise

from studio_session import launched, studio

TARGET = 30
_RECORD = """() => {
    window.frameTimes = [];
    new MutationObserver(() => frameTimes.push(performance.now() / 1000))
        .observe(document.getElementById("grain-count"), { childList: true });
}"""


def main() -> None:
    slowest = float("inf")
    with studio() as (address, _), launched() as browser:
        for shape in ("300x300", "600x600"):
            page = browser.new_page()
            page.goto(f"{address}#growth")
            page.select_option("#shape", shape)
            page.evaluate(_RECORD)
            page.click("#toggle")
            page.get_by_text("Paused at 100,000").wait_for(timeout=600_000)
            times = page.evaluate("frameTimes")
            gaps = [later - earlier for earlier, later in pairwise(times)]
            overall, last = len(gaps) / sum(gaps), 100 / sum(gaps[-100:])
            print(f"{shape}: {overall:.0f} frames a second to 100,000 grains, {last:.0f} over the last 100 frames")
            slowest = min(slowest, last)
            page.close()
    print(f"the slowest rate over the target of {TARGET}: {slowest / TARGET:.2f}")


if __name__ == "__main__":
    main()
