"""Rewrite a transformer's linear layers to use 8-bit integers, which a CPU multiplies faster.

ONNX Runtime's own dynamic quantisation takes one scale from a whole batch, so a sentence's vector
depends on its neighbours. Here each token has its own scale, and the sums are exact integers.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

# Weights keep 7 bits: with 8, the 16-bit sums of CPUs without VNNI instructions can overflow.
WEIGHT_LEVELS = 63
TOKEN_LEVELS = 127


def quantise(path: Path) -> bytes:
    """The ONNX model at `path` (opset 17 or older), with every product by weights in integers."""
    model = onnx.load(path)
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    added: dict[str, np.ndarray] = {
        "int8/step": np.array(1 / TOKEN_LEVELS, dtype=np.float32),
        "int8/zero": np.array(TOKEN_LEVELS + 1, dtype=np.uint8),
    }
    nodes, quantised = [], set()
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in constants:
            nodes.append(node)
            continue
        tokens, name = node.input
        if tokens not in quantised:
            quantised.add(tokens)
            nodes += _quantise_tokens(tokens)
        weights = numpy_helper.to_array(constants[name])
        graph.initializer.remove(constants[name])
        added[f"{name}/step"] = step = np.abs(weights).max(axis=0) / WEIGHT_LEVELS
        added[f"{name}/int8"] = np.rint(weights / step).astype(np.int8)
        inputs = [f"{tokens}/int8", f"{name}/int8", "int8/step", f"{name}/step", "int8/zero"]
        nodes += [
            helper.make_node("MatMulIntegerToFloat", inputs, [f"{name}/y"], domain="com.microsoft"),
            helper.make_node("Mul", [f"{name}/y", f"{tokens}/max"], node.output),
        ]
    del graph.node[:]
    graph.node.extend(nodes)
    graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in added.items())
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model.SerializeToString()


def _quantise_tokens(x: str) -> list[onnx.NodeProto]:
    """Nodes that divide each token by its largest magnitude and round it to a byte."""
    return [
        helper.make_node("Abs", [x], [f"{x}/abs"]),
        helper.make_node("ReduceMax", [f"{x}/abs"], [f"{x}/max"], axes=[-1]),
        helper.make_node("Div", [x, f"{x}/max"], [f"{x}/unit"]),
        helper.make_node("QuantizeLinear", [f"{x}/unit", "int8/step", "int8/zero"], [f"{x}/int8"]),
    ]
