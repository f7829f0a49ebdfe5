"""A report's HTML, as a reader sees it."""

import base64
import html
import io
import re
from xml.etree import ElementTree

import pandas as pd


class Page:
    def __init__(self, source):
        self.html = source
        self.text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", source.partition("<body>")[2])).split())
        self.sections = dict(re.findall(r'<section id="([^"]*)">(.*?)</section>', source, re.DOTALL))
        self.figures = self._figures_in(source)
        assert not re.search(r"\b(nan|inf)\b", self.text + str(self.figures))

    def figure(self, section):
        """The texts in its first."""
        return self._figures_in(self.sections[section])[0]

    def table(self, section):
        """From its link to a CSV file."""
        (data,) = re.findall(r'text/csv;base64,([^"]*)', self.sections[section])
        return pd.read_csv(io.BytesIO(base64.b64decode(data)), float_precision="round_trip")

    @staticmethod
    def _figures_in(source):
        return [
            [text.strip() for text in ElementTree.fromstring(base64.b64decode(svg)).itertext()]
            for svg in re.findall(r'svg\+xml;base64,([^"]*)', source)
        ]
