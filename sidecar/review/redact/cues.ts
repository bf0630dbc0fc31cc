import { addTo } from '../../base/groups.js';
import { MIN_PREFIX_LENGTH, Prefixes } from './prefixes.js';
import type { CueTest } from './rules/rule.js';

/** Strings in lower case, of which a text must hold one to be worth a closer look. One of under three has no letter. */
export interface Cued {
  cues: string[];
  atCue?: CueTest;
}

interface Cue<Owner> {
  text: string;
  /** The index of the part by which it is found. */
  anchor: number;
  owners: Owner[];
}

const BY_FREQUENCY = ' etaoinsrlcdumphgfbwyvk';
const rarity = (letter: string): number => BY_FREQUENCY.indexOf(letter) + 1 || BY_FREQUENCY.length;

/** Where a cue's least usual four characters start. Ordinary text is full of the `root` of `rootpw`. */
function anchorOf(cue: string): number {
  let [anchor, best, sum] = [0, 0, 0];
  for (let at = 0; at < cue.length; at++) {
    sum += rarity(cue[at]!) - (at < 4 ? 0 : rarity(cue[at - 4]!));
    if (sum > best) [anchor, best] = [Math.max(0, at - 3), sum];
  }
  return anchor;
}

const smallAt = (text: string, at: number): number => {
  const code = text.charCodeAt(at);
  return code >= 0x41 && code <= 0x5a ? code | 0x20 : code;
};

const keyAt = (text: string, at: number): number =>
  (smallAt(text, at) << 14) ^ (smallAt(text, at + 1) << 7) ^ smallAt(text, at + 2);

function standsAt(cue: string, text: string, start: number): boolean {
  if (start < 0 || start + cue.length > text.length) return false;
  for (let at = 0; at < cue.length; at++) if (smallAt(text, start + at) !== cue.charCodeAt(at)) return false;
  return true;
}

/** Finds the cues of many owners at once, in either letter case. */
export class CueScanner<Owner extends Cued> {
  readonly #prefixes = new Prefixes();
  readonly #byAnchor = new Map<number, Cue<Owner>[]>();
  /** Those too short to have a prefix. */
  readonly #signs: Cue<Owner>[] = [];
  readonly #anySign: RegExp;

  constructor(all: Owner[]) {
    const byCue = new Map<string, Owner[]>();
    for (const owner of all) for (const cue of owner.cues) addTo(byCue, cue, owner);
    for (const [text, owners] of byCue) {
      const cue = { text, anchor: anchorOf(text), owners };
      if (text.length < MIN_PREFIX_LENGTH) this.#signs.push(cue);
      else {
        this.#prefixes.add(text.slice(cue.anchor));
        addTo(this.#byAnchor, keyAt(text, cue.anchor), cue);
      }
    }
    this.#anySign = new RegExp(`[${this.#signs.map(({ text }) => `\\${text[0]}`).join('')}]`);
  }

  /** Tells of each cue's owners, with the index at which it ends. Only the places of one cue are sure to come in order. */
  scan(text: string, onCue: (owner: Owner, end: number) => void): void {
    for (const at of this.#prefixes.placesIn(text)) {
      const cues = this.#byAnchor.get(keyAt(text, at));
      if (!cues) continue;
      for (const cue of cues) if (standsAt(cue.text, text, at - cue.anchor)) tell(cue, text, at - cue.anchor, onCue);
    }
    if (!this.#anySign.test(text)) return;
    for (const cue of this.#signs)
      for (let at = -1; (at = text.indexOf(cue.text, at + 1)) >= 0;) tell(cue, text, at, onCue);
  }
}

function tell<Owner extends Cued>(
  cue: Cue<Owner>,
  text: string,
  start: number,
  onCue: (owner: Owner, end: number) => void,
): void {
  const end = start + cue.text.length;
  // Neighbours often share a test.
  let test: CueTest | undefined;
  let holds = true;
  for (const owner of cue.owners) {
    if (owner.atCue !== test) holds = (test = owner.atCue)?.(text, start, end) ?? true;
    if (holds) onCue(owner, end);
  }
}
