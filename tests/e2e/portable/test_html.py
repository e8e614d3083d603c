"""`sworn export --format html`, opened in Chromium."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys

from claims import lose
from incident import MARKUP, fetch, hostile, incident, million_reads, text_of
from run_folders import Host, varied_steps
from test_show import WS, Story

pytestmark = pytest.mark.slow

CLAIMS = {"task": {"id": "tidy-up", "sha256": "0", "claims": [
    {"claim": "ran: make test", "result": "confirmed", "reason": "it exited 0", "events": [3]},
    {"claim": "only_changed: scripts, build", "result": "contradicted",
     "reason": "fixtures was deleted", "events": []}]}}

# No name resolves, so the browser itself can reach nothing either.
SWITCHES = ["headless=new", "no-sandbox", "disable-gpu", "disable-dev-shm-usage", "no-first-run",
            "disable-background-networking", "disable-component-update", "disable-sync",
            "no-proxy-server", "host-resolver-rules=MAP * ~NOTFOUND", "window-size=1200,900"]

# The least contrast between any text and what is behind it, as WCAG defines that.
LEAST_CONTRAST = """
const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(part => part / 255)
  .map(part => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
  .reduce((sum, part, at) => sum + part * [0.2126, 0.7152, 0.0722][at], 0.05);
const behind = node => getComputedStyle(node).backgroundColor.endsWith(", 0)")
  ? behind(node.parentElement) : getComputedStyle(node).backgroundColor;
return [light(behind(document.body)), Math.min(...[...document.querySelectorAll("body *")]
  .filter(node => [...node.childNodes].some(child => child.nodeType === Node.TEXT_NODE))
  .map(node => light(getComputedStyle(node).color) / light(behind(node)))
  .map(ratio => Math.max(ratio, 1 / ratio)))];
"""


class Browser(webdriver.Chrome):
    def __init__(self) -> None:
        options = webdriver.ChromeOptions()
        for switch in SWITCHES:
            options.add_argument(f"--{switch}")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        super().__init__(service=Service("/usr/bin/chromedriver"), options=options)

    def open(self, host: Host, *run: str | Path) -> Path:
        """Checks that the page asks for nothing else, and that nothing in it fails."""
        page = host.folder / "report.html"
        text_of(host, "export", *run, "--format", "html", "-o", page)
        self.get("about:blank")
        self.get_log("performance")
        self.get(page.as_uri())
        messages = [json.loads(entry["message"])["message"]
                    for entry in self.get_log("performance")]
        assert {message["params"]["request"]["url"] for message in messages
                if message["method"] == "Network.requestWillBeSent"} - {"data:,"} == {page.as_uri()}
        assert self.get_log("browser") == []
        return page

    def texts(self, selector: str) -> list[str]:
        found = self.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(node => node.innerText)",
            selector)
        return [" ".join(text.split()) for text in found]

    def press(self, *keys: str) -> None:
        webdriver.ActionChains(self).send_keys(*keys).perform()

    def prefer(self, scheme: str) -> None:
        self.execute_cdp_cmd("Emulation.setEmulatedMedia",
                             {"features": [{"name": "prefers-color-scheme", "value": scheme}]})


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "localhost,127.0.0.1")
        with Browser() as made:
            yield made


@pytest.fixture
def host(tmp_path: Path) -> Host:
    return Host(tmp_path)


def test_verdicts_and_gaps_come_first_and_then_the_rest(host: Host, browser: Browser) -> None:
    story = incident()
    lose(story)

    browser.open(host, story.write(host, CLAIMS))

    assert [re.sub(r"[\d,]", "", title) for title in browser.texts("section > h2")] == [
        "Verdicts", "Claims", "Changes", "Denials", "Processes", "Connections", "Events", "Record"]
    assert browser.texts(".verdict strong") == ["held", "incomplete", "rejected"]
    assert browser.texts("#verdicts td:first-child") == ["gap", "wrote+ran", "wrote+ran", "exit 1"]
    assert browser.texts("#claims td:first-child") == ["confirmed", "contradicted"]
    assert browser.texts("#changes tbody tr")[0].startswith("deleted fixtures/ rm -rf build fix")
    assert browser.texts("#changes summary") == ["folded 3 changes in *.o"]
    assert browser.texts("#changes tbody tr")[4].startswith("modified scripts/clean.sh sed -i")
    assert "add ~/.ssh/id_ed25519 to files.read" in browser.texts("#denials tbody")[0]
    assert "api.example.test:443" in browser.texts("#connections tbody")[0]


def test_what_was_taken_back_needs_a_look(host: Host, browser: Browser) -> None:
    taken = [{"kind": "protected name", "path": f"{WS}/.mcp.json"},
             {"kind": "git setting", "path": f"{WS}/.git/config", "setting": "core.pager"}]

    browser.open(host, Story("agent").write(host, {"protection": {"quarantined": taken}}))

    assert browser.texts("#verdicts tbody tr") == [
        "taken back .mcp.json", "taken back core.pager in .git/config"]


def test_connections_have_their_bytes_proxies_and_lookups(host: Host, browser: Browser) -> None:
    browser.open(host, fetch().write(host))

    assert [row.partition(" agent")[0] for row in browser.texts("#connections tbody tr")] == [
        "connect api.example.test:443 at 127.0.0.2 ok 1,200 sent, 34 received",
        "connect proxy 127.0.0.2:3128 far.test:443 ok", "dns api.example.test ok"]


def test_the_timeline_places_and_unfolds_processes(host: Host, browser: Browser) -> None:
    browser.open(host, incident().write(host))
    bars = [bar.rect for bar in browser.find_elements("css selector", ".track div")]

    assert [bar["x"] for bar in bars] == sorted(bar["x"] for bar in bars)
    assert bars[0]["width"] > bars[3]["width"] > bars[5]["width"]
    assert len(bars) == 10
    browser.find_element("id", "unfold").send_keys(Keys.SPACE)
    assert len(browser.texts("#processes tbody tr")) == 19


def test_the_keyboard_alone_finds_the_chain(host: Host, browser: Browser) -> None:
    browser.open(host, incident().write(host))

    browser.press("/", "DELETE a.json")
    assert browser.texts("#matches")[0].startswith("1 of ")
    browser.press(Keys.TAB, Keys.TAB, Keys.TAB, Keys.ENTER)

    assert [link.split()[0] for link in browser.texts("dialog[open] .nest")] == [
        "agent", "npm", "sh", "rm"]
    assert "which this run wrote: sed -i" in browser.texts("dialog[open] .nest")[2]
    browser.press(Keys.ESCAPE)
    assert browser.texts("dialog[open]") == [] and browser.texts(":focus")[0].startswith("#")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_schemes_can_be_read(host: Host, browser: Browser, scheme: str) -> None:
    browser.prefer(scheme)
    browser.open(host, incident().write(host, CLAIMS))

    background, contrast = browser.execute_script(LEAST_CONTRAST)

    assert (background > 0.5) == (scheme == "light") and contrast >= 4.5


def test_hostile_names_stay_text(host: Host, browser: Browser) -> None:
    name = MARKUP[2].decode()
    notes = {"run": {"command": [name], "user": name}, "host": {"name": name},
             "task": {"sha256": "0", "claims": [{"claim": name, "result": name, "reason": name}]}}

    browser.open(host, hostile().write(host, notes))
    for more in browser.find_elements("css selector", "#verdicts .button, #denials .button"):
        more.send_keys(Keys.ENTER)
    browser.find_element("css selector", "#denials tr:last-child .link").send_keys(Keys.ENTER)

    text = "".join(part.get_property("textContent")
                   for part in browser.find_elements("css selector", "header, main, dialog"))
    assert all(markup.decode() in text for markup in MARKUP)
    assert "\\u202egnp.exe" in text and not re.search("[\0-\x1f\x7f-\x9f\u202e]", text)
    assert (len(browser.texts("script")), browser.texts("img")) == (2, [])
    assert browser.title.startswith("sworn: ") and browser.get_log("browser") == []


@pytest.mark.parametrize("odd", [None, 7, "text", [None, 7, {"events": 1}], {"toString": 1}])
def test_forged_notes_cannot_blank_the_page(host: Host, browser: Browser, odd: object) -> None:
    keys = """command user started ended ended_by name unenforced reloads grants outages claims id
        blind_spots survivors""".split()
    parts = "run host runtime policy revision evidence teardown task".split()
    inner = {part: dict.fromkeys(keys, odd) | {"sha256": "0"} for part in parts}

    for name, note in ("inner", inner), ("outer", dict.fromkeys(parts, odd)):
        browser.open(host, host.write([*varied_steps(1), ["note", note], ["close"]], name))
        assert len(browser.texts(".verdict")) == 3


def test_an_untrusted_unfinished_run_says_so(host: Host, browser: Browser) -> None:
    browser.open(host, Story("agent").write(Host(host.folder / "stranger"), end=False))

    untrusted, unfinished = browser.texts(".alert")
    assert "not trusted" in untrusted and "unfinished" in unfinished
    assert browser.texts("#denials p") == ["Nothing was denied on record."]


def test_a_million_events_are_folded_and_the_page_says_so(host: Host, browser: Browser) -> None:
    page = browser.open(host, *million_reads(host))

    assert page.stat().st_size < 8 << 20 and len(browser.texts("#events tbody tr")) == 100
    assert browser.texts("#folding") == [
        "Of 1,000,000 events, 970,000 reads and failed attempts are left out. "
        "'sworn log' has them all."]
    browser.press("/", "f29999.c")
    assert browser.texts("#matches") == ["1 of 30,000 rows"]


def test_a_flood_of_reads_does_not_bury_a_later_denial(host: Host, browser: Browser) -> None:
    story = Story("agent")
    for number in range(31_000):
        story.root.do("read", f"f{number % 30_500}" if number % 2 else f"g{number}")
    story.root.deny("read", "last").deny("read", "last")

    browser.open(host, story.write(host))
    browser.find_element("id", "denied").send_keys(Keys.SPACE)

    assert browser.texts("#events tbody .wide") == ["last ×2"]
    assert re.search("251 repeats .* folded .* 790 reads", browser.texts("#folding")[0])
