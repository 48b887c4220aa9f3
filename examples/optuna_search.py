"""A hyperparameter search with Optuna, which stops the trials that fall behind.

pip install optuna
python examples/optuna_search.py [STEPS] [TRIALS]
"""

import sys

import optuna

import nature_dqn as dqn


def objective(trial: optuna.Trial, steps: int) -> float:
    def prune(event: dqn.Event) -> None:
        if event.kind == "evaluation":
            trial.report(event.score, event.step)
            if trial.should_prune():
                raise optuna.TrialPruned  # the run saves a checkpoint, and passes this on

    run = dqn.train(
        env="CartPole-v1",
        preset="control",
        name=f"trial {trial.number}",
        learning_rate=trial.suggest_float("learning_rate", 1e-4, 1e-2, log=True),
        n_step=trial.suggest_int("n_step", 1, 10),
        steps=steps,
        eval_every=steps // 4,
        callbacks=[prune],
        quiet=True,
    )
    return dqn.evaluate(run).mean  # new episodes, as the best evaluation's own score is flattered


if __name__ == "__main__":
    steps = int(sys.argv[1]) if sys.argv[1:] else 20_000
    trials = int(sys.argv[2]) if sys.argv[2:] else 20
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=1))
    study.optimize(lambda trial: objective(trial, steps), trials)
    print("Best", study.best_params, study.best_value)
