import type { JSX } from 'preact';
import { formatTime } from '../../../../../base/amounts.js';
import { printable } from '../../../../../base/printable.js';
import type { ReportData, RunRow, VolumeData } from '../../data/report.js';
import { grouped } from '../grouped.js';
import { hrefOf } from '../place.js';
import { NotEvaluated } from '../top/not-evaluated.js';

const BADGES: Record<string, string> = { good: 'good', doubt: 'warn', altered: 'bad' };
const COUNTS = { steps: 'Steps', high: 'High', medium: 'Medium', low: 'Low' };

export const Absence = ({ says, command }: NonNullable<RunRow['absence']>): JSX.Element => (
  <>
    {printable(says)} To see it alone: <code>{printable(command)}</code>
  </>
);

export const VolumeNote = ({ isAltered, says, command }: VolumeData): JSX.Element => (
  <p class={`runs-note ${isAltered ? 'bad' : ''}`}>
    <strong>{isAltered ? 'The volume was altered after it was signed:' : 'Elsewhere on the volume:'}</strong>{' '}
    {printable(says.join(' '))} To see each finding: <code>{printable(command)}</code>
  </p>
);

function Row({ id, block, absence, verdict, tone, start, counts, worst }: RunRow): JSX.Element {
  return (
    <tr>
      <th scope="row">{block === undefined ? printable(id) : <a href={hrefOf({ run: id })}>{printable(id)}</a>}</th>
      <td>
        <span class={`badge ${BADGES[tone]}`}>{verdict}</span>
      </td>
      <td class="runs-start">{start !== undefined && formatTime(start).replace('T', ' ').slice(0, 19)}</td>
      {Object.entries(COUNTS).map(([key, label]) => {
        const count = counts?.[key as keyof typeof COUNTS];
        return (
          <td class={`runs-count ${count ? key : 'quiet'}`} data-label={counts && label}>
            {count !== undefined && grouped(count)}
          </td>
        );
      })}
      <td class="runs-worst">
        {counts && printable(worst)}
        {absence && (
          <p class="cap">
            <Absence {...absence} />
          </p>
        )}
      </td>
    </tr>
  );
}

export const RunsTable = ({ title, report }: { title: string; report: ReportData }): JSX.Element => (
  <main>
    <h1>{title}</h1>
    {report.volume && <VolumeNote {...report.volume} />}
    {report.runs.length === 0 ? (
      <p>No run has been recorded here.</p>
    ) : (
      <table class="runs card">
        <caption class="quiet">The worst comes first. Open a run to see its flags and steps.</caption>
        <thead>
          <tr>
            <th scope="col">Run</th>
            <th scope="col">Evidence</th>
            <th scope="col">Start (UTC)</th>
            {Object.values(COUNTS).map((label) => (
              <th scope="col" class="runs-count">
                {label}
              </th>
            ))}
            <th scope="col">Worst flag</th>
          </tr>
        </thead>
        <tbody>
          {report.runs.map((row) => (
            <Row {...row} />
          ))}
        </tbody>
      </table>
    )}
    <NotEvaluated {...report} />
  </main>
);
