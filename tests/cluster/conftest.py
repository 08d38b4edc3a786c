import pytest

from tests.cluster.nodes import Nodes


@pytest.fixture(scope="module")
def nodes():
    nodes = Nodes()
    try:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in nodes.variables.items():
                patch.setenv(name, value)
            yield nodes
    finally:
        nodes.close()
