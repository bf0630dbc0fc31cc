import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { plural } from '../../../../../base/amounts.js';
import { printable } from '../../../../../base/printable.js';
import type { BlockId } from '../../data/common.js';
import type { FileRow, FilesData, Outcome } from '../../data/files.js';
import type { RunData } from '../../data/run.js';
import { blockJson } from '../blocks.js';
import { CapNote } from '../cap.js';
import { grouped } from '../grouped.js';
import { loadedOnce } from '../lists/loaded.js';
import { useNarrowing } from '../lists/narrowing.js';
import { NoMatches, NotShown, Waiting } from '../lists/parts.js';
import { place } from '../place.js';
import { hasQuery, query } from '../search/query.js';
import './files.css';
import { pathsOf, sortRows } from './folders.js';
import { Paths } from './rows.js';

type Section = { outcome: Outcome; title: string; noun: string; all: FileRow[] };

const SECTIONS = [
  { outcome: 'changed', title: 'Changed', noun: 'change' },
  { outcome: 'failed', title: 'Tried, but failed', noun: 'failed call' },
  { outcome: 'other', title: 'Calls that change no file', noun: 'call' },
] as const;

const rowsIn = async (blocks: BlockId[]): Promise<FileRow[]> =>
  sortRows((await Promise.all(blocks.map((block) => blockJson<FileRow[]>(block)))).flat());

const sectionsOf = loadedOnce(({ blocks }: FilesData) =>
  Promise.all(SECTIONS.map(async (section) => ({ ...section, all: await rowsIn(blocks[section.outcome]) }))),
);

const callsIn = (rows: FileRow[]): number => rows.reduce((sum, row) => sum + Number(!row[4]?.isSecondName), 0);

const matches = ([path, action, , , details]: FileRow): boolean =>
  hasQuery(printable(path), action, details?.note && printable(details.note));

function Sections({ run, sections }: { run: RunData; sections: Section[] }): JSX.Element {
  const narrowing = useNarrowing(run);
  const shown = useMemo(
    () =>
      sections.map((section) => {
        const hasNoQuery = query.value === '';
        const passes = (row: FileRow): boolean => narrowing.passes(row[3], row[2]) && (hasNoQuery || matches(row));
        const rows = narrowing.isNarrowed ? section.all.filter(passes) : section.all;
        // A query may match only a call's second name.
        const calls = callsIn(rows) || rows.length;
        return {
          ...section,
          paths: pathsOf(rows),
          calls,
          total: section.outcome === 'changed' ? run.files.count : callsIn(section.all),
        };
      }),
    [sections, narrowing],
  );
  const { file } = place.value;
  const holder = file === undefined ? undefined : shown.find(({ paths }) => paths.some(({ name }) => name === file));
  const isKnown = (): boolean => sections.some(({ all }) => all.some(([path]) => path === file));
  const what = run.files.cap ? 'row, in a list that is cut, for' : 'path';
  return (
    <>
      {file !== undefined && !holder && (
        <NotShown name={file} {...(isKnown() ? { what: 'path', to: { view: 'files', file } } : { what })} />
      )}
      {shown.map((section) => {
        const { outcome, title, noun, paths, calls, total } = section;
        if (outcome !== 'changed' && paths.length === 0) return null;
        return (
          <section key={outcome} class={`files-${outcome}`} aria-label={title}>
            <h2>
              {title}{' '}
              <span class="quiet">
                {calls < total && `${grouped(calls)} of `}
                {plural(total, noun)}
                {outcome === 'changed' && paths.length > 0 && `, to ${plural(paths.length, 'path')}`}
              </span>
            </h2>
            {outcome === 'changed' && run.files.unwatched && <p class="cap">{run.files.unwatched}</p>}
            {outcome === 'changed' && run.files.cap && <CapNote {...run.files.cap} />}
            <div class="card">
              {paths.length > 0 && <Paths run={run} paths={paths} wanted={section === holder ? file : undefined} />}
              {paths.length === 0 && total > 0 && <NoMatches what="file changes" view="files" />}
              {total === 0 && <p class="list-note quiet">No change to a file was recorded.</p>}
            </div>
          </section>
        );
      })}
    </>
  );
}

export function Files({ run }: { run: RunData }): JSX.Element {
  const loading = sectionsOf(run.files);
  return (
    <div class="list-view files">
      {loading.value ? <Sections run={run} sections={loading.value} /> : <Waiting {...loading} />}
    </div>
  );
}
