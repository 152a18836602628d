"""Two browsers, and ways to use and read a page."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver import ActionChains

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --disable-dev-shm-usage"""
LAPTOP, PHONE = (1366, 650), (360, 640)


def chromium(lacks, downloads=""):
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        lacks("chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in FLAGS.split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def firefox(lacks, downloads):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not (program and (driver := shutil.which("geckodriver"))):
        lacks("firefox and geckodriver on the PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)  # it has no business beyond 127.0.0.1
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


def shown(browser, selector):
    script = """return [...document.querySelectorAll(arguments[0])]
        .filter(e => e.checkVisibility({visibilityProperty: true})).map(e => e.textContent)"""
    return browser.execute_script(script, selector)


def numbers(browser, selector):
    return [float(text.replace("−", "-").strip("()")) for text in shown(browser, selector)]


def visit(browser, page, size=LAPTOP):
    if browser.name != "firefox":
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    else:  # no narrower than Firefox allows a window to be
        browser.set_window_size(*size)
    browser.get(page if isinstance(page, str) else page.as_uri())


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()


def click(browser, selector):
    next(e for e in browser.find_elements("css selector", selector) if e.is_displayed()).click()
