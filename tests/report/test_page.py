"""The report, in headless Chromium."""

import shutil

import pytest

from small_run import FORMULA_TITLE, SCRIPT_TITLE, SUBJECTS, topic_of
from topicmill import LDA, TopicmillError, explore, export, open_model, write_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
WORDS = "#words .ytick text"


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("chromium is not on PATH, so the report is not tried in a browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a file. Any error in the console, and any request beyond the file, fails the test."""
    page, faults = browser.new_page(viewport={"width": 1400, "height": 900}, offline=True), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on(
        "request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or faults.append(r.url)
    )

    def open_file(path, ready="body[data-ready]"):
        page.goto(f"file://{path}")
        page.wait_for_selector(ready)
        return page

    yield open_file
    page.close()
    assert faults == []


@pytest.fixture(scope="module")
def named(run_folder, tmp_path_factory):
    folder = shutil.copytree(run_folder, tmp_path_factory.mktemp("named") / "run")
    explorer = explore(folder)
    explorer.name({topic_of(explorer, "law"): SCRIPT_TITLE})
    return explorer, write_report(folder)


def choose(page, topic):
    page.click(f"#list a[href='#topic-{topic}']")
    page.wait_for_selector(f"#topic-title:has-text('Topic {topic}:')")


def slide(page, value):
    page.fill("#relevance", value)
    return page.locator(WORDS).all_text_contents()


def test_search_finds_words_names_and_titles(visit, named):
    explorer, page = named[0], visit(named[1])
    assert page.locator("#list a").count() == 4
    for query, subject in (
        ("ROCK", "space"),
        ("银行", "chinese"),
        ("مدرسة", "arabic"),
        ("<img", "law"),
    ):
        page.fill("#search", query)
        assert page.locator("#list .badge").first.text_content() == str(topic_of(explorer, subject))
    page.fill("#search", "=cmd")
    assert page.locator("#titles b").all_text_contents() == [FORMULA_TITLE]
    assert page.locator("#titles a").first.get_attribute("href") == "https://example.org"
    page.fill("#search", "qqq")
    assert page.text_content("#found") == "Nothing matches."


def test_the_map_opens_a_topic_and_the_slider_reorders_its_words(visit, named):
    explorer, page = named[0], visit(named[1])
    box = page.locator("#map .point").nth(topic := topic_of(explorer, "space")).bounding_box()
    centre = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(*centre)
    page.wait_for_selector("#map .hovertext")
    page.mouse.click(*centre)
    page.wait_for_selector(f"#topic-title:has-text('Topic {topic}:')")
    frequent = slide(page, "1")
    assert frequent[:10] == explorer.words[topic]
    assert slide(page, "0") != frequent
    titles = [card.title for card, _ in explorer.top_documents(topic)]
    assert page.locator("#documents b").all_text_contents() == titles


def test_markup_stays_text_and_other_scripts_display(visit, named):
    explorer, page = named[0], visit(named[1])
    choose(page, law := topic_of(explorer, "law"))
    assert page.text_content("#topic-title") == f"Topic {law}: {SCRIPT_TITLE}"
    assert SCRIPT_TITLE in page.locator("#documents b").all_text_contents()
    for view, shown in (("time", "#heat .ytick"), ("graph", "#network .textpoint")):
        page.click(f"nav a[href='#{view}']")
        page.wait_for_selector(f"{shown}:has-text('</script><img')")
    assert page.locator("img, a[href^='javascript']").count() == 0
    assert page.title() != "owned"
    for subject in ("arabic", "chinese"):
        choose(page, topic_of(explorer, subject))
        assert set(slide(page, "1")[:12]) == set(SUBJECTS[subject].split())


def test_time_views_draw_the_dtm(visit, named):
    explorer, page = named[0], visit(named[1])
    dtm = open_model(explorer.path.replace("lda.zarr", "dtm.zarr"))
    choose(page, law := topic_of(explorer, "law"))
    drawn = "document.getElementById('topic-time').data.map(trace => [trace.name, trace.y])"
    share, *_, documents = page.evaluate(drawn)
    assert share[1] == pytest.approx(100 * dtm.prevalence_[:, law], rel=1e-3)
    assert len(documents[1]) == 5 and sum(documents[1]) > 600
    page.select_option("#trend", "rising")
    assert [name for name, _ in page.evaluate(drawn)[1:-1]] == dtm.trends(law, 5)[0]
    page.click("nav a[href='#time']")
    page.wait_for_selector("#heat image")
    rows = page.locator("#heat .ytick").all_text_contents()
    assert rows[0].endswith(str(law)) and rows[-1].endswith(str(topic_of(explorer, "space")))


def test_every_view_fits_a_phone(visit, named):
    page = visit(named[1])
    page.set_viewport_size({"width": 390, "height": 800})
    for view in ("topic", "time", "graph", "corpus", "training", "overview"):
        page.click(f"nav a[href='#{view}']")
        page.wait_for_selector(f"#view-{view} .main-svg")
        page.wait_for_function("() => document.documentElement.scrollWidth <= 390")
    assert "word frequencies alone" in page.text_content("#scores")


def test_one_topic_fitted_to_a_matrix_has_a_report(visit, tmp_path):
    page = visit(write_report(LDA(1).fit([[1, 2], [3, 0]]), tmp_path / "r.html"))
    choose(page, 0)
    assert slide(page, "1") == ["0", "1"]


def test_the_pyldavis_page_works_offline(visit, run_folder, tmp_path):
    export(run_folder, "pyldavis", tmp_path / "v.html")
    assert visit(tmp_path / "v.html", "circle.dot").locator("circle.dot").count() == 4


def test_a_report_is_written_again_only_when_it_would_change(own_run):
    report = own_run / "report.html"
    write_report(own_run)
    first = report.stat().st_ino
    write_report(own_run)
    assert report.stat().st_ino == first
    explore(own_run).name({0: "New"})
    write_report(own_run)
    assert report.stat().st_ino != first
    report.write_text("mine")
    with pytest.raises(TopicmillError, match="not a topicmill report"):
        write_report(own_run)
