import { readFileSync } from 'node:fs';

/** Longer than any one step of the recorder's work, such as hashing a full pcap file. */
const HUNG_AFTER_MS = 5000;

/** A thread that waits for a disk is in state D. A restart would not help it, and SIGKILL cannot end it. */
const waitsForDisk = (threadId: number): boolean =>
  /\) D [^)]*$/.test(readFileSync(`/proc/self/task/${threadId}/stat`, 'latin1'));

/** Returns a function to call every `everyMs`, which says whether a silent thread has hung. */
export function watchForHang(threadId: number, everyMs: number): (isSilent: boolean) => boolean {
  let unexplainedMs = 0;
  return (isSilent) => {
    unexplainedMs = isSilent && !waitsForDisk(threadId) ? unexplainedMs + everyMs : 0;
    return unexplainedMs >= HUNG_AFTER_MS;
  };
}
