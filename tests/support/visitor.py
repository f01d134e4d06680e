"""Fills in a page's form and sends it as a browser would, without starting one."""

from urllib.parse import urlencode

import lxml.html
from django.core.files.uploadedfile import SimpleUploadedFile


class Visitor:
    def __init__(self, client, **headers):
        self.client, self.headers = client, headers

    def open(self, path):
        return self._arrive(path, self.client.get(path, follow=True, headers=self.headers))

    def post(self, path, fields=()):
        form, body = "application/x-www-form-urlencoded", urlencode(dict(fields), doseq=True)
        return self._arrive(path, self.client.post(path, body, content_type=form, follow=True, headers=self.headers))

    def upload(self, content, name="people.csv", path=None):
        file = {"file": SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)}
        return self._arrive(self.path, self.client.post(path or self.path, file, follow=True, headers=self.headers))

    def _arrive(self, path, response):
        assert response.status_code == 200, response.text
        self.path = (response.redirect_chain or [(path,)])[-1][0].partition("?")[0]
        self.response, self.page = response, lxml.html.fromstring(response.text.strip() or "<p>")
        return self

    def send(self, changes=None, **more):
        """The main form as it stands, but for the changes. None clears a check box."""
        form, *_ = self.page.xpath("//main//form[@id='screen'] | //main/form[@class='card']")
        fields = {}
        for name, value in form.form_values():
            fields.setdefault(name, []).append(value.removeprefix("\n").replace("\n", "\r\n"))
        fields |= {name: [""] for name in form.xpath(".//input[@type='hidden'][not(@value)]/@name")}
        fields |= (changes or {}) | more
        return self.post(self.path, {name: value for name, value in fields.items() if value is not None})

    def choose(self, changes):
        """For a choice that draws the form again."""
        return self.send(changes, refresh=1)

    def finish_wizard(self):
        while self.path.startswith("/wizard/"):
            screen = self.screen
            assert self.send().screen != screen, self.text
        return self

    def choices(self, name):
        return self.page.xpath("//select[@name=$name]/option/@value | //input[@name=$name]/@value", name=name)

    def fault_at(self, name):
        return " ".join(self.page.xpath("//*[@name=$name]/ancestor::div[1]/p[@class='fault']/text()", name=name))

    @property
    def screen(self):
        return self.path.rpartition("/")[2]

    @property
    def text(self):
        return " ".join(self.page.text_content().split())
