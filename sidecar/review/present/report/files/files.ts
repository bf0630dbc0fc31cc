import type { Flag } from '../../../check/flags.js';
import { pathsOf, type FileEvent } from '../../../kinds/file/event.js';
import { FORMAT_1_FOLDERS } from '../../../kinds/file/path-search.js';
import { join, listSome, own, plural, words } from '../../../redact/words.js';
import type { Step } from '../../../steps/step.js';
import { numbersOf } from '../../steps/text.js';
import type { Blocks } from '../blocks.js';
import { BusyTimes } from '../busy.js';
import type { BlockId } from '../data/common.js';
import type { FileRow, FilesData, Outcome } from '../data/files.js';
import { linkTo, worstFirst } from '../flags.js';
import type { EffectReader, Material } from '../material.js';
import { shareOf } from '../share.js';
import { outcomeOf, rowsOf } from './rows.js';

/** `calls` are shared out among the steps. `rare` more are kept, for the folders in which a step that was cut did little. */
export const FILE_LIMITS = { calls: 200_000, rare: 20_000, inRareFolder: 20 };
/** A step whose paths are longer than this on average is cut sooner. */
const CHARACTERS = { ofCall: 200, ofStep: 20_000 };
const FOLDER_DEPTH = 3;
const BLOCK_ROWS = 2000;

function folderOf(event: FileEvent): string {
  const path = pathsOf(event).at(-1) ?? '';
  return path
    .slice(0, Math.max(0, path.lastIndexOf('/')))
    .split('/', FOLDER_DEPTH + 1)
    .join('/');
}

class RowBlocks {
  private readonly ids: BlockId[] = [];
  private readonly held: FileRow[] = [];

  constructor(private readonly blocks: Blocks) {}

  add(row: FileRow): void {
    if (this.held.push(row) === BLOCK_ROWS) this.flush();
  }

  /** Gives all the blocks so far. */
  flush(): BlockId[] {
    if (this.held.length > 0) this.ids.push(this.blocks.addJson(this.held.splice(0)));
    return this.ids;
  }
}

export class Files {
  private readonly rows: Record<Outcome, RowBlocks>;
  /** By an event's ref, the worst flag that shows it. */
  private readonly flags: Map<string, Flag>;
  private readonly share: number;
  private readonly busy = new BusyTimes();
  private readonly cutSteps = new Set<Step>();
  private readonly counts = { changes: 0, leftOut: 0, rare: 0 };

  constructor(
    private readonly material: Material,
    private readonly limits: typeof FILE_LIMITS,
  ) {
    const { steps, flags, blocks } = material;
    this.rows = { changed: new RowBlocks(blocks), failed: new RowBlocks(blocks), other: new RowBlocks(blocks) };
    const flagged = worstFirst(flags).flatMap((flag) => flag.events.map(({ ref }) => [ref, flag] as const));
    this.flags = new Map(flagged.reverse());
    const sizes = steps.list.map(({ effects }) => effects.length);
    this.share = shareOf(sizes, limits.calls);
  }

  readerOf(step: Step): EffectReader {
    const { counts, limits, material } = this;
    const [index, { describer }] = [material.indexOf(step), material.review];
    const calls = Math.min(this.share, step.effects.length);
    const left = { calls, characters: CHARACTERS.ofStep + CHARACTERS.ofCall * calls };
    const inFolders = new Map<string, number>();
    const isRare = (event: FileEvent): boolean => {
      if (counts.rare === limits.rare) return false;
      const folder = folderOf(event);
      const seen = inFolders.get(folder) ?? 0;
      if (seen >= limits.inRareFolder) return false;
      inFolders.set(folder, seen + 1);
      counts.rare++;
      return true;
    };
    return {
      see: (event) => {
        if (event.kind !== 'file') return;
        const outcome = outcomeOf(event);
        const flag = this.flags.get(event.ref);
        if (outcome === 'changed') {
          counts.changes++;
          this.busy.add(event.time, event.time);
        }
        if (!flag && (left.calls-- <= 0 || left.characters <= 0) && !isRare(event)) {
          counts.leftOut++;
          this.cutSteps.add(step);
          return;
        }
        for (const row of rowsOf(material, event, index, flag && linkTo(flag, describer))) {
          this.rows[outcome].add(row);
          left.characters -= row[0].length + (row[4]?.note?.length ?? 0);
        }
      },
    };
  }

  finish(): FilesData {
    const { review, steps, blocks, path } = this.material;
    const { rows, counts } = this;
    const numbers = numbersOf(steps);
    const names = [...this.cutSteps].map((step) =>
      numbers.has(step) ? words`step ${numbers.get(step)!}` : own('what is in no step'),
    );
    const says = words`This file has no room for ${plural(counts.leftOut, 'call')} of ${listSome(names, ', ')}.`;
    return {
      blocks: { changed: rows.changed.flush(), failed: rows.failed.flush(), other: rows.other.flush() },
      count: counts.changes,
      busy: this.busy.write(blocks),
      unwatched: review.subject.sessions.some(({ opening }) => opening?.format === 1)
        ? words`Evidence of format 1 has changes only under ${join(FORMAT_1_FOLDERS.map(own), ', ')}. Any others were not recorded.`
        : undefined,
      cap: counts.leftOut > 0 ? { says, command: words`aptl-capture timeline ${path} --kind file` } : undefined,
    };
  }
}
