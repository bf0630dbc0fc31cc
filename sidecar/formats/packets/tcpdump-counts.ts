export interface Counts {
  received: number;
  /** By the kernel, for want of room in the ring, and by an interface. */
  dropped: number;
}

/** The line that tcpdump prints on SIGUSR1. */
export function parseCounts(line: string): Counts | undefined {
  const match = /(\d+) packets? received by filter, (\d+) packets? dropped by kernel/.exec(line);
  const byInterface = Number(/(\d+) packets? dropped by interface/.exec(line)?.[1] ?? 0);
  return match ? { received: Number(match[1]), dropped: Number(match[2]) + byInterface } : undefined;
}
