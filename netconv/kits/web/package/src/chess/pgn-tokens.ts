// Cuts a PGN into games, and each game into tokens.
import { plain } from "./notation.js";

const points = String.raw`(?:1/2|0[.,]5|[01])`;
const squaresOfMove = String.raw`[a-hA-H]?[1-8]?[-x:]?[a-hA-H][1-8]`;

// The first pattern that fits counts. Text that is nothing else is "unknown", so none is skipped unseen.
const patterns = {
  // Not every program escapes the quotes and backslashes in a value.
  tag: String.raw`\[\s*(?<name>\w+)\s*"(?<value>(?:\\.|[^"\\\n]){0,1000}|.{0,1000}?)"\s*\]`,
  comment: String.raw`\{[^}]*\}|;.*|^%.*`,
  openComment: String.raw`\{[^}]*`,
  result: String.raw`(?:(?!0 ?- ?0(?![.,]5))${points} ?[-:] ?${points}|1/2|[-+]:[-+])(?![\w/])|\*`,
  move: String.raw`(?:[PNBRQKpnbrqk]?${squaresOfMove}(?:[=/]?[NBRQnbrq]|\([NBRQ]\))?:?|[Oo0]-[Oo0](?:-[Oo0])?)(?=e\.?p|\W|$)`,
  nullMove: String.raw`(?:--|Z0|0000|@@@@)(?![\w/+-])`,
  number: String.raw`\d{1,4}(?:\s*\.[\s.]*|(?=\s|$))`,
  variation: String.raw`\(`,
  variationEnd: String.raw`\)`,
  // A lone N marks a novelty, unless it may be a knight that a space has parted from its square.
  annotation: String.raw`\$\d+|[-+=]/?[-+=∞]|[!?+#=,±∓⩱⩲∞□⨀⟳→↑⇆∆‼⁇⁈⁉]|\.{2,}|e\.?p\b\.?|N\b(?!\s*[a-h]?[1-8]?[-x:]?[a-h][1-8])`,
  unknown: String.raw`[^\s(){;]+`,
};
type Kind = keyof typeof patterns;
const kinds = Object.keys(patterns) as Kind[];
const anyToken = new RegExp(kinds.map((kind) => `(?<${kind}>${patterns[kind]})`).join("|"), "gm");

export interface Token {
  readonly kind: Kind;
  /** Of a tag, its value. */
  readonly text: string;
  readonly line: number;
  /** Only a tag has one. It is in small letters. */
  readonly name?: string;
}

/** One game's share of a PGN. */
export class WrittenGame {
  /** By their names. */
  readonly tags = new Map<string, Token>();
  /** What follows the tags, without comments, annotations and the result. */
  readonly tokens: Token[] = [];
  /** False for words with nothing like a tag or a move among them: a title, or a note between games. */
  isGame = false;
  private hasMoves = false;
  private openVariations = 0;
  private lastTagLine = Infinity;

  /** A game ends at its result. Without one, it ends where the tags or the first move of another begin. */
  endsBefore({ kind, text, name, line }: Token): boolean {
    if (name) {
      const followsGap = line > this.lastTagLine + 1;
      const isRepeated = this.tags.has(name) && (followsGap || name === "event" || name === "fen");
      return this.hasMoves || !this.isGame || isRepeated || (followsGap && name === "event");
    }
    if (this.openVariations > 0) return false;
    const isMoveOne = kind === "number" && /^1\s*\.?\s*$/.test(text);
    return kind === "result" || (isMoveOne && (this.hasMoves || !this.isGame));
  }

  add(token: Token): void {
    const { kind, text, name, line } = token;
    if (kind === "comment" || kind === "annotation" || kind === "result") return;
    if (name) {
      this.tags.set(name, token);
      this.lastTagLine = line;
    } else this.tokens.push(token);
    this.openVariations += Number(kind === "variation") - Number(kind === "variationEnd");
    this.hasMoves ||= kind === "move";
    this.isGame ||= kind === "tag" || kind === "move" || /[a-h][1-8]\b|^[[{]/.test(text);
  }
}

export function* gamesIn(pgn: string): Generator<WrittenGame> {
  let game = new WrittenGame();
  for (const token of tokensIn(plain(pgn).replace(/\r\n?/g, "\n"))) {
    if (game.endsBefore(token)) {
      if (game.isGame) yield game;
      game = new WrittenGame();
    }
    game.add(token);
  }
  if (game.isGame) yield game;
}

function* tokensIn(text: string): Generator<Token> {
  let [line, counted] = [1, 0];
  for (const { groups = {}, index } of text.matchAll(anyToken)) {
    for (; counted < index; counted++) if (text[counted] === "\n") line++;
    const kind = kinds.find((kind) => groups[kind] !== undefined)!;
    if (kind === "tag") yield { kind, text: groups.value.trim(), line, name: groups.name.toLowerCase() };
    else yield { kind, text: groups[kind], line };
  }
}
