"""torch.distributed over NCCL. It exits with 0 only if every case agrees on every rank.

hostwarp run torchrun --nproc-per-node 2 --master-addr 127.0.0.1 torch_distributed.py
"""

import copy
import os

import torch
import torch.distributed as dist
from torch import nn

RANK, SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
DEVICE = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
RANKS, LAST = range(SIZE), SIZE - 1
NEXT, PREVIOUS = (RANK + 1) % SIZE, (RANK - 1) % SIZE


def values(rank: int) -> torch.Tensor:
    """What that rank contributes: a row for each rank."""
    return (torch.arange(SIZE * 5.0).reshape(SIZE, 5) + 3 * rank) % 7 + 1


ALL = torch.stack([values(rank) for rank in RANKS])


def own() -> torch.Tensor:
    return values(RANK).to(DEVICE)


def blank(*shape: int) -> torch.Tensor:
    return torch.zeros(*shape, 5, device=DEVICE)


def agree(got: torch.Tensor, expected: torch.Tensor) -> None:
    torch.testing.assert_close(got.cpu(), expected.cpu())


def train(model: nn.Module, rows: slice) -> torch.Tensor:
    generator = torch.Generator().manual_seed(1)
    x = torch.randn(8 * SIZE, 16, generator=generator)
    y = (x @ torch.randn(16, 4, generator=generator)).argmax(1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.2, momentum=0.9)
    losses = []
    for _ in range(8):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x[rows].to(DEVICE)), y[rows].to(DEVICE))
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses)


def data_parallel() -> None:
    """Ranks that start from different weights and share each batch learn as one rank does."""
    torch.manual_seed(RANK)
    model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 4)).to(DEVICE)
    shared = nn.parallel.DistributedDataParallel(model, device_ids=[DEVICE.index])
    alone = train(copy.deepcopy(model), slice(None))
    together = train(shared, slice(RANK, None, SIZE))
    dist.all_reduce(together, dist.ReduceOp.AVG)
    agree(together, alone)
    assert alone[-1] < alone[0] / 2
    weights = nn.utils.parameters_to_vector(model.parameters()).detach()
    everyones = torch.empty(SIZE, len(weights), device=DEVICE)
    dist.all_gather(list(everyones), weights)
    assert all(torch.equal(row, weights.cpu()) for row in everyones.cpu())
    if RANK == 0:
        print(f"losses differ by at most {(together - alone).abs().max().item():.1e}")


def reductions() -> None:
    op = dist.ReduceOp
    sums = {op.SUM: ALL.sum(0), op.PRODUCT: ALL.prod(0), op.MAX: ALL.amax(0), op.MIN: ALL.amin(0)}
    for dtype in (torch.float32, torch.float64, torch.half, torch.bfloat16, torch.int64):
        for operator, expected in sums.items():
            x = values(RANK).to(dtype).to(DEVICE)
            dist.all_reduce(x, operator)
            agree(x, expected.to(dtype))
    for factor in (0.5, torch.tensor([0.5], device=DEVICE)):
        dist.all_reduce(x := own(), dist._make_nccl_premul_sum(factor))
        agree(x, ALL.sum(0) / 2)
    dist.reduce(x := own(), LAST)
    agree(x, ALL.sum(0) if RANK == LAST else values(RANK))
    dist.reduce_scatter(x := blank(), list(own()))
    agree(x, ALL.sum(0)[RANK])


def moves() -> None:
    dist.broadcast(x := own(), LAST)
    agree(x, values(LAST))
    dist.all_gather_into_tensor(x := blank(SIZE * SIZE), own())
    agree(x, ALL.flatten(0, 1))
    x = blank(SIZE, SIZE)
    dist.gather(own(), list(x) if RANK == LAST else None, LAST)
    agree(x, ALL * (RANK == LAST))
    dist.scatter(x := blank(), list(own()) if RANK == 0 else None, 0)
    agree(x, values(0)[RANK])
    dist.all_to_all_single(x := blank(SIZE), own())
    agree(x, ALL[:, RANK])
    # Rank r gets r rows from each, so rank 0 gets none.
    rows = values(RANK).repeat_interleave(torch.arange(SIZE), 0).to(DEVICE)
    dist.all_to_all_single(x := blank(SIZE * RANK), rows, SIZE * [RANK], list(RANKS))
    agree(x, ALL[:, RANK].repeat_interleave(RANK, 0))
    names: list[str | None] = [None for _ in RANKS]
    dist.all_gather_object(names, "r" * RANK)
    assert names == ["r" * rank for rank in RANKS]
    dist.barrier()


def point_to_point() -> None:
    x = blank(SIZE)
    ring = [dist.P2POp(dist.isend, own(), NEXT), dist.P2POp(dist.irecv, x, PREVIOUS)]
    for work in dist.batch_isend_irecv(ring):
        work.wait()
    agree(x, values(PREVIOUS))
    if RANK == 0:
        dist.send(own() * 2, LAST)
    elif RANK == LAST:
        dist.recv(x, 0)
        agree(x, values(0) * 2)


def subgroups() -> None:
    groups = [dist.new_group(list(RANKS[parity::2])) for parity in (0, 1)]
    dist.all_reduce(x := own(), group=groups[RANK % 2], async_op=True).wait()
    agree(x, ALL[RANK % 2 :: 2].sum(0))


def graph() -> None:
    x, captured = own(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        dist.all_reduce(x)
    captured.replay()
    captured.replay()
    agree(x, ALL.sum(0) * SIZE)


if __name__ == "__main__":
    assert SIZE > 1, "start two ranks or more"
    torch.cuda.set_device(DEVICE)
    dist.init_process_group("nccl", device_id=DEVICE)
    for case in (data_parallel, reductions, moves, point_to_point, subgroups, graph):
        case()
        print(f"rank {RANK}: {case.__name__} agrees", flush=True)
    dist.destroy_process_group()
