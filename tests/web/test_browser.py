import zipfile

import pypdfium2
from playwright.sync_api import expect

from tests.conftest import write_folder
from tests.web.conftest import MARKUP, ODD_ID


def fits_a_phone(page):
    return page.evaluate("document.documentElement.scrollWidth") <= 390


def chance(page):
    return int(page.locator(".t-lead b").inner_text().strip("<>%"))


def test_from_upload_to_report_to_twin_to_a_new_measurement(page, server, tables, tmp_path):
    assert "token" not in page.url
    page.set_viewport_size({"width": 390, "height": 800})
    tables["clinical"] = tables["clinical"].rename(columns={"os_event": "gone", "age": MARKUP})
    page.get_by_label("Name").fill(MARKUP)
    page.get_by_label("Or a whole folder").set_input_files(write_folder(tables, tmp_path / "in"))
    page.get_by_role("button", name="Upload and check").click()

    page.get_by_role("link", name="Choose the endpoint").click()
    page.get_by_label("Event", exact=True).select_option("gone")
    page.get_by_label("Follow-up time").select_option("os_months")
    assert fits_a_phone(page)
    page.get_by_role("button", name="Save and read again").press("Enter")
    page.wait_for_selector(".facts >> text=from os_months and gone")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    assert fits_a_phone(page)

    page.get_by_role("link", name="Search").click()
    page.get_by_role("checkbox", name="protein").uncheck()
    page.get_by_role("button", name="Start the run").click()
    page.get_by_role("button", name="Cancel the run").wait_for()
    verdict = page.frame_locator("iframe").locator(".verdict")
    expect(verdict).to_contain_text("rna", timeout=300_000)
    assert fits_a_phone(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download everything").click()
    with zipfile.ZipFile(download.value.path()) as results:
        assert {"report.html", "model.mtw"} <= set(results.namelist())
        assert b"protein" not in results.read("results.csv")

    page.get_by_role("button", name="Use for twins").click()
    expect(page.get_by_text("1 to 25 of 60 patients")).to_be_visible(timeout=60_000)
    assert fits_a_phone(page)
    page.get_by_role("link", name="Add a patient").click()
    page.get_by_label("Patient's id").fill(ODD_ID)
    page.get_by_label("Time zero").fill("2024-03-12")
    page.get_by_label("Values").fill("\n".join(f"rna.gene{k}=-0.7" for k in range(70)))
    page.get_by_role("button", name="Add the patient").press("Enter")
    page.wait_for_selector(".twin")
    expect(page.get_by_role("heading", level=1)).to_have_text(ODD_ID)
    first = chance(page)
    assert fits_a_phone(page)

    page.get_by_role("link", name="Add results").click()
    page.get_by_label("Measured on").fill("2024-03-12")
    page.get_by_label("Values").fill("\n".join(f"gene{k}=2" for k in range(5)))  # the planted ones
    assert fits_a_phone(page)
    page.get_by_role("button", name="Save and update the twin").click()
    assert chance(page) < first - 20
    page.get_by_role("link", name="Record").click()
    page.get_by_role("link", name="Twin at revision").last.click()
    assert chance(page) == first
    page.get_by_role("link", name="Printable page").click()
    page.wait_for_url("**/twin.html?*")
    assert chance(page) == first
    assert len(pypdfium2.PdfDocument(page.pdf())) == 1
    assert not server.log.read_text()

    page.goto("/")
    page.get_by_role("link", name="Pathology").click()
    page.get_by_role("button", name="Try an example").click()
    expect(page.locator("mark[title='Size, mm']")).to_contain_text("3.2 cm", timeout=60_000)
    assert fits_a_phone(page)
