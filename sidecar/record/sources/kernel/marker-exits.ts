import { dropOldest } from '../../../base/drop-oldest.js';
import type { PacctRecord } from '../../../formats/pacct.js';
import type { ArrivedMarker } from './markers.js';

const MARKER_AGE_MS = 3000;
const MAX_MARKERS = 1024;

/** Finds the accounting records of the markers that audit has settled. */
export class MarkerExits {
  private readonly awaited: ArrivedMarker[] = [];
  /**
   * When each recent marker's process started, by pid. They are kept because the search for a missing marker reads past
   * later ones.
   */
  private readonly starts = new Map<number, number>();

  /** Whether the latest marker's record is still to be read. */
  get isSearching(): boolean {
    return this.awaited.length > 0 && !this.isFound(this.awaited.at(-1)!);
  }

  get hasFound(): boolean {
    return this.awaited.some((marker) => this.isFound(marker));
  }

  expect(markers: ArrivedMarker[]): void {
    this.awaited.push(...markers);
    this.awaited.splice(0, this.awaited.length - MAX_MARKERS);
  }

  /** Takes a record that is not the lab's. A marker's process is a fork whose exec fails, so it exits with 127. */
  see({ pid, start, flags, exitCode }: PacctRecord): void {
    if (!flags.forkedOnly || exitCode !== 127) return;
    this.starts.delete(pid);
    this.starts.set(pid, start * 1000);
    dropOldest(this.starts, MAX_MARKERS);
  }

  /** Removes the latest marker that was found, and all before it. `missed` is the latest of those that was not. */
  take(): { found: ArrivedMarker; missed?: ArrivedMarker } {
    const taken = this.awaited.splice(0, this.awaited.findLastIndex((marker) => this.isFound(marker)) + 1);
    return { found: taken.at(-1)!, missed: taken.findLast((marker) => !this.isFound(marker)) };
  }

  private isFound({ pid, sent }: ArrivedMarker): boolean {
    return (this.starts.get(pid) ?? 0) > sent.ms - MARKER_AGE_MS;
  }
}
