"""pymoo's NSGA-II with its own defaults, on a ZDT problem, a constrained one, or the paper's kernel objectives."""

import json
import sys
from time import perf_counter

import numpy as np
from constrained import PROBLEMS
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.core.repair import Repair
from pymoo.optimize import minimize
from pymoo.problems import get_problem


class KernelProblem(Problem):
    def __init__(self, question: dict) -> None:
        self.shares, self.targets, self.from_prior, self.start = (
            np.array(question[name]) for name in ("shares", "targets", "simulated", "start")
        )
        super().__init__(n_var=len(self.start), n_obj=2, xl=self.start - 1, xu=self.start + 1)

    def _evaluate(self, x: np.ndarray, out: dict) -> None:
        squares = (x @ self.shares.T - self.targets) ** 2
        errors = np.column_stack([squares[:, rows].mean(axis=1) for rows in (~self.from_prior, self.from_prior)])
        out["F"] = np.sqrt((1 - 1e-5) * errors + 1e-5 * errors[:, ::-1])


class Constrained(Problem):
    def __init__(self, name: str) -> None:
        self.goals, self.limits, lower, upper, self.integers = PROBLEMS[name]
        count = self.limits(np.array([upper], float)).shape[1]
        super().__init__(n_var=len(lower), n_obj=2, n_ieq_constr=count, xl=np.array(lower), xu=np.array(upper))

    def _evaluate(self, x: np.ndarray, out: dict) -> None:
        out["F"], out["G"] = self.goals(x), self.limits(x)


class Rounding(Repair):
    def _do(self, problem: Constrained, x: np.ndarray, **_: object) -> np.ndarray:
        x[:, problem.integers] = x[:, problem.integers].round()
        return x


question, answers = json.load(sys.stdin), []
for seed in question["seeds"]:
    if "zdt" in question:
        problem, options = get_problem(question["zdt"]), {}
    elif "constrained" in question:
        problem = Constrained(question["constrained"])
        options = {"repair": Rounding()} if problem.integers else {}
    else:
        problem = KernelProblem(question)
        noise = np.random.default_rng(seed).normal(0, 0.1, (100, problem.n_var))
        noise[0] = 0
        options = {"sampling": problem.start + noise}
    began = perf_counter()
    result = minimize(problem, NSGA2(100, **options), ("n_gen", question["generations"] + 1), seed=seed)
    answers.append({"seconds": perf_counter() - began, "front": result.F.tolist()})
print(json.dumps(answers))
