"""The pool with a crew whose events come in a set order, which real workers give only now and then."""

import pickle

from islands.runner.crew import Answer, Arrival
from islands.runner.pool import Pool
from islands.runner.ray_backend.worker import Worker
from islands.runner.tasks import Task


class Adder:
    def run(self, argument, memory):
        return (memory or 0) + argument, (memory or 0) + argument


class Crew:
    """Worker 0 answers only once it is woken."""

    def __init__(self):
        self.workers, self.events, self.late, self.waits = (
            [Worker({}), Worker({})],
            [(0, Arrival()), (1, Arrival())],
            [],
            0,
        )
        self.services = {}

    def want(self, count):
        pass

    def add(self, service, pickled):
        self.services[service] = pickled

    def run(self, worker, service, losses, batch):
        pickled = None if service in self.workers[worker]._services else self.services[service]
        answer = Answer(*self.workers[worker].run(service, pickled, [], batch))
        (self.events if worker else self.late).append((worker, answer))

    def wait(self, may_block):
        self.waits += may_block
        assert self.waits < 100, "the pool waits for ever"
        events, self.events = self.events, []
        return events


def test_a_spare_worker_that_warms_up_late_displaces_none_that_holds_a_memory(monkeypatch):
    monkeypatch.setattr("threadpoolctl.threadpool_limits", str)
    pool = Pool(crew := Crew(), 3, helps=True, pack=pickle.dumps)
    pool.expect(3)
    service, memory = pool.add(Adder()), None
    pool.submit([Task(service, (0,), 0)])
    pool.collect()  # both workers get a rehearsal, and only one answers it
    pool.allow(2)
    for step in range(1, 5):
        pool.submit([Task(service, (step,), 1, line=0, memory=memory)])
        (outcome,) = pool.collect()
        assert outcome.result == step
        memory = outcome.memory
        if step == 2:
            assert pool._served[service].homes[0][0] == 1
            crew.events += crew.late
