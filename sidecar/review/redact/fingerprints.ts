import { randomInt } from 'node:crypto';

/** New for each process, so that nobody can prepare strings that collide. */
export const SEED_A = randomInt(2 ** 32) | 0;
export const SEED_B = randomInt(2 ** 32) | 0;

export function stepA(hash: number, code: number): number {
  const mixed = Math.imul(hash ^ code, 0x9e3779b1);
  return mixed ^ (mixed >>> 15);
}

export function stepB(hash: number, code: number): number {
  const mixed = Math.imul(hash + code, 0x85ebca6b);
  return mixed ^ (mixed >>> 13);
}

/** The low bits of a slot's second half hold its flags, which leaves 60 bits of fingerprint. */
const FLAGS = 15;

/** Four flags for each of a set of strings. A string takes 16 to 32 bytes, whatever its length. */
export class Fingerprints {
  size = 0;
  #slots = new Int32Array(2 * 64);

  #slotOf(a: number, b: number): number {
    const slots = this.#slots;
    const mask = slots.length - 2;
    let slot = (a << 1) & mask;
    while (slots[slot + 1] !== 0 && (slots[slot] !== a || (slots[slot + 1]! ^ b) & ~FLAGS)) slot = (slot + 2) & mask;
    return slot;
  }

  /** The flags of the string whose two hashes these are. */
  flagsAt(a: number, b: number): number {
    return this.#slots[this.#slotOf(a, b) + 1]! & FLAGS;
  }

  flagsOf(text: string): number {
    return this.size === 0 ? 0 : this.flagsAt(...hashesOf(text));
  }

  add(text: string, flags: number): void {
    const [a, b] = hashesOf(text);
    this.#put(a, (b & ~FLAGS) | flags);
    if (4 * this.size <= this.#slots.length) return;
    const old = this.#slots;
    this.#slots = new Int32Array(2 * old.length);
    this.size = 0;
    for (let slot = 0; slot < old.length; slot += 2) if (old[slot + 1] !== 0) this.#put(old[slot]!, old[slot + 1]!);
  }

  #put(a: number, flagged: number): void {
    const slot = this.#slotOf(a, flagged);
    if (this.#slots[slot + 1] === 0) this.size++;
    this.#slots[slot] = a;
    this.#slots[slot + 1]! |= flagged;
  }
}

function hashesOf(text: string): [a: number, b: number] {
  let a = SEED_A;
  let b = SEED_B;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    a = stepA(a, code);
    b = stepB(b, code);
  }
  return [a, b];
}
