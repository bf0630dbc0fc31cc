import { setTimeout as sleep } from 'node:timers/promises';
import { clock } from '../../../base/clock.js';
import { wholeLinesLength } from '../../../formats/lines.js';
import { randomHex } from '../../../linux/process.js';
import { endOf, Follower } from '../spool/follower.js';

/** How long a sidecar that starts waits for another to echo its tag. */
const ECHO_WAIT = { polls: 25, pollMs: 20 };
const MAX_UNANSWERED = 64;
const NONCE = /^([0-9a-f]{12}\.[0-9a-f]+)-(?:echo-(.*)|(.*))$/s;

export interface UidConflict {
  /** Whether this lab is the one to draw a new login uid. Of two sidecars, the one that started later does. */
  mustRedraw: boolean;
  /** Since when both have run. */
  sinceMs: number;
}

const startOf = (tag: string): number => parseInt(tag, 16);

/**
 * Notices another lab that has this one's login uid. Root in Kali can make a marker under any login uid, but cannot
 * read the spool. So each sidecar puts a secret tag in its markers, and echoes any other tag that it reads: only a
 * sidecar can echo ours.
 */
export class UidConflicts {
  private readonly tag = `${clock.wallMs().toString(16).padStart(12, '0')}.${randomHex(12)}`;
  private readonly unanswered = new Set<string>();
  private lastConflictTag?: string;

  constructor(
    private readonly send: (nonce: string) => void,
    private readonly found: (conflict: UidConflict) => void,
  ) {}

  /** Makes one exec of a marker, with this sidecar's tag before `text`. */
  mark(text: string): void {
    this.send(`${this.tag}-${text}`);
  }

  /** Takes the nonce of a marker under the markers' login uid. Returns the text that `mark` had, if it is ours. */
  receive(nonce: string): string | undefined {
    const [, tag, echoed, text] = NONCE.exec(nonce) ?? [];
    if (tag === undefined || tag === this.tag) return text;
    if (echoed === undefined && this.unanswered.size < MAX_UNANSWERED) this.unanswered.add(tag);
    if (echoed !== this.tag || tag === this.lastConflictTag) return undefined;
    this.lastConflictTag = tag;
    this.mark(`echo-${tag}`);
    this.found({ mustRedraw: this.tag > tag, sinceMs: Math.max(startOf(tag), startOf(this.tag)) });
    return undefined;
  }

  /** Echoes one tag for each call, so that forged ones cannot cause a flood. */
  answer(): void {
    const [tag] = this.unanswered;
    if (tag !== undefined && this.unanswered.delete(tag)) this.mark(`echo-${tag}`);
  }

  /** Asks whether a running sidecar has this login uid. It looks only for the echo, and keeps no record meanwhile. */
  async isTaken(log: string): Promise<boolean> {
    const follower = new Follower(log, endOf(log), () => undefined);
    let isAnswered = false;
    const search = (bytes: Buffer): number => {
      isAnswered ||= bytes.includes(`-echo-${this.tag}`);
      return wholeLinesLength(bytes);
    };
    this.mark('call');
    for (let polls = 0; polls < ECHO_WAIT.polls && !isAnswered; polls++) {
      await sleep(ECHO_WAIT.pollMs);
      while (follower.pull(search));
    }
    follower.close();
    return isAnswered;
  }
}
