// The board: it draws a position, and reports the moves that a person chooses on it.
import pieces from "cm-chessboard/assets/pieces/standard.svg?raw";
import { squares } from "../src/chess/move.js";
import { Position, type Move, type Side, type Square } from "../src/index.js";
import { connectKeys, connectPointer, type Hand } from "./board-input.js";
import { byId, make } from "./dom.js";
import { pieceName } from "./words.js";

export class Board implements Hand {
  private readonly element = byId("board", HTMLElement);
  /** In reading order, so turning the board changes which square each one stands for. */
  private readonly buttons = squares.map(squareButton);
  private readonly onMove: (choices: Move[]) => void;
  private position = new Position();
  private person: Side = "white";
  private allowed: readonly Move[] = [];
  private selected: Square | undefined;
  private shown = "";

  /** `onMove` gets one move, or the four of a promotion. */
  constructor(onMove: (choices: Move[]) => void) {
    this.onMove = onMove;
    byId("pieces", HTMLElement).append(new DOMParser().parseFromString(pieces, "image/svg+xml").documentElement);
    for (let first = 0; first < 64; first += 8) {
      const row = make("div", ...this.buttons.slice(first, first + 8));
      row.setAttribute("role", "row");
      this.element.append(row);
    }
    connectPointer(this.element, this);
    connectKeys(this.buttons);
  }

  show(position: Position, person: Side, allowed: readonly Move[]): void {
    const shown = `${person} ${position.fen} ${position.lastMove?.uci} ${allowed.length}`;
    if (shown === this.shown) return;
    const previous = position.copy();
    const lastMove = previous.undo();
    // The person's own move is not animated, since a dragged piece is there already.
    const isReply = position.sideToMove === person && previous.fen === this.position.fen;
    this.position = position.copy();
    this.person = person;
    this.allowed = allowed;
    this.shown = shown;
    this.select(undefined);
    if (lastMove && isReply && !matchMedia("(prefers-reduced-motion)").matches) this.slide(lastMove);
  }

  focus(): void {
    this.buttons.find((button) => button.tabIndex === 0)?.focus({ preventScroll: true });
  }

  pickUp(square: Square): boolean {
    const canMove = this.movesFrom(square).length > 0;
    if (canMove) this.select(square);
    return canMove;
  }

  putDown(square: Square | undefined): boolean {
    const choices = this.movesFrom(this.selected).filter((move) => this.targetsOf(move).includes(square));
    this.select(undefined);
    if (choices.length > 0) this.onMove(choices);
    return choices.length > 0;
  }

  tap(square: Square): void {
    const wasSelected = square === this.selected;
    if (!this.putDown(square) && !wasSelected) this.pickUp(square);
  }

  private movesFrom(square: Square | undefined): Move[] {
    return this.allowed.filter((move) => move.from === square);
  }

  /** To castle, the king may also be moved onto its rook. */
  private targetsOf({ from, to }: Move): (string | undefined)[] {
    const castles = this.position.piece(from)?.kind === "k" && from[0] === "e" && "cg".includes(to[0]);
    return castles ? [to, (to[0] === "g" ? "h" : "a") + to[1]] : [to];
  }

  /** Draws the whole board, with this square selected. */
  private select(selected: Square | undefined): void {
    this.selected = selected;
    const { position } = this;
    const targets = this.movesFrom(selected).flatMap((move) => this.targetsOf(move));
    for (const square of squares) {
      const [button, piece, isTarget] = [this.buttonOf(square), position.piece(square), targets.includes(square)];
      const code = piece ? piece.side[0] + piece.kind : "";
      Object.assign(button.dataset, { square, file: square[0], rank: square[1], piece: code });
      if (code) button.querySelector("use")?.setAttribute("href", `#${code}`);
      button.setAttribute("aria-selected", String(square === selected));
      const label = [square, piece && pieceName(piece), isTarget && "possible move"];
      button.setAttribute("aria-label", label.filter(Boolean).join(", "));
      button.classList.toggle("target", isTarget);
      button.classList.toggle("movable", this.movesFrom(square).length > 0);
      button.classList.toggle("last-move", square === position.lastMove?.from || square === position.lastMove?.to);
      button.classList.toggle("in-check", code === `${position.sideToMove[0]}k` && position.isCheck);
    }
  }

  private buttonOf(square: Square): HTMLElement {
    const index = squares.indexOf(square);
    const [file, rank] = [index % 8, Math.floor(index / 8)];
    return this.buttons[this.person === "white" ? 8 * (7 - rank) + file : 8 * rank + 7 - file];
  }

  private slide({ from, to }: Move): void {
    const [start, end] = [from, to].map((square) => this.buttonOf(square).getBoundingClientRect());
    const offset = `${start.x - end.x}px ${start.y - end.y}px`;
    this.buttonOf(to).querySelector("svg")?.animate({ translate: [offset, "0 0"], zIndex: [2, 2] }, 180);
  }
}

function squareButton(): HTMLElement {
  return byId("square", HTMLTemplateElement).content.firstElementChild!.cloneNode(true) as HTMLElement;
}
