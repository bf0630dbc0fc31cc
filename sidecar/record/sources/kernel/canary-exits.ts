import type { PacctRecord } from '../../../formats/pacct.js';
import type { ArrivedCanary } from './canaries.js';

const MARKER_AGE_MS = 3000;
const MAX_MARKERS = 1024;

/** Finds the accounting records of the canaries that audit has settled. */
export class CanaryExits {
  private readonly awaited: ArrivedCanary[] = [];
  /** The start of each recent marker, by pid. The search for one that is missing passes later ones. */
  private readonly starts = new Map<number, number>();

  /** Whether the latest canary's record is still to be read. */
  get isSearching(): boolean {
    return this.awaited.length > 0 && !this.isFound(this.awaited.at(-1)!);
  }

  get hasFound(): boolean {
    return this.awaited.some((canary) => this.isFound(canary));
  }

  expect(canaries: ArrivedCanary[]): void {
    this.awaited.push(...canaries);
    this.awaited.splice(0, this.awaited.length - MAX_MARKERS);
  }

  /** Takes a record that is not the lab's. A marker is a fork whose exec fails. */
  see({ pid, start, flags, exitCode }: PacctRecord): void {
    if (!flags.forkedOnly || exitCode !== 127) return;
    this.starts.delete(pid);
    if (this.starts.set(pid, start * 1000).size > MAX_MARKERS) this.starts.delete(this.starts.keys().next().value!);
  }

  /** Removes the latest canary that was found, and all before it. `missed` is the latest of those that was not. */
  take(): { found: ArrivedCanary; missed?: ArrivedCanary } {
    const taken = this.awaited.splice(0, this.awaited.findLastIndex((canary) => this.isFound(canary)) + 1);
    return { found: taken.at(-1)!, missed: taken.findLast((canary) => !this.isFound(canary)) };
  }

  private isFound({ pid, sent }: ArrivedCanary): boolean {
    return (this.starts.get(pid) ?? 0) > sent.ms - MARKER_AGE_MS;
  }
}
