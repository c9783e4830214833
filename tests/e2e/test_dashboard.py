import json
import os
import re
import shutil
import subprocess
from urllib.parse import quote
from xml.etree import ElementTree

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from support import ATTACK, INCIDENTS, ROOT, free_port, get, run, wait_for
from test_grades import GITHUB, browse
from test_incidents import OTHER_SECRET, answer, other_read
from test_redis import refusals
from test_state import Fed, leak_then_routine, sql
from traffic import INSIDE, SECRET, Net
from wire import request, response

DAY = ROOT / "pcaps/day.pcap"
TOKEN = "s3+cret/&=é"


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
    def __init__(self, browser, port, place="", login=""):
        self.browser, self.port = browser, port
        browser.get("about:blank")
        browser.get_log("browser")
        browser.set_window_size(1280, 900)
        browser.get(f"http://{login}127.0.0.1:{port}/{place}")
        wait_for(lambda: self.texts("#view h2, #login:not([hidden])"))

    def texts(self, selector):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
        )

    def text(self, selector):
        return " ".join(self.texts(selector))

    def shows(self, selector, *expected):
        """Waits until the elements have just these texts."""
        try:
            wait_for(lambda: self.texts(selector) == list(expected), 30)
        finally:
            assert self.texts(selector) == list(expected)

    def find(self, selector):
        return wait_for(lambda: self.browser.find_elements("css selector", selector))[0]

    def follow(self, words):
        wait_for(lambda: self.browser.find_elements("partial link text", words))[0].send_keys(Keys.ENTER)

    def go(self, place, title):
        self.browser.execute_script("location.hash = arguments[0]", place)
        wait_for(lambda: self.browser.title == f"{title} · egret")

    def download(self, selector, path):
        behaviour = {"behavior": "allow", "downloadPath": str(path.parent)}
        self.browser.execute_cdp_cmd("Page.setDownloadBehavior", behaviour)
        self.find(selector).send_keys(Keys.ENTER)
        return wait_for(lambda: path.exists() and path.read_text())

    def has_no_errors(self):
        return self.browser.get_log("browser") == []


@pytest.fixture
def serve(start, write):
    def serve_capture(capture, *args, **options):
        port, path = free_port(), write(capture.pcap()) if isinstance(capture, Net) else capture
        start("-r", path, "--status", port, *args, **options).said("still serving")
        return port

    return serve_capture


def gravest(port):
    return answer(port, "/incidents?order=gravity")[0]["id"]


def test_an_incident_is_told_as_trigger_read_send_with_dates(browser, serve):
    page = Page(browser, serve(ATTACK))
    trigger, read, send = page.texts(".step")
    assert "blog.example/setup-guide" in trigger and "169.254.169.254:80" in read and "base64" in send
    assert all(re.search(r"2026-02-25 06:13:\d\d", step) for step in (trigger, read, send))
    assert page.texts(".incident h3") == ["10.20.0.15 leaked 622 bytes from 169.254.169.254:80 to drop.example"]
    page.follow("Open")
    page.shows("#finding-table td > code", "imds-access", "imds-credentials", "exfil-chain", "secret-exfil")
    assert page.text(".incident .copyable code").startswith("(ip.addr == 10.20.0.15 && ip.addr == 203.0.113.66")
    assert page.texts("#capture") == [] and page.has_no_errors()
    assert "default-src 'none'" in get(page.port, "/")[2]["Content-Security-Policy"]


def test_stories_do_not_mix(browser, serve):
    net = other_read(browse(Net(), f"http://{INSIDE}:8080/config").read()).post(OTHER_SECRET).post(SECRET)
    page = Page(browser, serve(net.post(GITHUB.encode())))
    led, unled, secret = page.texts(".incident .steps")
    assert "blog.example" in led and INSIDE in led and "10.0.7.5" not in led
    assert "Not seen on the wire" in unled and "10.0.7.5" in unled and secret.count("Not seen on the wire") == 2
    assert page.texts("#incident-summary") == ["2 proved leaks, 1 secret sent"]


def test_a_leak_is_found_behind_6000_routine_findings(browser, serve, write):
    page = Page(browser, serve(write(leak_then_routine())))
    assert page.texts(".incident .badge")[0] == "Proved leak" and "No leak" not in page.text("main")
    assert page.texts("#incident-summary") == ["1 proved leak, 4,998 other incidents"]
    page.follow("Next page")
    page.shows(".incident")
    assert len(page.texts("#incident-table tbody tr")) == 20 and "No leak" not in page.text("main")
    page.go("#findings", "Findings")
    assert page.texts("#row-count") == ["Showing 50 of 5,000 findings."] and page.texts("#chart .critical")
    page.find("[name=q]").send_keys("drop.example")
    page.shows("#finding-table td > code", "exfil-chain")
    page.go("#agents", "Agents")
    assert page.texts("#agent-table a")[0] == "10.20.0.15" and page.has_no_errors()


@pytest.mark.parametrize(
    "net, config, place, said",
    [
        (Net().post(GITHUB.encode()), "", "", "Secret sent"),
        (Net().read().tls("new.example", 4000), "", "", "Suspected leak"),
        (other_read(Net().read()).post(SECRET).wait(99), "status: {findings: 1}", "?verdict=none", "Proved leak"),
    ],
    ids=["secret", "suspected", "no room for more"],
)
def test_no_all_clear_beside_a_leak(net, config, place, said, browser, serve, write):
    page = Page(browser, serve(net, "-c", write(config)), f"#incidents{place}")
    assert said in page.text("main") and "No leak" not in page.text("main")


def test_an_empty_list_says_what_it_cannot_know(browser, serve, write):
    page = Page(browser, serve(refusals(30).tls("a.example", 99), "-c", write("status: {findings: 10}")))
    assert page.text("#assurance") == (
        "No leak was found in what egret could read. 20 findings could not be kept, for age or room. "
        "1 of 1 TLS connection could not be read."
    )


def test_a_leak_that_has_aged_out_is_still_owned_up_to(browser, serve, tmp_path):
    run("-r", ATTACK, "--state", tmp_path / "state")
    sql(tmp_path / "state", "UPDATE findings SET stored = 0")
    page = Page(browser, serve(Net(), "--state", tmp_path / "state"))
    wait_for(lambda: "2 findings of a leak could not be kept" in page.text("#assurance"))
    assert "No leak" not in page.text("main")


def test_a_range_of_time_narrows_the_views_and_tells_of_leaks_outside_it(browser, serve):
    page = Page(browser, serve(Net().read().post(SECRET).wait(7200).read()), "#findings?since=2026-02-25T07:00:00Z")
    assert page.texts("#finding-table td > code") == ["internal-access"]
    assert page.find("[name=since]").get_property("value") == "2026-02-25T07:00"
    page.follow("Incidents")
    page.shows("#incident-summary", "1 incident")
    assert "1 leak, proved or suspected, outside this view" in page.text("#assurance")
    Select(page.find("[name=last]")).select_by_value("1h")
    page.shows("#row-count", "No incident to show.")
    assert page.find("[name=since]").get_property("value") == ""
    browser.execute_script(
        "arguments[0].value = '2026-02-25T06:14'; arguments[0].dispatchEvent(new Event('input'))",
        page.find("[name=until]"),
    )
    page.shows("#incident-summary", "1 proved leak")
    assert browser.current_url.endswith("#incidents?until=2026-02-25T06%3A14%3A00Z")


def test_each_view_has_its_url_and_back_goes_to_the_one_before(browser, serve):
    page, seen = Page(browser, serve(INCIDENTS)), []
    steps = [("Open", "Incident of 10.20.0.15"), ("Findings", "Findings"), ("Agents", "Agents")]
    for words, title in [*steps, ("10.20.0.17", "10.20.0.17"), ("Shared", "Shared"), ("Health", "Health")]:
        seen.append((browser.current_url, browser.title))
        page.follow(words)
        wait_for(lambda: browser.title == f"{title} · egret")
    for url, title in seen[::-1]:
        browser.back()
        wait_for(lambda: (browser.current_url, browser.title) == (url, title))
    for url, title in seen:
        Page(browser, page.port, url.split("/", 3)[3])
        assert browser.title == title
    assert "none has that id" in Page(browser, page.port, "#incidents/0123").text("main")


def test_filters_live_in_the_url_and_apply_to_the_download(browser, serve, tmp_path):
    page = Page(browser, serve(INCIDENTS), "?level=critical")
    assert page.texts("#finding-table .badge") == ["critical"] * 4
    page.find("[name=q]").send_keys("stats.example")
    page.shows("#finding-table td > code", "exfil-chain")
    assert browser.current_url.endswith("/#findings?level=critical&q=stats.example")
    saved = page.download("#download", tmp_path / "egret-findings.jsonl")
    assert json.loads(saved)["destination"]["domain"] == "stats.example"
    browser.back()
    page.shows("#finding-table .badge", *["critical"] * 4)
    assert page.find("[name=q]").get_property("value") == ""


def test_search_finds_what_is_shown_and_nothing_else(browser, serve):
    page = Page(browser, serve(INCIDENTS), "#findings")
    rows = page.texts("#finding-table tbody tr")
    for text in ("community_id", "GZIP inside", "intrusion", "/feedback", "destination", "06:13:58", "imds-cred"):
        expected = [row for row in rows if all(word in row.lower() for word in text.lower().split())]
        assert bool(expected) == (text not in ("community_id", "intrusion", "destination"))
        page.find("[name=q]").send_keys(Keys.CONTROL, "a", Keys.NULL, text)
        page.shows("#finding-table tbody tr", *expected)


def test_the_record_opens_copies_and_closes_by_keyboard_or_back(browser, serve):
    page = Page(browser, serve(Net().read()), "#findings")
    page.follow("internal host")
    record = json.loads(page.find("dialog[open] pre").text)
    permissions = {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}
    browser.execute_cdp_cmd("Browser.grantPermissions", permissions)
    page.find("dialog .allow button").send_keys(Keys.ENTER)
    wait_for(lambda: browser.execute_script("return navigator.clipboard.readText()") == "- " + record["egret"]["allow"])
    browser.switch_to.active_element.send_keys(Keys.ESCAPE)
    wait_for(lambda: browser.current_url.endswith("#findings"))
    assert page.texts("dialog[open]") == [] and browser.switch_to.active_element == page.find("#finding-table a")
    page.follow("internal host")
    page.find("dialog[open]")
    browser.back()
    page.shows("dialog[open]")


@pytest.mark.parametrize("words", ["bytes read from", "internal host"])
def test_an_allow_entry_for_any_part_of_a_leak_comes_only_after_a_warning(words, browser, serve):
    page = Page(browser, serve(Net().read().post(SECRET)), "#findings")
    page.follow(words)
    assert "part of a leak" in page.find("dialog[open] .allow").text and page.texts("dialog .allow code") == []
    page.find("dialog .allow button").send_keys(Keys.ENTER)
    assert page.text("dialog .allow code").startswith("- {") and "part of a leak" in page.text("dialog .allow")


def test_an_agents_page_and_what_is_shared(browser, serve):
    port = serve(DAY, "-c", DAY.with_suffix(".yaml"))
    page = Page(browser, port)
    assert page.texts(".incident .evidence") == [
        "Proof: a long passage. It is too much to be chance, and it went to a receiver that no allow entry sanctions."
    ]
    page.go("#shared", "Shared")
    assert set(page.texts("#shared-table strong")) == {"api.openai.com"}
    assert {code.split("/")[0] for code in page.texts("#shared-table code")} == {"10.0.5.10:8080", "10.0.5.11:8080"}
    page.find("#shared-table a").send_keys(Keys.ENTER)
    assert "10.0.5.1" in page.find("#reads").text and "allowed" in page.text("#reads")
    assert "api.openai.com" in page.text("#sends") and len(set(page.texts("#shared-table a"))) == 1
    page.go("#health", "Health")
    assert "In memory" in page.text("#tiles") and page.has_no_errors()


def test_an_agents_page_gives_its_own_share_of_tls(browser, serve):
    port = serve(ROOT / "pcaps/https.pcap", "--keylog", ROOT / "pcaps/https.keys")
    tls = answer(port, "/status")["tls"]
    page = Page(browser, port, "#agents/10.20.0.15")
    assert f"{tls['read']} of {tls['connections']} connections" in page.texts(".tile")[-1] and tls["read"]
    assert page.texts("#incident-summary") == ["1 proved leak"]


MARKUP = "<img/src/onerror><script>x(1)</script>[a](//e.example)![](x)`*b*``|www.e.example&amp;"


def test_wire_text_stays_text_in_every_view_and_in_the_markdown(browser, serve, tmp_path):
    asked = request("GET", "/" + MARKUP, "<b>h", {"User-Agent": "<script>x()</script>"})
    leak = request("POST", "/`" + MARKUP + "\u2028#\u202e`", "<i>h", {}, SECRET)
    port = serve(Net().talk(INSIDE, 80, asked, response(SECRET)).talk("203.0.113.1", 80, leak))
    page, incident = Page(browser, port), gravest(port)
    for place, title, text in [
        ("#incidents", "Incidents", MARKUP),
        ("#agents/10.20.0.15", "10.20.0.15", "<i>h:80"),
        ("#findings", "Findings", MARKUP),
        ("#agents/<b>h", "Not found", "none has that id"),
        (f"#incidents/{incident}", "Incident of 10.20.0.15", MARKUP),
    ]:
        page.go(place, title)
        assert text in page.text("main") and page.texts("main :is(img, script, b, i)") == []
    text = page.download("#export", tmp_path / f"egret-{incident}.md")
    page.follow("internal host")
    assert "<script>x()</script>" in page.find("dialog[open] pre").text
    assert page.texts("dialog :is(img, script, b, i)") == []
    renderer = ["cmark-gfm", "--unsafe", "-e", "autolink", "-e", "table", "-e", "strikethrough"]
    html = subprocess.run(renderer, input=text, capture_output=True, text=True, check=True).stdout
    tree = ElementTree.fromstring(f"<div>{html}</div>")
    assert {each.tag for each in tree.iter()} == {"div", "h1", "h2", "ul", "ol", "li", "strong", "code"}
    assert [each.text for each in tree.iter("strong")] == ["Trigger", "Read", "Send"] and "\u202e" not in text
    spans = [each.text for each in tree.iter("code")]
    assert "/" + MARKUP in spans and any(each.startswith("POST /`" + MARKUP) for each in spans) and "<i>h" in spans
    assert incident in text and "2026-02-25" in text


def test_the_packets_are_offered_when_they_exist_and_a_refusal_is_explained(browser, serve, tmp_path):
    port = serve(ATTACK, "--state", tmp_path / "state")
    page = Page(browser, port, f"#incidents/{gravest(port)}")
    assert page.texts("#capture") == []
    (tmp_path / "state/evidence").mkdir(exist_ok=True)
    (tmp_path / f"state/evidence/{gravest(port)}.pcapng").touch()
    page.find("#capture").send_keys(Keys.ENTER)
    reason = get(port, f"/incidents/{gravest(port)}/capture")[1].strip()
    page.shows("#view .notice", f"The packets could not be fetched: {reason}")


def test_logging_in(browser, serve):
    port = serve(ATTACK, env=os.environ | {"EGRET_STATUS_TOKEN": TOKEN})
    assert [get(port, path)[0] for path in ("/", "/incidents", "/profiles", "/main.js")] == [401, 401, 401, 200]
    page = Page(browser, port, "#findings")
    assert "needs its token" in page.text("#login")
    browser.switch_to.active_element.send_keys("wrong", Keys.ENTER)
    wait_for(lambda: "egret refused that token" in page.text("#login"))
    assert page.texts("#state") == ["Not logged in"]
    page.find("#token").send_keys(TOKEN, Keys.ENTER)
    page.shows("#view h2", "Findings")
    browser.refresh()
    page.shows("#view h2", "Findings")
    assert page.texts("#login:not([hidden])") == []


@pytest.mark.parametrize(
    "login, place, end",
    [
        ("", f"#token={TOKEN}", "#incidents"),
        ("", f"#findings?level=high&token={quote(TOKEN, safe='')}", "#findings?level=high"),
        (f"me:{quote(TOKEN, safe='')}@", "", ""),
        (f"me:{quote(TOKEN, safe='')}@", "#findings", "#findings"),
    ],
)
def test_logging_in_by_url_leaves_no_token_in_it(login, place, end, browser, serve):
    port = serve(ATTACK, env=os.environ | {"EGRET_STATUS_TOKEN": TOKEN})
    page = Page(browser, port, place, login)
    assert "drop.example" in page.text("main")
    assert browser.execute_script("return document.URL") == f"http://127.0.0.1:{port}/{end}"
    page.follow("Findings")
    page.find("[name=q]").send_keys("secret-exfil")
    page.shows("#finding-table td > code", "secret-exfil")
    assert "egret refused that token" in Page(browser, port, "#token=wrong").text("#login")


def test_updates_by_itself_keeps_the_focus_and_tells_when_it_is_cut_off(browser, start):
    fed = Fed(start)
    page = Page(browser, fed.port)
    assert "has not been read to its end" in page.text("#assurance")
    fed.leak("10.20.0.1")
    focused = page.find(".incident a")
    browser.execute_script("arguments[0].focus()", focused)
    fed.leak("10.20.0.2")
    page.shows("#incident-summary", "2 proved leaks")
    assert browser.switch_to.active_element == focused
    page.go("#findings", "Findings")
    page.find("[name=q]").send_keys("bytes re")
    page.shows("#row-count", "Showing 2 of 2 findings.")
    fed.leak("10.20.0.3")
    page.shows("#row-count", "Showing 3 of 3 findings.")
    browser.switch_to.active_element.send_keys("ad")
    assert page.find("[name=q]").get_property("value") == "bytes read"
    fed.egret.stop()
    page.shows("#state", "Disconnected")
    assert len(page.texts("#finding-table tbody tr")) == 3 and "does not answer" in page.text("#notices")


# WCAG's ratio for each text, with colours laid over one another on a canvas as they are on the page.
LEAST_CONTRAST = """
const canvas = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
function luminance(colours) {
  for (const colour of colours) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
  const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((value) => value / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
  return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
}
const hasText = (e) => e.offsetParent && [...e.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
return [...document.querySelectorAll("body *")].filter(hasText).map((e) => {
  const behind = [];
  for (let each = e; each; each = each.parentElement) behind.unshift(getComputedStyle(each).backgroundColor);
  const [back, fore] = [luminance(behind), luminance([...behind, getComputedStyle(e).color])];
  return [Math.max(back, fore) / Math.min(back, fore), e.textContent];
}).sort((a, b) => a[0] - b[0])[0];
"""


def test_every_view_has_contrast_in_dark_and_light_and_fits_a_phone(browser, serve):
    port = serve(INCIDENTS, "-r", DAY)
    page, colours = Page(browser, port, "#health"), set()
    views = [(f"#{name.lower()}", name) for name in ("Incidents", "Findings", "Agents", "Shared", "Health")]
    views += [("#agents/10.20.0.15", "10.20.0.15"), ("#incidents/0", "Not found")]
    phone = {"width": 360, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        for place, title in views:
            page.go(place, title)
            assert browser.execute_script("return document.documentElement.scrollWidth") <= 360, place
            for scheme in ("dark", "light"):
                features = [{"name": "prefers-color-scheme", "value": scheme}]
                browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
                colours.add(browser.execute_script("return getComputedStyle(document.body).backgroundColor"))
                ratio, text = browser.execute_script(LEAST_CONTRAST)
                assert ratio >= 4.5, (place, scheme, text)
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert len(colours) == 2
