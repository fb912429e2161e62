"""Start the system's own browsers, with their background network use turned off."""

import shutil

import pytest

from support.real import require

in_both_browsers = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)

_QUIET_CHROMIUM = ["--disable-background-networking", "--disable-component-update"]
_QUIET_CHROMIUM += ["--disable-sync", "--disable-gpu"]
_QUIET_FIREFOX = {
    # The viewer is reached by IP address. Without DNS, Mozilla's services cannot be reached.
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
}


def launch(playwright, name):
    program = {"chromium": "chromium", "firefox": "firefox-esr"}[name]
    path = shutil.which(program)
    require(path, f"needs {program} on PATH")
    if name == "chromium":
        return playwright.chromium.launch(executable_path=path, args=_QUIET_CHROMIUM)
    # This channel drives an unpatched Firefox, by WebDriver BiDi.
    return playwright.firefox.launch(
        channel="moz-firefox", executable_path=path, firefox_user_prefs=_QUIET_FIREFOX
    )
