// Turns what a mouse, a finger and the keys do on the board into taps and drags.
import type { Square } from "../src/index.js";

/** A press that slides by fewer pixels than this is still a tap. */
const TAP_RADIUS = 10;

export interface Hand {
  tap(square: Square): void;
  /** Returns false if no piece can move from this square. */
  pickUp(square: Square): boolean;
  /** Without a square, the piece was dropped beside the board. */
  putDown(square: Square | undefined): void;
}

/**
 * Nothing moves before the release. A tap is the browser's click, which a swipe that scrolls the page does
 * not send, and which keyboards and screen readers do.
 */
export function connectPointer(board: HTMLElement, hand: Hand): void {
  let press: PointerEvent | undefined;
  let dragged: SVGElement | null | undefined;
  let wasDragged = false;
  const hasSlid = ({ clientX, clientY }: MouseEvent) =>
    !press || Math.hypot(clientX - press.clientX, clientY - press.clientY) >= TAP_RADIUS;
  const endDrag = () => {
    dragged?.removeAttribute("style");
    dragged = undefined;
  };

  board.onpointerdown = (event) => {
    if (!event.isPrimary) return;
    press = event;
    wasDragged = false;
  };
  board.onclick = (event) => {
    const isFromPointer = event.detail > 0;
    if (isFromPointer && wasDragged) return;
    // A click that slides over a square's edge belongs to the square where it began.
    const square = squareOf(isFromPointer && !hasSlid(event) ? press?.target : event.target);
    if (square) hand.tap(square);
  };
  // A short drag can end in a click, which would land on the promotion dialog that the drag has opened.
  board.addEventListener("touchend", (event) => {
    if (wasDragged && event.cancelable) event.preventDefault();
  });

  addEventListener("pointerdown", (event) => {
    if (event.isPrimary && !board.contains(event.target as Node)) press = undefined;
  });
  addEventListener("pointermove", (event) => {
    if (event.pointerId !== press?.pointerId) return;
    if (event.buttons !== 1) return endDrag();
    const start = squareOf(press.target);
    if (!wasDragged && hasSlid(event) && start && hand.pickUp(start)) {
      dragged = (press.target as Element).querySelector("svg");
      wasDragged = true;
    }
    dragged?.style.setProperty("translate", `${event.pageX - press.pageX}px ${event.pageY - press.pageY}px`);
  });
  addEventListener("pointerup", (event) => {
    if (event.pointerId !== press?.pointerId || !dragged) return;
    endDrag();
    const end = squareOf(document.elementFromPoint(event.clientX, event.clientY));
    // A piece that is put back stays selected, so an unsteady tap is not lost.
    if (end !== squareOf(press.target)) hand.putDown(end);
  });
  addEventListener("pointercancel", endDrag);
}

/** The board is one stop for the Tab key, and the arrow keys lead from square to square. */
export function connectKeys(buttons: readonly HTMLElement[]): void {
  const makeTabStop = (stop: HTMLElement) => buttons.forEach((button) => (button.tabIndex = button === stop ? 0 : -1));
  makeTabStop(buttons[52]); // the person's pawn in front of the king or the queen
  for (const [index, button] of buttons.entries()) {
    const column = index % 8;
    const neighbours: Partial<Record<string, number>> = {
      ArrowUp: index - 8,
      ArrowDown: index + 8,
      ArrowLeft: column > 0 ? index - 1 : index,
      ArrowRight: column < 7 ? index + 1 : index,
    };
    button.onfocus = () => makeTabStop(button);
    button.onkeydown = (event) => {
      const neighbour = neighbours[event.key];
      if (neighbour === undefined || event.altKey || event.metaKey) return;
      event.preventDefault();
      buttons[neighbour]?.focus();
    };
  }
}

function squareOf(target: EventTarget | null | undefined): Square | undefined {
  return target instanceof HTMLElement ? (target.dataset.square as Square | undefined) : undefined;
}
