import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize(("page", "shown"), [("commands", "y[k] = "), ("few-samples", "0.7"), ("runner", "[")])
def test_the_example_that_uses_the_public_names_runs(page, shown, tmp_path, monkeypatch, capsys):
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / f"{page}.md").read_text(), re.DOTALL)
    (example,) = (block for block in blocks if "from islands import" in block)
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert shown in capsys.readouterr().out
