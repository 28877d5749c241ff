"""The labelling page in Chromium on the published traces, and the embedded server's start."""

import json
import time
from collections.abc import Iterator
from statistics import median
from urllib.request import urlopen

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.visitors import Visitor
from benchmarks.workload import STUDY, Row, add_people, p95, real_file, scratch_installation, sized
from tests.browser.chromium import launch, type_keys
from tests.large import LARGE, case
from tests.real_data import LOCOMO

LABELS = 60
READING_SECONDS = 0.3
# A task queued from an animation frame runs once that frame has been painted.
STOPWATCH = """() => {
  window.painted = new Promise((resolve) => {
    let pressed;
    const note = (event) => { if (event.key === "Enter") pressed = event.timeStamp; };
    document.addEventListener("keydown", note, {capture: true, once: true});
    document.addEventListener("htmx:afterSwap", () => requestAnimationFrame(() => {
      const channel = new MessageChannel();
      channel.port1.onmessage = () => resolve(performance.now() - pressed);
      channel.port2.postMessage(null);
    }), {once: true});
  });
}"""


def painting_times(tab, reading: float) -> list[float]:
    times = []
    for _ in range(sized(LABELS)):
        type_keys(tab, "2 3")
        tab.evaluate(STOPWATCH)
        time.sleep(reading)
        tab.keyboard.press("Enter")
        times.append(tab.evaluate("window.painted"))
    return times


def page(delay: int = 0) -> Iterator[Row]:
    """With a network delay in milliseconds."""
    with scratch_installation() as installation, sync_playwright() as playwright:
        installation.run("import_traces", STUDY, real_file())
        installation.run("import_dialogues", STUDY, real_file(LOCOMO))
        [person], url = add_people(installation, "annotator", 1), installation.serve().url
        context = launch(playwright).new_context(viewport={"width": 1440, "height": 900})
        context.add_cookies([{"name": "memeval_session", "value": person["session"], "url": url}])
        tab, requests = context.new_page(), []
        tab.on("requestfinished", lambda request: requests.append(request))
        tab.goto(f"{url}/studies/{STUDY}/label/", wait_until="networkidle")
        # A browser with a window also asks for the icon.
        sizes = [len(urlopen(f"{url}/static/icon.svg").read())]
        for size in (request.sizes() for request in requests if "icon.svg" not in request.url):
            sizes.append(size["responseHeadersSize"] + size["responseBodySize"])
        network = context.new_cdp_session(tab)
        network.send("Network.enable")
        unlimited = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
        network.send("Network.emulateNetworkConditions", unlimited | {"latency": delay})
        times = painting_times(tab, READING_SECONDS + delay / 1000)
    yield Row(
        "Enter to next case painted" + f", with {delay} ms of network delay" * bool(delay),
        "",
        f"median {median(times):.1f} ms, p95 {p95(times):.0f} ms",
        most_ratio=1.1,
    )
    yield Row(
        "First load of the labelling page",
        "150 kB, 10 requests",
        f"{sum(sizes) / 1000:.0f} kB, {len(sizes)} requests",
        sum(sizes) <= 150_000 and len(sizes) <= 10,
    )


def start() -> Iterator[Row]:
    with scratch_installation() as installation:
        for occasion in ("first start", "later start"):
            started = time.perf_counter()
            server = installation.serve()
            urlopen(f"{server.url}/accounts/login/").read()
            seconds = time.perf_counter() - started
            time.sleep(5)
            megabytes = psutil.Process(server.pid).memory_info().rss / 1e6
            installation.stop()
            yield Row(
                f"Embedded server, {occasion}",
                "first page in 3 s, 150 MB idle",
                f"{seconds:.1f} s, {megabytes:.0f} MB",
                seconds <= 3 and megabytes <= 150,
            )


def large() -> Iterator[Row]:
    with scratch_installation() as installation, sync_playwright() as playwright:
        records = [make() for make in LARGE]
        traces = installation.home / "large.jsonl"
        traces.write_text(
            "\n".join(each.model_dump_json() for each in [case("small", [["Ines"]]), *records])
        )
        installation.run("import_traces", STUDY, traces)
        [person], url = add_people(installation, "researcher", 1), installation.serve().url
        listed = Visitor(url, person).send("GET", f"/api/v1/studies/{STUDY}/cases/")
        ids = {row["source_key"]: row["id"] for row in json.loads(listed)["results"]}
        context = launch(playwright).new_context(viewport={"width": 1440, "height": 900})
        context.add_cookies([{"name": "memeval_session", "value": person["session"], "url": url}])
        tab = context.new_page()
        tab.goto(f"{url}/studies/{STUDY}/cases/{ids['small']}/")
        for each in records:
            started = time.perf_counter()
            tab.goto(f"{url}/studies/{STUDY}/cases/{ids[each.id]}/")
            tab.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            seconds = time.perf_counter() - started
            work = f"A large trace on screen: {each.id.replace('-', ' ')}"
            yield Row(work, "1 s", f"{seconds:.2f} s", seconds <= 1)
