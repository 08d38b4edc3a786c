from pathlib import Path

import pytest

from islands import PLANTS, InputError, Run, read_study, write_csv

PROBLEM = '[problems.p]\nplant = "B"\n'


@pytest.fixture
def read(tmp_path):
    def study_of(text):
        (tmp_path / "s.toml").write_text(text)
        return read_study(tmp_path / "s.toml")

    return study_of


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("repeat = 3\n" + PROBLEM, "did you mean 'repeats'"),
        (PROBLEM + "row = 3", "problem 'p': .* did you mean 'rows'"),
        ('[problems.p]\nplnt = "B"', "did you mean 'plant'"),
        (PROBLEM + "[settings.a]\npopulaton = 3", "setting 'a' .* did you mean 'population'"),
        (PROBLEM + "[grid]\nisland = [1, 2]", "did you mean 'islands'"),
        (PROBLEM + "[grid]\nislands = 2", "grid.islands = 2 is impossible"),
        (PROBLEM + "[grid]\nislands = [2, 2]", "twice"),
        (PROBLEM + "[grid]\nny = [1]\n[settings.a]\nny = 2", "in the grid and"),
        (PROBLEM + "[grid]\n" + "".join(f"k{n} = [1, 2]\n" for n in range(60)), "coarser grid"),
        ('compare = "hypervolum"\n' + PROBLEM, "did you mean 'hypervolume'"),
        ('baseline = "defalt"\n' + PROBLEM, "did you mean 'default'"),
        ("repeats = 1000000000\n" + PROBLEM, "split the study"),
        ("generations = 5\nevaluations = 5000\n" + PROBLEM, "only one"),
        ("evaluations = 500\n" + PROBLEM, "800 evaluations"),
        ("generations = 5\n" + PROBLEM + "[common]\ngenerations = 6", "clashes"),
        (PROBLEM + "[common]\ntime-limit = 6", "unrepeatable"),
        (PROBLEM + "[common]\nworkers = 2", "command line"),
        ('[problems.p]\nplant = "Z"', "built-in plants are A"),
        ('[problems.p]\ntrain = "d.csv"\ninputs = "u"', "outputs is missing"),
        ('[problems.p]\ntrain = "d.csv"\ninputs = "u"\noutputs = "y"', "d.csv does not exist"),
        (PROBLEM + "start = 500", "none of the 500 test rows"),
        (PROBLEM + '[common]\nmethod = "kernel"\npreset = "paper"', "need a prior"),
        ("", "problems is missing"),
        ("[", "not TOML"),
    ],
    ids=lambda value: value[-14:],
)
def test_a_mistake_is_refused_with_its_place_and_cure(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_grid_crosses_the_named_settings_and_shares_the_budget(read):
    study = read(
        "evaluations = 4000\nrepeats = 2\n" + PROBLEM + "[settings]\na = {}\nb = { ny = 1 }\n[grid]\nislands = [1, 4]"
    )
    assert [(name, s.generations) for (_, name), s in study.cells.items()] == [
        ("a islands=1", 39),
        ("a islands=4", 9),
        ("b islands=1", 39),
        ("b islands=4", 9),
    ]
    assert len(list(study.runs())) == 8


def test_seeds_and_data_are_paired_across_settings_and_fresh_across_repeats_and_problems(read):
    study = read(PROBLEM + '[problems.q]\nplant = "B"\n[settings]\na = {}\nb = { ny = 1 }\nagain = { seed = 1 }')

    def drawn(*run):
        job = study.job(Run(*run))
        return job.settings.seed, job.records[0].signals["u"][0], job.tests[0].signals["u"][0]

    assert drawn("p", "a", 0) == drawn("p", "b", 0)
    assert drawn("p", "a", 0)[1:] == drawn("p", "again", 0)[1:] and drawn("p", "a", 0) != drawn("p", "again", 0)
    assert len({value for problem in "pq" for repeat in range(30) for value in drawn(problem, "a", repeat)}) == 180


def test_each_repeat_may_have_its_own_file(read, tmp_path):
    for repeat in range(2):
        write_csv(tmp_path / f"{repeat}.csv", PLANTS["B"].record(50 + repeat, repeat).signals)
    study = read('repeats = 2\n[problems.p]\ntrain = "{repeat}.csv"\ninputs = "u"\noutputs = "y"')
    assert [study.job(run).records[0].rows for run in study.runs()] == [50, 51]


@pytest.mark.parametrize("name", ["quick", "planted", "paper_system", "ablations", "more_work"])
def test_the_shipped_studies_are_sound(name, request):
    data = request.getfixturevalue("real_data") if name in ("ablations", "more_work") else None
    assert len(list(read_study(Path(__file__).parents[2] / f"experiments/{name}.toml", data).runs())) >= 40
