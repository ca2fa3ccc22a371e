type Code =
  | "invalidFEN"
  | "invalidPGN"
  | "illegalMove"
  | "invalidSavedGame"
  | "invalidSetting"
  | "unknownNet"
  | "failedDownload"
  | "unusableModel";

/** What the library throws. The message is for people, and the code for programs. */
export class Lc0Error extends Error {
  override readonly name = "Lc0Error";
  readonly code: Code;

  constructor(code: Code, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function requireSetting(isValid: boolean, name: string, rule: string, value: unknown): void {
  if (!isValid) throw new Lc0Error("invalidSetting", `${name} must be ${rule}, not ${String(value)}`);
}

/** Quotes a user's text for a message, and shortens it if it is long. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 100 ? `${text.slice(0, 100)}…` : text);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
