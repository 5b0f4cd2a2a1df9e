import os
from functools import wraps

import pytest
from hypothesis import HealthCheck, settings

from arenite.kernels.ir.verifier import verify_graph
from arenite.micro import compiler
from support import need_programs

# The same examples on every run. HYPOTHESIS_PROFILE=thorough is for hunting.
_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=6, derandomize=True, **_COMMON)
settings.register_profile("thorough", max_examples=150, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
# The host's compiler takes a third of its time at -O3. A few tests remove this.
os.environ.setdefault("CFLAGS", "-O1")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["ARENITE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def verifier_after_every_pass():
    def verified(run_pass):
        @wraps(run_pass)
        def run(graph, lowering):
            verify_graph(result := run_pass(graph, lowering))
            return result

        return run

    compiler.PASSES = tuple(map(verified, compiler.PASSES))


@pytest.fixture(params=["numpy", "c"])
def engine(request):
    if request.param == "c":
        need_programs("cc")
    return request.param
