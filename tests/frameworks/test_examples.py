import runpy
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[2] / "examples" / "frameworks").glob("*.py"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_prints_a_summary_of_the_first_message(example, capsys):
    runpy.run_path(str(example), run_name="__main__")
    assert "A-1047" in capsys.readouterr().out
