// The board: it draws a position, and reports the moves that a person drags or taps.
import pieces from "cm-chessboard/assets/pieces/standard.svg?raw";
import { Chessboard, type MoveInput } from "cm-chessboard/src/Chessboard.js";
import { Markers } from "cm-chessboard/src/extensions/markers/Markers.js";
import { squares } from "../src/chess/move.js";
import type { Move, Position, Side } from "../src/index.js";
import { byId } from "./dom.js";

const LAST_MOVE = { class: "last-move", slice: "mark-square" };
const CHECK = { class: "check-glow", slice: "mark-glow" };
const SELECTED = { class: "selected", slice: "mark-square" };
const TARGET = { class: "target", slice: "mark-dot" };
const CAPTURE = { class: "target", slice: "mark-corners" };

export class Board {
  private readonly element = byId("board", HTMLElement);
  private readonly onMove: (choices: Move[]) => void;
  private board: Chessboard;
  private shown = "";
  private allowed: readonly Move[] = [];
  private hasSelection = false;

  /** `onMove` gets one move, or the four of a promotion. */
  constructor(onMove: (choices: Move[]) => void) {
    this.onMove = onMove;
    const sprite = new DOMParser().parseFromString(pieces, "image/svg+xml");
    byId("cm-chessboard-sprite", HTMLElement).append(sprite.documentElement);
    this.board = this.create("w");
    // A tap is followed by a click, which would land on the promotion dialog that the tap opened.
    const keepTap = (event: Event) => {
      if (this.hasSelection) event.preventDefault();
    };
    this.element.addEventListener("touchstart", keepTap, { capture: true, passive: false });
  }

  show(position: Position, person: Side, allowed: readonly Move[]): void {
    this.allowed = allowed;
    const shown = `${person} ${position.fen} ${position.lastMove?.uci}`;
    if (shown === this.shown) return;
    this.board.cancelMoveInput();
    const orientation = person === "white" ? "w" : "b";
    const isTurned = orientation !== this.board.getOrientation();
    if (isTurned) {
      this.board.destroy();
      this.board = this.create(orientation);
    }
    // The person's own move is not animated, since a dragged piece is there already.
    const isAnimated = this.shown !== "" && !isTurned && position.sideToMove === person;
    this.shown = shown;
    void this.board.setPosition(position.fen, isAnimated && !matchMedia("(prefers-reduced-motion)").matches);
    this.mark(position);
  }

  private create(orientation: "w" | "b"): Chessboard {
    const board = new Chessboard(this.element, {
      orientation,
      style: { animationDuration: 180 },
      extensions: [{ class: Markers, props: { autoMarkers: null } }],
    });
    board.enableMoveInput((input) => this.handle(input));
    this.element.querySelector("svg")?.setAttribute("aria-label", "Chess board");
    return board;
  }

  private mark(position: Position): void {
    this.board.removeMarkers();
    const last = position.lastMove;
    for (const square of last ? [last.from, last.to] : []) this.board.addMarker(LAST_MOVE, square);
    const king = position.sideToMove === "white" ? "wk" : "bk";
    const kingSquare = squares.find((square) => this.board.getPiece(square) === king);
    if (position.isCheck && kingSquare) this.board.addMarker(CHECK, kingSquare);
  }

  private handle({ type, squareFrom, squareTo }: MoveInput): boolean {
    const moves = this.allowed.filter((move) => move.from === squareFrom);
    if (type === "moveInputStarted") {
      this.select(moves);
      return moves.length > 0;
    }
    if (type === "validateMoveInput" || type === "moveInputCanceled") this.select([]);
    const choices = moves.filter((move) => move.to === squareTo);
    // The board is told no, and so moves nothing itself: it knows neither castling nor promotion.
    if (type === "validateMoveInput" && choices.length > 0) queueMicrotask(() => this.onMove(choices));
    return false;
  }

  private select(moves: readonly Move[]): void {
    for (const marker of [SELECTED, TARGET, CAPTURE]) this.board.removeMarkers(marker);
    this.hasSelection = moves.length > 0;
    if (moves[0]) this.board.addMarker(SELECTED, moves[0].from);
    for (const square of new Set(moves.map((move) => move.to))) {
      this.board.addMarker(this.board.getPiece(square) ? CAPTURE : TARGET, square);
    }
  }
}
