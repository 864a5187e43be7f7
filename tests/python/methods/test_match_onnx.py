"""tenscale.onnx.resize against ONNX Runtime, and against the specification's node tests."""

import warnings

import numpy as np
import pytest
import tenscale as ts
from sweeps import cases

onnx = pytest.importorskip("onnx", minversion="1.24")
onnxruntime = pytest.importorskip("onnxruntime", minversion="1.32")

TRANSFORMS = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_crop_and_resize",
]
MODES = [
    *[
        {"mode": "nearest", "nearest_mode": mode}
        for mode in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    ],
    {"mode": "linear"},
    {"mode": "cubic"},
    {"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1},
    *[
        {"mode": mode, "antialias": 1, "exclude_outside": outside}
        for mode in ("linear", "cubic")
        for outside in (0, 1)
    ],
]


def runtime(inputs, attributes):
    names = [name if name in inputs else "" for name in ("X", "roi", "scales", "sizes")]
    helper = onnx.helper
    described = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape
        )
        for name, value in inputs.items()
    ]
    result = helper.make_tensor_value_info("Y", onnx.TensorProto.FLOAT, None)
    graph = helper.make_graph(
        [helper.make_node("Resize", names, ["Y"], **attributes)], "resize", described, [result]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)[0]


def random_node(case, transform):
    inputs = {"X": case.floats(1, 2, *case.input)}
    attributes = {"coordinate_transformation_mode": transform}
    if case.scale:
        inputs["scales"] = np.float32([1, 1, *case.scale]) * np.float32([1, 1, 1.000001, 1.000001])
    elif case.rng.random() < 0.2 and min(case.size + case.input) > 8:
        inputs["sizes"] = np.int64(case.size)
        attributes |= {
            "axes": [2, 3],
            "keep_aspect_ratio_policy": str(case.rng.choice(["not_larger", "not_smaller"])),
        }
    else:
        inputs["sizes"] = np.int64([1, 2, *case.size])
    if transform == "tf_crop_and_resize":
        ends = case.rng.random((2, 2)) * 0.8 + [[-0.2], [0.4]]
        whole = np.empty((2, 0)) if "axes" in attributes else [[0, 0], [1, 1]]
        inputs["roi"] = np.float32(np.hstack([whole, ends]).ravel())
        attributes["extrapolation_value"] = 7.0
    return inputs, attributes


@pytest.mark.parametrize("mode", MODES, ids=str)
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_against_onnx_runtime(on, mode, transform):
    for case in cases(2):
        inputs, attributes = random_node(case, transform)
        expected = runtime(inputs, mode | attributes)
        # ONNX Runtime ignores the region of an axis that keeps its length.
        if "roi" in inputs and any(np.equal(expected.shape[2:], case.input)):
            continue
        got = on(ts.onnx.resize, inputs.pop("X"), **inputs, **mode, **attributes)
        tolerance = 0 if mode["mode"] == "nearest" else 2e-5
        np.testing.assert_allclose(
            got, expected, rtol=0, atol=tolerance, err_msg=f"{case} {inputs} {attributes}"
        )


@pytest.fixture(scope="module")
def node_tests():
    from onnx.backend.test.case import node

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return node.collect_testcases("Resize")


def test_every_node_test_of_the_specification(on, node_tests):
    assert len(node_tests) >= 39
    for test in node_tests:
        (node,) = test.model.graph.node
        attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        ((arrays, (expected,)),) = test.data_sets
        inputs = dict(zip(filter(None, node.input), arrays, strict=True))
        got = on(ts.onnx.resize, inputs.pop("X"), **inputs, **attributes)
        np.testing.assert_allclose(got, expected, rtol=test.rtol, atol=test.atol, err_msg=test.name)


def test_a_region_is_cut_even_if_the_length_stays(on):
    how = {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize"}
    got = on(ts.onnx.resize, np.arange(5.0), roi=[0.25, 0.75], sizes=[5], **how)
    assert got.tolist() == [1, 1.5, 2, 2.5, 3]


def test_the_transformation_that_only_opset_11_has(on):
    how = {"nearest_mode": "floor", "coordinate_transformation_mode": "tf_half_pixel_for_nn"}
    assert on(ts.onnx.resize, np.arange(7.0), sizes=[3], **how).tolist() == [1, 3, 5]


def test_a_box_is_a_region_and_has_a_gradient(on):
    method = "onnx.linear,coordinate_transformation_mode=tf_crop_and_resize,extrapolation_value=9"
    x = np.arange(5.0)
    np.testing.assert_allclose(on(ts.resize, x, 4, method, box=[(5, 3)]), [9, 4, 3, 2])
    np.testing.assert_allclose(
        on(ts.resize_backward, x[1:], 5, method, box=[(5, 3)]), [0, 0, 4, 3, 2]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one of scales and sizes"),
        (
            {
                "sizes": [3],
                "axes": [2],
                "roi": [0, 1e30],
                "coordinate_transformation_mode": "tf_crop_and_resize",
            },
            "box is",
        ),
        ({"sizes": [-3, 8], "axes": [2, 3], "keep_aspect_ratio_policy": "not_smaller"}, "negative"),
        ({"scales": [2, 2]}, "scales has 2 entries"),
        ({"scales": [2, 2, 2, 2]}, "1 to 3 axes"),
        ({"sizes": [3, 3], "axes": [2, -2]}, "twice"),
        ({"sizes": [3], "axes": [2], "mode": "area"}, "mode is 'area'"),
        ({"sizes": [3], "axes": [2], "nearest_mode": "up"}, "round_prefer_floor"),
        (
            {
                "sizes": [3],
                "axes": [2],
                "roi": [0],
                "coordinate_transformation_mode": "tf_crop_and_resize",
            },
            "roi has 1",
        ),
    ],
)
def test_bad_nodes_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        ts.onnx.resize(np.zeros((1, 1, 4, 4)), **arguments)
