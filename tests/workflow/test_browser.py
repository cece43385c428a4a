"""Reports in a real browser, with its network off."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tables import sound

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@pytest.fixture
def visit():
    if not CHROMIUM:
        pytest.skip("no Chromium is on the PATH")
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)

        def opened(results, width=1200):
            page = browser.new_page(offline=True, viewport={"width": width, "height": 800})
            page.on("pageerror", faults.append)
            page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
            page.on("request", lambda request: faults.append(request.url) if request.url.startswith("http") else None)
            page.goto((results / "report.html").as_uri())
            return page

        yield opened
    assert faults == []


@pytest.mark.parametrize("width", [1280, 375])
def test_answers_come_first_and_every_figure_shows(visit, example, width):
    page = visit(example.results, width)
    lead = page.locator(".lead").first
    assert lead.inner_text().startswith("Each extra 1 in of height is associated with an increase of 5.")
    assert lead.bounding_box()["y"] < 800
    assert page.locator(".answer .scroll").evaluate("table => table.scrollWidth <= table.clientWidth")
    headings = page.locator("h2").all_inner_texts()
    assert headings[:2] == ["Answers", "Needs attention"]
    assert [heading[0] for heading in headings[2:10]] == list("12345678")
    assert page.locator(".finding.pass:visible").count() == 0
    page.evaluate("document.querySelectorAll('details').forEach(folded => folded.open = true)")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth && image.alt)")
    assert page.locator("figcaption").count() == page.locator("img").count() > 20
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_each_warning_leads_to_its_evidence_in_a_folded_part_too(visit, example):
    page = visit(example.results)
    page.evaluate("document.querySelectorAll('#attention details').forEach(folded => folded.open = true)")
    links = page.locator("#attention .evidence a, #attention a.evidence").all()
    assert len(links) == sum(finding["status"] != "pass" for finding in example.findings)
    for link in links:
        page.evaluate("document.querySelectorAll('details.candidate').forEach(folded => folded.open = false)")
        link.click()
        target = page.locator(link.get_attribute("href"))
        assert target.locator("img, table").is_visible()
        assert 0 <= target.bounding_box()["y"] < 800


def test_on_paper_nothing_is_cut_off(visit, example):
    page = visit(example.results, 700)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("img:visible").count() == page.locator("img").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 700


def test_the_explorer_draws_the_chosen_parameter(visit, example):
    page, pictures = visit(example.results), "[...document.querySelectorAll('canvas')].map(one => one.toDataURL())"
    before = page.evaluate(pictures)
    page.select_option("#explorer-model", "interaction")
    page.select_option("#explorer-parameter", "sigma")
    sigma = example.table("models/interaction/summary.csv").set_index("parameter").at["sigma", "mean"]
    assert f"sigma: mean {sigma:.4g}," in page.inner_text("#explorer-summary")
    assert [old == new for old, new in zip(before, page.evaluate(pictures), strict=True)] == [False] * 4


def test_the_explorer_marks_divergences(visit, analyse, rng):
    analysis = analyse(sound(rng, 30, groups=4), "y ~ (1 | g)", sampler={"adapt_delta": 0.2, "retries": 0})
    analysis.report()
    page, divergent = visit(analysis.results), analysis.job.fit.convergence.divergent
    assert divergent > 0
    assert f"{divergent} of 4000 draws diverged" in page.inner_text("#explorer-summary")
    black = """() => { const canvas = document.getElementById('explorer-pairs');
        const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
        return new Uint32Array(data.buffer).includes(0xff000000) }"""
    assert page.evaluate(black)


@pytest.mark.slow
def test_a_users_text_stays_text(visit, folder, rng):
    markup, name = "</script><script>window.ran=1</script><b id=own>", "$\\frac{dose}$ (µg) {x}; touch ran"
    table = sound(rng).rename(columns={"x": name, "y": "lambda"})
    table["class"] = table["arm"].map({"a": "=1+1", "b": markup})
    folder.write(table, f"lambda ~ `{name}` * class", title=markup, questions=[markup], data={"units": {name: "$^$"}})
    folder.run()
    page = visit(folder.results)
    assert page.inner_text("h1") == markup
    assert name in page.inner_text("#answers")
    assert (page.evaluate("window.ran"), page.locator("#own").count()) == (None, 0)
    assert not (folder.path / "ran").exists()
    assert any(change.startswith("'=1+1") for change in folder.table("models/a/effects.csv")["change"])
