/** The page's element with this id, which must be of this kind. */
export function byId<T extends Element>(id: string, kind: new () => T): T {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`index.html has no ${kind.name} with the id ${id}.`);
  return found;
}

/** A new element. Strings among its children become text, never markup. */
export function make(tag: string, ...children: (Node | string)[]): HTMLElement {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** Leaves an unchanged text alone, so that a screen reader does not say it again. */
export function setText(id: string, text: string): void {
  const target = byId(id, HTMLElement);
  if (target.textContent !== text) target.textContent = text;
}
