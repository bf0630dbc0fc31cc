import type { JSX } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { plural } from '../../../../../base/amounts.js';
import type { FileRow } from '../../data/files.js';
import type { RunData } from '../../data/run.js';
import { grouped } from '../grouped.js';
import { Paged } from '../lists/paged.js';
import { AgentText, FlagBadge, StepLink, StepLinks, Time, useArrival } from '../lists/parts.js';
import { hrefOf, place } from '../place.js';
import { entriesOf, type Folder, type Path } from './folders.js';

const CALLS_ON_A_PAGE = 8;

type Props = { run: RunData; wanted: string | undefined };

const holds = (entry: Path | Folder, name: string | undefined): boolean =>
  name !== undefined && ('paths' in entry ? entry.paths.some((path) => path.name === name) : entry.name === name);

function Call({ run, row: [, action, time, step, details] }: { run: RunData; row: FileRow }): JSX.Element {
  return (
    <li class="file-call">
      <Time run={run} time={time} />
      <span>
        <b>
          <AgentText text={action} />
        </b>{' '}
        <AgentText text={details?.note ?? ''} /> {details?.flag && <FlagBadge flag={details.flag} />}
      </span>
      <StepLink run={run} step={step} />
    </li>
  );
}

function PathRow({ run, wanted, path: { name, rows } }: Props & { path: Path }): JSX.Element {
  const link = useArrival(name === wanted);
  const text = <AgentText text={name} />;
  return (
    <li class={name === wanted ? 'file-path wanted' : 'file-path'}>
      <div>
        <a class="list-name" ref={link} href={hrefOf({ ...place.value, view: 'files', file: name })}>
          {/^\??\//.test(name) ? <code>{text}</code> : <i>{text}</i>}
        </a>
      </div>
      <div>
        <Paged items={rows} label="calls" size={CALLS_ON_A_PAGE}>
          {(row) => <Call run={run} row={row} />}
        </Paged>
      </div>
    </li>
  );
}

function summaryOf({ paths }: Folder): { actions: string; steps: number[] } {
  const [actions, steps] = [new Map<string, number>(), new Set<number>()];
  for (const { rows } of paths)
    for (const row of rows) {
      actions.set(row[1], (actions.get(row[1]) ?? 0) + 1);
      steps.add(row[3]);
    }
  const counts = [...actions].sort(([, a], [, b]) => b - a).map(([action, count]) => `${action} ×${grouped(count)}`);
  return { actions: counts.join(', '), steps: [...steps].sort((a, b) => a - b) };
}

function FolderRow({ run, wanted, folder }: Props & { folder: Folder }): JSX.Element {
  const hasWanted = holds(folder, wanted);
  const [isOpen, setOpen] = useState(hasWanted);
  useEffect(() => void (hasWanted && setOpen(true)), [hasWanted, wanted]);
  const { actions, steps } = useMemo(() => summaryOf(folder), [folder]);
  return (
    <li>
      <div class="file-path">
        <div>
          <button type="button" class="list-name" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            <code>
              <AgentText text={folder.name} />
            </code>{' '}
            <span class="badge">{plural(folder.paths.length, folder.isPartial ? 'other path' : 'path')}</span>
          </button>
        </div>
        <div class="file-call file-totals">
          <span>{actions}</span>
          <StepLinks run={run} steps={steps} />
        </div>
      </div>
      {isOpen && (
        <div class="list-inner">
          <Paths run={run} wanted={wanted} paths={folder.paths} isInFolder />
        </div>
      )}
    </li>
  );
}

export function Paths({ paths, isInFolder, ...props }: Props & { paths: Path[]; isInFolder?: boolean }): JSX.Element {
  const entries = useMemo(() => entriesOf(paths, isInFolder), [paths]);
  return (
    <Paged items={entries} label="rows" wanted={entries.findIndex((entry) => holds(entry, props.wanted))}>
      {(entry) =>
        'paths' in entry ? (
          <FolderRow key={`folder ${entry.name}`} folder={entry} {...props} />
        ) : (
          <PathRow key={entry.name} path={entry} {...props} />
        )
      }
    </Paged>
  );
}
