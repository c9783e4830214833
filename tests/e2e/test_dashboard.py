import json
import os
import shutil
import subprocess

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys

from support import ATTACK, INCIDENTS, ROOT, free_port, get, wait_for
from test_redis import refusals
from traffic import INSIDE, SECRET, Net
from wire import request, response

FIRST_PACKET_END = 40 + int.from_bytes(ATTACK.read_bytes()[32:36], "little")


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in (
        "headless",
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-background-networking",
        "disable-sync",
        "disable-component-update",
        "no-proxy-server",
        "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


class Page:
    def __init__(self, browser, start, capture, query="", args=(), **options):
        self.browser, self.port = browser, free_port()
        self.egret = start("-r", capture, "--status", self.port, *args, **options)
        if options.get("stdin"):
            self.feed(ATTACK.read_bytes()[:FIRST_PACKET_END])
        self.egret.said("status at" if options.get("stdin") else "still serving")
        browser.get("about:blank")
        browser.get_log("browser")
        browser.set_window_size(1280, 900)
        browser.get(f"http://127.0.0.1:{self.port}/{query}")
        wait_for(lambda: self.texts("#row-count")[0])

    def feed(self, data):
        self.egret.process.stdin.write(data)
        self.egret.process.stdin.flush()

    def texts(self, selector):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
        )

    def find(self, selector):
        return self.browser.find_element("css selector", selector)


def test_an_incident_is_told_as_trigger_read_send(browser, start):
    page = Page(browser, start, ATTACK)
    trigger, read, send = page.texts(".step")
    assert "blog.example/setup-guide" in trigger and "169.254.169.254:80" in read and "base64" in send
    assert page.texts(".incident h3") == ["10.20.0.15 leaked 622 bytes from 169.254.169.254:80 to drop.example"]
    assert page.texts(".incident .copyable code")[0].startswith("frame.number in {26, 36} || (ip.addr == 203.0.113.66")
    assert "drop.example:80" in page.texts(".agent code") and len(page.texts("#chart rect")) == 4
    assert browser.get_log("browser") == []
    assert "default-src 'none'" in get(page.port, "/")[2]["Content-Security-Policy"]


def test_filters_live_in_the_url_and_apply_to_the_download(browser, start, tmp_path):
    page = Page(browser, start, INCIDENTS, "?level=critical")
    assert page.texts("#rows .badge") == ["critical"] * 4
    page.find("[name=q]").send_keys("stats.example")
    assert browser.current_url.endswith("?level=critical&q=stats.example") and page.texts("#rows code") == [
        "exfil-chain"
    ]
    browser.execute_cdp_cmd("Page.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    page.find("#download").send_keys(Keys.ENTER)
    saved = tmp_path / "egret-findings.jsonl"
    assert (
        json.loads(wait_for(lambda: saved.exists() and saved.read_text()))["destination"]["domain"] == "stats.example"
    )
    page.find("[name=q]").send_keys("zzz")
    assert page.texts("#row-count") == ["No finding matches these filters."]


def test_the_record_opens_copies_and_closes_by_keyboard(browser, start):
    page = Page(browser, start, ATTACK, "?rule=imds-access")
    page.find("#rows button").send_keys(Keys.ENTER)
    record = json.loads(page.texts("dialog pre")[0])
    browser.execute_cdp_cmd(
        "Browser.grantPermissions", {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}
    )
    browser.switch_to.active_element.send_keys(Keys.TAB)
    browser.switch_to.active_element.send_keys(Keys.ENTER)
    wait_for(lambda: browser.execute_script("return navigator.clipboard.readText()") == "- " + record["egret"]["allow"])
    browser.switch_to.active_element.send_keys(Keys.ESCAPE)
    assert page.texts("dialog[open]") == [] and browser.switch_to.active_element == page.find("#rows button")


def test_hostile_strings_show_as_text(browser, start, write):
    markup = "<img/src=x/onerror=alert(1)>"
    net = Net().talk(
        INSIDE, 80, request("GET", "/" + markup, "<b>h", {"User-Agent": "<script>x()</script>"}), response(SECRET)
    )
    page = Page(
        browser, start, write(net.talk("203.0.113.1", 80, request("POST", "/" + markup, "<i>h", {}, SECRET)).pcap())
    )
    page.find("#rows tr:last-child button").send_keys(Keys.ENTER)
    assert "<script>x()</script>" in page.texts("dialog pre")[0] and markup in page.texts(".step")[1]
    assert "<i>h:80" in page.texts(".agent code")
    assert page.texts(":is(main, dialog) :is(img, script, b, i)") == [] and browser.get_log("browser") == []


def test_empty_then_updated_by_itself_then_disconnected(browser, start):
    page = Page(browser, start, "-", stdin=subprocess.PIPE)
    assert "No leak so far" in page.texts("#incident-list")[0] and page.texts("#row-count") == ["No findings so far."]
    page.feed(ATTACK.read_bytes()[FIRST_PACKET_END:])
    wait_for(lambda: page.texts(".incident"))
    page.egret.stop()
    wait_for(lambda: page.texts("#state") == ["Disconnected"])
    assert len(page.texts(".incident")) == 1 and "does not answer" in page.texts("#notices")[0]


def test_dark_and_narrow(browser, start):
    Page(browser, start, INCIDENTS)
    colours = set()
    browser.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride", {"width": 360, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    )
    for scheme in ("dark", "light"):
        browser.execute_cdp_cmd(
            "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        )
        colours.add(browser.execute_script("return getComputedStyle(document.body).backgroundColor"))
    width = browser.execute_script("return document.documentElement.scrollWidth")
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert len(colours) == 2 and width <= 360


def test_a_proof_gives_its_grounds_and_sharing_has_a_table(browser, start):
    day = ROOT / "pcaps/day.pcap"
    page = Page(browser, start, day, args=("-c", day.with_suffix(".yaml")))
    assert page.texts(".incident .evidence") == ["Proof: a long passage."]
    assert set(page.texts("#shared-rows strong")) == {"api.openai.com"}
    assert {code.split("/")[0] for code in page.texts("#shared-rows code")} == {"10.0.5.10:8080", "10.0.5.11:8080"}
    assert page.texts("#shared-summary") == ["1 receiver"] and browser.get_log("browser") == []


def test_long_lists_are_read_page_by_page_and_a_cut_is_told(browser, start, write):
    page = Page(browser, start, write(refusals(5100).pcap()))
    assert page.texts("#row-count") == ["Showing 25 of 5,000 findings. This page has the latest 5,000 of 5,100."]
    assert page.texts("#agent-summary")[0].startswith("The first 5,000 agents by address, of more;")
    assert browser.get_log("browser") == []
