import type { Board } from "../chess/board.js";
import type { Move } from "../chess/move.js";
import { outcomeOf } from "../chess/outcome.js";
import { softmax, type Evaluation } from "../net/evaluation.js";

/** What a search found, for the side to move. */
export interface SearchResult {
  /** Every legal move, the best first: a mate in one, or else the one with the most visits. */
  readonly moves: readonly SearchedMove[];
  /** Undefined after checkmate or stalemate. */
  readonly bestMove: Move | undefined;
  /** The best move, and the best replies as far as they were searched. */
  readonly line: readonly Move[];
  /** Of the best move, from -1 for a certain loss to 1. After checkmate or stalemate it is the result. */
  readonly value: number;
  /** The visits of all moves, and one for the position itself. */
  readonly nodes: number;
}

export interface SearchedMove {
  readonly move: Move;
  readonly visits: number;
  /** The mean of its visits, for the side that makes it. Undefined if it had none. */
  readonly value: number | undefined;
}

type MovesAndValue = Pick<Evaluation, "moves" | "value">;
export type Evaluate = (boards: readonly Board[]) => Promise<MovesAndValue[]>;

// Lc0's defaults.
const policyTemperature = 1.359;
const exploration = { initial: 1.745, growth: 3.894, base: 38739 };
const unvisitedPenalty = 0.33;

// Rounded up from V8's heap.
const bytesPer = { node: 1300, move: 24 };

class Node {
  /** The likeliest first. Empty at a game's end, and until the net has answered. */
  moves: Move[] = [];
  priors: number[] = [];
  /** Moves are first tried in the order of their priors, so these belong to the first of them. */
  readonly children: Node[] = [];
  /** Values are for the side to move in this node. */
  valueSum = 0;
  visits = 0;
  /** Visits of the batch that is being gathered. They steer its other visits elsewhere. */
  pending = 0;

  constructor(
    readonly board: Board,
    readonly gameResult?: number,
  ) {}

  get value(): number {
    return this.valueSum / this.visits;
  }

  /** For the side that makes the move. Undefined until a visit has come back from it. */
  valueOfMove(index: number): number | undefined {
    const child = this.children.at(index);
    return child?.visits ? 0 - child.value : undefined;
  }

  mostPromisingMove(): number {
    const visitedPrior = this.children.reduce((sum, child, i) => sum + (child.visits ? this.priors[i] : 0), 0);
    const unvisitedValue = this.value - unvisitedPenalty * Math.sqrt(visitedPrior);
    const weight = exploration.initial + exploration.growth * Math.log(1 + this.visits / exploration.base);
    const curiosity = weight * Math.sqrt(Math.max(this.visits - 1, 1));

    const scores = this.priors.slice(0, this.children.length + 1).map((prior, index) => {
      const child = this.children.at(index);
      const started = child ? child.visits + child.pending : 0;
      return (this.valueOfMove(index) ?? unvisitedValue) + (prior * curiosity) / (1 + started);
    });
    return scores.indexOf(Math.max(...scores));
  }

  /** The indices of the moves: a mate first, and the others by visits, value and prior. */
  ranking(): number[] {
    const mates = (index: number) => Number(this.children.at(index)?.gameResult === -1);
    const visits = (index: number) => this.children.at(index)?.visits ?? 0;
    const value = (index: number) => this.valueOfMove(index) ?? 0;
    return [...this.moves.keys()].sort(
      (a, b) => mates(b) - mates(a) || visits(b) - visits(a) || value(b) - value(a),
    );
  }
}

/**
 * The tree of a PUCT search. A visit walks down to a new position or to a game's end, and adds its value to
 * every node on the way.
 */
export class Tree {
  /** The memory in use, about. */
  bytes = 0;
  private readonly root: Node;

  constructor(board: Board, evaluation: MovesAndValue) {
    this.root = new Node(board);
    this.expand([this.root], evaluation);
  }

  get visits(): number {
    return this.root.visits;
  }

  get canGrow(): boolean {
    return this.root.moves.length > 0;
  }

  /** Makes at least one visit and at most `count`, whose new positions are evaluated together. */
  async grow(count: number, evaluate: Evaluate): Promise<void> {
    const fresh: Node[][] = [];
    const collisions: Node[][] = []; // visits that met a position which is in the batch already
    const goal = this.visits + count;
    while (this.visits + fresh.length < goal && collisions.length < count) {
      const path = this.descend();
      const leaf = path[path.length - 1];
      if (leaf.gameResult !== undefined) {
        record(leaf.gameResult, path);
        continue;
      }
      (leaf.pending > 0 ? collisions : fresh).push(path);
      for (const node of path) node.pending++;
    }
    for (const node of [...fresh, ...collisions].flat()) node.pending = 0;
    const evaluations = await evaluate(fresh.map((path) => path[path.length - 1].board));
    fresh.forEach((path, index) => this.expand(path, evaluations[index]));
  }

  result(): SearchResult {
    const { root } = this;
    const moves = root.ranking().map((index) => ({
      move: root.moves[index],
      visits: root.children.at(index)?.visits ?? 0,
      value: root.valueOfMove(index),
    }));
    const line: Move[] = [];
    for (let node: Node | undefined = root; node?.moves.length; ) {
      const best: number = node.ranking()[0];
      if (node === root || best < node.children.length) line.push(node.moves[best]);
      node = node.children.at(best);
    }
    return { moves, bestMove: line.at(0), line, value: moves.at(0)?.value ?? root.value, nodes: root.visits };
  }

  /** Follows the most promising moves to a node without any, which it adds if need be. */
  private descend(): Node[] {
    const path = [this.root];
    for (let node = this.root; node.moves.length > 0; path.push(node)) {
      const choice = node.mostPromisingMove();
      if (choice === node.children.length) {
        const board = node.board.after(node.moves[choice]);
        const outcome = outcomeOf(board);
        node.children.push(new Node(board, outcome && (outcome.winner ? -1 : 0)));
        this.bytes += bytesPer.node;
      }
      node = node.children[choice];
    }
    return path;
  }

  private expand(path: Node[], { moves, value }: MovesAndValue): void {
    const leaf = path[path.length - 1];
    const logits = moves.map(({ logit }) => logit);
    leaf.moves = moves.map(({ move }) => move);
    leaf.priors = softmax(logits, policyTemperature);
    this.bytes += bytesPer.move * moves.length;
    record(value, path);
  }
}

/** The value is for the side to move at the path's end. */
function record(value: number, path: Node[]): void {
  for (const node of path.toReversed()) {
    node.valueSum += value;
    node.visits++;
    value = -value;
  }
}
