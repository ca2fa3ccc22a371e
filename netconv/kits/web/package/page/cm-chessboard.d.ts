// cm-chessboard has no types of its own. These cover what board.ts uses.
declare module "cm-chessboard/src/Chessboard.js" {
  export interface MoveInput {
    type: "moveInputStarted" | "movingOverSquare" | "validateMoveInput" | "moveInputCanceled" | "moveInputFinished";
    squareFrom: string;
    squareTo: string;
  }

  export interface Marker {
    class: string;
    slice: string;
  }

  export class Chessboard {
    constructor(container: HTMLElement, options: object);
    setPosition(fen: string, animated: boolean): Promise<void>;
    getOrientation(): "w" | "b";
    getPiece(square: string): string | null;
    enableMoveInput(handler: (input: MoveInput) => boolean): void;
    cancelMoveInput(): void;
    addMarker(marker: Marker, square: string): void;
    removeMarkers(marker?: Marker): void;
    destroy(): void;
  }
}

declare module "cm-chessboard/src/extensions/markers/Markers.js" {
  export const Markers: unknown;
}
