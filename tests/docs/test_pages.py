"""The manual hangs together."""

import re

from tests.docs.manual import FENCED, PAGES, ROOT, TEXTS


def test_the_readme_leads_to_each_page():
    assert set(re.findall(r"\]\(docs/([\w-]+\.md)", TEXTS["README.md"])) == set(PAGES)


def anchors(text):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    for page, text in TEXTS.items():
        path = ROOT / "docs" / page if page in PAGES else ROOT / page
        for link, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", FENCED.sub("", text)):
            target = path.parent / link if link else path
            assert target.exists() and (not anchor or anchor in anchors(target.read_text())), (page, link, anchor)
