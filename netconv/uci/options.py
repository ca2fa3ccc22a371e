"""The engine's UCI options: which it offers, and what setting one does."""

import random
from dataclasses import dataclass

from netconv.errors import NetconvError, OptionError
from netconv.games.ratings import DEFAULT_RATING, HIGHEST_RATING, Ratings, parse_rating
from netconv.uci.abilities import Abilities
from netconv.uci.choice import Draw

_MOST_LINES = 256  # No position has more legal moves.
_HIGHEST_TEMPERATURE = 100


@dataclass(frozen=True)
class _Option:
    name: str
    kind: str  # UCI has no type for a fraction, so a "string" with a range holds one.
    default: object
    low: int = 0
    high: int | None = None

    def __str__(self) -> str:
        limits = f" min {self.low} max {self.high}" if self.kind == "spin" else ""
        return f"option name {self.name} type {self.kind} default {self.default}{limits}"

    def parse(self, text: str) -> float:
        if self.kind == "check":
            if text.lower() not in ("true", "false", "1", "0"):
                raise NetconvError(f"{self.name} must be true or false, not {text!r}")
            return text.lower() in ("true", "1")
        if self.high is None:  # UCI_Opponent has a title, a rating, "human" or "computer", and a name.
            return parse_rating("".join(text.split()[1:2])) or 0
        try:
            # A GUI may write a decimal comma, by the rules of its user's language.
            number = float(text.replace(",", ".") if self.kind == "string" else text)
        except ValueError:
            number = float("nan")
        if not self.low <= number <= self.high:
            raise NetconvError(f"{self.name} must be a number from {self.low} to {self.high}, not {text!r}")
        return number


class Options:
    def __init__(self, abilities: Abilities, rating: int | None, temperature: float | None) -> None:
        if rating is not None and not 0 <= rating <= HIGHEST_RATING:
            raise OptionError(f"--rating must be from 0 to {HIGHEST_RATING}, not {rating}")
        if temperature is not None and not 0 <= temperature <= _HIGHEST_TEMPERATURE:
            raise OptionError(f"--temperature must be from 0 to {_HIGHEST_TEMPERATURE}, not {temperature:g}")
        self.generator = random.Random()
        self._default_elo = DEFAULT_RATING if rating is None else rating
        temperature = Draw.temperature if temperature is None else temperature
        for_ratings = [
            _Option("Elo", "spin", self._default_elo, high=HIGHEST_RATING),
            _Option("SelfElo", "spin", 0, high=HIGHEST_RATING),  # At 0, this and the next follow the level.
            _Option("OppoElo", "spin", 0, high=HIGHEST_RATING),
            _Option("UCI_Elo", "spin", self._default_elo, high=HIGHEST_RATING),
            _Option("UCI_LimitStrength", "check", "false"),
            _Option("UCI_Opponent", "string", "<empty>"),
        ]
        for_all = [
            _Option("Temperature", "string", temperature, high=_HIGHEST_TEMPERATURE),
            _Option("TopP", "string", Draw.top_p, high=1),
            _Option("MinProbability", "string", Draw.floor, high=1),
            _Option("Seed", "spin", 0, high=2**31 - 1),
            _Option("MultiPV", "spin", 1, low=1, high=_MOST_LINES),
            _Option("UCI_AnalyseMode", "check", "false"),
            _Option("UCI_Chess960", "check", "false"),
        ]
        for_wdl = [_Option("UCI_ShowWDL", "check", "false")]
        self.offered = (for_ratings if abilities.takes_ratings else []) + for_all
        self.offered += for_wdl if abilities.has_wdl else []
        self._values = {x.name: x.parse(str(x.default)) for x in for_ratings + for_all + for_wdl}

    def __getitem__(self, name: str) -> float:
        """An option that is not offered keeps its default."""
        return self._values[name]

    @property
    def draw(self) -> Draw:
        return Draw(self["Temperature"], self["MinProbability"], self["TopP"])

    @property
    def ratings(self) -> Ratings:
        """Some GUIs send every option, changed or not. So one at its default never undoes another."""
        is_limited = self["UCI_LimitStrength"]
        level = self["UCI_Elo"] if is_limited or self["Elo"] == self._default_elo else self["Elo"]
        own = level if is_limited else self["SelfElo"] or level
        return Ratings(own, self["OppoElo"] or self["UCI_Opponent"] or level)

    def set(self, name: str, text: str) -> None:
        """Raises, and changes nothing, if the option is not offered or the value is wrong."""
        option = next((x for x in self.offered if x.name.lower() == name.lower()), None)
        if not option:
            raise NetconvError(f"this net has no option {name!r}")
        self._values[option.name] = option.parse(text)
        if option.name == "Seed":
            self.generator.seed(int(self["Seed"]) or None)
