import shlex
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest

from harness import store
from harness.metrics import statistics
from harness.report.formats import show
from tests.report.field import HOSTILE


def column(page, table, index):
    rows = page.locator(f"{table} tbody tr:visible")
    return rows.evaluate_all(
        "(rows, i) => rows.map(row => row.cells[i].dataset.value ?? row.cells[i].innerText)", index
    )


def sort_by(page, heading):
    page.locator("#leaderboard thead").get_by_role("button", name=heading).click()


def test_every_page_fits_a_phone_and_every_file_is_linked(site, page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    reached, waiting = {site / "index.html"}, [site / "index.html"]
    while waiting:
        page.goto((here := waiting.pop()).as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, here
        assert page.locator("figure.chart").count() == page.locator(".plot > svg").count()
        assert "NaN" not in page.content(), here
        for link in page.evaluate(
            """[...document.querySelectorAll("[href], [src]")]
                .map(node => new URL(node.getAttribute("href") ?? node.getAttribute("src"), location))
                .filter(url => url.protocol != "data:" && !(url.hash && document.getElementById(url.hash.slice(1))))
                .map(String)"""
        ):
            url = urlparse(link)
            target = Path(url2pathname(url.path))
            assert (url.scheme, url.fragment, target.is_file()) == ("file", "", True), link
            if target not in reached and target.suffix == ".html":
                waiting.append(target)
            reached.add(target)
    assert reached == {path for path in site.rglob("*.*") if ".report" not in path.parts}


def test_dark_mode_follows_the_system(site, page):
    page.goto((site / "index.html").as_uri())
    brightness = {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        brightness[scheme] = page.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert brightness["dark"] < 50 < 200 < brightness["light"]


def test_sorting(site, page):
    page.goto((site / "demo/index.html").as_uri())
    ranked = [float(value) for value in column(page, "#leaderboard", 2)]
    assert ranked == sorted(ranked, reverse=True)
    for descending in (True, False):
        sort_by(page, "Precision")
        values = [float(value) for value in column(page, "#leaderboard", 5)]
        assert values == sorted(values, reverse=descending) != sorted(values, reverse=not descending)
    sort_by(page, "Tracker")
    assert column(page, "#leaderboard", 1)[-6:] == [f"plain-{number}" for number in range(6)]


def test_speed_is_sorted_only_within_its_hardware(site, page):
    page.goto((site / "demo/index.html").as_uri())
    sort_by(page, "Single-stream fps")
    assert column(page, "#leaderboard", 9) == ["run here Fast GPU"] * 6 + ["run here Slow CPU"] * 6
    speeds = [float(value) for value in column(page, "#leaderboard", 6)]
    assert speeds == sorted(speeds[:6], reverse=True) + sorted(speeds[6:], reverse=True) != sorted(speeds, reverse=True)


def test_filtering(site, field, page):
    page.goto((site / "demo/index.html").as_uri())
    page.get_by_placeholder("Filter trackers").fill("PLAIN-3, a_b")
    assert sorted(column(page, "#leaderboard", 1)) == ["a_b%", "plain-3"]
    page.get_by_placeholder("Filter trackers").fill("nobody")
    assert page.get_by_text("Nothing matches").is_visible()

    page.goto((site / "demo/sequences.html").as_uri())
    page.get_by_label("Show only").select_option("OCC")
    occluded = store.list_runs(field, ["demo"])[0].scores().attribute("OCC").sequences
    assert sorted(column(page, ".heat", 0)) == sorted(occluded)


def test_chosen_trackers_are_shown_on_every_page_and_named_in_a_command(site, page):
    page.goto((site / "demo/index.html").as_uri())
    assert page.locator("#success .plot g:visible").count() == 12
    page.get_by_text("Trackers shown").click()
    page.get_by_role("button", name="Top 10").click()
    assert page.locator("#success .plot g:visible").count() == 10
    page.get_by_role("button", name="None").click()
    for name in HOSTILE:
        page.get_by_role("checkbox", name=name, exact=True).check()
    words = shlex.split(page.locator(".command code").inner_text())
    assert {word.removeprefix("--tracker=") for word in words[7:]} == set(HOSTILE)

    page.get_by_role("link", name="Attributes").click()
    assert page.locator("#precision-occ .plot g:visible").count() == len(HOSTILE)
    legend = page.locator("#precision-occ li:visible").all_inner_texts()
    assert {text.rpartition(" ")[0] for text in legend} == set(HOSTILE)


@pytest.mark.parametrize(
    ("suite", "first", "second"),
    [("demo", "plain-5", "=1+1"), ("demo", "plain-3", "plain-2"), ("demo-vot", "steady", "shaky")],
)
def test_any_pair_is_compared_as_python_compares_it(site, field, page, suite, first, second):
    page.goto((site / suite / "compare.html").as_uri())
    page.get_by_label("The first tracker").select_option(first)
    page.get_by_label("The second tracker").select_option(second)
    a, b = (store.list_runs(field, [suite], [name])[0].scores() for name in (first, second))
    for row, measure in enumerate(measure for measure in a.measures if measure.headline):
        paired = statistics.compare(a, b, measure.key)
        interval, verdict = (column(page, ".measures", index)[row] for index in (4, 6))
        ends = [float(end) for end in interval.strip("[]").split(",")]
        assert ends == pytest.approx([paired.difference.low, paired.difference.high], abs=6e-4)
        better = first if measure.sign * paired.difference.value > 0 else second
        assert verdict == (f"{better} is better" if paired.distinct else "cannot be told apart")
    if suite == "demo":
        parts = statistics.compare(a, b, "success_auc").contributions
        losses = {name: show(part, 4) for name, part in parts.items() if part < 0}
        table = ".gains:last-child"
        assert dict(zip(column(page, table, 0), column(page, table, 3), strict=True)) == losses


def test_provenance_opens_beside_its_row(site, page):
    page.goto((site / "demo/index.html").as_uri())
    page.locator("#leaderboard tr", has_text="plain-1").get_by_role("button").click()
    shown = page.locator(":popover-open").inner_text().split("\n")
    assert {"official", "complete", "Fast GPU", "Training overlap"} <= set(shown)
