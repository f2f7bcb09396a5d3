"""Open MPI ranks on this host, which talk through shared memory or the loopback interface."""

import math
import os
import re

import pytest
from support import HOSTWARP, SAMPLES, run, wait_until

MPIRUN = [
    *("mpirun", "--allow-run-as-root", "--host", "localhost:4", "--bind-to", "none", "-n", "4"),
    *("--mca", "oob_tcp_if_include", "lo", "--mca", "btl_tcp_if_include", "lo"),
    *("--mca", "pml", "ob1", "--mca", "mpi_yield_when_idle", "1"),
]


@pytest.fixture(scope="module")
def halo_exchange(tmp_path_factory):
    path = tmp_path_factory.mktemp("mpi") / "halo_exchange"
    run("nvcc", "-ccbin", "mpicxx", SAMPLES / "halo_exchange.cu", "-o", path)
    return path


@pytest.mark.parametrize("transports", ["self,tcp", "^tcp,openib,ofi,uct,usnic"])
def test_device_pointers_in_mpi_calls(transports, halo_exchange, tmp_path):
    settings = {"HOSTWARP_CACHE_DIR": tmp_path}
    done = run(*MPIRUN, "--mca", "btl", transports, HOSTWARP, "run", halo_exchange, env=settings)
    assert done.stdout == "4 ranks, 0 of 65536 wrong\n"
    assert "hostwarp" not in done.stderr
    # The ranks have all used one short kernel, which is compiled for the cache after they end.
    wait_until(lambda: re.search(r"kernels +1\n", run(HOSTWARP, "cache", env=settings).stdout))


def test_ranks_share_the_cores():
    def workers(*launcher):
        report = run(*launcher, HOSTWARP, "doctor").stdout
        return [int(count) for count in re.findall(r"workers +(\d+)", report)]

    [alone] = workers()
    assert 1 <= alone <= len(os.sched_getaffinity(0))
    shares = workers(*MPIRUN)
    assert len(shares) == 4
    assert all(1 <= share <= min(alone, math.ceil(os.cpu_count() / 4)) for share in shares)
    assert workers(*MPIRUN, "env", "HOSTWARP_THREADS=3") == 4 * [3]
