"""A short pass in Firefox, and one against Postgres and Redis behind nginx."""

import shutil

import pytest
from playwright.sync_api import expect
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.app.dashboard.conftest import PATIENCE_MS
from tests.app.dashboard.pages import button, drop, field, link, pick, read_tables, region, started_job
from tests.servers import Nginx, program
from tests.services import FILMS, FILMS_MAPPING


# By Selenium, since Playwright drives only its own build of Firefox.
@pytest.fixture
def firefox():
    path = next(filter(None, map(shutil.which, ("firefox-esr", "firefox"))), None)
    if not path:
        pytest.skip("There is no Firefox; `make browser` installs it.")
    options = webdriver.FirefoxOptions()
    options.binary_location = path
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(str(program("geckodriver")))) as driver:
        yield driver


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_in_firefox(service, firefox, tmp_path):
    def on(xpath, act=lambda element: None):
        def attempt(_):
            element = firefox.find_element(By.XPATH, xpath)
            return element.is_enabled() and not act(element)

        WebDriverWait(firefox, PATIENCE_MS / 1000, 0.1, [WebDriverException]).until(attempt, xpath)

    def click(text):
        on(f"//*[self::a or self::button][normalize-space()='{text}']", lambda element: element.click())

    (tmp_path / "films.csv").write_bytes(FILMS)
    (tmp_path / "films.yaml").write_text(FILMS_MAPPING)
    firefox.get(f"{service.client.base_url}/#/new")
    on("//input[@type='file']", lambda box: box.send_keys(f"{tmp_path}/films.csv\n{tmp_path}/films.yaml"))
    click("Read the tables")
    on("//input[@value='fast']", lambda radio: radio.click())
    click("Start training")
    on("//*[@aria-label='Is it any good?'][contains(., 'the features alone')]")
    click("See the map")
    on("//*[@aria-label='Legend'][contains(., 'Comedy(16)')]")
    on("//input[@aria-label='Search nodes']", lambda box: box.send_keys("film 6", Keys.ENTER))
    on("//*[@aria-label='Neighbours']//li//button", lambda neighbour: neighbour.click())
    on("//*[starts-with(@aria-label, 'Path by')][contains(., 'Film 6')]")


@pytest.mark.parametrize("service", ["postgres"], indirect=True)
@pytest.mark.long
def test_deployed_under_a_proxys_prefix(service, visitor):
    with Nginx(service.port) as proxy:
        page = visitor.open(proxy, f"{Nginx.PREFIX}#/new")
        drop(page, {"films.csv": FILMS})
        page.get_by_label("Use of genres").select_option("label")
        read_tables(page)
        page.get_by_text("More settings").click()
        field(page, "steps").fill("5")
        button(page, "Start training").click()
        job_id = started_job(page)
        expect(region(page, "Is it any good?")).to_contain_text("averaging over neighbours")
        link(page, "See the map").click()
        expect(page.get_by_role("list", name="Legend")).to_contain_text("Comedy(16)")
        pick(page, "Search nodes", "film 6")
        region(page, "Neighbours").get_by_role("listitem").first.get_by_role("button").click()
        expect(page.get_by_role("list", name="Path by").first).to_contain_text("Film 6")
        link(page, "Overview").click()
        button(page, "Delete").click()
        button(page, "Delete the job").click()
        expect(page.get_by_role("dialog")).to_have_count(0)
        page.goto("about:blank")  # or it would poll a server that has stopped
    assert service.get(f"/jobs/{job_id}").status_code == 404
