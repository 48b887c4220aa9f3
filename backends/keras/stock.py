"""The configs that may be built without trust: of Keras's own parts that hold no code and name no file.

Keras's safe mode is not enough, as it lets a config import modules and read files. So all that a config
names is checked against these lists before Keras sees it.
"""

import inspect
import sys
from typing import Any

import keras

from nature_dqn.errors import printable

# Left out on purpose: Lambda, TFSMLayer, TorchModuleWrapper, JaxLayer, FlaxLayer, and the layers for text.
_LAYERS = frozenset(
    """
    Functional Model Sequential InputLayer Pipeline Identity
    Dense EinsumDense TernaryDense Embedding ReversibleEmbedding Masking
    Activation ELU LeakyReLU PReLU ReLU Softmax
    Add Average Concatenate Dot Maximum Minimum Multiply Subtract
    Attention AdditiveAttention GroupedQueryAttention GroupQueryAttention MultiHeadAttention
    BatchNormalization GroupNormalization LayerNormalization RMSNormalization SpectralNormalization
    UnitNormalization ActivityRegularization AlphaDropout Dropout GaussianDropout GaussianNoise
    Flatten Permute RepeatVector Reshape
    Bidirectional GRU GRUCell LSTM LSTMCell RNN SimpleRNN SimpleRNNCell StackedRNNCells TimeDistributed
    CategoryEncoding CenterCrop Discretization HashedCrossing Hashing IntegerLookup MelSpectrogram
    Normalization Rescaling Resizing STFTSpectrogram
    AugMix AutoContrast ContrastLimitedAdaptiveHistogramEqualization CutMix Equalization MixUp RandAugment
    RandomBrightness RandomColorDegeneration RandomColorJitter RandomContrast RandomCrop
    RandomElasticTransform RandomErasing RandomFlip RandomGaussianBlur RandomGrayscale RandomHue RandomInvert
    RandomPerspective RandomPosterization RandomRotation RandomSaturation RandomSharpness RandomShear
    RandomTranslation RandomZoom Solarization
    """.split()  # noqa: SIM905  A list would take a line for each
)
_LAYERS_OF_EACH_RANK = frozenset(
    name.format(rank)
    for rank in ("1D", "2D", "3D")
    for name in """
    Conv{} Conv{}Transpose ConvLSTM{} DepthwiseConv{} SeparableConv{}
    AdaptiveAveragePooling{} AdaptiveMaxPooling{} AveragePooling{} GlobalAveragePooling{} GlobalMaxPooling{}
    MaxPooling{} Cropping{} SpatialDropout{} UpSampling{} ZeroPadding{}
    """.split()  # noqa: SIM905
)
_POLICIES = frozenset({"DTypePolicy", "FloatDTypePolicy", "Policy"})
_PLAIN_VALUES = frozenset(
    {"__keras_tensor__", "__tensor__", "__numpy__", "__tuple__", "__slice__", "__ellipsis__"}
)
_WEIGHT_HELPERS = frozenset(
    name
    for module in (keras.initializers, keras.regularizers, keras.constraints)
    for name, member in vars(module).items()
    if inspect.isclass(member)
)
_CLASSES = _LAYERS | _LAYERS_OF_EACH_RANK | _POLICIES | _WEIGHT_HELPERS
_CLASS_MODULES = frozenset(
    {
        "keras",
        "keras.models",
        "keras.layers",
        "keras.initializers",
        "keras.regularizers",
        "keras.constraints",
        "keras.dtype_policies",
        "keras.src.models.functional",
    }
)
_FUNCTION_MODULES = {"keras.activations": keras.activations, "keras.ops": keras.ops}


def foreign_part(config: Any) -> str | None:
    """Name the first part of a parsed config that is not allowed, or return None if it is all stock."""
    waiting = [config]
    while waiting:
        item = waiting.pop()
        if isinstance(item, list | tuple):
            waiting += item
        elif isinstance(item, dict):
            if "class_name" in item and not _is_allowed(item):
                name = item.get("config") if item["class_name"] == "function" else item["class_name"]
                return printable(name)[:100]
            if isinstance(item.get("vocabulary"), str):
                return "a vocabulary file"
            waiting += item.values()
    return None


def _is_allowed(item: dict[str, Any]) -> bool:
    name = item["class_name"]
    module = item.get("module", "keras")  # Keras 2 wrote none, and then only Keras's own classes are searched
    if not isinstance(name, str) or not isinstance(module, str):
        return False
    if name in _PLAIN_VALUES:
        return True
    if name == "function":
        function = item.get("config")
        is_known = module in _FUNCTION_MODULES and function in dir(_FUNCTION_MODULES[module])
        return is_known and item.get("registered_name") in (None, "function", function)
    if item.get("registered_name") not in (None, name):
        return False
    if module.startswith("keras.src.ops."):
        return _is_operation(module, name)
    return module in _CLASS_MODULES and name in _CLASSES


def _is_operation(module: str, name: str) -> bool:
    """Keras has loaded all its operations, so this imports nothing."""
    found = vars(sys.modules[module]).get(name) if module in sys.modules else None
    return (
        inspect.isclass(found)
        and issubclass(found, keras.Operation)
        and not issubclass(found, keras.Layer | keras.Function)
        and found.__module__ == module
    )
