"""The Backend protocol, on two Keras models and an optimizer."""

from collections.abc import Sequence
from functools import partial

import keras
import numpy as np
from keras import ops

from nature_dqn.agent.backend import LossBatch, Losses, Net, OptimizerState, OwnLoss
from nature_dqn.arrays import Array, Floats
from nature_dqn.machine.anticipation import Anticipation
from nature_dqn.network.architecture import IMAGE_NORM, KERAS_MODEL, LAYER_NORM, PRELU, Architecture, Noise
from nature_dqn.network.own import OwnArchitecture
from nature_dqn.settings import SolverSettings

from .chain import Chain
from .framework import Function, Tensor, start_framework
from .network import Network
from .own_network import OwnNetwork
from .state import without_side_effects
from .update import Gradient, Update


class KerasBackend:
    features = frozenset({LAYER_NORM, IMAGE_NORM, PRELU, KERAS_MODEL})

    def __init__(self, architecture: Architecture, settings: SolverSettings) -> None:
        self._architecture = architecture
        self._dtype = "float64" if settings.float64 else "float32"
        self._framework = framework = start_framework(settings)
        online, target = self._two_networks()
        self._nets: dict[Net, Network] = {"online": online, "target": target}
        self._update = update = Update(architecture, settings, framework, online, target)

        # The user's code may read the batch size from a shape, so it is compiled for each size.
        self._any_batch = not isinstance(architecture, OwnArchitecture)
        self._outputs = {name: self._compile_query(net.outputs, net) for name, net in self._nets.items()}
        self._activations = self._compile_query(online.activations, online)
        self._named_gradient = framework.compile(
            update.named_gradient, update.online_variables, any_batch=self._any_batch
        )
        self._own_gradients: dict[int, Function] = {}  # by the loss's id()
        self._step = framework.compile(update.step, (), update.trainable + update.optimizer.variables)
        self._gradient = Anticipation(self._find_gradient, settings.thread_count)

        # Each network keeps its own random numbers.
        triples = zip(architecture.parameters, target.variables, online.variables, strict=True)
        self._copied = [(to, source) for parameter, to, source in triples if not parameter.is_seed]
        self._blend = framework.compile(self._move_target, online.variables, [to for to, _ in self._copied])

    def _two_networks(self) -> tuple[Network, Network]:
        architecture = self._architecture
        doubles = self._framework.doubles_single_state
        if isinstance(architecture, OwnArchitecture):
            return OwnNetwork.pair(architecture, self._dtype, doubles)
        return Chain(architecture, self._dtype, doubles), Chain(architecture, self._dtype, doubles)

    def _compile_query(self, function: Function, net: Network) -> Function:
        variables = net.model.variables

        def query(states: Tensor) -> Tensor:
            with without_side_effects(variables):
                return function(states)

        return self._framework.compile(query, variables, any_batch=self._any_batch)

    def _fed(self, array: Array) -> Array:
        return array if array.dtype == np.uint8 else np.asarray(array, self._dtype)

    def outputs(self, states: Array, net: Net = "online") -> Floats:
        return np.array(self._outputs[net](self._fed(states)))

    def activations(self, states: Array) -> dict[str, Floats]:
        tops = map(np.array, self._activations(self._fed(states)))
        return dict(zip(self._architecture.layer_names, tops, strict=True))

    def anticipate(self, states: Array, filter: Floats, target: Floats, sample_weights: Floats) -> None:
        self._gradient.start(states, filter, target, sample_weights)

    def update(
        self, states: Array, filter: Floats, target: Floats, sample_weights: Floats, learning_rate: float
    ) -> Losses:
        inputs = states, filter, target, sample_weights
        found = self._gradient.result(inputs, partial(self._apply, learning_rate))
        return Losses(float(found.loss), np.array(found.errors))

    def gradients(
        self, states: Array, filter: Floats, target: Floats, sample_weights: Floats
    ) -> list[Floats]:
        return self._for_each_parameter(self._find_gradient(states, filter, target, sample_weights).gradients)

    def own_update(self, loss: OwnLoss, batch: LossBatch, learning_rate: float) -> Losses:
        self._gradient.drop()
        found = self._find_own_gradient(loss, batch)
        self._apply(learning_rate, found)
        return Losses(float(found.loss), np.array(found.errors))

    def own_gradients(self, loss: OwnLoss, batch: LossBatch) -> list[Floats]:
        return self._for_each_parameter(self._find_own_gradient(loss, batch).gradients)

    def _find_gradient(self, *inputs: Array) -> Gradient:
        gradient: Gradient = self._named_gradient(*map(self._fed, inputs))
        return gradient

    def _find_own_gradient(self, loss: OwnLoss, batch: LossBatch) -> Gradient:
        if id(loss) not in self._own_gradients:
            differentiate = partial(self._update.own_gradient, loss)
            self._own_gradients[id(loss)] = self._framework.compile(differentiate, self._update.all_variables)
        fed = LossBatch(
            states=self._fed(batch.states),
            actions=np.asarray(batch.actions, np.int32),
            returns=np.asarray(batch.returns, self._dtype),
            discounts=np.asarray(batch.discounts, self._dtype),
            next_states=self._fed(batch.next_states),
            weights=np.asarray(batch.weights, self._dtype),
            masks=np.asarray(batch.masks, bool),
            next_masks=np.asarray(batch.next_masks, bool),
        )
        gradient: Gradient = self._own_gradients[id(loss)](*fed)
        return gradient

    def _apply(self, learning_rate: float, found: Gradient) -> None:
        for place, value in found.changes.items():
            self._update.all_variables[place].assign(value)
        self._step(np.asarray(learning_rate, self._dtype), *found.gradients)

    def _for_each_parameter(self, tensors: Sequence[Tensor]) -> list[Floats]:
        """Return the trainable parameters' tensors in the neutral layout, with zeros for the others."""
        arrays = (self._nets["online"].to_neutral(np.asarray(tensor)) for tensor in tensors)
        return [
            next(arrays) if parameter.trainable else np.zeros(parameter.shape, self._dtype)
            for parameter in self._architecture.parameters
        ]

    def get_weights(self, net: Net = "online") -> list[Floats]:
        return self._nets[net].get_weights()

    def set_weights(self, weights: Sequence[Floats], net: Net = "online") -> None:
        self._to_change(net).set_weights(weights)

    def copy_to_target(self) -> None:
        for target, online in self._copied:
            target.assign(ops.copy(online))

    def blend_into_target(self, tau: float) -> None:
        self._blend(np.asarray(tau, self._dtype))

    def _move_target(self, tau: Tensor) -> None:
        for target, online in self._copied:
            if keras.backend.is_float_dtype(target.dtype):
                target.assign_add(tau * (online - target))
            else:  # such as a counter
                target.assign(ops.copy(online))

    def set_noise(self, noise: Noise, net: Net = "online") -> None:
        self._to_change(net).set_noise(noise)

    def _to_change(self, net: Net) -> Network:
        if net == "online":
            self._gradient.drop()
        return self._nets[net]

    def get_optimizer_state(self) -> OptimizerState:
        optimizer = self._update.optimizer
        averages = {name: self._for_each_parameter(values) for name, values in optimizer.averages.items()}
        return OptimizerState(int(optimizer.iterations), averages)

    def set_optimizer_state(self, state: OptimizerState) -> None:
        optimizer = self._update.optimizer
        optimizer.iterations.assign(state.updates)
        for name, variables in optimizer.averages.items():
            pairs = zip(self._architecture.parameters, state.averages[name], strict=True)
            arrays = [array for parameter, array in pairs if parameter.trainable]
            for variable, array in zip(variables, arrays, strict=True):
                variable.assign(self._nets["online"].from_neutral(array))

    def platform(self) -> dict[str, str]:
        return {"keras": keras.__version__, **self._framework.platform()}
