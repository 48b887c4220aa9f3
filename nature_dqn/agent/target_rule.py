"""Calls a target rule, and turns its result into the filter and the target that a backend takes."""

from typing import Any, NamedTuple

import numpy as np

from nature_dqn.arrays import Array, Bools, Floats
from nature_dqn.errors import InputError
from nature_dqn.network.architecture import Head
from nature_dqn.parts.plugged import Kind, Plugged

from .backend import Net
from .replay.batch import Batch, LegalActions


class Output(NamedTuple):
    """An argument of a target rule: one network's outputs, for the states or the next states."""

    name: str
    net: Net
    is_of_next_states: bool

    def states_in(self, batch: Batch) -> Array:
        return batch.next_states if self.is_of_next_states else batch.states


OUTPUTS = (
    Output("q", "online", is_of_next_states=False),
    Output("next_q", "online", is_of_next_states=True),
    Output("target_q", "target", is_of_next_states=False),
    Output("next_target_q", "target", is_of_next_states=True),
)
TARGET_RULE = Kind("target_rule", (*(output.name for output in OUTPUTS), "mask", "next_mask"), "the batch")


class TargetRule:
    """Without a target network, `bootstrap_net` is the online one."""

    def __init__(self, part: Plugged, head: Head, bootstrap_net: Net) -> None:
        self.part = part
        self._head = head
        self._names_a_mask = "mask" in part.asked or "next_mask" in part.asked
        self.outputs = [
            output._replace(net=bootstrap_net) if output.net == "target" else output
            for output in OUTPUTS
            if output.name in part.asked
        ]

    def __call__(
        self, batch: Batch, legal: LegalActions | None, outputs: dict[str, Floats]
    ) -> tuple[Floats, Floats]:
        """`outputs` are (N, actions, atoms). Return the filter, and a target of that shape."""
        arguments: dict[str, Any] = {}
        for output in self.outputs:
            values = outputs[output.name]
            if legal and not self._names_a_mask:
                values = self._masked(values, legal.next_mask if output.is_of_next_states else legal.mask)
            arguments[output.name] = values if self._head.atoms > 1 else values[..., 0]
        if self._names_a_mask:
            arguments |= (legal or LegalActions.every(len(batch.actions), self._head.actions))._asdict()
        filter, target = self._filter_and_target(batch, self.part(batch, **arguments))
        if not np.isfinite(target).all() and all(np.isfinite(values).all() for values in outputs.values()):
            advice = ". Its outputs are -inf at illegal actions, unless it names next_mask" if legal else ""
            raise InputError(f"{self.part.name} gave targets that are not finite{advice}")
        return filter, target

    def _masked(self, outputs: Floats, mask: Bools) -> Floats:
        if self._head.atoms > 1 and not self._head.quantiles:
            raise InputError(
                f"{self.part.name} must name next_mask: the environment has illegal actions, and the logits "
                "of a distribution cannot show which"
            )
        return np.where(mask[:, :, None], outputs, -np.inf)

    def _filter_and_target(self, batch: Batch, result: Any) -> tuple[Floats, Floats]:
        count = len(batch.actions)
        actions, atoms = self._head.actions, self._head.atoms
        if isinstance(result, tuple) and len(result) == 2:
            filter = self._shaped(result[0], (count, actions, 1), "a filter")[..., 0]
            return filter, self._shaped(result[1], (count, actions, atoms), "a target for each action")
        targets = self._shaped(result, (count, atoms), "a target for each transition")
        filter = (batch.actions[:, None] == np.arange(actions)).astype(np.float64)
        with np.errstate(invalid="ignore"):  # targets that are not finite are reported
            return filter, filter[:, :, None] * targets[:, None, :]

    def _shaped(self, result: Any, shape: tuple[int, ...], what: str) -> Floats:
        """Only a last axis of 1 may be missing. Any other reshaping would scramble the values."""
        values = np.asarray(result)
        usual = shape[:-1] if shape[-1] == 1 else shape
        if values.shape not in (shape, usual) or values.dtype.kind not in "biuf":
            found = "None" if result is None else f"{values.dtype} of shape {values.shape}"
            raise InputError(f"{self.part.name} must return {what}, of shape {usual}, not {found}")
        return values.reshape(shape)
