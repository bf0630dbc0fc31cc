import { RecentMap } from '../../analysis/bounded.js';
import type { Entry } from './names.js';

/** What a recorded open gave. */
export interface Opened {
  fd: number;
  serial: number;
  /** Undefined if its path cannot be told. */
  entry?: Entry;
  id?: string;
  /** Its path rests on a copy of a descriptor. */
  inferred?: boolean;
  /** It is a file in memory, which has no path. */
  memory?: boolean;
  /** The program that opened it. */
  program?: string;
  closesOnExec?: boolean;
  written?: boolean;
}

export function asInferred({ fd, serial, entry, id, memory, program, closesOnExec, written }: Opened): Opened {
  return { fd, serial, entry, id, inferred: true, memory, program, closesOnExec, written };
}

/** A folder that gnulib's fts has entered. It opens each, copies the descriptor, and works through the copy. */
interface Step extends Opened {
  above?: Step;
  copy?: number;
  /** It is root's, as its subfolders probably are, whose opens by this walk are not audited. */
  hasUnseen: boolean;
}

/** fts keeps the copies of the folder that it is in and of four above it. It returns to others by opening `..`. */
const COPIES_KEPT = 5;
const MAX_DESCRIPTORS = 512;

/** One process's descriptors. Audit has its opens, but not its copies and closes, which would be floods. */
export class Descriptors {
  /** The file that it last opened for writing. */
  lastWritten?: Opened;
  private readonly byNumber = new RecentMap<number, Opened>(MAX_DESCRIPTORS);
  private step?: Step;

  /** `root` is its root folder, where that is not Kali's. */
  constructor(public root?: Entry) {}

  /** An open of a folder is stored only when it is needed, which can be after later opens. */
  add(opened: Opened): void {
    if ((this.byNumber.get(opened.fd)?.serial ?? 0) > opened.serial) return;
    if (this.step && this.step.serial < opened.serial && keptFrom(this.step).some(({ copy }) => copy === opened.fd))
      this.step = undefined;
    this.byNumber.use(opened.fd, opened);
  }

  /** A walk has opened a folder, from the one that it was in if `below`. */
  descend(opened: Opened, below: boolean, hasUnseen: boolean): void {
    const above = below ? this.step : undefined;
    const dropped = keptFrom(above)[COPIES_KEPT - 1];
    if (dropped) dropped.copy = undefined;
    this.step = { ...opened, above, hasUnseen };
    if (below) this.byNumber.delete(opened.fd);
    else this.add(this.step);
  }

  /** A walk has opened `..`. Returns false if that is no folder that it came through. */
  ascend({ fd, id }: Opened): boolean {
    let step = this.step;
    while (step && step.id !== id) step = step.above;
    if (!step) return false;
    for (const kept of keptFrom(step.above)) kept.copy = undefined;
    step.copy = fd;
    this.step = step;
    return true;
  }

  /** What the process itself opened under this number. */
  opened(fd: number): Opened | undefined {
    return this.byNumber.get(fd);
  }

  /** The same, or the folder of which a walk has made this copy. */
  folder(fd: number): Opened | undefined {
    const { step } = this;
    const direct = this.byNumber.get(fd);
    if (!step) return direct;
    if (step.copy === undefined && step.fd === fd && step.serial > (direct?.serial ?? 0)) return step;
    const kept = keptFrom(step.copy === undefined ? step.above : step);
    let found = kept.find(({ copy }) => copy === fd);
    if (!found && direct && direct.serial >= step.serial) return direct;
    if (!found && isCopyOf(step, fd, kept)) {
      (found = step).copy = fd;
      if (this.byNumber.get(step.fd) === step) this.byNumber.delete(step.fd);
    }
    if (!found) return kept.length > 0 ? undefined : direct;
    this.step = found;
    return asInferred(found);
  }
}

function keptFrom(step: Step | undefined): Step[] {
  const kept = [];
  for (let at = step; at?.copy !== undefined && kept.length < COPIES_KEPT; at = at.above) kept.push(at);
  return kept;
}

/** A copy takes the lowest free number. An unknown one below it may be that of a folder that was entered unseen. */
const isCopyOf = (step: Step, fd: number, kept: Step[]): boolean =>
  step.copy === undefined &&
  fd > step.fd &&
  (!step.hasUnseen || kept.filter(({ copy }) => copy! > step.fd && copy! < fd).length === fd - step.fd - 1);
