"""Nonlinear system identification on Ray islands.

Names load on first use, so that `islands --help` and workers import only what they need.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from islands.api.estimators import KernelRegressor as KernelRegressor
    from islands.api.estimators import NarxRegressor as NarxRegressor
    from islands.core.errors import DivergenceError as DivergenceError
    from islands.core.errors import ExtrapolationWarning as ExtrapolationWarning
    from islands.core.errors import InputError as InputError
    from islands.core.errors import IslandsError as IslandsError
    from islands.core.plants import PLANTS as PLANTS
    from islands.core.plants import Plant as Plant
    from islands.core.records import Record as Record
    from islands.core.search import Candidate as Candidate
    from islands.core.search import Epoch as Epoch
    from islands.diagnostics.band import free_run_band as free_run_band
    from islands.diagnostics.contributions import contributions as contributions
    from islands.diagnostics.correlations import residual_tests as residual_tests
    from islands.dynamics.equilibria import equilibria as equilibria
    from islands.dynamics.equilibria import linearise as linearise
    from islands.dynamics.stepper import Stepper as Stepper
    from islands.estimators.front_table import load_member as load_member
    from islands.estimators.job import Job as Job
    from islands.estimators.kernel_fit import fit_kernel as fit_kernel
    from islands.estimators.lasting import identify as identify
    from islands.estimators.lasting import resume as resume
    from islands.estimators.model_file import load_model as load_model
    from islands.estimators.model_file import save_model as save_model
    from islands.estimators.narx_fit import fit_narx as fit_narx
    from islands.estimators.runs import optimise as optimise
    from islands.estimators.settings import FitSettings as FitSettings
    from islands.export.code import as_c as as_c
    from islands.export.code import as_python as as_python
    from islands.export.latex import as_latex as as_latex
    from islands.export.symbolic import to_sympy as to_sympy
    from islands.io.csv_writer import write_csv as write_csv
    from islands.io.tables import read_record as read_record
    from islands.kernel.model import KernelModel as KernelModel
    from islands.narx.equation import Equation as Equation
    from islands.narx.equation import Factor as Factor
    from islands.narx.equation import Series as Series
    from islands.narx.equation import Term as Term
    from islands.narx.model import NarxModel as NarxModel
    from islands.nsga.search import Nsga2 as Nsga2
    from islands.report.folders import write_report as write_report
    from islands.runner.contract import check_search as check_search
    from islands.runner.settings import RunSettings as RunSettings
    from islands.study.analysis import analyse as analyse
    from islands.study.design import Run as Run
    from islands.study.results import load_study as load_study
    from islands.study.running import run_study as run_study
    from islands.study.statistics import median_estimate as median_estimate
    from islands.study.statistics import paired_test as paired_test
    from islands.study.study_file import read_study as read_study

_NAMES = {
    "api.estimators": ["KernelRegressor", "NarxRegressor"],
    "core.errors": ["DivergenceError", "ExtrapolationWarning", "InputError", "IslandsError"],
    "core.plants": ["PLANTS", "Plant"],
    "core.records": ["Record"],
    "core.search": ["Candidate", "Epoch"],
    "diagnostics.band": ["free_run_band"],
    "diagnostics.contributions": ["contributions"],
    "diagnostics.correlations": ["residual_tests"],
    "dynamics.equilibria": ["equilibria", "linearise"],
    "dynamics.stepper": ["Stepper"],
    "estimators.front_table": ["load_member"],
    "estimators.job": ["Job"],
    "estimators.kernel_fit": ["fit_kernel"],
    "estimators.lasting": ["identify", "resume"],
    "estimators.model_file": ["load_model", "save_model"],
    "estimators.narx_fit": ["fit_narx"],
    "estimators.runs": ["optimise"],
    "estimators.settings": ["FitSettings"],
    "export.code": ["as_c", "as_python"],
    "export.latex": ["as_latex"],
    "export.symbolic": ["to_sympy"],
    "io.csv_writer": ["write_csv"],
    "io.tables": ["read_record"],
    "kernel.model": ["KernelModel"],
    "narx.equation": ["Equation", "Factor", "Series", "Term"],
    "narx.model": ["NarxModel"],
    "nsga.search": ["Nsga2"],
    "report.folders": ["write_report"],
    "runner.contract": ["check_search"],
    "runner.settings": ["RunSettings"],
    "study.analysis": ["analyse"],
    "study.design": ["Run"],
    "study.results": ["load_study"],
    "study.running": ["run_study"],
    "study.statistics": ["median_estimate", "paired_test"],
    "study.study_file": ["read_study"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'islands' has no attribute {name!r}")
    return getattr(import_module(f"islands.{_HOMES[name]}"), name)
