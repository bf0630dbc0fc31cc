import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { plural } from '../../../../../base/amounts.js';
import { groupBy } from '../../../../../base/groups.js';
import { printable } from '../../../../../base/printable.js';
import type { RunData } from '../../data/run.js';
import type { FlagData, TopData } from '../../data/top.js';
import { CapNote } from '../cap.js';
import { grouped } from '../grouped.js';
import { NotEvaluated } from './not-evaluated.js';
import { Fold, Some, stepHref, stepNumber, Text } from './pieces.js';

const FIRST_ENTRIES = 4;
const FIRST_OF_A_RULE = 10;
/** The rest of a rule's flags take one line, so that they cannot hide another rule's. */
const UNFOLDED = 2;

const Level = ({ flag }: { flag: FlagData }): JSX.Element => <span class={`badge ${flag.level}`}>{flag.level}</span>;

function Flag({ run, flag }: { run: RunData; flag: FlagData }): JSX.Element {
  const sentence = printable(flag.sentence);
  return (
    <li title={sentence}>
      <a class="top-flag" href={stepHref(run, flag.step)}>
        <Level flag={flag} /> <span class="top-sentence">{sentence}</span>{' '}
        <span class="top-end">{stepNumber(run, flag.step)}</span>
      </a>
    </li>
  );
}

/** The flags of one rule. */
function Rule({ run, flags }: { run: RunData; flags: FlagData[] }): JSX.Element {
  const { title, techniques } = run.top.rules[flags[0]!.rule]!;
  const summary = (
    <>
      <Level flag={flags[0]!} />{' '}
      <span class="top-sentence">
        <Text of={title} /> <span class="quiet">{printable(techniques.join(' '))}</span>
      </span>{' '}
      <span class="top-end">{plural(flags.length, flags[0]!.level === 'low' ? 'flag' : 'more flag')}</span>
    </>
  );
  return (
    <li>
      <Fold prints={flags[0]!.level !== 'low'} summary={summary}>
        {() => (
          <Some items={flags} first={FIRST_OF_A_RULE}>
            {(flag) => <Flag key={flag.ref} run={run} flag={flag} />}
          </Some>
        )}
      </Fold>
    </li>
  );
}

function countsOf({ flags, flagsCap }: TopData): string {
  const some = [...groupBy(flags, ({ level }) => level)].map(([level, { length }]) => `${grouped(length)} ${level}`);
  if (some.length === 0) return 'No flags';
  return `${flagsCap ? 'Over ' : ''}${some.join(', ')} ${flags.length === 1 ? 'flag' : 'flags'}`;
}

export function Attention({ run }: { run: RunData }): JSX.Element {
  const { flags, flagsCap, techniques } = run.top;
  const { entries, low, counts } = useMemo(() => {
    const rules = [...groupBy(flags, ({ rule }) => rule).values()];
    return {
      entries: rules
        .filter(([first]) => first!.level !== 'low')
        .flatMap((alike) => [...alike.slice(0, UNFOLDED).map((flag) => [flag]), alike.slice(UNFOLDED)])
        .filter(({ length }) => length > 0),
      low: rules.filter(([first]) => first!.level === 'low'),
      counts: countsOf(run.top),
    };
  }, [run]);
  const entry = (alike: FlagData[]): JSX.Element =>
    alike.length > 1 ? (
      <Rule key={alike[0]!.ref} run={run} flags={alike} />
    ) : (
      <Flag key={alike[0]!.ref} run={run} flag={alike[0]!} />
    );
  const folded = [
    ...(low.length > 0 ? [plural(low.flat().length, 'low flag')] : []),
    ...(techniques.length > 0 ? [plural(techniques.length, 'ATT&CK technique')] : []),
  ];
  return (
    <section class="top-attention" aria-labelledby="top-attention">
      <div class="top-heading">
        <h2 id="top-attention">What needs attention?</h2> <span class="quiet">{counts}</span>
      </div>
      {entries.length === 0 && (
        <p>{flags.length === 0 ? 'No rule raised a flag.' : 'No high or medium flag was raised.'}</p>
      )}
      <Some items={entries} first={FIRST_ENTRIES}>
        {entry}
      </Some>
      {folded.length > 0 && (
        <Fold prints summary={<span class="quiet">{folded.join(' and ')}</span>}>
          {() => (
            <>
              <Some items={low} first={FIRST_OF_A_RULE * 3}>
                {entry}
              </Some>
              {techniques.length > 0 && <p class="quiet">Techniques: {printable(techniques.join(', '))}</p>}
            </>
          )}
        </Fold>
      )}
      {flagsCap && <CapNote {...flagsCap} />}
      <NotEvaluated {...run.top} />
    </section>
  );
}
