"""A report's page in a real browser, with the network off."""

import pytest

from tests.report.test_saving import ODD, report_of

STYLES = "all => all.map(e => { const s = getComputedStyle(e); return [...s].map(n => s.getPropertyValue(n)) })"


@pytest.fixture
def phone(browser):
    """A narrow window, which fails on any error, and on any request but for the file itself."""
    context, problems = browser.new_context(offline=True, viewport={"width": 390, "height": 800}), []
    page = context.new_page()
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
    yield page
    context.close()
    assert problems == []


def test_the_page_fits_a_phone_and_shows_markup_as_text(phone, tmp_path):
    text = ODD + "x" * 80
    report_of(text, n_readers=4).save(tmp_path / "r.html")
    phone.goto((tmp_path / "r.html").as_uri())
    assert phone.title() == text
    for place in ("h1", "h2", "p", "th", "td", "pre", "ul li", "ol li"):
        assert phone.locator(place).first.text_content() == text
    assert phone.locator("td").nth(1).text_content() == "0.721 (0.673–0.765)"
    assert phone.locator("script").count() == 0
    assert phone.locator("img").get_attribute("alt") == f"Figure: {text}"
    assert phone.locator("img").evaluate("image => image.naturalWidth") > 390
    assert phone.evaluate("document.documentElement.scrollWidth") == 390


def test_in_a_dark_notebook_it_takes_the_colour_of_text_and_styles_nothing_else(phone):
    others = "<h1>a</h1><h2>a</h2><p>a</p><ol><li>a</ol><table><tr><th>a<td>a</table><pre><code>a</code></pre>"
    notebook = f"<body style='color: rgb(1, 222, 3); height: 9999px'><div id=other>{others}</div>"
    phone.set_content(notebook)
    before = phone.locator("body, #other *").evaluate_all(STYLES)
    phone.set_content(notebook + report_of("A")._repr_html_())
    assert phone.locator("body, #other *").evaluate_all(STYLES) == before
    colours = phone.locator(".dfdiag-report *").evaluate_all("all => all.map(e => getComputedStyle(e).color)")
    assert set(colours) == {"rgb(1, 222, 3)"}
