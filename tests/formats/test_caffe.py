import numpy as np
import pytest
from formats.samples import LEGACY, STATES, assert_gives, convolve, written
from support import DATA

import nature_dqn as dqn
from nature_dqn.formats.caffe.schema import Net, type_of

pytestmark = pytest.mark.usefixtures("in_process")
BINARY = "caffe_nature.caffemodel"


@pytest.mark.parametrize("case", ["mario_narrow", "mario_narrow_lrmult", "simple"])
def test_the_masked_nets_of_other_sizes(tmp_path, case):
    recorded = np.load(DATA / "caffe" / f"{case}.npz")
    names = (key.split(".") for key in recorded if key.startswith("init."))
    arrays = {
        f"data/{layer}/{int(role == 'bias')}": recorded[f"init.{layer}.{role}"] for _, layer, role in names
    }
    path, prototxt = written(tmp_path / "net", arrays), DATA / "caffe" / f"{case}.prototxt"
    assert_gives(path, recorded["q_values"], recorded["frames"][0], architecture=prototxt)


def test_a_leaky_net_with_phases_pooling_and_batch_normalization(tmp_path):
    rng = np.random.default_rng(0)
    kernel, last = rng.normal(0, 0.2, (2, 4, 8, 8)), rng.normal(0, 0.1, (3, 200))
    mean, variance, gamma, beta = rng.uniform(0.5, 2, (4, 2)) * [[1], [1], [-1], [1]]
    blobs = {"conv": [kernel], "norm": [3 * mean, 3 * variance, [3.0]], "scale": [gamma, beta], "ip": [last]}
    (tmp_path / "net.prototxt").write_text("""
        layer { name: "frames" type: "MemoryData" top: "x" top: "labels" include { phase: TRAIN }
                memory_data_param { batch_size: 32 channels: 4 height: 84 width: 84 } }
        layer { name: "frames" type: "MemoryData" top: "x" top: "labels" include { phase: TEST }
                memory_data_param { batch_size: 1 channels: 4 height: 84 width: 84 } }
        layer { name: "conv" type: "Convolution" bottom: "x" top: "c"
                convolution_param { num_output: 2 kernel_size: 8 stride: 4 bias_term: false } }
        layer { name: "norm" type: "BatchNorm" bottom: "c" top: "c" }
        layer { name: "scale" type: "Scale" bottom: "c" top: "c" scale_param { bias_term: true } }
        layer { name: "relu" type: "ReLU" bottom: "c" top: "c" relu_param { negative_slope: 0.01 } }
        layer { name: "pool" type: "Pooling" bottom: "c" top: "p" pooling_param { kernel_size: 3 stride: 2 } }
        layer { name: "ip" type: "InnerProduct" bottom: "p" top: "q"
                inner_product_param { num_output: 3 bias_term: false } }
        layer { name: "mask" type: "Eltwise" bottom: "q" bottom: "filter" top: "masked"
                include { phase: TRAIN } eltwise_param { operation: PROD } }
    """)
    sums = convolve(STATES / 255, kernel, np.zeros(2), 4) - convolve(STATES / 255, -kernel, np.zeros(2), 4)
    normal = ((sums.transpose(0, 2, 3, 1) - mean) / np.sqrt(variance + 1e-5) * gamma + beta).transpose(
        0, 3, 1, 2
    )
    leaky = np.maximum(normal, 0.01 * normal)
    # Caffe rounds up, so the last of the 10 windows hangs over the edge.
    pooled = [
        [leaky[:, :, y : y + 3, x : x + 3].max((2, 3)) for x in range(0, 20, 2)] for y in range(0, 20, 2)
    ]
    arrays = {f"data/{name}/{index}": array for name in blobs for index, array in enumerate(blobs[name])}
    expected = np.transpose(pooled, (2, 3, 0, 1)).reshape(8, -1) @ last.T
    assert_gives(written(tmp_path / "net", arrays), expected, architecture=tmp_path / "net.prototxt")


def test_the_layers_of_2014(tmp_path):
    new, old = Net.FromString((LEGACY / BINARY).read_bytes()), Net(name="old", input=["frames"])
    numbers = {type_of(Net().layers.add(type=number)): number for number in range(40)}
    for layer in new.layer[1:]:
        options = {
            name: getattr(layer, name) for name in ("convolution_param", "inner_product_param", "power_param")
        }
        copy = old.layers.add(
            name=layer.name, type=numbers[layer.type], bottom=layer.bottom, top=layer.top, **options
        )
        for blob in layer.blobs:
            num, channels, height, width = [1, 1, 1, *blob.shape.dim][-4:]
            copy.blobs.add(num=num, channels=channels, height=height, width=width, data=blob.data)
    (tmp_path / "old").write_bytes(old.SerializeToString())
    assert_gives(tmp_path / "old", BINARY)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('type: "ReLU"', 'type: "LRN"', "'conv1_relu' is a LRN"),
        ('type: "ReLU"', 'type: "Pooling" pooling_param { pool: AVE kernel_size: 2 }', "is an average"),
        ("scale: 0.0039", "power: 2 scale: 0.0039", "'scaled' is a Power"),
        ("stride: 4", "stride: 4 group: 2", "grouped"),
        ("num_output: 16", "num_output: 17", "do not fit"),
        ('name: "ip1"', 'name: "fc"', "'fc' has 0 arrays"),
        ("layer {", "layer {{", "not a Caffe prototxt"),
    ],
)
def test_what_is_not_supported_is_named(tmp_path, old, new, cause):
    (tmp_path / "net").write_text((LEGACY / "caffe_nature.prototxt").read_text().replace(old, new))
    with pytest.raises(dqn.InputError, match=cause):
        dqn.load_network(LEGACY / BINARY, architecture=tmp_path / "net")
