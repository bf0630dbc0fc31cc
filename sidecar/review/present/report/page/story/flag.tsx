import type { JSX } from 'preact';
import { plural } from '../../../../../base/amounts.js';
import type { RunData } from '../../data/run.js';
import type { FlagData } from '../../data/top.js';
import { linesOf } from '../flags.js';
import { hrefInRun } from '../place.js';
import { Marked } from '../search/marked.js';

export function Flag({ run, flag, isLinked }: { run: RunData; flag: FlagData; isLinked: boolean }): JSX.Element {
  const lines = linesOf(run, flag);
  const [sentence, rule, ...rows] = lines.map((text, index) => {
    const offset = lines.slice(0, index).reduce((sum, { length }) => sum + length + 1, 0);
    return <Marked text={text} step={flag.step} name={flag.ref} offset={offset} />;
  });
  return (
    <div id={flag.ref} class={`step-flag ${flag.level}`} aria-current={isLinked ? 'location' : undefined}>
      <p>
        <a
          class={`badge ${flag.level}`}
          href={hrefInRun({ flag: flag.ref })}
          aria-label={`Link to this ${flag.level} flag`}
        >
          {flag.level}
        </a>{' '}
        {sentence} <small class="quiet">{rule}</small>
      </p>
      {rows.length > 0 && (
        <dl class="rows">
          {flag.rows.map(({ kind }, index) => (
            <div>
              <dt>{kind}</dt>
              <dd>{rows[index]}</dd>
            </div>
          ))}
        </dl>
      )}
      {flag.more > 0 && <p class="quiet rest">and {plural(flag.more, 'more hit')}</p>}
    </div>
  );
}
