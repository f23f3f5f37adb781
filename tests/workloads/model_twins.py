"""Third-party PyTorch models whose GPU work is slow, and their fixed twins. twin_runner has the usage."""

from collections.abc import Callable

import timm
import torch
import torch._inductor.config
from transformers import BertConfig, BertModel, LlamaConfig, LlamaModel
from twin_runner import Step, run_twins


def training(model: torch.nn.Module, forward: Callable[[], torch.Tensor]) -> Step:
    optimizer = torch.optim.SGD(model.parameters(), 1e-4, fused=True)

    def step() -> None:
        forward().float().mean().backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def inference(forward: Step) -> Step:
    def step() -> None:
        with torch.no_grad():
            forward()

    return step


def allow_tf32(products: bool = False, convolutions: bool = True) -> None:
    torch.backends.cuda.matmul.allow_tf32 = products
    torch.backends.cudnn.allow_tf32 = convolutions


def vision(name: str, batch: int, dtype: torch.dtype) -> tuple[torch.nn.Module, torch.Tensor]:
    with torch.device("cuda"):
        return timm.create_model(name).to(dtype), torch.randn(batch, 3, 224, 224, dtype=dtype)


def llama(
    attention: str, width: int, shape: tuple[int, int]
) -> tuple[torch.nn.Module, Callable[[], torch.Tensor]]:
    config = LlamaConfig(
        vocab_size=1024,
        hidden_size=2048,
        intermediate_size=width,
        num_hidden_layers=3,
        num_attention_heads=16,
        attn_implementation=attention,
        use_cache=False,
    )
    with torch.device("cuda"):
        model, ids = LlamaModel(config).bfloat16(), torch.randint(1024, shape)
    return model, lambda: model(ids).last_hidden_state


def bert(attention: str, shape: tuple[int, int]) -> tuple[torch.nn.Module, Callable[[], torch.Tensor]]:
    config = BertConfig(num_hidden_layers=4, max_position_embeddings=shape[1], attn_implementation=attention)
    with torch.device("cuda"):
        model, ids = BertModel(config), torch.randint(1024, shape)
    return model, lambda: model(ids).last_hidden_state


def vit_float32(fixed: bool) -> tuple[int, Step]:
    allow_tf32(products=fixed)
    model, pictures = vision("vit_base_patch16_224", 128, torch.float32)
    return 5, inference(lambda: model.eval()(pictures))


def vgg_float32(fixed: bool) -> tuple[int, Step]:
    allow_tf32(products=fixed, convolutions=fixed)
    model, pictures = vision("vgg16", 64, torch.float32)
    return 5, training(model, lambda: model(pictures))


def llama_odd_width(fixed: bool) -> tuple[int, Step]:
    return 5, training(*llama("sdpa", 5504 if fixed else 5461, (8, 1024)))


def llama_even_width(fixed: bool) -> tuple[int, Step]:
    return 8, inference(llama("sdpa", 5504 if fixed else 5462, (16, 1024))[1])


def llama_attention(fixed: bool) -> tuple[int, Step]:
    return 6, inference(llama("sdpa" if fixed else "eager", 5504, (4, 4096))[1])


def vit_attention(fixed: bool) -> tuple[int, Step]:
    timm.layers.set_fused_attn(fixed)
    model, pictures = vision("vit_small_patch8_224", 64, torch.float16)
    return 5, training(model, lambda: model(pictures))


def bert_attention_float32(fixed: bool) -> tuple[int, Step]:
    allow_tf32()
    model, forward = bert("sdpa" if fixed else "eager", (2, 4096))
    model.eval()
    return 5, inference(forward)


def layout_twin(name: str, batch: int, fixed: bool) -> tuple[torch.nn.Module, Callable[[], torch.Tensor]]:
    layout = torch.channels_last if fixed else torch.contiguous_format
    model, pictures = vision(name, batch, torch.float16)
    model, pictures = model.to(memory_format=layout), pictures.to(memory_format=layout)
    return model, lambda: model(pictures)


def vgg_layout(fixed: bool) -> tuple[int, Step]:
    return 6, training(*layout_twin("vgg16", 128, fixed))


def darknet_layout(fixed: bool) -> tuple[int, Step]:
    model, forward = layout_twin("darknet53", 256, fixed)
    model.eval()
    return 6, inference(forward)


def gelu_by_hand(fixed: bool) -> tuple[int, Step]:
    def gelu(x: torch.Tensor) -> torch.Tensor:
        return 0.5 * x * (1 + torch.tanh(0.7978845608 * (x + 0.044715 * x**3)))

    activation = torch.compile(gelu) if fixed else gelu
    with torch.device("cuda"):
        layers = torch.nn.ModuleList([torch.nn.Linear(1024, 4096), torch.nn.Linear(4096, 1024)]).bfloat16()
        tokens = torch.randn(32768, 1024, dtype=torch.bfloat16)
    return 20, training(layers, lambda: layers[1](activation(layers[0](tokens))))


def graph_convolution(fixed: bool) -> tuple[int, Step]:
    nodes, edges = 1 << 20, 1 << 24
    with torch.device("cuda"):
        adjacency = torch.sparse_coo_tensor(
            torch.randint(nodes, (2, edges)), torch.rand(edges), (nodes, nodes)
        )
        features, weight = torch.randn(nodes, 16), torch.randn(16, 16)
    if fixed:
        adjacency = adjacency.coalesce().to_sparse_csr()
    return 20, lambda: torch.sparse.mm(adjacency, features @ weight).relu()


def filter_on_host(fixed: bool) -> tuple[int, Step]:
    volume = [torch.rand(1, 1, 4096, 4096, device="cuda" if fixed else "cpu")]

    def step() -> None:
        smoothed = torch.nn.functional.avg_pool2d(volume[0].cuda(), 5, 1, 2)
        volume[0] = smoothed if fixed else smoothed.cpu()

    return 12, step


if __name__ == "__main__":
    torch._inductor.config.compile_threads = 1
    run_twins(
        [
            vit_float32,
            vgg_float32,
            llama_odd_width,
            llama_even_width,
            llama_attention,
            vit_attention,
            bert_attention_float32,
            vgg_layout,
            darknet_layout,
            gelu_by_hand,
            graph_convolution,
            filter_on_host,
        ],
        torch.cuda.synchronize,
        torch.cuda.nvtx.range_push,
        torch.cuda.nvtx.range_pop,
    )
