"""Where and how a sweep runs."""

from dataclasses import dataclass

from nature_dqn.settings.declaration import Declared, require, setting

_RAY = {"ray": True}


@dataclass(frozen=True, kw_only=True)
class SweepOptions(Declared):
    """The sweep."""

    final_episodes: int = setting(
        0, "Games that each run's best network plays at the end. 0: the protocol's."
    )
    workers: int = setting(0, "Runs at once on this machine. 0: as many as its cores and memory allow.")
    index: int = setting(-1, "Do only the run with this number, counted from 0. -1: all.", low=-1)
    ray: str = setting("", "The address of a Ray cluster to run on, or auto.")
    cpus: int = setting(0, "CPUs that a run asks of Ray. 0: its threads, or one.", needs=_RAY)
    gpus: float = setting(
        0.0, "GPUs that a run asks of Ray; 0.25 puts four runs on one. It chooses Keras.", needs=_RAY
    )
    memory: float = setting(0.0, "GB that a run asks of Ray. 0: estimated from its replay.", needs=_RAY)
    node_wait: float = setting(
        900.0, "Seconds to wait for the cluster to start a node that fits.", needs=_RAY
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            not self.ray or (self.index < 0 and not self.workers), "--ray goes with neither index nor workers"
        )
