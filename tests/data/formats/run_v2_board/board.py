"""The environment of this run: a dark cell that moves along a light 5x5 board."""

import gymnasium
import numpy as np


class Board(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 255, (5, 5), np.uint8)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return self.board(), {}

    def step(self, action):
        self.place += 1
        return self.board(), 1.0, self.place == 3, False, {}

    def board(self):
        board = np.full((5, 5), 200, np.uint8)
        board[self.place, 2] = 0
        return board
