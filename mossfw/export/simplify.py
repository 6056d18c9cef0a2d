"""Makes a graph shorter. At these sizes a node's overhead outweighs its arithmetic."""

from onnx import ModelProto
from onnx_ir.passes.common import IdentityEliminationPass
from onnxscript import ir
from onnxscript.optimizer import optimize, remove_unused_nodes
from onnxscript.rewriter import RewriteRule, rewrite

from mossfw.export.fragments import IR_VERSION, subgraphs

# Whole weight matrices are to be folded, which the optimiser's own limits do not allow.
_FOLDED_SIZE = 1 << 24
# Indexing exports with reshapes that change nothing.
_FLAT_RESHAPE = RewriteRule(
    lambda op, x, shape: op.Reshape(x, shape, _outputs=["y"]),
    lambda op, x, **_: op.Identity(x),
    lambda _, x, y, **__: all(v.shape is not None and len(v.shape) == 1 for v in (x, y)),
)


def simplified(model: ir.Model) -> ModelProto:
    optimize(model, input_size_limit=_FOLDED_SIZE, output_size_limit=_FOLDED_SIZE)
    rewrite(model, [_FLAT_RESHAPE])
    IdentityEliminationPass()(model)
    remove_unused_nodes(model)
    proto = ir.to_proto(model)
    proto.ir_version = IR_VERSION
    # PyTorch and the optimiser note source paths and stack traces on everything.
    del proto.metadata_props[:]
    for graph in subgraphs(proto.graph):
        del graph.value_info[:]
        for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
            del part.metadata_props[:]
    return proto
