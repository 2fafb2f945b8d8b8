"""Rewrites an ONNX network to multiply by its weights in 8-bit integers, which is about three times as fast.

ONNX Runtime's own `quantize_dynamic` gives a whole batch one scale, so a review's scores would depend on the
reviews beside it. Here each token has its own scale. That also halves the error, at the same speed.
"""

import numpy as np
import onnx
from onnx.helper import make_node, make_opsetid
from onnx.numpy_helper import from_array, to_array

from tonewire.compiled.records import Array

# Without VNNI, a processor adds two products of bytes in 16 bits, and clips the sum. With weights of 7 bits
# that sum always fits, so every processor gives the same answer.
WEIGHT_LEVELS = 63
_CONSTANTS: dict[str, Array] = {
    "int8/step": np.array(1 / 127, np.float32),
    "int8/zero": np.array(128, np.uint8),
    "int8/tiny": np.array(1e-6, np.float32),
    "int8/last_axis": np.array([-1], np.int64),
}
_RUNTIME = "com.microsoft"


def quantise(model: onnx.ModelProto) -> None:
    """Changes the model in place."""
    graph, opsets = model.graph, {each.domain: each.version for each in model.opset_import}
    stored = {tensor.name: tensor for tensor in graph.initializer}
    added: dict[str, Array] = dict(_CONSTANTS)
    nodes, scaled = [], set()
    for node in graph.node:
        weights = stored.get(node.input[1]) if node.op_type == "MatMul" else None
        if weights is None or weights.data_type != onnx.TensorProto.FLOAT or len(weights.dims) != 2:
            nodes.append(node)
            continue
        (values, name), (product,) = node.input, node.output
        numbers = to_array(weights)
        added[f"{name}/scale"] = scales = np.abs(numbers).max(axis=0).clip(min=1e-9) / WEIGHT_LEVELS
        added[f"{name}/int8"] = np.round(numbers / scales).astype(np.int8)
        if values not in scaled:
            scaled.add(values)
            nodes += _to_bytes(values, opsets.get("", 0))
        factors = [f"{values}/int8", f"{name}/int8", "int8/step", f"{name}/scale", "int8/zero"]
        nodes.append(make_node("MatMulIntegerToFloat", factors, [f"{product}/unit"], domain=_RUNTIME))
        nodes.append(make_node("Mul", [f"{product}/unit", f"{values}/scale"], [product]))
    used = {name for node in nodes for name in node.input}
    for index, name in reversed(list(enumerate(stored))):
        if f"{name}/int8" in added and name not in used:
            del graph.initializer[index]
    graph.initializer.extend(from_array(array, name) for name, array in added.items() if name in used)
    del graph.node[:]
    graph.node.extend(nodes)
    if _RUNTIME not in opsets:
        model.opset_import.append(make_opsetid(_RUNTIME, 1))


def _to_bytes(values: str, opset: int) -> list[onnx.NodeProto]:
    """Nodes that divide each token's values by the greatest of them, and round the result to bytes."""
    size, greatest, scale, inverse, unit = (
        f"{values}/{part}" for part in ("size", "greatest", "scale", "inverse", "divided")
    )
    return [
        make_node("Abs", [values], [size]),
        make_node("ReduceMax", [size, "int8/last_axis"], [greatest])
        if opset >= 18
        else make_node("ReduceMax", [size], [greatest], axes=[-1]),
        make_node("Add", [greatest, "int8/tiny"], [scale]),
        make_node("Reciprocal", [scale], [inverse]),
        make_node("Mul", [values, inverse], [unit]),
        make_node("QuantizeLinear", [unit, "int8/step", "int8/zero"], [f"{values}/int8"]),
    ]
