import subprocess
import sys

import pytest

from islands.core.errors import InputError
from islands.runner.settings import RunSettings


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"seed": -1}, "seed = -1"),
        ({"seed": 2**63}, "seed ="),
        ({"islands": 0}, "islands = 0"),
        ({"islands": 10**9}, "islands ="),
        ({"generations": 0}, "generations = 0"),
        ({"migration_interval": 0}, "migration_interval = 0"),
        ({"time_limit": float("nan")}, "time_limit = nan"),
        ({"workers": 0}, "workers = 0"),
        ({"topology": "torus"}, "'ring', 'full'"),
        ({"topology": "full", "islands": 4000}, "sparser topology"),
        ({"edges": ""}, "not source>destination"),
        ({"edges": "0>1,1-2"}, "'1-2'"),
        ({"edges": "0>4"}, "island 4, but the islands are 0 to 3"),
        ({"edges": "1>1"}, "to itself"),
        ({"edges": "0>1, 0>1"}, "twice"),
        ({"edges": "0>1", "topology": "star"}, "only one"),
    ],
)
def test_an_impossible_setting_gets_one_line(values, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        RunSettings(**values)
    assert "\n" not in str(refusal.value)


def test_settings_survive_a_dump():
    settings = RunSettings(edges="0>1", seed=2**63 - 1)
    assert RunSettings(**settings.model_dump()) == settings


def test_every_setting_has_help():
    assert [name for name, field in RunSettings.model_fields.items() if not field.description] == []


def test_settings_and_the_in_process_back_end_import_nothing_heavy():
    code = (
        "import sys, islands.runner.settings, islands.runner.backends as backends\n"
        "with backends.open_backend(1): print({'ray', 'numba', 'moocore'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
