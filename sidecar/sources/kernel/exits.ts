export interface Exit {
  pid: number;
  ses: number;
  atMs: number;
  noticedUs: number;
}

/** The processes that audit has seen exit. Each owes an accounting record, which the kernel drops unseen if a write fails. */
export class Exits {
  /** Oldest first. The oldest are taken in time, so the table holds the last few seconds. */
  private readonly byPid = new Map<number, Exit>();

  add(exit: Exit): void {
    this.byPid.delete(exit.pid);
    this.byPid.set(exit.pid, exit);
  }

  delete(pid: number): void {
    this.byPid.delete(pid);
  }

  hasBetween(afterUs: number, untilUs: number): boolean {
    for (const { noticedUs } of this.byPid.values()) if (noticedUs > afterUs) return noticedUs <= untilUs;
    return false;
  }

  /** Removes and gives those that were noticed by `untilUs`, of the audit sessions that `isWanted` accepts. */
  *take(untilUs: number, isWanted: (ses: number) => boolean): Generator<Exit> {
    for (const exit of this.byPid.values()) {
      if (exit.noticedUs > untilUs) return;
      if (isWanted(exit.ses) && this.byPid.delete(exit.pid)) yield exit;
    }
  }
}
