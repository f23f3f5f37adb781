"""PyTorch that is awkward to observe: odd_torch.py [STAND-IN DRIVER]. With a stand-in, it runs on the CPU."""

import ctypes
import sys

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

STAND_IN = ctypes.CDLL(sys.argv[1]) if sys.argv[1:] else None


def launch(values: torch.Tensor) -> torch.Tensor:
    if STAND_IN:
        STAND_IN.standinLaunchKernel(b"double", ctypes.c_int64(1000))
    return values + values


doubled = torch.library.custom_op("odd::double", launch, mutates_args=())
doubled.register_autograd(lambda _, slope: doubled(slope))


class Double(nn.Module):
    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return doubled(values)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.block = Double(), nn.Sequential(Double(), nn.Tanh())

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return checkpoint(self.block, self.first(values), use_reentrant=True)


def run_tensors_with_no_plain_sizes(values: torch.Tensor) -> None:
    for layout in (torch.strided, torch.jagged):
        torch.nested.nested_tensor([values[0], values[1, :5]], layout=layout).mul(2)
    torch.vmap(torch.sin)(values)
    compiled = torch.compile(lambda rows: (rows * 2).sum(), backend="aot_eager")
    for length in (2, 3, 4):
        compiled(values[:length])


def main() -> None:
    data = torch.randn(4, 8, 8, device="cpu" if STAND_IN else "cuda")
    launch(data)
    run_tensors_with_no_plain_sizes(data)
    model = Model()
    for _ in range(3):
        model(data.requires_grad_()).sum().backward()
    if STAND_IN:
        STAND_IN.standinDeviceSynchronize()


if __name__ == "__main__":
    main()
