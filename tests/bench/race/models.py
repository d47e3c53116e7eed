"""The race's models, written once for every engine."""

from .layers import Layers, Tensor

HEADS = 4


def single_layer(name: str, nn: Layers, **operands: Tensor) -> Tensor:
    return getattr(nn, name)(**operands)


def stats(nn: Layers, x: Tensor) -> Tensor:
    return nn.sums_and_squares(x, [axis for axis in range(len(x.shape)) if axis != 1])


def fitted_norm(nn: Layers, x: Tensor, gain: Tensor, bias: Tensor, y: Tensor) -> Tensor:
    return nn.mean_square(nn.layer_norm(x, gain, bias) - y)


def fitted_embedding(nn: Layers, table: Tensor, indices: Tensor, y: Tensor) -> Tensor:
    return nn.mean_square(nn.embed(table, indices) - y)


def chain(nn: Layers, x: Tensor, w: Tensor, b: Tensor, blocks: int) -> Tensor:
    """Four ops in each block."""
    for _ in range(blocks):
        x = x + nn.relu(nn.linear(x, w, b)) * 0.01
    return x


def mlp(nn: Layers, x: Tensor, p: dict[str, Tensor]) -> Tensor:
    hidden = nn.relu_layer(nn.relu_layer(x, p["w0"], p["b0"]), p["w1"], p["b1"])
    return nn.linear(hidden, p["w2"], p["b2"])


def poisson_mlp(nn: Layers, x: Tensor, w: Tensor, y: Tensor, **p: Tensor) -> Tensor:
    return nn.log_poisson(mlp(nn, x, p), w, y)


def mlp_classifier(nn: Layers, x: Tensor, labels: Tensor, **p: Tensor) -> Tensor:
    return nn.softmax_xent(mlp(nn, x, p), labels)


def lenet(nn: Layers, x: Tensor, labels: Tensor, **p: Tensor) -> Tensor:
    for index in range(2):
        x = nn.max_pool(nn.conv_relu(x, p[f"w_conv{index}"], p[f"b_conv{index}"]))
    return mlp_classifier(nn, nn.reshape(x, [-1, p["w0"].shape[0]]), labels, **p)


def transformer(nn: Layers, tokens: Tensor, labels: Tensor, blocks: int, **p: Tensor) -> Tensor:
    time, width = p["positions"].shape
    swap_time_and_heads = 0, 2, 1, 3

    def linear(x: Tensor, name: str) -> Tensor:
        return nn.linear(x, p[f"w_{name}"], p[f"b_{name}"])

    def norm(x: Tensor, name: str) -> Tensor:
        return nn.layer_norm(x, p[f"gain_{name}"], p[f"bias_{name}"])

    def heads(x: Tensor) -> Tensor:
        return nn.permute(nn.reshape(x, [-1, time, HEADS, width // HEADS]), swap_time_and_heads)

    x = nn.reshape(nn.embed(p["table"], tokens) + p["positions"], [-1, width])
    for block in range(blocks):
        normed = norm(x, f"attention{block}")
        q, k, v = [heads(linear(normed, f"{name}{block}")) for name in "qkv"]
        mixed = nn.permute(nn.attention(q, k, v, causal=True), swap_time_and_heads)
        x = x + linear(nn.reshape(mixed, x.shape), f"o{block}")
        x = x + linear(nn.gelu(linear(norm(x, f"mlp{block}"), f"up{block}")), f"down{block}")
    return nn.softmax_xent(linear(norm(x, "head"), "head"), labels)
