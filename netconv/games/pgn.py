"""Reads the main lines of a PGN's games. Every character is understood, or reported with its line."""

import re
from collections.abc import Iterator

import chess

from netconv.errors import NetconvError
from netconv.games.clocks import CLOCK, seconds_left
from netconv.games.game import Game
from netconv.games.notation import SQUARE, NumberedLines, parse_fen, plain, push, require_legal
from netconv.games.pgn_tokens import Token, tokens
from netconv.games.reading import Reading

# These match a Variant tag in lowercase, without spaces or punctuation.
_CHESS = re.compile(r"(standard|normal|classical|orthodox|odds|(from|custom)position|illegal)?(chess)?")
_CHESS960 = re.compile(r"(chess)?960|(freestyle|(double)?fischer?andom|d?frc|shuffle)(chess)?|wild(0|1|fr)")
_FIRST_NUMBER = re.compile(r"1\s*\.?\s*")
_BETWEEN_GAMES = ("comment", "annotation", "blank_line")
_MOST_TOKENS = 1_000_000  # This counts one game's tags, comments and variations too.


def games_in_pgn(lines: NumberedLines, reading: Reading) -> Iterator[Game]:
    """A game with a fault is left out whole, and the next is read."""
    writes_results = None
    for words, runs_to_the_end in _split(tokens(lines)):
        game = _with_forfeit(words)
        with reading.at(game[0].line):
            if _is_title(game):
                reading.warn(f"passing over the text between games that begins {game[0].text[:20]!r}")
                continue
            number = next(reading.game_numbers)
            # Some people type no results, so only the games before it show that the last one was cut off.
            if runs_to_the_end and _lacks_its_end(game):
                if writes_results:
                    raise NetconvError("the file ends early, before this game's result")
                if writes_results is None:
                    reading.warn("this game does not end with a result; is the file cut off?")
            writes_results = game[-1].kind == "result"
            tags = {token.name.lower(): token for token in game if token.kind == "tag"}
            if start := _start(tags, reading):
                yield _played(game, start, {name: tag.text for name, tag in tags.items()}, number, reading)


def _with_forfeit(game: list[Token]) -> list[Token]:
    """A game's last word is its result if the Result tag says so, as with the forfeits 0-0 and +/-."""
    results = {plain(token.text.strip()) for token in game if token.name.lower() == "result"} - {""}
    for index in reversed(range(len(game))):
        if game[index].kind != "tag" and game[index].text in results:
            return [*game[:index], game[index]._replace(kind="result")]
        if game[index].kind not in _BETWEEN_GAMES:
            break
    return game


def _is_title(game: list[Token]) -> bool:
    """Whether this is only words between games, with nothing like a tag or a move in them."""
    return not any(
        token.kind in ("tag", "open_comment") or SQUARE.search(token.text) or re.search(r'[\["]', token.text)
        for token in game
        if token.kind != "comment"
    ) and any(token.kind == "unknown" for token in game)


def _lacks_its_end(game: list[Token]) -> bool:
    """Whether the game has a Result tag but no result, or ends within its tags."""
    if game[-1].kind == "result":
        return False
    names = {token.name.lower() for token in game}
    return "result" in names or ("fen" not in names and all(token.kind != "move" for token in game))


def _split(stream: Iterator[Token]) -> Iterator[tuple[list[Token], bool]]:
    """A game ends at its result. Without one, it ends where the tags or the first move of another begin.

    Each game comes with whether only the end of the text ended it."""
    game: list[Token] = []
    tags: set[str] = set()  # These are the names of the game's tags.
    since_tag: set[str] = set()  # These kinds of token came after the last tag.
    depth, is_first = 0, True
    for token in stream:
        if token.kind == "tag":
            begins_game = _begins_game(token.name.lower(), tags, since_tag) or (not tags and _is_title(game))
        else:
            is_move_one = token.kind == "number" and _FIRST_NUMBER.fullmatch(token.text)
            begins_game = bool(is_move_one) and depth <= 0 and "move" in since_tag
        if game and begins_game:
            yield game, False
            game, tags, since_tag, depth, is_first = [], set(), set(), 0, False
        if not game and (token.kind in _BETWEEN_GAMES or (token.kind == "result" and not is_first)):
            continue
        game.append(token)
        if len(game) > _MOST_TOKENS:
            raise NetconvError(
                f"line {game[0].line}: a game has more than the limit of {_MOST_TOKENS:,} words"
            )
        if token.kind == "tag":
            tags.add(token.name.lower())
        since_tag = set() if token.kind == "tag" else since_tag | {token.kind}
        depth += (token.kind == "variation") - (token.kind == "variation_end")
        if token.kind == "result" and depth <= 0:
            yield game, False
            game, tags, since_tag, depth, is_first = [], set(), set(), 0, False
    if game:
        yield game, True


def _begins_game(name: str, tags: set[str], since_tag: set[str]) -> bool:
    """Whether a tag begins a new game. A game may have no moves, as a diagram, or gaps between its tags."""
    if since_tag & {"move", "number", "null_move", "open_comment"}:
        return True
    if "blank_line" in since_tag and (len(since_tag) > 1 or name == "event"):
        return True
    return name in tags and (bool(since_tag) or name in ("event", "fen"))


def _start(tags: dict[str, Token], reading: Reading) -> chess.Board | None:
    variant, fen = tags.get("variant"), tags.get("fen")
    name = re.sub(r"[\W_]", "", variant.text.lower()) if variant else ""
    if variant and not _CHESS.fullmatch(name) and not _CHESS960.fullmatch(name):
        reading.line = variant.line
        reading.warn(f"passing over this game, since Lc0 does not play {variant.text[:40]}")
        return None
    reading.line = fen.line if fen else reading.line
    board = parse_fen(fen.text if fen and fen.text.strip() else chess.STARTING_FEN)
    board.chess960 |= bool(_CHESS960.fullmatch(name))
    if board.castling_rights != board.clean_castling_rights():  # This is common in games at rook odds.
        reading.warn("ignoring the FEN's castling rights that have no king and rook")
        board.castling_rights = board.clean_castling_rights()
    require_legal(board)
    return board


def _played(
    game: list[Token], start: chess.Board, tags: dict[str, str], number: int, reading: Reading
) -> Game:
    board, clocks = start.copy(), {}
    offset = None if "fen" in tags else 0  # A game from a FEN may count its moves from anywhere.
    for token in _main_line(game, reading):
        if token.kind == "null_move":
            reading.warn("passing over the rest of this game, since a net cannot read a null move")
            break
        if token.kind == "number":
            written = int(token.text.split(".")[0])
            if "fen" in tags and not board.move_stack and board.fullmove_number == 1:
                # Many programs write move 1 into every FEN, and the true number before the first move.
                start.fullmove_number = board.fullmove_number = written or 1
            # A wrong number shows that moves were lost, also where the rest happens to be legal.
            if offset is not None and (due := board.fullmove_number + offset) != written:
                if not board.move_stack:
                    raise NetconvError(f"a game begins at move {written}, but has no FEN tag")
                reading.warn(f"move {due} is numbered {written}; are moves missing?")
            offset = written - board.fullmove_number
        elif token.kind == "move":
            push(board, token.text)
        elif (clock := CLOCK.search(token.text)) and board.move_stack:
            clocks[len(board.move_stack) - 1] = clock[1]
    if game[-1].kind == "result":
        tags.setdefault("result", game[-1].text)
    seconds = seconds_left(clocks, tags.get("timecontrol", ""))
    return Game(start, board.move_stack, tags, number, seconds, line=game[0].line)


def _main_line(game: list[Token], reading: Reading) -> Iterator[Token]:
    """Gives the moves, numbers and comments outside of variations."""
    opened: list[int] = []  # This has the line of each variation that is not yet closed.
    for token in game:
        reading.line = token.line
        if token.kind == "unknown":
            what = "a whole tag" if token.text.startswith("[") else "a move in English notation"
            raise NetconvError(f"{token.text[:20]!r} is not {what}")
        if token.kind == "open_comment":
            raise NetconvError("a comment is opened with { and never closed")
        if token.kind == "variation":
            opened.append(token.line)
        elif token.kind == "variation_end":
            if not opened:
                raise NetconvError("a variation is closed with ) that was never opened")
            opened.pop()
        elif token.kind in ("move", "null_move", "number", "comment") and not opened:
            yield token
    if opened:
        reading.line = opened[0]
        raise NetconvError("a variation is opened with ( and never closed")
