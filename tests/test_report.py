"""The report, in headless Chromium."""

import json
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

import parfimi
from parfimi.cli.commands import execute
from parfimi.cli.parser import parse
from parfimi.cluster.team import Team
from parfimi.report.results import TABLE_ROWS
from tests.sandbox import SYSTEM_TESTS
from tests.support import ROOT, command

pytestmark = pytest.mark.skipif(
    not (SYSTEM_TESTS or shutil.which("chromedriver")), reason="chromedriver is not installed"
)

ORDERS = {"data": ROOT / "examples" / "orders.csv", "transaction": "order", "item": "product"}
MARKUP = ["</script><script>hit=1</script>", "<b>bold</b>", "=1+1", "{{ 7*7 }}", "a&amp;b", "%{x}"]
OFFLINE = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1300,1500",
]


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    for flag in OFFLINE + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    driver = shutil.which("chromedriver")
    assert driver, "chromedriver is not installed"
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        yield chromium


def show(browser, source, charts):
    page = source.with_name("page.html")
    execute(*parse(["report", str(source), "-o", str(page)]), Team())
    browser.get(page.as_uri())
    WebDriverWait(browser, 60).until(
        lambda _: len(find(browser, ".chart .plot-container")) == charts
    )
    browser.save_screenshot(page.with_suffix(".png"))
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def find(browser, selector):
    return browser.find_elements(By.CSS_SELECTOR, selector)


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(found => found.textContent)"
    return browser.execute_script(script, selector)


def column(browser, number):
    return texts(browser, f"tbody td:nth-child({number})")


@pytest.mark.parametrize("name", ["rules.parquet", "rules.txt"])
def test_rules_can_be_searched_and_sorted(browser, tmp_path, name):
    rules = parfimi.rules(**ORDERS, min_count=40, min_confidence=0.5)
    rules.write(tmp_path / name)
    show(browser, tmp_path / name, charts=4)
    assert len(find(find(browser, ".chart")[0], ".point")) == len(rules)
    assert float(texts(browser, "tbody td:last-child")[0]) == pytest.approx(
        max(rules["lift"]), 1e-3
    )
    find(browser, "#search")[0].send_keys("LIME avocado")
    matching = rules.filter(include=["lime", "avocado"])
    counts = sorted(matching["count"].tolist())
    for expected in (counts[::-1], counts):
        find(browser, "th")[2].click()
        assert list(map(int, column(browser, 3))) == expected != []


def test_labels_stay_text(browser, tmp_path):
    itemsets = parfimi.mine([[label, "~"] for label in MARKUP], min_count=1)
    itemsets.write(tmp_path / "<b>sets.csv")
    show(browser, tmp_path / "<b>sets.csv", charts=2)
    assert set(MARKUP) < set(column(browser, 1))
    assert {f"{label}, ~" for label in MARKUP} <= set(texts(browser, ".ytick"))
    assert "<b>sets.csv" in texts(browser, "h1")[0]
    itemsets.rules(1).write(tmp_path / "rules.csv")
    show(browser, tmp_path / "rules.csv", charts=4)
    assert set(MARKUP) == set(column(browser, 1))
    assert set(MARKUP[1:]) < set(texts(browser, ".textpoint"))
    assert browser.execute_script("return typeof hit") == "undefined"


def test_a_large_result_says_what_is_left_out(browser, tmp_path):
    rules = parfimi.rules(**ORDERS, min_count=3, min_confidence=0)
    assert len(rules) > 5 * TABLE_ROWS
    rules.write(tmp_path / "rules.parquet")
    show(browser, tmp_path / "rules.parquet", charts=4)
    assert sum(f"of {len(rules):,} rules" in note for note in texts(browser, ".note")) == 2
    find(browser, "#more")[0].click()
    assert len(column(browser, 1)) == 200


def test_an_empty_result(browser, tmp_path):
    parfimi.mine([[1]], min_count=2).write(tmp_path / "sets.parquet")
    show(browser, tmp_path / "sets.parquet", charts=0)
    assert "empty" in texts(browser, "main")[0]


def test_statistics(browser, tmp_path):
    parfimi.generate("T20I0.1P100PL10TL30", tmp_path / "in.dat")
    command("count", "in.dat", "--min-count=600", "--stats=stats.json", ranks=4, cwd=tmp_path)
    steps = [own["steps"] for own in json.loads((tmp_path / "stats.json").read_text())["ranks"]]
    show(browser, tmp_path / "stats.json", charts=2)
    timeline, load = find(browser, ".chart")
    assert len(find(timeline, ".bars .point")) == sum(map(len, steps))
    assert len(find(load, ".bars .point")) == 3 * 4
    shares = browser.execute_script("return figures[1].data.map(bars => bars.y)")
    assert [sum(share) for share in shares] == pytest.approx([1, 1, 1])
