"""Keras files unlike the recorded ones: edited copies, and models saved by the installed Keras."""

import base64
import marshal

import numpy as np
import pytest
from formats.samples import LEGACY, STATES, VECTORS, assert_gives, edited, with_layers

import nature_dqn as dqn
from nature_dqn.formats.keras import bytecode

pytestmark = pytest.mark.usefixtures("in_process")
PLAIN, MASKED = "keras2.2_channels_last_model.h5", "keras2.2_lambda_mask_model.h5"
TWO_STREAMS = "keras2.2_two_stream_dueling_model.h5"


def dumped(function):
    return [base64.b64encode(marshal.dumps(function.__code__)).decode(), None, None]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"activation": "mine"}, "'conv2d_2' is a 'mine' activation"),
        ({"dilation_rate": [2, 2]}, "dilated"),
        ({"padding": "full"}, "border mode 'full'"),
        ({"strides": [1, 1]}, "reads 392 values"),
    ],
)
def test_an_unsupported_option_is_named(tmp_path, change, cause):
    with pytest.raises(dqn.InputError, match=cause):
        dqn.load_network(with_layers(PLAIN, tmp_path, lambda layers: layers[1]["config"].update(change)))


@pytest.mark.parametrize("kind", ["MyLayer", "TFSMLayer", "Lambda"])
@pytest.mark.parametrize("position", [0, 1, 5, 6])
def test_an_unsupported_layer_is_named(tmp_path, kind, position):
    layer = {"class_name": kind, "config": {"name": "odd", "function": "some_function"}}
    with pytest.raises(dqn.InputError, match=f"'odd' is a {kind}"):
        dqn.load_network(with_layers(PLAIN, tmp_path, lambda layers: layers.insert(position, layer)))


@pytest.mark.parametrize("name", ["average_pooling2d_1", "leaky_re_lu_1", "selu_1", "lambda_1"])
def test_an_unsupported_layer_is_named_among_bare_weights(tmp_path, name):
    def insert(file):
        file.create_group(name).attrs["weight_names"] = []
        first, *rest = file.attrs["layer_names"]
        file.attrs["layer_names"] = [first, name.encode(), *rest]

    with pytest.raises(dqn.InputError, match=name):
        dqn.load_network(edited("keras1.2_theano_th_weights.h5", tmp_path, insert))


def test_a_whole_model_without_its_config_reads_as_bare_weights(tmp_path):
    for name, hints in {
        TWO_STREAMS: {"flatten": "hwc", "dueling": "avg"},
        "keras1.2_theano_th_same_model.h5": {},
    }.items():
        assert_gives(edited(name, tmp_path, lambda file: file.attrs.pop("model_config")), name, **hints)


def test_a_permute_on_theano_does_not_give_the_flatten_order(tmp_path):
    path = edited("kerasrl_weights.h5f", tmp_path, lambda file: file.attrs.create("backend", "theano"))
    with pytest.raises(ValueError, match="flatten="):
        dqn.load_network(path)


def test_a_last_lambda_need_not_be_a_dueling_head():
    path = LEGACY / "kerasrl_dueling_avg_weights.h5f"
    assert dqn.load_network(path, dueling="none").q_values(STATES).shape == (8, 5)


def test_a_dueling_head_of_tensorflow_operations_states_its_kind(tmp_path):
    def operation(name, function, source, **keywords):
        config = {"name": name, "function": function}
        return {
            "class_name": "TFOpLambda",
            "name": name,
            "config": config,
            "inbound_nodes": [[source, 0, 0, keywords]],
        }

    def rewrite(layers):
        layers[-1:] = [
            operation("mean", "math.reduce_mean", "dense_4", axis=1, keepdims=True),
            operation("centred", "math.subtract", "dense_4", y=["mean", 0, 0]),
            operation("lambda_1", "__operators__.add", "dense_2", y=["centred", 0, 0]),
        ]

    assert_gives(with_layers(TWO_STREAMS, tmp_path, rewrite), TWO_STREAMS)


@pytest.mark.parametrize(
    ("function", "line"),
    [
        (lambda x: x / 256, (1 / 256, 0)),
        (lambda x: 0.5 * x, (0.5, 0)),
        (lambda x: (x - 128.0) / 64, (1 / 64, -2)),
        (lambda x: K.cast(x, "float32") / 4, (0.25, 0)),  # noqa: F821
        (lambda x: K.cast(x / 4, "int32"), None),  # noqa: F821
        (lambda x: K.sqrt(x) / 4, None),  # noqa: F821
        (lambda x: x * x, None),
        (lambda x: 255 / x, None),
        (lambda x: x // 255, None),
        (lambda x: x[:, ::-1] / 255, None),
    ],
)
def test_arithmetic_is_read_from_bytecode(function, line):
    code = bytecode.read_code(dumped(function))
    assert (code and bytecode.affine(code)) == line


def test_python_2_bytecode_as_keras_1_stored_it():
    instructions = b"|\0\0d\1\0\x15S"  # x / the second constant
    code = b"c" + bytes(16) + b"s\x08\0\0\0" + instructions + b"(\2\0\0\0Ni\xff\0\0\0(\0\0\0\0"
    assert bytecode.affine(bytecode.read_code([code.decode("raw_unicode_escape"), None, None])) == (
        1 / 255,
        0,
    )


def test_a_lambda_is_never_run(tmp_path):
    marker = tmp_path / "ran"
    function = eval(f"lambda x: open({str(marker)!r}, 'w') and x / 255")
    path = with_layers(MASKED, tmp_path, lambda layers: layers[1]["config"].update(function=dumped(function)))
    with pytest.raises(ValueError, match="'lambda_1' is a Lambda.*input_scale="):
        dqn.load_network(path)
    assert_gives(path, MASKED, input_scale=1 / 255)
    assert not marker.exists()


@pytest.fixture(scope="module")
def keras():
    import keras

    return keras


def randomised(model):
    rng = np.random.default_rng(0)
    model.set_weights([rng.normal(0, np.prod(w.shape[:-1]) ** -0.5, w.shape) for w in model.get_weights()])
    return model


def trunk(keras, frames):
    x = keras.layers.Conv2D(3, 8, 4, activation="relu")(frames)
    return keras.layers.Flatten()(keras.layers.Conv2D(5, 4, 2, activation="relu")(x))


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_an_odd_sequential_model(keras, tmp_path, suffix):
    layers = keras.layers
    inner = [layers.Conv2D(2, (5, 3), (3, 2)), layers.ReLU(), layers.ZeroPadding2D(((1, 0), (2, 3)))]
    model = keras.Sequential(
        [
            keras.Input((3, 40, 31)),
            layers.Lambda(lambda x: x / 127.5 - 1),
            layers.Permute((3, 2, 1)),
            keras.Sequential([*inner, layers.Conv2D(2, 2)]),
            layers.Conv2D(4, (4, 3), 2, padding="same", use_bias=False, activation="relu"),
            layers.Flatten(),
            *(layers.Dense(5, activation="relu") for _ in range(11)),
            layers.Dropout(0.5),
            layers.Dense(5),
        ]
    )
    states = STATES[:, :3, 30:70, 20:51]
    randomised(model).save(tmp_path / f"model{suffix}")
    assert_gives(tmp_path / f"model{suffix}", np.asarray(model(states.astype("float32"))), states)


@pytest.mark.parametrize("kind", ["avg", "max"])
def test_a_dueling_model_in_each_form(keras, tmp_path, kind):
    frames = keras.Input((84, 84, 4))
    features = trunk(keras, frames / 255)
    value, advantage = (
        keras.layers.Dense(units)(keras.layers.Dense(6, activation="relu")(features)) for units in (1, 3)
    )
    baseline = {"avg": keras.ops.mean, "max": keras.ops.max}[kind](advantage, axis=1, keepdims=True)
    model = randomised(keras.Model(frames, value + (advantage - baseline)))
    expected = np.asarray(model(STATES.transpose(0, 2, 3, 1).astype("float32")))
    model.save(tmp_path / "model.keras")
    model.save_weights(tmp_path / "bare.weights.h5")
    (tmp_path / "model.json").write_text(model.to_json())
    assert_gives(tmp_path / "model.keras", expected)
    assert_gives(tmp_path / "bare.weights.h5", expected, architecture=tmp_path / "model.json")
    assert_gives(tmp_path / "bare.weights.h5", expected, flatten="hwc", dueling=kind)


def test_a_policy_gives_its_logits_and_says_so(keras, tmp_path, caplog):
    frames = keras.Input((84, 84, 4))
    hidden = keras.layers.Dense(7, activation="relu")(trunk(keras, frames))
    logits = keras.layers.Dense(4)(hidden)
    model = randomised(keras.Model(frames, [keras.layers.Dense(1)(hidden), keras.layers.Softmax()(logits)]))
    model.save(tmp_path / "a3c.h5")
    assert_gives(
        tmp_path / "a3c.h5", np.asarray(keras.Model(frames, logits)(STATES.transpose(0, 2, 3, 1) / 255))
    )
    assert "not a Q-network" in caplog.text


@pytest.mark.parametrize("hints", [{}, {"input_size": "80x80"}])
def test_same_padding_throughout_at_80x80(keras, tmp_path, hints):
    layers = keras.layers
    convolutions = [
        layers.Conv2D(3, *window, "same", activation="relu") for window in ((8, 4), (4, 2), (3, 1))
    ]
    model = randomised(
        keras.Sequential([keras.Input((80, 80, 4)), *convolutions, layers.Flatten(), layers.Dense(2)])
    )
    model.save_weights(tmp_path / "flappy.weights.h5")
    states = STATES[:, :, :80, :80]
    expected = np.asarray(model(states.transpose(0, 2, 3, 1) / 255))
    assert_gives(tmp_path / "flappy.weights.h5", expected, states, flatten="hwc", **hints)


def test_bare_weights_whose_names_show_pooling_and_a_leak(keras, tmp_path):
    layers = keras.layers
    blocks = [
        layer
        for _ in range(2)
        for layer in (layers.Conv2D(2, 3), layers.LeakyReLU(0.1), layers.MaxPooling2D())
    ]
    model = randomised(
        keras.Sequential([keras.Input((84, 84, 4)), *blocks, layers.Flatten(), layers.Dense(3)])
    )
    model.save(tmp_path / "model.h5")
    path = edited(tmp_path / "model.h5", tmp_path, lambda file: file.attrs.pop("model_config"))
    expected = np.asarray(model(STATES.transpose(0, 2, 3, 1) / 255))
    assert_gives(path, expected, flatten="hwc", activation="leaky0.1", input_size=84)


def test_vectors_with_batch_normalization_and_a_critic(keras, tmp_path):
    layers = keras.layers
    hidden = [layers.Dense(5, activation="elu"), layers.BatchNormalization(scale=False)]
    model = keras.Sequential([keras.Input((4,)), layers.BatchNormalization(), *hidden, layers.Dense(2)])
    randomised(model).set_weights([np.abs(w) if w.ndim == 1 else w for w in model.get_weights()])
    model.save(tmp_path / "model.keras")
    assert_gives(tmp_path / "model.keras", np.asarray(model(VECTORS)), VECTORS)
    model.add(layers.Dense(1))
    model.save(tmp_path / "model.keras")
    with pytest.raises(dqn.InputError, match="one output, so it is a critic"):
        dqn.load_network(tmp_path / "model.keras")


def test_yaml_runs_nothing_and_cannot_swell(tmp_path):
    yaml, weights = tmp_path / "model.yaml", LEGACY / PLAIN
    yaml.write_text(f"class_name: !!python/object/apply:os.mkdir [{tmp_path / 'ran'}]")
    with pytest.raises(dqn.InputError):
        dqn.load_network(weights, architecture=yaml)
    assert not (tmp_path / "ran").exists()
    yaml.write_text("name: &0 [1]\n" + "".join(f"k{n}: &{n + 1} [*{n}, *{n}]\n" for n in range(40)))
    with pytest.raises(dqn.InputError, match="limit of 100,000 values"):
        dqn.load_network(weights, architecture=yaml)


def test_weights_of_another_kind_of_layer_are_named(keras, tmp_path):
    layers = keras.layers
    model = keras.Sequential([keras.Input((8, 8, 1)), layers.Conv2D(2, 3), layers.PReLU(), layers.Flatten()])
    model.save_weights(tmp_path / "bare.weights.h5")
    with pytest.raises(dqn.InputError, match="p_re_lu"):
        dqn.load_network(tmp_path / "bare.weights.h5")


@pytest.mark.parametrize("form", ["model.keras", "model.h5", "bare"])
def test_prelu_and_layer_normalization(keras, tmp_path, form):
    layers = keras.layers
    first = [layers.Conv2D(3, 8, 4), layers.LayerNormalization(), layers.PReLU(shared_axes=[1, 2])]
    second = [layers.Conv2D(5, 4, 2), layers.PReLU(), layers.Flatten()]
    hidden = [
        layers.Dense(6, activation="relu"),
        layers.LayerNormalization(),
        layers.Dense(6),
        layers.PReLU(),
    ]
    if form != "bare":
        second.insert(1, layers.LayerNormalization(axis=[1, 2, 3], epsilon=0.1))
    model = randomised(
        keras.Sequential([keras.Input((84, 84, 4)), *first, *second, *hidden, layers.Dense(3)])
    )
    model.save(path := tmp_path / form.replace("bare", "model.h5"))
    if form == "bare":
        path = edited(path, tmp_path, lambda file: file.attrs.pop("model_config"))
    assert_gives(path, np.asarray(model(STATES.transpose(0, 2, 3, 1) / 255)), flatten="hwc")
