"""This module loads a saved detector, which may be untrusted, without giving it access to files.

`tf.saved_model.load` would rebuild every object in the file and run their initialisers. Here the
weights are read as plain tensors, and only the graph of `detect` is imported, once each of its
operations is known to be arithmetic.
"""

from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow.python.framework.function_def_to_graph import function_def_to_graph_def

from breastcad.errors import InputError

ALLOWED_OPERATIONS = frozenset(
    """
    AddV2 AvgPool BiasAdd Cast CombinedNonMaxSuppression ConcatV2 Const Conv2D DivNoNan Exp
    ExpandDims Fill Floor FloorDiv FusedBatchNormV3 GatherNd GatherV2 Identity Log MatMul MaxPool
    Maximum Minimum Mul NoOp Pack Pad Pow Prod Range ReadVariableOp RealDiv Relu Reshape
    ResizeBilinear Rsqrt Shape Sigmoid Slice Softmax Split Sqrt StridedSlice Sub Tile TopKV2
    Transpose Unpack
    """.split()
)
"""The detector uses only these, with any backbone. None reads a file or calls another function."""
IMAGES = tf.TensorSpec((None, None, None, 3), tf.uint8)
OUTPUTS = ("boxes", "scores")


class SavedDetector(NamedTuple):
    weights: list[tf.Variable]
    detect: Callable[[Any], dict[str, tf.Tensor]]
    """This function maps a batch of RGB images to their `boxes` and `scores`."""


def load(folder: Path) -> SavedDetector:
    """Load the SavedModel in `folder`, or raise an InputError if it is damaged or unsafe."""
    with _naming_damage(folder):
        (saved,) = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs
        objects = saved.object_graph_def
        top = {
            child.local_name: objects.nodes[child.node_id] for child in objects.nodes[0].children
        }
        (name,) = top["detect"].function.concrete_functions
        (function,) = (f for f in saved.graph_def.library.function if f.signature.name == name)
        graph, outputs = _checked_graph(function, folder)
        weights = [tf.Variable(values, trainable=False) for values in read_weights(folder)]
        by_node = dict(zip((c.node_id for c in top["weights"].children), weights, strict=True))
        bound = [by_node[node] for node in objects.concrete_functions[name].bound_inputs]
        arguments = [f"{argument.name}:0" for argument in function.signature.input_arg]

        def detect(images: tf.Tensor) -> dict[str, tf.Tensor]:
            handles = [tf.convert_to_tensor(weight.handle) for weight in bound]
            inputs = dict(zip(arguments, [images, *handles], strict=True))
            found = tf.graph_util.import_graph_def(graph, inputs, outputs)
            return dict(zip(OUTPUTS, found, strict=True))

        traced = tf.function(detect, [IMAGES], autograph=False)
        traced.get_concrete_function()
        return SavedDetector(weights, traced)


def read_weights(folder: Path) -> list[NDArray[np.float32]]:
    """Return the saved weights in the network's order. TensorFlow verifies each one's checksum."""
    # TensorFlow would read brackets in the path as a glob pattern, so the path is made relative.
    with _naming_damage(folder), chdir(folder):
        reader = tf.train.load_checkpoint("variables/variables")
        count = sum(key.startswith("weights/") for key in reader.get_variable_to_shape_map())
        keys = (f"weights/{number}/.ATTRIBUTES/VARIABLE_VALUE" for number in range(count))
        return [np.asarray(reader.get_tensor(key), np.float32) for key in keys]


def _checked_graph(function: Any, folder: Path) -> tuple[tf.compat.v1.GraphDef, list[str]]:
    """Return a function's graph and its outputs' names, if all its operations are allowed."""
    if others := sorted({node.op for node in function.node_def} - ALLOWED_OPERATIONS):
        raise InputError(
            f"The detector in {folder} was not run: it holds operations that breastcad never saves "
            f"({', '.join(others[:5])}). Get the model again from a source that you trust."
        )
    graph, flat_names = function_def_to_graph_def(function)
    graph.ClearField("library")
    for node in graph.node:
        node.device = ""
        # Private attributes could choose another kernel or compiler for an allowed operation.
        for key in [key for key in node.attr if key.startswith("_")]:
            del node.attr[key]
    return graph, [flat_names[function.ret[each.name]] for each in function.signature.output_arg]


@contextmanager
def _naming_damage(folder: Path) -> Iterator[None]:
    """Turn the errors of reading a saved detector into an InputError that names its folder."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"The detector in {folder} cannot be read: {error.strerror}. Copy it again."
        ) from error
    except (
        DecodeError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
        tf.errors.OpError,
    ) as error:
        raise InputError(f"The detector in {folder} is damaged. Copy it again.") from error
