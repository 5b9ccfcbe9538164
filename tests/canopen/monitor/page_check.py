"""The page in Debian's headless Chromium, and the metrics before Prometheus's own checker."""

import math
import os
import shutil
import subprocess

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys


@pytest.fixture
def browser():
    options = webdriver.ChromeOptions()
    for argument in (
        "--headless=new",
        "--no-sandbox",  # It cannot be had as root, or in most containers.
        "--disable-dev-shm-usage",
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--window-size=1400,1000",
    ):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    driver = shutil.which("chromedriver")
    assert driver, "install chromium-driver"
    with webdriver.Chrome(service=Service(driver), options=options) as opened:
        yield opened


def test_the_page_follows_a_machine(controller, browser):
    def text(selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)"
        return "\n".join(browser.execute_script(script, selector))

    def shows(selector, words):
        controller.until(lambda: words in text(selector))

    def line_height():
        """How many rows of pixels the position's line touches. It alone is blue."""
        return browser.execute_script("""
            const canvas = [...document.querySelectorAll("#node figure")]
                .find(figure => figure.innerText.includes("6064:00")).lastChild;
            const {width, height} = canvas;
            const {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
            const rows = new Set();
            for (let i = 0; i < data.length; i += 4)
                if (data[i + 3] > 128 && data[i + 2] > data[i] + 100)
                    rows.add(Math.floor(i / 4 / width));
            return rows.size;""")

    browser.get(f"http://{controller.address}/")
    shows("#verdict", "All 3 nodes operational")

    # The keyboard reaches a node, and its details follow the device.
    browser.find_element(By.CSS_SELECTOR, ".cell").send_keys(Keys.RIGHT, Keys.LEFT, Keys.ENTER)
    shows("#node", "Switch on disabled")
    assert controller.until(line_height) < 10
    for step in range(1, 4):
        position = round(1000 * math.sin(step))
        controller.simulate(f"2 sim set 0x6064 0 i32 {position}")
        shows("#node figcaption b", str(position))
    assert line_height() > 30

    controller.simulate("3 sim power off")
    controller.simulate("2 sim emcy 0x2310")
    shows("#trouble", "✕ lost")
    assert "3 · watched" in text("#trouble") and "need attention" in browser.title
    assert "✕ lost" in text(".cell:nth-child(2)")
    shows("#node", "continuous over-current")
    shows("#plots", "SYNC late by")
    shows("#plots", "weft run --timing")
    assert "Serial number\n00C0FFEE" in text("#node")
    browser.find_element(By.ID, "log-text").send_keys("lost watched")
    shows("#log > .note", "1 of")
    assert "no heartbeat" in text("#log li")

    for hostile in (controller.name, controller.product, controller.position, controller.bus):
        assert hostile in text("#node")
    assert controller.name in text(".cell")
    assert not browser.find_elements(By.CSS_SELECTOR, "main :is(img, script, i)")
    assert browser.get_log("browser") == []  # No error, and nothing that the policy has blocked.

    controller.stop()
    shows("#silence", "The controller does not answer")
    controller.start(controller.address)
    shows("#verdict", "All 3 nodes operational")
    assert not browser.find_element(By.ID, "silence").is_displayed()
    shows("#log > .note", "0 of")


def test_promtool_accepts_the_metrics(controller):
    metrics = controller.until(
        lambda: "weft_axis_fault{" in (body := controller.get("/metrics").body) and body
    )
    unpacked = controller.weft.path.parent.parent / "promtool" / "usr" / "bin"  # By build.sh.
    promtool = shutil.which("promtool", path=f"{unpacked}:{os.environ['PATH']}")
    assert promtool, "run ./build.sh check, or install promtool"
    check = [promtool, "check", "metrics"]
    result = subprocess.run(check, input=metrics, capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
