"""PyTorch programs whose operators, modules and lines are known: origins.py NAME [--wait] [--profile].

With --wait it prints `ready` and reads a line before it starts CUDA. Each prints its losses to the bit, or with
--profile what torch.profiler finds for each operator.
"""

import json
import os
import sys
import time
from collections.abc import Callable

import torch
from torch import nn

Step = Callable[[int], torch.Tensor]


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.c_attn, self.c_proj = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        heads = [part.unflatten(2, (-1, 64)).transpose(1, 2) for part in self.c_attn(x).chunk(3, 2)]
        mixed = nn.functional.scaled_dot_product_attention(*heads, is_causal=True)
        return self.c_proj(mixed.transpose(1, 2).flatten(2))


class Mlp(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.c_fc, self.gelu, self.c_proj = (
            nn.Linear(width, 4 * width),
            nn.GELU(),
            nn.Linear(4 * width, width),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.c_proj(self.gelu(self.c_fc(x)))


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.ln_1, self.attn = nn.LayerNorm(width), Attention(width)
        self.ln_2, self.mlp = nn.LayerNorm(width), Mlp(width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x + self.attn(self.ln_1(x))
        return x + self.mlp(self.ln_2(x))


class Transformer(nn.Module):
    def __init__(self, words: int, width: int, layers: int) -> None:
        super().__init__()
        self.wte, self.h = nn.Embedding(words, width), nn.ModuleList(Block(width) for _ in range(layers))

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        x = self.wte(ids)
        for block in self.h:
            x = block(x)
        return x


class Gpt(nn.Module):
    def __init__(self, words: int, width: int, layers: int) -> None:
        super().__init__()
        self.transformer = Transformer(words, width, layers)
        self.lm_head = nn.Linear(width, words, bias=False)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.lm_head(self.transformer(ids))


def training(model: nn.Module, batch: Callable[[int], tuple[torch.Tensor, torch.Tensor]]) -> Step:
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4)

    def step(number: int) -> torch.Tensor:
        inputs, targets = batch(number)
        with torch.autocast("cuda", torch.bfloat16):
            loss = nn.functional.cross_entropy(model(inputs).flatten(0, -2), targets.flatten())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return step


def words(length: int) -> tuple[torch.Tensor, torch.Tensor]:
    ids = torch.randint(8192, (16, length))
    return ids, ids.roll(1, 1)


def transformer() -> tuple[int, Step]:
    return 12, training(Gpt(50257, 768, 4), lambda _: words(512))


def varying() -> tuple[int, Step]:
    return 12, training(Gpt(8192, 512, 2), lambda number: words(256 + 16 * number))


def compiled() -> tuple[int, Step]:
    model, batch = torch.compile(Gpt(8192, 512, 2), fullgraph=True), words(512)
    torch.set_default_device(None)
    return 12, training(model, lambda _: batch)


def resnet() -> tuple[int, Step]:
    import torchvision

    pictures, labels = torch.randn(128, 3, 224, 224), torch.randint(1000, (128,))
    return 8, training(torchvision.models.resnet18(), lambda _: (pictures, labels))


def decoder() -> tuple[int, Step]:
    model, ids = Gpt(32000, 1024, 4).bfloat16().requires_grad_(False), torch.randint(8192, (1, 8))
    model(ids)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph), torch.cuda.nvtx.range("decode"):
        logits = model(ids)
        with torch.cuda.nvtx.range("choose"):
            chosen = logits.argmax(-1)

    def step(_: int) -> torch.Tensor:
        graph.replay()
        return ids.copy_(chosen).sum()

    return 40, step


def leak() -> tuple[int, Step]:
    torch.cuda.set_per_process_memory_fraction(2e9 / torch.cuda.get_device_properties(0).total_memory)
    model, kept = Mlp(1024), []

    def step(_: int) -> torch.Tensor:
        output = model(torch.randn(8192, 1024))
        kept.append(output.detach() * 2)  # 32 MiB a step
        return output.sum().detach().cpu()

    return 1000, step


def collectives() -> tuple[int, Step]:
    rank = int(os.environ["RANK"])
    # NCCL refuses two ranks on one GPU, unless it takes them for two hosts.
    os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    torch.distributed.init_process_group("nccl", device_id=torch.device("cuda:0"))
    large, small, gathered = torch.ones(1 << 20), torch.ones(1 << 10), torch.empty(1 << 11)

    def step(_: int) -> torch.Tensor:
        torch.distributed.all_reduce(large)
        torch.distributed.all_gather_into_tensor(gathered, small)
        return gathered.sum()

    return 6, step


def main() -> None:
    programs = (transformer, varying, compiled, resnet, decoder, leak, collectives)
    (program,) = (one for one in programs if one.__name__ == sys.argv[1])
    if "--wait" in sys.argv:
        print("ready", flush=True)
        sys.stdin.readline()
    torch.manual_seed(0)
    torch.set_default_device("cuda")
    steps, step = program()
    for number in range(3):
        step(number)
    torch.cuda.synchronize()
    if "--profile" in sys.argv:
        with torch.profiler.profile(record_shapes=True, with_stack=True) as profile:
            for number in range(steps):
                step(number)
            torch.cuda.synchronize()
        profile.export_chrome_trace("profile.json")
        totals = {one.key: one.self_device_time_total * 1000 for one in profile.key_averages()}
        print(json.dumps({name: ns for name, ns in totals.items() if name.startswith("aten::") and ns > 0}))
        return
    start = time.monotonic_ns()
    with torch.cuda.nvtx.range("run"):
        losses = [step(number) for number in range(steps)]
        torch.cuda.synchronize()
    print("run_ns", time.monotonic_ns() - start)
    print(*(float(loss).hex() for loss in losses))
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
