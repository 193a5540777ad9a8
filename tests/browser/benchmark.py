"""How the inspector scales: python -m tests.browser.benchmark"""

import shutil
import time
from statistics import median, quantiles

from playwright.sync_api import sync_playwright

from app.logs import configure_logging
from tests.support.pages import Visitor
from tests.support.postgres import migrated_database, postgres_server
from tests.support.serving import serving

# Each move ends with a forced layout, so its time holds the browser's work as well as the script's.
_MOVES = """async (stride) => {
    const slider = document.getElementById("slider"), times = [];
    for (let move = 1; move <= 100; move++) {
        await new Promise(requestAnimationFrame);
        const began = performance.now();
        slider.value = (move * stride) % slider.max;
        slider.dispatchEvent(new Event("input"));
        document.body.offsetHeight;
        times.push(performance.now() - began);
    }
    return times;
}"""


def measure(api, page, turns):
    session = api.session(f"s-{turns}")
    for turn in range(turns):
        session.say(f"说错了，是{turn % 40 + 5}分钟前撞的")
    address, waits = f"/ui/inspector?session={session.id}&field=sgfssj", []
    with Visitor(api.port) as visitor:
        for _ in range(3):
            began = time.perf_counter()
            size = len(visitor.submit(address).content)
            waits.append(time.perf_counter() - began)
    page.goto(address)
    steps, drags = page.evaluate(_MOVES, 1), page.evaluate(_MOVES, turns // 50)
    return {
        "values in the open field": page.locator(".field[open] .why").count(),
        "page, KB": size / 1000,
        "server, ms": median(waits) * 1000,
        "one step, median ms": median(steps),
        "a drag by 1%, 95th percentile ms": quantiles(drags, n=20)[-1],
    }


def main():
    configure_logging("error")
    with (
        postgres_server() as server,
        migrated_database(server) as url,
        serving(url) as api,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(base_url=str(api.base_url))
        short, long = measure(api, page, 50), measure(api, page, 500)
    print(f"{'':34}{'50 turns':>10}{'500 turns':>10}{'ratio':>7}")
    for name in short:
        print(f"{name:34}{short[name]:10.1f}{long[name]:10.1f}{long[name] / short[name]:7.1f}")


if __name__ == "__main__":
    main()
