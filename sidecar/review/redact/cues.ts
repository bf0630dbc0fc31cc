const ASCII = 128;

/** Finds any of a fixed set of ASCII strings, in either letter case, with one table look-up for each character. */
export class CueScanner {
  /** The rules whose cue ends where `next` stopped. */
  found: number[] = [];
  readonly #classes = new Uint8Array(ASCII);
  readonly #width: number;
  /** An Aho-Corasick automaton, a row for each state. An entry is the next row's offset, negated if a cue ends there. */
  readonly #table: Int32Array;
  readonly #rules: number[][] = [[]];
  #row = 0;

  /** Takes each rule's cues. */
  constructor(cues: string[][]) {
    const letters = [...new Set(cues.flat().join(''))];
    letters.forEach((letter, index) => {
      for (const form of [letter, letter.toUpperCase()]) this.#classes[form.charCodeAt(0)] = index + 1;
    });
    const width = (this.#width = letters.length + 1);
    const table = new Int32Array(width * ([...new Set(cues.flat())].join('').length + 1));
    cues.forEach((own, rule) => {
      for (const cue of own) {
        let row = 0;
        for (const letter of cue)
          row = table[row + this.#classes[letter.charCodeAt(0)]!] ||= width * (this.#rules.push([]) - 1);
        this.#rules[row / width]!.push(rule);
      }
    });
    this.#table = new Int32Array(width * this.#rules.length);
    // Each state starts as a copy of that for its longest suffix, which is nearer the root and so is complete.
    const queue: [row: number, suffix: number][] = [[0, 0]];
    for (const [row, suffix] of queue) {
      this.#table.copyWithin(row, suffix, suffix + width);
      for (let column = 0; column < width; column++) {
        const child = table[row + column]!;
        if (child === 0) continue;
        const childSuffix = Math.abs(this.#table[row + column]!);
        const rules = this.#rules[child / width]!;
        rules.push(...this.#rules[childSuffix / width]!);
        queue.push([child, childSuffix]);
        this.#table[row + column] = rules.length > 0 ? -child : child;
      }
    }
  }

  /** The index after the next cue, or -1. `from` is 0 for a new text, and otherwise what the last call gave. */
  next(text: string, from: number): number {
    const table = this.#table;
    const classes = this.#classes;
    let row = from === 0 ? 0 : this.#row;
    for (let at = from; at < text.length; at++) {
      const code = text.charCodeAt(at);
      row = code < ASCII ? table[row + classes[code]!]! : 0;
      if (row < 0) {
        this.#row = -row;
        this.found = this.#rules[-row / this.#width]!;
        return at + 1;
      }
    }
    return -1;
  }
}
