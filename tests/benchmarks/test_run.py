import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[2]


def bench(data, *arguments):
    command = [sys.executable, ROOT / "benchmarks/run.py", "--data", data, "--results", data.parent / "results"]
    return subprocess.run([*command, *arguments], capture_output=True, encoding="utf-8")


def test_one_command_measures_every_contender_and_writes_the_page(data, tmp_path):
    page = tmp_path / "docs/benchmarks.md"
    (page.parent / "images").mkdir(parents=True)
    published = (ROOT / "docs/benchmarks.md").read_text(encoding="utf-8")
    page.write_text(published, encoding="utf-8")

    done = bench(data, "--write", page.parent)

    assert done.returncode == 0, done.stderr
    found = {path.stem: json.loads(path.read_bytes()) for path in (tmp_path / "results").glob("*.json")}
    assert (found["recapper.recall"]["each"], found["trim.recall"]["each"]) == ([1, 1], [0, 1])
    assert (found["recapper.tools"]["identifiers"], found["trim_first.tools"]["identifiers"]) == (1, 0)
    assert (found["recapper.coding"]["failures"], found["trim_first.coding"]["failures"]) == (1, 0)
    assert found["user_turns.english"]["details"] == 1 > found["trim.english"]["details"]
    assert found["recapper.coding"]["invalid"] == 0 < found["trim.coding"]["invalid"]
    assert [found[f"{name}.coding"]["reached"] for name in ("untrimmed", "deepagents", "langmem")] == [1, 1, 1]
    assert found["recapper.mood"]["pt"] == {"auc": 1, "judged": 2}
    assert [verdict["rejected"] for verdict in found["recapper.check"].values()] == [0, 1]

    tables = re.compile(r"<!-- (\w+) -->\n\n((?:\|.*\n)+)")
    written = page.read_text(encoding="utf-8")
    assert tables.sub("", written) == tables.sub("", published)
    kept = set(tables.findall(written)) & set(tables.findall(published))
    assert [name for name, _ in kept] == ["embeddings"]
    assert "100%" in ElementTree.parse(page.parent / "images/survival.svg").getroot().itertext()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["speed"], "no benchmark 'speed'"), (["--sample", "1", "--write"], "does not go with --write")],
)
def test_a_wrong_command_is_refused(data, arguments, message):
    done = bench(data, *arguments)
    assert done.returncode == 2
    assert message in done.stderr


def test_a_file_that_was_not_gzipped_is_named(data):
    (data / "crosswoz/all.json.gz").write_text("{}")
    done = bench(data, "tokens")
    assert done.returncode == 1
    assert "all.json.gz is not gzipped JSON" in done.stderr
    assert "Traceback" not in done.stderr
