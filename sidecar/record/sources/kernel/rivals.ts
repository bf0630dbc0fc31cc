import { setTimeout as sleep } from 'node:timers/promises';
import { clock } from '../../../base/clock.js';
import { wholeLinesLength } from '../../../formats/lines.js';
import { randomHex } from '../../../linux/process.js';
import { endOf, Follower } from '../spool/follower.js';

const ROLL_CALL = { polls: 25, pollMs: 20 };
const MAX_UNANSWERED = 64;
const NONCE = /^([0-9a-f]{12}\.[0-9a-f]+)-(?:echo-(.*)|(.*))$/s;

export interface Rival {
  /** Whether this lab is the one to draw again: of two sidecars, the one that started later. */
  mustMove: boolean;
  /** Since when both have run. */
  sinceMs: number;
}

const startOf = (tag: string): number => parseInt(tag, 16);

/**
 * Notices another lab on this one's login uid. Root in Kali can make a marker under any login uid, but cannot read the
 * spool. So each sidecar signs its markers with a secret tag, and repeats any other tag that it reads: only a sidecar
 * can repeat ours.
 */
export class Rivals {
  private readonly tag = `${clock.wallMs().toString(16).padStart(12, '0')}.${randomHex(12)}`;
  private readonly unanswered = new Set<string>();
  private lastRival?: string;

  constructor(
    private readonly send: (nonce: string) => void,
    private readonly found: (rival: Rival) => void,
  ) {}

  mark(text: string): void {
    this.send(`${this.tag}-${text}`);
  }

  /** Takes the nonce of a marker under the canaries' login uid. Returns the text that `mark` had, if it is ours. */
  hear(nonce: string): string | undefined {
    const [, tag, echoed, text] = NONCE.exec(nonce) ?? [];
    if (tag === undefined || tag === this.tag) return text;
    if (echoed === undefined && this.unanswered.size < MAX_UNANSWERED) this.unanswered.add(tag);
    if (echoed !== this.tag || tag === this.lastRival) return undefined;
    this.lastRival = tag;
    this.mark(`echo-${tag}`);
    this.found({ mustMove: this.tag > tag, sinceMs: Math.max(startOf(tag), startOf(this.tag)) });
    return undefined;
  }

  /** Answers one tag a call, however many are forged. */
  answer(): void {
    const [tag] = this.unanswered;
    if (tag !== undefined && this.unanswered.delete(tag)) this.mark(`echo-${tag}`);
  }

  /** Whether a running sidecar has this login uid. It looks only for the answer, so that no record is kept meanwhile. */
  async callRoll(log: string): Promise<boolean> {
    const follower = new Follower(log, endOf(log), () => undefined);
    let isAnswered = false;
    const look = (bytes: Buffer): number => {
      isAnswered ||= bytes.includes(`-echo-${this.tag}`);
      return wholeLinesLength(bytes);
    };
    this.mark('call');
    for (let polls = 0; polls < ROLL_CALL.polls && !isAnswered; polls++) {
      await sleep(ROLL_CALL.pollMs);
      while (follower.pull(look));
    }
    follower.close();
    return isAnswered;
  }
}
