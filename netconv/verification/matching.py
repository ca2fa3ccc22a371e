"""How well a net predicts the moves that were played: the measure of Maia's papers."""

import math
import sys
from dataclasses import dataclass

from netconv.verification.evaluation import Evaluation


@dataclass
class MoveMatching:
    games: int = 0
    moves: int = 0
    firsts: int = 0
    among_three: int = 0
    log_probability: float = 0.0

    def add(self, evaluation: Evaluation, played: str, ply: int) -> None:
        rank = [move.uci for move in evaluation.moves].index(played)
        self.games += ply == 0
        self.moves += 1
        self.firsts += rank == 0
        self.among_three += rank < 3
        self.log_probability += math.log(max(evaluation.moves[rank].probability, sys.float_info.min))

    def to_json(self) -> dict[str, float]:
        return {
            "games": self.games,
            "moves": self.moves,
            "top_1": self.firsts / self.moves,
            "top_3": self.among_three / self.moves,
            "mean_log_probability": self.log_probability / self.moves,
        }
