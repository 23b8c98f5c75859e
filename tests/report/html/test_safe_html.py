import base64

import pytest

from benchwarden.report.html.images import ImageEmbedder
from benchwarden.report.html.safe_html import safe_html
from tests.support.pages import Page, picture


def html(markdown, folder):
    return str(safe_html(markdown, folder, ImageEmbedder(100_000))).strip()


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("H<SUB>2</SUB>O<br/>x", "<p>H<sub>2</sub>O<br>x</p>"),
        ("Run <target> now", "<p>Run &lt;target&gt; now</p>"),
        ("<script>go()</script>", "&lt;script&gt;go()&lt;/script&gt;"),
        ("a <title> *b*", "<p>a &lt;title&gt; <em>b</em></p>"),
        ('a <b onclick="go()" style="position:fixed">b</b>', "<p>a <b>b</b></p>"),
        ('a <a href="javascript:go()">b</a>', "<p>a <a>b</a></p>"),
        ("[a](https://example.org/)", '<p><a href="https://example.org/">a</a></p>'),
        ("</div></main>x<!-- hidden -->", "<p></p>&lt;/main&gt;x"),
        ("[a](data:image/png;base64,AA) [b](other.md)", "<p><a>a</a> <a>b</a></p>"),
        ("<details><summary>a</summary>b", "<details><summary>a</summary>b</details>"),
        ('<ol start=3 class="note" id=a>', '<ol start="3"></ol>'),
        ("<p>a&#27;b", "<p>a\ufffdb</p>"),
        ("<div><![oops]>", "<p>&lt;![oops]&gt;</p>"),
        ("# Title", "<h3>Title</h3>"),
        ("```sh\n##step\n```", "<pre><code>##step\n</code></pre>"),
    ],
)
def test_raw_html_reads_well_and_does_nothing(tmp_path, markdown, expected):
    assert html(markdown, tmp_path) == expected


@pytest.mark.parametrize("markdown", ["![x](my%20plot.png)", '<img src="./my plot.png" width=50>'])
def test_an_image_in_the_test_folder_is_embedded(tmp_path, markdown):
    content = picture(tmp_path / "my plot.png").read_bytes()
    assert f"data:image/png;base64,{base64.b64encode(content).decode()}" in html(markdown, tmp_path)


@pytest.mark.parametrize(
    "source", ["../other.png", "{}/other.png", "link.png", "https://example.org/a.png", "none.png"]
)
def test_any_other_image_is_only_named(tmp_path, source):
    (folder := tmp_path / "test").mkdir()
    (folder / "link.png").symlink_to(picture(tmp_path / "other.png"))
    shown = html(f"![x]({source.format(tmp_path)})", folder)
    assert "<img" not in shown
    assert "is not shown" in shown


def test_an_image_keeps_only_its_file_its_text_and_its_width(tmp_path):
    picture(tmp_path / "a.png")
    tag = '<IMG alt="a > b" src=a.png width=50 srcset="b.png 2x" onload="go()"/>'
    [image] = Page(html(tag, tmp_path)).all("img")
    assert image.pop("src").startswith("data:image/png;")
    assert image == {"alt": "a > b", "width": "50"}
