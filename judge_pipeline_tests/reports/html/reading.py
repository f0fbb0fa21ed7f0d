"""What a report's page shows, as a person would read it."""

import csv
import re
from pathlib import Path


def table(page):
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return page.locator("#table tbody tr").evaluate_all(cells)


def ids(page):
    return page.locator("#table tbody a").all_text_contents()


def count(page):
    """How many rows match."""
    found = re.search(r"of ([\d,]+)", page.inner_text("#count"))
    return int(found[1].replace(",", "")) if found else 0


def show(page, mark):
    page.locator(f'#marks button[value="{mark}"]').click()


def panes(page, dialog="#row"):
    """The texts of an opened row, by their headings."""
    pairs = "panes => panes.map(pane => [...pane.children].map(part => part.textContent))"
    return dict(page.locator(f"{dialog} .pane").evaluate_all(pairs))


def downloaded(page, button):
    with page.expect_download() as waiting:
        page.get_by_role("button", name=button).click()
    waiting.value.save_as(waiting.value.suggested_filename)
    return Path(waiting.value.suggested_filename)


def exported(page):
    with downloaded(page, "Export CSV").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
