import html
import json
import os
import re
import shutil
import subprocess

import pytest

import archspec

TITLE = '卷积 </title><script>document.title="x"</script> & {y}'
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --window-size=1600,1000 --dump-dom"""
PROBE = """<script>
const found = {title: document.title, loaded: performance.getEntriesByType("resource").length};
found.heading = document.querySelector("svg text").textContent;
for (const selector of ['g[data-layer="conv2"]', 'tr[data-layer="fc1"]']) {
  document.querySelector(selector).scrollIntoView();
  const box = document.querySelector(selector).getBoundingClientRect();
  const under = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 3);
  under.dispatchEvent(new PointerEvent("pointerover", {bubbles: true}));
  found[selector[0]] = document.querySelector("aside").innerText;
}
document.body.dataset.found = JSON.stringify(found);
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_pointing_at_a_layer_shows_its_arithmetic(tmp_path):
    page = tmp_path / "net.html"
    page.write_bytes(archspec.load("lenet5", name=TITLE).draw().render("html") + PROBE.encode())
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    profile = f"--user-data-dir={tmp_path / 'profile'}"
    command = ["chromium", *FLAGS.split(), *as_root, profile, page.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    found = json.loads(html.unescape(re.search('data-found="([^"]*)"', dom)[1]))
    assert found["title"] == found["heading"] == TITLE and found["loaded"] == 0
    assert "2,416" in found["g"] and "48,120" not in found["g"]
    assert "48,120" in found["t"]
