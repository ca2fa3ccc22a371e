"""The engine's UCI options: which it offers, and what setting one does."""

import random
from collections.abc import Iterator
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

    def number(self, text: str) -> float:
        try:
            # A GUI may write a decimal comma, by the rules of its user's language.
            number = float(text.replace(",", ".") if self.kind == "string" else text)
        except ValueError:
            number = float("nan")
        if self.high is None or not self.low <= number <= self.high:
            raise NetconvError(f"{self.name} must be a number from {self.low} to {self.high}, not {text!r}")
        return number

    def truth(self, text: str) -> bool:
        if text.lower() not in ("true", "false", "1", "0"):
            raise NetconvError(f"{self.name} must be true or false, not {text!r}")
        return text.lower() in ("true", "1")


class Options:
    def __init__(self, abilities: Abilities, rating: int | None, temperature: float | None) -> None:
        if rating is not None and not 0 <= rating <= HIGHEST_RATING:
            raise OptionError(f"--rating must be from 0 to {HIGHEST_RATING}, not {rating}")
        if temperature is not None and not 0 <= temperature <= _HIGHEST_TEMPERATURE:
            raise OptionError(f"--temperature must be from 0 to {_HIGHEST_TEMPERATURE}, not {temperature:g}")
        self.draw = Draw() if temperature is None else Draw(temperature)
        self.generator = random.Random()
        self.lines = 1
        self.shows_wdl = self.is_chess960 = self.is_analysing = self._limits_strength = False
        self._default_elo = DEFAULT_RATING if rating is None else rating
        self._elo = self._uci_elo = float(self._default_elo)
        self._self_elo = self._oppo_elo = 0.0  # At 0, they follow the level.
        self._real_opponent: float | None = None
        self._offered = {option.name.lower(): option for option in self._options(abilities)}

    def _options(self, abilities: Abilities) -> Iterator[_Option]:
        if abilities.takes_ratings:
            yield _Option("Elo", "spin", self._default_elo, high=HIGHEST_RATING)
            yield _Option("SelfElo", "spin", 0, high=HIGHEST_RATING)
            yield _Option("OppoElo", "spin", 0, high=HIGHEST_RATING)
            yield _Option("UCI_Elo", "spin", self._default_elo, high=HIGHEST_RATING)
            yield _Option("UCI_LimitStrength", "check", "false")
            yield _Option("UCI_Opponent", "string", "<empty>")
        yield _Option("Temperature", "string", self.draw.temperature, high=_HIGHEST_TEMPERATURE)
        yield _Option("TopP", "string", self.draw.top_p, high=1)
        yield _Option("MinProbability", "string", self.draw.floor, high=1)
        yield _Option("Seed", "spin", 0, high=2**31 - 1)
        yield _Option("MultiPV", "spin", self.lines, low=1, high=_MOST_LINES)
        yield _Option("UCI_AnalyseMode", "check", "false")
        yield _Option("UCI_Chess960", "check", "false")
        if abilities.has_wdl:
            yield _Option("UCI_ShowWDL", "check", "false")

    @property
    def declarations(self) -> list[str]:
        return list(map(str, self._offered.values()))

    @property
    def ratings(self) -> Ratings:
        """Some GUIs send every option, changed or not. So one at its default never undoes another."""
        level = self._uci_elo if self._limits_strength or self._elo == self._default_elo else self._elo
        own = level if self._limits_strength else self._self_elo or level
        return Ratings(own, self._oppo_elo or self._real_opponent or level)

    def set(self, name: str, text: str) -> None:
        """Raises, and changes nothing, if the option is not offered or the value is wrong."""
        option = self._offered.get(name.lower())
        if not option:
            raise NetconvError(f"this net has no option {name!r}")
        match option.name:
            case "Elo":
                self._elo = option.number(text)
            case "SelfElo":
                self._self_elo = option.number(text)
            case "OppoElo":
                self._oppo_elo = option.number(text)
            case "UCI_Elo":
                self._uci_elo = option.number(text)
            case "UCI_LimitStrength":
                self._limits_strength = option.truth(text)
            case "UCI_Opponent":  # The value is a title, a rating, "human" or "computer", and a name.
                self._real_opponent = parse_rating("".join(text.split()[1:2]))
            case "Temperature":
                self.draw.temperature = option.number(text)
            case "TopP":
                self.draw.top_p = option.number(text)
            case "MinProbability":
                self.draw.floor = option.number(text)
            case "Seed":
                self.generator.seed(int(option.number(text)) or None)
            case "MultiPV":
                self.lines = int(option.number(text))
            case "UCI_AnalyseMode":
                self.is_analysing = option.truth(text)
            case "UCI_Chess960":
                self.is_chess960 = option.truth(text)
            case "UCI_ShowWDL":
                self.shows_wdl = option.truth(text)
