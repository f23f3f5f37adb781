"""Training steps with one slow line each, marked with the name of its case: planted.py CASE [STEPS]"""

import sys
import time

import torch


class SlowDataset(torch.utils.data.Dataset):
    def __len__(self):
        return 1 << 20

    def __getitem__(self, index):
        time.sleep(0.002)  # here: dataset
        return torch.zeros(512)


def scalars(outputs):
    total = 0.0
    for row in range(200):
        total += outputs[row, 0].item()  # here: item
    return total


def masks(outputs):
    for column in range(100):
        mask = outputs[:, column] > 0
        outputs[mask]  # here: mask


def constants(outputs):
    for index in range(200):
        scale = torch.tensor([1.0 + index], device="cuda")  # here: tensor
        outputs = outputs * scale


def releases(outputs):
    scratch = [outputs.new_empty(64 << 20) for _ in range(8)]
    del scratch
    torch.cuda.empty_cache()  # here: empty_cache


def train(case, steps):
    layers = [torch.nn.Linear(512, 512), torch.nn.ReLU(), torch.nn.Linear(512, 512)]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    inputs = torch.randn(256, 512, device="cuda")
    loader = iter(torch.utils.data.DataLoader(SlowDataset(), batch_size=8))
    extra = {"item": scalars, "mask": masks, "tensor": constants, "empty_cache": releases}.get(case)
    for _ in range(steps):
        if case == "dataset":
            inputs = next(loader).cuda()
        outputs = model(inputs)  # here: forward
        outputs.square().mean().backward()  # here: backward
        optimizer.step()
        optimizer.zero_grad()
        if extra:
            extra(outputs.detach())
    torch.cuda.synchronize()


if __name__ == "__main__":
    train(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 200)
