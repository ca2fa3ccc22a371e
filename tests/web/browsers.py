"""Starts the system's browsers through WebDriver. Each program is named, so that Selenium downloads none."""

import contextlib
import os
import shutil
import subprocess


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, f"these tests need {names[0]} on the PATH; .ci/run shows how to install it"
    return found


def chromium():
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in ("--headless", "--disable-gpu", "--disable-component-update", "--window-size=1280,900"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def firefox():
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("--headless")
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


@contextlib.contextmanager
def webkit():
    """WebKitGTK has no headless mode, so it gets a screen of its own."""
    from selenium import webdriver

    command = [program("Xvfb"), "-displayfd", "1", "-screen", "0", "1280x1024x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            environment = os.environ | {"DISPLAY": f":{screen.stdout.readline().strip()}"}
            service = webdriver.WebKitGTKService(program("WebKitWebDriver"), env=environment)
            with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as driver:
                yield driver
        finally:
            screen.terminate()


BROWSERS = {"chromium": chromium, "firefox": firefox, "webkit": webkit}
