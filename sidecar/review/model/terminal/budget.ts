/** Work is counted in cells that are moved or blanked. Each character of output earns some, up to a limit. */
const EARNED = 256;
const MOST = 32 * 1024 * 1024;
/** What it costs to keep one character of text. */
export const TEXT_COST = 32;

/** A few bytes can ask a terminal for a whole screen of work. This keeps the work in proportion to the output. */
export class Budget {
  /** A sequence was left out, or blanks were shortened. */
  exceeded = false;
  #left = MOST;
  #earnedAt = 0;

  get isSpent(): boolean {
    return this.#left <= 0;
  }

  earn(now: number): void {
    this.#left = Math.min(MOST, this.#left + (now - this.#earnedAt) * EARNED);
    this.#earnedAt = now;
  }

  /** For work that must be done in any case. */
  charge(cost: number): void {
    this.#left = Math.max(-MOST, this.#left - cost);
  }

  allows(cost: number): boolean {
    const allowed = cost <= this.#left;
    if (allowed) this.#left -= cost;
    else this.exceeded = true;
    return allowed;
  }
}
