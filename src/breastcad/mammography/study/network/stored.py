"""This module reads a trained network's weights back from its LiteRT file, for fine-tuning.

A model therefore needs no second copy of its weights, and one of format 2 can be fine-tuned too.
"""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from breastcad.mammography.prepare.filters import FloatImage
from breastcad.mammography.prepare.network.maps import Map

Layers = list[tuple[FloatImage, FloatImage]]
"""Layers list the kernel and bias of each layer of one network, in order, with Keras's axes."""

OPERATORS = schema.BuiltinOperator
WEIGHTED = (OPERATORS.CONV_2D, OPERATORS.DEPTHWISE_CONV_2D, OPERATORS.FULLY_CONNECTED)


def stored_members(content: bytes) -> dict[str, list[Layers]]:
    """Return each stage's ensemble members from a LiteRT file, keyed by the stage's input name."""
    model, stages = schema.ModelT.InitFromPackedBuf(content, 0), {}
    for signature in model.signatureDefs:
        graph = model.subgraphs[signature.subgraphIndex]
        # The last layer's further outputs served training alone.
        used = graph.tensors[signature.outputs[0].tensorIndex].shape[-1]
        stages[signature.inputs[0].name.decode()] = [
            [*hidden, (kernel[..., :used], bias[:used])]
            for *hidden, (kernel, bias) in _members(model, graph)
        ]
    return stages


def with_cancer_maps(detector: Layers) -> Layers:
    """Add the cancer and lesion maps to a detector that lacks them.

    The cancer map starts as a mix of the mass and malignancy logits, and the lesion map as a
    multiple of the mass logit.
    """
    *hidden, (kernel, bias) = detector
    if len(bias) == len(Map):
        return detector
    mixing = np.eye(Map.CANCER, len(Map), dtype=np.float32)
    mixing[[Map.MASS, Map.SUSPICIOUS], Map.CANCER], mixing[Map.MASS, Map.LESION] = 0.7, 0.5
    return [*hidden, (kernel @ mixing, bias @ mixing)]


def _members(model: Any, graph: Any) -> list[Layers]:
    """Split a graph's layers into ensemble members. A layer that follows no other starts one."""
    members: list[Layers] = []
    member_of: dict[int, Layers] = {}
    stored_as: dict[int, int] = {}

    def constant(index: int) -> FloatImage:
        tensor = graph.tensors[stored_as.get(index, index)]
        kind = np.float16 if tensor.type == schema.TensorType.FLOAT16 else np.float32
        values = np.frombuffer(model.buffers[tensor.buffer].data, kind)
        return values.reshape(tensor.shape).astype(np.float32)

    for operator in graph.operators:
        code, inputs = model.operatorCodes[operator.opcodeIndex].builtinCode, operator.inputs
        member = next((member_of[index] for index in inputs if index in member_of), None)
        if code == OPERATORS.DEQUANTIZE:
            stored_as[operator.outputs[0]] = inputs[0]
        elif code in WEIGHTED:
            if member is None:
                members.append(member := [])
            kernel = np.moveaxis(constant(inputs[1]), 0, -1)
            # The converter leaves out a dense layer's bias if it is zero.
            has_bias = len(inputs) > 2 and inputs[2] >= 0
            bias = constant(inputs[2]) if has_bias else np.zeros(kernel.shape[-1], np.float32)
            member.append((kernel, bias))
        if member is not None:
            member_of[operator.outputs[0]] = member
    return members
