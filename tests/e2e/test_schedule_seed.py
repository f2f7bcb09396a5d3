"""--schedule-seed takes orders that CUDA allows, different ones, and the same one again."""

import pytest
from support import HOSTWARP, PROGRAMS, output_under_hostwarp, run

pytestmark = pytest.mark.usefixtures("tier")

# Seeds that differ by 16 share their compiled code.
SEEDS = [0, 1, 16, 17, 32, 33, 48, 2**64 - 15]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("schedules") / "schedules"
    run("nvcc", "-lineinfo", PROGRAMS / "schedules.cu", "-o", path)
    return path


def orders_in(output):
    return {name: tuple(map(int, rest)) for name, *rest in map(str.split, output.splitlines())}


@pytest.fixture(scope="module")
def runs(program):
    return [orders_in(output_under_hostwarp(f"--schedule-seed={seed}", program)) for seed in SEEDS]


@pytest.mark.parametrize(
    ("name", "count"), [("lanes", 32), ("warps", 16), ("blocks", 35), ("streams", 12)]
)
def test_each_seed_takes_another_order_of_the_same_work(runs, name, count):
    assert all(sorted(orders[name]) == list(range(count)) for orders in runs)
    assert len({orders[name] for orders in runs}) == len(SEEDS)


def test_barriers_and_streams_keep_their_order(runs):
    for orders in runs:
        assert max(orders["warps"][:8]) < 8
        for stream in range(4):
            own = [item for item in orders["streams"] if item // 3 == stream]
            assert own == sorted(own)


def test_either_side_of_a_branch_runs_first(runs):
    assert {orders["sides"] for orders in runs} == {(0,), (1,)}


def test_any_lane_wins_a_store(runs):
    winners = {orders["store"][0] for orders in runs}
    assert len(winners) > 2
    assert winners <= set(range(32))


def test_warps_come_between_a_load_and_its_store(runs):
    assert 1 <= min(orders["increments"][0] for orders in runs) < 32


def test_blocks_may_wait_for_earlier_ones(runs):
    assert {orders["chain"] for orders in runs} == {(100,)}


@pytest.mark.parametrize(
    "env",
    [{"HOSTWARP_THREADS": "1"}, {"HOSTWARP_THREADS": "8"}, {"HOSTWARP_DEBUG": "no-cache"}],
    ids=str,
)
def test_a_seed_replays(program, runs, env):
    again = output_under_hostwarp(program, env={"HOSTWARP_SCHEDULE_SEED": "17", **env})
    assert orders_in(again) == runs[SEEDS.index(17)]


def test_check_takes_the_same_order_within_kernels(program, runs):
    done = run(HOSTWARP, "check", "--schedule-seed", "17", program, status=1)
    assert {**orders_in(done.stdout), "streams": ()} == {**runs[SEEDS.index(17)], "streams": ()}
    assert "increments" in done.stderr


def test_a_host_that_polls_is_served(program):
    assert output_under_hostwarp("--schedule-seed=1", program, "poll") == "polled 7\n"
